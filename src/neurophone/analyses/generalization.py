"""Temporal generalization: each lag's decoder scored at every lag, and on other kinds of token."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurophone.analyses import Spread, Tables, in_turn, stack
from neurophone.analyses.blocks import assign_blocks, compute_label_frequencies, list_replicates
from neurophone.analyses.contours import Contour, exceeds_noise, measure_contour
from neurophone.analyses.discriminability import Discriminability
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.folds import Fold, build_folds, encode_labels, find_majority_code, select_scored
from neurophone.analyses.positions import by_position
from neurophone.analyses.threads import decoder_map
from neurophone.analyses.tokens import can_decode

LAG_PREFIX = "at_"


def generalize(epochs: Epochs, tokens: pd.DataFrame, c: float | None = None, spread: Spread = in_turn) -> Tables:
    """`generalization`, and `generalization_counts`: each speaker's correct tokens, with a column for each test lag."""
    tokens, lags = encode_labels(assign_blocks(tokens)), epochs.lags_ms
    scored = select_scored(tokens)
    units, names = pd.factorize(scored["unit"], sort=True)
    correct, fold_cs = np.zeros((len(lags), len(names), len(lags)), np.int64), []
    frequencies = compute_label_frequencies(scored, tokens["label_code"].max() + 1)
    chance_hits = np.zeros((len(lags), len(lags)))
    for fold in build_folds(tokens, scored, epochs.frames.device):
        members = torch.tensor(units[fold.test_mask] == np.arange(len(names))[:, None]).to(epochs.frames)
        fold_frequencies = torch.from_numpy(frequencies[fold.test_mask]).to(epochs.frames)
        scores = _score_fold(epochs, fold, members, fold_frequencies, c, spread)
        fold_correct, fold_chance_hits, c_by_lag = zip(*scores, strict=True)
        chance_hits += np.stack(fold_chance_hits)
        correct += np.stack(fold_correct)
        fold_cs.append(c_by_lag)

    totals = np.bincount(units)
    majority = np.bincount(units, scored["label_code"] == find_majority_code(tokens)).astype(int)
    cells = pd.DataFrame(product(lags, lags), columns=["train_lag_ms", "test_lag_ms"])
    cells = cells.assign(accuracy=correct.sum(1).ravel() / totals.sum(), majority=majority.sum() / totals.sum())
    cells["chance"] = chance_hits.ravel() / totals.sum()
    cells = cells.assign(tokens=totals.sum(), c=c or np.exp(np.log(fold_cs).mean(0)).repeat(len(lags)))
    speakers = pd.DataFrame({"speaker": names, "tokens": totals, "majority_correct": majority})
    counts = pd.DataFrame({"train_lag_ms": lags}).merge(speakers, how="cross")
    by_lag = pd.DataFrame(correct.reshape(-1, len(lags)), columns=[f"{LAG_PREFIX}{lag:g}" for lag in lags])
    return {"generalization": cells, "generalization_counts": counts.join(by_lag)}


def _score_fold(
    epochs: Epochs, fold: Fold, members: Tensor, frequencies: Tensor, c: float | None, spread: Spread
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Return each training lag's correct counts, [units, test lags], the counts expected by chance, and its `c`.

    Neighbouring tokens share most frames, so each frame is classified once.
    """
    unique, inverse = epochs.index[fold.test_rows].unique(return_inverse=True)
    frames, truth = epochs.frames[unique], fold.test_labels[:, None]

    def score_lag(lag_index: int) -> tuple[np.ndarray, np.ndarray, float]:
        decoder = fold.fit_decoder(epochs, lag_index, c)
        predicted = decoder.predict(frames).take(inverse)
        correct, chance_hits = members @ (predicted == truth).to(members), frequencies.gather(1, predicted).sum(0)
        return correct.long().cpu().numpy(), chance_hits.cpu().numpy(), decoder.c

    return spread(score_lag, range(len(epochs.lags_ms)), "Generalizing", decoder_map(frames, len(fold.train_rows)))


def generalize_positions(
    epochs: Epochs, positions: Mapping[str, pd.DataFrame], c: float | None = None, spread: Spread = in_turn
) -> Tables:
    """Each position apart, with its mean `onset_ms` from the word's."""
    results = []
    for position, tokens in positions.items():
        onset_ms = 1000 * (tokens["start_s"] - tokens["word_onset_s"]).mean() if "word_onset_s" in tokens else 0.0
        tables = generalize(epochs, tokens, c, spread)
        results.append({name: table.assign(position=position, onset_ms=onset_ms) for name, table in tables.items()})
    return stack(results)


def measure_contours(
    epochs: Epochs, tokens: pd.DataFrame, positions: list[int]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Return `contour_replicates`, and each position's discriminability matrix.

    Discriminability is unbiased for any number of tokens, so every position keeps all of its tokens.
    """
    tokens, tables, matrices_by_position = assign_blocks(tokens), [], {}
    for position, position_tokens in by_position(tokens, positions, equal=False).items():
        matrices = Discriminability(epochs, position_tokens).compute_matrices()
        is_measurable = exceeds_noise(matrices.diagonal(axis1=1, axis2=2))
        contours = [measure_contour(matrix, epochs.lags_ms) if is_measurable else Contour() for matrix in matrices]
        tables.append(list_replicates(tokens).join(pd.DataFrame(contours)).assign(position=position))
        matrices_by_position[position] = matrices[0]
    return pd.concat(tables, ignore_index=True), matrices_by_position


def transfer(
    epochs: Epochs,
    groups: Mapping[str, pd.DataFrame],
    lags: list[int],
    c: float | None = None,
    spread: Spread = in_turn,
) -> pd.DataFrame:
    """Train on one group's tokens and score on each group's, at the same lag and on other speakers."""
    tokens = encode_labels(pd.concat([rows.assign(group=name) for name, rows in groups.items()]))
    scored = select_scored(tokens)
    training = {name: tokens[tokens["group"] == name] for name, rows in groups.items() if can_decode(rows)}
    folds = {name: build_folds(rows, scored, epochs.frames.device) for name, rows in training.items()}

    def score_tokens(job: tuple[str, int]) -> np.ndarray:
        group, lag_index = job
        hits = np.zeros(len(scored), bool)
        for fold in folds[group]:
            predicted = fold.fit_decoder(epochs, lag_index, c).predict(epochs.at(fold.test_rows, lag_index))
            hits[fold.test_mask] = (predicted == fold.test_labels).cpu().numpy()
        return hits

    jobs, tables = list(product(training, lags)), []
    by = decoder_map(epochs.frames, max(map(len, groups.values())))
    for (group, lag_index), hits in zip(jobs, spread(score_tokens, jobs, "Transferring", by), strict=True):
        is_majority = scored["label_code"].to_numpy() == find_majority_code(training[group])
        by_group = pd.DataFrame({"accuracy": hits, "majority": is_majority}).groupby(
            scored["group"].to_numpy(), sort=False
        )
        table = by_group.mean().assign(tokens=by_group.size()).reset_index(names="test_group")
        tables.append(table.assign(train_group=group, lag_ms=epochs.lags_ms[lag_index]))
    return pd.concat(tables, ignore_index=True)
