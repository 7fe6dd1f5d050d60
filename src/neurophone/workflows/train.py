"""`neurophone train`"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from pytorch_lightning import Callback

from neurophone.callbacks.base import Measurement, Subject
from neurophone.callbacks.checkpoint import LastCheckpoint
from neurophone.callbacks.losses import Losses
from neurophone.callbacks.ranks import RankFailed
from neurophone.callbacks.schedule import Scheduled
from neurophone.config.runs import TrainConfig
from neurophone.errors import ConfigError, DataError, Diverged, Interrupted
from neurophone.progress import console, say
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import Section
from neurophone.workflows.checkpoints import read_checkpoint, record_of, subject_of
from neurophone.workflows.claim import check_folder, claimed
from neurophone.workflows.hardware import describe_device, tuned
from neurophone.workflows.launch import build_trainer, compile_if_wanted
from neurophone.workflows.recipes import RECIPES


@tuned()
def train(config: TrainConfig, callbacks: Sequence[Callback] = ()) -> RunFolder:
    """Train, or resume, and measure. `callbacks` come last. Under DDP every rank runs this, and rank 0 writes."""
    folder, trainer = check_folder(config), build_trainer(config)
    console.quiet = console.quiet or not trainer.is_global_zero
    data = (recipe := RECIPES[config.network]).data(config)
    record = record_of(config, data.describe(), data.heard)
    if problems := record["data"].get("problems"):
        say(f"Skipping {len(problems):,} of the corpus's files; the report lists them. The first is {problems[0]}")
    resumed_step = _resumed_step(config, folder, record)
    subject = subject_of(config, record)
    measurements, unfit = measurements_of(config, subject)

    setup = {
        "parameters": sum(parameter.numel() for parameter in subject.model.parameters()),
        "device": describe_device(trainer.strategy.root_device),
        "devices": trainer.world_size,
        "precision": trainer.precision,
        "total_batch_size": config.data.batch_size * trainer.world_size,
    }
    claim = claimed(config, "train", recipe.title, {"training data": record["data"]}, setup=setup)
    with claim if trainer.is_global_zero else nullcontext() as writer:
        if writer:
            writer.rewind(resumed_step := _resumed_step(config, folder, record))  # anew, now that the folder is ours
            for name, reason in unfit.items():
                say(note := f"There is no {name} in this run. {reason}")
                writer.keep(name, Section(name.capitalize(), [note]))
        verb = f"Resuming from step {resumed_step:,}" if resumed_step > 0 else "Training"
        source = "synthetic data" if record["data"]["synthetic"] else record["data"]["root"]
        say(f"{verb} on {source}, in {trainer.precision} and batches of {setup['total_batch_size']}.")
        scheduled = [Scheduled(measurement, writer) for measurement in measurements]
        keepers = [Losses(config.trainer, writer), LastCheckpoint(config, record, scheduled, writer)]
        trainer.callbacks = [*keepers, *scheduled, *callbacks]  # type: ignore[attr-defined]
        module = recipe.module(subject.model, config.optimizer, config.seed)
        compile_if_wanted(module, config, trainer.strategy.root_device)
        checkpoint = folder.checkpoint if resumed_step > 0 else None
        try:
            trainer.fit(module, datamodule=data, ckpt_path=checkpoint, weights_only=True)
        except (Interrupted, Diverged, RankFailed) as error:
            if isinstance(error, Interrupted):
                say(f"Stopped at step {trainer.global_step:,}. The same command resumes.")
            if writer:  # if another rank exited with an error too, the launcher would kill this one as it tidies up
                raise
        if writer and writer.tracker.run and writer.summary.get("artifact_step") != trainer.global_step:
            writer.tracker.log_checkpoint(folder.checkpoint, trainer.global_step)
            writer.summary["artifact_step"] = trainer.global_step
    return folder


def measurements_of(config: TrainConfig, subject: Subject) -> tuple[list[Measurement], dict[str, str]]:
    """Those that are asked for, and the reasons why the data does not allow the others."""
    measurements, unfit = [], {}
    for name, settings in config.analyses().items():
        try:
            measurements.append(Measurement.named(name)(settings, subject))
        except DataError as error:
            unfit[name] = str(error)
    return measurements, unfit


def _resumed_step(config: TrainConfig, folder: RunFolder, record: dict[str, Any]) -> int:
    """-1 for a run that starts afresh. The record takes over what further steps cannot undo."""
    if not folder.checkpoint.exists():
        return -1
    checkpoint = read_checkpoint(folder.checkpoint)
    if checkpoint["neurophone"]["data"]["fingerprint"] != record["data"]["fingerprint"]:
        raise ConfigError(f"data.root has changed since {folder.path} was trained on it. Choose another output.")
    if (step := checkpoint["global_step"]) > config.trainer.max_steps:
        raise ConfigError(f"trainer.max_steps is {config.trainer.max_steps:,}, but {folder.path} has taken {step:,}.")
    if "own_samples" not in checkpoint["neurophone"]["data"]:
        record["data"].pop("own_samples", None)
    return step
