"""The folds of a decoding analysis: which tokens train each decoder, and which it is scored on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone.analyses.decoder import Decoder, fit_decoder
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.tokens import TRAIN_ONLY

MAX_SELECTION_GROUPS = 10


@dataclass(frozen=True)
class Fold:
    """Rows index the epochs, and labels are integer codes."""

    train_rows: Tensor
    train_labels: Tensor
    group_sizes: list[int] | None
    """Consecutive groups of `train_rows` that share no unit, or None if there is only one unit."""
    prior_shift: Tensor | None
    """Under cross-validation: by label, the log ratio of its count in all training sets to its count in this one."""
    test_rows: Tensor
    test_labels: Tensor
    test_mask: np.ndarray
    """Which of the scored tokens `test_rows` are."""

    def fit_decoder(self, epochs: Epochs, lag_index: int, c: float | None) -> Decoder:
        """A numeric `c` gives scikit-learn's decoder. None selects `c`, and gives all folds the same class priors.

        A class that is frequent in one fold is rare in the others, so a strongly penalised decoder with the priors of
        its own training set would score below chance.
        """
        decoder = fit_decoder(epochs.at(self.train_rows, lag_index), self.train_labels, c, self.group_sizes)
        if c is None and self.prior_shift is not None:
            return replace(decoder, bias=decoder.bias + self.prior_shift[decoder.classes])
        return decoder


def encode_labels(tokens: pd.DataFrame) -> pd.DataFrame:
    """Add `label_code`, which numbers the labels in sorted order."""
    return tokens.assign(label_code=pd.factorize(tokens["label"], sort=True)[0])


def select_scored(tokens: pd.DataFrame) -> pd.DataFrame:
    return tokens[tokens["fold"] != TRAIN_ONLY]


def find_majority_code(tokens: pd.DataFrame) -> int:
    """Return the most frequent `label_code` of the tokens that train any fold's decoders.

    It is the same for every fold, so balanced labels give 1 / classes under cross-validation too.
    """
    if select_scored(tokens)["fold"].nunique() == 1:
        tokens = tokens[tokens["fold"] == TRAIN_ONLY]
    return int(np.bincount(tokens["label_code"]).argmax())


def build_folds(training: pd.DataFrame, scored: pd.DataFrame, device: torch.device) -> list[Fold]:
    """Return one fold for each `fold` of `scored`, trained on the rows of `training` outside it.

    Both tables have `label_code`, `unit` and `fold`, and an index that names rows of the epochs.
    """

    def to_tensor(values: pd.Series | pd.Index) -> Tensor:
        return torch.tensor(values.to_numpy(), device=device)

    folds, total_counts = [], to_tensor(training["label_code"]).bincount()
    for fold_number in np.unique(scored["fold"]):
        train = training[training["fold"] != fold_number].sort_values("unit", kind="stable")
        test = scored[test_mask := (scored["fold"] == fold_number).to_numpy()]
        unit_indices, units = pd.factorize(train["unit"])
        group_sizes = np.bincount(unit_indices * min(len(units), MAX_SELECTION_GROUPS) // len(units)).tolist()
        train_labels = to_tensor(train["label_code"])
        prior_shift = (total_counts / train_labels.bincount(minlength=len(total_counts))).log()
        fold = Fold(
            train_rows=to_tensor(train.index),
            train_labels=train_labels,
            group_sizes=group_sizes if len(units) > 1 else None,
            prior_shift=prior_shift if scored["fold"].nunique() > 1 else None,
            test_rows=to_tensor(test.index),
            test_labels=to_tensor(test["label_code"]),
            test_mask=test_mask,
        )
        folds.append(fold)
    return folds
