"""Two groups of curves, compared with the subject as the unit."""

import numpy as np
from scipy import stats

from neurophone.stats.gamm import build_spline_basis
from neurophone.stats.intervals import Estimate
from neurophone.stats.permutation import enumerate_relabellings, enumerate_signs

MAX_TESTED_TIMES = 400


def smooth_curves(times: np.ndarray, curves: np.ndarray, knots: int) -> np.ndarray:
    """Project each of `curves`, [subjects, times], on the GAMM's spline basis of size `knots`."""
    basis = np.linalg.qr(build_spline_basis(times, knots, 2)).Q
    return curves @ basis @ basis.T


def compute_shape_p(curves: np.ndarray, in_first: np.ndarray) -> float:
    """Permute subjects, with the mean over time of Welch's t² as the statistic. A constant offset is no shape.

    Permutation rejects too often if one group varies more. So p is also no less than that of a wild bootstrap, which
    keeps each subject in its group and flips the sign of its deviation from the precision-weighted mean.
    """
    curves = curves - curves.mean(1, keepdims=True)
    curves = (curves - curves.mean(0))[:, :: max(curves.shape[1] // MAX_TESTED_TIMES, 1)]
    p = _compute_resampled_p(curves, enumerate_relabellings(in_first), np.ones(len(curves)))
    variances = [
        curves[members].var(0, ddof=1).mean() + 1e-12 * np.mean(curves**2) for members in (in_first, ~in_first)
    ]
    deviations = curves - np.average(curves, axis=0, weights=np.where(in_first, *variances[::-1]) + 1e-300)
    return max(p, _compute_resampled_p(deviations, in_first[None], enumerate_signs(len(curves))))


def _compute_resampled_p(curves: np.ndarray, in_first: np.ndarray, signs: np.ndarray) -> float:
    """`in_first` and `signs` broadcast to [resamples, subjects], with the observed data first."""
    means, errors = [], []
    for members in (in_first, ~in_first):
        size = members[0].sum()
        means.append((members * signs) @ curves / size)
        errors.append((members @ curves**2 / size - means[-1] ** 2) / (size - 1))
    floor = 1e-12 * np.mean(curves**2) + 1e-300
    statistics = ((means[0] - means[1]) ** 2 / (errors[0] + errors[1]).clip(min=floor)).mean(1)
    return float((statistics >= statistics[0] * (1 - 1e-6)).mean())  # mirror images differ by rounding error


def estimate_difference(curves: np.ndarray, in_first: np.ndarray) -> Estimate:
    """Return the first group's mean minus the second's, with Welch's interval at each time by itself."""
    first, second = curves[in_first], curves[~in_first]
    low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    return Estimate(first.mean(0) - second.mean(0), low, high)
