"""A layer's response beside the brainstem's."""

import numpy as np
import pandas as pd

from neurophone.analyses import Tables
from neurophone.analyses.similarity import COLUMNS
from neurophone.reporting.section import Plot, Section, latest, p_value
from neurophone.reporting.style import BLUE, VERMILLION, legend, literal, panels
from neurophone.stats.intervals import ALPHA

BASELINES = ("untrained", "time-reversed", "rectified stimulus")


def summarize_similarity(table: pd.DataFrame) -> Section:
    """Describe the first window, with Bonferroni's correction for the pairs of a model and a group."""
    start_ms, end_ms = table.iloc[0][["from_ms", "to_ms"]]
    rows = table[(table["from_ms"] == start_ms) & (table["to_ms"] == end_ms)]
    is_baseline, section = rows["signal"].isin(BASELINES), Section("Similarity to human responses")
    pair_count = (~is_baseline).sum()
    for row in rows[~is_baseline].itertuples():
        if np.isnan(row.r):
            section.findings.append(f"{row.signal} is flat, so it has no correlation with {row.group}.")
            continue
        p_adjusted = min(pair_count * row.p, 1)
        verdict = "which exceeds" if p_adjusted <= ALPHA else "which does not exceed"
        correction = f", corrected for {pair_count} pairs" if pair_count > 1 else ""
        section.findings.append(
            f"The response of {row.signal} to {row.stimulus} correlates with {row.group} "
            f"from {start_ms:g} to {end_ms:g} ms at "
            f"r = {row.r:.2f}, {verdict} phase-randomised signals ({p_value(p_adjusted)}{correction}). "
            f"{_describe_baselines(row.r, rows[is_baseline & (rows['group'] == row.group)])}"
            f"After warping r is {row.r_warped:.2f}, where phase-randomised signals reach {row.r_warped_null:.2f}."
        )
    section.headline = table.loc[~table["signal"].isin(BASELINES), ["r", "r_warped"]].mean().to_dict()
    section.shown["Pearson's r. A null is the 95th percentile of phase-randomised signals; p is not corrected"] = table[
        COLUMNS
    ]
    return section


def _describe_baselines(r: float, baselines: pd.DataFrame) -> str:
    if (baselines := baselines.dropna(subset="r")).empty:
        return ""
    best = baselines.loc[baselines["r"].idxmax()]
    is_lower = round(best["r"], 2) < round(r, 2)
    conclusion = "an untested difference that credits no learning" if is_lower else "so training adds no likeness"
    return f"The best baseline, {best['signal']}, has r = {best['r']:.2f}, {conclusion}. "


def present(tables: Tables) -> Section:
    section, traces = summarize_similarity(latest(tables["similarity"])), latest(tables["similarity_traces"])
    pairs = traces[~traces["signal"].isin(BASELINES)].groupby(["group", "signal"])
    figure, axes = panels(len(pairs), height=1.8, sharex=True)
    for ax, ((group, signal), rows) in zip(axes, pairs, strict=True):
        for column, colour, label in (("recording", BLUE, "Human response"), ("value", VERMILLION, "Layer's mean")):
            ax.plot(
                rows["time_ms"], (rows[column] - rows[column].mean()) / rows[column].std(), colour, lw=0.8, label=label
            )
        ax.set_title(literal(f"{signal} and {group}"), fontsize="medium")
        ax.set_ylabel("Amplitude (z)")
    axes[-1].set_xlabel("Time from the first peak (ms)")
    legend(figure, axes[0])
    section.plots.append(Plot("similarity", figure, "Aligned at their first peaks, and not warped."))
    return section
