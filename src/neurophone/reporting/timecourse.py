"""The time course of adaptation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.gaps import compute_weakest_swing, has_reversal
from neurophone.reporting.section import Plot, Section, latest, with_interval
from neurophone.reporting.style import GREY, ORANGE, PURPLE, band, legend, panels

STIMULI = {"high": ORANGE, "low": PURPLE}  # as on the poster
DIRECTIONS = {-1: "falls", 0: "does not clearly move", 1: "rises"}
GAP = (
    "The gap is how much more often the high stimulus is heard as “pier” than the low one, and so how much the "
    "secondary cue counts."
)


def present(tables: Tables) -> Section:
    blocks, means = (latest(tables[name]).query("control == 'none'") for name in ("blocks", "timecourse_mean"))
    section = summarize_blocks(blocks)
    caption = "Both stimuli are tested after every token, without learning. Bands are 95% intervals over listeners."
    section.plots.append(Plot("timecourse", timecourse_figure(means), caption))
    return section


def summarize_blocks(blocks: pd.DataFrame) -> Section:
    before, gaps = blocks.iloc[0], blocks["gap"].tolist()
    section = Section("Adaptation, trial by trial", headline={f"gap_{b.block}": b.gap for b in blocks.itertuples()})
    section.headline["weakest_swing"] = compute_weakest_swing(gaps, blocks["condition"].tolist()[1:])
    initial = with_interval(*before[["gap", "ci_low", "ci_high"]])
    section.findings.append(f"{GAP} Before exposure it is {initial}, over {before['listeners']:,} listeners.")
    for block in blocks.iloc[1:].itertuples():
        change = with_interval(block.change, block.change_low, block.change_high, "+.3f")
        gap = with_interval(block.gap, np.nan, np.nan)
        section.findings.append(
            f"In block {block.block}, {block.condition}, it {DIRECTIONS[block.direction]}: {change}, ending at {gap}."
        )
    if has_reversal(gaps):
        section.findings.append("The mean gap falls below zero: the cue reverses, which people's does not.")
    return section


def timecourse_figure(means: pd.DataFrame) -> Figure:
    figure, (probability, decisions) = panels(2, height=2.2, sharex=True, sharey=True)
    for stimulus, colour in STIMULI.items():
        rows = with_token(means[means["stimulus"] == stimulus])
        band(probability, rows, "token", "p_pier", colour, f"{stimulus} secondary cue")
        decisions.plot(rows["token"], rows["share_pier"], color=colour)
    probability.set(ylabel="Mean P(pier)", ylim=(-0.02, 1.02))
    decisions.set(ylabel="Share deciding “pier”", xlabel="Exposure tokens")
    mark_blocks(probability, rows)
    mark_blocks(decisions, rows, titled=False)
    legend(figure, probability)
    return figure


def with_token(rows: pd.DataFrame) -> pd.DataFrame:
    """Counts trials on through the blocks."""
    return rows.assign(token=(rows["block"] - 1).clip(lower=0) * rows["trial"].max() + rows["trial"])


def mark_blocks(ax: Axes, rows: pd.DataFrame, titled: bool = True) -> None:
    for (_, condition), tokens in rows[rows["block"] > 0].groupby(["block", "condition"])["token"]:
        if condition == "reversed":
            ax.axvspan(tokens.min() - 1, tokens.max(), color=GREY, alpha=0.1, lw=0)
        if titled:
            ax.text(tokens.mean(), 1.02, str(condition), transform=ax.get_xaxis_transform(), ha="center")
