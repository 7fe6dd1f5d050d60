"""The acoustic baselines: feature extractors without trained weights."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchaudio.transforms import MelSpectrogram

from neurophone import SAMPLE_RATE_HZ
from neurophone.models.convolution import Geometry
from neurophone.models.layers import Layer, TimeAxis, in_chunks

# The padding puts its frames within half a sample of CPC's, so that a lag means the same for both.
FRAMING = Geometry(kernel=400, stride=160, left=120, right=121)
CONTEXT_DELAYS = (0, 2, 4, 6, 8, 10)  # in frames: the past 100 ms


class LogMel(nn.Module):
    """40 bands, from 25 ms windows every 10 ms."""

    def __init__(self) -> None:
        super().__init__()
        self.axes, self.default_layer = {"logmel": FRAMING.axis(TimeAxis())}, "logmel"
        self.spectrogram = MelSpectrogram(
            SAMPLE_RATE_HZ,
            n_fft=FRAMING.kernel,
            hop_length=FRAMING.stride,
            n_mels=40,
            center=False,
            window_fn=partial(torch.hann_window, periodic=False),
        )

    def forward(self, waveforms: Tensor) -> dict[str, Tensor]:
        power = self.spectrogram(F.pad(waveforms, (FRAMING.left, FRAMING.right)))
        return {"logmel": (power + 1e-6).log().mT}

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        heard = in_chunks(self, waveforms, self.axes)
        return {name: Layer(heard[name], self.axes[name]) for name in layers}


class LogMelContext(nn.Module):
    """Log-mel with memory: the frames at `CONTEXT_DELAYS`, after subtracting the mean of all frames so far.

    It is causal, and has what a recurrent network gets from its architecture: context and speaker normalisation.
    """

    def __init__(self) -> None:
        super().__init__()
        self.logmel = LogMel()
        self.axes, self.default_layer = {"logmel_context": self.logmel.axes["logmel"]}, "logmel_context"

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        frames = self.logmel.listen(waveforms, ["logmel"])["logmel"].values
        frame_count = frames.shape[1]
        counts = torch.arange(1, frame_count + 1, device=frames.device)[:, None]
        normalised = frames - (frames.cumsum(1, dtype=torch.float64) / counts).to(frames)
        delayed = [F.pad(normalised, (0, 0, delay, 0))[:, :frame_count] for delay in CONTEXT_DELAYS]
        return {name: Layer(torch.cat(delayed, dim=2), self.axes[name]) for name in layers}


ACOUSTIC_BASELINES: dict[str, type[LogMel | LogMelContext]] = {"logmel": LogMel, "logmel_context": LogMelContext}
