"""Latent recovery at the paper's size: 20 starts as one batch, against one at a time."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.race import Row, agree, race
from neurophone.acoustics.klatt import stimulus
from neurophone.analyses.recovery import distances, pad_tokens, recover
from neurophone.callbacks.base import in_float32
from neurophone.config.analyses import LatencyConfig, RecoveryConfig
from neurophone.config.commands import train_config
from neurophone.workflows.networks import build_model
from tests.plain import wavegan as plain

STEPS = 10


def recovery(device: torch.device, rounds: int) -> Iterator[Row]:
    config = RecoveryConfig(steps=STEPS)
    model = build_model(train_config("wavegan", {"size": "paper"})).to(device).eval().requires_grad_(False)
    generator, found = plain.Generator(model.generator), {}
    target = torch.from_numpy(pad_tokens(stimulus(LatencyConfig().stimulus)[None], 16_384, config)[0]).to(device)

    def rngs() -> list[np.random.Generator]:
        return [np.random.default_rng(start) for start in range(config.starts)]

    sides = race(
        in_float32(device)(lambda: found.update(ours=recover(model, target, config, rngs()))),
        lambda: found.update(plain=torch.cat([plain.recover(generator, target, STEPS, rng) for rng in rngs()])),
        rounds,
    )
    ours, theirs = (distances(model.speak(latents)[0], target, config) for latents in found.values())
    agreement = agree("relative loss", ((ours - theirs) / theirs).abs().max().item(), 0.001)
    yield Row("Latent recovery, 20 starts, a step", *(side.scaled(1 / STEPS) for side in sides), agreement)
