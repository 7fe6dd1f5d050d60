"""`neurophone sweep`. The trials are run folders under runs/, and the summary lists them, so it resumes as they do."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from neurophone.callbacks.hyperband import Hyperband
from neurophone.config.commands import fixed_settings, train_config
from neurophone.config.former_defaults import upgrade_defaults
from neurophone.config.sweeps import SweepConfig, check_trial
from neurophone.errors import ConfigError, DataError, NeurophoneError
from neurophone.progress import say
from neurophone.reporting.comparability import tabulate_test_sets
from neurophone.reporting.comparison import Objective, present
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.runs import find_runs, tabulate
from neurophone.reporting.writer import Writer
from neurophone.workflows.checkpoints import record_of, subject_of
from neurophone.workflows.claim import check_folder, claimed
from neurophone.workflows.jobs import DIED, Job, attempt, placed
from neurophone.workflows.recipes import build_data
from neurophone.workflows.search import Trial, next_trial
from neurophone.workflows.train import measurements_of
from neurophone.workflows.workers import Workers

SETTLED = ("finished", "stopped early", "diverged")


def sweep(config: SweepConfig) -> RunFolder:
    folder, shared = check_folder(config), train_config(config.target, config.settings({}))
    data = build_data(shared)
    record = record_of(shared, data.describe(), data.heard)
    if reason := measurements_of(shared, subject_of(shared, record))[1].get(config.metric.name.split("/")[0]):
        raise DataError(f"The trials cannot measure {config.metric.name}. {reason}")
    now = fixed_settings(shared) | {
        "trainer.max_steps": shared.trainer.max_steps,
        "data": record["data"]["fingerprint"],
    }
    summary = folder.read_summary()
    stored = summary.get("shared", {})
    if stored and "analysis_version" not in summary:
        if config.metric.name.startswith(("decoding/", "timecourse/")):
            raise ConfigError(
                f"The trials in {folder.path} have an earlier definition of {config.metric.name}, so new trials cannot "
                "be ranked with them. Choose another output; `neurophone report` still reads these."
            )
        stored = upgrade_defaults(shared, stored, now)
    if changed := [key for key, was in stored.items() if now.get(key, was) != was]:
        raise ConfigError(f"{changed[0]} has changed since the trials in {folder.path}. Choose another output.")

    with claimed(config, "sweep", config.name or "Sweep", {"training data": record["data"]}, shared=now) as writer:
        trials: dict[str, Trial] = writer.summary.setdefault("trials", {})
        done = sum(trial["state"] in SETTLED for trial in trials.values())
        workers = Workers(shared.trainer.accelerator, config.parallel, max(config.trials(), len(trials)) - done)
        workers.announce(done, config.trials(), "trials")
        with closing(workers.run(attempt, _jobs(config, writer))) as outcomes:
            for job, outcome in outcomes:
                trial, outcome = trials[job.name], outcome or DIED
                objective = job.folder.read_summary()["headline"].get(config.metric.name)
                trial |= outcome._asdict() | {"objective": objective if outcome.state in SETTLED[:2] else None}
                writer.folder.write_summary(writer.summary)
                result = outcome.reason if trial["objective"] is None else f"{config.metric.name} {objective:.4g}"
                say(f"{job.name} {outcome.state}: {result}")
        for name, trial in trials.items():
            if trial["state"] == "failed":
                writer.summary["failures"][name] = trial["reason"]
        if all(trial["objective"] is None for trial in trials.values()):
            first = next(iter(trials.values()))["reason"] or ""
            raise NeurophoneError(f"No trial gave {config.metric.name}. {first}")
        goal = Objective(config.metric.name, config.metric.goal)
        writer.rewind(-1)
        runs = find_runs([folder])
        present_runs = partial(present, objective=goal, test_sets=tabulate_test_sets(runs, goal.name))
        say(writer.publish("comparison", 0, tabulate(runs), present_runs).findings[0])
    return folder


def _jobs(config: SweepConfig, writer: Writer) -> Iterator[Job]:
    """Trials that failed or were interrupted, then new ones. Each is on record before it starts."""
    trials, metric = writer.summary["trials"], config.metric
    sign = 1 if metric.goal == "maximize" else -1

    def reached(trial: Trial) -> bool:
        if metric.target is None or trial["state"] != "finished" or trial["objective"] is None:
            return False
        return sign * trial["objective"] >= sign * metric.target

    def names() -> Iterator[str]:
        yield from [name for name, trial in trials.items() if trial["state"] not in SETTLED]
        while len(trials) < config.trials() and not any(map(reached, trials.values())):
            trials[name := f"trial-{len(trials) + 1:03d}"] = next_trial(config, list(trials.values()))
            yield name

    for name in names():
        trials[name] |= {"state": "running", "reason": None}
        job = Job(config.target, config.settings(trials[name]["values"]) | placed(config, name))
        try:
            check_trial(config, training := job.config())
        except ConfigError as error:  # values that are each allowed, but not together
            say(f"{name} failed: {error}")
            trials[name] |= {"state": "failed", "reason": str(error)}
            continue
        finally:
            writer.folder.write_summary(writer.summary)
        if config.early_terminate:
            every_n_steps = getattr(training.callbacks, metric.name.split("/")[0]).every_n_steps
            job = job._replace(callbacks=[Hyperband(config.early_terminate, metric, job.folder, every_n_steps)])
        yield job
