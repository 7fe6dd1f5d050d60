"""When a measurement runs during training."""

from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from neurophone.callbacks.base import Measurement
from neurophone.callbacks.ranks import greatest, together
from neurophone.errors import NeurophoneError
from neurophone.reporting.writer import AT_STEP, Writer


class Scheduled(Callback):
    """Every `every_n_steps` of its config, and at the end. Rank 0 alone has a writer."""

    def __init__(self, measurement: Measurement, writer: Writer | None) -> None:
        self.measurement, self.writer = measurement, writer
        self.measured_step: int | None = None

    def due(self, step: int) -> bool:
        return bool(every := self.measurement.config.every_n_steps) and step > 0 and step % every == 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.due(trainer.global_step):  # a run that was killed during this analysis
            self._publish(trainer)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.due(trainer.global_step):
            self._publish(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._publish(trainer)

    def _publish(self, trainer: Trainer) -> None:
        step, measurement, writer = trainer.global_step, self.measurement, self.writer
        if greatest(step == self.measured_step or bool(writer and writer.published(measurement.name, step)))[0]:
            return
        self.measured_step = step
        try:
            tables = together(lambda spread: measurement.run(trainer.strategy.root_device, spread))
            together(lambda _: measurement.publish(writer, step, tables) if writer else None)
        except Exception as error:  # a failed analysis must not cost the training run
            if writer:
                reason = str(error) if isinstance(error, NeurophoneError) else repr(error)
                writer.fail(f"{measurement.name}{AT_STEP}{step:,}", reason)
