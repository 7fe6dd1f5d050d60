"""The dynamics study: how long does CPC hold a phone, does its code move, and does that take speech to learn?"""

from dataclasses import asdict

import pandas as pd

from neurophone.analyses import Tables, stack
from neurophone.analyses.claims import build_conditions, estimate_accuracy_curve, tabulate_measures
from neurophone.analyses.verdicts import AUDIO, CONTEXT, LOGMEL, SEQUENCE, SPEECH, UNTRAINED, evaluate_hypotheses
from neurophone.callbacks.base import Measurement
from neurophone.config.loading import Settings, flatten, keys_of
from neurophone.config.runs import EVALUATIONS
from neurophone.config.studies import DynamicsStudy
from neurophone.datamodules.windows import WindowsDataModule
from neurophone.errors import DataError
from neurophone.progress import say
from neurophone.reporting import dynamics
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import latest
from neurophone.workflows.checkpoints import record_of, subject_of
from neurophone.workflows.claim import claimed
from neurophone.workflows.jobs import Job, evaluation_job, run_jobs, training_job
from neurophone.workflows.recipes import build_data

CURVES = {
    "speech": SPEECH,
    "audio": AUDIO,
    "logmel": LOGMEL,
    "logmel_context": CONTEXT,
    "untrained": UNTRAINED,
    "sequence": SEQUENCE,
}


def run(config: DynamicsStudy) -> RunFolder:
    training = training_jobs(config)
    speech, audio = (build_data(job.config()) for job in training[:2])
    fresh = subject_of(training[0].config(), record_of(training[0].config(), speech.describe(), speech.heard))
    Measurement.named("generalization")(config.analysis, fresh)  # so that what is wrong shows before training

    with claimed(
        config, "study", "The dynamics study", {"Speech": speech.describe(), "Audio": audio.describe()}
    ) as writer:
        run_jobs(training, config)
        run_jobs(evaluations := _evaluations(config, training), config)
        writer.rewind(-1)
        health = pd.concat([_health(job) for job in training], ignore_index=True)
        tables, step = stack([_read(job) for job in evaluations]), config.trainer.max_steps
        if tables["decoding"]["tokens"].nunique() > 1:
            raise DataError("The conditions were scored on different tokens. Do the speech and the sound share names?")
        order = {curve: place for place, curve in enumerate(CURVES.values())}
        tables = {name: t.sort_values("curve", key=lambda c: c.map(order), kind="stable") for name, t in tables.items()}

        tables = {name: _without_collapsed(table, health) for name, table in tables.items()}
        conditions = build_conditions(tables)
        found = {
            "claims": evaluate_hypotheses(conditions, config.margin_ms, config.smallest_effects),
            "measures": tabulate_measures(conditions).assign(speakers=tables["decoding"]["speakers"].iloc[0]),
        }
        say(writer.publish("claims", step, found | {"health": health}, dynamics.present_claims).findings[0])

        found = {name: tables[name] for name in ("decoding", "decoding_speakers", "clusters")}
        window = _tabulate_window(tables["decoding"], tables["decoding_speakers"])
        writer.publish("decoding", step, found | {"window": window}, dynamics.present_window)
        found = {name: tables[name] for name in ("generalization", "contour_replicates", "transfer") if name in tables}
        writer.publish("generalization", step, found, dynamics.present_generalization)
    return writer.folder


def training_jobs(config: DynamicsStudy) -> list[Job]:
    hours = min(WindowsDataModule(job.config().data, 0).windows.hours for job in _training(config, None)[:2])
    return _training(config, min(hours, config.data.max_hours or hours))


def _training(config: DynamicsStudy, hours: float | None) -> list[Job]:
    """A speech and an audio run for each seed. They share their initial weights, size, steps and hours."""
    audio: Settings = {"data.root": config.audio.root, "data.alignments": None, "data.reader": None}
    audio["data.synthetic"] = "sound"
    # Kinds of sound differ too much to hold out whole, and no result is scored on the sound.
    audio |= {"data.split_by": "recording", "data.validation_speakers": None, "data.test_speakers": 0}
    return [
        training_job(config, f"{name}-{n + 1}", data | {"seed": config.seed + n, "data.max_hours": hours})
        for n in range(config.seeds)
        for name, data in (("speech", {}), ("audio", audio))
    ]


def _evaluations(config: DynamicsStudy, training: list[Job]) -> list[Job]:
    """All on the same tokens of the speech corpus. A speech run brings its untrained self."""
    shared = flatten(asdict(config.analysis)) | flatten(asdict(config.data), "data.")
    jobs = []
    for analysis in ("generalization", "decoding"):
        models: dict[str, Settings] = {
            job.name: {"model": job.output, "controls": ["untrained"] * ("speech" in job.name)} for job in training
        }
        models["logmel"] = {"model": "logmel", "layer": None, "controls": ["sequence"] * (analysis == "decoding")}
        context_controls = ["sequence"] if analysis == "generalization" else []
        models["logmel_context"] = {"model": "logmel_context", "layer": None, "controls": context_controls}
        settings = {key: value for key, value in shared.items() if key in keys_of(EVALUATIONS[analysis])}
        jobs += [evaluation_job(config, f"{name}-{analysis}", analysis, settings | own) for name, own in models.items()]
    return jobs


def _condition(job: Job) -> str:
    return job.name.split("-")[0]


def _read(job: Job) -> Tables:
    tables = {}
    for name in job.folder.read_summary()["tables"]:
        if (table := job.folder.read_table(name)) is not None:
            models = table["model"].replace({"cpc": _condition(job)})
            tables[name] = table.assign(model=models, curve=models.map(CURVES))
    return tables


def _health(job: Job) -> pd.DataFrame:
    rows = latest(job.folder.read_table("prediction")).query("negatives == 'same clip'")
    columns = ["run", "model", "seed", "loss", "ci_high", "chance", "learned"]
    return rows.assign(run=job.name, model=_condition(job))[columns]


def _without_collapsed(table: pd.DataFrame, health: pd.DataFrame) -> pd.DataFrame:
    """A condition in which no seed learned is still shown, but under a name that no claim draws on."""
    collapsed = pd.MultiIndex.from_frame(health.loc[~health["learned"], ["model", "seed"]])
    rows = pd.MultiIndex.from_frame(table[["model", "seed"]]).isin(collapsed)
    table = table.assign(curve=table["curve"].mask(rows, table["curve"] + " (did not learn)"))
    return table[~(rows & table["model"].isin(health.loc[health["learned"], "model"]))]


def _tabulate_window(decoding: pd.DataFrame, by_speaker: pd.DataFrame) -> pd.DataFrame:
    curves = by_speaker.groupby("curve", sort=False)
    accuracy = pd.concat(estimate_accuracy_curve(rows).assign(curve=curve) for curve, rows in curves)
    chance = decoding.groupby(["curve", "lag_ms"], as_index=False)["chance"].mean()
    constants = decoding[["model", "curve", "majority", "duration_ms"]].drop_duplicates("curve")
    return accuracy.merge(constants).merge(chance)
