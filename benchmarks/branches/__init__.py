"""Kernels with a test on the counter, or with a condition that nearly always goes one way."""
