"""What every reader gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from neurophone.acoustics.textgrid import Interval, Tiers
from neurophone.corpora.tables import require_small
from neurophone.errors import DataError

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff", ".au"}
EXTENT = "\0"
"""The name of a tier whose one interval is what the label file takes the whole recording to be."""


@dataclass(frozen=True)
class Utterance:
    name: str
    speaker: str
    audio: Path
    labels: tuple[Path, ...] = ()
    read_labels: Callable[..., Tiers] = dict
    """Takes the label files. Its `phones` and `words` tiers hold speech only, with no silence."""


def extent_of(segments: list[Interval]) -> list[Interval]:
    """Of a label file that marks its silences too."""
    return [Interval(0, max((segment.end_s for segment in segments), default=0), "")]


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def read_segments(path: Path, units_per_s: float, encoding: str, header_end: str | None = None) -> list[Interval]:
    """Lines of start, end and label, as TIMIT and DIMEx100 have them."""
    try:
        lines = [line.strip() for line in require_small(path).read_text(encoding).splitlines()]
    except (UnicodeError, OSError) as error:
        raise DataError(f"{path}: cannot be read as text ({error})") from error
    skip = lines.index(header_end) + 1 if header_end in lines else 0
    segments = []
    for number, line in enumerate(lines[skip:], skip + 1):
        if not line:
            continue
        try:
            start, end, label = line.split(maxsplit=2)
            segment = Interval(float(start) / units_per_s, float(end) / units_per_s, label)
        except ValueError:
            raise DataError(f"{path}, line {number}: expected start, end and label, not {line[:60]!r}") from None
        if not 0 <= segment.start_s <= segment.end_s < math.inf:
            raise DataError(f"{path}, line {number}: {start} to {end} is not a stretch of time")
        segments.append(segment)
    return segments
