"""The dynamics study: each claim beside its figure and a verdict."""

import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.verdicts import CONTROL_COLUMNS, NOT_MEASURABLE
from neurophone.reporting import generalization
from neurophone.reporting.decoding import describe_p_floor, window_figure
from neurophone.reporting.section import Plot, Section, with_interval
from neurophone.reporting.style import GREY, colours, panels

MEASURES = {
    "peak_accuracy": "Held-out peak accuracy",
    "persistence_ms": "Window's end\n(ms after onset)",
    "prediction_ms": "Window's start\n(ms before hearing)",
    "evolution": "Contour's length / width",
    "shift_ms": "Earlier start (ms a position)",
    "first_area": "Area of p1 / later positions",
}
HEALTH = ["run", "seed", "loss", "ci_high", "chance", "learned"]
FORMATS = {"peak_accuracy": (".3f", ""), "evolution": (".2f", ""), "first_area": (".2f", "")}


def present_claims(tables: Tables) -> Section:
    section = summarize_claims(tables)
    caption = "Each measure, with its own 95% interval. The line is no effect. A missing one is within noise."
    section.plots.append(Plot("measures", _plot_measures(tables["measures"]), caption))
    return section


def summarize_claims(tables: Tables) -> Section:
    claims, health = tables["claims"], tables["health"]
    counts = claims["verdict"].str.partition(":")[0].value_counts()
    tally = ", ".join(f"{verdict} {count}" for verdict, count in counts.items())
    credited = claims.loc[claims["learned"], "claim"].tolist()
    learning = f"Credited to learning: {'; '.join(credited)}." if credited else "None is credited to learning."
    section = Section("The paper's claims", [f"Of {len(claims)} claims: {tally}. {learning}"])
    section.headline = {"supported": int(counts.get("supported", 0)), "learned": len(credited)}
    limits = pd.Series([_describe_controls(row) for _, row in claims.iterrows()], claims.index, "str")
    if limits.notna().any():
        section.findings.append(
            "A supported claim about one CPC is credited to learning only if the model also exceeds its untrained "
            "network, log-mel with context and the phone sequence. The table names the controls that it does not."
        )
    if collapsed := health.loc[~health["learned"], "run"].tolist():
        section.findings.append(f"{', '.join(collapsed)} did not learn to predict, so no verdict draws on them.")
    seed_counts = health.groupby("model", sort=False)["learned"].sum()
    seeds = ", ".join(f"{model} {count}" for model, count in seed_counts.items())
    if (seed_counts == 1).any():
        seeds += "; one seed cannot show how seeds vary"
    section.findings.append(
        f"The intervals hold together at 95% for all {len(claims)} claims, over "
        f"{tables['measures']['speakers'].iloc[0]} held-out speakers and the seeds that learned ({seeds}). A claim is "
        "supported if its whole interval exceeds the smallest effect of interest, and negligible if the interval "
        "lies within that of zero. The models are matched in size, steps and hours, so a verdict is about models of "
        "this size, not the paper's own."
    )
    estimates = [
        with_interval(row.value, row.ci_low, row.ci_high, *FORMATS.get(row.measure, (".0f", " ms")))
        for row in claims.itertuples()
    ]
    shown = claims[["claim", "verdict", "comparison", "smallest_effect"]].assign(
        estimate=pd.Series(estimates, dtype="str").where(claims["value"].notna()), learning=limits
    )
    section.shown = {"Claims": shown, "Held-out loss against negatives from the same clip": health[HEALTH]}
    persistence = shown[claims["measure"] == "persistence_ms"].fillna({"estimate": ""}).itertuples()
    section.gist = [
        " ".join(f"{row.claim}: {row.verdict}{row.estimate and ', '}{row.estimate}." for row in persistence),
        " ".join(["The study tests more than that.", section.findings[0], section.findings[-1]]),
    ]
    return section


def _describe_controls(claim: pd.Series) -> str | None:
    """Name the controls that keep a supported claim about one CPC from being credited to learning."""
    if claim["learned"]:
        return "credited"
    verdicts = {name: claim[column] for name, column in CONTROL_COLUMNS.items() if pd.notna(claim[column])}
    unbeaten = [name for name, verdict in verdicts.items() if verdict not in ("supported", NOT_MEASURABLE)]
    unmeasured = [name for name, verdict in verdicts.items() if verdict == NOT_MEASURABLE]
    reasons = {"not beyond": unbeaten, "not measurable in": unmeasured}
    return "; ".join(f"{reason} {', '.join(names)}" for reason, names in reasons.items() if names) or None


def _plot_measures(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, len(MEASURES) // 2, height=2.1, sharey=True)
    palette = colours(table["curve"])
    for ax, (measure, label) in zip(axes, MEASURES.items(), strict=True):
        for level, row in enumerate(table[table["measure"] == measure].itertuples()):
            ax.plot([row.ci_low, row.ci_high], [level] * 2, color=palette[row.curve])
            ax.plot(row.value, level, "o", color=palette[row.curve])
        ax.axvline(1 if measure in ("evolution", "first_area") else 0, color=GREY, lw=0.5)
        ax.set_xlabel(label)
    axes[0].set_yticks(range(len(palette)), list(palette))
    axes[0].invert_yaxis()
    return figure


def present_window(tables: Tables) -> Section:
    table = tables["window"]
    peaks = table.loc[table.groupby("curve", sort=False)["accuracy"].idxmax()]
    best = "; ".join(f"{row.curve} {row.accuracy:.3f} at {row.lag_ms:+g} ms" for row in peaks.itertuples())
    findings = [
        f"Peak accuracy: {best}. The majority class gives {table['majority'].iloc[0]:.3f}.",
        "The phone sequence is an oracle that knows only which phone sounds at each lag. Outside the phone itself, "
        "it shows how much the neighbours give away.",
    ]
    if (first_row := tables["decoding"].iloc[0])["p_floor"] > 0.001:
        findings.append(describe_p_floor(first_row))
    clusters = tables["clusters"].sort_values("mass").groupby(["curve", "seed"]).tail(1).sort_index()
    caption = "Means over seeds, with 95% bands over speakers and seeds. The phone sequence is always right during "
    caption += "the phone, where it may leave the plot."
    return Section(
        "The decodable window",
        findings,
        [Plot("decoding", window_figure(table), caption)],
        shown={
            "Each run's largest cluster of discriminability. Its edges are not onsets.": clusters[
                ["curve", "seed", "from_ms", "to_ms", "p"]
            ]
        },
        headline={f"peak_{row.model}": row.accuracy for row in peaks.itertuples()},
    )


def present_generalization(tables: Tables) -> Section:
    cells = tables["generalization"]
    finding = f"Means over seeds. Each position's decoders are scored on up to {cells['tokens'].max():,} tokens."
    return Section(
        "Temporal generalization",
        [finding],
        generalization.plots(cells, tables["contour_replicates"], tables.get("transfer")),
    )
