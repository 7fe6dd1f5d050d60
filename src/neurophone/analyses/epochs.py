"""Frames around events. Each frame is kept once and indexed: a copy for each lag would be ten times the size."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone import SAMPLE_RATE_HZ
from neurophone.corpora.corpus import Corpus
from neurophone.errors import ConfigError, DataError
from neurophone.memory import release_freed_memory
from neurophone.models.layers import Listener, TimeAxis, listen_to_each
from neurophone.progress import track

BATCH_FRAMES = 30_000
PASS_BYTES, MAX_BYTES = 3e9, 32e9


@dataclass(frozen=True)
class Epochs:
    frames: Tensor  # [frames, width]
    index: Tensor  # [tokens, lags], into the frames
    lags_ms: np.ndarray

    def at(self, tokens: Tensor, lag: int) -> Tensor:
        return self.frames.index_select(0, self.index[tokens, lag])

    @classmethod
    def from_array(cls, data: np.ndarray, lags_ms: np.ndarray, device: torch.device | str = "cpu") -> Epochs:
        """From [tokens, width, lags], as MNE has them."""
        frames = torch.as_tensor(data, dtype=torch.float32, device=device).mT.flatten(0, 1)
        return cls(frames, torch.arange(len(frames), device=device).view(len(data), -1), lags_ms)


def hear_epochs(
    listener: Listener,
    layers: Sequence[str],
    corpus: Corpus,
    tokens: pd.DataFrame,
    lags_ms: np.ndarray,
    device: torch.device | str = "cpu",
) -> Iterator[Epochs]:
    """Each layer around each token's `start_s`. As many layers as fit in memory share one pass through the corpus."""
    with torch.no_grad():
        probed = listener.listen(torch.zeros(1, SAMPLE_RATE_HZ, device=device), layers)
    group: dict[str, _Wanted] = {}
    for name in layers:
        wanted = _Wanted(listener.axes[name], probed[name].values.shape[2], tokens, lags_ms)
        if wanted.bytes > MAX_BYTES:
            raise ConfigError(
                f"Layer {name} would take {wanted.bytes / 1e9:.0f} GB. Lower max_tokens, or take fewer lags."
            )
        if group and sum(other.bytes for other in (wanted, *group.values())) > PASS_BYTES:
            yield from _hear(listener, group, corpus, device)
            group = {}
        group[name] = wanted
    yield from _hear(listener, group, corpus, device)


class _Wanted:
    """The frames of a layer that the tokens need, and where each will be kept."""

    def __init__(self, axis: TimeAxis, width: int, tokens: pd.DataFrame, lags_ms: np.ndarray) -> None:
        self.index, self.lags_ms = np.empty((len(tokens), len(lags_ms)), np.int64), lags_ms
        self.of_utterance: dict[Any, tuple[int, np.ndarray]] = {}
        onsets_s, total = tokens["start_s"].to_numpy(), 0
        for utterance, rows in tokens.groupby("utterance").indices.items():
            unique, inverse = np.unique(axis.frame_at(onsets_s[rows, None] + lags_ms / 1000), return_inverse=True)
            self.index[rows], self.of_utterance[utterance] = total + inverse, (total, unique)
            total += len(unique)
        self.shape, self.bytes = (total, width), 4 * total * width + self.index.nbytes


@torch.no_grad()
def _hear(
    listener: Listener, layers: dict[str, _Wanted], corpus: Corpus, device: torch.device | str
) -> Iterator[Epochs]:
    """Each utterance is heard whole and from a fresh state."""
    frames = {name: torch.empty(wanted.shape, device=device) for name, wanted in layers.items()}
    samples = corpus.utterances["samples"][list(next(iter(layers.values())).of_utterance)].sort_values(kind="stable")
    hop, released = min(160, *(listener.axes[name].hop for name in layers)), time.monotonic()
    for batch in track(samples.groupby(samples.cumsum() // (BATCH_FRAMES * hop)).groups.values(), "Listening"):
        waveforms = [torch.from_numpy(corpus.waveform(utterance)).to(device) for utterance in batch]
        for utterance, heard in zip(batch, listen_to_each(listener, waveforms, list(layers)), strict=True):
            for name, wanted in layers.items():
                first, unique = wanted.of_utterance[utterance]
                # A time inside the sound can lie beyond a coarse layer's outermost centre, which is then the nearest.
                values = frames[name][first : first + len(unique)] = heard[name][unique.clip(0, len(heard[name]) - 1)]
                if not values.sum().isfinite():
                    raise DataError(f"Layer {name} is not finite on {corpus.utterances['name'][utterance]}.")
            if time.monotonic() > released + 1:
                release_freed_memory()
                released = time.monotonic()
    for name, wanted in layers.items():
        yield Epochs(frames.pop(name), torch.from_numpy(wanted.index).to(device), wanted.lags_ms)


def sequence_epochs(
    corpus: Corpus, tokens: pd.DataFrame, lags_ms: np.ndarray, device: torch.device | str = "cpu"
) -> Epochs:
    """An oracle that knows only which phone sounds at each moment: what a phone's neighbours give away."""
    phones, labels = corpus.phones, pd.factorize(corpus.phones["label"], sort=True)[0]
    silence, by_utterance = labels.max() + 1, phones.groupby("utterance").indices
    onsets_s, starts_s, ends_s = (s.to_numpy() for s in (tokens["start_s"], phones["start_s"], phones["end_s"]))
    index = np.empty((len(tokens), len(lags_ms)), np.int64)
    for utterance, rows in tokens.groupby("utterance").indices.items():
        own, times_s = by_utterance[utterance], onsets_s[rows, None] + lags_ms / 1000 + 1e-6
        begun = starts_s[own].searchsorted(times_s) - 1
        index[rows] = np.where((begun >= 0) & (times_s < ends_s[own][begun]), labels[own][begun], silence)
    return Epochs(torch.eye(silence + 1, device=device), torch.from_numpy(index).to(device), lags_ms)
