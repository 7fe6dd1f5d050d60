"""The brainstem verdict, on simulated latencies and on critics that respond to the stimulus. Also encoding."""

from functools import cache, partial

import numpy as np
import pandas as pd
import torch

from benchmarks.calibration.scenario import Scenario
from neurophone import SAMPLE_RATE_HZ
from neurophone.analyses import in_turn
from neurophone.analyses.contrasts import compare
from neurophone.analyses.encoding import encoding, varied_syllables
from neurophone.callbacks.base import Subject
from neurophone.callbacks.latency import PeakLatency
from neurophone.config.analyses import LatencyConfig
from neurophone.config.models import WaveGANConfig
from neurophone.models.layers import Layer, TimeAxis
from neurophone.models.wavegan import WaveGAN
from neurophone.reporting.contrasts import verdict
from neurophone.workflows.networks import seeded
from tests.simulated import latencies

DIFFERENCE = "one group peaks earlier"
CORRELATION = "the interval of F0's r excludes 0"


def _evaluate_latencies(latency: pd.DataFrame) -> dict[str, bool]:
    sentence = verdict(compare(latency[latency["rectified"]])["networks"])
    return {DIFFERENCE: not sentence.startswith(("Inconclusive", "No verdict"))}


def run_table(effect_ms: float, periods: tuple[int, ...], rng: np.random.Generator) -> dict[str, bool]:
    return _evaluate_latencies(latencies(rng, 5, effect_ms, periods))


def run_unequal_groups(rng: np.random.Generator) -> dict[str, bool]:
    table = latencies(rng, 6).query("language == 'Spanish' or replication <= 4")
    scale = np.where(table["language"] == "English", 2, 1)
    return _evaluate_latencies(table.assign(latency_ms=table["latency_ms"] * scale))


@cache
def _build_measurement() -> PeakLatency:
    return PeakLatency(LatencyConfig(recovery=None), Subject("wavegan", _build_critic(0), None))


def _build_critic(seed: int) -> WaveGAN:
    return seeded(seed, lambda: WaveGAN(WaveGANConfig(width=16, layers=2, frames=1))).requires_grad_(False)


def run_critics(shared_amplitude: float, tuning: float, rng: np.random.Generator) -> dict[str, bool]:
    """The groups' filters share a component of opposite sign, as after training on corpora of opposite polarity.

    The Spanish filters also get a 150 Hz component of amplitude `tuning`.
    """
    taps, tables = np.arange(25), []
    for language, sign in (("English", 1), ("Spanish", -1)):
        for replication in range(5):
            model = _build_critic(int(rng.integers(2**31)))
            filters = np.tile(shared_amplitude * np.cos(2 * np.pi * 1000 * taps / SAMPLE_RATE_HZ), (16, 1))
            if language == "Spanish":
                filters += tuning * np.cos(2 * np.pi * (150 * taps / SAMPLE_RATE_HZ + rng.random((16, 1))))
            model.critic.convs[0].weight[:, :, 0] += sign * torch.from_numpy(filters)
            latency = _build_measurement().measure(model, torch.device("cpu"), in_turn)["latency"]
            tables.append(latency.assign(language=language, replication=replication))
    return _evaluate_latencies(pd.concat(tables))


@cache
def _synthesize_syllables() -> np.ndarray:
    return varied_syllables(400, np.random.default_rng(0))[:, :4800]


def run_encoding(is_related: bool, rng: np.random.Generator) -> dict[str, bool]:
    """The layer is a rectified, noisy copy at 1 kHz of each of 24 syllables, or of another syllable."""
    waveforms, others = rng.choice(_synthesize_syllables(), (2, 24), replace=False)
    frames = np.abs(waveforms if is_related else others).reshape(24, -1, 16).mean(2, keepdims=True)
    layer = Layer(torch.from_numpy(frames + rng.normal(0, 0.002, frames.shape)), TimeAxis(16, 7.5))
    row = encoding(waveforms, {"layer": layer}).set_index("property").loc["f0_hz"]
    return {CORRELATION: row["ci_low"] > 0 or row["ci_high"] < 0}


SCENARIOS = [
    Scenario("contrasts", "5 + 5 networks that differ only at the burst", partial(run_table, 2.0, (0,))),
    Scenario("contrasts", "4 + 6 networks, the first twice as variable", run_unequal_groups),
    Scenario("contrasts", "5 + 5 networks, 0.9 ms in one period", partial(run_table, 0.9, (4,)), {DIFFERENCE: 0.6}),
    Scenario("contrasts", "5 + 5 networks, 0.9 ms in four", partial(run_table, 0.9, (2, 4, 5, 7)), {DIFFERENCE: 0.95}),
    Scenario("latency", "5 + 5 critics of opposite polarity", partial(run_critics, 0.05, 0.0)),
    Scenario("latency", "5 + 5 critics, one group tuned to 150 Hz", partial(run_critics, 0.0, 0.06), {DIFFERENCE: 0.8}),
    Scenario("encoding", "24 syllables: a layer that follows others", partial(run_encoding, False)),
    Scenario(
        "encoding", "24 syllables: a layer that follows the envelope", partial(run_encoding, True), {CORRELATION: 0.6}
    ),
]
