"""One C printer with thin dialects, and the splice into the user's bytes. It decides nothing."""
