"""A user's own listener, from a function in a Python file."""

import torch
from torch import nn

from neurophone import SAMPLE_RATE_HZ
from neurophone.config.plugins import load_python
from neurophone.errors import ConfigError
from neurophone.models.layers import Listener


@torch.no_grad()
def from_python(spec: str) -> nn.Module:
    if not (isinstance(model := load_python(spec)(), nn.Module) and isinstance(model, Listener)):
        raise ConfigError(f"{spec} must give an nn.Module with axes, default_layer and listen().")
    # A wrong hop, or channels before frames, would otherwise give a plausible curve on a wrong time axis.
    heard = model.eval().listen(torch.zeros(1, 2 * SAMPLE_RATE_HZ), list(model.axes))
    for name, axis in model.axes.items():
        shape, frames = tuple(heard[name].values.shape), 2 * axis.rate_hz
        if len(shape) != 3 or abs(shape[1] - frames) > 2 + (2 * abs(axis.first_centre) + 1) / axis.hop:
            raise ConfigError(
                f"Layer {name} gives {shape} for 2 s of sound; its axis says (1, {frames:.0f}, channels)."
            )
    return model
