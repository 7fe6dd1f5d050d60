"""Models that other programs trained. Only weights are read, and every one of them must fit."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from torch import Tensor, nn

from neurophone.errors import DataError


def read_weights(path: Path) -> dict[str, Any]:
    """Tensors and plain types only, so a checkpoint cannot run code."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zipfile(path))
    except Exception as error:  # torch raises many kinds for a file that is not its own
        raise DataError(f"{path}: is not a checkpoint of weights alone, or is damaged.") from error
    if not isinstance(stored, dict):
        raise DataError(f"{path}: is not a checkpoint of named weights.")
    return stored


def load_strictly(model: nn.Module, weights: Mapping[str, Tensor], unused: Iterable[str], path: Path) -> None:
    """`unused` are the names in the file that no part of the model took."""
    if unused := sorted(unused):
        raise DataError(f"{path}: has {unused[0]}, so it is a variant of the model that cannot be imported.")
    for name, own in model.state_dict().items():
        if own.shape != weights[name].shape or not weights[name].isfinite().all():
            raise DataError(f"{path}: its weights for {name} have another shape than usual, or are not numbers.")
    model.load_state_dict(weights)


def step_of(path: Path) -> int:
    """The last number in a checkpoint's name."""
    return int((re.findall(r"\d+", path.name) or [0])[-1])
