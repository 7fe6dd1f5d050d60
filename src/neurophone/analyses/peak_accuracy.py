"""Peak accuracy without selection bias, and the test of whether training raised it."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from neurophone.stats.intervals import Estimate, jackknife

LEARNING_CONTROLS = ("untrained", "logmel_context")
SMALLEST_ACCURACY_GAIN = 0.01


def compute_held_out_peak(correct: np.ndarray, token_counts: np.ndarray) -> float:
    """Return the accuracy with each speaker scored at the columns of `correct` that are best for the other speakers.

    Columns within a standard error of the best share the weight. A single best column would jump between near ties,
    and inflate the jackknife's variance.
    """
    if len(correct) < 2:
        return np.nan
    other_correct, other_tokens = correct.sum(0) - correct, (token_counts.sum() - token_counts)[:, None]
    best = other_correct.max(1, keepdims=True)
    standard_error = np.sqrt(best * (1 - best / other_tokens)).clip(min=1e-3)
    return (softmax(other_correct / standard_error, axis=1) * correct).sum() / token_counts.sum()


def estimate_held_out_peak(by_speaker: pd.DataFrame) -> Estimate:
    """Estimate one model's peak over layers and lags from `decoding_speakers`. The jackknife repeats the selection."""
    correct, token_counts = _pivot_counts(by_speaker)
    value, low, high = jackknife(lambda kept: compute_held_out_peak(correct[kept], token_counts[kept]), len(correct))
    return Estimate(value, low.clip(0, 1), high.clip(0, 1))


def compare_with_controls(by_speaker: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return control, difference, ci_low, ci_high: `model`'s held-out peak minus each control's, paired by speaker."""
    correct, token_counts = _pivot_counts(by_speaker[by_speaker["model"] == model])

    def estimate_difference(control: str) -> Estimate:
        control_correct = _pivot_counts(by_speaker[by_speaker["model"] == control])[0]

        def compute_difference(kept: np.ndarray) -> float:
            peaks = [compute_held_out_peak(counts[kept], token_counts[kept]) for counts in (correct, control_correct)]
            return peaks[0] - peaks[1]

        return jackknife(compute_difference, len(correct))

    controls = [name for name in LEARNING_CONTROLS if name in set(by_speaker["model"])]
    rows = [(control, *map(float, estimate_difference(control))) for control in controls]
    return pd.DataFrame(rows, columns=["control", "difference", "ci_low", "ci_high"])


def _pivot_counts(by_speaker: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    correct = by_speaker.pivot_table("correct", "speaker", ["layer", "lag_ms"]).to_numpy()
    return correct, by_speaker.groupby("speaker")["tokens"].first().to_numpy()
