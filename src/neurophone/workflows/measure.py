"""`neurophone evaluate`: a callback's analysis, on a finished model."""

from dataclasses import is_dataclass, replace
from typing import Any

from neurophone.analyses import in_turn
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import DecodingConfig
from neurophone.config.data import CorpusConfig
from neurophone.config.loading import Settings, flatten
from neurophone.corpora.split import was_heard
from neurophone.errors import ConfigError
from neurophone.reporting.comparability import TASK_KEYS
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.claim import check_folder, claimed
from neurophone.workflows.hardware import choose_device, describe_device, tuned


@tuned()
def evaluate_model(config: Any) -> RunFolder:
    folder, device = check_folder(config), choose_device(config.accelerator)
    subject, step, sources = load_subject(config.model, [*config.trust, config.data.reader])
    subject.seed = subject.seed if config.seed is None else config.seed
    if changed := {key: value for key, value in vars(config.data).items() if value is not None}:
        _change_corpus(subject, changed, decoding=isinstance(config, DecodingConfig))
    measurement = Measurement.named(config.analysis)(config, subject)
    if changed and not measurement.sources().keys() & {"corpus"}:
        raise ConfigError(f"data.* does not apply: {config.analysis} reads no corpus.")
    sources |= {name: source for name, source in measurement.sources().items() if not _among(source, sources)}
    title, setup = f"{measurement.name.capitalize()} of {subject.name}", {"model": config.model}
    setup["device"], model_settings = describe_device(device), _get_model_settings(subject)
    with claimed(config, "evaluate", title, sources, setup=setup, model_settings=model_settings) as writer:
        tables = measurement.run(device, in_turn)
        writer.seed = subject.seed
        if (earlier := writer.summary["sections"].get(measurement.name, {}).get("step", step)) != step:
            folder.set_aside(earlier)  # the model has been trained on, so these cannot be measured again
        writer.rewind(-1)
        measurement.publish(writer, step, tables)
    return folder


def _get_model_settings(subject: Subject) -> Settings:
    """Return the training keys that the evaluation inherits, which `report` needs to tell comparable runs."""
    sections = {"data": subject.data, "model": getattr(subject.model, "config", None)}
    settings = flatten({name: vars(section) for name, section in sections.items() if is_dataclass(section)})
    return {key: settings[key] for keys in TASK_KEYS.values() for key in keys if key in settings}


def _change_corpus(subject: Subject, changed: dict[str, Any], decoding: bool) -> None:
    if not isinstance(subject.data, CorpusConfig):
        raise ConfigError(f"data.{next(iter(changed))} does not apply: {subject.name} is tested on the cues it knows.")
    if "synthetic" in changed or changed.get("root", subject.data.root) != subject.data.root:
        changed = dict.fromkeys(("root", "alignments", "reader")) | changed  # another corpus has its own alignments
    subject.data = replace(subject.data, **changed)
    if not (decoding and subject.heard):
        return
    utterances = subject.corpus.utterances
    if not was_heard(utterances, utterances["speaker"], subject.heard).any():
        # Its own split says nothing of this corpus, and would score it on other speakers than another model.
        usual = {key: getattr(CorpusConfig, key) for key in ("validation_speakers", "test_speakers", "split_by")}
        subject.data = replace(subject.data, **usual | changed)


def _among(source: dict[str, Any], sources: dict[str, Any]) -> bool:
    return any(source["fingerprint"] == other["fingerprint"] for other in sources.values())
