"""A measure, with an interval over speakers and seeds, for each claim of the dynamics paper."""

from collections.abc import Collection, Mapping
from itertools import product

import numpy as np
import pandas as pd

from neurophone.analyses import Tables
from neurophone.analyses.contours import Contour
from neurophone.stats.intervals import ALPHA, Estimate, combine_variances, jackknife

WINDOW_MEASURES = ("peak_accuracy", "persistence_ms", "prediction_ms")
CONTOUR_MEASURES = ("evolution", "shift_ms", "first_area")
"""
- peak_accuracy: with each speaker scored at the lag that is best for the others.
- persistence_ms: when the window ends.
- prediction_ms: how long before onset it starts, less the layer's lookahead.
- evolution: a contour's length over its width, averaged over positions. A static code has 1.
- shift_ms: how much earlier the contour starts with each later position, from p1 on.
- first_area: the area of p1's contour over the mean of those of p2, p3, ….
"""


class Condition:
    """One model's `window_replicates` and `contour_replicates`, over its seeds. Either table may be missing."""

    def __init__(self, tables: Tables) -> None:
        self.window = _index_replicates(tables["window_replicates"]) if "window_replicates" in tables else None
        self.lag_step_ms = np.nan if self.window is None else self.window["lag_step_ms"].max()
        by_position = tables["contour_replicates"].groupby("position") if "contour_replicates" in tables else []
        contours = {str(position): _index_replicates(rows) for position, rows in by_position}
        self.contours = {
            position: rows for position, rows in contours.items() if rows[list(Contour._fields)].notna().all(axis=None)
        }

    def compute_measure(self, measure: str, positions: Collection[str]) -> pd.Series | None:
        """Return `measure` indexed by omitted, replicate and seed, or None if it is not measurable."""
        if measure in WINDOW_MEASURES:
            if (window := self.window) is None:
                return None
            if measure == "prediction_ms":
                return -window["start_ms"] - window["lookahead_ms"].replace(np.inf, np.nan)
            return window["end_ms" if measure == "persistence_ms" else measure]
        contours = {position: self.contours[position] for position in sorted(positions)}
        if measure == "evolution":
            ratios = [(rows["end_ms"] - rows["start_ms"]) / rows["width_ms"] for rows in contours.values()]
            return sum(ratios) / len(ratios) if ratios else None
        forward = {int(position[1:]): rows for position, rows in contours.items() if position[1:].isdecimal()}
        if len(forward) < 2:
            return None
        if measure == "shift_ms":
            centred = np.array(list(forward)) - np.mean(list(forward))
            return pd.concat([rows["start_ms"] for rows in forward.values()], axis=1) @ (-centred / (centred @ centred))
        if 1 not in forward:
            return None
        later_areas = [rows["area_ms2"] for number, rows in forward.items() if number > 1]
        return forward[1]["area_ms2"] / (sum(later_areas) / len(later_areas))


def _index_replicates(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a role that has only one block, since omitting it shows no variance."""
    is_usable = (table["omitted"] == "none") | (table.groupby("omitted")["replicate"].transform("nunique") > 1)
    return table[is_usable].set_index(["omitted", "replicate", "seed"])


def build_conditions(tables: Tables) -> dict[str, Condition]:
    """Return a condition for each value of the tables' `curve` column. All must be scored on the same tokens."""
    replicates = {name: table for name, table in tables.items() if name.endswith("_replicates")}
    curves = dict.fromkeys(curve for table in replicates.values() for curve in table["curve"].unique())
    return {
        curve: Condition({name: rows for name, t in replicates.items() if len(rows := t[t["curve"] == curve])})
        for curve in curves
    }


def estimate_measure(measure: str, first: Condition, second: Condition | None = None, alpha: float = ALPHA) -> Estimate:
    """Estimate `measure` in `first`, or its difference from `second` at the positions where both are measurable.

    The variance adds those between scored blocks, between training blocks, and between each condition's seeds.
    """
    conditions = [first] if second is None else [first, second]
    positions = set.intersection(*(set(condition.contours) for condition in conditions))
    seed_means, variances, dfs = [], [], []
    for condition in conditions:
        if (values := condition.compute_measure(measure, positions)) is None:
            return Estimate(*np.full(3, np.nan))
        by_seed = values.unstack("seed")
        seed_means.append(by_seed.mean(axis=1, skipna=False))
        if (seed_count := by_seed.shape[1]) > 1:
            variances.append(by_seed.loc["none"].to_numpy().var(ddof=1) / seed_count)
            dfs.append(seed_count - 1)
    replicates = seed_means[0] if second is None else seed_means[0] - seed_means[1]
    value = replicates["none"].to_numpy()[0]
    if "scored" not in replicates.index:
        return combine_variances(value, [], [], alpha)
    for _, omissions in replicates.drop("none").groupby("omitted"):
        variances.append((len(omissions) - 1) * omissions.to_numpy().var())
        dfs.append(len(omissions) - 1)
    return combine_variances(value, variances, dfs, alpha)


def tabulate_measures(
    conditions: Mapping[str, Condition], measures: Collection[str] = (*WINDOW_MEASURES, *CONTOUR_MEASURES)
) -> pd.DataFrame:
    """Return curve, measure, value, ci_low, ci_high."""
    rows = [
        (curve, measure, *map(float, estimate_measure(measure, conditions[curve])))
        for curve, measure in product(conditions, measures)
    ]
    return pd.DataFrame(rows, columns=["curve", "measure", *Estimate._fields])


def tabulate_contours(replicates: pd.DataFrame) -> pd.DataFrame:
    """Return model, layer, measure, value, ci_low, ci_high from one seed's `contour_replicates`."""
    replicates = replicates.assign(curve=replicates["model"] + " " + replicates["layer"], seed=0)
    measures = tabulate_measures(build_conditions({"contour_replicates": replicates}), CONTOUR_MEASURES)
    return replicates[["curve", "model", "layer"]].drop_duplicates().merge(measures).drop(columns="curve")


def estimate_accuracy_curve(by_speaker: pd.DataFrame) -> pd.DataFrame:
    """Return lag_ms, accuracy, ci_low, ci_high over the speakers and seeds of one model's `decoding_speakers`."""
    correct = by_speaker.pivot_table("correct", ["speaker", "seed"], "lag_ms")
    token_counts = by_speaker.groupby("speaker")["tokens"].first().to_numpy()
    counts = correct.to_numpy().reshape(len(token_counts), -1, correct.shape[1])

    def compute_accuracy(speakers: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return counts[speakers][:, seeds].mean(1).sum(0) / token_counts[speakers].sum()

    accuracy, low, high = jackknife(compute_accuracy, *counts.shape[:2])
    return pd.DataFrame(
        {"lag_ms": correct.columns, "accuracy": accuracy, "ci_low": low.clip(0, 1), "ci_high": high.clip(0, 1)}
    )
