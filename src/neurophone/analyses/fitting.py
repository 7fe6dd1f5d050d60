"""The settings under which the model responds most as a group of people did, and how far it misses them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime, least_squares
from scipy.special import expit, logit

from neurophone.analyses import Tables
from neurophone.analyses.exposure import expose
from neurophone.analyses.timecourse import STIMULI
from neurophone.config.analyses import TimecourseConfig
from neurophone.corpora.cues import Cues
from neurophone.errors import DataError
from neurophone.models.slowfast import SlowFast
from neurophone.progress import track
from neurophone.stats.intervals import ALPHA, mean_interval

BOUNDS = {"fast_lr": (0.01, 1.5), "fast_decay": (1e-4, 0.3), "lapse": (0.0, 1.0), "bias": (-5.0, 5.0)}
FAST_LR, FAST_DECAY = np.geomspace(*BOUNDS["fast_lr"], 6), np.geomspace(*BOUNDS["fast_decay"], 5)
BOUND_TOLERANCE = 0.02  # of a parameter's range, which is logarithmic for the rate and the decay
MISFIT_TOLERANCE = 0.05  # in P(pier)


class ResponseFit(NamedTuple):
    predicted: np.ndarray
    lapse: float
    bias: float


def block_means(p_pier: np.ndarray, trials: int) -> np.ndarray:
    """[listeners, 1 + blocks, 2]. People are tested all through a block, so the model's trials are averaged too."""
    return np.concatenate([p_pier[:, :1], p_pier[:, 1:].reshape(len(p_pier), -1, trials, 2).mean(2)], axis=1)


def fit_people(model: SlowFast, cues: Cues, config: TimecourseConfig, people: pd.DataFrame, seed: int) -> Tables:
    """Least squares over the fast pathway's learning rate and decay, from the best point of a grid.

    Two response parameters are fitted at each point. `bias` is added to the logit of "pier", since an experiment's
    test VOT is seldom at its listeners' boundary. A fraction `lapse` of responses depends on the bias alone.
    """
    blocks = _list_conditions(people, config)
    subjects = people.pivot_table("p_pier", "subject", ["block", "stimulus"])
    cells = subjects.columns.to_frame(index=False)
    if len(cells) < len(BOUNDS):
        raise DataError(
            f"The responses fill {len(cells)} cells of block × stimulus, too few to fit {len(BOUNDS)} parameters."
        )
    observed = subjects.mean().to_numpy()
    cell_indices = cells["block"].to_numpy(), cells["stimulus"].map(STIMULI.index).to_numpy()

    def fit_at(log_rates: np.ndarray) -> ResponseFit:
        fast_lr, fast_decay = np.exp(log_rates)
        exposure = expose(model, cues, replace(config, blocks=blocks, fast_lr=fast_lr, fast_decay=fast_decay), seed)
        logits = logit(exposure.p_pier.astype(float).clip(1e-7, 1 - 1e-7))
        trial_count = 2 * config.tokens_per_class
        return _fit_responses(
            lambda bias: block_means(expit(logits + bias), trial_count).mean(0)[cell_indices], observed
        )

    def compute_residuals(log_rates: np.ndarray) -> np.ndarray:
        return fit_at(log_rates).predicted - observed

    points = np.log(list(product(FAST_LR, FAST_DECAY)))
    grid = pd.DataFrame(np.exp(points), columns=["fast_lr", "fast_decay"])
    grid["rmse"] = [_compute_rms(compute_residuals(point)) for point in track(points, "Fitting to people")]
    lowest, highest = points.min(0), points.max(0)
    best = least_squares(
        compute_residuals,
        points[grid["rmse"].idxmin()].clip(lowest + 0.05, highest - 0.05),
        lambda point: approx_fprime(point, compute_residuals, 0.02),  # a fixed step, far above float32's rounding error
        (lowest, highest),
        max_nfev=15,
        xtol=3e-3,
    ).x
    predicted, lapse, bias = fit_at(best)

    cells["condition"] = np.array(["before", *blocks])[cells["block"]]
    cells = cells.join(_tabulate_misfit(subjects, predicted))
    parameters = dict(zip(BOUNDS, (*np.exp(best), lapse, bias), strict=True))
    summary = {
        "guess": expit(bias),
        "rmse": _compute_rms(predicted - observed),
        "rmse_no_adaptation": _compute_rms(observed - cells.groupby("stimulus")["people"].transform("mean").to_numpy()),
        "subjects": len(subjects),
        "at_bounds": " ".join(name for name, value in parameters.items() if _is_at_bound(name, value)),
    }
    return {"fit": pd.DataFrame([parameters | summary]), "fit_responses": cells, "fit_grid": grid}


def _list_conditions(people: pd.DataFrame, config: TimecourseConfig) -> list:
    named = people.dropna(subset="condition").groupby("block")["condition"].first()
    blocks = [
        named.get(n, config.blocks[n - 1] if n <= len(config.blocks) else None)
        for n in range(1, people["block"].max() + 1)
    ]
    if not blocks or None in blocks:
        raise DataError("The responses need blocks from 1 on, and a condition for each that `blocks` does not name.")
    return blocks


def _fit_responses(predict_cells: Callable[[float], np.ndarray], observed: np.ndarray) -> ResponseFit:
    """Fit `lapse` and `bias`. `predict_cells` maps a bias to each cell's P(pier) without lapses."""

    def predict_responses(parameters: np.ndarray) -> np.ndarray:
        lapse, bias = parameters
        return (1 - lapse) * predict_cells(bias) + lapse * expit(bias)

    bounds = np.transpose([BOUNDS["lapse"], BOUNDS["bias"]])
    best = least_squares(lambda parameters: predict_responses(parameters) - observed, [0.1, 0.0], bounds=bounds).x
    return ResponseFit(predict_responses(best), *best)


def _tabulate_misfit(subjects: pd.DataFrame, predicted: np.ndarray) -> pd.DataFrame:
    """A cell is missed if it is over `MISFIT_TOLERANCE` off, and outside people's simultaneous interval if any."""
    responses = [subjects[cell].dropna().to_numpy() for cell in subjects]
    intervals = np.array([mean_interval(values) for values in responses], float)
    _, low, high = np.array([mean_interval(values, ALPHA / len(responses)) for values in responses], float).T
    table = pd.DataFrame(intervals, columns=["people", "ci_low", "ci_high"]).assign(fitted=predicted)
    is_within_interval = (low <= predicted) & (predicted <= high)
    return table.assign(is_missed=((table["people"] - predicted).abs() > MISFIT_TOLERANCE) & ~is_within_interval)


def _is_at_bound(name: str, value: float) -> bool:
    """A lapse rate of zero is an ordinary estimate, not a limit of the search."""
    low, high, position = np.log([*BOUNDS[name], value]) if name.startswith("fast_") else (*BOUNDS[name], value)
    margin = BOUND_TOLERANCE * (high - low)
    return position > high - margin or (position < low + margin and name != "lapse")


def _compute_rms(residuals: np.ndarray) -> float:
    return float(np.sqrt(np.mean(residuals**2)))
