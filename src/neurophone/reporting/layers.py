"""Layer probes, to see and to hear."""

import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.probes import AUDIBLE_RATE_HZ, as_audio
from neurophone.reporting.section import Plot, Section, Sound, latest
from neurophone.reporting.style import BLACK, BLUE, panels

CAPTIONS = {
    "speaker": "The generator, from a fixed latent down to its output. Each row is a layer's mean over feature maps.",
    "listener": "The response to the stimulus, from the waveform inward. Each row is a layer's mean over feature maps.",
}


def present(tables: Tables) -> Section:
    table = latest(tables["layers"])
    count = len(table[table["layer"] != "waveform"].groupby(["role", "layer"]))
    section = Section("Layer probes", [f"Probes of {count} layers, each on its true time axis."])
    for role, rows in table.groupby("role", sort=False):
        section.plots.append(Plot(f"layers_{role}", _stack(rows[rows["sound"] == 1]), CAPTIONS[str(role)]))
        for (sound, layer), probe in rows[rows["rate_hz"] >= AUDIBLE_RATE_HZ].groupby(["sound", "layer"], sort=False):
            source = f"Generator, output {sound}" if role == "speaker" else "Hearing the stimulus"
            section.sounds.append(Sound(f"{role}_{sound}_{layer}", as_audio(probe), f"{source}: {layer}"))
    return section


def _stack(rows: pd.DataFrame) -> Figure:
    layers = rows.groupby("layer", sort=False)
    figure, axes = panels(len(layers), height=0.85, sharex=True)
    for ax, (layer, probe) in zip(axes, layers, strict=True):
        marker = "." if len(probe) < 70 else ""
        ax.plot(probe["time_ms"], probe["value"], color=BLACK if layer == "waveform" else BLUE, lw=0.8, marker=marker)
        ax.set_ylabel(f"{layer}\n{probe['rate_hz'].iloc[0]:g} Hz", rotation=0, ha="right", va="center")
        ax.tick_params(axis="y", labelsize=7)
    axes[-1].set_xlabel("Time (ms)")
    figure.supylabel("Mean activation (arbitrary units)", fontsize="medium")
    figure.align_ylabels()
    return figure
