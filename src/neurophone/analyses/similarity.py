"""How alike are a layer's response and a brainstem's? Correlations, against phase-randomised surrogates."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from dtaidistance import dtw
from scipy.signal import detrend

from neurophone.analyses import Tables
from neurophone.analyses.responses import grand_average
from neurophone.config.humans import SimilarityConfig
from neurophone.errors import ConfigError
from neurophone.seeds import derive_rng
from neurophone.stats.intervals import ALPHA

MAX_SAMPLES = 10_000  # unlimited warping takes their square
SURROGATE_COUNT, WARPED_SURROGATE_COUNT = 499, 39
COLUMNS = ["group", "signal", "from_ms", "to_ms", "r", "p", "r_null", "r_warped", "r_warped_null"]


def similarity(
    signals: Mapping[str, pd.Series],
    first_peak_ms: tuple[float, float],
    recordings: pd.DataFrame,
    config: SimilarityConfig,
) -> Tables:
    """Each signal, indexed by ms and zero in silence, against each group's average.

    Time runs from the first peak: the signal's within `first_peak_ms`, and the group's within `peak_window_ms`.
    `r_null` and `r_warped_null` are the 95th percentiles of phase-randomised surrogates that are aligned the same way.
    """
    rows, traces = [], []
    for group, subjects in recordings.groupby("language"):
        human = grand_average(subjects)
        if (onset := human.loc[config.peak_window_ms[0] : config.peak_window_ms[1]]).empty:
            raise ConfigError(f"peak_window_ms lies outside the recordings of {group}.")
        times_ms = human.index.to_numpy() - onset.idxmax()
        windows_ms = [_select_window(times_ms, window, str(group)) for window in config.windows_ms]
        reach = config.max_warp_ms and max(round(config.max_warp_ms / np.diff(times_ms).mean()), 1)
        human_draws = _draw_aligned(human, config.peak_window_ms, windows_ms, derive_rng(0, "human surrogates"))
        for name, signal in signals.items():
            model_draws = _draw_aligned(signal, first_peak_ms, windows_ms, derive_rng(0, "model surrogates"))
            for window, model, recorded in zip(config.windows_ms, model_draws, human_draws, strict=True):
                rows.append((group, name, *window, *_test_correlation(model, recorded, config.scale, reach)))
            peak_ms = signal.loc[first_peak_ms[0] : first_peak_ms[1]].idxmax()
            aligned = np.interp(times_ms, signal.index - peak_ms, signal, left=0, right=0)
            trace = pd.DataFrame({"time_ms": times_ms, "value": aligned, "recording": human.to_numpy()})
            is_shown = (times_ms >= -10) & (times_ms <= np.max(config.windows_ms))
            traces.append(trace[is_shown].assign(group=group, signal=name))
    return {
        "similarity": pd.DataFrame(rows, columns=COLUMNS),
        "similarity_traces": pd.concat(traces, ignore_index=True),
    }


def _select_window(times_ms: np.ndarray, window_ms: Sequence[float], group: str) -> np.ndarray:
    start_ms, end_ms = window_ms
    selected = times_ms[(times_ms >= start_ms) & (times_ms <= end_ms)]
    if end_ms > times_ms[-1] or not 10 <= len(selected) <= MAX_SAMPLES:
        raise ConfigError(
            f"windows_ms: {start_ms:g} to {end_ms:g} must hold 10 to {MAX_SAMPLES:,} samples, within "
            f"the {times_ms[-1]:.1f} ms that {group} has after its first peak."
        )
    return selected


def _draw_aligned(
    signal: pd.Series, peak_window_ms: Sequence[float], windows_ms: list[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """Return [1 + surrogates, times] for each window: `signal` and its surrogates, each timed from its own peak."""
    first_ms = peak_window_ms[0] + min(0, *(times_ms[0] for times_ms in windows_ms))
    last_ms = peak_window_ms[1] + max(0, *(times_ms[-1] for times_ms in windows_ms))
    signal = signal.loc[first_ms - 1 : last_ms + 1]
    signal_ms, values = signal.index.to_numpy(), signal.to_numpy(float)
    # The transform treats the signal as periodic, so the line between its ends is kept out of it.
    trend = np.linspace(values[0], values[-1], len(values))
    spectrum = np.fft.rfft(values - trend)
    rotations = np.exp(2j * np.pi * rng.random((SURROGATE_COUNT, len(spectrum))))
    rotations[:, 0] = 1
    draws = np.vstack([values, trend + np.fft.irfft(spectrum * rotations, len(values))])
    is_candidate = (signal_ms >= peak_window_ms[0]) & (signal_ms <= peak_window_ms[1])
    peaks_ms = signal_ms[is_candidate][draws[:, is_candidate].argmax(1)]
    return [
        np.stack([np.interp(times_ms + ms, signal_ms, draw, 0, 0) for draw, ms in zip(draws, peaks_ms, strict=True)])
        for times_ms in windows_ms
    ]


def _test_correlation(
    model: np.ndarray, human: np.ndarray, scale: float | None, reach: float | None
) -> tuple[float, ...]:
    """Return r, p, r_null, r_warped and r_warped_null. Row 0 of `model` and of `human` is the observed signal.

    Either signal may be the one that is noise, so each is replaced by its surrogates and the larger p is taken.
    """
    if not (np.ptp(model[0]) and np.ptp(human[0])):
        return (np.nan,) * 5
    model, human = detrend(model), detrend(human)  # two unrelated drifts would correlate
    correlations = np.stack([_correlate_rows(model, human[0]), _correlate_rows(human, model[0])])
    p = (correlations >= correlations[:, :1]).mean(1).max()
    r_null = np.quantile(correlations[:, 1:], 1 - ALPHA, axis=1).max()
    surrogates = slice(1, 1 + WARPED_SURROGATE_COUNT)
    warped = [
        [correlate_warped(draw, human[0], scale, reach) for draw in model[surrogates]],
        [correlate_warped(model[0], draw, scale, reach) for draw in human[surrogates]],
    ]
    r_warped_null = np.quantile(warped, 1 - ALPHA, axis=1, method="weibull").max()
    return correlations[0, 0], p, r_null, correlate_warped(model[0], human[0], scale, reach), r_warped_null


def _correlate_rows(rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
    rows, reference = rows - rows.mean(1, keepdims=True), reference - reference.mean()
    return rows @ reference / (np.linalg.norm(rows, axis=1) * np.linalg.norm(reference)).clip(min=1e-300)


def correlate_warped(model: np.ndarray, human: np.ndarray, scale: float | None, reach: float | None) -> float:
    """Return Pearson's r along the warping path, which shifts by less than `reach` samples. A flat signal gives 0."""
    if not (np.ptp(model) and np.ptp(human)):
        return 0.0
    pair = [model * scale, human] if scale else [(x - x.mean()) / x.std() for x in (model, human)]
    path = np.array(dtw.warping_path_fast(*(np.array(x, float) for x in pair), window=reach))
    return np.corrcoef(model[path[:, 0]], human[path[:, 1]])[0, 1]
