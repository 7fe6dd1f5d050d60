"""Has a contrastive model learned to predict? Its loss on held-out sound, against easy and hard negatives."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from neurophone.config.data import WindowsConfig
from neurophone.corpora.corpus import Corpus
from neurophone.corpora.windows import Windows
from neurophone.models.cpc import CPC
from neurophone.seeds import derive_rng, derive_seed
from neurophone.stats.intervals import mean_interval

GROUP_SIZE = 4
MARGIN_NATS = 0.05
"""A model has learned if the whole interval of its same-clip loss lies this far below both chance and the
loss of its untrained network."""


@torch.no_grad()
def held_out_loss(model: CPC, corpus: Corpus, utterances: np.ndarray, count: int, samples: int) -> pd.DataFrame:
    """negatives, loss, ci_low, ci_high, accuracy, chance. The interval is over clips.

    It scores about `count` windows of `samples`, and reseeds torch so that every call meets the same negatives.

    Against other clips it is enough to tell clips apart. Against the same clip, only prediction helps.
    """
    device, rows = next(model.parameters()).device, []
    data = WindowsConfig(window_samples=samples, group_size=GROUP_SIZE)
    groups = -(-count // GROUP_SIZE)
    chance = math.log(model.config.negatives + 1)
    clips = Windows(corpus, utterances, data).utterances
    clips = derive_rng(0, "clips").permutation(clips)[:groups]
    sources = {
        "same clip": [Windows(corpus, np.array([clip]), data) for clip in clips],
        "any clip": [Windows(corpus, utterances, replace(data, group_by="corpus"))] * len(clips),
    }
    for negatives, windows in sources.items():
        torch.manual_seed(derive_seed(0, "negatives"))
        rng, scores = derive_rng(0, "held-out windows"), []
        for source in windows:
            drawn = [
                _contrast(model, torch.from_numpy(source.draw(rng, 1)[0]).to(device))
                for _ in range(groups // len(clips))
            ]
            scores.append(np.mean([[part.mean().item() for part in score] for score in drawn], axis=0))
        (loss, accuracy), (low, _), (high, _) = mean_interval(np.array(scores))
        rows.append((negatives, loss, low, high, accuracy, chance))
    return pd.DataFrame(rows, columns=["negatives", "loss", "ci_low", "ci_high", "accuracy", "chance"])


def add_verdict(losses: pd.DataFrame, untrained_losses: np.ndarray) -> pd.DataFrame:
    """Add `untrained_loss` and `learned` to the result of `held_out_loss`."""
    baseline = np.minimum(losses["chance"], untrained_losses)
    is_below = np.fmax(losses["loss"], losses["ci_high"]) < baseline - MARGIN_NATS
    return losses.assign(untrained_loss=untrained_losses, learned=is_below)


def _contrast(model: CPC, windows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    predictions, targets = model.predict(windows)
    negatives = model.draw_negatives(1, len(targets), targets.shape[1], torch.device("cpu"))  # a GPU draws others
    return model.contrast(predictions, targets, negatives.to(windows.device))
