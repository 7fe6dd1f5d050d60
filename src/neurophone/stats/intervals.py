"""95% intervals that hold for few units, where a bootstrap's would be too narrow."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

ALPHA = 0.05


class Estimate(NamedTuple):
    value: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray


def mean_interval(values: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """Student's interval for the mean over the first axis."""
    count, mean = len(values), values.mean(0)
    half = stdtrit(count - 1, 1 - alpha / 2) * values.std(0, ddof=1) / count**0.5 if count > 1 else np.nan
    return Estimate(mean, mean - half, mean + half)


def jackknife(statistic: Callable[..., np.ndarray | float], *counts: int) -> Estimate:
    """An interval over crossed random factors, such as speakers and seeds, with `counts` levels each.

    `statistic` takes the levels to keep of each factor. The factors' variances add. A factor with one level adds
    nothing; with no other, there is no interval.
    """
    levels = [np.arange(count) for count in counts]
    value = np.asarray(statistic(*levels), float)
    variances, dfs = [], []
    for factor, count in enumerate(counts):
        if count > 1:
            others = (np.delete(levels[factor], n) for n in range(count))
            left_out = [statistic(*levels[:factor], kept, *levels[factor + 1 :]) for kept in others]
            variances.append((count - 1) * np.array(left_out).var(axis=0))
            dfs.append(count - 1)
    return combine_variances(value, variances, dfs)


def combine_variances(
    value: np.ndarray, variances: Sequence[np.ndarray], dfs: Sequence[int], alpha: float = ALPHA
) -> Estimate:
    """Return the t interval for a sum of independent `variances`, with Satterthwaite's degrees of freedom."""
    if not variances:
        return Estimate(value, value * np.nan, value * np.nan)
    total = sum(variances)
    df = (total**2 + 1e-60) / (sum(v**2 / df for v, df in zip(variances, dfs, strict=True)) + 1e-60)
    half = stdtrit(df, 1 - alpha / 2) * np.sqrt(total)
    return Estimate(value, value - half, value + half)


def share_interval(hits: np.ndarray, totals: np.ndarray) -> Estimate:
    """For the pooled share of hits [units, …] among totals [units], where units differ in skill."""
    value, low, high = jackknife(lambda kept: hits[kept].sum(0) / totals[kept].sum(), len(totals))
    return Estimate(value, low.clip(0, 1), high.clip(0, 1))
