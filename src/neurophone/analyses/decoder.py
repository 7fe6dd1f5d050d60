"""Multinomial logistic regression, fitted by L-BFGS wherever its input lives.

It minimises what scikit-learn's `StandardScaler` and `LogisticRegression(C=…)` do. Its speed comes from
starting L-BFGS with the curvature that the problem has at chance, which is known in closed form.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurophone.analyses.penalty import select_c
from neurophone.errors import NeurophoneError

TOLERANCE = 3e-5  # nats per token that a further step is expected to gain
MAX_ITERATIONS = 3000
HISTORY = 10
CENTRING = 0.7  # a class's curvature lies about the origin at chance, and about the class's mean at the optimum
LOG2_E = 1 / math.log(2)  # on AMD's CPUs, exp2 is four times as fast as exp


@dataclass(frozen=True)
class Decoder:
    weight: Tensor  # [classes, width]
    bias: Tensor
    classes: Tensor
    """The labels that occurred in training. No other is ever predicted."""
    c: float

    def predict(self, x: Tensor) -> Tensor:
        logits = (torch.addmm(self.bias, part, self.weight.T) for part in x.split(8192))  # these stay in the cache
        # NumPy's argmax is vectorised, and several times as fast as torch's on a CPU.
        best = [torch.from_numpy(part.numpy().argmax(1)) if x.is_cpu else part.argmax(1) for part in logits]
        return self.classes[torch.cat(best)]


def fit_decoder(x: Tensor, labels: Tensor, c: float | None = 1.0, group_sizes: list[int] | None = None) -> Decoder:
    """`x` is [tokens, width], and `c` the inverse strength of the L2 penalty on standardised features.

    `c=None` selects it by cross-validation between consecutive groups of tokens: `group_sizes`, or else fifths.
    """
    classes, y, counts = labels.unique(return_inverse=True, return_counts=True)
    tokens, prior, mean = len(x), _on_host(counts.to(x.dtype) / len(x)), x.mean(0)
    features, basis, variances = _decorrelated(x, mean)

    # A point is [classes, width + 1]: weights of the features, then the logit at the class's centre.
    members = (y == torch.arange(len(classes), device=x.device)[:, None]).to(x)
    group_sizes = group_sizes or [len(part) for part in y.tensor_split(5)]
    groups = zip(members.split(group_sizes, dim=1), features.split(group_sizes, dim=1), strict=True)
    sums = _on_host(torch.stack([group_members @ group_features.T for group_members, group_features in groups]))
    curvature = prior[:, None] * _on_host(variances)
    if c is None:
        gradients = sums - prior[:, None] * sums.sum(1, keepdims=True)
        c = select_c(gradients[:, :, :-1], np.array(group_sizes), curvature[:, :-1])
    centres = CENTRING * sums.sum(0) / (tokens * prior[:, None])
    penalty = np.full_like(centres[0], 1 / (c * tokens))
    centres[:, -1] = penalty[-1] = 0
    unit = (curvature + penalty) ** -0.5  # in which the curvature at chance is 1
    true = y * tokens + torch.arange(tokens, device=x.device)
    minus_one = x.new_full((tokens,), -1)

    def coefficients(point: np.ndarray) -> np.ndarray:
        weights = point * unit
        weights[:, -1] -= (weights * centres).sum(1)
        return weights

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = coefficients(point)
        logits = torch.from_numpy(weights * LOG2_E).to(x.device) @ features  # [classes, tokens], in bits
        logits -= logits.amax(0)
        right = logits.take(true)
        total = logits.clamp_min_(-80).exp2_().sum(0)  # the floor keeps out denormals, which are slow
        error = logits.mul_(1 / total).put_(true, minus_one, accumulate=True)
        gradient, decay = _on_host(error @ features.T) / tokens, penalty * weights
        loss = (total.log2_() - right).mean(dtype=torch.float64).item() / LOG2_E + _dot(decay, weights) / 2
        return loss, (gradient - gradient[:, -1:] * centres + decay) * unit

    start = np.zeros_like(unit)
    start[:, -1] = np.log(prior) / unit[:, -1]
    best = torch.from_numpy(coefficients(_minimise(loss_and_gradient, start))).to(x.device)
    weight = best[:, :-1] @ basis.T
    return Decoder(weight, best[:, -1] - weight @ mean, classes, c)


def _decorrelated(x: Tensor, mean: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Standardised and rotated features [width + 1, tokens], the last all ones; their basis; their mean squares."""
    x = x - mean
    covariance = (x.T @ x).double() / len(x)
    # Centring leaves rounding dust in a constant feature, which standardising would blow up.
    deviation = covariance.diagonal().sqrt()
    scale = torch.where(deviation > 1e-5 * mean.abs(), 1 / deviation, 0)
    variances, rotation = torch.linalg.eigh(covariance * scale * scale[:, None])
    basis = (scale[:, None] * rotation).to(x.dtype)
    features = x.new_ones(len(basis) + 1, len(x))
    torch.mm(basis.T, x.T, out=features[:-1])
    return features, basis, torch.cat([variances.clamp_min(0).to(x.dtype), x.new_ones(1)])


def _minimise(evaluate: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray) -> np.ndarray:
    """L-BFGS (Nocedal & Wright, algorithm 7.5).

    Its own arithmetic is on the host, since a GPU would be waited for after each of its many small sums.
    """
    stretch = 1.0
    loss, gradient = evaluate(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=HISTORY)
    for _ in range(MAX_ITERATIONS):
        direction, alphas = -gradient, []
        for moved, changed, rho in reversed(history):
            alphas.append(rho * _dot(moved, direction))
            direction -= alphas[-1] * changed
        direction *= stretch
        for (moved, changed, rho), alpha in zip(history, reversed(alphas), strict=True):
            direction += (alpha - rho * _dot(changed, direction)) * moved
        slope = _dot(gradient, direction)
        if -slope / 2 < TOLERANCE:
            return point + direction
        for step in (0.4**n for n in range(30)):
            new_loss, new_gradient = evaluate(point + step * direction)
            if new_loss <= loss + 1e-4 * step * slope:
                break
        moved, changed = step * direction, new_gradient - gradient
        if (bend := _dot(moved, changed)) > 0:
            history.append((moved, changed, 1 / bend))
            stretch = bend / _dot(changed, changed)
        point, loss, gradient = point + moved, new_loss, new_gradient
    raise NeurophoneError(f"A decoder did not converge in {MAX_ITERATIONS} iterations. Lower c, to penalise it more.")


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("ij,ij", first, second))  # np.vdot would wake BLAS's threads, which fight with torch's


def _on_host(tensor: Tensor) -> np.ndarray:
    return tensor.numpy(force=True)
