"""Blocks of tokens that are statistically independent: the units of sign flips and of the jackknife."""

import numpy as np
import pandas as pd

from neurophone.analyses.tokens import TRAIN_ONLY

MAX_SCORED_BLOCKS, MAX_TRAINING_BLOCKS = 40, 12
MIN_MEAN_BLOCK_SIZE = 8
SUBDIVISIONS = 8


def assign_blocks(tokens: pd.DataFrame) -> pd.DataFrame:
    """Add the categorical column `block`, whose categories are "scored N" followed by "training N".

    A block is one unit (a speaker, a recording or a run of epochs). Units are merged where they are very many or very
    small, and a single unit is subdivided. A subset of the result keeps all the categories.
    """
    if "block" in tokens:
        return tokens
    unit_indices = pd.factorize(tokens["unit"], sort=True)[0]
    if not unit_indices.any():
        unit_indices = SUBDIVISIONS * np.arange(len(tokens)) // len(tokens)
    is_scored = (tokens["fold"] != TRAIN_ONLY).to_numpy()
    codes, categories = np.zeros(len(tokens), int), list[str]()
    for role, mask, limit in (("scored", is_scored, MAX_SCORED_BLOCKS), ("training", ~is_scored, MAX_TRAINING_BLOCKS)):
        if mask.any():
            indices, units = pd.factorize(unit_indices[mask], sort=True)
            block_count = min(len(units), limit, max(mask.sum() // MIN_MEAN_BLOCK_SIZE, 1))
            codes[mask] = len(categories) + indices * block_count // len(units)
            categories += [f"{role} {number + 1}" for number in range(block_count)]
    return tokens.assign(block=pd.Categorical.from_codes(codes, categories))


def list_replicates(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the jackknife replicates: number 0 omits "none", and each further one a "scored" or "training" block."""
    roles = [name.split()[0] for name in tokens["block"].cat.categories]
    return pd.DataFrame({"replicate": range(len(roles) + 1), "omitted": ["none", *roles]})


def count_scored_blocks(tokens: pd.DataFrame) -> int:
    return int(tokens["block"].cat.categories.str.startswith("scored").sum())


def compute_label_frequencies(tokens: pd.DataFrame, class_count: int) -> np.ndarray:
    """Return [tokens, classes]: the frequency of each `label_code` in each token's block."""
    blocks = tokens["block"].cat.codes.to_numpy(int)
    counts = np.zeros((blocks.max() + 1, class_count), np.float32)
    np.add.at(counts, (blocks, tokens["label_code"].to_numpy()), 1)
    return (counts / counts.sum(1, keepdims=True).clip(min=1))[blocks]
