"""Has a generator collapsed? Its outputs' spread, against that of the syllables it learns from."""

import pandas as pd
import torch
from torch import Tensor

from neurophone.analyses.recovery import spectrogram

COLLAPSED_BELOW = 0.5
BAND = 4  # bins pooled, so that hiss does not pass for variety


def diversity(generated: Tensor, real: Tensor) -> pd.DataFrame:
    """`spread` is the mean distance between outputs over that between syllables.

    `energy_distance` is zero if both have the same distribution, in units of the latter distance.
    """
    fake, true = (
        spectrogram(x)[..., 1:].abs().unflatten(-1, (-1, BAND)).mean(-1).flatten(1) for x in (generated, real)
    )
    among_fake, among_true, between = torch.pdist(fake).mean(), torch.pdist(true).mean(), torch.cdist(fake, true).mean()
    spread, energy = (among_fake / among_true).item(), ((2 * between - among_fake) / among_true - 1).item()
    return pd.DataFrame([{"spread": spread, "energy_distance": energy, "collapsed": spread < COLLAPSED_BELOW}])
