"""Telling from a `model=` which program made it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import nn

from neurophone.callbacks.base import Subject
from neurophone.config.data import CorpusConfig
from neurophone.config.plugins import python_file
from neurophone.config.sources import PORT_SLOPES, split_model
from neurophone.errors import ConfigError, DataError
from neurophone.models.importers import read_weights, step_of
from neurophone.models.importers.cpc_audio import from_cpc_audio
from neurophone.models.importers.huggingface import from_hub
from neurophone.models.importers.own import from_python
from neurophone.models.importers.wavegan import from_port, from_tensorflow
from neurophone.progress import say
from neurophone.workflows.networks import seeded

PATTERNS = ("*.index", "*_G.pt", "checkpoint_*.pt", "*.pt")
TENSORFLOW_PART = re.compile(r"\.(index|meta|data-\d+-of-\d+)")


def import_subject(model: str) -> Subject:
    """What it was trained on is unknown."""
    scheme, place = split_model(model)
    if scheme == "py":
        return Subject(python_file(model).stem, seeded(0, lambda: from_python(model)), CorpusConfig(), heard=None)
    try:
        name, (network, make) = (Path(place).name, from_hub(place)) if scheme == "hf" else _from_file(scheme, place)
    except KeyError as error:
        raise DataError(
            f"{place}: has no {error.args[0]}. It is damaged, or a variant that cannot be imported."
        ) from error
    except (AttributeError, TypeError, IndexError, RuntimeError) as error:
        raise DataError(f"{place}: does not hold what its layout promises ({error}).") from error
    return Subject(name, network, CorpusConfig(), untrained=lambda: seeded(0, make), heard=None)


def _from_file(scheme: str, place: str) -> tuple[str, tuple[nn.Module, Callable[[], Any]]]:
    path = _latest(Path(place))
    if path.name.endswith("_G.pt"):
        if scheme not in PORT_SLOPES:
            raise ConfigError(
                f"{path.name} does not say its critic's LeakyReLU slope. Write begus:PATH for the port as released, "
                "whose slope is 2, or begus-mended:PATH for a fork whose slope is 0.2."
            )
        return "wavegan", from_port(path, PORT_SLOPES[scheme])
    if scheme:
        raise ConfigError(f"{scheme}: takes a …_G.pt file, or a folder of them, not {path.name}.")
    if path.suffix == ".index":
        return "wavegan", from_tensorflow(path)
    if not ((stored := read_weights(path)).keys() >= {"config", "weights"} or "gEncoder" in stored):
        raise DataError(
            f"{path}: is not a checkpoint of neurophone, WaveGAN or CPC_audio. Plug it in with py:FILE:NAME."
        )
    return "cpc", from_cpc_audio(path, stored)


def _latest(path: Path) -> Path:
    """The file to read: of a folder, its last checkpoint; of a checkpoint in several files, the one that leads."""
    if not path.is_dir():
        if path.name.endswith("_D.pt"):
            return path.with_name(path.name.removesuffix("D.pt") + "G.pt")
        return path.with_suffix(".index") if TENSORFLOW_PART.fullmatch(path.suffix) else path
    for pattern in PATTERNS:
        if found := [file for file in path.glob(pattern) if not file.name.startswith(".")]:
            if len(found) > 1 and (pattern == "*.pt" or len(set(map(step_of, found))) < len(found)):
                raise ConfigError(f"{path} holds several checkpoints, such as {found[0].name}. Name one.")
            say(f"Reading {(last := max(found, key=step_of))}.")
            return last
    if (path / "config.json").exists():
        raise ConfigError(f"{path} looks like a Hugging Face model. Write hf:{path}.")
    raise ConfigError(f"model {str(path)!r} holds no last.ckpt, checkpoints/last.ckpt or other checkpoint.")
