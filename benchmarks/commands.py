"""Every command, from its start to its exit, on a small input and a larger one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.inputs import SPEECH_NAME, SPEECH_WORDS, run
from tests import simulated
from tests.corpora import write_tone_corpus


def commands(device: torch.device, rounds: int) -> Iterator[str]:
    rng, untrained = np.random.default_rng(0), ["trainer.max_steps=0", "callbacks=null"]
    tones = f"data.root={write_tone_corpus(Path('tones').resolve())}"
    simulated.latencies(rng, 5, 5).to_csv("latencies.csv", index=False)
    simulated.responses(rng, 9, 9).to_csv("responses.csv", index=False)
    run("train", "cpc", *untrained, *SPEECH_WORDS, "output=cpc")
    lines = {
        "--help": ["--help"],
        "a config error": ["train", "cpc", "model.widht=3"],
        "corpus, cached": ["corpus", "tones"],
        "train wavegan, no steps": ["train", "wavegan", *untrained, *SPEECH_WORDS, "output=wavegan"],
        "train slowfast": ["train", "slowfast", "output=slowfast"],
        **{f"evaluate {name}": ["evaluate", name, "model=wavegan"] for name in ("layers", "encoding")},
        "evaluate latency": ["evaluate", "latency", "model=wavegan", "recovery.steps=1500"],
        "evaluate timecourse": ["evaluate", "timecourse", "model=slowfast"],
        "evaluate prediction": ["evaluate", "prediction", "model=cpc"],
        "evaluate decoding, 1 min of tones": ["evaluate", "decoding", "model=cpc", tones],
        f"evaluate decoding, {SPEECH_NAME}": ["evaluate", "decoding", "model=cpc"],
        f"evaluate generalization, {SPEECH_NAME}": ["evaluate", "generalization", "model=cpc"],
        "evaluate contrasts": ["evaluate", "contrasts", "table=latencies.csv"],
        "evaluate responses": ["evaluate", "responses", "recordings=responses.csv"],
        "sweep of 2 trials without steps": ["sweep", "slowfast", "trainer.max_steps=0", "run_cap=2"],
        "sweep of 22 such trials": ["sweep", "slowfast", "trainer.max_steps=0", "run_cap=22", "output=sweep"],
        "report of them": ["report", "sweep"],
    }
    for name, words in lines.items():
        seconds, gigabytes = run(*words, status=2 * (name == "a config error"))
        yield f"{name}: {seconds:.2f} s, {gigabytes:.2f} GB"
