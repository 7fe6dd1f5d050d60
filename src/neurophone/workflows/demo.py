"""`neurophone demo`: the three studies, shortened and on synthetic speech, and one page that shows them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from neurophone import SAMPLE_RATE_HZ
from neurophone.analyses.heard_cues import F0_HZ, VOT_MS, cue_syllable
from neurophone.config.commands import study_config
from neurophone.config.data import CorpusConfig
from neurophone.config.loading import Settings, flatten
from neurophone.config.runs import DemoConfig
from neurophone.corpora.corpus import open_corpus
from neurophone.errors import PartlyFailed
from neurophone.progress import say
from neurophone.reporting.demo import EXHIBITS, present
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import Sound
from neurophone.workflows.claim import check_folder, claimed, results_are_whole
from neurophone.workflows.study import study

STEPS = {"brainstem": 400, "dynamics": 600}
SHORTENED: dict[str, Settings] = {
    "brainstem": {
        "callbacks.layers": None,
        "callbacks.encoding": None,
        "callbacks.latency.recovery.starts": 8,
        "callbacks.latency.recovery.steps": 200,
    },
    "dynamics": {
        "seeds": 1,
        "callbacks.prediction.every_n_steps": None,
        "analysis.first_lag_ms": -300,
        "analysis.last_lag_ms": 400,
        "analysis.max_tokens": 8000,
        "analysis.across": [],
        "analysis.c": 0.01,
    },
    "adaptation": {"model.listeners": 50, "map.listeners": 20, "map.slow_decays": [0.0, 0.01]},
}


def demo(config: DemoConfig) -> RunFolder:
    folder, studies = check_folder(config), {name: _shortened(config, name) for name in EXHIBITS}
    for number, (name, settings) in enumerate(studies.items(), 1):
        say(f"Study {number} of {len(studies)}: {name}. {EXHIBITS[name].question}")
        try:
            study(settings)
        except PartlyFailed as error:
            if not results_are_whole(error):
                raise
    summaries = {name: RunFolder(settings.output).read_summary() for name, settings in studies.items()}
    data = {f"{name}: {key}": source for name, summary in summaries.items() for key, source in summary["data"].items()}
    with claimed(config, "demo", "neurophone: three studies of listening", data) as writer:
        writer.rewind(-1)
        for name, summary in summaries.items():
            section, borrowed = present(name, summary, SOUNDS.get(name, list)())
            writer.keep(name, section, borrowed=borrowed)
    return folder


def _shortened(config: DemoConfig, name: str) -> Any:
    settings = SHORTENED[name] | flatten(asdict(config.wandb), "wandb.") | {"trainer.accelerator": config.accelerator}
    if steps := config.max_steps or STEPS.get(name):
        settings |= {"trainer.max_steps": steps} | ({"optimizer.decay_steps": steps} if name in STEPS else {})
    if name == "brainstem" and config.max_steps:
        settings["callbacks.latency.recovery.steps"] = config.max_steps
    return study_config(
        name, settings | {"seed": config.seed, "size": config.size, "output": f"{config.output}/{name}"}
    )


def _training_sounds() -> list[Sound]:
    corpora = {"speech": CorpusConfig(synthetic="english"), "audio": CorpusConfig(synthetic="sound")}
    clips = {name: open_corpus(config).waveform(0, 0, 4 * SAMPLE_RATE_HZ) for name, config in corpora.items()}
    return [Sound(f"cpc_{name}", clip, f"What CPC-{name} learns from") for name, clip in clips.items()]


def _ambiguous_syllables() -> list[Sound]:
    caption = f"A VOT of {(vot_ms := float(np.mean(VOT_MS))):g} ms, between /b/ and /p/"
    return [
        Sound(f"{name}_f0", cue_syllable(vot_ms, f0_hz, 300), f"{caption}, with a {name} F0")
        for name, f0_hz in zip(("low", "high"), F0_HZ, strict=True)
    ]


SOUNDS = {"dynamics": _training_sounds, "adaptation": _ambiguous_syllables}
"""For the studies whose own reports have none."""
