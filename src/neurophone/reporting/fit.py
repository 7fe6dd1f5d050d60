"""The slow/fast network's fit to people's responses."""

import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.fitting import BOUNDS, MISFIT_TOLERANCE
from neurophone.reporting.section import Plot, Section
from neurophone.reporting.style import legend, panels
from neurophone.reporting.timecourse import STIMULI


def present_fit(tables: Tables) -> Section:
    section = summarize_fit(tables)
    caption = "Means over each block. Bars are 95% intervals over people."
    section.plots.append(Plot("fit", _plot_fit(tables["fit_responses"]), caption))
    return section


def summarize_fit(tables: Tables) -> Section:
    fit, cells, grid = tables["fit"].iloc[0], tables["fit_responses"], tables["fit_grid"]
    largest_error = (cells["fitted"] - cells["people"]).abs().max()
    if cells["is_missed"].any():
        verdict = f"The model misses the people in {cells['is_missed'].sum()} of {len(cells)} cells"
    elif largest_error > MISFIT_TOLERANCE:
        verdict = f"The model is within the people's sampling error in all {len(cells)} cells"
    else:
        verdict = f"The model is within {MISFIT_TOLERANCE} of the people in all {len(cells)} cells"
    findings = [
        f"{verdict}. Its largest error in P(pier) is {largest_error:.3f}, and the root mean square is "
        f"{fit['rmse']:.3f}, against {fit['rmse_no_adaptation']:.3f} for responses that never change.",
        *_describe_gaps(cells),
        f"The fast learning rate is {fit['fast_lr']:.3g}, the fast decay {fit['fast_decay']:.2g}, the bias toward "
        f"“pier” {fit['bias']:+.2f} logits and the lapse rate {fit['lapse']:.0%}.".replace("-", "−"),
    ]
    if at_bounds := fit["at_bounds"].split():
        ranges = ", ".join(f"{name} ({BOUNDS[name][0]:g} to {BOUNDS[name][1]:g})" for name in at_bounds)
        findings.append(f"These parameters ended at a bound of the search, so they are not estimates: {ranges}.")
    if len(cells) <= len(BOUNDS):
        findings.append(
            f"With {len(BOUNDS)} parameters for {len(cells)} cells, a close fit is no evidence for the model."
        )
    if cells["ci_low"].isna().all():
        findings.append("The table has no separate subjects, so a misfit cannot be told from sampling error.")
    similar_count = (grid["rmse"] <= fit["rmse"] + 0.01).sum()
    findings.append(
        f"{similar_count} of the {len(grid)} points of the search grid fit within 0.01 as well. Different rates and "
        "decays can behave alike, so neither has an interval."
    )
    return Section("Model and people", findings, headline=fit[["fast_lr", "fast_decay", "rmse"]].to_dict())


def _describe_gaps(cells: pd.DataFrame) -> list[str]:
    by_block = cells.set_index("block")[["people", "fitted"]]
    is_high = (cells["stimulus"] == "high").to_numpy()
    gaps = (by_block[is_high] - by_block[~is_high]).dropna()
    if gaps.empty:
        return []
    people, fitted = (", ".join(f"{gap:z.2f}" for gap in gaps[column]).replace("-", "−") for column in gaps)
    return [f"By block, the people's gap is {people} and the model's is {fitted}."]


def _plot_fit(cells: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=2.9)
    for stimulus, colour in STIMULI.items():
        rows = cells[cells["stimulus"] == stimulus]
        spans = [rows["people"] - rows["ci_low"], rows["ci_high"] - rows["people"]]
        ax.errorbar(rows["block"], rows["people"], spans, fmt="o", color=colour, label=f"people, {stimulus}")
        ax.plot(rows["block"], rows["fitted"], "x--", color=colour, label=f"model, {stimulus}")
    blocks = cells.drop_duplicates("block")
    ax.set_xticks(blocks["block"], blocks["block"].astype(str) + ": " + blocks["condition"])
    ax.set(xlabel="Block", ylabel="P(pier)", ylim=(0, 1))
    legend(figure, ax)
    return figure
