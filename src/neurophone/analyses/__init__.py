"""Arrays go in and tidy tables come out. Nothing here knows of Lightning or W&B."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import pandas as pd

from neurophone.progress import track

Tables = dict[str, pd.DataFrame]
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


class Spread(Protocol):
    """A `map` that may share its jobs among processes. Each does its share `by` a map, and gets all the results."""

    def __call__[Job, Result](
        self, work: Callable[[Job], Result], jobs: Sequence[Job], description: str, by: Map = map
    ) -> list[Result]: ...


def in_turn[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, by: Map = map
) -> list[Result]:
    return list(track(by(work, jobs), description, len(jobs)))


def stack(results: Sequence[Tables]) -> Tables:
    """Join the tables of the same name."""
    names = dict.fromkeys(name for tables in results for name in tables)
    return {name: pd.concat([t[name] for t in results if name in t], ignore_index=True) for name in names}
