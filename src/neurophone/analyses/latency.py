"""Peak latency: in each period, the time of the waveform's peak minus the time of a layer's.

So a layer that peaks earlier has a larger latency.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.marks import Mark
from neurophone.acoustics.praat import as_sound, peak_time_s
from neurophone.analyses import Tables
from neurophone.analyses.probes import probe_table
from neurophone.errors import ConfigError
from neurophone.models.layers import Layer, TimeAxis

LAST_PERIOD = 12
MIN_RATE_HZ = 1000  # about ten frames to a period
COLUMNS = ["output", "rectified", "period", "start_ms", "end_ms", "waveform_peak_ms", "layer_peak_ms"]


def require_fine_axis(axis: TimeAxis) -> None:
    if axis.rate_hz < MIN_RATE_HZ:
        raise ConfigError(
            f"A layer with {axis.rate_hz:g} frames a second cannot time a peak within a pitch period. "
            f"Latency needs one with at least {MIN_RATE_HZ}."
        )


def compute_receptive_field_ms(axis: TimeAxis) -> float:
    return 1000 * (2 * axis.lookahead + 1) / SAMPLE_RATE_HZ


def match_polarity(waveforms: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Invert each of `waveforms` whose largest sample differs in sign from that of `reference`.

    A generator inherits its corpus's polarity, which would otherwise decide the unrectified latency.
    """
    is_positive = waveforms.max(1) >= -waveforms.min(1)
    return np.where((is_positive == (reference.max() >= -reference.min()))[:, None], waveforms, -waveforms)


def peak_latency(waveforms: np.ndarray, layer: Layer, marks: Sequence[Sequence[Mark]]) -> pd.DataFrame:
    """A row for each of [outputs, samples], each marked period, and the waveform rectified or not."""
    require_fine_axis(layer.axis)
    rows = []
    for output, (waveform, probe, periods) in enumerate(zip(waveforms, layer.probe(), marks, strict=True), 1):
        response = as_sound(probe, layer.axis.rate_hz, layer.axis.first_centre_s)
        sounds = {True: as_sound(np.abs(waveform)), False: as_sound(waveform)}
        for period, *span_s in periods:
            for rectified, sound in sounds.items() if period <= LAST_PERIOD else ():
                times_s = (*span_s, peak_time_s(sound, *span_s), peak_time_s(response, *span_s))
                rows.append((output, rectified, period, *(1000 * time_s for time_s in times_s)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(latency_ms=table["waveform_peak_ms"] - table["layer_peak_ms"])


def experiment_tables(
    experiment: str, waveforms: np.ndarray, name: str, layer: Layer, marks: Sequence[Sequence[Mark]], shown: int = 0
) -> Tables:
    """`latency`, and `traces`: the waveform and the probe of the one output that is shown."""
    waveform = Layer(torch.from_numpy(waveforms[shown])[None, :, None], TimeAxis())
    traces = probe_table("", {"waveform": waveform, name: Layer(layer.values[shown, None], layer.axis)})
    traces = traces[traces["time_ms"] < 1000 * marks[shown][-1].end_s + 50].drop(columns=["role", "sound"])
    return {
        "latency": peak_latency(waveforms, layer, marks).assign(experiment=experiment, layer=name),
        "traces": traces.assign(experiment=experiment, output=shown + 1),
    }
