"""Strided convolution and its transpose on time-major data, [batch, frames, channels].

The two are each other's derivative, so three kernels serve both, forward and back. Each is PyTorch's
channels-last convolution or, for wide layers on a CPU, one matrix product.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from neurophone.models.layers import TimeAxis

AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"


class Geometry(NamedTuple):
    kernel: int
    stride: int
    left: int
    right: int

    def axis(self, nearer_the_waveform: TimeAxis) -> TimeAxis:
        return nearer_the_waveform.after_convolution(self.kernel, self.stride, self.left)


class Downsample(nn.Module):
    def __init__(self, channels_in: int, channels_out: int, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = geometry
        self.weight = _glorot(channels_out, geometry.kernel, channels_in)
        self.bias = nn.Parameter(torch.zeros(channels_out))

    def forward(self, x: Tensor) -> Tensor:
        x, weight, bias = _autocast(x, self.weight, self.bias)
        in_two_halves = self.geometry.kernel == 2 * self.geometry.stride
        if in_two_halves and _as_product(weight, 256) and weight.dtype != torch.bfloat16:
            return _karatsuba(x, weight, self.geometry) + bias
        return _Down.apply(x, weight, self.geometry).add_(bias)

    def transposed(self, x: Tensor) -> Tensor:
        """Takes a gradient with respect to the output to one with respect to the input."""
        return _Up.apply(*_autocast(x, self.weight), self.geometry)


class Upsample(nn.Module):
    """The transpose of `Downsample`: `stride` frames out for each frame in."""

    def __init__(self, channels_in: int, channels_out: int, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = geometry
        self.weight = _glorot(channels_in, geometry.kernel, channels_out)
        self.bias = nn.Parameter(torch.zeros(channels_out))

    def forward(self, x: Tensor) -> Tensor:
        x, weight, bias = _autocast(x, self.weight, self.bias)
        return _Up.apply(x, weight, self.geometry) + bias


def _glorot(coarse: int, kernel: int, fine: int) -> nn.Parameter:
    bound = (6 / (kernel * (coarse + fine))) ** 0.5
    return nn.Parameter(torch.empty(coarse, kernel, fine).uniform_(-bound, bound))


def _autocast(*tensors: Tensor) -> list[Tensor]:
    device = tensors[0].device.type
    mixed = device != "meta" and torch.is_autocast_enabled(device)  # which raises for meta
    dtype = torch.get_autocast_dtype(device) if mixed else tensors[0].dtype
    return [tensor.to(dtype) for tensor in tensors]


class _Down(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, fine: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
        ctx.save_for_backward(fine, weight)
        ctx.geometry = geometry
        return _down(fine, weight, geometry).detach()  # no longer a view, so the bias can be added in place

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, coarse: Tensor) -> tuple[Tensor | None, ...]:
        fine, weight = ctx.saved_tensors
        return (
            _up(coarse, weight, ctx.geometry, fine.shape[1]) if ctx.needs_input_grad[0] else None,
            _weight_gradient(fine, coarse, weight, ctx.geometry) if ctx.needs_input_grad[1] else None,
            None,
        )


class _Up(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, coarse: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
        ctx.save_for_backward(coarse, weight)
        ctx.geometry = geometry
        return _up(coarse, weight, geometry, coarse.shape[1] * geometry.stride)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, fine: Tensor) -> tuple[Tensor | None, ...]:
        coarse, weight = ctx.saved_tensors
        return (
            _down(fine, weight, ctx.geometry) if ctx.needs_input_grad[0] else None,
            _weight_gradient(fine, coarse, weight, ctx.geometry) if ctx.needs_input_grad[1] else None,
            None,
        )


def _as_product(weight: Tensor, from_channels: int) -> bool:
    """Where one matrix product was measured to beat the convolution. With AVX-512, that takes oneDNN's, not MKL's."""
    if not weight.is_cpu or torch.compiler.is_compiling():
        return False
    by_onednn = weight.dtype == torch.bfloat16 or torch.backends.mkldnn.matmul.fp32_precision == "bf16"  # type: ignore[attr-defined]
    return (by_onednn or AVX2) and weight.shape[2] >= from_channels


def _padded(fine: Tensor, geometry: Geometry) -> Tensor:
    return F.pad(fine, (0, 0, geometry.left, geometry.right))


def _patches(fine: Tensor, geometry: Geometry) -> Tensor:
    """A row for each coarse frame, holding the fine frames under its kernel."""
    windows = _padded(fine, geometry).unfold(1, geometry.kernel, geometry.stride).transpose(2, 3)
    return windows.reshape(-1, geometry.kernel * fine.shape[2]).contiguous()


def _image(x: Tensor) -> Tensor:
    """The same memory as a channels-last image, one row high."""
    return x.contiguous()[:, None].permute(0, 3, 1, 2)


def _frames(image: Tensor) -> Tensor:
    return image[:, :, 0].transpose(1, 2)


def _down(fine: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
    # Whole utterances come one at a time, and the convolution would compile and keep a kernel for each new length.
    if _as_product(weight, 256) or (fine.is_cpu and len(fine) == 1):
        return (_patches(fine, geometry) @ weight.flatten(1).T).view(len(fine), -1, len(weight))
    return _frames(F.conv2d(_image(_padded(fine, geometry)), _image(weight), stride=(1, geometry.stride)))


def _karatsuba(fine: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
    """For a kernel of two strides: two frames from three products, not four. In bfloat16 it would round too much."""
    kernel, stride, left, right = geometry
    count = (fine.shape[1] + left + right - kernel) // stride + 1
    pairs = (count + 1) // 2 + 1
    strides = F.pad(fine, (0, 0, left, 2 * stride * pairs - left - fine.shape[1])).reshape(len(fine), pairs, 2, -1)
    (even, odd), (early, late) = strides.unbind(2), weight.view(len(weight), 2, -1).unbind(1)
    p, q = F.linear(odd, early), F.linear(even, late)
    both = F.linear(even + odd, early + late)
    return torch.stack([(both - p - q)[:, :-1], p[:, :-1] + q[:, 1:]], dim=2).flatten(1, 2)[:, :count]


def _up(coarse: Tensor, weight: Tensor, geometry: Geometry, frames: int) -> Tensor:
    kernel, stride, left, _ = geometry
    batch, count, channels = len(coarse), coarse.shape[1], weight.shape[2]
    taps = -(-kernel // stride)
    if channels < 8:
        # Too few channels to fill a vector register: compute the stride's phases as channels of one convolution.
        phases = F.pad(weight, (0, 0, 0, taps * stride - kernel)).view(len(weight), taps, -1).flip(1).permute(2, 1, 0)
        fine = _frames(F.conv2d(_image(coarse), _image(phases), padding=(0, taps - 1)))
    elif _as_product(weight, 256 if AVX2 else 512):
        patches = (coarse.flatten(0, 1) @ weight.flatten(1)).view(batch, count, -1)
        fine = coarse.new_zeros(batch, count + taps - 1, stride * channels)
        for tap, part in enumerate(patches.split(stride * channels, dim=2)):
            fine[:, tap : tap + count, : part.shape[2]].add_(part)
    else:
        fine = _frames(F.conv_transpose2d(_image(coarse), _image(weight), stride=(1, stride)))
    fine = fine.reshape(batch, -1, channels)[:, left : left + frames]
    # The last frames of an odd length may lie under no kernel.
    return fine if fine.shape[1] == frames else F.pad(fine, (0, 0, 0, frames - fine.shape[1]))


def _weight_gradient(fine: Tensor, coarse: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
    if _as_product(weight, 2):
        return (coarse.flatten(0, 1).T @ _patches(fine, geometry)).view_as(weight)
    image, shape = _image(_padded(fine, geometry)), _image(weight).shape
    return _frames(conv2d_weight(image, shape, _image(coarse), stride=(1, geometry.stride)))
