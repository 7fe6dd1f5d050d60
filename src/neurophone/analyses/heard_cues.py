"""Cues as sound: a Klatt grid of VOT × F0, heard through a listener's layer."""

from functools import cache
from itertools import product

import numpy as np
import torch
from scipy.interpolate import RegularGridInterpolator

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.klatt import syllable
from neurophone.config.data import CuesConfig
from neurophone.config.stimulus import KlattConfig
from neurophone.corpora.cache import digest
from neurophone.corpora.cues import HIGH, LOW, MIDDLE, VARIANCES, Cues
from neurophone.errors import ConfigError
from neurophone.models.layers import Listener

VOT_MS, F0_HZ = (5, 25), (220, 300)  # at LOW and HIGH, as in a human experiment
GRID = np.linspace(-0.1, 1.1, 25), np.linspace(-0.2, 1.2, 15)
LEAD, SAMPLES, BIN_S = 800, 3200, 0.01


def cue_syllable(vot_ms: float, f0_hz: float, duration_ms: float = 120) -> np.ndarray:
    """All have the same burst."""
    return 0.5 * syllable(KlattConfig(duration_ms, 2, vot_ms, 0.08, f0_hz, f0_hz), np.random.default_rng(0))


@cache
def klatt_grid() -> np.ndarray:
    """[VOTs × F0s, samples]"""
    sounds = np.zeros((len(GRID[0]) * len(GRID[1]), SAMPLES), np.float32)
    for sound, cues in zip(sounds, product(*GRID), strict=True):
        vot_ms, f0_hz = (
            low + (cue - LOW) / (HIGH - LOW) * (high - low)
            for cue, (low, high) in zip(cues, (VOT_MS, F0_HZ), strict=True)
        )
        made = cue_syllable(vot_ms, f0_hz)
        start = LEAD + round(min(vot_ms, 0) * SAMPLE_RATE_HZ / 1000)
        sound[start : start + len(made)] = made
    return sounds


class HeardCues(Cues):
    """A token is the layer's response over the syllable, reduced to the network's inputs by principal components.

    No label is used, and the inputs vary as much in all as the simulated ones do.
    """

    boundary_is_known = False

    def __init__(self, config: CuesConfig, listener: Listener, layer: str) -> None:
        super().__init__(config)
        self.layer, axis = layer, listener.axes[layer]
        with torch.no_grad():
            batches = torch.from_numpy(klatt_grid()).split(25)
            values = torch.cat([listener.listen(batch, [layer])[layer].values for batch in batches]).double()
        bins = (axis.times_s(values.shape[1]) // BIN_S).astype(int)  # a fast layer's ripple follows phase, not the cues
        features = torch.cat([values[:, bins == b].mean(1) for b in np.unique(bins)], dim=1)
        features -= features.mean(0)
        variances, components = torch.linalg.eigh(features @ features.T)
        if not variances[-1] > 0 or self.inputs > len(features):
            raise ConfigError(f"Layer {layer} does not give {self.inputs} dimensions on the Klatt grid.")
        scores = (components * variances.clamp_min(0).sqrt()).flip(1)[:, : self.inputs].numpy()
        scores *= np.sign(scores[np.abs(scores).argmax(0), range(self.inputs)])  # an eigenvector's sign is arbitrary
        self.fingerprint = digest([layer, (scores.std(0)[:3] / scores.std()).round(2).tolist()])
        self.interpolate = RegularGridInterpolator(GRID, scores.reshape(*map(len, GRID), -1))
        rng = np.random.default_rng(0)
        tokens = self.interpolate(self._on_grid(self.draw(np.arange(2).repeat(2000), False, rng)))
        self.centre = tokens.mean(0)
        self.gain = np.sqrt(((HIGH - MIDDLE) ** 2 + np.mean(VARIANCES)) / tokens.var(0).mean())

    def _on_grid(self, cues: np.ndarray) -> np.ndarray:
        return cues.clip([axis[0] for axis in GRID], [axis[-1] for axis in GRID])

    def _inputs(self, cues: np.ndarray) -> np.ndarray:
        return MIDDLE + self.gain * (self.interpolate(self._on_grid(cues)) - self.centre)

    def describe(self) -> dict[str, object]:
        return super().describe() | {"kind": "Klatt grid", "layer": self.layer, "fingerprint": self.fingerprint}
