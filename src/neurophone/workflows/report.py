"""`neurophone report`"""

from dataclasses import replace
from functools import partial

import pandas as pd

from neurophone.config.loading import read_settings
from neurophone.config.runs import ReportConfig
from neurophone.config.sweeps import OBJECTIVES
from neurophone.errors import ConfigError, DataError, did_you_mean
from neurophone.progress import say
from neurophone.reporting.comparability import tabulate_test_sets
from neurophone.reporting.comparison import Objective, present
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.runs import find_runs, tabulate
from neurophone.reporting.tracker import NAME
from neurophone.reporting.wandb_report import build_report
from neurophone.workflows.claim import claimed


def report(config: ReportConfig) -> RunFolder:
    folders = [RunFolder(path) for path in config.runs]
    if not (runs := find_runs(folders)):
        raise DataError(f"{config.runs[0]}: has no runs yet.")
    tables = tabulate(runs)
    objective = _objective(config, folders[0], tables["runs"])
    sources = {s.get("fingerprint", s["root"]): s for run in runs for s in run.summary.get("data", {}).values()}
    data = {f"Data {number}": source for number, source in enumerate(sources.values(), 1)}
    title = " and ".join(folder.path.name for folder in folders) if len(folders) < 4 else f"{len(runs)} runs"
    with claimed(replace(config, wandb=replace(config.wandb, mode="disabled")), "report", title, data) as writer:
        writer.rewind(-1)
        test_sets = tabulate_test_sets(runs, objective.name) if objective else None
        section = writer.publish("comparison", 0, tables, partial(present, objective=objective, test_sets=test_sets))
        say(section.findings[0])
        if config.wandb.mode == "online":
            findings = ["These runs used synthetic data."] * writer.synthetic + section.findings
            ranked = objective if "best" in section.headline else None
            try:
                say(build_report(title, runs, tables, findings, ranked, config.wandb).save().url)
            except Exception as error:
                writer.fail(NAME, str(error))
    return writer.folder


def _objective(config: ReportConfig, first: RunFolder, runs: pd.DataFrame) -> Objective | None:
    """The one asked for, or a sweep's own, or one that all runs have. A study's networks are not rivals."""
    figures = [name for name in runs if "/" in str(name)]
    if config.metric and config.metric not in figures:
        hint = did_you_mean(config.metric, figures) or f" They have {', '.join(figures) or 'none'}."
        raise ConfigError(f"No run has the figure {config.metric}.{hint}")
    swept = read_settings(first.config).get("metric.name") if first.config.exists() else None
    common = [name for name in OBJECTIVES if name in figures and runs[name].notna().all()]
    common *= first.read_summary()["job_type"] != "study"
    if not (name := next((name for name in (config.metric, swept, *common) if name in figures), None)):
        return None
    if not (goal := config.goal or OBJECTIVES.get(name)):
        raise ConfigError(f"Give goal=maximize or goal=minimize, to say which way {name} is better.")
    return Objective(name, goal)
