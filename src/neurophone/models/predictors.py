"""CPC's heads, from a context to the frames ahead. The layers for all steps ahead run as one batch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neurophone.config.models import CPCConfig

DISTANCES = 116
"""Frames apart that attention tells apart: the published window's 128 frames, less the 12 predicted."""


class Predictor(nn.Module):
    def __init__(self, config: CPCConfig) -> None:
        super().__init__()
        self.steps, context = config.steps_ahead, config.context_width or config.width
        copies = {"transformer": self.steps, "shared": 1, "linear": 0}[config.predictor]
        self.transformers = Transformers(copies, context, config) if copies else None
        per_step = config.predictor == "transformer"
        self.heads = None if per_step else nn.Linear(context, self.steps * config.width, bias=False)

    def forward(self, context: Tensor) -> Tensor:
        """[batch, frames, context] to [batch, frames, steps ahead, width]."""
        x = context[None] if self.transformers is None else self.transformers(context)
        return x.permute(1, 2, 0, 3) if self.heads is None else self.heads(x[0]).unflatten(-1, (self.steps, -1))


class Transformers(nn.Module):
    """Independent causal transformer layers over one input: post-norm, with relative positions."""

    def __init__(self, copies: int, width: int, config: CPCConfig) -> None:
        super().__init__()
        self.heads, self.dropout, hidden = config.attention_heads, config.dropout, config.feedforward_width

        def uniform(fan_in: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(copies, *shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))

        self.qkv, self.mix = uniform(width, width, 3 * width), uniform(width, width, width)
        self.distances = uniform(width // self.heads, width // self.heads, DISTANCES)
        self.expand, self.expand_bias = uniform(width, width, hidden), uniform(width, 1, hidden)
        self.reduce, self.reduce_bias = uniform(hidden, hidden, width), uniform(hidden, 1, width)
        self.norm_weight = nn.Parameter(torch.ones(2, copies, 1, width))
        self.norm_bias = nn.Parameter(torch.zeros(2, copies, 1, width))

    def forward(self, context: Tensor) -> Tensor:
        """[batch, frames, width] to [copies, batch, frames, width]."""
        copies, (batch, frames, _) = len(self.qkv), context.shape
        x = context.flatten(0, 1).expand(copies, -1, -1)
        qkv = (x @ self.qkv).view(copies, batch, frames, 3, self.heads, -1)
        q, k, v = (part.transpose(2, 3).contiguous() for part in qkv.unbind(3))  # [copies, batch, heads, frames, d]
        q = q * q.shape[-1] ** -0.5
        # With a column for each distance from `frames` down to 0, shorter rows line the scores up by position.
        distances = self.distances[..., torch.arange(frames, -1, -1, device=x.device).clamp(max=DISTANCES - 1)]
        by_distance = (q.flatten(1, 3) @ distances).view(*q.shape[:3], -1)[..., frames:].unflatten(-1, (frames, frames))
        weights = (q @ k.mT).add_(by_distance).add_(q.new_full((frames, frames), -torch.inf).triu(1)).softmax(-1)
        # Dropout's gain is applied where it costs least: to the values, and after the last product.
        dropping = self.training and self.dropout > 0
        gain = 1 / (1 - self.dropout) if dropping else 1
        attended = (weights * self._kept(weights)) @ (gain * v) if dropping else weights @ v
        x = self._norm(0, x + attended.transpose(2, 3).reshape(x.shape) @ self.mix)
        hidden = torch.baddbmm(self.expand_bias, x, self.expand)
        if dropping:  # unseen by autograd, since the ReLU stops the gradient of a zero anyway
            hidden.detach().mul_(self._kept(hidden))
        x = self._norm(1, torch.add(x + self.reduce_bias.to(x.dtype), hidden.relu_() @ self.reduce, alpha=gain))
        return x.unflatten(1, (batch, frames))

    def _norm(self, which: int, x: Tensor) -> Tensor:
        weight, bias = self.norm_weight[which].to(x.dtype), self.norm_bias[which].to(x.dtype)
        return torch.addcmul(bias, F.layer_norm(x, x.shape[-1:]), weight)

    def _kept(self, x: Tensor) -> Tensor:
        """Dropout's mask."""
        if not x.is_cpu or torch.compiler.is_compiling():
            return torch.rand(x.shape, device=x.device) >= self.dropout
        # The CPU's generator is slow and serial, so each 64-bit draw decides four units.
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        return bits[: x.numel()].view(x.shape).ge_(round((self.dropout - 0.5) * 2**16)).to(x.dtype)
