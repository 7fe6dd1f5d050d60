"""The two groups of a comparison."""

import pandas as pd

from neurophone.errors import DataError


def two_groups(languages: pd.Series) -> tuple[str, str]:
    """English first, as in the paper, and otherwise in alphabetical order. Differences are first − second."""
    names = sorted(set(languages), key=lambda name: (name.casefold() != "english", name.casefold()))
    if len(names) != 2:
        raise DataError(f"A comparison needs two languages, but there are {len(names)}: {', '.join(names[:6])}.")
    return names[0], names[1]
