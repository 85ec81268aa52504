"""Vector widths, operation costs and intrinsic tables, as data."""
