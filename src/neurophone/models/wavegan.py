"""WaveGAN (Donahue, McAuley & Puckette 2019), aligned in time as the TensorFlow original is."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neurophone.config.models import WaveGANConfig
from neurophone.models.convolution import Downsample, Geometry, Upsample
from neurophone.models.layers import Layer, TimeAxis, in_chunks

SAME = Geometry(kernel=25, stride=4, left=10, right=11)


class Dialect(NamedTuple):
    """Where implementations of WaveGAN differ. The default is the original, which is what is trained here."""

    geometry: Geometry = SAME
    slope: float = 0.2
    rectified_projection: bool = True


ORIGINAL = Dialect()


class Generator(nn.Module):
    def __init__(self, config: WaveGANConfig, dialect: Dialect = ORIGINAL) -> None:
        super().__init__()
        channels = _channels(config)[::-1]
        self.latent_size, self.frames, self.dialect = config.latent_size, config.frames, dialect
        self.project = _dense(config.latent_size, config.frames * channels[0])
        self.convs = nn.ModuleList(Upsample(a, b, dialect.geometry) for a, b in pairwise(channels))
        names = ["project", *(f"conv{n}" for n in range(1, config.layers))]
        self.axes = dict(zip(names, _axes(config, dialect.geometry)[::-1], strict=True))

    def speak(self, latents: Tensor) -> tuple[Tensor, dict[str, Layer]]:
        x = self.project(latents).view(len(latents), self.frames, -1)  # [batch, frames, channels]
        layers = {}
        for (name, axis), conv in zip(self.axes.items(), self.convs, strict=True):
            if name != "project" or self.dialect.rectified_projection:
                x = F.relu(x, inplace=name != "project")
            layers[name] = Layer(x, axis)
            x = conv(x)
        return x[:, :, 0].to(latents.dtype).tanh(), layers

    def forward(self, latents: Tensor) -> Tensor:
        return self.speak(latents)[0]


class Critic(nn.Module):
    def __init__(self, config: WaveGANConfig, dialect: Dialect = ORIGINAL) -> None:
        super().__init__()
        channels = _channels(config)
        self.phase_shuffle, self.slope = config.phase_shuffle, dialect.slope
        self.convs = nn.ModuleList(Downsample(a, b, dialect.geometry) for a, b in pairwise(channels))
        self.score = _dense(config.frames * channels[-1], 1)
        self.axes = {f"conv{n}": axis for n, axis in enumerate(_axes(config, dialect.geometry), 1)}
        self.default_layer = f"conv{config.layers - 1}"

    def _shuffles(self, waveforms: Tensor) -> dict[int, Tensor]:
        """For each convolution whose input is phase-shuffled, the frames to take. They are drawn on the device."""
        if not (self.training and self.phase_shuffle):
            return {}
        shifts = torch.randint(
            -self.phase_shuffle, self.phase_shuffle + 1, (len(self.convs) - 1,), device=waveforms.device
        )
        lengths = [waveforms.shape[1] // axis.hop for axis in self.axes.values()]
        return {depth + 1: _shifted(lengths[depth], shift) for depth, shift in enumerate(shifts)}

    def _activations(self, waveforms: Tensor, shuffles: Mapping[int, Tensor]) -> Iterator[Tensor]:
        x = waveforms[:, :, None]
        for depth, conv in enumerate(self.convs):
            if depth in shuffles:
                x = x.index_select(1, shuffles[depth])
            x = F.leaky_relu_(conv(x), self.slope)
            yield x

    def forward(self, waveforms: Tensor) -> Tensor:
        *_, last = self._activations(waveforms, self._shuffles(waveforms))
        return self.score(last.flatten(1))[:, 0].to(waveforms.dtype)

    def slopes(self, waveforms: Tensor) -> Tensor:
        """Each score's gradient with respect to its waveform, as a function of the weights.

        The critic is piecewise linear, so the pass forward only picks the piece. Autograd's second derivative would
        take two more passes, and cannot be compiled.
        """
        with torch.no_grad():
            activations = list(self._activations(waveforms, shuffles := self._shuffles(waveforms)))
        x = self.score.weight.view_as(activations[-1][0]).to(activations[-1].dtype).expand_as(activations[-1])
        for depth in reversed(range(len(self.convs))):
            x = torch.ops.aten.leaky_relu_backward(x, activations[depth], self.slope, True)
            x = self.convs[depth].transposed(x)  # type: ignore[operator]
            if depth in shuffles:
                x = x.new_zeros(x.shape).index_add_(1, shuffles[depth], x)
        return x[:, :, 0].to(waveforms.dtype)

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        """Sound of any length, without phase shuffle."""
        names = list(self.axes)
        names = names[: 1 + max(map(names.index, layers))]
        axes = {name: self.axes[name] for name in layers}
        waveforms = F.pad(waveforms, (0, -waveforms.shape[1] % self.axes[list(self.axes)[-1]].hop))
        heard = in_chunks(lambda x: dict(zip(names, self._activations(x, {}), strict=False)), waveforms, axes)
        return {name: Layer(heard[name], axis) for name, axis in axes.items()}


class WaveGAN(nn.Module):
    """Speaks with its generator and listens with its critic."""

    def __init__(self, config: WaveGANConfig, dialect: Dialect = ORIGINAL) -> None:
        super().__init__()
        self.config = config
        self.generator, self.critic = Generator(config, dialect), Critic(config, dialect)
        self.latent_size, self.speak = config.latent_size, self.generator.speak
        self.axes, self.default_layer, self.listen = self.critic.axes, self.critic.default_layer, self.critic.listen


def _channels(config: WaveGANConfig) -> list[int]:
    return [1, *(config.width * 2**n for n in range(config.layers))]


def _axes(config: WaveGANConfig, geometry: Geometry) -> list[TimeAxis]:
    """From the waveform inward. The generator's layers mirror the critic's."""
    return list(accumulate(range(config.layers), lambda axis, _: geometry.axis(axis), initial=TimeAxis()))[1:]


def _dense(inputs: int, outputs: int) -> nn.Linear:
    dense = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(dense.weight)
    nn.init.zeros_(dense.bias)
    return dense


def _shifted(length: int, frames: Tensor) -> Tensor:
    """The indices that delay by some frames, or advance if negative, and fill the gap by reflection."""
    source = (torch.arange(length, device=frames.device) - frames).abs()
    return length - 1 - (length - 1 - source).abs()
