"""Canonical tokens, for pretraining the slow pathway."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurophone.corpora.cues import Cues
from neurophone.datamodules.base import SteppedDataModule
from neurophone.seeds import derive_rng

POPULATION = 2**16  # tokens of each category, at least; with a quarter of that, its own luck still showed
BLOCK = 32  # listeners whose samples are transposed at once


class CuesDataModule(SteppedDataModule):
    """Each listener passes through a sample of its own, in a new order each time.

    Listeners that shared a sample would share its luck, and intervals over them would be far too narrow.
    """

    def __init__(self, cues: Cues, ids: Sequence[int], seed: int = 0) -> None:
        super().__init__(seed)
        self.cues, self.ids = cues, ids
        self._pass: tuple[tuple[int, int], Tensor] | None = None

    @cached_property
    def population(self) -> tuple[Tensor, Tensor]:
        """Inputs and labels. Listeners index it, since tokens of their own would take 30 times the memory."""
        rng, at_least = derive_rng(self.seed, "population"), max(POPULATION, self.cues.config.tokens_per_class)
        beer, pier = (self.cues.population(label, at_least, rng) for label in (0, 1))
        inputs = self.cues.encode(np.concatenate([beer, pier]), rng)
        return torch.from_numpy(inputs), (torch.arange(len(inputs)) >= len(beer)).float()

    @cached_property
    def samples(self) -> Tensor:
        """[tokens, listeners], into the population."""
        labels, per_class = self.population[1], self.cues.config.tokens_per_class
        first_pier = int((labels == 0).sum())

        def sample(listener: int) -> np.ndarray:
            rng, ranges = derive_rng(self.seed, "sample", listener), ((0, first_pier), (first_pier, len(labels)))
            return rng.permutation(np.concatenate([rng.integers(*own, per_class) for own in ranges]))

        samples = torch.empty(2 * per_class, len(self.ids), dtype=torch.int32)
        for start in range(0, len(self.ids), BLOCK):
            block = np.stack([sample(listener) for listener in self.ids[start : start + BLOCK]])
            samples[:, start : start + BLOCK] = torch.from_numpy(block).T
        return samples

    def batch(self, step: int, rank: int = 0) -> tuple[Tensor, Tensor]:
        """Inputs [listeners, tokens, inputs] and labels [listeners, tokens]."""
        (inputs, labels), size, length = self.population, self.cues.config.batch_size, len(self.samples)
        number, place = divmod(step, -(-length // size))
        if self._pass is None or self._pass[0] != (rank, number):
            # One order serves all, since each sample is shuffled already.
            order = derive_rng(self.seed, "order", rank, number).permutation(length)
            self._pass = (rank, number), torch.from_numpy(order)
        chosen = self.samples.index_select(0, self._pass[1][place * size : (place + 1) * size]).T.flatten()
        shape = (len(self.ids), -1)
        return inputs.index_select(0, chosen).unflatten(0, shape), labels.index_select(0, chosen).view(shape)

    def describe(self) -> dict[str, Any]:
        return self.cues.describe() | {"own_samples": True}
