"""Training steps at the papers' sizes, through Lightning, against the plain float32 implementations."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import Any

import torch
from pytorch_lightning import Callback
from torch import Tensor

from benchmarks.race import Row, Side, agree, plainly
from neurophone.config.commands import train_config
from neurophone.lightning_modules.base import SteppedModule
from neurophone.lightning_modules.cpc import CPCModule
from neurophone.lightning_modules.wavegan import WaveGANModule
from neurophone.workflows.hardware import has_fast_bf16
from neurophone.workflows.launch import build_trainer, compile_if_wanted
from neurophone.workflows.networks import build_model
from neurophone.workflows.recipes import build_data
from tests.plain import cpc as plain_cpc
from tests.plain import wavegan as plain_wavegan


class TakeTurns(Callback):
    """Runs the baseline's step after each of ours. Ours is timed between these pauses, Lightning included."""

    def __init__(self, baseline: Callable[[], object]) -> None:
        self.baseline, self.sides = baseline, (Side(), Side())

    def on_train_start(self, *_: Any) -> None:
        self.sides[0].start()

    def on_train_batch_end(self, *_: Any) -> None:
        self.sides[0].stop()
        self.sides[1].lap(self.baseline)
        self.sides[0].start()


def _precisions(device: torch.device) -> list[str]:
    return ["bf16-mixed"] * has_fast_bf16(device) + ["32-true"]


def _race(config: Any, module: SteppedModule, batch: Tensor, baseline: Callable[[], object]) -> tuple[Side, Side]:
    trainer, turns = build_trainer(config), TakeTurns(plainly(baseline))
    trainer.callbacks.append(turns)
    compile_if_wanted(module, config, trainer.strategy.root_device)
    trainer.fit(module, repeat(batch))
    return turns.sides


def _config(network: str, precision: str, rounds: int) -> Any:
    return train_config(network, {"size": "paper", "trainer.precision": precision, "trainer.max_steps": rounds + 1})


def wavegan(device: torch.device, rounds: int) -> Iterator[Row]:
    for precision in _precisions(device):
        config = _config("wavegan", precision, rounds)
        module = WaveGANModule(build_model(config).to(device), config.optimizer)
        plain, batch = plain_wavegan.WaveGAN(module.model), build_data(config).batch(0).to(device)
        inputs, losses = (batch[0, :8], torch.rand(8, 100, device=device), torch.rand(8, 1, device=device)), []
        # Compared without phase shuffle, which on a GPU each draws from another generator.
        for model, mixed in ((module, precision != "32-true"), (plain, False)):
            with torch.autocast(device.type, torch.bfloat16, mixed):
                losses.append(torch.stack(model.eval().critic_losses(*inputs)).detach())
            model.train()
        agreement = agree("losses", (losses[0] - losses[1]).abs().max().item(), 0.01)
        times = _race(config, module, batch, partial(plain.step, batch))
        yield Row(f"WaveGAN step, {precision}", *times, agreement)


def cpc(device: torch.device, rounds: int) -> Iterator[Row]:
    for precision in _precisions(device):
        config = _config("cpc", precision, rounds)
        model, batch = build_model(config).to(device), build_data(config).batch(0).to(device)
        plain, negatives = plain_cpc.CPC(model), model.draw_negatives(1, 8, 128, device)
        model.predictor.eval(), plain.transformers.eval()  # no dropout while they are compared
        # At the start any model's loss is chance, so only the gradients can show a difference.
        with torch.autocast(device.type, torch.bfloat16, precision != "32-true"):
            loss = model.contrast(*model.predict(batch[0]), negatives)[0].mean()
        (ours,) = torch.autograd.grad(loss, model.convs[-1].weight)
        (theirs,) = torch.autograd.grad(plain.loss(batch[0], negatives[0]), plain.convs[-1].weight)
        agreement = agree(
            "gradient's cosine",
            1 - torch.cosine_similarity(ours.mT.flatten().double(), theirs.flatten().double(), 0).item(),
            0.02,
        )
        step = partial(plain.train().step, batch[0], negatives[0])
        yield Row(
            f"CPC step, {precision}", *_race(config, CPCModule(model.train(), config.optimizer), batch, step), agreement
        )
