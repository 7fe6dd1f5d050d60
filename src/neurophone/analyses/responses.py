"""Two groups of human brainstem responses: the latency of an onset peak, and the difference between their curves."""

import numpy as np
import pandas as pd
from scipy import stats

from neurophone.acoustics.praat import as_sound, peak_time_s
from neurophone.analyses import Tables
from neurophone.analyses.groups import two_groups
from neurophone.config.humans import ResponsesConfig
from neurophone.errors import ConfigError, DataError
from neurophone.stats.curves import compute_shape_p, estimate_difference, smooth_curves
from neurophone.stats.gamm import fit_gamm

ONSET_MS, PEAK_REACH_MS = 20.0, 2.0
MAX_SUBJECTS = 300
MAX_RESIDUAL_RHO, MAX_KNOTS = 0.2, 160


def compare_responses(recordings: pd.DataFrame, config: ResponsesConfig) -> Tables:
    first, second = two_groups(recordings["language"])
    subjects = recordings.groupby("language")["subject"].nunique()
    if subjects.min() < 2 or subjects.sum() > MAX_SUBJECTS:
        raise DataError(
            f"The test needs two subjects a group, and {MAX_SUBJECTS} at most; there are {subjects.to_dict()}."
        )
    window = config.peak_window_ms or _around_the_grand_peak(recordings, config.polarity)
    by_subject = recordings.groupby(["language", "subject"])
    peaks = by_subject.apply(_peak_ms, window, config.polarity).rename("peak_ms").reset_index()
    found = [peaks.loc[peaks["language"] == name, "peak_ms"].dropna() for name in (first, second)]
    test = stats.ttest_ind(*found, equal_var=False)
    low, high = test.confidence_interval()
    peak_test = {"estimate_ms": found[0].mean() - found[1].mean(), "ci_low": low, "ci_high": high, "t": test.statistic}
    peak_test |= {"df": test.df, "p": test.pvalue, "from_ms": window[0], "to_ms": window[1]}

    rows = recordings[recordings["time_ms"].between(*config.window_ms)] if config.window_ms else recordings
    subject = rows.groupby(["language", "subject"]).ngroup().to_numpy()
    times = rows["time_ms"].nunique()
    if times < 5 or rows["language"].nunique() < 2:
        raise ConfigError(f"window_ms holds {times} samples; the model needs five, of both groups.")
    data = (
        rows["time_ms"].to_numpy(),
        rows["amplitude_uv"].to_numpy(float),
        subject,
        (rows["language"] == second).to_numpy(),
    )
    knots, subject_knots = min(config.knots, times - 1), min(config.subject_knots, times - 1)
    fit = fit_gamm(*data, knots, subject_knots, config.rho)
    # The paper's basis is for a few milliseconds, and cannot follow a whole response.
    while config.rho is None and abs(fit.residual_rho) > MAX_RESIDUAL_RHO and 2 * knots <= min(MAX_KNOTS, times - 1):
        fit = fit_gamm(*data, knots := 2 * knots, subject_knots)
    if abs(fit.residual_rho) > MAX_RESIDUAL_RHO:  # the tests would be too bold, and the bands too narrow
        fit.terms["p"] = fit.smooths["difference_se"] = np.nan
    curves = interpolate_subjects(rows)
    if curves.shape[1] < 5:
        raise DataError(f"The subjects' recordings share {curves.shape[1]} sample times; the test of shape needs five.")
    in_first, shared_ms = curves.index.get_level_values("language") == first, curves.columns.to_numpy()
    smoothed = smooth_curves(shared_ms, curves.to_numpy(), min(knots, len(shared_ms) - 1))
    # The parametric test takes the subjects' smooths as known, and rejects far too often.
    terms = fit.terms.assign(p_parametric=fit.terms["p"])
    terms.loc[terms["term"] == "time by group", "p"] = compute_shape_p(smoothed, in_first)
    difference = pd.DataFrame({"time_ms": shared_ms} | estimate_difference(smoothed, in_first)._asdict())
    groups = {"first": first, "second": second}
    return {
        "responses": recordings,
        "peaks": peaks,
        "peak_test": pd.DataFrame([groups | peak_test]),
        "smooths": fit.smooths.rename(columns={"first": "first_uv", "second": "second_uv"}).assign(**groups),
        "difference": difference,
        "terms": terms.assign(knots=knots, rho=fit.rho, residual_rho=fit.residual_rho),
    }


def interpolate_subjects(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return subjects by time, over the span that all share. They may have been sampled at different times."""
    subjects = dict(iter(recordings.groupby(["language", "subject"])))
    start = max(rows["time_ms"].min() for rows in subjects.values())
    end = min(rows["time_ms"].max() for rows in subjects.values())
    times = next(iter(subjects.values()))["time_ms"]
    times = times[times.between(start, end)].to_numpy()
    amplitudes = [np.interp(times, rows["time_ms"], rows["amplitude_uv"]) for rows in subjects.values()]
    return pd.DataFrame(np.stack(amplitudes), pd.MultiIndex.from_tuples(subjects, names=["language", "subject"]), times)


def grand_average(recordings: pd.DataFrame) -> pd.Series:
    return interpolate_subjects(recordings).mean()


def _around_the_grand_peak(recordings: pd.DataFrame, polarity: str) -> list[float]:
    """Chosen on both groups together, so that it cannot favour a difference between them."""
    onset = grand_average(recordings).loc[0:ONSET_MS]
    if onset.empty:
        raise ConfigError(f"The recordings have nothing from 0 to {ONSET_MS:g} ms. Give onset_ms or peak_window_ms.")
    peak_ms = float(onset.idxmax() if polarity == "positive" else onset.idxmin())
    return [peak_ms - PEAK_REACH_MS, peak_ms + PEAK_REACH_MS]


def _peak_ms(rows: pd.DataFrame, window_ms: list[float], polarity: str) -> float:
    """Nothing if the response is highest at an edge of the window, which is then no peak."""
    times_ms, sign = rows["time_ms"].to_numpy(), 1 if polarity == "positive" else -1
    step_ms = np.ptp(times_ms) / max(len(times_ms) - 1, 1)
    if not step_ms or np.abs(times_ms - times_ms[0] - step_ms * np.arange(len(rows))).max() > step_ms / 4:
        raise DataError(f"Subject {rows.name[1]}'s samples are not evenly spaced in time. Are rows missing?")
    start_ms, end_ms = max(window_ms[0], times_ms[0]), min(window_ms[1], times_ms[-1])
    if end_ms - start_ms < 2 * step_ms:
        raise ConfigError(f"peak_window_ms holds too little of subject {rows.name[1]}'s recording.")
    sound = as_sound(sign * rows["amplitude_uv"].to_numpy(), 1000 / step_ms, times_ms[0] / 1000)
    peak_ms = 1000 * peak_time_s(sound, start_ms / 1000, end_ms / 1000)
    return peak_ms if start_ms + step_ms / 2 < peak_ms < end_ms - step_ms / 2 else np.nan
