"""A layer's evoked response: its probe averaged over presentations of a stimulus, as a brainstem response is."""

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from neurophone.models.layers import Layer, Listener, TimeAxis

PADDING_SAMPLES = 1600


@torch.no_grad()
def compute_evoked_response(extractor: Listener, layer_name: str, tokens: Tensor) -> Layer:
    """Average the probe over `tokens`, [tokens, samples], each in both polarities and at every offset within a frame.

    The offsets interleave into one frame per sample, so the result does not depend on where the layer's frames fall on
    the stimulus. It is relative to the response to silence, and continues `PADDING_SAMPLES` past the tokens.
    """
    axis = extractor.axes[layer_name]
    presentations = torch.cat([tokens, -tokens, torch.zeros_like(tokens[:1])])
    responses = []
    for delay in reversed(range(axis.hop)):
        delayed = F.pad(presentations, (axis.hop + delay, PADDING_SAMPLES - delay))
        probes = extractor.listen(delayed, [layer_name])[layer_name].probe()
        responses.append(probes[:-1].mean(0) - probes[-1])
    values = torch.from_numpy(np.stack(responses, axis=1)).view(1, -1, 1)
    return Layer(values, TimeAxis(1, axis.first_centre - (2 * axis.hop - 1), axis.lookahead))


def compute_evoked_responses(extractor: Listener, layer_name: str, waveforms: Tensor) -> Layer:
    """Return the evoked response to each of `waveforms` by itself."""
    responses = [compute_evoked_response(extractor, layer_name, waveform[None]) for waveform in waveforms]
    return Layer(torch.cat([response.values for response in responses]), responses[0].axis)


def to_series(response: Layer) -> pd.Series:
    """Index one evoked response by time in ms."""
    (values,) = response.probe()
    return pd.Series(values, 1000 * response.axis.times_s(len(values)))
