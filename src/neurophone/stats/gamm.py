"""The paper's additive mixed model of two groups' responses over time.

    amplitude ~ group + s(time) + s(time, by=group) + s(time, subject, bs="fs", m=1), with AR(1) errors

Bases are thin-plate splines (Wood 2003), smoothness is chosen by REML (Wood 2011), and the terms are
tested as in Wood 2013a and 2013b.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize, sparse, stats

MAX_KNOTS, RHO_ROUNDS, MAX_RHO = 500, 8, 0.99


@dataclass(frozen=True)
class Fit:
    smooths: pd.DataFrame
    """time_ms, first, second, difference (first − second, without the subjects' own smooths), difference_se"""
    terms: pd.DataFrame
    """term, edf, ref_df, F, p"""
    rho: float
    residual_rho: float
    """The autocorrelation that AR(1) left. Far from zero, it makes the tests too bold."""


def fit_gamm(
    time_ms: np.ndarray,
    amplitude: np.ndarray,
    subject: np.ndarray,
    in_second: np.ndarray,
    knots: int = 20,
    subject_knots: int = 10,
    rho: float | None = None,
) -> Fit:
    """Rows are in order of time within each subject, and subjects are numbered from 0.

    Without `rho`, it is raised until the residuals are white. One fit with independent errors would set it too low,
    since the smooths absorb slow noise.
    """
    follows = np.diff(subject, prepend=-1) == 0
    if rho is None:
        rho = 0.0
        for _ in range(RHO_ROUNDS):
            fit = fit_gamm(time_ms, amplitude, subject, in_second, knots, subject_knots, rho)
            if abs(fit.residual_rho) < 0.02 or (abs(rho) == MAX_RHO and rho * fit.residual_rho > 0):
                break
            rho = float(np.clip(rho + fit.residual_rho, -MAX_RHO, MAX_RHO))
        return fit
    times, at = np.unique(time_ms, return_inverse=True)
    smooth, own = build_spline_basis(times, knots, 2)[:, 1:], build_spline_basis(times, subject_knots, 1)
    shared = np.column_stack([np.ones(len(times)), smooth])
    x, subjects = shared[at], subject.max() + 1
    columns = (subject[:, None] * subject_knots + np.arange(subject_knots)).ravel()
    by_subject = sparse.csr_array((own[at].ravel(), columns, np.arange(len(at) + 1) * subject_knots))
    design = sparse.hstack([x, x * in_second[:, None], by_subject], "csr")
    # The bases make each penalty a ridge on some columns. 0 is none; a subject's first column is its offset.
    wiggly = np.arange(knots) > 1
    penalty = np.concatenate([1 * wiggly, 2 * wiggly, np.tile(3 + (np.arange(subject_knots) > 0), subjects)])

    gain = np.where(follows, (1 - rho**2) ** -0.5, 1)
    whiten = sparse.diags_array([gain, -(rho * gain * follows)[1:]], offsets=[0, -1])
    scale = amplitude.std()
    design, y = whiten @ design, whiten @ (amplitude / scale)
    gram, moment = (design.T @ design).toarray(), design.T @ y
    inverse = _inverted(gram + np.diag(_reml(gram, moment, y @ y, len(y), penalty)))[0]
    beta, influence = inverse @ moment, inverse @ gram
    residuals, residual_df = y - design @ beta, len(y) - np.trace(influence)
    covariance = inverse * (residuals @ residuals) / residual_df

    second = slice(knots, 2 * knots)
    se = np.sqrt(((shared @ covariance[second, second]) * shared).sum(1))
    first, difference = shared @ beta[:knots], -shared @ beta[second]
    curves = {"first": first, "second": first - difference, "difference": difference, "difference_se": se}
    smooths = pd.DataFrame({"time_ms": times} | {name: curve * scale for name, curve in curves.items()})

    edf = influence.diagonal()
    ref_df, rows = 2 * edf - (influence * influence.T).sum(1), []
    for term, own_ in (("time", slice(1, knots)), ("time by group", slice(knots + 1, 2 * knots))):
        rank = ref_df[own_].sum()
        f = _smooth_statistic(beta[own_], covariance[own_, own_], gram[own_, own_], rank) / rank
        rows.append((term, edf[own_].sum(), rank, f, stats.f.sf(f, rank, residual_df)))
    own_ = slice(2 * knots, None)
    test = _random_test(beta[own_], covariance[own_, own_], (influence @ covariance)[own_, own_], residual_df)
    rows.append(("time by subject", edf[own_].sum(), *test))
    left = (residuals[1:] * residuals[:-1])[follows[1:]].sum() / (residuals @ residuals)
    return Fit(smooths, pd.DataFrame(rows, columns=["term", "edf", "ref_df", "F", "p"]), rho, float(left))


def build_spline_basis(times: np.ndarray, size: int, order: int) -> np.ndarray:
    """[times, size]: a constant, a line if `order` is 2, then centred columns whose penalty is a plain ridge."""
    x = (times - times.mean()) / times.std()
    knots = x[np.linspace(0, len(x) - 1, min(len(x), MAX_KNOTS)).round().astype(int)]

    def kernel(points: np.ndarray) -> np.ndarray:
        return (-1) ** order * np.abs(points[:, None] - knots) ** (2 * order - 1)

    values, vectors = linalg.eigh(kernel(knots))
    leading = vectors[:, np.argsort(-np.abs(values))[:size]]
    weights = leading @ linalg.null_space(np.vander(knots, order).T @ leading)
    wiggles = kernel(x) @ weights @ linalg.inv(linalg.cholesky(weights.T @ kernel(knots) @ weights))
    wiggles -= wiggles.mean(0)
    return np.column_stack([np.vander(x, order, increasing=True), wiggles / wiggles.std()])


def _inverted(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """With its log determinant. By Cholesky, which stays accurate where the ridges differ by many powers of ten."""
    factor = linalg.cho_factor(matrix)
    return linalg.cho_solve(factor, np.eye(len(matrix))), 2 * np.log(factor[0].diagonal()).sum()


def _reml(gram: np.ndarray, moment: np.ndarray, y_squared: float, rows: int, penalty: np.ndarray) -> np.ndarray:
    """Each column's ridge, at the minimum of the restricted likelihood with the scale profiled out."""
    ranks = np.bincount(penalty)
    free = rows - ranks[0]

    def ridge(logs: np.ndarray) -> np.ndarray:
        return np.append(0, np.exp(logs))[penalty]

    def criterion(logs: np.ndarray) -> tuple[float, np.ndarray]:
        inverse, log_determinant = _inverted(gram + np.diag(ridge(logs)))
        beta = inverse @ moment
        deviance = max(y_squared - moment @ beta, 1e-10 * y_squared)
        value = free * np.log(deviance) + log_determinant - ranks[1:] @ logs
        slopes = np.bincount(penalty, ridge(logs) * (free * beta**2 / deviance + inverse.diagonal())) - ranks
        return value, slopes[1:]

    start = np.zeros(len(ranks) - 1)
    return ridge(optimize.minimize(criterion, start, jac=True, method="L-BFGS-B", bounds=[(-18, 22)] * len(start)).x)


def _smooth_statistic(beta: np.ndarray, covariance: np.ndarray, gram: np.ndarray, rank: float) -> float:
    """Wald's statistic of the fitted curve, over its `rank` leading directions; the last counts by its fraction."""
    root = linalg.cholesky(gram)
    variances, directions = linalg.eigh(root @ covariance @ root.T)
    squares = (directions.T @ root @ beta) ** 2 / variances
    return float(squares[::-1] @ (rank - np.arange(len(beta))).clip(0, 1))


def _random_test(
    beta: np.ndarray, posterior: np.ndarray, sampling: np.ndarray, df: float
) -> tuple[float, float, float]:
    """Rank, F and p for a term that is penalised all the way to zero. Its null is a weighted sum of χ²."""
    statistic = beta @ linalg.solve(posterior, beta, assume_a="pos")
    weights = linalg.eigvalsh(sampling, posterior)
    rank = int((weights > 1e-9 * weights.max()).sum())
    return rank, statistic / rank, stats.f.sf(statistic / weights.sum(), weights.sum() ** 2 / (weights**2).sum(), df)
