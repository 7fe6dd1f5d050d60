"""Batches as a function of seed, rank and step."""

from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np
import pandas as pd
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import Corpus, open_corpus
from neurophone.corpora.split import split


class SteppedDataModule(LightningDataModule):
    """There are no epochs, so a resumed run goes on with exactly the batch that comes next."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed

    def batch(self, step: int, rank: int = 0) -> Any:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """What the summary and the report say of the data."""
        raise NotImplementedError

    @property
    def heard(self) -> list[str]:
        """The speakers that training hears, or the recordings if the corpus is not split by speaker."""
        return []

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        steps = count(self.trainer.global_step)
        # A GPU runs behind the host, so the next batch is made while it works.
        return DataLoader(_Batches(self, self.trainer.global_rank), None, sampler=steps, pin_memory=on_gpu)


class _Batches(Dataset):
    def __init__(self, data: SteppedDataModule, rank: int) -> None:
        self.data, self.rank = data, rank

    def __getitem__(self, step: int) -> Any:
        return self.data.batch(step, self.rank)


class CorpusDataModule[Config: CorpusConfig](SteppedDataModule):
    unit: Literal["sentences", "syllables"] = "sentences"

    def __init__(self, config: Config, seed: int) -> None:
        super().__init__(seed)
        self.config = config

    @cached_property
    def corpus(self) -> Corpus:
        return open_corpus(self.config, self.unit)

    @cached_property
    def split(self) -> pd.DataFrame:
        return split(self.corpus.utterances, self.config)

    def part(self, name: str) -> np.ndarray:
        return np.flatnonzero(self.split["part"] == name)

    def used_utterances(self) -> np.ndarray:
        return self.part("train")

    @property
    def heard(self) -> list[str]:
        return sorted(set(self.split["unit"][self.used_utterances()]))

    def describe(self) -> dict[str, Any]:
        unit = "speakers" if self.split["unit"].equals(self.corpus.utterances["speaker"]) else "recordings"
        units = self.split.groupby("part")["unit"].nunique()
        parts = {part: int(units.get(part, 0)) for part in ("train", "validation", "test")}
        return self.corpus.describe() | {f"split_of_{unit}": parts}
