"""What a checkpoint records of its run, and resolving `model=`."""

from collections.abc import Collection
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from neurophone import FORMAT_VERSION
from neurophone.analyses.heard_cues import HeardCues
from neurophone.callbacks.base import Subject
from neurophone.config.data import CorpusConfig, CuesConfig
from neurophone.config.loading import as_stored, build, flatten
from neurophone.config.plugins import untrusted
from neurophone.config.runs import NETWORKS, TrainConfig
from neurophone.config.sources import split_model
from neurophone.corpora.cues import Cues, open_cues
from neurophone.errors import DataError
from neurophone.models.importers import read_weights
from neurophone.models.logmel import ACOUSTIC_BASELINES
from neurophone.workflows.imports import TENSORFLOW_PART, import_subject
from neurophone.workflows.networks import build_model

LANGUAGES = {"timit": "English", "librispeech": "English", "dimex100": "Spanish"}


def record_of(config: TrainConfig, data: dict[str, Any], heard: list[str]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "config": asdict(config), "data": data, "heard": heard}


def subject_of(config: TrainConfig, record: dict[str, Any]) -> Subject:
    """With its initial weights."""
    data = record["data"]
    language = getattr(config.data, "synthetic", "").title() if data["synthetic"] else LANGUAGES.get(data["kind"])
    untrained = partial(build_model, config)

    def same_cues() -> Cues:
        if (cues := cues_of(config.data)).describe()["fingerprint"] != data["fingerprint"]:
            raise DataError(
                f"{config.data.root or config.data.listener}: has changed since the listeners learned from it."
            )
        return cues

    past = {"heard": record["heard"], "language": language or "unknown", "cues": cache(same_cues)}
    past["own_samples"] = data.get("own_samples", False)
    return Subject(config.network, untrained(), config.data, config.seed, untrained, **past)


def cues_of(config: CuesConfig) -> Cues:
    if config.listener is None:
        return open_cues(config)
    ear = load_subject(config.listener)[0]
    return HeardCues(config, ear.model.eval(), ear.layers(config.layer)[0])


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not isinstance((checkpoint := read_weights(path)).get("neurophone"), dict):
        raise DataError(f"{path}: is not a neurophone checkpoint. Plug another model in with py:FILE:NAME.")
    if (version := checkpoint["neurophone"]["format_version"]) > FORMAT_VERSION:
        raise DataError(f"{path}: has format {version}, from a newer neurophone. Upgrade to open it.")
    return checkpoint


def load_subject(model: str, trusted: Collection[str | None] = ()) -> tuple[Subject, int, dict[str, Any]]:
    """The model that `model=` names, the steps that it was trained for, and descriptions of its training data.

    Its run may have used Python files of the user's. They run only if they are among the `trusted`.
    """
    if model in ACOUSTIC_BASELINES:
        return Subject(model, ACOUSTIC_BASELINES[model](), CorpusConfig()), 0, {}
    candidates = [Path(model), Path(model, "last.ckpt"), Path(model, "checkpoints", "last.ckpt")]
    path = next((path for path in candidates if path.is_file()), None)
    if not path or TENSORFLOW_PART.fullmatch(path.suffix) or not _is_ours(path):
        return import_subject(model), 0, {}
    checkpoint = read_checkpoint(path)
    record = checkpoint["neurophone"]
    config = build(NETWORKS[record["config"]["network"]], as_stored(flatten(record["config"]), path), check_paths=False)
    for key in ("reader", "listener"):
        spec = getattr(config.data, key, None)
        if spec and spec not in trusted and (key == "reader" or split_model(spec)[0] == "py"):
            setattr(config.data, key, untrusted(spec))
    subject = subject_of(config, record)
    subject.model.load_state_dict({key.removeprefix("model."): w for key, w in checkpoint["state_dict"].items()})
    return subject, checkpoint["global_step"], {"training data": record["data"]}


def _is_ours(path: Path) -> bool:
    return path.suffix == ".ckpt" or "neurophone" in read_weights(path)
