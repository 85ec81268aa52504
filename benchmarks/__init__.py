"""Benchmark suites, each run as `python -m benchmarks.NAME`."""
