"""Decile's speed, beside its peers and against its own targets. Run `python -m benchmarks --help`."""
