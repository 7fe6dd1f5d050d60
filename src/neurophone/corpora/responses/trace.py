"""What every reader of responses gives."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurophone.errors import ConfigError

MICROVOLTS = "µV"


class Trace(NamedTuple):
    """One subject's response, with as much as its file says of it."""

    subject: str
    amplitude_uv: np.ndarray
    times_ms: np.ndarray | None = None
    rate_hz: float | None = None
    language: str | None = None
    unit: str = "as in the file"


class Pick:
    """The user's choice among what one file holds."""

    def __init__(self, path: Path, wanted: Iterable[str]) -> None:
        self.path, self.wanted, self.met = path, {name.casefold() for name in wanted}, set[str]()

    def some(self, names: Iterable[str]) -> list[int]:
        """The places of the names that were picked."""
        folded = [name.casefold() for name in names]
        self.met.update(folded)
        return [place for place, name in enumerate(folded) if name in self.wanted]

    def one(self, what: str, names: Sequence[str]) -> int:
        """The place of the name that was picked, or of the only one there is."""
        if len(places := self.some(names) or range(len(names))) != 1:
            raise ConfigError(f"{self.path} has the {what} {', '.join(names)}. Name one in pick.")
        return places[0]

    def check(self) -> None:
        if absent := self.wanted - self.met:
            raise ConfigError(
                f"pick names {min(absent)}, but {self.path} has {', '.join(sorted(self.met)) or 'no choice'}."
            )
