"""Running a study's jobs side by side. Each has a run folder of its own, so a study resumes as its runs do."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pytorch_lightning import Callback

from neurophone import ANALYSIS_VERSION, progress
from neurophone.callbacks.base import Subject
from neurophone.config.commands import evaluate_config, train_config
from neurophone.config.data import CorpusConfig
from neurophone.config.loading import Settings, flatten, keys_of
from neurophone.config.runs import EVALUATIONS, NETWORKS, TrainConfig
from neurophone.corpora.cache import digest, stamp
from neurophone.corpora.corpus import open_corpus
from neurophone.errors import Diverged, NeurophoneError, StoppedEarly
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.claim import check_folder, results_are_whole
from neurophone.workflows.evaluate import evaluate
from neurophone.workflows.recipes import build_data
from neurophone.workflows.train import train
from neurophone.workflows.workers import Workers


class Job(NamedTuple):
    target: str
    """A network or a file to train, or an analysis to evaluate."""
    settings: Settings
    callbacks: Sequence[Callback] = ()

    @property
    def output(self) -> str:
        return self.settings["output"]

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.output)

    @property
    def name(self) -> str:
        return self.folder.path.name

    def config(self) -> Any:
        return (evaluate_config if self.target in EVALUATIONS else train_config)(self.target, self.settings)

    def subject(self) -> Subject:
        """The model that it trained."""
        trusted = [self.settings.get(key) for key in ("data.listener", "data.reader")]
        return load_subject(self.output, trusted)[0]

    def token(self) -> str:
        """Changes if the job, run again, would start from other data, another model or for longer."""
        config = self.config()
        if isinstance(config, TrainConfig):
            return digest([config.trainer.max_steps, build_data(config).describe()["fingerprint"]])
        # A model's own corpus cannot change unseen, since its training job would be refused.
        corpus = (config.data.root or config.data.synthetic) and open_corpus(CorpusConfig(**vars(config.data)))
        checkpoint = RunFolder(config.model).checkpoint
        return digest([ANALYSIS_VERSION, corpus and corpus.fingerprint, not checkpoint.exists() or stamp(checkpoint)])

    def is_done(self) -> bool:
        folder = check_folder(self.config())
        intact = (folder.report if self.target in EVALUATIONS else folder.checkpoint).exists()
        return intact and (done := folder.path / ".done").exists() and done.read_text() == self.token()


def training_job(study: Any, name: str, differences: Settings) -> Job:
    """The study's own training keys, but for the differences."""
    known = keys_of(NETWORKS[study.network])
    settings = {key: value for key, value in flatten(asdict(study)).items() if key in known}
    settings = {key: value for key, value in settings.items() if key.split(".")[0] not in differences}
    return Job(study.network, settings | placed(study, name) | differences)


def evaluation_job(study: Any, name: str, analysis: str, settings: Settings) -> Job:
    trust = [reader] if (reader := getattr(study.data, "reader", None)) else []
    shared = {"accelerator": study.trainer.accelerator, "size": study.size, "trust": trust}
    return Job(analysis, shared | placed(study, name) | settings)


def placed(study: Any, name: str) -> Settings:
    """A run's place in its study's or sweep's folder, and in W&B."""
    output = Path(study.output)
    wandb = flatten(asdict(study.wandb), "wandb.") | {"wandb.group": study.wandb.group or output.name}
    return {"output": str(output / "runs" / name)} | wandb


class Outcome(NamedTuple):
    state: str
    """finished, stopped early, diverged or failed"""
    reason: str | None = None


DIED = Outcome("failed", "Its process died, perhaps for lack of memory.")


def run_jobs(jobs: Sequence[Job], study: Any) -> None:
    """Those that are not done yet. One that fails does not stop the others, but is raised at the end."""
    waiting = [job for job in jobs if not job.is_done()]
    workers = Workers(study.trainer.accelerator, study.parallel, len(waiting))
    workers.announce(len(jobs) - len(waiting), len(jobs), "runs")
    outcomes = workers.run(attempt, waiting) if workers.count > 1 else ((job, attempt(job)) for job in waiting)
    with closing(outcomes):
        reasons = {job.name: (outcome or DIED).reason for job, outcome in outcomes}
    if failed := [f"{name}: {reason}" for name, reason in reasons.items() if reason]:
        raise NeurophoneError(f"{len(failed)} of {len(jobs)} runs failed; the same command retries them. {failed[0]}")


def attempt(job: Job) -> Outcome:
    with progress.labelled(job.name):
        try:
            token, config = job.token(), job.config()
            train(config, job.callbacks) if isinstance(config, TrainConfig) else evaluate(config)
        except StoppedEarly:
            return Outcome("stopped early")
        except Exception as error:
            if not results_are_whole(error):
                progress.say(f"Failed: {error}")
                return Outcome("diverged" if isinstance(error, Diverged) else "failed", str(error) or repr(error))
        job.folder.write_text(".done", token)
    return Outcome("finished")
