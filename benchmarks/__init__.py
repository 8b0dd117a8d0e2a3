"""Benchmarks. Run them with `make bench` or `python -m benchmarks`."""
