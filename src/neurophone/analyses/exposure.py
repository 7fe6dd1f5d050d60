"""Exposure to an accent: each listener learns from one token at a time, and is tested after every one."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neurophone.config.analyses import TimecourseConfig
from neurophone.corpora.cues import HIGH, LOW, MIDDLE, Cues
from neurophone.models.slowfast import SlowFast
from neurophone.seeds import derive_rng


@dataclass(frozen=True)
class Exposure:
    p_pier: np.ndarray
    """[listeners, 1 + blocks × trials, 2]: before any exposure and after each token, for low and high."""
    snapshots: list[SlowFast]
    """The listeners before exposure and after each block."""

    @property
    def gaps(self) -> np.ndarray:
        """High − low, [listeners, 1 + blocks × trials]: how much the secondary cue counts."""
        return self.p_pier[:, :, 1].astype(float) - self.p_pier[:, :, 0]


@torch.no_grad()
def expose(pretrained: SlowFast, cues: Cues, config: TimecourseConfig, seed: int) -> Exposure:
    """Descent on the cross-entropy, by a copy of the listeners."""
    model = deepcopy(pretrained)
    tests = test_stimuli(model, cues, config.high_stimulus)
    has_equal_pathways = model.config.architecture == "tanh" and model.config.fast_hidden_units is None
    learner = _Learner(model, tests) if has_equal_pathways else _AutogradLearner(model, tests)
    rates = zip(model.split_parameters(), (config.slow_lr, config.fast_lr), strict=True)
    descend = torch.optim.SGD if config.optimizer == "sgd" else torch.optim.Adam
    optimizer = descend([{"params": parameters, "lr": rate} for parameters, rate in rates], fused=True)
    p_pier, snapshots, device = [], [pretrained], tests.device

    for block, condition in enumerate(config.blocks, 1):
        if config.restart_optimizer:
            optimizer.state.clear()
        rngs = [derive_rng(seed, "block", block, listener) for listener in model.ids]
        drawn = [draw_block(cues, condition, config.tokens_per_class, rng) for rng in rngs]
        inputs, labels = (torch.from_numpy(np.stack(part, axis=1)).to(device) for part in zip(*drawn, strict=True))
        for token, label in zip(inputs, labels, strict=True):
            # The test that follows one token shares a forward pass with the next token.
            p = learner.compute_probabilities(token)
            p_pier.append(p[:, 1:])
            learner.set_gradients(p[:, 0] - (label if config.teacher == "labels" else p[:, 0].round()))
            _decay(model.slow, config.slow_decay, config.decay)
            _decay(model.fast, config.fast_decay, config.decay)
            optimizer.step()
        snapshots.append(deepcopy(model))
    p_pier.append(model(tests).sigmoid())
    return Exposure(torch.stack(p_pier, dim=1).cpu().numpy(), snapshots)


class _Learner:
    """Both pathways as one batch, with the gradient written out: for one token, autograd costs more than the sums.

    The model's parameters and their gradients become views of that batch.
    """

    def __init__(self, model: SlowFast, tests: Tensor) -> None:
        self.weights, self.gradients = [], []
        for pair in zip(model.slow.parameters(), model.fast.parameters(), strict=True):
            self.weights.append(weights := torch.cat(pair))
            self.gradients.append(gradients := torch.zeros_like(weights))
            for parameter, own, gradient in zip(pair, weights.chunk(2), gradients.chunk(2), strict=True):
                parameter.data, parameter.grad = own, gradient
        self.heard = F.pad(tests, (0, 0, 1, 0)).repeat(2, 1, 1)  # [2 × listeners, the token and the tests, inputs]

    def compute_probabilities(self, token: Tensor) -> Tensor:
        """P(pier), [listeners, the token and the tests]."""
        hidden_weight, hidden_bias, output_weight, output_bias = self.weights
        self.heard[:, 0].view(2, *token.shape).copy_(token)
        self.hidden = (self.heard @ hidden_weight.mT).add_(hidden_bias).mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh
        logits = (self.hidden * output_weight).sum(2).add_(output_bias[:, 0])
        return torch.add(*logits.chunk(2)).sigmoid_()

    def set_gradients(self, error: Tensor) -> None:
        """From each listener's P(pier) for the token, minus its label."""
        hidden_weight, hidden_bias, output_weight, output_bias = self.gradients
        hidden = self.hidden[:, :1]
        output_bias.view(2, -1).copy_(error)
        torch.mul(output_bias, hidden, out=output_weight)
        torch.mul(output_bias - output_weight * hidden, self.weights[2], out=hidden_bias)
        torch.mul(hidden_bias.mT, self.heard[:, :1], out=hidden_weight)


class _AutogradLearner:
    """The interface of `_Learner`, for any architecture."""

    def __init__(self, model: SlowFast, tests: Tensor) -> None:
        self.model, self.tests = model.requires_grad_(), tests

    @torch.enable_grad()
    def compute_probabilities(self, token: Tensor) -> Tensor:
        logits = self.model(torch.cat([token[:, None], self.tests], dim=1))
        self.token_logits = logits[:, 0]
        return logits.detach().sigmoid()

    def set_gradients(self, error: Tensor) -> None:
        self.model.zero_grad()
        self.token_logits.backward(error)


def _decay(pathway: nn.Module, amount: float, kind: str) -> None:
    for parameter in pathway.parameters() if amount else ():
        if kind == "l1":
            parameter.copy_(F.softshrink(parameter, amount))
        else:
            parameter.mul_(1 - amount)


def draw_block(cues: Cues, condition: str, per_class: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.permutation(np.arange(2).repeat(per_class))
    return cues.encode(cues.draw(labels, condition == "reversed", rng), rng), labels.astype(np.float32)


@torch.no_grad()
def test_stimuli(model: SlowFast, cues: Cues, high: float = HIGH) -> Tensor:
    """[listeners, 2, inputs]: low and high in the secondary cue, and ambiguous in the primary one."""

    def encode(primary: np.ndarray, secondary: list[float]) -> Tensor:
        pairs = np.stack(np.broadcast_arrays(primary[:, None], secondary), axis=-1)
        return torch.from_numpy(cues.encode(pairs)).to(model.slow.hidden_weight.device)

    boundary = np.full(len(model.ids), MIDDLE)
    if not cues.boundary_is_known:
        for halving in range(2, 18):
            hears_pier = model(encode(boundary, [MIDDLE]))[:, 0].cpu().numpy() > 0
            boundary += np.where(hears_pier, -1, 1) * 0.5**halving
    return encode(boundary, [LOW, high])
