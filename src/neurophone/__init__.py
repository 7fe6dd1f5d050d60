"""Train self-supervised speech models and measure them as neuroscientists measure listeners."""

SAMPLE_RATE_HZ = 16_000
"""Every waveform in the package has this rate, and its sample n lies at n / SAMPLE_RATE_HZ seconds."""

FORMAT_VERSION = 1
"""Of checkpoints and run folders."""

ANALYSIS_VERSION = 3
"""Raise it when an analysis gives other results for the same config. Stored results of another version are recomputed
when their command is run again, and are never ranked with current ones."""
