"""Marks as TextGrids beside their audio: out to Praat, and back in once they are corrected."""

from pathlib import Path

import numpy as np
import soundfile

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.marks import Mark
from neurophone.acoustics.textgrid import Interval, read_textgrid, write_textgrid
from neurophone.errors import DataError

TIER = "periods"


def write_marks(stem: Path, waveform: np.ndarray, marks: list[Mark]) -> None:
    soundfile.write(stem.with_suffix(".wav"), waveform, SAMPLE_RATE_HZ, "FLOAT")
    intervals = [Interval(start_s, end_s, str(period)) for period, start_s, end_s in marks]
    write_textgrid(stem.with_suffix(".TextGrid"), {TIER: intervals}, len(waveform) / SAMPLE_RATE_HZ)


def holds_sound(stem: Path, waveform: np.ndarray) -> bool:
    marked = soundfile.read(audio)[0] if (audio := stem.with_suffix(".wav")).is_file() else np.empty(0)
    return marked.shape == waveform.shape and bool(np.abs(marked - waveform).max() <= 1e-3)


def read_marks(stem: Path, waveform: np.ndarray) -> list[Mark]:
    """The marks in the TextGrid, provided that the audio beside it is this waveform."""
    audio, grid = stem.with_suffix(".wav"), stem.with_suffix(".TextGrid")
    if missing := [path for path in (audio, grid) if not path.is_file()]:
        raise DataError(f"{missing[0]}: is missing. To leave a sound out, keep its files and empty its labels.")
    if not holds_sound(stem, waveform):
        raise DataError(f"{audio}: is not this model's sound. The marks belong to another model, step or stimulus.")
    if (intervals := read_textgrid(grid).get(TIER)) is None:
        raise DataError(f"{grid}: has no interval tier named {TIER}.")
    marks: list[Mark] = []
    for start_s, end_s, label, _ in (interval for interval in intervals if interval.label):
        if not label.isdecimal() or (marks and int(label) <= marks[-1].period):
            raise DataError(
                f"{grid}: {label!r} at {start_s:.4f} s should be 0 for the burst, or a period's number in order."
            )
        marks.append(Mark(int(label), start_s, end_s))
    return marks
