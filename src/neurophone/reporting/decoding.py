"""The decodable window."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.peak_accuracy import (
    LEARNING_CONTROLS,
    SMALLEST_ACCURACY_GAIN,
    compare_with_controls,
    estimate_held_out_peak,
)
from neurophone.reporting.section import Plot, Section, latest, p_value, with_interval
from neurophone.reporting.style import BLACK, GREY, band, colours, legend, panels
from neurophone.stats.intervals import ALPHA

CONTROLS = {
    "logmel": "log-mel",
    "logmel_context": "log-mel with context",
    "untrained": "untrained",
    "sequence": "phone sequence",
}
CONFOUND_MARGIN = 0.03
MOST_CURVES = 3  # layers whose windows share a figure


def with_curves(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `curve`, a name for each model and layer."""
    names = table["model"].replace(CONTROLS).astype("str")
    return table.assign(curve=names.where(table["model"] == table["layer"], names + " " + table["layer"].astype("str")))


def foresight(table: pd.DataFrame) -> list[str]:
    """A warning, if any curve's frames hear the whole utterance."""
    curves = table.loc[np.isinf(table["lookahead_ms"]) & (table["model"] != "untrained"), "curve"].unique()
    named = ", ".join(curves[:3]) + f" and {len(curves) - 3} more" * (len(curves) > 3)
    return [f"Every frame of {named} hears the future, so what it decodes before onset is no prediction."] * bool(named)


def present(tables: Tables) -> Section:
    section, table = summarize_decoding(tables), with_curves(tables["decoding"])
    peaks = _select_peaks(table)
    last, shown = latest(peaks), latest(table)
    best = _select_best(last)
    caption = (
        "A decoder for each lag, scored at that lag. Bands are 95% intervals over the scored speakers. Chance is the "
        "accuracy of the same predictions against labels permuted within each speaker or block."
    )
    if last["layer"][last["model"] == best["model"]].nunique() > MOST_CURVES:
        caption += " These are the best layer's; the others are in the table."
        shown, peaks = (rows[rows["layer"].isin([best["layer"], *CONTROLS])] for rows in (shown, peaks))
        section.plots.append(
            Plot("decoding_by_layer", _by_layer(last), "Each layer at its best lag, with 95% intervals.")
        )
    section.plots.append(Plot("decoding", window_figure(shown), caption))
    peaks = peaks.dropna(subset="c")  # steps of an earlier analysis version have no `c`, and another penalty
    if peaks["step"].nunique() > 1:
        section.plots.append(Plot("decoding_by_step", _by_step(peaks), "Peak accuracy as training goes on."))
    columns = ["model", "layer", "lag_ms", "accuracy", "ci_low", "ci_high", "chance", "balanced_accuracy", "c"]
    section.shown["At each curve's peak, with intervals for that lag alone"] = last[columns]
    return section


def _select_peaks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table.groupby(["step", "curve"], sort=False)["accuracy"].idxmax()]


def _select_best(peaks: pd.DataFrame) -> pd.Series:
    """Return the best layer's row of the model under evaluation, which comes first."""
    return peaks.loc[peaks.loc[peaks["model"] == peaks["model"].iloc[0], "accuracy"].idxmax()]


def summarize_decoding(tables: Tables) -> Section:
    """Return the findings and metrics of the last step, without figures."""
    table, clusters = with_curves(latest(tables["decoding"])), with_curves(tables["clusters"])
    peaks, counts = _select_peaks(table), latest(tables["decoding_speakers"])
    best = _select_best(peaks)
    section = Section(f"{best['target'].capitalize()} decoding")
    section.headline = {"peak_accuracy": best["accuracy"], "peak_lag_ms": best["lag_ms"]}
    clusters = clusters[(clusters["step"] == best["step"]) & (clusters["model"] == best["model"])]
    section.findings.append(
        f"{best['curve']} has its highest {best['target']} accuracy, {best['accuracy']:.3f}, at {best['lag_ms']:+g} ms "
        f"from onset. That is on {best['tokens']:,} tokens of {best['speakers']} {best['scored']}; chance is "
        f"{best['chance']:.3f} and the majority class gives {best['majority']:.3f}. "
        + _describe_clusters(clusters, best, (peaks["model"] == best["model"]).sum())
    )
    if best["chance"] > best["majority"] + CONFOUND_MARGIN:
        section.findings.append(
            "Chance is above the majority class: the classes are confounded with the speaker or the time of recording, "
            "which a decoder can use. Only variation within a speaker or block is tested."
        )
    if best["speakers"] > 2:
        value, low, high = map(float, estimate_held_out_peak(counts[counts["model"] == best["model"]]))
        section.headline["held_out_peak_accuracy"] = value
        section.findings.append(
            "A maximum over lags has selection bias. With each speaker or block scored where the others peak, "
            f"the accuracy is {with_interval(value, low, high, '.3f')}."
        )
    if best["model"] != "epochs":
        section.findings.append(_describe_learning(counts, best["model"]))
    ratios = []
    for control in peaks[peaks["model"].isin(CONTROLS) & (peaks["model"] != best["model"])].itertuples():
        if control.layer in (best["layer"], "logmel", "logmel_context"):
            ratio = section.headline[f"over_{control.model}"] = best["accuracy"] / control.accuracy
            ratios.append(f"{ratio:.2f} times that of {CONTROLS[control.model]} ({control.accuracy:.3f})")
    if ratios:
        section.findings.append(f"Its peak is {', '.join(ratios)}.")
    section.findings += foresight(peaks)
    return section


def describe_p_floor(row: pd.Series) -> str:
    """`row` is any row of `decoding`."""
    count, unit = row["tested_blocks"], "blocks of epochs" if row["model"] == "epochs" else "scored speakers"
    if count != row["speakers"]:
        unit = "independent blocks of tokens that have several classes"
    return f"With {count:g} {unit}, p cannot be below {row['p_floor']:.3g}."


def _describe_clusters(clusters: pd.DataFrame, peak: pd.Series, layer_count: int) -> str:
    """Describe the strongest cluster in any of the model's `layer_count` layers."""
    if peak["p_floor"] > ALPHA:
        return f"There is no test against chance. {describe_p_floor(peak)}"
    if clusters.empty:
        return "Discriminability has no cluster above chance."
    top = clusters.loc[clusters["mass"].idxmax()]
    cluster = f"from {top['from_ms']:+g} to {top['to_ms']:+g} ms, {p_value(top['p_adjusted'])}"
    if layer_count > 1:
        cluster = f"of {top['layer']} {cluster}, corrected for {layer_count} layers"
    if top["p_adjusted"] > ALPHA:
        return f"Discriminability does not clearly exceed chance (largest cluster {cluster})."
    floor = f" {describe_p_floor(peak)}" if peak["p_floor"] > 0.001 else ""
    return f"The classes are discriminable in a cluster {cluster}; its edges are not onsets.{floor}"


def _describe_learning(by_speaker: pd.DataFrame, model: str) -> str:
    if model in CONTROLS:
        return f"{CONTROLS[model].capitalize()} has no trained weights, so none of this is learned."
    comparisons = compare_with_controls(by_speaker, model)
    if missing := [name for name in LEARNING_CONTROLS if name not in set(comparisons["control"])]:
        verdict = f"No verdict on learning: it needs the control {' and '.join(missing)}."
    elif comparisons["ci_low"].isna().any():
        return "No verdict on learning: it needs three scored speakers."
    elif (comparisons["ci_low"] > SMALLEST_ACCURACY_GAIN).all():
        verdict = f"Training raised its accuracy: it exceeds both controls by more than {SMALLEST_ACCURACY_GAIN}."
    else:
        unbeaten = comparisons.loc[comparisons["ci_low"] <= SMALLEST_ACCURACY_GAIN, "control"].map(CONTROLS)
        verdict = f"No learning is credited: its accuracy does not clearly exceed that of {' or '.join(unbeaten)}."
    differences = "; ".join(
        f"minus {CONTROLS[row.control]}, {with_interval(row.difference, row.ci_low, row.ci_high, '+.3f')}"
        for row in comparisons.dropna().itertuples()
    )
    return f"{verdict} Held-out peak, paired over speakers: {differences}." if differences else verdict


def window_figure(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels()
    for curve, colour in colours(table["curve"]).items():
        band(ax, table[table["curve"] == curve], "lag_ms", "accuracy", colour, curve)
    ax.axhline(table["majority"].iloc[0], color=BLACK, ls="--", lw=0.8, label="majority class")
    chance = table[table["curve"] == table["curve"].iloc[0]]
    ax.plot(chance["lag_ms"], chance["chance"], color=BLACK, ls=":", lw=0.8, label="chance (first curve)")
    if "duration_ms" in table:
        ax.axvspan(0, table["duration_ms"].iloc[0], color=GREY, alpha=0.15, lw=0, label="mean duration")
    # The oracle is always right during the phone, which would squeeze the models into the lower half.
    top = min(1.15 * table.loc[table["model"] != "sequence", "accuracy"].max() + 0.05, 1.02)
    ax.set(xlabel="Lag from onset (ms)", ylabel="Accuracy (share of tokens)", ylim=(0, top))
    legend(figure, ax)
    return figure


def _by_layer(peaks: pd.DataFrame) -> Figure:
    figure, (ax,) = panels()
    for model, colour in colours(peaks["model"]).items():
        rows, label = peaks[peaks["model"] == model], CONTROLS.get(model, model)
        if model in ("logmel", "logmel_context", "sequence"):
            ax.axhline(rows["accuracy"].iloc[0], color=colour, label=label)
        else:
            band(ax, rows, "layer", "accuracy", colour, label, "o")
    ax.axhline(peaks["majority"].iloc[0], color=BLACK, ls="--", lw=0.8, label="majority class")
    ax.set(xlabel="Layer, from the waveform inward", ylabel="Peak accuracy (share of tokens)", ylim=(0, None))
    ax.tick_params(axis="x", labelrotation=60, labelsize=8)
    legend(figure, ax)
    return figure


def _by_step(peaks: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(height=2.6)
    for curve, colour in colours(peaks["curve"]).items():
        band(ax, peaks[peaks["curve"] == curve], "step", "accuracy", colour, curve, "o")
    ax.set(xlabel="Training step", ylabel="Peak accuracy (share)", ylim=(0, None))
    legend(figure, ax)
    return figure
