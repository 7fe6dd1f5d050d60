"""Which utterances are for training, for tuning and for results."""

from collections.abc import Collection

import pandas as pd

from neurophone.config.data import CorpusConfig
from neurophone.errors import DataError
from neurophone.seeds import derive_seed

MIN_SPEAKERS = 3


def split(utterances: pd.DataFrame, config: CorpusConfig) -> pd.DataFrame:
    """Each utterance's `part` (train, validation or test) and the `unit` that it was held out with.

    The unit is its speaker. If so asked, or if there are too few speakers for three parts, it is the utterance.
    """
    by = "speaker" if config.split_by == "speaker" and utterances["speaker"].nunique() >= MIN_SPEAKERS else "name"
    units = sorted(set(utterances[by]), key=lambda unit: derive_seed(config.split_seed, "split", unit))

    def count(asked: int | None, share: float, most: int) -> int:
        if asked is not None:
            return asked
        return (
            min(max(round(share * len(units)), 1), most * (1 if by == "speaker" else 50))
            if len(units) >= MIN_SPEAKERS
            else 0
        )

    test, validation = count(config.test_speakers, 0.25, 20), count(config.validation_speakers, 0.15, 10)
    if test + validation >= len(units):
        raise DataError(
            f"data.test_speakers and data.validation_speakers hold out {test + validation}, but the corpus has only "
            f"{len(units)} {'speakers' if by == 'speaker' else 'recordings'}, which leaves none to train on."
        )
    parts = ["test"] * test + ["validation"] * validation + ["train"] * (len(units) - test - validation)
    return pd.DataFrame({"unit": utterances[by], "part": utterances[by].map(dict(zip(units, parts, strict=True)))})


def was_heard(utterances: pd.DataFrame, units: pd.Series, heard: Collection[str]) -> pd.Series:
    """Whether a model that heard these speakers or recordings heard any of each utterance's unit."""
    return (utterances["speaker"].isin(heard) | utterances["name"].isin(heard)).groupby(units).transform("any")
