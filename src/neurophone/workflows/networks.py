"""From a training config to its model. Measuring one needs this, and should not wait for Lightning's import."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from neurophone.config.runs import TrainConfig
from neurophone.models.cpc import CPC
from neurophone.models.slowfast import SlowFast
from neurophone.models.wavegan import WaveGAN
from neurophone.seeds import derive_seed

MODELS: dict[str, Callable[[Any], nn.Module]] = {
    "wavegan": lambda run: WaveGAN(run.model),
    "cpc": lambda run: CPC(run.model),
    "slowfast": lambda run: SlowFast(run.model, 2 * run.data.copies, run.seed),
}


def build_model(config: TrainConfig) -> nn.Module:
    """With its initial weights, which depend on the seed alone."""
    return seeded(config.seed, lambda: MODELS[config.network](config))


def seeded(seed: int, make: Callable[[], nn.Module]) -> nn.Module:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(seed, "weights"))
        return make()
