"""Timings and long validations. Each module runs with `python -m benchmarks.NAME`."""
