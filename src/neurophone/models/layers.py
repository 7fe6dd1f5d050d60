"""A layer is a signal with a true time axis. Listeners and speakers give named layers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from neurophone import SAMPLE_RATE_HZ


@dataclass(frozen=True)
class TimeAxis:
    """Where a layer's frames lie, in samples of the waveform. The default is the waveform's own axis."""

    hop: int = 1
    first_centre: float = 0.0
    lookahead: float = 0.0
    """How far past its centre a frame hears, or in a speaker sounds. Infinite if it hears the whole input."""

    def after_convolution(self, kernel: int, stride: int, left_padding: int) -> TimeAxis:
        """The axis one layer further from the waveform. This is the one place that derives time from geometry."""
        half = (kernel - 1) / 2
        return TimeAxis(
            hop=self.hop * stride,
            first_centre=self.first_centre + self.hop * (half - left_padding),
            lookahead=self.lookahead + self.hop * half,
        )

    @property
    def rate_hz(self) -> float:
        return SAMPLE_RATE_HZ / self.hop

    @property
    def first_centre_s(self) -> float:
        return self.first_centre / SAMPLE_RATE_HZ

    @property
    def lookahead_s(self) -> float:
        return self.lookahead / SAMPLE_RATE_HZ

    def times_s(self, frames: int) -> np.ndarray:
        return (self.first_centre + self.hop * np.arange(frames)) / SAMPLE_RATE_HZ

    def frame_at(self, time_s: ArrayLike) -> np.ndarray:
        """The frame with the nearest centre; of two equally near, the later."""
        # Rounded first, so that floating-point dust in a time cannot decide a tie.
        sample = np.round(np.asarray(time_s) * SAMPLE_RATE_HZ, 4)
        return np.floor((sample - self.first_centre) / self.hop + 0.5).astype(np.int64)


@dataclass(frozen=True)
class Layer:
    values: Tensor  # [sounds, frames, channels]
    axis: TimeAxis

    def probe(self) -> np.ndarray:
        """The mean over feature maps, [sounds, frames]."""
        return self.values.detach().mean(-1).double().cpu().numpy()


@runtime_checkable
class Listener(Protocol):
    """Maps sound to named layers."""

    @property
    def axes(self) -> Mapping[str, TimeAxis]:
        """Each layer's axis, from the waveform inward."""

    @property
    def default_layer(self) -> str:
        """The layer to decode from, unless the user names one."""

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        """Hear [sounds, samples], each sound from a fresh state."""


def listen_to_each(
    listener: Listener, waveforms: Sequence[Tensor], layers: Sequence[str]
) -> Iterator[dict[str, Tensor]]:
    """Each sound's [frames, channels] by layer, for sounds of different lengths.

    A listener may have a faster method of this name.
    """
    if faster := getattr(listener, "listen_to_each", None):
        return faster(waveforms, layers)
    return ({name: own.values[0] for name, own in listener.listen(sound[None], layers).items()} for sound in waveforms)


@runtime_checkable
class Speaker(Protocol):
    """Maps a latent in [-1, 1] to sound and named layers."""

    @property
    def latent_size(self) -> int: ...

    def speak(self, latents: Tensor) -> tuple[Tensor, dict[str, Layer]]:
        """Waveforms [sounds, samples], and the layers in the order that they are computed."""


def random_latents(speaker: Speaker, count: int, rng: np.random.Generator) -> Tensor:
    return torch.from_numpy(rng.uniform(-1, 1, (count, speaker.latent_size))).float()


def in_chunks(
    convolve: Callable[[Tensor], dict[str, Tensor]],
    waveforms: Tensor,
    axes: Mapping[str, TimeAxis],
    chunk_samples: int = 1 << 17,
    margin: int | None = None,
) -> dict[str, Tensor]:
    """Run convolutions over long sound in bounded memory. Chunks overlap, so their seams leave no trace.

    For layers that hear without limit, `margin` is the samples of context to give, a multiple of every hop.
    """
    hop = max(axis.hop for axis in axes.values())
    reach = max(axis.lookahead + abs(axis.first_centre) for axis in axes.values())
    margin, chunk = margin or hop * (math.ceil(reach / hop) + 1), hop * math.ceil(chunk_samples / hop)
    starts = range(0, max(waveforms.shape[1] - margin, 1), chunk)
    pieces: dict[str, list[Tensor]] = {name: [] for name in axes}
    for start in starts:
        lead = min(start, margin)
        heard = convolve(waveforms[:, start - lead : start + chunk + margin])
        for name, axis in axes.items():
            stop = None if start == starts[-1] else (lead + chunk) // axis.hop
            pieces[name].append(heard[name][:, lead // axis.hop : stop])
    return {name: torch.cat(parts, dim=1) for name, parts in pieces.items()}
