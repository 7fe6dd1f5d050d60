"""Weights & Biases. Trouble with it is noted, and never stops a run."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from neurophone.config.runs import WandbConfig

NAME = "W&B"
MAX_TABLE_ROWS, MAX_TABLE_CELLS = 20_000, 250_000  # larger tables are slow to log, and stay in the run folder
UPLOAD_TIMEOUT_S = 1800.0  # or a run whose network has gone would hold its GPUs for ever


def import_wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # or the client reports to its makers, even offline
    import wandb

    wandb.Table.MAX_ROWS = MAX_TABLE_ROWS  # it would cut a longer table short in silence
    return wandb


class Tracker:
    def __init__(self, config: WandbConfig, folder: Path, on_failure: Callable[[str], None]) -> None:
        self.config, self.folder, self.on_failure = config, folder, on_failure
        self.run: Any = None

    def start(self, run_id: str, job_type: str, settings: dict[str, Any], tags: list[str]) -> None:
        """If the server cannot be reached, the run is kept offline, for `wandb sync`."""
        for mode in {"online": ["online", "offline"], "offline": ["offline"], "disabled": []}[self.config.mode]:
            with self._guarded() as wandb:
                run_id += "-offline" * (mode != self.config.mode)  # the client holds on to a failed attempt's ID
                quiet = {"silent": True, "console": "off", "disable_git": True, "x_disable_stats": mode == "offline"}
                self.run = wandb.init(
                    mode=mode,
                    project=self.config.project,
                    entity=self.config.entity,
                    group=self.config.group,
                    job_type=job_type,
                    name=self.folder.name,
                    id=run_id,
                    resume="allow",  # offline too, or syncing a later part would start the run anew
                    reinit="create_new",
                    dir=self.folder,
                    config=settings,
                    tags=tags,
                    settings=wandb.Settings(finish_timeout=UPLOAD_TIMEOUT_S, finish_timeout_raises=True, **quiet),
                )
                # A resumed offline run counts from 0 again, so everything is plotted against our own step.
                self.run.define_metric("*", step_metric="step")
                return

    def log(
        self,
        step: int,
        scalars: Mapping[str, float],
        tables: Mapping[str, pd.DataFrame] = {},
        media: Mapping[Path, str] = {},
    ) -> None:
        """`media` holds the captions of PNG and WAV files."""
        if self.run is None:
            return
        with self._guarded() as wandb:
            entries: dict[str, Any] = {"step": step, **scalars}
            for name, table in tables.items():
                if len(table) <= MAX_TABLE_ROWS and table.size <= MAX_TABLE_CELLS:
                    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()  # faster than a frame
                    entries[f"tables/{name}"] = wandb.Table(list(table), rows)
            for path, caption in media.items():
                kind = wandb.Audio if path.suffix == ".wav" else wandb.Image
                entries[f"{path.parent.name}/{path.stem}"] = kind(str(path), caption=caption)
            self.run.log(entries)

    def log_checkpoint(self, path: Path, step: int) -> None:
        if self.run is not None and self.config.checkpoints:
            with self._guarded() as wandb:
                artifact = wandb.Artifact(f"model-{self.run.id}", "model", metadata={"step": step})
                artifact.add_file(str(path), skip_cache=True)
                self.run.log_artifact(artifact, aliases=["latest", f"step-{step}"])

    def finish(self, failed: bool) -> None:
        if self.run is not None:
            with self._guarded():
                self.run.finish(exit_code=int(failed))

    @contextmanager
    def _guarded(self) -> Iterator[Any]:
        # Artifacts wait for their upload in the run's folder. By default they would fill a cluster's small home.
        staged_here = "WANDB_DATA_DIR" not in os.environ
        os.environ.setdefault("WANDB_DATA_DIR", str(self.folder / "wandb"))
        try:
            yield import_wandb()
        except Exception as error:
            self.on_failure(str(error))
        finally:
            if staged_here:
                del os.environ["WANDB_DATA_DIR"]
