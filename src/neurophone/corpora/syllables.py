"""Word-initial stop + vowel slices."""

import numpy as np
import pandas as pd

from neurophone import SAMPLE_RATE_HZ
from neurophone.config.data import SyllablesConfig
from neurophone.corpora.corpus import Corpus
from neurophone.corpora.phones import STOPS, is_vowel, stop_of
from neurophone.errors import DataError

MAX_GAP_S = 0.005
MAX_SYLLABLE_S = 2.0
PAPER_COUNTS = {  # Beguš, Zhou & Zhao 2023
    "timit": dict(zip(STOPS, (1018, 1799, 2112, 1789, 2530, 673), strict=True)),
    "dimex100": dict(zip(STOPS, (3015, 1808, 5558, 1477, 8023, 478), strict=True)),
}


def find_syllables(corpus: Corpus, config: SyllablesConfig) -> pd.DataFrame:
    """utterance, start and end in samples, and stop, which is missing for files that are already cut."""
    utterances, cut = corpus.utterances, config.syllables
    if cut is None:
        short = (utterances["end"] - utterances["onset"]).median() <= MAX_SYLLABLE_S * SAMPLE_RATE_HZ
        cut = corpus.intervals.empty and short
    if cut:
        whole = {"utterance": utterances.index, "start": utterances["onset"], "end": utterances["end"], "stop": None}
        return pd.DataFrame(whole)
    if not (corpus.phones["word"] >= 0).any():
        raise DataError(
            f"{corpus.root}: has no phone and word alignments to cut syllables by. "
            "Give data.alignments, or data.syllables=true if each file is one syllable."
        )
    if not (config.closure or corpus.phones["closure_s"].any()):
        raise DataError(f"{corpus.root}: marks no closures, so data.closure=false cannot leave them out.")
    slices = stop_vowel_slices(corpus, config.closure)
    if not config.sa_sentences:
        slices = slices[~corpus.read_by_all()[slices["utterance"]]]
    if slices.empty:
        raise DataError(f"{corpus.root}: no word starts with one of {' '.join(STOPS)} and a vowel.")
    return slices.reset_index(drop=True)


def stop_vowel_slices(corpus: Corpus, closure: bool = True) -> pd.DataFrame:
    phones = corpus.phones
    following, labels = phones.shift(-1), phones["label"].unique()
    stop = phones["label"].map({label: stop_of(label) for label in labels})
    chosen = (
        (phones["position"] == 1)
        & stop.notna()
        & following["label"].isin([label for label in labels if is_vowel(label)])
        & (following["word"] == phones["word"])
        & (following["start_s"] - phones["end_s"] <= MAX_GAP_S)
    )
    start_s = phones["start_s"] + (0 if closure else phones["closure_s"])
    start, end = (np.round(s[chosen] * SAMPLE_RATE_HZ).astype(int) for s in (start_s, following["end_s"]))
    slices = pd.DataFrame({"utterance": phones["utterance"][chosen], "start": start, "end": end, "stop": stop[chosen]})
    return slices[slices["start"] < corpus.utterances["samples"].to_numpy()[slices["utterance"]]]


def count_stops(slices: pd.DataFrame) -> dict[str, int]:
    return {stop: int((slices["stop"] == stop).sum()) for stop in STOPS}
