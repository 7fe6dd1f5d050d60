"""facebookresearch/CPC_audio, in its training layout or its hub layout. Its predictors are left behind."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from neurophone.errors import DataError
from neurophone.models.cpc import ENCODER, CPCListener
from neurophone.models.importers import load_strictly

CELLS = {"LSTM": nn.LSTM, "GRU": nn.GRU, "RNN": nn.RNN}
# These change what the same weights compute, so the weights alone cannot say.
REQUIRED = {"encoder_type": ("cpc", None), "normMode": ("layerNorm",), "cpc_mode": (None,), "arMode": tuple(CELLS)}


def from_cpc_audio(path: Path, checkpoint: dict[str, Any]) -> tuple[CPCListener, Callable[[], CPCListener]]:
    """The model, and a maker of untrained ones like it."""
    try:
        args = checkpoint.get("config") or json.loads(path.with_name("checkpoint_args.json").read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: needs a readable checkpoint_args.json beside it.") from error
    for name, allowed in REQUIRED.items():
        if args.get(name) not in allowed:
            raise DataError(f"{path}: has {name}={args.get(name)}; only {' or '.join(map(str, allowed))} is imported.")
    stored, weights = dict(checkpoint.get("weights") or checkpoint["gEncoder"]), {}
    for n in range(len(ENCODER)):
        weights[f"convs.{n}.weight"] = stored.pop(f"gEncoder.conv{n}.weight").mT
        weights[f"convs.{n}.bias"] = stored.pop(f"gEncoder.conv{n}.bias")
        for part in ("weight", "bias"):
            weights[f"norms.{n}.{part}"] = stored.pop(f"gEncoder.batchNorm{n}.{part}").flatten()
    for n in range(args["nLevelsGRU"]):
        for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            weights[f"lstms.{n}.{part}_l0"] = stored.pop(f"gAR.baseNet.{part}_l{n}")
    widths = len(weights["convs.0.bias"]), weights["lstms.0.weight_hh_l0"].shape[1]
    make = partial(CPCListener, *widths, args["nLevelsGRU"], CELLS[args["arMode"]])
    load_strictly(model := make(), weights, stored, path)
    return model, make
