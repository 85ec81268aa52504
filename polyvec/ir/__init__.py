"""A small, frozen, typed tree with explicit conversions and source positions."""
