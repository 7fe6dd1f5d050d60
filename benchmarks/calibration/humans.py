"""The tests on human brainstem responses, and a layer's similarity to them."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfilt

from benchmarks.calibration.scenario import Scenario
from neurophone.analyses.responses import compare_responses
from neurophone.analyses.similarity import similarity
from neurophone.config.humans import ResponsesConfig, SimilarityConfig
from neurophone.reporting.responses import summarize_responses
from neurophone.reporting.similarity import summarize_similarity

PEAK, SHAPE, BAND = "one group peaks earlier", "the curves differ in shape", "the band at 7 ms excludes 0"
UNWARPED, WARPED = "r exceeds its null", "warped r exceeds its null"
RATE_HZ = 2000


def run_responses(
    subject_counts: tuple[int, int], first_scale: float, delay_ms: float, rng: np.random.Generator
) -> dict[str, bool]:
    """Each subject has a latency (SD 0.5 ms), a gain and AR(1) noise. `first_scale` multiplies English's SDs."""
    time_ms, tables = np.arange(0, 15, 0.25), []
    groups = zip(("English", "Spanish"), subject_counts, (first_scale, 1.0), (0.0, delay_ms), strict=True)
    for language, subject_count, scale, group_delay_ms in groups:
        for subject in range(subject_count):
            # The scale leaves latency alone, whose variance would change the shape of the group's mean.
            from_peak_ms = time_ms - 8 - group_delay_ms - rng.normal(0, 0.5)
            wave = rng.normal(0.4, 0.04 * scale) * np.exp(-(from_peak_ms**2) / 8) * np.cos(from_peak_ms)
            noise = lfilter([0.02 * scale], [1, -0.7], rng.normal(size=len(time_ms)))
            keys = {"language": language, "subject": subject, "time_ms": time_ms}
            tables.append(pd.DataFrame(keys | {"amplitude_uv": wave + noise}))
    results = compare_responses(pd.concat(tables, ignore_index=True), ResponsesConfig())
    findings, band = summarize_responses(results).findings, results["difference"].set_index("time_ms").loc[7.0]
    return {
        PEAK: findings[0].startswith("The "),
        SHAPE: "curves differ in shape" in findings[2],
        BAND: band["ci_low"] > 0 or band["ci_high"] < 0,
    }


def _simulate_noise(time_ms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    band_pass = butter(2, (70, 400), "bandpass", fs=RATE_HZ, output="sos")
    noise = sosfilt(band_pass, rng.normal(size=2 * len(time_ms)))[len(time_ms) :]
    return noise / noise.std()


def _simulate_response(time_ms: np.ndarray, chirp_hz: tuple[float, float]) -> np.ndarray:
    """An onset peak at 0 ms, then a response that follows a gliding F0."""
    phase = 2 * np.pi * np.cumsum(np.interp(time_ms, (0, 150), chirp_hz) * (time_ms > 0)) / RATE_HZ
    return 4 * np.exp(-(time_ms**2) / 2) + (time_ms > 10) * (np.cos(phase) + 0.5 * np.cos(2 * phase))


def run_similarity(model_gain: float, human_gain: float, rng: np.random.Generator) -> dict[str, bool]:
    """Both signals are band-passed noise of unit variance, plus the same response times a gain."""
    time_ms, chirp_hz = np.arange(-10, 170, 1000 / RATE_HZ), (rng.uniform(110, 160), rng.uniform(85, 100))
    model = model_gain * _simulate_response(time_ms - 2, chirp_hz) + _simulate_noise(time_ms, rng)
    human = human_gain * _simulate_response(time_ms - 8, chirp_hz) + _simulate_noise(time_ms, rng)
    return _evaluate_similarity(time_ms, model, human)


def run_drifting_signals(rng: np.random.Generator) -> dict[str, bool]:
    time_ms = np.arange(-10, 170, 1000 / RATE_HZ)
    return _evaluate_similarity(time_ms, *rng.normal(rng.normal(0, 0.2, (2, 1)), 1, (2, len(time_ms))).cumsum(1))


def _evaluate_similarity(time_ms: np.ndarray, model: np.ndarray, human: np.ndarray) -> dict[str, bool]:
    recording = pd.DataFrame({"language": "people", "subject": "mean", "time_ms": time_ms, "amplitude_uv": human})
    config = SimilarityConfig(windows_ms=[[0.0, 130.0]])
    table = similarity({"layer": pd.Series(model, time_ms)}, (0, 5), recording, config)["similarity"]
    return {
        UNWARPED: "which exceeds" in summarize_similarity(table.assign(stimulus="a chirp")).findings[0],
        WARPED: table["r_warped"].item() > table["r_warped_null"].item(),
    }


SCENARIOS = [
    Scenario("responses", "10 + 10 subjects of one population", partial(run_responses, (10, 10), 1.0, 0.0)),
    Scenario("responses", "6 + 14 subjects, the first twice as noisy", partial(run_responses, (6, 14), 2.0, 0.0)),
    Scenario(
        "responses",
        "10 + 10 subjects, 0.9 ms apart",
        partial(run_responses, (10, 10), 1.0, 0.9),
        {PEAK: 0.85, SHAPE: 0.85, BAND: 0.85},
    ),
    Scenario("similarity", "the layer is band-passed noise", partial(run_similarity, 0.0, 5.0)),
    Scenario("similarity", "both are random walks with a trend", run_drifting_signals),
    Scenario("similarity", "the recording is band-passed noise", partial(run_similarity, 5.0, 0.0)),
    Scenario("similarity", "both follow one F0 glide", partial(run_similarity, 2.0, 2.0), {UNWARPED: 0.8, WARPED: 0.8}),
]
