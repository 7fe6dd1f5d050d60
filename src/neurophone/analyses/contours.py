"""The extent of a discriminability curve or matrix, at half of its own peak.

Every measure is unchanged when the curve or matrix is multiplied by a constant, so none depends on a code's strength.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

MIN_PEAK_SE = 5.0  # above the maximum that noise reaches over a hundred lags


class Contour(NamedTuple):
    start_ms: float = np.nan
    end_ms: float = np.nan
    width_ms: float = np.nan
    """How long one pattern lasts, on average over the lags from start to end."""
    area_ms2: float = np.nan


def exceeds_noise(curves: np.ndarray) -> bool:
    """Whether the peak of `curves`, [replicates, lags], exceeds `MIN_PEAK_SE` root-mean-square jackknife errors."""
    variances = (len(curves) - 2) * curves[1:].var(0)
    return bool(curves[0].max() > MIN_PEAK_SE * np.sqrt(variances.mean()))


def find_span(values: np.ndarray, lags_ms: np.ndarray, level: float, peak_index: int) -> tuple[float, float]:
    """Return the start and end of the run above `level` that contains `peak_index`, or NaN beyond the lags."""
    if not values[peak_index] > level > 0:
        return np.nan, np.nan
    ends = []
    for side in (slice(peak_index, None, -1), slice(peak_index, None)):
        side_values, side_lags = values[side], lags_ms[side]
        outside = int((side_values <= level).argmax())  # 0 if no value falls to the level
        crossing = [outside, outside - 1]
        ends.append(np.interp(level, side_values[crossing], side_lags[crossing]) if outside else np.nan)
    return ends[0], ends[1]


def measure_window(curve: np.ndarray, lags_ms: np.ndarray) -> tuple[float, float]:
    return find_span(curve, lags_ms, curve.max() / 2, int(curve.argmax()))


def measure_contour(matrix: np.ndarray, lags_ms: np.ndarray) -> Contour:
    """Measure a discriminability matrix, [lags, lags].

    The width is the window's length times the mean correlation between the patterns at any two of its lags. A static
    code has a correlation of 1 whatever its time course, so its width equals its length.
    """
    start_ms, end_ms = measure_window(diagonal := matrix.diagonal(), lags_ms)
    if np.isnan(length_ms := end_ms - start_ms):
        return Contour(start_ms, end_ms)
    edges_ms = np.concatenate([lags_ms[:1], (lags_ms[1:] + lags_ms[:-1]) / 2, lags_ms[-1:]])
    weights = np.diff(edges_ms.clip(start_ms, end_ms))
    # Anticorrelated patterns cannot make the width less than that of uncorrelated ones.
    covariance = max(weights @ matrix @ weights, weights**2 @ diagonal.clip(min=0))
    width_ms = length_ms * covariance / (weights @ np.sqrt(diagonal.clip(min=0))) ** 2
    return Contour(start_ms, end_ms, width_ms, length_ms * width_ms)


def measure_threshold_contour(accuracy: np.ndarray, lags_ms: np.ndarray, level: float) -> Contour:
    """Measure the region of `accuracy`, [train lags, test lags], above a fixed `level`, as the paper draws it."""
    peak_index = int(accuracy.diagonal().argmax())
    start_ms, end_ms = find_span(accuracy.diagonal(), lags_ms, level, peak_index)
    if np.isnan(start_ms + end_ms):
        return Contour(start_ms, end_ms)
    rows = np.flatnonzero((lags_ms > start_ms) & (lags_ms < end_ms)).tolist()
    width_ms = float(np.ptp([find_span(accuracy[row], lags_ms, level, row) for row in rows], axis=1).mean())
    regions = ndimage.label(accuracy > level, np.ones((3, 3)))[0]
    cell_count = (regions == regions[peak_index, peak_index]).sum()
    return Contour(start_ms, end_ms, width_ms, cell_count * np.diff(lags_ms).mean() ** 2)
