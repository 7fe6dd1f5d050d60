"""CPC, trained to tell the frames ahead from negatives."""

from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from neurophone.config.models import OptimizerConfig
from neurophone.lightning_modules.base import SteppedModule
from neurophone.models.cpc import CPC


class CPCModule(SteppedModule):
    """A batch is [groups, windows, samples]."""

    def __init__(self, model: CPC, optimizer: OptimizerConfig, seed: int = 0) -> None:
        super().__init__(optimizer, seed)
        self.model = model

    def configure_optimizers(self) -> Optimizer:
        return self.adam(self.model.parameters())

    def compile_step(self, **options: Any) -> None:
        self.model.predictor.compile(**options)  # it is most of the step, and the rest has LSTMs

    def step(self, batch: Tensor) -> dict[str, Tensor]:
        losses, won = self.model(batch)
        return {"loss": losses.mean(), "accuracy": won.mean()}
