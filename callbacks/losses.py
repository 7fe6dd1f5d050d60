"""Losses and progress. Tensors are read back to the host only when a mean is logged."""

import math
import time
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from neurophone.config.runs import TrainerConfig
from neurophone.errors import Diverged
from neurophone.progress import Progress
from neurophone.reporting.writer import Writer


class Losses(Callback):
    """It must come before the other callbacks, so that their time does not count as a step's."""

    def __init__(self, config: TrainerConfig, writer: Writer | None) -> None:
        self.config, self.writer = config, writer
        self.pending: list[torch.Tensor] = []
        self.seconds, self.timed_steps = 0.0, 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.progress = Progress("Training", trainer.max_steps, trainer.global_step)
        self.pending = [values.to(pl_module.device) for values in self.pending]

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if self.pending:  # so that the next mean is the same whether or not the run is resumed in between
            checkpoint["unlogged_losses"] = trainer.strategy.reduce(torch.stack(self.pending)).cpu()

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.pending = list(checkpoint.get("unlogged_losses", []))

    def on_train_batch_start(self, *_: Any) -> None:
        self.started = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        self.pending.append(torch.stack([value.detach() for value in outputs.values()]))
        step, means = trainer.global_step, {}
        if step % self.config.log_every_n_steps == 0 or step == trainer.max_steps:
            means = dict(zip(outputs, trainer.strategy.reduce(torch.stack(self.pending).mean(0)).tolist(), strict=True))
        self.seconds += time.perf_counter() - self.started
        self.timed_steps += 1
        if means:
            if broken := [name for name, value in means.items() if not math.isfinite(value)]:
                raise Diverged(f"{broken[0]} is not a number by step {step:,}. Try a lower optimizer.lr.")
            if self.writer:
                self.writer.log(step, means | {"seconds_per_step": self.seconds / self.timed_steps})
            self.progress.detail = "".join(f" {name} {value:.3g}" for name, value in means.items())
            self.pending, self.seconds, self.timed_steps = [], 0.0, 0
        if self.config.enable_progress_bar:
            self.progress.advance()
