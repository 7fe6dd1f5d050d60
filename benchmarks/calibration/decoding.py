"""Decoding of one recording's epochs, and of a model's layers on held-out speakers."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.calibration.scenario import Scenario
from neurophone.analyses import Tables, stack
from neurophone.analyses.decoding import adjust_cluster_p_values, decode
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.peak_accuracy import estimate_held_out_peak
from neurophone.analyses.tokens import TRAIN_ONLY
from neurophone.config.loading import build
from neurophone.config.runs import EVALUATIONS
from neurophone.reporting.decoding import summarize_decoding
from neurophone.workflows.neural import analyze_epochs, load_epochs

EPOCH_COUNT, CHANNEL_COUNT, SAMPLE_COUNT, CLASS_COUNT = 600, 16, 21, 10
SHAPE = EPOCH_COUNT, CHANNEL_COUNT, SAMPLE_COUNT
DISCRIMINABLE, WINDOW, LEARNED = "classes are discriminable", "a window is measured", "training raised accuracy"
Recording = tuple[np.ndarray, np.ndarray]


def simulate_balanced(rng: np.random.Generator, effect_sd: float = 0.0) -> Recording:
    labels, data = rng.permutation(np.arange(EPOCH_COUNT) % CLASS_COUNT), rng.normal(size=SHAPE)
    data[:, :, 12:15] += rng.normal(0, effect_sd, (CLASS_COUNT, CHANNEL_COUNT, 1))[labels]
    return data, labels


def simulate_unbalanced(rng: np.random.Generator) -> Recording:
    frequencies = 1 / np.arange(1, CLASS_COUNT + 1)
    return rng.lognormal(size=SHAPE), rng.choice(CLASS_COUNT, EPOCH_COUNT, p=frequencies / frequencies.sum())


def simulate_autocorrelated(rng: np.random.Generator) -> Recording:
    data = lfilter([1], [1, -0.9], lfilter([1], [1, -0.8], rng.normal(size=SHAPE), axis=2), axis=0)
    return data, rng.permutation(np.arange(EPOCH_COUNT // 5) % CLASS_COUNT).repeat(5)


def simulate_drift(rng: np.random.Generator) -> Recording:
    progress = np.linspace(-1, 1, EPOCH_COUNT)
    drift = 3 * progress[:, None] * rng.normal(size=CHANNEL_COUNT) + rng.normal(0, 0.1, SHAPE[:2]).cumsum(0)
    logits = 1.5 * progress[:, None] * rng.normal(size=CLASS_COUNT)
    return rng.normal(size=SHAPE) + drift[:, :, None], (logits + rng.gumbel(size=logits.shape)).argmax(1)


def simulate_periodic_labels(rng: np.random.Generator) -> Recording:
    drift = 10 * np.sin(np.linspace(0, np.pi, EPOCH_COUNT))[:, None] * rng.normal(size=CHANNEL_COUNT)
    return rng.normal(size=SHAPE) + drift[:, :, None], np.arange(EPOCH_COUNT) // 20 % 3


@cache
def _build_config() -> Any:
    return build(EVALUATIONS["decoding"], {"analysis": "decoding", "accelerator": "cpu"})


def _list_findings(tables: Tables) -> str:
    return " ".join(summarize_decoding({name: table.assign(step=0) for name, table in tables.items()}).findings)


def run_epochs(
    simulate_recording: Callable[[np.random.Generator], Recording], statements: list[str], rng: np.random.Generator
) -> dict[str, bool]:
    """Go from an MNE file to the report's sentences, under the default settings."""
    data, labels = simulate_recording(rng)
    info, metadata = mne.create_info(CHANNEL_COUNT, 100, "eeg"), pd.DataFrame({"phone": labels})
    with TemporaryDirectory() as directory:
        path, config = Path(directory, "simulated-epo.fif"), _build_config()
        mne.EpochsArray(data, info, tmin=-0.1, metadata=metadata, verbose="error").save(path, verbose="error")
        config.epochs = str(path)
        tables = analyze_epochs(*load_epochs(config), config)
    _, low, high = estimate_held_out_peak(tables["decoding_speakers"])
    outcomes = {
        DISCRIMINABLE: "classes are discriminable" in _list_findings(tables),
        WINDOW: tables["window_replicates"].iloc[0][["start_ms", "end_ms"]].notna().any(),
        "the peak's interval excludes 0.1": not low <= 1 / CLASS_COUNT <= high,
    }
    return {statement: outcomes[statement] for statement in statements}


def run_speakers(
    strengths: Mapping[tuple[str, str], float], statement: str, rng: np.random.Generator
) -> dict[str, bool]:
    """Decode each model and layer of `strengths` on 5 of 12 speakers, who differ in offset, labels and clarity."""
    speakers = np.arange(12).repeat(200)
    labels = (rng.normal(0, 0.5, (12, 4))[speakers] + rng.gumbel(size=(len(speakers), 4))).argmax(1)
    folds = np.where(speakers < 5, 0, TRAIN_ONLY)
    tokens = pd.DataFrame({"label": labels, "unit": speakers, "fold": folds, "scored": "speakers"})
    results, clarity = [], rng.lognormal(0, 0.2, 12)
    for (model, layer), strength in strengths.items():
        data = rng.normal(size=(len(tokens), 8, 7)) + rng.normal(0, 0.5, (12, 8, 1))[speakers]
        data[tokens.index, labels, 2:5] += (strength * clarity * rng.lognormal(0, 0.05, 12))[speakers, None]
        tables = decode(Epochs.from_array(data, np.arange(-20, 41, 10)), tokens)
        keys = {"model": model, "layer": layer, "target": "phone", "lookahead_ms": 0.0}
        results.append({name: table.assign(**keys) for name, table in tables.items()})
    findings = _list_findings(adjust_cluster_p_values(stack(results)))
    return {statement: {DISCRIMINABLE: "classes are discriminable", LEARNED: "Training raised"}[statement] in findings}


def _compare_models(strength: float) -> Callable[[np.random.Generator], dict[str, bool]]:
    controls = {("logmel_context", "logmel_context"): 1.0, ("untrained", "lstm"): 0.5}
    return partial(run_speakers, {("cpc", "lstm"): strength} | controls, LEARNED)


def _compare_layers(strength: float) -> Callable[[np.random.Generator], dict[str, bool]]:
    return partial(run_speakers, {("cpc", "a"): 0.0, ("cpc", "b"): 0.0, ("cpc", "c"): strength}, DISCRIMINABLE)


SCENARIOS = [
    Scenario(
        "decoding",
        "epochs: white noise, balanced labels",
        partial(run_epochs, simulate_balanced, [DISCRIMINABLE, WINDOW, "the peak's interval excludes 0.1"]),
    ),
    *(
        Scenario("decoding", f"epochs: {description}", partial(run_epochs, simulate, [DISCRIMINABLE, WINDOW]))
        for description, simulate in (
            ("log-normal noise, Zipf labels", simulate_unbalanced),
            ("AR(1) of 0.9 over epochs, labels in runs of 5", simulate_autocorrelated),
            ("channels and label frequencies drift", simulate_drift),
            ("curved drift, labels in a fixed cycle", simulate_periodic_labels),
        )
    ),
    Scenario(
        "decoding",
        "epochs: class means of 0.1 SD in 3 of 21 samples",
        partial(run_epochs, partial(simulate_balanced, effect_sd=0.1), [DISCRIMINABLE]),
        {DISCRIMINABLE: 0.9},
    ),
    Scenario("decoding", "5 speakers: three layers without a code", _compare_layers(0.0)),
    Scenario("decoding", "5 speakers: 0.3 SD in one of three layers", _compare_layers(0.3), {DISCRIMINABLE: 0.9}),
    Scenario("decoding", "5 speakers: a code as strong as the context control's", _compare_models(1.0)),
    Scenario("decoding", "5 speakers: a code 1.5 times as strong", _compare_models(1.5), {LEARNED: 0.6}),
]
