"""One person's MEG or EEG epochs, from MNE."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurophone.errors import ConfigError, DataError, did_you_mean

BLOCKS = 10


class Neural(NamedTuple):
    data: np.ndarray  # [tokens, channels, lags]
    lags_ms: np.ndarray
    tokens: pd.DataFrame
    """label, unit, event_sample, and what the metadata has of position, from_end, start_s and word_onset_s"""


def import_mne() -> Any:
    try:
        import mne
    except ImportError as error:
        raise ConfigError("Reading this file needs MNE: install neurophone with its mne extra.") from error
    return mne


def read_epochs(path: Path, target: str, wanted_ms: np.ndarray) -> Neural:
    """The good data channels, at the samples nearest to the wanted lags.

    Epochs close in time share noise, so units are blocks of consecutive epochs, not random ones.
    """
    mne = import_mne()
    try:
        epochs = mne.read_epochs(path, verbose="error").pick("data", exclude="bads")
    except Exception as error:  # MNE raises many kinds for a file that is not its own
        raise DataError(f"{path}: is not a file of MNE epochs with MEG or EEG channels ({error}).") from error
    metadata = (
        pd.DataFrame(index=range(len(epochs))) if epochs.metadata is None else epochs.metadata.reset_index(drop=True)
    )
    metadata = metadata.rename(columns=lambda name: str(name).lower())
    tokens = metadata.filter(["position", "from_end", "start_s", "word_onset_s"])
    if target.lower() in metadata:
        tokens["label"] = metadata[target.lower()]
    elif target == "phone" and len(epochs.event_id) > 1:
        tokens["label"] = pd.Series(epochs.events[:, 2]).map({code: name for name, code in epochs.event_id.items()})
    else:
        raise DataError(f"{path}: its metadata has no column {target}.{did_you_mean(target, metadata.columns)}")
    tokens["event_sample"] = epochs.events[:, 0]
    tokens["unit"] = [f"block {n:02d}" for n in epochs.events[:, 0].argsort().argsort() * BLOCKS // len(epochs)]

    times_ms = np.round(1000 * epochs.times, 6)
    inside = wanted_ms[(wanted_ms >= times_ms[0]) & (wanted_ms <= times_ms[-1])]
    if len(inside) == 0:
        raise ConfigError(f"The epochs run from {times_ms[0]:g} to {times_ms[-1]:g} ms, outside the lags asked for.")
    samples = np.unique(np.abs(times_ms - inside[:, None]).argmin(1))
    data = epochs.get_data(copy=False)[:, :, samples]
    if not np.isfinite(data).all():
        raise DataError(f"{path}: has samples that are not numbers.")
    # Teslas squared would underflow in float32.
    return Neural(data / data.std((0, 2), keepdims=True).clip(1e-300), times_ms[samples], tokens.dropna(subset="label"))
