"""The decodable window: a decoder for each lag from phone onset, scored at that lag on held-out speakers."""

import numpy as np
import pandas as pd

from neurophone.analyses import Spread, Tables, in_turn
from neurophone.analyses.blocks import assign_blocks, compute_label_frequencies, list_replicates
from neurophone.analyses.contours import exceeds_noise, measure_window
from neurophone.analyses.discriminability import Discriminability
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.folds import build_folds, encode_labels, find_majority_code, select_scored
from neurophone.analyses.peak_accuracy import compute_held_out_peak
from neurophone.analyses.threads import decoder_map
from neurophone.stats.clusters import compute_cluster_p, run_sign_flip_test
from neurophone.stats.intervals import share_interval


def decode(epochs: Epochs, tokens: pd.DataFrame, c: float | None = None, spread: Spread = in_turn) -> Tables:
    """Return `decoding` by lag, its counts in `decoding_speakers`, `clusters`, `cluster_null`, `window_replicates`.

    `tokens` has label, unit and fold, and an index that names rows of `epochs`. `c=None` selects each penalty.
    """
    tokens = encode_labels(assign_blocks(tokens))
    scored = select_scored(tokens)
    predictions, c_by_lag = _predict_labels(epochs, tokens, scored, c, spread)
    labels, units = scored["label_code"].to_numpy(), scored["unit"].to_numpy()
    hits = pd.DataFrame(predictions == labels[:, None])
    correct, totals = hits.groupby(units).sum(), hits.groupby(units).size()
    majority = pd.Series(labels == find_majority_code(tokens)).groupby(units).sum()
    accuracy, ci_low, ci_high = share_interval(correct.to_numpy(), totals.to_numpy())

    discriminability = Discriminability(epochs, tokens)
    pair_products = discriminability.compute_pair_products()
    curves = discriminability.compute_curves(pair_products)
    is_informative = discriminability.pair_weights.any(1)
    tested_count = int(is_informative[: discriminability.scored_count].sum())
    clusters, null_masses = run_sign_flip_test(pair_products[:, is_informative][:, :, is_informative], tested_count)
    for name, edge in (("from_ms", "first"), ("to_ms", "last")):
        clusters[name] = epochs.lags_ms[clusters.pop(edge).to_numpy(int)]

    frequencies = compute_label_frequencies(scored, tokens["label_code"].max() + 1)
    by_lag = {
        "lag_ms": epochs.lags_ms,
        "accuracy": accuracy,
        "balanced_accuracy": hits.groupby(labels).mean().mean().to_numpy(),
        "majority": majority.sum() / totals.sum(),
        "chance": np.take_along_axis(frequencies, predictions, 1).mean(0, dtype=float),
        "ci_low": ci_low,
        "ci_high": ci_high,
        "tokens": totals.sum(),
        "speakers": len(totals),
        "c": c_by_lag,
        "discriminability": curves[0],
        "p_floor": 1 / len(null_masses),
        "tested_blocks": tested_count,
    }
    if "scored" in tokens:
        by_lag["scored"] = tokens["scored"].iloc[0]
    if "end_s" in tokens:
        by_lag["duration_ms"] = 1000 * (scored["end_s"] - scored["start_s"]).mean()
    by_speaker = pd.DataFrame({"speaker": totals.index, "tokens": totals, "majority_correct": majority})
    by_speaker = by_speaker.merge(pd.Series(epochs.lags_ms, name="lag_ms"), how="cross")
    return {
        "decoding": pd.DataFrame(by_lag),
        "decoding_speakers": by_speaker.assign(correct=correct.to_numpy().ravel()),
        "clusters": clusters,
        "cluster_null": pd.DataFrame({"permutation": range(len(null_masses)), "mass": null_masses}),
        "window_replicates": _tabulate_replicates(curves, hits, tokens, epochs.lags_ms),
    }


def adjust_cluster_p_values(tables: Tables) -> Tables:
    """Replace `cluster_null` by `p_adjusted` in `clusters`, which holds for all the layers of a model together."""
    null_masses = tables["cluster_null"].groupby(["model", "permutation"])["mass"].max()
    clusters = tables["clusters"]
    p_adjusted = [compute_cluster_p(row.mass, null_masses[row.model].to_numpy()) for row in clusters.itertuples()]
    stored = {name: table for name, table in tables.items() if name != "cluster_null"}
    return stored | {"clusters": clusters.assign(p_adjusted=np.array(p_adjusted, float))}


def _predict_labels(
    epochs: Epochs, tokens: pd.DataFrame, scored: pd.DataFrame, c: float | None, spread: Spread
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predicted label codes, [scored tokens, lags], and each lag's `c` as a geometric mean over folds."""
    folds = build_folds(tokens, scored, epochs.frames.device)

    def predict_at_lag(lag_index: int) -> tuple[np.ndarray, float]:
        predictions, fold_cs = np.empty(len(scored), np.int16), []
        for fold in folds:
            decoder = fold.fit_decoder(epochs, lag_index, c)
            predictions[fold.test_mask] = decoder.predict(epochs.at(fold.test_rows, lag_index)).cpu().numpy()
            fold_cs.append(decoder.c)
        return predictions, c or float(np.exp(np.log(fold_cs).mean()))

    lag_indices = range(len(epochs.lags_ms))
    results = spread(predict_at_lag, lag_indices, "Fitting decoders", decoder_map(epochs.frames, len(tokens)))
    predictions, c_by_lag = zip(*results, strict=True)
    return np.stack(predictions, axis=1), np.array(c_by_lag)


def _tabulate_replicates(
    curves: np.ndarray, hits: pd.DataFrame, tokens: pd.DataFrame, lags_ms: np.ndarray
) -> pd.DataFrame:
    """Return the window and the held-out peak accuracy in each jackknife replicate."""
    table = list_replicates(tokens).assign(start_ms=np.nan, end_ms=np.nan, lag_step_ms=np.diff(lags_ms).max(initial=0))
    if exceeds_noise(curves):
        table[["start_ms", "end_ms"]] = [measure_window(curve, lags_ms) for curve in curves]
    by_block = hits.groupby(select_scored(tokens)["block"].cat.codes.to_numpy())
    correct, totals = by_block.sum().to_numpy(), by_block.size().to_numpy()
    block_masks = table["replicate"].to_numpy()[:, None] != np.arange(len(totals)) + 1
    return table.assign(peak_accuracy=[compute_held_out_peak(correct[mask], totals[mask]) for mask in block_masks])
