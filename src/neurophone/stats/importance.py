"""Which settings of a set of runs go with their result?"""

import numpy as np
import pandas as pd

MIN_RUNS, PERMUTATIONS = 6, 999


def importance(settings: pd.DataFrame, results: pd.Series) -> pd.DataFrame:
    """parameter, share, p: how much of the variance of the results' ranks each setting explains by itself.

    A number may have a trend and a bend, so a best value in the middle counts. The share is adjusted for what as many
    terms explain by chance, and p is from shuffling the results.
    """
    ranks = results.rank().to_numpy() - (len(results) + 1) / 2
    shuffled = np.random.default_rng(0).permuted(np.tile(ranks, (PERMUTATIONS, 1)), axis=1)
    rows = []
    for name, values in settings.items() if len(ranks) >= MIN_RUNS and ranks.any() else ():
        numbers = pd.to_numeric(values, errors="coerce")
        if numbers.notna().all() and numbers.nunique() > 3:
            terms = np.vander(numbers.rank(pct=True), 3)
        else:
            terms = pd.get_dummies(values.astype(str), dtype=float).to_numpy()
        if 1 < terms.shape[1] < len(ranks) - 1:
            explained = ((np.vstack([ranks, shuffled]) @ np.linalg.qr(terms)[0]) ** 2).sum(1) / (ranks @ ranks)
            share = 1 - (1 - explained[0]) * (len(ranks) - 1) / (len(ranks) - terms.shape[1])
            rows.append((name, max(share, 0), (explained >= explained[0] - 1e-12).mean()))
    return pd.DataFrame(rows, columns=["parameter", "share", "p"]).sort_values("share", ascending=False)
