"""Pretraining on canonical tokens. Exposure to an accent is an experiment on a copy: see `analyses.timecourse`."""

import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from neurophone.config.models import OptimizerConfig
from neurophone.lightning_modules.base import SteppedModule
from neurophone.models.slowfast import SlowFast


class SlowFastModule(SteppedModule):
    """A batch is inputs [listeners, tokens, inputs] and labels [listeners, tokens]."""

    def __init__(self, model: SlowFast, optimizer: OptimizerConfig, seed: int = 0) -> None:
        super().__init__(optimizer, seed)
        self.model = model
        model.fast.requires_grad_(model.config.pretrain_fast)

    def configure_optimizers(self) -> Optimizer:
        return self.adam(parameter for parameter in self.model.parameters() if parameter.requires_grad)

    def step(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        inputs, labels = batch
        logits = self.model(inputs) if self.model.config.pretrain_fast else self.model.slow(inputs)
        accuracy = ((logits > 0) == labels).float().mean()
        return {"loss": F.binary_cross_entropy_with_logits(logits, labels), "accuracy": accuracy}

    def backward(self, loss: Tensor, *args: object, **kwargs: object) -> None:
        # The sum over listeners, so that each has the gradient that it would have alone.
        (loss * len(self.model.ids)).backward()
