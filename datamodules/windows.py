"""Windows of running sound, for CPC."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurophone.config.data import WindowsConfig
from neurophone.corpora.windows import Windows
from neurophone.datamodules.base import CorpusDataModule
from neurophone.seeds import derive_rng


class WindowsDataModule(CorpusDataModule[WindowsConfig]):
    @cached_property
    def windows(self) -> Windows:
        return Windows(self.corpus, self.part("train"), self.config)

    def batch(self, step: int, rank: int = 0) -> Tensor:
        """[groups, windows, samples]"""
        rng = derive_rng(self.seed, "windows", rank, step)
        return torch.from_numpy(self.windows.draw(rng, self.config.batch_size // self.config.group_size))

    def used_utterances(self) -> np.ndarray:
        return self.windows.utterances

    def describe(self) -> dict[str, Any]:
        used = {"training_hours": round(self.windows.hours, 3), "shorter_than_a_window": self.windows.too_short}
        return super().describe() | used
