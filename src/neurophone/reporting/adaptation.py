"""The adaptation study: the poster's results, and their sensitivity."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.adaptation import MIN_DEPTH, MIN_RECOVERED, PEOPLE_CRITERIA, POSTER_CRITERIA
from neurophone.reporting import timecourse
from neurophone.reporting.section import Plot, Section, with_interval
from neurophone.reporting.style import BLUE, GREY, VERMILLION, band, colours, legend, panels

MEASURES = ["initial_gap", "depth", "accent_depth", "trials_to_half", "recovered", "least_gap"]
SHOWN = [*MEASURES, "poster_verdict", "people_verdict"]
FAILURES = {
    **dict.fromkeys(("depth", "accent_depth"), f"the accent takes under {MIN_DEPTH:.0%} of the gap"),
    "separation": "the stimuli are not separated in the canonical block",
    "repeat_depth": "the second reversed block does not lower the gap",
    "recovered": f"under {MIN_RECOVERED:.0%} of the loss is recovered",
    "relative_least_gap": "the cue reverses",
}


def figure_of(row: pd.Series, measure: str, form: str = ".0%") -> str:
    return with_interval(row[measure], row[f"{measure}_low"], row[f"{measure}_high"], form)


def behaviour(row: pd.Series) -> str:
    """What a row of measures says, as the rest of a sentence about the listeners."""
    gap = f"start with a gap of {figure_of(row, 'initial_gap', '.2f')}"
    if np.isnan(row["depth"]):
        return f"{gap}, too small for a reversed block to take anything away"
    words = f"{gap}, and lose {figure_of(row, 'depth')} of it in the first reversed block"
    words += f". Against the same tokens without the accent, the loss is {figure_of(row, 'accent_depth')}"
    if np.isfinite(row["recovered"]):
        words += f". The canonical block gives back {figure_of(row, 'recovered')} of the loss"
    return words + ". The gap reverses" * bool(row["reverses"])


def describe_verdicts(row: pd.Series) -> str:
    """Return one sentence on the poster's own claim, and one on likeness to people."""
    poster = {
        "yes": "The poster's claim replicates: reversed blocks down-weight the cue, and the stimuli stay separated.",
        "no": "The poster's claim does not replicate: {}.",
        "inconclusive": "The poster's claim is inconclusive: the intervals do not exclude that {}.",
    }
    people = {
        "yes": "The model adapts as people do: it regains most of the loss, and does not reverse.",
        "no": "The model does not adapt as people do: {}.",
        "inconclusive": "Its likeness to people is inconclusive: the intervals do not exclude that {}.",
    }
    verdicts = ((poster, row["poster_verdict"], POSTER_CRITERIA), (people, row["people_verdict"], PEOPLE_CRITERIA))
    return " ".join(
        texts[verdict].format(_list_failures(row, verdict, criteria)) for texts, verdict, criteria in verdicts
    )


def _list_failures(row: pd.Series, verdict: str, criteria: Mapping[str, float]) -> str:
    if np.isnan(row["depth"]):
        return "there is no gap to down-weight"
    edge = "high" if verdict == "no" else "low"
    failures = dict.fromkeys(FAILURES[name] for name, bound in criteria.items() if row[f"{name}_{edge}"] <= bound)
    return ", and ".join(failures) or "a criterion fails"


def present_poster(tables: Tables) -> Section:
    section, measures = timecourse.present(tables), tables["measures"].set_index("variant")
    main = measures.loc["model"]
    section.title, verdict = "The poster", describe_verdicts(main)
    speed = f" Tokens to half of the loss: {figure_of(main, 'trials_to_half', '.0f')}." * bool(main["down_weights"])
    details = f"The listeners {behaviour(main)}.{speed}"
    section.findings.insert(0, f"{verdict} {details}")
    if "no fast pathway" in measures.index:
        baseline = measures.loc["no fast pathway"]
        outcome = "does not clearly meet the poster's criteria"
        if baseline["poster_verdict"] == "yes":
            outcome = "meets the poster's criteria, so they show no need for a fast one"
        section.findings.insert(1, f"The slow pathway alone loses {figure_of(baseline, 'depth')}, and {outcome}.")
    section.gist = [verdict, f"{timecourse.GAP} {details}"]
    section.headline = main[MEASURES].to_dict()
    section.shown["The model and its controls"] = measures[[*SHOWN, "share_reversed"]].reset_index()
    section.plots.append(
        Plot(
            "controls",
            gap_figure(tables["gaps"], tables["blocks"]),
            "The gap, in the model and in its controls, with 95% bands.",
        )
    )
    return section


def gap_figure(gaps: pd.DataFrame, blocks: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=2.9)
    for variant, colour in colours(gaps["variant"]).items():
        band(ax, gaps[gaps["variant"] == variant], "token", "gap", colour, variant)
    conditions = blocks.drop_duplicates("block").query("block > 0")[["block", "condition"]]
    trials = conditions.merge(
        pd.Series(range(1, gaps["token"].max() // len(conditions) + 1), name="trial"), how="cross"
    )
    timecourse.mark_blocks(ax, timecourse.with_token(trials))
    ax.axhline(0, color=GREY, lw=0.5)
    ax.set(xlabel="Exposure tokens", ylabel="Gap in P(pier), high − low")
    legend(figure, ax, 3)
    return figure


def present_weights(tables: Tables) -> Section:
    movement, weights = tables["movement"], tables["weights"]
    slow, fast = (movement.query(f"block == 1 and pathway == {name!r}").iloc[0] for name in ("slow", "fast"))
    finding = (
        f"In the first block the fast pathway's weights move {with_interval(*fast[['distance', 'ci_low', 'ci_high']])} "
        f"and the slow pathway's {with_interval(*slow[['distance', 'ci_low', 'ci_high']])}, in Euclidean distance."
    )
    moved, (ax,) = panels(height=2.2)
    for pathway, colour in (("slow", BLUE), ("fast", VERMILLION)):
        band(ax, movement[movement["pathway"] == pathway], "block", "distance", colour, f"{pathway} pathway", "o")
    ax.set(xlabel="Blocks of exposure", ylabel="Weights moved (Euclidean)", xticks=movement["block"].unique())
    legend(moved, ax)

    figure, axes = panels(2, 3, height=2.2, sharex=True, sharey=True)
    grids = {key: rows.pivot_table("weight", "unit", "input") for key, rows in weights.groupby(["pathway", "block"])}
    top = max(grid.abs().max(axis=None) for grid in grids.values())
    for pathway, row in zip(("slow", "fast"), axes.reshape(2, 3), strict=True):
        before, after = grids[pathway, 0], grids[pathway, 1]
        for ax, title, grid in zip(
            row, ("before", "after block 1", "change × 10"), (before, after, 10 * (after - before)), strict=True
        ):
            image = ax.imshow(grid, cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto")
            ax.set_title(f"{pathway}, {title}", fontsize="medium")
        row[0].set_ylabel("Hidden unit")
    figure.supxlabel(
        "Input: copies of the primary cue, then of the secondary. The last column is the output weight.",
        fontsize="medium",
    )
    figure.colorbar(image, ax=axes, label="Weight (no unit)")
    plots = [
        Plot("weights", figure, "One listener's weights."),
        Plot("movement", moved, "Means over listeners, from before exposure, with 95% bands."),
    ]
    return Section("The two pathways", [finding], plots, headline={"slow": slow["distance"], "fast": fast["distance"]})


def present_ratio(tables: Tables) -> Section:
    measures = tables["ratio_measures"]
    unreversed = measures[~measures["reverses"]]
    low, high = measures.iloc[0], (measures if unreversed.empty else unreversed).iloc[-1]
    deeper = (
        "A higher ratio of learning rates down-weights more within a block"
        if high["depth_low"] > low["depth_high"]
        else ("A higher ratio of learning rates does not clearly down-weight more")
    )
    finding = (
        f"{deeper}: {figure_of(low, 'depth')} at {low['variant']}, and {figure_of(high, 'depth')} at {high['variant']}."
    )
    if low["variant"] == high["variant"]:
        finding = f"There is no second ratio to compare {low['variant']} with."
    if reversing := measures.loc[measures["reverses"], "variant"].tolist():
        finding += f" At {', '.join(reversing)} the cue reverses, which is not down-weighting."
    plot = Plot(
        "ratio", gap_figure(tables["ratio_gaps"], tables["blocks"]), "The slow rate is fixed, and the fast one varies."
    )
    return Section("The ratio of learning rates", [finding], [plot], shown={"By ratio": measures[["variant", *SHOWN]]})


def present_sensitivity(tables: Tables) -> Section:
    measures = tables["sensitivity_measures"]
    finding = (
        "The poster gives neither the length of pretraining nor the optimiser of exposure. Our default of two passes "
        "was chosen because the effect then does not reverse. Over these choices, depth runs from "
        f"{measures['depth'].min():.0%} "
        f"to {measures['depth'].max():.0%}, and {measures['reverses'].sum()} of {len(measures)} reverse."
    )
    plot = Plot(
        "sensitivity", gap_figure(tables["sensitivity_gaps"], tables["blocks"]), "One choice changed at a time."
    )
    return Section("What the poster leaves open", [finding], [plot], shown={"By choice": measures[["variant", *SHOWN]]})
