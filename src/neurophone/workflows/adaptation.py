"""The adaptation study: the poster with a population of listeners, and the questions that it left open."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from neurophone.analyses import Tables, stack
from neurophone.analyses.adaptation import adapt, gap_curve, weight_tables
from neurophone.analyses.exposure import expose
from neurophone.analyses.fitting import fit_people
from neurophone.analyses.timecourse import control_settings, timecourse
from neurophone.callbacks.base import Subject
from neurophone.config.analyses import TimecourseConfig
from neurophone.config.loading import Settings
from neurophone.config.sources import BASELINE_NAMES
from neurophone.config.studies import AdaptationStudy
from neurophone.corpora.people import read_people
from neurophone.progress import say, track
from neurophone.reporting import adaptation, questions
from neurophone.reporting.fit import present_fit
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import Section
from neurophone.workflows.claim import claimed
from neurophone.workflows.jobs import Job, run_jobs, training_job
from neurophone.workflows.recipes import build_data

CONTROLS = {
    "none": "model",
    "no_fast": "no fast pathway",
    "equal_rates": "equal rates",
    "canonical": "canonical throughout",
}
MEASURED = "measured VOT and F0"


def run(config: AdaptationStudy) -> RunFolder:
    people = read_people(Path(config.people)) if config.people else None
    poster, lengths, acoustics = _jobs(config)
    data = {name: build_data(job.config()).describe() for name, job in ({"simulated cues": poster} | acoustics).items()}
    with claimed(config, "study", "The adaptation study", data) as writer:
        run_jobs(training_jobs(config), config)
        writer.rewind(-1)
        publish, usual = partial(writer.publish, step=config.trainer.max_steps), config.exposure
        listeners = poster.subject()
        model, cues = listeners.model, listeners.cues()

        tables = timecourse(model, cues, usual, config.seed)
        controls = {CONTROLS[name]: (listeners, settings) for name, settings in control_settings(usual).items()}
        found = publish("poster", tables=tables | _variants("", controls), present=adaptation.present_poster)
        say(f"On the poster's simulated cues: {found.findings[0]}")
        publish(
            "weights", tables=weight_tables(expose(model, cues, usual, config.seed)), present=adaptation.present_weights
        )

        def section(
            name: str, variants: Mapping[str, tuple[Subject, TimecourseConfig]], present: Any, **options: Any
        ) -> Section:
            return publish(
                name, tables=_variants(f"{name}_", variants) | {"blocks": tables["blocks"]}, present=present, **options
            )

        def question(name: str, title: str, caption: str, variants: Any, *notes: str, **options: Any) -> None:
            present = partial(questions.present_variants, name=name, title=title, caption=caption, notes=notes)
            say(f"{title} {section(name, variants, present, **options).findings[0]}")

        ratios = sorted(set(config.map.ratios))
        variants = {f"ratio {r:g}": (listeners, replace(usual, fast_lr=r * usual.slow_lr)) for r in ratios}
        section("ratio", variants, adaptation.present_ratio)
        variants = {"as configured": (listeners, usual)} | {
            name: (job.subject(), usual) for name, job in lengths.items()
        }
        other: Any = "adam" if usual.optimizer == "sgd" else "sgd"
        variants[f"{other} in exposure"] = listeners, replace(usual, optimizer=other)
        section("sensitivity", variants, adaptation.present_sensitivity)

        cells = {"map": _map(listeners, config)}
        publish("reversal", tables=cells, present=questions.present_reversal)
        publish("decay", tables=cells, present=questions.present_decay)
        variants = {name: (job.subject(), usual) for name, job in acoustics.items()}
        boundary = "Each listener is tested at its own VOT boundary."
        if MEASURED in variants:
            caption = f"The reversed accent mirrors each token's F0 about its talker's centre. {boundary}"
            measured = {MEASURED: variants.pop(MEASURED)}
            question("measured", "3a. Does it work on measured cues?", caption, measured, synthetic=False)
        if variants:
            hint = [] if config.data.root else ["Give data.root, a table of VOT and F0, to try measured cues too."]
            question(
                "sound",
                "3b. Does it work on sound?",
                f"Klatt syllables that vary in VOT and F0. {boundary}",
                variants,
                *hint,
            )
        own = {"its own decisions as labels": (listeners, replace(usual, teacher="self"))}
        question(
            "unlabelled",
            "4. Does it work without labels?",
            "Each listener learns from its own decision on each token.",
            own,
        )
        if people is not None:
            fit = fit_people(model.first(config.map.listeners), cues, usual, people, config.seed)
            say(publish("fit", tables=fit, present=present_fit, synthetic=False).findings[0])
    return writer.folder


def training_jobs(config: AdaptationStudy) -> list[Job]:
    poster, lengths, acoustics = _jobs(config)
    return [poster, *lengths.values(), *acoustics.values()]


def _jobs(config: AdaptationStudy) -> tuple[Job, dict[str, Job], dict[str, Job]]:
    """Pretraining: on the poster's cues, for other lengths of time, and on real acoustics.

    A job is reused by its name. So rename them when pretraining changes, and a study that is run again trains anew.
    """

    def job(name: str, differences: Settings) -> Job:
        return training_job(config, name, {"data.root": None, "data.layer": None, "callbacks": None} | differences)

    steps = config.trainer.max_steps
    lengths = {
        f"{words} the pretraining": job(f"simulated-{n}", {"trainer.max_steps": n})
        for words, n in (("half", steps // 2), ("twice", 2 * steps))
    }
    acoustics = {MEASURED: job("measured-cues", {"data.root": config.data.root})} if config.data.root else {}
    for number, model in enumerate(config.hearing, 1):
        layer = {"data.layer": None if model in BASELINE_NAMES else config.data.layer}
        name = model if [Path(m).name for m in config.hearing].count(Path(model).name) > 1 else Path(model).name
        acoustics[f"sound heard by {name}"] = job(f"heard-{number}", {"data.listener": model} | layer)
    return job("simulated", {}), lengths, acoustics


def _variants(prefix: str, variants: Mapping[str, tuple[Subject, TimecourseConfig]]) -> Tables:
    results = []
    for variant, (subject, settings) in track(variants.items(), "Exposing listeners"):
        exposure, measures = adapt(subject.model, subject.cues(), settings, subject.seed)
        tables = {"measures": measures, "gaps": gap_curve(exposure)}
        results.append({prefix + name: table.assign(variant=variant) for name, table in tables.items()})
    return stack(results)


def _map(subject: Subject, config: AdaptationStudy) -> pd.DataFrame:
    model, cues, grid, rows = subject.model.first(config.map.listeners), subject.cues(), config.map, []
    points = list(product(*(sorted(set(values)) for values in (grid.ratios, grid.fast_decays, grid.slow_decays))))
    for ratio, fast_decay, slow_decay in track(points, "Mapping"):
        decays = {"fast_decay": fast_decay, "slow_decay": slow_decay}
        settings = replace(config.exposure, fast_lr=ratio * config.exposure.slow_lr, **decays)  # type: ignore[arg-type]
        rows.append(adapt(model, cues, settings, subject.seed)[1].assign(ratio=ratio, **decays))
    return pd.concat(rows, ignore_index=True)
