"""The comparison as a W&B Report. Its panels are drawn from what the runs logged, since W&B checks no name."""

import re
from collections.abc import Sequence
from typing import Any

from neurophone.analyses import Tables
from neurophone.config.runs import WandbConfig
from neurophone.errors import DataError
from neurophone.reporting.comparison import MOST_PANELS, Objective
from neurophone.reporting.runs import Run, measured_repeatedly
from neurophone.reporting.tracker import import_wandb


def build_report(
    title: str, runs: Sequence[Run], tables: Tables, findings: list[str], objective: Objective | None, to: WandbConfig
) -> Any:
    import_wandb()
    import wandb_workspaces.reports.v2 as wr

    if not (runs := [run for run in runs if run.settings.get("wandb.mode", "disabled") != "disabled"]):
        raise DataError("None of these runs was logged to W&B, so a W&B Report would be empty.")
    projects: dict[tuple[str, str], list[str]] = {}
    for run in runs:
        logged = run.summary.get("wandb") or {"project": run.settings["wandb.project"], "id": run.summary["id"]}
        entity = logged.get("entity") or run.settings["wandb.entity"] or to.entity or ""
        projects.setdefault((entity, logged["project"]), []).append(logged["id"])

    def grid(panels: list[Any]) -> Any:
        sets = [wr.Runset(*place, place[1], filters=f"Metric('ID') in {ids!r}") for place, ids in projects.items()]
        return wr.PanelGrid(runsets=sets, panels=panels)

    curves = tables["curves"][tables["curves"]["run"].isin([run.name for run in runs])]
    figures = dict.fromkeys(name for run in runs for name in run.summary["headline"] if not name.startswith("train/"))
    files = [file for run in runs for section in run.summary["sections"].values() for file in section["media"]]
    media = dict.fromkeys(re.sub(r"\.\w+$", "", file) for file in files if file.startswith("figures/"))
    differences: list[Any] = [wr.RunComparer(diff_only="split")]
    if objective and objective.name in figures and len(keys := tables["differences"]["key"].unique()):
        metrics: list[Any] = [*map(wr.Config, keys[:MOST_PANELS]), wr.SummaryMetric(objective.name)]
        differences.append(wr.ParallelCoordinatesPlot(columns=[wr.ParallelCoordinatesPlotColumn(m) for m in metrics]))
        differences.append(wr.ParameterImportancePlot(with_respect_to=objective.name))
    sections: dict[str, list[Any]] = {
        "Curves": [wr.LinePlot(title=name, x="step", y=[name]) for name in measured_repeatedly(curves)],
        "Headline figures": [wr.BarPlot(title=name, metrics=[name]) for name in figures],
        "What differs": differences,
        "Figures": [wr.MediaBrowser(title=key, media_keys=[key]) for key in media],
    }
    blocks: list[Any] = [wr.P(finding) for finding in findings]
    blocks += [block for name, panels in sections.items() if panels for block in (wr.H1(name), grid(panels))]
    return wr.Report(project=to.project, entity=to.entity or "", title=title, blocks=blocks)
