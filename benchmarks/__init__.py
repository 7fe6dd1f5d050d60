"""Ours beside a baseline, in turn and on the same input: `python -m benchmarks [NAME ...]`."""
