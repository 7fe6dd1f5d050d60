"""The adaptation verdicts and the fit to people, on samples from one large pretrained ensemble."""

from copy import deepcopy
from functools import cache, partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.calibration.scenario import Scenario
from neurophone.analyses.adaptation import adapt
from neurophone.analyses.exposure import Exposure, expose
from neurophone.analyses.fitting import block_means, fit_people
from neurophone.analyses.timecourse import tabulate
from neurophone.config.analyses import TimecourseConfig
from neurophone.config.commands import train_config
from neurophone.config.data import CuesConfig
from neurophone.corpora.cues import Cues
from neurophone.models.slowfast import SlowFast
from neurophone.reporting.adaptation import describe_verdicts
from neurophone.reporting.fit import summarize_fit
from neurophone.reporting.timecourse import summarize_blocks
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.train import train

POPULATION_SIZE, SAMPLE_SIZE = 600, 30
CUES = Cues(CuesConfig())
POSTER, PEOPLE, MISFIT = "the poster replicates", "it adapts as people do", "the model misses the people"
DEPTH = "depth's interval excludes the population's"


@cache
def _pretrain_population() -> SlowFast:
    with TemporaryDirectory() as directory:
        settings = {"model.listeners": POPULATION_SIZE, "callbacks": None, "wandb.mode": "disabled"}
        return load_subject(str(train(train_config("slowfast", settings | {"output": directory})).path))[0].model


def _sample_members(member_count: int, rng: np.random.Generator) -> SlowFast:
    """Sample with replacement. Each member is renumbered, and so gets exposure tokens of its own."""
    sample, indices = deepcopy(_pretrain_population()), rng.integers(POPULATION_SIZE, size=member_count)
    sample.ids = list(range(member_count))
    for parameter in sample.parameters():
        parameter.data = parameter.data[indices]
    return sample


@cache
def _measure_population_depth() -> float:
    sample = _pretrain_population()
    return np.mean([adapt(sample, CUES, TimecourseConfig(), seed)[1]["depth"].item() for seed in range(4)])


def run_exposure(config: TimecourseConfig, rng: np.random.Generator) -> dict[str, bool]:
    row = adapt(_sample_members(SAMPLE_SIZE, rng), CUES, config, int(rng.integers(2**31)))[1].iloc[0]
    sentences = describe_verdicts(row)
    outcomes = {POSTER: "claim replicates" in sentences, PEOPLE: "model adapts as people do" in sentences}
    if config == TimecourseConfig():
        outcomes[DEPTH] = not row["depth_low"] <= _measure_population_depth() <= row["depth_high"]
    return outcomes


def run_random_walks(rng: np.random.Generator) -> dict[str, bool]:
    gaps, config = 0.5 + rng.normal(0, 0.02, (10, 31)).cumsum(1), TimecourseConfig(tokens_per_class=5)
    exposure = Exposure(np.stack([0.5 - gaps / 2, 0.5 + gaps / 2], 2), [_sample_members(10, rng)])
    findings = summarize_blocks(tabulate(exposure, config)["blocks"]).findings
    return {"a block moves the gap": any("it falls" in finding or "it rises" in finding for finding in findings)}


def run_fit(conditions: list[str], rng: np.random.Generator) -> dict[str, bool]:
    """Twelve other members give 40 answers a cell under `conditions`, and are fitted as canonical, then reversed."""
    truth = TimecourseConfig(conditions, tokens_per_class=8, fast_lr=0.6, fast_decay=0.01)
    p_pier = expose(_sample_members(12, rng), CUES, truth, int(rng.integers(2**31))).p_pier
    responses = rng.binomial(40, 0.05 + 0.9 * block_means(p_pier, 16).ravel()) / 40
    index = pd.MultiIndex.from_product([range(12), range(3), ["low", "high"]], names=["subject", "block", "stimulus"])
    people = pd.DataFrame({"p_pier": responses, "condition": None}, index).reset_index()
    config = TimecourseConfig(["canonical", "reversed"], tokens_per_class=8)
    tables = fit_people(_sample_members(20, rng), CUES, config, people, 0)
    return {MISFIT: summarize_fit(tables).findings[0].startswith("The model misses")}


SCENARIOS = [
    Scenario(
        "adaptation", "30 listeners that do not learn", partial(run_exposure, TimecourseConfig(slow_lr=0, fast_lr=0))
    ),
    Scenario("adaptation", "30 listeners whose cue reverses", partial(run_exposure, TimecourseConfig(fast_lr=0.9))),
    Scenario("adaptation", "30 listeners, a tenth recovered", partial(run_exposure, TimecourseConfig()), {POSTER: 0.8}),
    Scenario(
        "adaptation",
        "30 listeners, most of it recovered",
        partial(run_exposure, TimecourseConfig(fast_lr=0.6, fast_decay=0.02)),
        {POSTER: 0.8, PEOPLE: 0.8},
    ),
    Scenario("adaptation", "10 gaps that are random walks", run_random_walks),
    Scenario("fit", "12 people simulated by the model", partial(run_fit, ["canonical", "reversed"])),
    Scenario(
        "fit", "12 people who adapt in the wrong block", partial(run_fit, ["reversed", "canonical"]), {MISFIT: 0.5}
    ),
]
