"""The one way out for results: to the run folder, its report and W&B."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import soundfile
from matplotlib import rc_context

from neurophone import ANALYSIS_VERSION, SAMPLE_RATE_HZ
from neurophone.analyses import Tables
from neurophone.config.runs import RunConfig
from neurophone.progress import say
from neurophone.reporting import training
from neurophone.reporting.folder import RunFolder, replacing
from neurophone.reporting.page import render
from neurophone.reporting.section import Plot, Section, Sound
from neurophone.reporting.style import GREY
from neurophone.reporting.tracker import NAME, Tracker

AT_STEP = " at step "  # in the name of a failure
PACKAGES = ("neurophone", "torch", "pytorch-lightning", "praat-parselmouth", "numpy", "scipy", "wandb")


class Writer:
    """Tables gain the columns `step`, `seed` and `synthetic`, and keep the rows of earlier steps."""

    def __init__(self, config: RunConfig, job_type: str, title: str, data: Mapping[str, Any], **facts: Any) -> None:
        """`data` describes each source of data by name. `facts` go into the summary."""
        assert config.output is not None
        self.folder, self.seed = RunFolder(config.output), config.seed
        self.synthetic = any(source["synthetic"] for source in data.values())
        self.summary = self.folder.read_summary()
        self.summary.setdefault("id", secrets.token_hex(6))
        self.summary.setdefault("tables", [])
        self.summary.setdefault("history", [])
        # An analysis that failed at an earlier step cannot be made up for. It stays a failure until a run has ended
        # with an exit status that says so, and after that the report still lists it as missed.
        failures = {name: why for name, why in self.summary["failures"].items() if AT_STEP in name}
        told = self.summary.get("status") == "finished"
        self.summary["missed"] = self.summary.get("missed", {}) | (failures if told else {})
        self.summary["failures"] = {} if told else failures
        self.summary |= {"job_type": job_type, "title": title, "status": "running", "synthetic": self.synthetic}
        self.summary["analysis_version"] = ANALYSIS_VERSION
        self.summary |= {"data": data, "versions": {name: version(name) for name in PACKAGES}, **facts}
        self.metrics: list[dict[str, float]] = []
        self.tracker = Tracker(config.wandb, self.folder.path, lambda message: self.fail(NAME, message))
        self.folder.write_summary(self.summary)
        self.tracker.start(self.summary["id"], job_type, asdict(config), ["synthetic"] if self.synthetic else [])
        if self.tracker.run:  # W&B's agent names its runs itself
            self.summary["wandb"] = {key: getattr(self.tracker.run, key) or None for key in ("entity", "project", "id")}
        self.folder.write_summary(self.summary)

    def rewind(self, step: int) -> None:
        """Forget what was written after the step that a run resumes from; at -1, all of it."""
        for name in self.summary["tables"]:  # a user's own files in tables/ are left alone
            table = self.folder.read_table(name)
            if table is not None and (table["step"] > step).any():
                self.folder.write_table(name, table[table["step"] <= step])
        sections = self.summary["sections"] = {k: s for k, s in self.summary["sections"].items() if s["step"] <= step}
        self.summary["headline"] = {k: v for k, v in self.summary["headline"].items() if k.split("/")[0] in sections}
        for key in ("missed", "failures"):  # those from this step on will be tried again
            steps = {name: int(name.partition(AT_STEP)[2].replace(",", "") or -2) for name in self.summary[key]}
            self.summary[key] = {name: why for name, why in self.summary[key].items() if steps[name] < step}
        self.summary["history"] = [row for row in self.summary["history"] if row["step"] <= step]

    def published(self, name: str, step: int) -> bool:
        section = self.summary["sections"].get(name, {})
        return section.get("step") == step and section.get("analysis_version") == ANALYSIS_VERSION

    def log(self, step: int, metrics: dict[str, float]) -> None:
        self.metrics.append({"step": step, **metrics})
        self.tracker.log(step, {f"train/{name}": value for name, value in metrics.items()})

    def flush_metrics(self) -> None:
        if self.metrics:
            rows, self.metrics = pd.DataFrame(self.metrics), []
            step, section = int(rows["step"].max()), training.present(self._extend("metrics", rows))
            self.tracker.log(step, {}, media=self.keep("train", section, step, ["metrics"]))

    def publish(
        self, name: str, step: int, tables: Tables, present: Callable[[Tables], Section], synthetic: bool | None = None
    ) -> Section:
        """`synthetic` is for a section whose data differs in that from the rest of the run."""
        self.synthetic = self.summary["synthetic"] if synthetic is None else synthetic
        # The tables go to disk first, so that a figure that fails loses no result.
        tables = {key: table.assign(step=step) for key, table in tables.items()}
        section = present({key: self._extend(key, table) for key, table in tables.items()})
        scalars = {f"{name}/{key}": float(value) for key, value in section.headline.items()}
        earlier = [row for row in self.summary["history"] if row["step"] != step or row["metric"] not in scalars]
        self.summary["history"] = earlier + [{"step": step, "metric": k, "value": v} for k, v in scalars.items()]
        media = self.keep(name, section, step, list(tables))
        self.tracker.log(step, scalars, {key: self._stamped(table) for key, table in tables.items()}, media)
        self.synthetic = self.summary["synthetic"]
        return section

    def fail(self, name: str, message: str) -> None:
        say(f"{name} failed: {message}")
        self.summary["failures"][name] = message
        with suppress(OSError):  # a full disk may be the failure; the next checkpoint then stops all ranks at once
            self._refresh()

    def close(self, status: str) -> None:
        self.summary["status"] = status
        try:
            self.flush_metrics()
        finally:
            self.tracker.finish(failed=status in ("failed", "interrupted") or bool(self.summary["failures"]))
        self._refresh()

    def _stamped(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(seed=rows.get("seed", self.seed), synthetic=self.synthetic)

    def _extend(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        table, earlier = self._stamped(rows), self.folder.read_table(name)
        if earlier is not None and len(earlier := earlier[earlier["step"] < rows["step"].min()]):
            table = pd.concat([earlier, table])
        if name not in self.summary["tables"]:
            self.summary["tables"].append(name)
            self.folder.write_summary(self.summary)
        self.folder.write_table(name, table)
        return table.reset_index(drop=True)

    def keep(
        self, name: str, section: Section, step: int = 0, tables: Sequence[str] = (), borrowed: Mapping[str, str] = {}
    ) -> dict[Path, str]:
        """Store the section's files, and its words in the summary. Gives the files' captions.

        `borrowed` holds the captions of files that are in the folder already.
        """
        media = {self.folder.path / file: caption for file, caption in borrowed.items()}
        media |= {self._save_plot(plot): plot.caption for plot in section.plots}
        media |= {self._save_sound(sound): sound.caption for sound in section.sounds}
        self.summary["sections"][name] = {
            "title": section.title,
            "step": step,
            "analysis_version": ANALYSIS_VERSION,
            "findings": section.findings,
            "media": {path.relative_to(self.folder.path).as_posix(): caption for path, caption in media.items()},
            "shown": {caption: table.to_dict("split", index=False) for caption, table in section.shown.items()},
            "tables": tables,
            "command": section.command,
            "link": section.link,
            "gist": section.gist,
        }
        others = {key: value for key, value in self.summary["headline"].items() if key.split("/")[0] != name}
        self.summary["headline"] = others | {f"{name}/{key}": value for key, value in section.headline.items()}
        self._refresh()
        return {path: caption + " (Synthetic data.)" * self.synthetic for path, caption in media.items()}

    def _save_plot(self, plot: Plot) -> Path:
        if self.synthetic:
            plot.figure.suptitle("Synthetic data", x=0.995, ha="right", color=GREY, fontsize=8)
        png = self.folder.path / "figures" / f"{plot.name}.png"
        for target in (png, png.with_suffix(".pdf")):
            with replacing(target) as path, rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
                plot.figure.savefig(path, dpi=140)
            plot.figure.set_layout_engine("none")  # the layout is settled, and is half the cost of drawing
        return png

    def _save_sound(self, sound: Sound) -> Path:
        target = self.folder.path / "audio" / f"{sound.name}.wav"
        with replacing(target) as path, soundfile.SoundFile(path, "w", SAMPLE_RATE_HZ, 1) as file:
            file.comment = sound.caption + " (synthetic data)" * self.synthetic
            file.write(sound.samples.clip(-1, 1))
        return target

    def _refresh(self) -> None:
        self.folder.write_summary(self.summary)
        self.folder.write_text("report.html", render(self.folder))
