"""Peak latency of one network, in the three experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.probes import as_audio
from neurophone.reporting.contrasts import EXPERIMENTS, describe_receptive_field
from neurophone.reporting.section import Plot, Section, Sound, latest
from neurophone.reporting.style import BLACK, BLUE, GREY, VERMILLION, legend, panels


def present(tables: Tables) -> Section:
    table, traces = tables["latency"], latest(tables["traces"])
    section = Section("Peak latency")
    for experiment, rows in latest(table).groupby("experiment", sort=False):
        vowel, title = rows[rows["rectified"] & (rows["period"] > 0)], EXPERIMENTS[str(experiment)]
        median_ms = section.headline[f"{experiment}_ms"] = vowel["latency_ms"].median()
        where = (
            f"peaks a median {abs(median_ms):.2f} ms {'before' if median_ms > 0 else 'after'} the rectified waveform"
        )
        where = f"{where}, over {len(vowel)} vocalic periods" if np.isfinite(median_ms) else "is flat"
        section.findings.append(f"{title}: {rows['layer'].iloc[0]} {where}.")
        caption = f"{title}: the marked periods and their peaks" + ", in the best-matching output" * (
            "outputs" in title
        )
        figure = peaks_figure(traces[traces["experiment"] == experiment], rows)
        section.plots.append(Plot(f"peaks_{experiment}", figure, f"{caption}."))
    if "outputs" in tables:
        outputs = latest(tables["outputs"])
        section.findings.append(describe_outputs(outputs))
        section.headline["share_kept"] = (outputs["verdict"] == "kept").mean()
        section.shown["Recovered outputs"] = outputs[["output", "loss", "f0_hz", "onset_error_ms", "burst", "verdict"]]
    section.findings.append(describe_receptive_field(table))
    section.findings.append("Networks differ by tenths of a millisecond from seed to seed, so compare groups of them.")
    caption = "Waveform peak minus layer peak: above zero, the layer is earlier. Lines join medians over outputs."
    section.plots.insert(0, Plot("latency", _latencies(table), caption))
    section.sounds = sounds(traces)
    return section


def describe_outputs(outputs: pd.DataFrame) -> str:
    counts, kept = outputs["verdict"].value_counts(), outputs[outputs["verdict"] == "kept"]
    misses = ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if verdict != "kept")
    words = f"{len(kept)} of {len(outputs)} recovered outputs match the stimulus" + f" (left out: {misses})" * bool(
        misses
    )
    if kept.empty:
        return f"{words}, so the experiments on them have no result."
    words += (
        f". Their median F0 is {kept['f0_hz'].median():.0f} Hz against its {kept['stimulus_f0_hz'].iloc[0]:.0f}, "
        f"and they start a median {kept['onset_error_ms'].abs().median():.1f} ms off."
    )
    if np.isnan(unlikeness := kept["unlikeness"].mean()):
        return words
    alike = ", so they are nearly one waveform, and no independent samples" * bool(unlikeness < 0.05)
    return f"{words} Within a network they differ by {unlikeness:.2f} (1 − r between waveforms){alike}."


def sounds(traces: pd.DataFrame, prefix: str = "") -> list[Sound]:
    heard = []
    for (experiment, layer), trace in traces.groupby(["experiment", "layer"], sort=False):
        if (experiment, layer) != ("critic_outputs", "waveform"):  # the generator's again
            caption = f"{prefix} {EXPERIMENTS[str(experiment)]}: {layer}".strip()
            heard.append(
                Sound(f"{prefix.lower().rstrip('.')}_{experiment}_{layer}".lstrip("_"), as_audio(trace), caption)
            )
    return heard


def peaks_figure(traces: pd.DataFrame, latency: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=1.3, sharex=True)
    periods = latency[latency["rectified"] & (latency["output"] == traces["output"].iloc[0])]
    edges = [*periods["start_ms"], *periods["end_ms"]]
    traces = traces[traces["time_ms"].between(min(edges) - 5, max(edges) + 5)]
    for ax, (layer, trace), peak in zip(axes, traces.groupby("layer", sort=False), ("waveform", "layer"), strict=True):
        is_sound, across = peak == "waveform", ax.get_xaxis_transform()
        ax.plot(
            trace["time_ms"], trace["value"].abs() if is_sound else trace["value"], BLACK if is_sound else BLUE, lw=0.8
        )
        ax.vlines(edges, 0, 1, transform=across, color=GREY, lw=0.5, label="Period boundary")
        ax.plot(
            periods[f"{peak}_peak_ms"], [0.97] * len(periods), "v", color=VERMILLION, transform=across, label="Peak"
        )
        ax.set_ylabel("|Waveform|\n(full scale)" if is_sound else f"Mean of {layer}\n(arbitrary units)")
        ax.margins(y=0.15)
    for period in periods.itertuples():
        middle = (period.start_ms + period.end_ms) / 2
        axes[0].text(middle, 1.04, period.period, transform=axes[0].get_xaxis_transform(), ha="center")
    axes[1].set_xlabel("Time (ms)")
    legend(figure, axes[0])
    return figure


def _latencies(table: pd.DataFrame) -> Figure:
    experiments, over_time = table["experiment"].unique(), table["step"].nunique() > 1
    figure, axes = panels(1 + over_time, len(experiments), height=2.3, sharey=True)
    for experiment, (by_period, *by_step) in zip(experiments, axes.reshape(-1, len(experiments)).T, strict=True):
        for rectified, colour, label in ((True, BLUE, "Rectified waveform"), (False, VERMILLION, "Not rectified")):
            rows = table[(table["experiment"] == experiment) & (table["rectified"] == rectified)]
            last = rows[rows["step"] == table["step"].max()]
            by_period.plot(last["period"], last["latency_ms"], ".", color=colour, alpha=0.2)
            by_period.plot(last.groupby("period")["latency_ms"].median(), "o-", color=colour, label=label, ms=3)
            for ax in by_step:
                ax.plot(rows[rows["period"] > 0].groupby("step")["latency_ms"].median(), "o-", color=colour, ms=3)
                ax.set_xlabel("Training step")
        by_period.set_title(EXPERIMENTS[experiment], fontsize="medium")
        by_period.set_xlabel("Period (0 is the burst)")
    for ax in axes:
        ax.axhline(0, color=GREY, lw=0.5)
    for ax, label in zip(axes[:: len(experiments)], ("Latency (ms)", "Median over the vowel (ms)"), strict=False):
        ax.set_ylabel(label)
    legend(figure, axes[0])
    return figure
