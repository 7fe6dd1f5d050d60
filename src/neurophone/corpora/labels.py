"""A corpus's labels, read once into a file. They are loaded only if something needs them."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurophone import SAMPLE_RATE_HZ
from neurophone.corpora.utterance import EXTENT, Utterance
from neurophone.errors import DataError
from neurophone.progress import track

OVERHANG_S = 0.1  # how far labels may run past their audio
ROWS_AT_ONCE = 100_000
ROW = np.dtype(
    {
        "names": ["utterance", "tier", "start_s", "end_s", "label", "closure_s"],
        "formats": ["i8", "i4", "f8", "f8", "i4", "f8"],
    }
)


def store_labels(utterances: list[Utterance], audio: pd.DataFrame, folder: Path) -> None:
    """`audio` is what `store_audio` gave for them."""
    codes: dict[str, int] = defaultdict(count().__next__)
    facts: dict[str, Any] = {"problems": [], "aligned_utterances": 0, "phones": 0, "hash": 0}
    rows, done = _rows(utterances, audio, codes, facts), 0
    with (folder / "rows").open("wb") as file:
        while len(some := np.array(list(islice(rows, ROWS_AT_ONCE)), ROW)):
            file.write(some.data)
            table = _table(some, list(codes)).set_axis(range(done, done := done + len(some)))
            facts["hash"] = (facts["hash"] + int(pd.util.hash_pandas_object(table).sum())) % 2**64
    (folder / "facts.json").write_text(json.dumps(facts))
    (folder / "texts.json").write_text(json.dumps(list(codes)))


def _rows(
    utterances: list[Utterance], audio: pd.DataFrame, codes: dict[str, int], facts: dict[str, Any]
) -> Iterator[tuple]:
    durations_s, audible_s = (audio[column].to_numpy() / SAMPLE_RATE_HZ for column in ("samples", "end"))
    for index, utterance in enumerate(track(utterances, "Reading labels")):
        try:
            tiers = utterance.read_labels(*utterance.labels) if utterance.labels else {}
        except DataError as error:
            facts["problems"].append(str(error))
            continue
        extent_s = tiers.pop(EXTENT)[0].end_s if EXTENT in tiers else np.inf
        end_s = max((i.end_s for intervals in tiers.values() for i in intervals), default=0)
        if (long := end_s > durations_s[index] + OVERHANG_S) or extent_s < 0.8 * audible_s[index] - 0.5:
            ends = f"runs to {end_s if long else extent_s:.2f} s, but its audio ends at {durations_s[index]:.2f} s"
            facts["problems"].append(f"{utterance.labels[0]}: {ends} ({utterance.audio.name})")
            continue
        facts["aligned_utterances"] += any(tiers.values())
        facts["phones"] += len(tiers.get("phones", ()))
        for tier, intervals in tiers.items():
            yield from (
                (index, codes[tier], i.start_s, i.end_s, codes[i.label], i.closure_s) for i in sorted(intervals)
            )


def _table(rows: np.ndarray, texts: list[str]) -> pd.DataFrame:
    words = pd.array(texts, dtype="str")
    return pd.DataFrame(rows).assign(tier=words.take(rows["tier"]), label=words.take(rows["label"]))


def load_facts(folder: Path) -> dict[str, Any]:
    """problems, aligned_utterances, phones, and a hash of the content"""
    return json.loads((folder / "facts.json").read_text())


def load_intervals(folder: Path, utterances: range) -> pd.DataFrame:
    rows = np.memmap(folder / "rows", ROW, "r") if (folder / "rows").stat().st_size else np.empty(0, ROW)
    first, end = (bisect_left(rows["utterance"], edge) for edge in (utterances.start, utterances.stop))
    return _table(np.array(rows[first:end]), json.loads((folder / "texts.json").read_text()))
