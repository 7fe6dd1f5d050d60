"""Tokens grouped by where they stand: their position in the word, or their neighbours."""

from collections.abc import Sequence

import pandas as pd

from neurophone.analyses.tokens import can_decode
from neurophone.errors import DataError
from neurophone.seeds import derive_rng

CONTEXTS = 4


def by_position(tokens: pd.DataFrame, positions: Sequence[int], equal: bool) -> dict[str, pd.DataFrame]:
    """p1, p2, … from the word's start and p-1, p-2, … from its end. Tokens that have no positions form one group."""
    if not positions or "position" not in tokens or not tokens["position"].any():
        return {"all": tokens}
    groups = {
        f"p{n}": tokens[tokens.get("position" if n > 0 else "from_end", tokens["position"]) == n] for n in positions
    }
    if not (groups := _usable(groups, equal)):
        raise DataError("No position in the word has enough tokens to decode. positions=[] takes them all together.")
    return groups


def by_context(tokens: pd.DataFrame, equal: bool) -> dict[str, pd.DataFrame]:
    """Vowels, by the manner of the phones on both sides, in the commonest such contexts (Liu et al. 2024)."""
    if "context" not in tokens:
        return {}
    commonest = tokens["context"].value_counts().index[:CONTEXTS]
    return _usable({name: tokens[tokens["context"] == name] for name in commonest}, equal)


def _usable(groups: dict[str, pd.DataFrame], equal: bool) -> dict[str, pd.DataFrame]:
    """With `equal`, each fold has as many tokens in every group, since more tokens would make a larger contour."""
    groups = {name: rows for name, rows in groups.items() if can_decode(rows)}
    if not (equal and groups):
        return groups
    fewest = pd.DataFrame([rows["fold"].value_counts() for rows in groups.values()]).fillna(0).min()
    for name, rows in groups.items():
        rows = rows.iloc[derive_rng(0, "equal", name).permutation(len(rows))]
        groups[name] = rows[rows.groupby("fold").cumcount() < rows["fold"].map(fewest)].sort_index()
    return {name: rows for name, rows in groups.items() if can_decode(rows)}
