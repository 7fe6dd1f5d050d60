"""The verdicts about training runs: held-out prediction, mode collapse, and which parameters mattered."""

from functools import cache, partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

from benchmarks.calibration.scenario import Scenario
from neurophone.analyses.diversity import diversity
from neurophone.analyses.encoding import varied_syllables
from neurophone.analyses.prediction import add_verdict, held_out_loss
from neurophone.callbacks.base import Subject
from neurophone.config.commands import train_config
from neurophone.corpora.split import split
from neurophone.models.cpc import CPC
from neurophone.reporting.comparison import Objective, present
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.networks import seeded
from neurophone.workflows.train import train

LEARNED, COLLAPSED, MATTERED = "it has learned to predict", "the generator collapsed", "a parameter mattered"
WINDOW_SAMPLES = 4800


@cache
def _train_cpc() -> Subject:
    settings = {"model.width": 16, "model.context_width": 32, "model.feedforward_width": 32, "callbacks": None}
    settings |= {"data.window_samples": WINDOW_SAMPLES, "trainer.max_steps": 300, "wandb.mode": "disabled"}
    with TemporaryDirectory() as directory:
        return load_subject(str(train(train_config("cpc", settings | {"output": directory})).path))[0]


def run_prediction(is_trained: bool, rng: np.random.Generator) -> dict[str, bool]:
    """Score eight random held-out clips of synthetic speech."""
    subject = _train_cpc()
    model = subject.model if is_trained else seeded(int(rng.integers(2**31)), lambda: CPC(subject.model.config))
    held_out = np.flatnonzero(split(subject.corpus.utterances, subject.data)["part"] != "train")
    data = subject.corpus, rng.choice(held_out, 8, replace=False), 32, WINDOW_SAMPLES
    untrained_losses = held_out_loss(subject.build_untrained(torch.device("cpu")), *data)["loss"].to_numpy()
    return {LEARNED: add_verdict(held_out_loss(model.eval(), *data), untrained_losses)["learned"].iloc[0]}


@cache
def _synthesize_syllables() -> np.ndarray:
    return varied_syllables(300, np.random.default_rng(0))


def run_diversity(mode_count: int, rng: np.random.Generator) -> dict[str, bool]:
    """The generator repeats `mode_count` syllables, with noise."""
    syllables = _synthesize_syllables()
    generated = rng.choice(rng.choice(syllables, mode_count), 64) + rng.normal(0, 0.01, (64, syllables.shape[1]))
    table = diversity(torch.from_numpy(generated).float(), torch.from_numpy(rng.choice(syllables, 64)))
    return {COLLAPSED: table["collapsed"].item()}


def run_sweep(effect_sd: float, rng: np.random.Generator) -> dict[str, bool]:
    """The result of 20 runs is unit noise, plus `effect_sd` times the first of four parameters."""
    settings, names = rng.normal(size=(20, 4)), [f"trial-{index}" for index in range(20)]
    runs = pd.DataFrame({"run": names, "state": "finished", "trained_steps": 1, "data": "simulated"})
    runs["decoding/peak_accuracy"] = effect_sd * settings[:, 0] + rng.normal(size=20)
    differences = pd.DataFrame(settings, columns=list("abcd")).astype(str).assign(run=names)
    tables = {
        "runs": runs,
        "differences": differences.melt("run", var_name="key", value_name="setting"),
        "curves": pd.DataFrame(columns=["run", "metric"]),
    }
    section = present(tables, Objective("decoding/peak_accuracy", "maximize"), pd.DataFrame({"data": "same"}, names))
    return {MATTERED: any(finding.startswith("What mattered") for finding in section.findings)}


SCENARIOS = [
    Scenario("prediction", "a CPC with random weights", partial(run_prediction, False)),
    Scenario("prediction", "a CPC after 300 steps", partial(run_prediction, True), {LEARNED: 0.8}),
    Scenario("diversity", "outputs as varied as the syllables", partial(run_diversity, 1000)),
    Scenario("diversity", "outputs that are one syllable", partial(run_diversity, 1), {COLLAPSED: 0.95}),
    Scenario("report", "20 runs, no parameter matters", partial(run_sweep, 0.0)),
    Scenario("report", "20 runs, one explains 70%", partial(run_sweep, 1.53), {MATTERED: 0.8}),
]
