"""Praat's TextGrids, as tiers of labelled intervals."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import parselmouth
from parselmouth.praat import call
from praatio import textgrid

from neurophone.errors import DataError

MAX_MEGABYTES = 200
ROW = re.compile(r"^(-?[\d.]+)\t(.*?)\t(-?[\d.]+)$", re.MULTILINE | re.DOTALL)  # start, label and end, as Praat lists


class Interval(NamedTuple):
    start_s: float
    end_s: float
    label: str
    closure_s: float = 0.0
    """How much of a stop is closure, where the corpus marks that."""


Tiers = dict[str, list[Interval]]


def read_textgrid(path: Path) -> Tiers:
    return read_timed_textgrid(path)[0]


def read_timed_textgrid(path: Path) -> tuple[Tiers, float]:
    """The labelled intervals of each interval tier, and the time at which the grid ends.

    Praat reads it, since praatio drops minus signs and takes half a file for a whole one.
    """
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise DataError(f"{path}: is larger than {MAX_MEGABYTES} MB")
        if not isinstance(grid := parselmouth.read(str(path)), parselmouth.TextGrid):
            raise DataError(f"{path}: holds a {grid.class_name}, not a TextGrid")
        numbers = [n + 1 for n in range(call(grid, "Get number of tiers")) if call(grid, "Is interval tier", n + 1)]
        names = [call(grid, "Get tier name", number) for number in numbers]
        listed = [call(call(grid, "Extract one tier", n), "List", False, 30, False, False) for n in numbers]
    except (parselmouth.PraatError, parselmouth.PraatFatal, OSError, UnicodeError) as error:
        raise DataError(f"{path}: is not a readable TextGrid ({str(error).splitlines()[0].rstrip('.')})") from error
    tiers: Tiers = {}
    for name, rows in zip(names, listed, strict=True):
        intervals = [Interval(float(start), float(end), label.strip()) for start, label, end in ROW.findall(rows)]
        edges = [time_s for interval in intervals for time_s in interval[:2]]
        if backward := [later for earlier, later in pairwise(edges) if later < earlier - 1e-6]:
            raise DataError(f"{path}: intervals of tier {name} overlap at {backward[0]:g} s")
        if name in tiers:
            raise DataError(f"{path}: has two tiers named {name}")
        tiers[name] = [interval for interval in intervals if interval.label]
    return tiers, grid.xmax


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Interval]], duration_s: float) -> None:
    duration_s = float(duration_s)  # praatio would write the repr of a NumPy number
    grid = textgrid.Textgrid(0, duration_s)
    for name, intervals in tiers.items():
        entries = [(float(max(i.start_s, 0)), float(min(i.end_s, duration_s)), i.label) for i in intervals]
        grid.addTier(textgrid.IntervalTier(name, [entry for entry in entries if entry[0] < entry[1]], 0, duration_s))
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)
