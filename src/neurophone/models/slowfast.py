"""A slow and a fast pathway whose logits add up, for a whole population of listeners at once."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from neurophone.config.models import SlowFastConfig
from neurophone.seeds import derive_rng


class Pathway(nn.Module):
    """Dense, tanh, dense. Every parameter's first dimension is the listener."""

    def __init__(self, hidden_weight: Tensor, output_weight: Tensor) -> None:
        super().__init__()
        listeners, hidden, _ = hidden_weight.shape
        self.hidden_weight = nn.Parameter(hidden_weight)  # [listeners, hidden, inputs]
        self.hidden_bias = nn.Parameter(torch.zeros(listeners, 1, hidden))
        self.output_weight = nn.Parameter(output_weight)  # [listeners, 1, hidden]
        self.output_bias = nn.Parameter(torch.zeros(listeners, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        """[listeners, tokens, inputs] to logits [listeners, tokens]."""
        # tanh(a) is 2 sigmoid(2a) − 1, and on a CPU the sigmoid can be seven times as fast.
        hidden = (self.hidden_weight @ (2 * x).mT).add_(2 * self.hidden_bias.mT).sigmoid_()
        offset = self.output_bias - self.output_weight.sum(-1, keepdim=True)
        return (2 * self.output_weight @ hidden + offset)[:, 0]


class LinearPathway(nn.Module):
    """Two dense layers without activation, and this pathway's part of a shared output layer, as in Wu's program."""

    def __init__(self, hidden_weight: Tensor, second_weight: Tensor, output_weight: Tensor, has_bias: bool) -> None:
        super().__init__()
        member_count, hidden_units, _ = hidden_weight.shape
        self.hidden_weight = nn.Parameter(hidden_weight)
        self.hidden_bias = nn.Parameter(torch.zeros(member_count, 1, hidden_units))
        self.second_weight = nn.Parameter(second_weight)
        self.second_bias = nn.Parameter(torch.zeros(member_count, 1, hidden_units))
        self.output_weight = nn.Parameter(output_weight)
        self.output_bias = nn.Parameter(torch.zeros(member_count, 1, 1)) if has_bias else None

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.baddbmm(self.hidden_bias, x, self.hidden_weight.mT)
        logits = torch.baddbmm(self.second_bias, hidden, self.second_weight.mT) @ self.output_weight.mT
        return (logits if self.output_bias is None else logits + self.output_bias)[:, :, 0]


class SlowFast(nn.Module):
    """A listener's weights depend on the seed and on its number in `ids`, not on who else is in the batch."""

    def __init__(self, config: SlowFastConfig, inputs: int, seed: int, ids: Sequence[int] | None = None) -> None:
        super().__init__()
        self.config = config
        self.ids = list(range(config.listeners) if ids is None else ids)
        rngs = [derive_rng(seed, "listener", number) for number in self.ids]

        def glorot(rows: int, columns: int) -> Tensor:
            bound = (6 / (rows + columns)) ** 0.5
            return torch.from_numpy(np.stack([rng.uniform(-bound, bound, (rows, columns)) for rng in rngs])).float()

        slow_units, fast_units = config.hidden_units, config.fast_hidden_units or config.hidden_units
        self.slow: Pathway | LinearPathway
        self.fast: Pathway | LinearPathway
        # A fast pathway that is not pretrained starts with an output of zero, so adding it changes nothing.
        fast_output = torch.zeros(len(rngs), 1, fast_units)
        if config.architecture == "tanh":
            self.slow = Pathway(glorot(slow_units, inputs), glorot(1, slow_units))
            self.fast = Pathway(glorot(fast_units, inputs), fast_output)
        else:
            output = glorot(1, slow_units + fast_units)
            slow_output = output[:, :, :slow_units].clone()
            fast_output = output[:, :, slow_units:].clone() if config.pretrain_fast else fast_output
            self.slow = LinearPathway(glorot(slow_units, inputs), glorot(slow_units, slow_units), slow_output, True)
            self.fast = LinearPathway(glorot(fast_units, inputs), glorot(fast_units, fast_units), fast_output, False)

    def split_parameters(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        """Return the parameters that exposure updates at the slow rate, and those that it updates at the fast rate."""
        slow, fast = list(self.slow.parameters()), list(self.fast.parameters())
        if isinstance(self.fast, LinearPathway):
            slow.append(output_weight := self.fast.output_weight)
            fast = [parameter for parameter in fast if parameter is not output_weight]
        return slow, fast

    def first(self, count: int) -> SlowFast:
        """A copy with only the first listeners."""
        few = deepcopy(self)
        few.ids = self.ids[:count]
        for parameter in few.parameters():
            parameter.data = parameter.data[:count].clone()
        return few

    def forward(self, x: Tensor) -> Tensor:
        """The logit of "pier"."""
        return self.slow(x) + self.fast(x)
