"""Stop + vowel syllables, for WaveGAN."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone.acoustics.audio import peak_normalised
from neurophone.config.data import SyllablesConfig
from neurophone.corpora.syllables import PAPER_COUNTS, count_stops, find_syllables
from neurophone.datamodules.base import CorpusDataModule
from neurophone.errors import DataError
from neurophone.seeds import derive_rng

CUT = ["utterance", "start", "end"]


class SyllablesDataModule(CorpusDataModule[SyllablesConfig]):
    """Syllables are cut or padded on the right to `samples`, and peak-normalised."""

    unit = "syllables"

    def __init__(self, config: SyllablesConfig, samples: int, updates: int, seed: int = 0) -> None:
        super().__init__(config, seed)
        self.samples, self.updates = samples, updates

    @cached_property
    def _found(self) -> pd.DataFrame:
        return find_syllables(self.corpus, self.config)

    def syllables_of(self, utterances: np.ndarray) -> pd.DataFrame:
        return self._found[self._found["utterance"].isin(utterances)]

    @cached_property
    def syllables(self) -> pd.DataFrame:
        config, utterances = self.config, self.part("train")
        if config.speaker_half:
            units = self.split["unit"][utterances]
            half = derive_rng(config.split_seed, "halves").permutation(sorted(set(units)))[config.speaker_half - 1 :: 2]
            utterances = utterances[units.isin(half)]
        if (found := self.syllables_of(utterances)).empty:
            raise DataError(f"{self.corpus.root}: the training speakers say no stop + vowel syllable.")
        return found.iloc[np.sort(derive_rng(self.seed, "tokens").permutation(len(found))[: config.max_tokens])]

    @cached_property
    def _cuts(self) -> np.ndarray:
        return self.syllables[CUT].to_numpy()

    def draw(self, rng: np.random.Generator, count: int, syllables: pd.DataFrame | None = None) -> np.ndarray:
        """Training syllables, unless others are given. With replacement, so a corpus may be smaller than a batch."""
        cuts = self._cuts if syllables is None else syllables[CUT].to_numpy()
        batch = np.zeros((count, self.samples), np.float32)
        for row, (utterance, start, end) in zip(batch, cuts[rng.integers(len(cuts), size=count)].tolist(), strict=True):
            waveform = self.corpus.waveform(utterance, start, min(end, start + self.samples))
            row[: len(waveform)] = peak_normalised(waveform)
        return batch

    def batch(self, step: int, rank: int = 0) -> Tensor:
        """[critic updates, syllables, samples]"""
        syllables = self.draw(derive_rng(self.seed, "syllables", rank, step), self.updates * self.config.batch_size)
        return torch.from_numpy(syllables).unflatten(0, (self.updates, -1))

    def used_utterances(self) -> np.ndarray:
        return self.syllables["utterance"].unique()

    def describe(self) -> dict[str, Any]:
        syllables = self.syllables
        too_long = int((syllables["end"] - syllables["start"] > self.samples).sum())
        described = super().describe() | {"syllables": len(syllables), "longer_than_an_output": too_long}
        if syllables["stop"].notna().any():
            described["stops"] = count_stops(syllables)
        if self.corpus.kind in PAPER_COUNTS:
            described["stops_in_the_paper"] = PAPER_COUNTS[self.corpus.kind]
        return described
