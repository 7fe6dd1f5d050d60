"""Intervals, tests and regressions, over arrays and tables."""
