"""How deeply, how fast and how reversibly a population adapts, and how far its weights move."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from neurophone.analyses import Tables
from neurophone.analyses.exposure import Exposure, expose
from neurophone.analyses.gaps import MIN_GAP, REVERSAL_TOLERANCE
from neurophone.config.analyses import TimecourseConfig
from neurophone.corpora.cues import Cues
from neurophone.models.slowfast import SlowFast
from neurophone.stats.intervals import combine_variances, mean_interval

MEASURES = (
    "initial_gap",
    "depth",
    "accent_depth",
    "trials_to_half",
    "recovered",
    "separation",
    "repeat_depth",
    "least_gap",
    "relative_least_gap",
)
"""Of the population's mean gap:
- depth: the share of it that the first reversed block takes away.
- accent_depth: the part of that which the same tokens without the accent would not have taken. Noise and decay
  wear the gap down too.
- trials_to_half: how many tokens of that block take half as much.
- recovered: the share of the loss that the next canonical block gives back.
- separation: the lowest gap in the second half of that canonical block.
- repeat_depth: the share of the initial gap that the next reversed block takes away.
- least_gap: the lowest at the end of any block. Below zero, the secondary cue has reversed.
- relative_least_gap: that over the initial gap.
"""
MIN_DEPTH, MIN_RECOVERED = 0.2, 0.5
RESAMPLES = 1000

DOWN_WEIGHTING = {"depth": MIN_DEPTH, "accent_depth": MIN_DEPTH}
NO_REVERSAL = {"relative_least_gap": -REVERSAL_TOLERANCE}
POSTER_CRITERIA = DOWN_WEIGHTING | NO_REVERSAL | {"separation": MIN_GAP, "repeat_depth": 0.0}
PEOPLE_CRITERIA = DOWN_WEIGHTING | NO_REVERSAL | {"recovered": MIN_RECOVERED}
"""For each verdict, the value that the whole interval of each measure must exceed."""


def adapt(model: SlowFast, cues: Cues, config: TimecourseConfig, seed: int) -> tuple[Exposure, pd.DataFrame]:
    """Exposure, and its measures."""
    until = config.blocks.index("reversed") + 1 if "reversed" in config.blocks else 0
    unaccented = expose(model, cues, replace(config, blocks=["canonical"] * until), seed).gaps[:, -1]
    exposure = expose(model, cues, config, seed)
    return exposure, measure(exposure, config, unaccented)


def measure(exposure: Exposure, config: TimecourseConfig, unaccented: np.ndarray) -> pd.DataFrame:
    """Return one row: each measure with `_low` and `_high`, and the verdicts.

    The intervals are t intervals on the standard error of a bootstrap over ensemble members. `unaccented` is each
    member's gap after the first reversed block, had that been canonical.
    """
    gaps, length, member_count = exposure.gaps, 2 * config.tokens_per_class, len(exposure.p_pier)
    resamples = np.random.default_rng(0).multinomial(member_count, [1 / member_count] * member_count, RESAMPLES)
    weights = np.vstack([np.ones(member_count), resamples]) / member_count
    replicates = _compute_measures(weights @ gaps, weights @ unaccented, list(config.blocks), length)
    row: dict[str, Any] = {}
    for name in MEASURES:
        values = replicates.get(name, np.full(len(weights), np.nan))
        variances = [values[1:].var() * member_count / (member_count - 1)] if member_count > 1 else []
        _, low, high = combine_variances(values[0], variances, [member_count - 1])
        row |= {name: values[0], f"{name}_low": float(low), f"{name}_high": float(high)}
    row["trials_to_half_low"] = np.clip(row["trials_to_half_low"], 0, None)

    has_repeat = "repeat_depth" in replicates
    poster_criteria = {name: bound for name, bound in POSTER_CRITERIA.items() if has_repeat or name != "repeat_depth"}
    row["share_reversed"] = (gaps[:, length::length].min(1) < 0).mean()
    row["down_weights"] = _evaluate_criteria(row, DOWN_WEIGHTING) == "yes"
    row["recovers"] = row["down_weights"] and row["recovered_low"] > MIN_RECOVERED
    row["reverses"] = row["relative_least_gap_high"] < -REVERSAL_TOLERANCE
    row["poster_verdict"] = _evaluate_criteria(row, poster_criteria)
    row["people_verdict"] = _evaluate_criteria(row, PEOPLE_CRITERIA)
    row["as_people"] = row["people_verdict"] == "yes"
    return pd.DataFrame([row])


def _compute_measures(
    curves: np.ndarray, unaccented: np.ndarray, blocks: list[str], length: int
) -> dict[str, np.ndarray]:
    """Return the measures that are defined. `curves` is the mean gap, [1 + resamples, 1 + blocks × length]."""
    ends = curves[:, ::length]
    measures = {"initial_gap": ends[:, 0], "least_gap": ends.min(1)}
    if ends[0, 0] >= MIN_GAP:
        measures["relative_least_gap"] = ends.min(1) / ends[:, 0]
    if "reversed" not in blocks or ends[0, first := blocks.index("reversed")] < MIN_GAP:
        return measures
    baseline, loss = ends[:, first], ends[:, first] - ends[:, first + 1]
    measures |= {"depth": loss / baseline, "accent_depth": (unaccented - ends[:, first + 1]) / baseline}
    if has_loss := np.quantile(loss, 0.025) > 0:
        during = curves[:, first * length : (first + 1) * length + 1]
        measures["trials_to_half"] = (during <= (baseline - loss / 2)[:, None]).argmax(1)
    if "canonical" in blocks[first:]:
        canonical = blocks.index("canonical", first)
        measures["separation"] = curves[:, canonical * length + length // 2 : (canonical + 1) * length + 1].min(1)
        if has_loss:
            measures["recovered"] = (ends[:, canonical + 1] - ends[:, canonical]) / (baseline - ends[:, canonical])
        if "reversed" in blocks[canonical:]:
            repeat = blocks.index("reversed", canonical)
            measures["repeat_depth"] = (ends[:, repeat] - ends[:, repeat + 1]) / baseline
    return measures


def _evaluate_criteria(row: Mapping[str, float], criteria: Mapping[str, float]) -> str:
    """Return "yes" if every interval is above its bound, "no" if one is below it, and otherwise "inconclusive"."""
    if all(row[f"{name}_low"] > bound for name, bound in criteria.items()):
        return "yes"
    is_refuted = np.isnan(row["depth"]) or any(row[f"{name}_high"] < bound for name, bound in criteria.items())
    return "no" if is_refuted else "inconclusive"


def weight_tables(exposure: Exposure) -> Tables:
    """`movement`, each pathway's distance from where it began, and the first listener's hidden `weights`."""
    movement, weights = [], []
    for name in ("slow", "fast"):
        pathways = [getattr(snapshot, name) for snapshot in exposure.snapshots]
        flat = np.stack([torch.cat([p.detach().flatten(1) for p in own.parameters()], 1).cpu() for own in pathways], 1)
        moved = mean_interval(np.linalg.norm(flat - flat[:, :1], axis=2).astype(float))
        movement.append(pd.DataFrame({"pathway": name, "block": range(len(pathways))} | moved._asdict()))
        for block, own in enumerate(pathways):
            # The last column is each hidden unit's weight on the output.
            values = torch.cat([own.hidden_weight[0], own.output_weight[0].T], dim=1).detach().cpu().numpy()
            unit, source = np.indices(values.shape).reshape(2, -1)
            keys = {"pathway": name, "block": block, "unit": unit, "input": source}
            weights.append(pd.DataFrame(keys | {"weight": values.ravel()}))
    return {"movement": pd.concat(movement).rename(columns={"value": "distance"}), "weights": pd.concat(weights)}


def gap_curve(exposure: Exposure) -> pd.DataFrame:
    """token, gap, ci_low, ci_high"""
    curve = pd.DataFrame(mean_interval(exposure.gaps)._asdict()).rename(columns={"value": "gap"})
    return curve.reset_index(names="token")
