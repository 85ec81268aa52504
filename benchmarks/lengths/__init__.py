"""Everyday loops, from 3 iterations to ten million, on unaligned data."""
