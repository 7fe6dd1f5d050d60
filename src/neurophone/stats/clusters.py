"""Cluster permutation tests over time (Maris & Oostenveld 2007)."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from neurophone.stats.permutation import enumerate_signs

CLUSTER_FORMING_Z = 1.645


class ClusterTest(NamedTuple):
    clusters: pd.DataFrame
    """first, last, mass and a one-sided p. A cluster's edges are not onsets."""
    null_masses: np.ndarray
    """The largest mass under each permutation. One over its length is the smallest possible p."""


def run_sign_flip_test(pair_products: np.ndarray, scored_count: int) -> ClusterTest:
    """Test a sum of products between independent blocks, by flipping the signs of the first `scored_count` blocks.

    `pair_products` is [times, blocks, blocks], with a zero diagonal. A flip changes all the products of its block
    together, so the test is exact although the products share data.
    """
    if scored_count == 0:
        return find_clusters(np.zeros((1, 1)), np.zeros((1, 1), bool))
    # The remaining blocks keep their signs, so they act as one.
    boundaries = np.arange(min(scored_count + 1, pair_products.shape[1]))
    products = np.add.reduceat(np.add.reduceat(pair_products, boundaries, axis=1), boundaries, axis=2)
    # Flipping all blocks changes no product, so the last block is left positive.
    signs = np.pad(enumerate_signs(len(boundaries) - 1), ((0, 0), (0, 1)), constant_values=1)
    statistics = np.stack([((signs @ matrix) * signs).sum(1) for matrix in products], axis=1)
    null_sd = np.sqrt(2 * np.square(products).sum((1, 2)))
    return find_clusters(statistics, statistics > CLUSTER_FORMING_Z * null_sd)


def find_clusters(statistics: np.ndarray, is_above: np.ndarray) -> ClusterTest:
    """Test each run of `is_above`. Both arrays are [permutations, times], with the observed data first."""
    total = np.where(is_above, statistics, 0).cumsum(1)
    running_mass = total - np.maximum.accumulate(np.where(is_above, 0, total), axis=1)
    null_masses, rows = running_mass.max(1), []
    for start, stop in np.flatnonzero(np.diff(is_above[0], prepend=False, append=False)).reshape(-1, 2):
        mass = running_mass[0, stop - 1]
        rows.append((start, stop - 1, mass, compute_cluster_p(mass, null_masses)))
    return ClusterTest(pd.DataFrame(rows, columns=["first", "last", "mass", "p"]), null_masses)


def compute_cluster_p(mass: float, null_masses: np.ndarray) -> float:
    return float((null_masses >= mass * (1 - 1e-9)).mean())
