"""`last.ckpt`: replaced whole, only by weights that are numbers, and before a signal ends the run."""

import io
import signal
import threading
import time
from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins import TorchCheckpointIO

from neurophone.callbacks.ranks import greatest, together
from neurophone.callbacks.schedule import Scheduled
from neurophone.config.runs import TrainConfig
from neurophone.errors import Diverged, Interrupted
from neurophone.reporting.folder import RunFolder, replacing
from neurophone.reporting.writer import Writer

# Ctrl-C, pre-emption, and the warning of a time limit that Lightning's users have SLURM send.
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


class HeldCheckpoint(TorchCheckpointIO):
    """Holds what Lightning would write, since a rank that fails to write leaves the others waiting."""

    def __init__(self) -> None:
        self.content = io.BytesIO()

    def save_checkpoint(self, checkpoint: dict[str, Any], *_: Any, **__: Any) -> None:
        torch.save(checkpoint, self.content)


class LastCheckpoint(Callback):
    """It must come before the measurements, so that one that crashes the process costs no training.

    It also takes over signals from Lightning, whose handlers save or broadcast in the middle of a step.
    """

    def __init__(
        self, config: TrainConfig, record: dict[str, Any], measurements: Sequence[Scheduled], writer: Writer | None
    ) -> None:
        """`record` is stored under `neurophone`. It must hold plain types alone, to load with `weights_only`."""
        self.config, self.record, self.measurements, self.writer = config, record, measurements, writer
        self.saved_at, self.signal, self.measuring = time.monotonic(), 0, True

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["neurophone"] = self.record

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning's own poll of the ranks is now idle, and would wait for the GPU at every step.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        for number in SIGNALS if threading.current_thread() is threading.main_thread() else ():
            signal.signal(number, self._on_signal)  # Lightning restores the earlier handlers when training ends

    def _on_signal(self, number: int, _: Any) -> None:
        if self.measuring or number == self.signal == signal.SIGINT:  # all is saved, or the user insists
            raise Interrupted(number)
        self.signal = self.signal or number

    def on_train_batch_start(self, *_: Any) -> None:
        self.measuring = False

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        step, schedule = trainer.global_step, self.config.checkpoint
        # Each rank has its own clock and its own signals, but all must act at the same step.
        stop, late = greatest(self.signal, time.monotonic() - self.saved_at > 60 * schedule.every_minutes)
        measuring = step == trainer.max_steps or any(measurement.due(step) for measurement in self.measurements)
        if stop or late or measuring or step % schedule.every_n_steps == 0:
            self._save(trainer)
            self.measuring = measuring and not stop
            if stop := stop or greatest(self.signal)[0]:
                raise Interrupted(stop)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.global_step == 0:
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if not all(parameter.isfinite().all() for parameter in trainer.lightning_module.parameters()):
            raise Diverged(f"The weights are not numbers by step {trainer.global_step:,}. Try a lower optimizer.lr.")
        trainer.strategy.checkpoint_io = held = HeldCheckpoint()
        path = RunFolder(str(self.config.output)).checkpoint
        trainer.save_checkpoint(path, weights_only=False)

        def write(_: Any) -> None:
            if self.writer:
                self.writer.flush_metrics()
                with held.content as content, replacing(path) as partial:
                    partial.write_bytes(content.getvalue())

        together(write)
        self.saved_at = time.monotonic()
