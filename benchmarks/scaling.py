"""Preparing and training on 10 and on 100 hours of generated audio."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import torch

from benchmarks.inputs import run
from neurophone.acoustics.textgrid import Interval, write_textgrid

UTTERANCE_S, PHONE_S, DISTINCT = 12, 0.1, 50


def generate(root: Path, hours: int) -> None:
    """FLAC and TextGrids, as LibriSpeech has them. They are hard links to a few files, which spares the disk."""
    rng, sources = np.random.default_rng(0), Path("sources")
    sources.mkdir(exist_ok=True)
    for n in range(DISTINCT):
        soundfile.write(sources / f"{n}.flac", rng.normal(0, 0.02, 16_000 * UTTERANCE_S), 16_000)
        edges, labels = np.arange(0, UTTERANCE_S + 1e-9, PHONE_S).round(3), rng.choice(["b", "t", "aa", "iy"], 120)
        phones = [Interval(*row) for row in zip(edges, edges[1:], labels, strict=False)]
        words = [Interval(start, end, "word") for start, end in zip(edges[::4], edges[4::4], strict=False)]
        write_textgrid(sources / f"{n}.TextGrid", {"words": words, "phones": phones}, UTTERANCE_S)
    for n in range(hours * 3600 // UTTERANCE_S):
        (speaker := root / f"s{n // 120}").mkdir(parents=True, exist_ok=True)
        for suffix in ("flac", "TextGrid"):
            (speaker / f"{n}.{suffix}").hardlink_to(sources / f"{n % DISTINCT}.{suffix}")


def scaling(device: torch.device, rounds: int) -> Iterator[str]:
    """The cache of 100 hours takes 12 GB of the temporary folder."""
    for hours in (10, 100):
        generate(root := Path(f"{hours}h"), hours)
        with patch.dict(os.environ, NEUROPHONE_CACHE="cache"):
            training = ["train", "cpc", f"data.root={root}", "callbacks=null", "wandb.mode=disabled"]
            costs = {
                "preparing": run("corpus", root),
                "a second start, to its first step": run(*training, "trainer.max_steps=1"),
                "300 steps": run(*training, "trainer.max_steps=300", "seed=1"),
            }
        yield f"{hours} h: " + "; ".join(f"{name} {s:.1f} s, {gb:.2f} GB" for name, (s, gb) in costs.items())
        shutil.rmtree("cache")
