"""Run folders side by side, as tables."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from neurophone.analyses import Tables
from neurophone.config.loading import Settings, read_settings
from neurophone.reporting.folder import RunFolder

PLACES = ("output", "wandb.", "checkpoint.", "parallel", "trainer.enable_progress_bar")  # these change no result


class Run(NamedTuple):
    name: str
    folder: RunFolder
    summary: dict[str, Any]
    settings: Settings
    state: str


def find_runs(folders: Sequence[RunFolder]) -> list[Run]:
    """A sweep stands for its trials, and a study on its own for the networks that it trained."""
    found: dict[Path, tuple[Settings, str | None]] = {}
    for folder in folders:
        summary, inside = folder.read_summary(), folder.path / "runs"
        if summary["job_type"] == "sweep":
            found |= {inside / name: (t["values"], t["state"]) for name, t in summary.get("trials", {}).items()}
        elif summary["job_type"] == "study" and len(folders) == 1:
            found |= {path.parent: ({}, None) for path in sorted(inside.glob("*/checkpoints"))}
        else:
            found[folder.path] = {}, None
    top, runs = os.path.commonpath([path.parent for path in found]) if found else "", []
    for path, (values, state) in found.items():
        summary = (folder := RunFolder(path)).read_summary()
        settings = read_settings(folder.config) if folder.config.exists() else values
        runs.append(Run(path.relative_to(top).as_posix(), folder, summary, settings, state or summary["status"]))
    return runs


def tabulate(runs: Sequence[Run]) -> Tables:
    """`runs`, with their headline figures; the `differences` of their configs; and the `curves` of their metrics."""
    rows, curves = [], [pd.DataFrame(columns=["run", "metric", "trained_steps", "value"])]
    for run in runs:
        metrics = run.folder.read_table("metrics")
        history = pd.DataFrame(run.summary.get("history", []), columns=["step", "metric", "value"])
        if metrics is not None:
            losses = metrics.drop(columns=["seed", "synthetic", "seconds_per_step"]).melt("step", var_name="metric")
            history = pd.concat([history, losses.assign(metric="train/" + losses["metric"])])
        curves.append(history.rename(columns={"step": "trained_steps"}).assign(run=run.name))
        steps = max((section["step"] for section in run.summary["sections"].values()), default=0)
        data = " ".join(str(source.get("fingerprint")) for source in run.summary.get("data", {}).values())
        about = {"run": run.name, "state": run.state, "trained_steps": steps, "data": data or None}
        rows.append(about | {"seed": run.settings.get("seed")} | run.summary["headline"])
    texts = {run.name: {key: _text(value) for key, value in run.settings.items()} for run in runs}
    settings = pd.DataFrame.from_dict(texts, orient="index", dtype="str")
    whole = settings.loc[[run.name for run in runs if run.folder.config.exists()]]
    differing = [key for key in whole if whole[key].nunique(dropna=False) > 1 and not str(key).startswith(PLACES)]
    differences = settings[differing].reset_index(names="run").melt("run", var_name="key", value_name="setting")
    typed = {"run": "str", "metric": "str", "trained_steps": int, "value": float}
    return {"runs": pd.DataFrame(rows), "differences": differences, "curves": pd.concat(curves).astype(typed)}


def measured_repeatedly(curves: pd.DataFrame) -> list[str]:
    """The metrics that make a curve in some run."""
    return sorted(set(curves.loc[curves.duplicated(["metric", "run"]), "metric"]))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
