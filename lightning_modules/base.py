"""What the three LightningModules share."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from neurophone.config.models import OptimizerConfig
from neurophone.seeds import derive_seed

FINAL_LR_SHARE = 0.05


class SteppedModule(LightningModule):
    """Noise and learning rate are functions of seed, rank and step, so ranks differ and resuming is exact."""

    def __init__(self, optimizer: OptimizerConfig, seed: int) -> None:
        super().__init__()
        self.adam_config, self.seed = optimizer, seed

    def step(self, batch: Any) -> dict[str, Tensor]:
        """The step's metrics. Under automatic optimisation, `loss` is the one to minimise."""
        raise NotImplementedError

    def compile_step(self, **options: Any) -> None:
        """Hand what is worth it to `torch.compile`, with these options. Copies of the model stay uncompiled."""
        raise NotImplementedError

    def training_step(self, batch: Any, batch_idx: int) -> dict[str, Tensor]:
        metrics = self.step(batch)
        if self.logger is not None:
            self.log_dict(metrics)
        return metrics

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        seed = derive_seed(self.seed, "noise", self.global_rank, self.global_step)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        for optimizer in self.trainer.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self.adam_config, self.global_step)

    def adam(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        config = self.adam_config
        betas = (config.beta1, config.beta2)
        return torch.optim.AdamW(parameters, config.lr, betas, weight_decay=config.weight_decay, fused=True)


def learning_rate(config: OptimizerConfig, step: int) -> float:
    warmth = min((step + 1) / max(config.warmup_steps, 1), 1)
    remaining = (1 + math.cos(math.pi * min(step / config.decay_steps, 1))) / 2 if config.decay_steps else 1
    return config.lr * warmth * (FINAL_LR_SHARE + (1 - FINAL_LR_SHARE) * remaining)
