"""What does each layer's mean encode? Its acoustic properties against the waveform's, over many syllables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.klatt import syllable
from neurophone.acoustics.marks import mark_syllable
from neurophone.acoustics.properties import properties
from neurophone.config.stimulus import KlattConfig
from neurophone.models.layers import Layer

MIN_SYLLABLES = 8
COLUMNS = ["layer", "property", "syllables", "r", "ci_low", "ci_high", "median_error"]


def varied_syllables(count: int, rng: np.random.Generator) -> np.ndarray:
    """[count, 8192]: Klatt syllables whose properties vary independently, with silence around them."""
    sounds = np.zeros((count, 8192), np.float32)
    for sound in sounds:
        f0_hz, formants_hz = rng.uniform(80, 220), [rng.uniform(300, 800), rng.uniform(1000, 1800), 2600]
        made = syllable(KlattConfig(rng.uniform(90, 200), 2, 15, 0, f0_hz, f0_hz, formants_hz), rng)
        made[:32] *= rng.uniform(0.3, 2.5)
        sound[1000 : 1000 + len(made)] = made * rng.uniform(0.25, 1)
    return sounds


def add_untrained_baseline(trained: pd.DataFrame, untrained: pd.DataFrame | None) -> pd.DataFrame:
    """Add `r_untrained`, which is NaN where there is no untrained network or it cannot be measured."""
    if untrained is None:
        return trained.assign(r_untrained=np.nan)
    baseline = untrained[["layer", "property", "r"]].rename(columns={"r": "r_untrained"})
    return trained.merge(baseline, how="left").astype({"r_untrained": float})


def encoding(waveforms: np.ndarray, layers: Mapping[str, Layer]) -> pd.DataFrame:
    """Pearson's r over the syllables that are periodic, and the median of layer − waveform."""
    marked = {n: marks for n, waveform in enumerate(waveforms) if (marks := mark_syllable(waveform))}
    truth = pd.DataFrame([properties(waveforms[n], SAMPLE_RATE_HZ, 0, marks) for n, marks in marked.items()])
    rows = []
    for name, layer in layers.items():
        probes, axis = layer.probe(), layer.axis
        probes -= np.median(probes[:, -max(probes.shape[1] // 8, 1) :], axis=1, keepdims=True)  # the silent end
        found = pd.DataFrame([properties(probes[n], axis.rate_hz, axis.first_centre_s, m) for n, m in marked.items()])
        for measure in found:
            carried = truth[measure] < axis.rate_hz / 2 if str(measure).endswith("_hz") else True
            pairs = pd.DataFrame(
                {"layer": found[measure], "waveform": truth[measure].where(truth[measure].notna() & carried)}
            )
            pairs = pairs.dropna()
            figures = [np.nan] * 4
            if len(pairs) >= MIN_SYLLABLES and pairs.nunique().min() > 1:
                test = stats.pearsonr(pairs["layer"], pairs["waveform"])
                figures = [test.statistic, *test.confidence_interval(), (pairs["layer"] - pairs["waveform"]).median()]
            rows.append((name, measure, len(pairs), *figures))
    return pd.DataFrame(rows, columns=COLUMNS)
