"""Giving up on a sweep's trial that lags behind the others (Li et al. 2018)."""

from typing import Any

from pytorch_lightning import Callback, Trainer

from neurophone.config.sweeps import HyperbandConfig, MetricConfig
from neurophone.errors import StoppedEarly
from neurophone.progress import say
from neurophone.reporting.folder import RunFolder


class Hyperband(Callback):
    """It must come after the measurements. The other trials are the folders beside this one's."""

    def __init__(self, config: HyperbandConfig, metric: MetricConfig, folder: RunFolder, every_n_steps: int) -> None:
        self.config, self.metric, self.folder, self.every_n_steps = config, metric, folder, every_n_steps

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        self.on_train_batch_end(trainer)  # for a trial that was killed before it was judged

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        count, between = divmod(trainer.global_step, self.every_n_steps)
        if between or count not in self.config.brackets() or trainer.global_step == trainer.max_steps:
            return
        trials = self.folder.path.parent.iterdir()
        reached = {path: cost for path in trials for cost in self._cost(RunFolder(path), trainer.global_step)}
        if self.folder.path in reached and len(reached) >= self.config.eta:
            better = sum(cost < reached[self.folder.path] for cost in reached.values())
            if better >= len(reached) / self.config.eta:
                say(f"Stopped early: {better} of the {len(reached)} trials that came so far were better.")
                raise StoppedEarly

    def _cost(self, folder: RunFolder, step: int) -> list[float]:
        """Empty if the trial has no measurement at this step."""
        sign, history = -1 if self.metric.goal == "maximize" else 1, folder.read_summary().get("history", [])
        values = [row["value"] for row in history if (row["metric"], row["step"]) == (self.metric.name, step)]
        return [float("inf") if value is None else sign * value for value in values]
