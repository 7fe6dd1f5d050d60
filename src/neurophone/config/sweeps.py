"""A sweep: W&B's own format, and what must hold before its first trial."""

import math
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from neurophone.config.data import CorpusConfig
from neurophone.config.distributions import read_parameters
from neurophone.config.loading import Settings, flatten, is_yaml, keys_of, read_settings, split_overrides
from neurophone.config.option import option
from neurophone.config.runs import RunConfig
from neurophone.errors import ConfigError, did_you_mean

MAX_TRIALS, USUAL_TRIALS = 10_000, 20
OBJECTIVES = {
    "decoding/peak_accuracy": "maximize",
    "decoding/over_logmel": "maximize",
    "decoding/over_logmel_context": "maximize",
    "decoding/over_untrained": "maximize",
    "prediction/same_clip_loss": "minimize",
    "prediction/any_clip_loss": "minimize",
    "diversity/validation_energy_distance": "minimize",
    "latency/share_kept": "maximize",
    "timecourse/weakest_swing": "maximize",
}
"""Figures of data that the model has not trained on, and that no result is reported on; and which way is better."""
DATA = tuple(f"data.{key}" for key in keys_of(CorpusConfig))
DIFFICULTY = ("model.negatives", "model.steps_ahead", "data.window_samples")  # of CPC's task
EXAMPLE = "command: [${env}, neurophone, train, cpc, ${args_no_hyphens}]"


@dataclass
class MetricConfig:
    name: str = option("", f"The objective: {', '.join(OBJECTIVES)}.")
    goal: Literal["minimize", "maximize"] = option("minimize", "Which way is better.")
    target: float | None = option(None, "Start no further trial once a finished one has reached this.", may_change=True)


@dataclass
class HyperbandConfig:
    type: Literal["hyperband"] = option("hyperband", "W&B's one kind.")
    min_iter: int | None = option(None, "Judge a trial after this many measurements, times 1, eta, eta² …", above=0)
    max_iter: int | None = option(None, "Or after this many, divided by eta, eta² …", above=0)
    s: int | None = option(None, "How many such times there are with max_iter.", above=0, at_most=20)
    eta: float = option(3.0, "Each time, the best 1/eta of the trials go on.", at_least=1.1)
    strict: bool = option(False, "For W&B's server alone.")

    def brackets(self) -> set[int]:
        if self.min_iter:
            return {int(self.min_iter * self.eta**power) for power in range(20)}
        return {int((self.max_iter or 0) / self.eta ** (power + 1)) for power in range(self.s or 0)}


@dataclass
class SweepConfig(RunConfig):
    name: str | None = option(None, "The report's title.", may_change=True)
    description: str | None = option(None, "What the sweep is for.", may_change=True)
    program: str = option("neurophone", "For W&B's agent.", may_change=True)
    command: list[str] = option([], "The training command, with the keys that all trials share.")
    method: Literal["grid", "random", "bayes"] = option("random", "How the next trial is chosen.")
    metric: MetricConfig = option(MetricConfig(), "What to optimise.")
    parameters: dict[str, Any] = option({}, "Training keys, each with its values or its distribution.")
    early_terminate: HyperbandConfig | None = option(None, "Null runs every trial to its end.")
    run_cap: int | None = option(
        None, f"Trials; null is the whole grid, or {USUAL_TRIALS}.", above=0, at_most=MAX_TRIALS, may_change=True
    )
    parallel: int | None = option(None, "Trials at once; null is one a GPU, or one a core.", above=0, may_change=True)

    @property
    def target(self) -> str:
        """The network or file to train."""
        return self.command[2]

    def settings(self, values: Settings) -> Settings:
        """Of the trial with these values."""
        own = {"size": self.size, "seed": self.seed} | flatten(asdict(self.wandb), "wandb.")
        return own | split_overrides(self.command[3:]) | self.constants() | values

    def constants(self) -> Settings:
        parameters = read_parameters(self.parameters).items()
        return {name: parameter.at(0) for name, parameter in parameters if len(parameter.choices or ()) == 1}

    def trials(self) -> int:
        if self.method != "grid":
            return self.run_cap or USUAL_TRIALS
        points = math.prod(len(parameter.grid or ()) for parameter in read_parameters(self.parameters).values())
        return min(points, self.run_cap or points)


def sweep_layers(written: Settings, typed: Settings) -> list[Settings]:
    """Sort the file's and the command line's keys into the sweep's own, and a command that holds the trials'."""
    command = [str(word) for word in written.get("command") or ()]
    if "train" not in command[:-1]:
        raise ConfigError(f"A sweep needs the command that trains, as in {EXAMPLE}")
    target, *words = (_expanded(word) for word in command[command.index("train") + 1 :] if word != "${args_no_hyphens}")
    if any(word.startswith("${") for word in (target, *words)):
        raise ConfigError(f"The command must pass the parameters as key=value, as in {EXAMPLE}")
    if "output" in (shared := split_overrides(words)):
        raise ConfigError("The command must not set output, since each trial needs its own.")
    keys = keys_of(SweepConfig)
    both = shared | typed
    trials = [f"{key}={value}" for key, value in both.items() if key not in keys]
    renamed = {f"wandb.{key}" if key in ("project", "entity") else key: value for key, value in written.items()}
    own = {key: value for key, value in both.items() if key in keys}
    trained = read_settings(Path(target)) if is_yaml(target) else {}
    inherited = {key: value for key, value in trained.items() if key in keys_of(RunConfig) and key != "output"}
    return [inherited, renamed | {"command": ["neurophone", "train", target, *trials]}, own]


def _expanded(word: str) -> str:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise ConfigError(f"The command needs the environment variable {found[1]}.")
        return os.environ[found[1]]

    return re.sub(r"\$\{envvar:(\w+)\}", variable, word)


def check_search(config: SweepConfig) -> None:
    parameters = read_parameters(config.parameters)
    if not parameters:
        raise ConfigError("A sweep needs parameters.")
    for name, parameter in parameters.items():
        if name in split_overrides(config.command[3:]):
            raise ConfigError(f"{name} is a parameter of the sweep, so it cannot be set for all trials too.")
        if name == "output" or (name in DATA and name not in config.constants()):
            raise ConfigError(f"{name} cannot be swept: each trial has its own folder, and all use the same data.")
        if name in DIFFICULTY and name not in config.constants() and config.metric.name.startswith("prediction/"):
            raise ConfigError(f"{name} changes how hard the task is, so the easiest would win. Optimise decoding.")
        if config.method == "grid" and parameter.grid is None:
            raise ConfigError(f"A grid needs values for {name}, not a distribution.")
    if config.trials() > MAX_TRIALS:
        raise ConfigError(f"The grid has {config.trials():,} points; the limit is {MAX_TRIALS:,}.")
    if (name := config.metric.name) not in OBJECTIVES:
        hint = did_you_mean(name, OBJECTIVES) or f" Choose {', '.join(OBJECTIVES)}."
        raise ConfigError(f"metric.name must be a figure of validation data, not {name!r}.{hint}")
    if config.metric.goal != OBJECTIVES[name]:  # W&B's default is to minimize
        raise ConfigError(f"metric.goal must be {OBJECTIVES[name]} for {name}.")
    if (bands := config.early_terminate) and bool(bands.min_iter) == bool(bands.max_iter and bands.s):
        raise ConfigError("early_terminate needs either min_iter, or max_iter and s.")


def check_trial(config: SweepConfig, trial: Any) -> None:
    """Whether this training config gives the objective."""
    name, figure = config.metric.name.split("/")
    if (callback := getattr(trial.callbacks, name, None)) is None:
        raise ConfigError(f"metric.name is {config.metric.name}, but the trials have no callbacks.{name}.")
    if getattr(callback, "speakers", "validation") != "validation":
        raise ConfigError(f"callbacks.{name}.speakers must be validation, or the sweep would tune on its own results.")
    if name in ("decoding", "prediction", "diversity") and trial.data.validation_speakers == 0:
        raise ConfigError(f"{config.metric.name} needs data.validation_speakers above 0, or null.")
    if figure.startswith("over_") and figure.removeprefix("over_") not in callback.controls:
        raise ConfigError(f"{config.metric.name} needs that control in callbacks.decoding.controls.")
    if figure == "share_kept" and not (callback.recovery and trial.network == "wavegan"):
        raise ConfigError(f"{config.metric.name} needs a WaveGAN, and callbacks.latency.recovery.")
    if config.early_terminate and not callback.every_n_steps:
        raise ConfigError(f"early_terminate needs callbacks.{name}.every_n_steps.")
    if trial.trainer.devices * trial.trainer.num_nodes > 1:
        raise ConfigError("This command gives each trial one device; set parallel. Under wandb agent it may have more.")
