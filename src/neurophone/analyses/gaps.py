"""The gap at the end of each block, as a sweep's objective."""

from collections.abc import Sequence

import numpy as np

MIN_GAP = 0.02
"""A smaller gap is no gap."""
REVERSAL_TOLERANCE = 0.02
"""A gap below zero by more than this fraction of the initial gap is a reversal of the secondary cue."""


def has_reversal(gaps: Sequence[float]) -> bool:
    """`gaps` starts with the one before exposure."""
    return len(gaps) > 0 and bool((np.asarray(gaps) < -REVERSAL_TOLERANCE * abs(gaps[0])).any())


def compute_weakest_swing(gaps: Sequence[float], conditions: Sequence[str]) -> float:
    """Return the least that any block moves the gap in its own direction. `gaps` starts with the one before exposure.

    A course with a reversal scores its lowest gap minus 1, which is below the score of any course without one.
    """
    if has_reversal(gaps):
        return min(gaps) - 1
    changes = np.diff(np.clip(gaps, 0, None))
    return float(np.where(np.array(conditions) == "canonical", changes, -changes).min())
