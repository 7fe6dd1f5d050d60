"""The published methods in straightforward PyTorch: oracles for the tests, and baselines for the benchmarks.

Each copies its weights from one of ours, and shares no other code with it.
"""
