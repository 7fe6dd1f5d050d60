"""A trained positive control for the brainstem study, and the invariance of its verdict to tokens and polarity.

Both corpora are 16 ms of each synthetic English vowel: high-passed as "English", and low-passed as "Spanish". A first
layer that is tuned to low frequencies peaks earlier in each period of /ba/, so the Spanish critics should be earlier.
"""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import torch
from scipy.signal import butter, sosfilt

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.audio import peak_normalised
from neurophone.analyses import in_turn
from neurophone.analyses.contrasts import compare
from neurophone.callbacks.base import Subject
from neurophone.callbacks.latency import PeakLatency
from neurophone.config.analyses import LatencyConfig
from neurophone.config.commands import study_config
from neurophone.config.stimulus import StimulusConfig
from neurophone.corpora.synthetic import synthetic_root
from neurophone.workflows.brainstem import LANGUAGES, training_jobs
from neurophone.workflows.study import study

HIGH_PASS = butter(4, 2000, "highpass", fs=SAMPLE_RATE_HZ, output="sos")
LOW_PASS = butter(4, 200, fs=SAMPLE_RATE_HZ, output="sos")
VOWEL_SAMPLES = slice(1600, 1856)
SETTINGS = {
    "replications": 10,
    "model.width": 64,  # the paper's first layer, in a network of two layers and 256 samples
    "model.layers": 2,
    "model.frames": 16,
    "trainer.max_steps": 150,
    "optimizer.decay_steps": 150,
    "wandb.mode": "disabled",
    **dict.fromkeys(("callbacks.layers", "callbacks.encoding", "callbacks.latency.recovery")),
}
TOKEN_DRAWS = 10


def run_positive_control(device: torch.device, rounds: int) -> Iterator[str]:
    """Run the study on the two corpora, and again with the low-passed one inverted."""
    english_root = _write_corpus("high-passed", HIGH_PASS, 1)
    for name, sign in (("low-passed", 1), ("inverted", -1)):
        if sign < 0:  # the English networks are the same in both studies
            shutil.copytree("low-passed/runs", "inverted/runs", ignore=shutil.ignore_patterns("spanish-*"))
        roots = {"english.root": english_root, "spanish.root": _write_corpus(name, LOW_PASS, sign)}
        config = study_config("brainstem", SETTINGS | roots | {"output": name})
        yield f"Spanish is {name}. {study(config).read_summary()['sections']['verdict']['findings'][0]}"
        subjects = [job.subject() for job in training_jobs(config)]
        draws = pd.DataFrame([_compare_groups(subjects, token_seed, device) for token_seed in range(TOKEN_DRAWS)])
        yield (
            f"Over {TOKEN_DRAWS} draws of the tokens, it is earlier by {draws['lead_ms'].min():.3f} to "
            f"{draws['lead_ms'].max():.3f} ms, with p from {draws['p'].min():.4f} to {draws['p'].max():.4f}."
        )


def _write_corpus(name: str, filter_sections: np.ndarray, sign: int) -> str:
    root = Path("corpora", name).resolve()
    for source in synthetic_root("english", "syllables").rglob("*.wav"):
        waveform = peak_normalised(sosfilt(filter_sections, soundfile.read(source)[0])[VOWEL_SAMPLES])
        (directory := root / source.parent.name).mkdir(parents=True, exist_ok=True)
        soundfile.write(directory / source.name, 0.9 * sign * waveform, SAMPLE_RATE_HZ)
    return str(root)


def _compare_groups(subjects: list[Subject], token_seed: int, device: torch.device) -> dict[str, float]:
    """Return Spanish's mean lead over the vocalic periods, and the headline p. `subjects` alternate in language."""
    config = LatencyConfig(stimulus=StimulusConfig(token_seed=token_seed), recovery=None)
    latency = pd.concat(
        PeakLatency(config, replace(subject, language=language)).run(device, in_turn)["latency"]
        for subject, language in zip(subjects, cycle(LANGUAGES))
    )
    networks = compare(latency[latency["rectified"]])["networks"]
    return {"lead_ms": -networks.query("period > 0")["estimate_ms"].mean(), "p": networks["p_networks"].min()}
