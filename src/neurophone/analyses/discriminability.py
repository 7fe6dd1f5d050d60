"""Discriminability: the cross-validated Mahalanobis variance between class means (Walther et al. 2016).

It is a mean of products between the class means of two different blocks, at least one of them scored. Its expectation
is zero without a code, and proportional to the square of a code's amplitude whatever the number of tokens. It involves
no decoder, and hence no penalty.
"""

import math

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from neurophone.analyses.blocks import assign_blocks, count_scored_blocks
from neurophone.analyses.epochs import Epochs

COVARIANCE_LAG_COUNT = 7
MIN_SHRINKAGE = 1e-3
MAX_CHUNK_BYTES = 1e9


class Discriminability:
    """Whitened class sums of each block, after removing the block's mean and its quadratic drift."""

    def __init__(self, epochs: Epochs, tokens: pd.DataFrame) -> None:
        tokens = assign_blocks(tokens)
        labels, classes = pd.factorize(tokens["label"], sort=True)
        blocks = tokens["block"].cat.codes.to_numpy(int)
        self.epochs, self.scored_count = epochs, count_scored_blocks(tokens)
        self.shape = len(tokens["block"].cat.categories), len(classes)
        cells = blocks * len(classes) + labels
        cell_sizes = np.bincount(cells, minlength=math.prod(self.shape))
        block_sizes = np.bincount(blocks, minlength=self.shape[0])

        drifts = _build_drift_regressors(tokens, blocks, block_sizes)

        order, device = cells.argsort(kind="stable"), epochs.frames.device
        self.rows = torch.tensor(tokens.index.to_numpy()[order], device=device)
        self.cells = torch.tensor(cells[order], device=device)
        self.cell_offsets = torch.tensor(cell_sizes.cumsum() - cell_sizes, device=device)
        self.cell_sizes = torch.tensor(cell_sizes).to(epochs.frames).view(*self.shape, 1)
        self.drifts = torch.tensor(drifts[:, order]).to(epochs.frames).contiguous()
        cell_drifts = np.stack([np.bincount(cells, drift, len(cell_sizes)) for drift in drifts], axis=1)
        self.cell_drifts = torch.tensor(cell_drifts).to(epochs.frames).view(*self.shape, -1)
        self.class_scale = (self.cell_sizes.sum(0) / len(tokens)).rsqrt()

        # A block with one class has no contrast between classes. The mean and the drift take three degrees of freedom.
        has_contrast = (cell_sizes.reshape(self.shape) > 0).sum(1) > 1
        block_weights = (block_sizes - 3.0).clip(min=0) * has_contrast
        self.has_contrast = torch.tensor(block_weights > 0).to(epochs.frames).view(-1, 1, 1)
        is_scored = np.arange(self.shape[0]) < self.scored_count
        self.is_pair = (is_scored[:, None] | is_scored) & ~np.eye(self.shape[0], dtype=bool)
        self.pair_weights = self.is_pair * np.outer(block_weights, block_weights)
        self.whitening = self._compute_whitening()

    def compute_pair_products(self) -> np.ndarray:
        """Return [lags, blocks, blocks]: each pair's term of the discriminability at each lag."""
        products = []
        for lag_index in range(len(self.epochs.lags_ms)):
            sums = self._compute_class_sums(lag_index, self.whitening)
            products.append(sums @ sums.T)
        return _normalize_totals(torch.stack(products).double().cpu().numpy() * self.is_pair, self.pair_weights.sum())

    def compute_curves(self, pair_products: np.ndarray) -> np.ndarray:
        """Return [replicates, lags] from the result of `compute_pair_products`."""
        return self._compute_replicates(self.pair_weights.sum() * pair_products.sum(2).T)

    def compute_matrices(self) -> np.ndarray:
        """Return [replicates, lags, lags]: the products between the class means at two lags."""
        lag_count, terms = len(self.epochs.lags_ms), torch.zeros(())
        chunk_count = math.ceil(lag_count * math.prod(self.shape) * self.whitening[0].nbytes / MAX_CHUNK_BYTES)
        for whitening in self.whitening.tensor_split(chunk_count, dim=1):
            sums = torch.stack([self._compute_class_sums(index, whitening) for index in range(lag_count)], dim=1)
            scored_total, total = sums[: self.scored_count].sum(0), sums.sum(0)
            products = [
                block_sums @ (total - block_sums if block_index < self.scored_count else scored_total).T
                for block_index, block_sums in enumerate(sums)
            ]
            terms = terms + torch.stack(products).double().cpu()
        return self._compute_replicates(((terms + terms.mT) / 2).numpy())

    def _compute_replicates(self, terms: np.ndarray) -> np.ndarray:
        """`terms` is [blocks, …], summed over each block's partners. Every pair occurs in two of its rows."""
        block_weights = self.pair_weights.sum(1)
        totals = terms.sum(0) - 2 * np.concatenate([np.zeros_like(terms[:1]), terms])
        weights = block_weights.sum() - 2 * np.append(0, block_weights)
        return _normalize_totals(totals.T, weights).T

    def _sum_cells(self, lag_index: int) -> Tensor:
        frame_indices = self.epochs.index[self.rows, lag_index]
        return F.embedding_bag(frame_indices, self.epochs.frames, self.cell_offsets, mode="sum").view(*self.shape, -1)

    def _compute_class_sums(self, lag_index: int, whitening: Tensor) -> Tensor:
        """Return [blocks, classes × whitened features]."""
        sums, frame_indices = self._sum_cells(lag_index), self.epochs.index[self.rows, lag_index]
        block_offsets = self.cell_offsets[:: self.shape[1]]
        coefficients = [
            F.embedding_bag(frame_indices, self.epochs.frames, block_offsets, mode="sum", per_sample_weights=drift)
            for drift in self.drifts
        ]
        means = sums.sum(1, keepdim=True) / self.cell_sizes.sum(1, keepdim=True).clamp_min(1)
        residuals = sums - self.cell_sizes * means - self.cell_drifts @ torch.stack(coefficients, dim=1)
        return ((residuals * (self.class_scale * self.has_contrast)) @ whitening).flatten(1)

    def _compute_whitening(self) -> Tensor:
        """Whiten by the covariance within each block's classes, pooled over lags and shrunk toward the diagonal.

        This covariance does not contain the code, and does not depend on the sign of any block's class sums.
        """
        last_index = len(self.epochs.lags_ms) - 1
        lag_indices = np.unique(np.linspace(0, last_index, COVARIANCE_LAG_COUNT).round().astype(int)).tolist()
        scatter = variance = mean_square = self.epochs.frames.new_zeros((), dtype=torch.float64)
        for lag_index in lag_indices:
            features = self.epochs.at(self.rows, lag_index)
            cell_means = (self._sum_cells(lag_index) / self.cell_sizes.clamp_min(1)).flatten(0, 1)
            mean = features.mean(0)
            residuals = features.sub_(cell_means.index_select(0, self.cells))
            lag_scatter = (residuals.T @ residuals).double()
            between = self.cell_sizes.flatten() @ (cell_means - mean).square()
            scatter, mean_square = scatter + lag_scatter, mean_square + mean.square() / len(lag_indices)
            variance = variance + (lag_scatter.diagonal() + between) / (len(features) * len(lag_indices))
        degrees_of_freedom = len(lag_indices) * (len(self.rows) - int(self.cell_sizes.count_nonzero()))
        shrinkage = max(len(scatter) / (len(scatter) + degrees_of_freedom), MIN_SHRINKAGE)
        # A constant feature has only rounding error for a variance, and gets a scale of zero.
        scale = torch.where(variance > 1e-9 * mean_square, variance.rsqrt(), 0)
        eigenvalues, rotation = torch.linalg.eigh(scatter * scale * scale[:, None] / max(degrees_of_freedom, 1))
        gains = ((1 - shrinkage) * eigenvalues.clamp_min(0) + shrinkage).rsqrt()
        return (scale[:, None] * rotation * gains).to(self.epochs.frames)


def _build_drift_regressors(tokens: pd.DataFrame, blocks: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """Return [2, tokens]: the linear and the quadratic polynomial of token order, orthonormal within each block."""
    ranks = tokens.get("event_sample", tokens.index.to_series()).groupby(blocks).rank(method="first").to_numpy()
    linear = ranks - (block_sizes[blocks] + 1) / 2
    quadratic = linear**2 - (block_sizes[blocks] ** 2 - 1) / 12
    return np.stack([x / np.sqrt(np.bincount(blocks, x**2))[blocks].clip(min=1e-9) for x in (linear, quadratic)])


def _normalize_totals(totals: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """The result is NaN where no pair of blocks has any weight."""
    return totals / np.where(weights > 0.5, weights, np.nan)
