"""Bytes to regions: the byte range of a loop, its IR, and what that IR assumes."""
