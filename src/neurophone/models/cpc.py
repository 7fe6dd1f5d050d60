"""Contrastive predictive coding (van den Oord et al. 2018), with the architecture of Rivière et al. 2020."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neurophone.config.models import CPCConfig
from neurophone.models.convolution import Downsample, Geometry
from neurophone.models.layers import Layer, TimeAxis, in_chunks
from neurophone.models.predictors import Predictor

ENCODER = [Geometry(10, 5, 3, 3), Geometry(8, 4, 2, 2), *[Geometry(4, 2, 1, 1)] * 3]


class ChannelNorm(nn.Module):
    """Normalises each frame by its unbiased variance over channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        # LayerNorm's fused kernel takes the biased variance; these two factors make it the unbiased one.
        biased = 1 - 1 / len(self.weight)
        return F.layer_norm(x, self.weight.shape, self.weight * biased**0.5, self.bias, eps=1e-5 * biased)


class CPCListener(nn.Module):
    """The encoder and the context: all of CPC that hears."""

    def __init__(self, width: int, context: int, layers: int, cell: Callable[..., nn.Module] = nn.LSTM) -> None:
        super().__init__()
        # Biases start at zero or near it. Larger ones drown quiet input, and training then sits at chance.
        self.convs = nn.ModuleList(Downsample(width if n else 1, width, shape) for n, shape in enumerate(ENCODER))
        self.norms = nn.ModuleList(ChannelNorm(width) for _ in ENCODER)
        self.lstms = nn.ModuleList(cell(context if n else width, context, batch_first=True) for n in range(layers))

        _, *axes = accumulate(ENCODER, lambda axis, shape: shape.axis(axis), initial=TimeAxis())
        self.conv_names = ["conv1", "conv2", "conv3", "conv4", "encoder"]
        self.lstm_names = [f"{cell.__name__.lower()}{n + 1}" for n in range(layers)]
        self.axes = dict(zip(self.conv_names, axes, strict=True)) | dict.fromkeys(self.lstm_names, axes[-1])
        self.default_layer = self.lstm_names[:2][-1]

    def _encode(self, waveforms: Tensor) -> dict[str, Tensor]:
        x, layers = waveforms[:, :, None], {}
        for name, conv, norm in zip(self.conv_names, self.convs, self.norms, strict=True):
            x = layers[name] = norm(conv(x)).relu_()  # [batch, frames, width]
        return layers

    def listen(self, waveforms: Tensor, layers: Sequence[str]) -> dict[str, Layer]:
        axes = {name: self.axes[name] for name in self.conv_names if name in (*layers, "encoder")}
        heard = in_chunks(self._encode, waveforms, axes)
        x = heard["encoder"]
        for name, lstm in zip(self.lstm_names, self.lstms, strict=True):
            if not heard.keys() >= set(layers):
                x = heard[name] = lstm(x)[0]
        return {name: Layer(heard[name], self.axes[name]) for name in layers}

    def listen_to_each(self, waveforms: Sequence[Tensor], layers: Sequence[str]) -> Iterator[dict[str, Tensor]]:
        # Padding would reach the encoder's last frames, but the LSTM meets it only after them.
        convs = list(dict.fromkeys(name if name in self.conv_names else "encoder" for name in layers))
        each = [{name: own.values[0] for name, own in self.listen(sound[None], convs).items()} for sound in waveforms]
        if depth := max((n for n, name in enumerate(self.lstm_names, 1) if name in layers), default=0):
            x = nn.utils.rnn.pad_sequence([heard["encoder"] for heard in each], batch_first=True)
            for name, lstm in zip(self.lstm_names[:depth], self.lstms, strict=False):
                for heard, values in zip(each, x := lstm(x)[0], strict=True):
                    heard[name] = values[: len(heard["encoder"])]
        return ({name: heard[name] for name in layers} for heard in each)


class CPC(CPCListener):
    def __init__(self, config: CPCConfig) -> None:
        super().__init__(config.width, config.context_width or config.width, config.lstm_layers)
        self.config, self.predictor = config, Predictor(config)
        # The first filters start as differences. Like pre-emphasis, that keeps pitch from masking the formants.
        taps = torch.randn(config.width, ENCODER[0].kernel - 1, 1)
        self.get_parameter("convs.0.weight").data = F.pad(taps, (0, 0, 0, 1)) - 0.95 * F.pad(taps, (0, 0, 1, 0))
        self.get_parameter("convs.0.bias").data = config.first_bias_sd * torch.randn(config.width)

    def predict(self, waveforms: Tensor) -> tuple[Tensor, Tensor]:
        """Predictions [batch, frames with a whole future, steps ahead, width], and targets [batch, frames, width]."""
        x = targets = self._encode(waveforms)["encoder"]
        x = x[:, : -self.config.steps_ahead]
        with torch.autocast("cuda", enabled=False):  # cuDNN's would run in float16, where small gradients vanish
            for lstm in self.lstms:
                x = lstm(x)[0]
        return self.predictor(x), targets

    def draw_negatives(self, groups: int, windows: int, frames: int, device: torch.device) -> Tensor:
        """For each predicting frame, frames of its group at any other time, as indices into windows × frames."""
        shape = (groups, windows, frames - self.config.steps_ahead, self.config.negatives)
        draw = torch.randint(windows * (frames - 1), shape, device=device, dtype=torch.int32)
        window, offset = draw // (frames - 1), draw % (frames - 1) + 1
        return window * frames + (torch.arange(shape[2], device=device)[:, None] + offset) % frames

    def contrast(self, predictions: Tensor, targets: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """The InfoNCE loss and the true frame's share of the win, each [groups, windows, frames, steps ahead]."""
        groups, windows, count, _ = negatives.shape
        steps, (_, frames, width) = self.config.steps_ahead, targets.shape
        scale = width ** (-1 if self.config.logit_scale == "mean" else -0.5)
        # One product scores each prediction against its whole group; that is cheaper than copying out the negatives.
        scores = predictions.reshape(groups, -1, width) @ (targets * scale).reshape(groups, -1, width).mT
        now = torch.arange(windows * frames, device=scores.device).view(windows, frames, 1, 1)[:, :count]
        future = now + torch.arange(1, steps + 1, device=scores.device)[:, None]
        candidates = torch.cat(
            [future.expand(groups, -1, -1, -1, -1), negatives[:, :, :, None].expand(-1, -1, -1, steps, -1)], dim=-1
        )
        logits = scores.view(groups, windows, count, steps, -1).gather(-1, candidates)
        log_p = logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
        # Frames that tie for the best share the win. A negative may be the true frame itself, which is no rival.
        best = logits.detach() == logits.detach().amax(-1, keepdim=True)
        rivals = (best & (candidates != future)).sum(-1)
        return -log_p[..., 0], best[..., 0] / (1 + rivals)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """`contrast` for [groups, windows, samples], with each group its own source of negatives."""
        predictions, targets = self.predict(windows.flatten(0, 1))
        negatives = self.draw_negatives(windows.shape[0], windows.shape[1], targets.shape[1], windows.device)
        return self.contrast(predictions, targets, negatives)
