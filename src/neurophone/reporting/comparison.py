"""Runs compared: their results, their curves, what differs in their configs, and which of that mattered."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.gaps import has_reversal
from neurophone.reporting.runs import measured_repeatedly
from neurophone.reporting.section import Plot, Section
from neurophone.reporting.style import BLUE, GREY, PALETTE, VERMILLION, grid_of, legend, literal
from neurophone.reporting.training import LABELS
from neurophone.stats.importance import MIN_RUNS, importance

COLOURED, MOST_PANELS, MOST_FIGURES = 6, 8, 12
UNITS = {
    **{f"train/{name}": label for name, label in LABELS.items()},
    **dict.fromkeys(("decoding/peak_accuracy", "decoding/held_out_peak_accuracy"), "Share of tokens"),
    "decoding/over_logmel": "Times log-mel's accuracy",
    "decoding/over_logmel_context": "Times the accuracy of log-mel with context",
    "decoding/over_untrained": "Times the untrained accuracy",
    **dict.fromkeys(("prediction/same_clip_loss", "prediction/any_clip_loss"), "Loss (nats)"),
    "latency/share_kept": "Share of outputs",
    "generalization/evolution": "Contour's length / width",
    "generalization/first_area": "Area of p1 / later positions",
}
UNITS_BY_ANALYSIS = {
    "diversity": "Share of the syllables' spread",
    "timecourse": "P(pier), high − low",
    "similarity": "Pearson's r",
}


class Objective(NamedTuple):
    name: str
    goal: str


def present(tables: Tables, objective: Objective | None, test_sets: pd.DataFrame | None = None) -> Section:
    """`test_sets` is the result of `tabulate_test_sets` for the objective, if there is one."""
    runs, section = tables["runs"].set_index("run"), Section("Runs compared")
    settings = tables["differences"].pivot(index="run", columns="key", values="setting").reindex(runs.index)
    figures = [name for name in runs if "/" in str(name)]
    labels = ["state", "trained_steps"]
    if objective and test_sets is not None:
        figures.sort(key=lambda name: name != objective.name)
        runs["test_set"] = test_sets.groupby(list(test_sets), sort=False).ngroup() + 1 if len(test_sets) else 1
        runs = _sort_runs(runs, objective)
        if runs["test_set"].nunique() > 1:
            labels.insert(0, "test_set")
            section.findings += _describe_test_sets(runs, test_sets, objective)
        else:
            _rank(section, runs, settings, objective)
    states = ", ".join(f"{count} {state}" for state, count in runs["state"].value_counts().items())
    differences = ", ".join(settings.columns[:12]) + f" and {settings.shape[1] - 12} more" * (settings.shape[1] > 12)
    section.findings.append(f"Of {len(runs)} runs, {states}. Their configs differ in {differences or 'nothing'}.")
    if runs["data"].nunique() > 1:
        section.findings.append("They did not all use the same data.")
    curves = tables["curves"]
    shown = sorted(measured_repeatedly(curves), key=lambda name: (name not in figures[:1], "train/" not in name))
    if shown:
        caption = "Each run's figures as it trained." + f" The first {COLOURED} are coloured." * (len(runs) > COLOURED)
        section.plots.append(Plot("curves", _curves(curves, shown[:MOST_PANELS], list(runs.index)), caption))
    results = runs[[*labels, *figures[:MOST_FIGURES]]]
    section.shown["Headline figures, at each run's last step"] = results.reset_index()
    if not settings.columns.empty:
        wide = settings.loc[runs.index].reset_index()
        section.shown["What differs"] = wide if len(runs) >= settings.shape[1] else settings.T.reset_index()
    return section


def _find_reversals(runs: pd.DataFrame, objective: Objective) -> pd.Series:
    """Mark the runs in which the secondary cue reverses, if `objective` is a measure of adaptation."""
    gaps = runs.filter(regex=rf"^{re.escape(objective.name.partition('/')[0])}/(gap_\d+|initial_gap|least_gap)$")
    return pd.Series([has_reversal(row) for row in gaps.to_numpy(float)], runs.index)


def _sort_runs(runs: pd.DataFrame, objective: Objective) -> pd.DataFrame:
    """Sort by test set, and within each with the best finished run that does not reverse first."""
    keys = pd.DataFrame(
        {
            "test_set": runs["test_set"],
            "is_unfinished": runs["state"] != "finished",
            "has_reversal": _find_reversals(runs, objective),
            "loss": runs[objective.name] * (1 if objective.goal == "minimize" else -1),
        }
    )
    return runs.loc[keys.sort_values(list(keys)).index]


def _describe_test_sets(runs: pd.DataFrame, test_sets: pd.DataFrame, objective: Objective) -> list[str]:
    """Rank only within each test set. `runs` come from `_sort_runs`."""
    differing = ", ".join(test_sets.columns[test_sets.nunique() > 1])
    findings = [
        f"These runs are not ranked together: {objective.name} was measured on {runs['test_set'].nunique()} test sets, "
        f"which differ in {differing}."
    ]
    is_eligible = (runs["state"] == "finished") & runs[objective.name].notna() & ~_find_reversals(runs, objective)
    for number, rows in runs[is_eligible].groupby("test_set"):
        if len(rows) > 1:
            best = f"{rows.index[0]}, with {rows[objective.name].iloc[0]:.4g}"
            findings.append(f"Of the {len(rows)} runs on test set {number:g}, the best is {best}.")
    return findings


def _rank(section: Section, runs: pd.DataFrame, settings: pd.DataFrame, objective: Objective) -> None:
    """`runs` come with the best first."""
    scored = runs[runs[objective.name].notna() & runs["state"].isin(["finished", "stopped early"])]
    if not (scored["state"] == "finished").any():
        section.findings.append(f"No run has finished with a {objective.name}.")
        return
    if _find_reversals(scored, objective).iloc[0]:
        section.findings.append("There is no best run: the secondary cue reverses in every run that finished.")
        return
    results, best = scored[objective.name], scored.index[0]
    values = " ".join(f"{key}={value}" for key, value in settings.loc[best].dropna().head(12).items())
    section.findings.append(f"The best {objective.name} is {results[best]:.4g}, of {best}{values and ': '}{values}.")
    section.headline["best"] = results[best]
    if len(scored) > 2:
        section.findings.append(
            "The best of several has selection bias. Confirm it with other seeds before you report it."
        )
    # A trial that was stopped early is known only to be worse than those that finished.
    ranks = pd.Series(range(len(scored)), scored.index).groupby(results).transform("min")
    found = importance(settings.loc[scored.index], ranks)
    if found.empty:
        section.findings.append(f"To tell which parameters mattered takes {MIN_RUNS} runs whose results differ.")
        return
    clear = found[found["p"] * len(found) < 0.05]
    shares = ", ".join(f"{row.parameter} ({row.share:.0%})" for row in clear.itertuples())
    section.findings.append(
        f"What mattered, by the share of the runs' ranking that it explains alone: {shares}."
        if shares
        else f"No parameter explains the ranking of these {len(scored)} runs better than chance would."
    )
    caption = "The objective against each parameter, with the one that explains most first."
    figure = _against(settings.loc[scored.index, found["parameter"][:MOST_PANELS]], scored, objective.name)
    section.plots.append(Plot("parameters", figure, caption))
    section.shown["Parameters. In a Bayesian search they vary together, so one may borrow another's share"] = found


def _unit(metric: str) -> str:
    analysis, figure = metric.split("/")[0], metric.split("/", 1)[-1]
    return UNITS.get(metric) or UNITS_BY_ANALYSIS.get(analysis) or ("ms" if "_ms" in figure else literal(figure))


def _curves(curves: pd.DataFrame, metrics: list[str], runs: list[str]) -> Figure:
    figure, axes = grid_of(len(metrics), 2, 2.5, sharex=False, sharey=False)
    styles = {run: (colour, 3) for run, colour in zip(runs[:COLOURED], PALETTE, strict=False)}
    for ax, metric in zip(axes, metrics, strict=True):
        for run, rows in curves[curves["metric"] == metric].groupby("run"):
            colour, layer = styles.get(str(run), ("#c8c8c8", 2))
            ax.plot(rows["trained_steps"], rows["value"], "o-" if len(rows) < 12 else "-", c=colour, ms=3, zorder=layer)
        ax.set(xlabel="Training step", ylabel=_unit(metric))
        ax.set_title(metric, fontsize=10)
    for run, (colour, _) in styles.items():
        axes[0].plot([], color=colour, label=" " + literal(run))  # a label that starts with _ would be hidden
    legend(figure, axes[0], 3)
    return figure


def _against(settings: pd.DataFrame, runs: pd.DataFrame, metric: str) -> Figure:
    figure, axes = grid_of(settings.shape[1], 2, 2.5, sharex=False)
    for ax, (key, texts) in zip(axes, settings.items(), strict=True):
        x = pd.to_numeric(texts, errors="coerce")
        if x.isna().any():
            x, labels = pd.factorize(texts.fillna("–"), sort=True)
            ax.set_xticks(range(len(labels)), [literal(label[-18:]) for label in labels])
        elif x.min() > 0 and x.max() > 20 * x.min():
            ax.set_xscale("log")
        for state, colour, marker in (("finished", BLUE, "o"), ("stopped early", GREY, "x")):
            if (own := (runs["state"] == state).to_numpy()).any():
                ax.plot(np.asarray(x)[own], runs[metric][own], marker, color=colour, ms=5, label=state)
        ax.plot(np.asarray(x)[0], runs[metric].iloc[0], "*", color=VERMILLION, ms=12, label="best")
        ax.set(xlabel=str(key), ylabel=_unit(metric) if ax.get_subplotspec().is_first_col() else "")
    axes[0].set_title(metric, fontsize=10)
    legend(figure, axes[0])
    return figure
