"""Kaldi's CTM: a line for each phone or word, with its utterance, channel, start, duration and label."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from neurophone.acoustics.textgrid import Interval, Tiers
from neurophone.corpora.phones import NOT_SPEECH, speech_only
from neurophone.corpora.tables import read_text
from neurophone.corpora.utterance import EXTENT
from neurophone.errors import DataError

PLACE = re.compile(r"_[BIES]$")  # in the word: begin, inside, end, single


class Alignments:
    """The files are read once, when the first utterance asks."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.files = files

    @cached_property
    def lines(self) -> dict[str, list[tuple[Path, str, int, str]]] | DataError:
        """By utterance: the file, the tier, and the line's number and text."""
        found = defaultdict(list)
        for path in self.files:
            try:
                lines = [
                    (n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()[:2].strip(";")
                ]
                tier = _tier_of(path, [line for _, line in lines])
            except DataError as error:
                return error
            for number, line in lines:
                found[line.split(maxsplit=1)[0].lower()].append((path, tier, number, line))
        return dict(found)

    def read(self, names: Sequence[str], *_: Path) -> Tiers:
        """`names` are those that the utterance may go by."""
        if isinstance(lines := self.lines, DataError):
            raise lines
        tiers: Tiers = {"phones": [], "words": []}
        for path, tier, number, line in next((lines[name] for name in names if name in lines), []):
            interval, earlier = _interval(path, number, line), tiers[tier][-1:]
            if any(interval.start_s < other.end_s - 0.011 and other.start_s < interval.end_s for other in earlier):
                raise DataError(f"{path}, line {number}: overlaps the line before it")
            tiers[tier].append(interval)
        phones = sorted(tiers["phones"])
        if any(second.start_s == first.start_s < first.end_s for first, second in pairwise(phones)):
            raise DataError(f"{path}: aligns {line.split()[0]} twice, or another CTM does too")
        words = tiers["words"] or _words(phones)
        if phones and PLACE.sub("", phones[-1].label).lower() in NOT_SPEECH:  # then it covers the whole recording
            tiers[EXTENT] = [Interval(0, phones[-1].end_s, "")]
        phones = [phone._replace(label=PLACE.sub("", phone.label)) for phone in phones]
        return speech_only(tiers | {"phones": phones, "words": words})


def _tier_of(path: Path, lines: list[str]) -> str:
    if any(PLACE.search(field) for line in lines[:1000] for field in line.split()[4:5]):
        return "phones"
    if len(named := [tier for tier in ("phones", "words") if tier[:4] in path.name.lower()]) != 1:
        raise DataError(f"{path}: has no _B _I _E _S on its labels, so put phones or words in its name to say which")
    return named[0]


def _interval(path: Path, number: int, line: str) -> Interval:
    try:
        _, _, start, duration, label, *_ = line.split()
        start_s, duration_s = float(start), float(duration)
    except ValueError:
        expected = "utterance, channel, start, duration and label"
        raise DataError(f"{path}, line {number}: expected {expected}, not {line.strip()[:60]!r}") from None
    if not (start_s >= 0 and duration_s >= 0 and start_s + duration_s < math.inf):
        raise DataError(f"{path}, line {number}: {duration} s from {start} is not a stretch of time")
    if label.isdigit():
        raise DataError(f"{path}, line {number}: {label} is a number, not a label; apply Kaldi's int2sym.pl first")
    return Interval(start_s, round(start_s + duration_s, 9), label)


def _words(phones: list[Interval]) -> list[Interval]:
    """From the marks on the phones. Each word is spelled as its phones."""
    words: list[Interval] = []
    for phone in phones:
        label, place = phone.label[:-2], phone.label[-2:]
        if not PLACE.search(place) or label.lower() in NOT_SPEECH:
            continue
        if place in ("_B", "_S") or not words:
            words.append(phone._replace(label=label))
        else:
            words[-1] = words[-1]._replace(end_s=phone.end_s, label=f"{words[-1].label} {label}")
    return words
