"""Contours at the paper's fixed accuracies, for `contours=paper`. They grow with a code's accuracy."""

import numpy as np
import pandas as pd

from neurophone.analyses.contours import measure_threshold_contour
from neurophone.analyses.generalization import LAG_PREFIX


def get_paper_threshold(model: str) -> float:
    return 0.2 if model == "logmel" else 0.4


def measure_paper_contours(counts: pd.DataFrame) -> pd.DataFrame:
    """Return `contour_replicates` from `generalization_counts`. Each replicate omits one scored speaker."""
    speakers, rows = sorted(set(counts["speaker"])), []
    for (model, layer, position), table in counts.groupby(["model", "layer", "position"], sort=False):
        lags_ms = np.unique(table["train_lag_ms"])
        by_speaker = table.groupby("speaker")
        correct = {speaker: values.filter(like=LAG_PREFIX).to_numpy() for speaker, values in by_speaker}
        token_counts, total_correct = by_speaker["tokens"].first(), sum(correct.values())
        for replicate, speaker in enumerate([None, *speakers]):
            token_count = max(token_counts.sum() - token_counts.get(speaker, 0), 1)
            accuracy = (total_correct - correct.get(speaker, 0)) / token_count
            contour = measure_threshold_contour(accuracy, lags_ms, get_paper_threshold(str(model)))
            keys = {"replicate": replicate, "omitted": "scored" if replicate else "none"}
            rows.append(keys | contour._asdict() | {"position": position, "model": model, "layer": layer})
    return pd.DataFrame(rows)
