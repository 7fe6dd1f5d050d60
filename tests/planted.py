"""Phone codes with a known time course, for the tests and the calibration benchmark."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from neurophone.analyses.decoding import decode
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.generalization import measure_contours
from neurophone.analyses.tokens import TRAIN_ONLY

CLASS_COUNT, PATTERN_COUNT = 4, 4
EDGE_SD_MS, SPEAKER_SD_MS = 15.0, 5.0
HALF_POWER_Z = 0.545  # where the squared normal distribution function is 1/2


class PlantedCode(NamedTuple):
    """Its power is half of the maximum at `start_ms` and at `end_ms`."""

    start_ms: float
    end_ms: float
    strength: float = 1.5
    pattern_ms: float = np.inf
    """How long the code stays in one set of channels."""
    shift_ms: float = 0.0
    """How much earlier it starts with each position after the first."""
    first_extension_ms: float = 0.0
    """How much later it ends in the first position."""


def simulate_tokens(rng, token_count, speaker_count=12, scored_count=6):
    speakers = np.arange(token_count) % speaker_count
    return pd.DataFrame(
        {
            "label": rng.choice(CLASS_COUNT, token_count, p=[0.4, 0.3, 0.2, 0.1]),
            "unit": speakers,
            "fold": np.where(speakers < scored_count, 0, TRAIN_ONLY),
            "position": np.arange(token_count) // speaker_count % 4 + 1,
        }
    )


def simulate_epochs(code, tokens, lags_ms, rng):
    """Each speaker has a delay and an offset of their own, and the noise has unit variance."""
    speakers, positions = tokens["unit"].to_numpy(), tokens["position"].to_numpy()[:, None]
    times_ms = lags_ms - rng.normal(0, SPEAKER_SD_MS, speakers.max() + 1)[speakers, None]
    rise = (times_ms - code.start_ms + code.shift_ms * (positions - 1)) / EDGE_SD_MS
    fall = (code.end_ms + code.first_extension_ms * (positions == 1) - times_ms) / EDGE_SD_MS
    amplitudes = code.strength * ndtr(np.minimum(rise, fall) + HALF_POWER_Z)
    data = rng.standard_normal((len(tokens), CLASS_COUNT * PATTERN_COUNT, len(lags_ms)), np.float32)
    data += rng.normal(0, 0.3, (speakers.max() + 1, data.shape[1], 1))[speakers]
    patterns = np.floor(lags_ms / code.pattern_ms).astype(int) % PATTERN_COUNT
    channels = tokens["label"].to_numpy()[:, None] + CLASS_COUNT * patterns
    data[np.arange(len(tokens))[:, None], channels, np.arange(len(lags_ms))] += amplitudes
    return Epochs.from_array(data, lags_ms)


def measure_planted_code(code, tokens, lags_ms, rng, c=None):
    """Return the two tables that the claims are computed from."""
    epochs = simulate_epochs(code, tokens, lags_ms, rng)
    return {
        "window_replicates": decode(epochs, tokens, c)["window_replicates"],
        "contour_replicates": measure_contours(epochs, tokens, [1, 2, 3, 4])[0],
    }
