"""Permutation tests that hold their error rate over many comparisons at once."""

import math
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from neurophone.stats.intervals import ALPHA

MAX_PERMUTATIONS = 20_000
MAX_FLIPS = 4096
MAX_SD_RATIO = 1.4
MIN_PRESENT = 0.75


def smallest_p(first: int, second: int) -> float:
    """The least that a two-sided test of two groups of these sizes can give."""
    return min((2 if first == second else 1) / math.comb(first + second, first), 1)


def max_t(values: np.ndarray, in_first: np.ndarray, is_tested: np.ndarray | bool = True) -> pd.DataFrame:
    """Two groups of units on each measure of [units, measures] (Westfall & Young 1993).

    Gives estimate, se, p, ci_low, ci_high and detectable, the least difference that would have been significant.
    p and the interval hold for all measures together. Each t is Welch's, on the scale of its own p-value. Where one
    group varies more, relabelling alone is too bold, so p is then also no less than Bonferroni's. A measure that
    over a quarter of the units lack is not tested, and nor is one outside the mask `is_tested`.
    """
    present = np.isfinite(values)
    tested = is_tested & (present.mean(0) >= MIN_PRESENT)
    centred = np.where(present, values - np.nansum(values, 0) / present.sum(0).clip(1), 0)
    groups = enumerate_relabellings(in_first).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts, sums, squares = (np.stack([groups @ x, (1 - groups) @ x]) for x in (present, centred, centred**2))
        estimate = sums[0] / counts[0] - sums[1] / counts[1]
        errors = (squares - sums**2 / counts).clip(1e-18) / (counts - 1) / counts
        se, df = np.sqrt(errors.sum(0)), errors.sum(0) ** 2 / (errors**2 / (counts - 1)).sum(0)
        tails = np.where(tested & (counts.min(0) > 1), stdtr(df, -np.abs(estimate) / se), np.nan)
    least = np.sort(np.nan_to_num(tails, nan=1).min(1))
    p = least.searchsorted(tails[0] * (1 + 1e-6), "right") / len(least)  # mirror images differ by rounding alone
    enough = smallest_p(int(in_first.sum()), int((~in_first).sum())) <= ALPHA
    critical, usable = least[int(ALPHA * len(least))] if enough else np.nan, np.isfinite(tails[0])
    half = -stdtrit(df[0], critical) * se[0]
    if usable.any() and abs(np.log(np.divide(*(errors * counts)[:, 0, usable])).mean()) > 2 * np.log(MAX_SD_RATIO):
        # With groups of unequal size, Welch's degrees of freedom are too many; the smaller group's are safe.
        floor_df = df[0] if 2 * in_first.sum() == len(in_first) else counts.min(0)[0] - 1
        with np.errstate(invalid="ignore"):
            p = np.maximum(p, 2 * stdtr(floor_df, -np.abs(estimate[0]) / se[0]) * usable.sum()).clip(max=1)
        half = np.maximum(half, -stdtrit(floor_df, ALPHA / 2 / usable.sum()) * se[0])
    table = pd.DataFrame({"se": se[0], "p": p, "ci_low": estimate[0] - half, "ci_high": estimate[0] + half})
    return table.assign(detectable=half).where(pd.Series(usable), axis=0).assign(estimate=estimate[0])


def enumerate_relabellings(in_first: np.ndarray) -> np.ndarray:
    """All of them if they are few, and otherwise a fixed random sample. The true one comes first."""
    units, first = len(in_first), int(in_first.sum())
    if math.comb(units, first) > MAX_PERMUTATIONS:
        return np.vstack(
            [in_first, np.random.default_rng(0).permuted(np.tile(in_first, (MAX_PERMUTATIONS, 1)), axis=1)]
        )
    members = np.array(list(combinations(range(units), first)))
    groups = np.zeros((len(members), units), bool)
    np.put_along_axis(groups, members, True, axis=1)
    return groups[np.argsort((groups != in_first).any(1), kind="stable")]


def enumerate_signs(count: int) -> np.ndarray:
    """Return all sign patterns, or a fixed random sample of `MAX_FLIPS`. The first pattern is all positive."""
    if 2**count <= MAX_FLIPS:
        return np.array(list(product([1.0, -1.0], repeat=count)))
    return np.vstack([np.ones(count), np.random.default_rng(0).choice([1.0, -1.0], (MAX_FLIPS - 1, count))])
