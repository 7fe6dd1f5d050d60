"""Layer probes: each layer's mean over its feature maps, as a signal in time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.audio import peak_normalised, resample
from neurophone.models.layers import Layer, Listener, Speaker, TimeAxis

AUDIBLE_RATE_HZ = 1000  # slower layers hold too little of the audible band to be worth hearing


@torch.no_grad()
def probe_speaker(speaker: Speaker, latents: Tensor) -> pd.DataFrame:
    waveforms, layers = speaker.speak(latents)
    return probe_table("speaker", layers | {"waveform": Layer(waveforms[:, :, None], TimeAxis())})


@torch.no_grad()
def probe_listener(listener: Listener, waveforms: Tensor) -> pd.DataFrame:
    layers = listener.listen(waveforms, list(listener.axes))
    table = probe_table("listener", {"waveform": Layer(waveforms[:, :, None], TimeAxis())} | layers)
    return table[table["time_ms"] < 1000 * waveforms.shape[1] / SAMPLE_RATE_HZ]


def probe_table(role: str, layers: Mapping[str, Layer]) -> pd.DataFrame:
    """role, sound, layer, rate_hz, time_ms, value"""
    tables = []
    for name, layer in layers.items():
        for sound, values in enumerate(layer.probe(), 1):
            keys = {"role": role, "sound": sound, "layer": name, "rate_hz": layer.axis.rate_hz}
            tables.append(pd.DataFrame(keys | {"time_ms": 1000 * layer.axis.times_s(len(values)), "value": values}))
    return pd.concat(tables, ignore_index=True)


def as_audio(probe: pd.DataFrame) -> np.ndarray:
    """One probe's rows as sound at 16 kHz, in step with the waveform to the nearest sample."""
    samples = resample(probe["value"].to_numpy() - probe["value"].median(), probe["rate_hz"].iloc[0])
    delay = round(probe["time_ms"].iloc[0] * SAMPLE_RATE_HZ / 1000)
    return peak_normalised(np.pad(samples, (max(delay, 0), 0))[max(-delay, 0) :])
