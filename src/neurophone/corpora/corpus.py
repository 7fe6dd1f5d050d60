"""A corpus of any kind, opened: its utterances, their sound and their phones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from neurophone import SAMPLE_RATE_HZ
from neurophone.config.data import CorpusConfig
from neurophone.config.loading import existing
from neurophone.config.plugins import python_file
from neurophone.corpora import labels, store
from neurophone.corpora.cache import cached, digest, stamp
from neurophone.corpora.discovery import discover
from neurophone.corpora.synthetic import synthetic_root
from neurophone.errors import DataError

# Raise one when a reader or the store would give something else for the same files.
AUDIO_VERSION, LABELS_VERSION = 1, 4
MAX_BROKEN_SHARE = 0.25


@dataclass
class Corpus:
    kind: str
    root: Path
    synthetic: bool
    fingerprint: str
    """Of the content, so a copy elsewhere has the same."""
    utterances: pd.DataFrame
    """name, speaker, and in samples: offset into the store, samples, and the onset and end of audible sound."""
    label_store: Path
    problems: list[str]
    samples: np.ndarray
    labelled: range | None = None
    """The utterances whose labels it has, if not all."""

    def in_parts(self, utterances: int = 2000) -> Iterator[Corpus]:
        """For going through the labels of a large corpus in flat memory."""
        for first in range(0, max(len(self.utterances), 1), utterances):
            yield replace(self, labelled=range(first, first + utterances))

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """utterance, tier, start_s, end_s, label, closure_s"""
        return labels.load_intervals(self.label_store, self.labelled or range(len(self.utterances)))

    @cached_property
    def _index(self) -> list[tuple[int, int, float]]:
        return list(self.utterances[["offset", "samples", "gain"]].itertuples(index=False, name=None))

    def waveform(self, utterance: int, start: int = 0, stop: int | None = None) -> np.ndarray:
        offset, samples, gain = self._index[utterance]
        return self.samples[offset : offset + samples][start:stop] * np.float32(gain)

    def tier(self, name: str) -> pd.DataFrame:
        rows = self.intervals[self.intervals["tier"] == name].drop(columns="tier")
        return rows.assign(speaker=self.utterances["speaker"].to_numpy()[rows["utterance"]]).reset_index(drop=True)

    def read_by_all(self) -> np.ndarray:
        """Whether each utterance is one of TIMIT's SA sentences."""
        return self.utterances["name"].str.contains("/SA").to_numpy() & (self.kind == "timit")

    @cached_property
    def phones(self) -> pd.DataFrame:
        """The phones tier, with each phone's word, word_onset_s, position (1, 2, …) and from_end (−1, −2, …).

        A phone outside any word has word −1 and positions 0.
        """
        phones, words = self.tier("phones"), self.tier("words")
        # TIMIT may leave a closure outside its word, so a phone is placed by the middle of the rest of it.
        phones["middle_s"] = (phones["start_s"] + phones["closure_s"] + phones["end_s"]) / 2
        words = words[["utterance", "start_s", "end_s"]].reset_index(names="word")
        words = words.rename(columns={"start_s": "middle_s", "end_s": "word_end_s"}).sort_values("middle_s")
        phones = pd.merge_asof(phones.reset_index().sort_values("middle_s"), words, on="middle_s", by="utterance")
        phones = phones.set_index("index").sort_index().rename_axis(None)
        inside = phones["middle_s"] < phones["word_end_s"]
        phones["word"] = phones["word"].where(inside, -1).astype(int)
        by_word = phones.groupby("word")
        phones["word_onset_s"] = by_word["start_s"].transform("min").where(inside)
        phones["position"] = (by_word.cumcount() + 1) * inside
        phones["from_end"] = -(by_word.cumcount(ascending=False) + 1) * inside
        return phones.drop(columns=["middle_s", "word_end_s"])

    def describe(self) -> dict[str, object]:
        counts = labels.load_facts(self.label_store)
        return {
            "kind": self.kind,
            "root": None if self.synthetic else str(self.root),
            "synthetic": self.synthetic,
            "fingerprint": self.fingerprint,
            "utterances": len(self.utterances),
            "aligned_utterances": counts["aligned_utterances"],
            "speakers": int(self.utterances["speaker"].nunique()),
            "seconds": round(int(self.utterances["samples"].sum()) / SAMPLE_RATE_HZ, 3),
            "phones": counts["phones"],
            "problems": self.problems,
        }


def open_corpus(config: CorpusConfig, unit: Literal["sentences", "syllables"] = "sentences") -> Corpus:
    """`unit` is what a synthetic corpus is made of, if the config names no root."""
    corpus, refusal = read_corpus(config, unit)
    if refusal:
        raise DataError(refusal)
    return corpus


def read_corpus(
    config: CorpusConfig, unit: Literal["sentences", "syllables"] = "sentences"
) -> tuple[Corpus, str | None]:
    """What can be read of it, and the reason if that is too little to use."""
    root = existing("data.root", config.root) if config.root else synthetic_root(config.synthetic, unit)
    alignments = existing("data.alignments", config.alignments) if config.alignments else None
    kind, found, strays = discover(root, alignments, config.reader)

    version = digest([AUDIO_VERSION, *(stamp(utterance.audio) for utterance in found)])
    audio = cached(
        f"audio/{digest([root, *filter(None, [config.reader])])}", version, partial(store.store_audio, found)
    )
    table, problems = store.load_index(audio)
    kept = [found[source] for source in table.pop("source")]

    code = [python_file(config.reader)] if config.reader else []
    files = dict.fromkeys([*code, *(path for utterance in kept for path in utterance.labels)])
    version, read = digest([version, LABELS_VERSION, *map(stamp, files)]), partial(labels.store_labels, kept, table)
    facts = labels.load_facts(
        label_store := cached(f"labels/{digest([root, alignments, config.reader])}", version, read)
    )
    misfits, labelled = facts["problems"], facts["aligned_utterances"] + len(facts["problems"])
    refusal = _refusal(root, problems, len(found), "recordings")
    refusal = refusal or _refusal(alignments or root, misfits, labelled, "alignments")
    if alignments and not labelled:
        refusal = refusal or f"{alignments}: labels no recording in {root}, such as {found[0].audio.stem}."

    table = table.assign(name=[u.name for u in kept], speaker=[u.speaker for u in kept])
    fingerprint = digest([(audio / "fingerprint").read_text(), facts["hash"], table["speaker"].tolist()])
    samples = np.asarray(np.memmap(audio / "samples.int16", "<i2", "r")) if kept else np.empty(0)
    problems = list(dict.fromkeys(problems + misfits + strays))
    return Corpus(kind, root, not config.root, fingerprint, table, label_store, problems, samples), refusal


def _refusal(root: Path, problems: list[str], files: int, what: str) -> str | None:
    if len(problems) <= MAX_BROKEN_SHARE * files:
        return None
    causes = list(dict.fromkeys(problems))
    listed = "".join(f"\n  {problem}" for problem in causes[:5]) + "\n  …" * (len(causes) > 5)
    return f"{root}: {len(problems):,} of {files:,} {what} cannot be used:{listed}"
