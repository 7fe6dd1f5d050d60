"""The config of each command, from the words on its command line."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, is_dataclass
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from typing import Any

from neurophone.config.distributions import read_parameters
from neurophone.config.former_defaults import build_hash_settings
from neurophone.config.loading import (
    Settings,
    as_stored,
    build,
    existing,
    flatten,
    is_yaml,
    keys_of,
    read_settings,
    split_overrides,
)
from neurophone.config.plugins import checked_python, load_python
from neurophone.config.runs import EVALUATIONS, NETWORKS, DemoConfig, ReportConfig, TrainConfig, evaluation_of
from neurophone.config.studies import STUDIES, StudyConfig
from neurophone.config.sweeps import SweepConfig, check_search, check_trial, sweep_layers
from neurophone.errors import ConfigError, did_you_mean


def train_config(target: str, overrides: Iterable[str] | Settings = ()) -> TrainConfig:
    """`target` is a network's name or a YAML file."""
    config = _compose("train", "network", NETWORKS, target, overrides, _from_agent())
    config.check()
    return _with_output(config, config.network)


def _from_agent() -> Settings:
    """`wandb agent` waits for the run's metrics, and may try the same values twice."""
    if not (sweep := os.environ.get("WANDB_SWEEP_ID")):
        return {}
    output = f"runs/sweep-{sweep}/{os.environ.get('WANDB_RUN_ID')}"
    return {"wandb.mode": os.environ.get("WANDB_MODE", "online"), "output": output}


def evaluate_config(target: str, overrides: Iterable[str] | Settings = ()) -> Any:
    config = _compose("evaluate", "analysis", EVALUATIONS, target, overrides)
    config.check()
    if config.analysis == "latency":  # how to recover outputs depends on the network, so its run's settings carry over
        config = _compose("evaluate", "analysis", EVALUATIONS, target, overrides, _trained_with(Path(config.model)))
        config.check()
    return _with_output(config, config.analysis)


def _trained_with(model: Path) -> Settings:
    runs = [path for path in (model, *model.parents[:2]) if (path / "summary.json").is_file()]
    settings = as_stored(read_settings(runs[0] / "config.yaml"), runs[0]) if runs else {}
    own = ("callbacks.latency.recovery.", "callbacks.latency.stimulus.")
    return {key.removeprefix("callbacks.latency."): value for key, value in settings.items() if key.startswith(own)}


def study_config(target: str, overrides: Iterable[str] | Settings = ()) -> Any:
    config = _compose("study", "study", STUDIES, target, overrides)
    config.check()
    return _with_output(config, config.study)


def sweep_config(target: str, overrides: Iterable[str] = ()) -> SweepConfig:
    """`target` is a YAML file, or a network's name for the sweep that is shipped for it."""
    path = Path(str(files("neurophone.configs") / "sweep" / f"{target}.yaml") if target in NETWORKS else target)
    typed = split_overrides(overrides)
    config = build(SweepConfig, *sweep_layers(_read_config(path, typed), typed))
    check_search(config)
    check_trial(config, train_config(config.target, config.settings({})))
    for name, parameter in read_parameters(config.parameters).items():
        # Each value by itself. The third quantile shows a continuous distribution on a key of whole numbers.
        for value in parameter.choices or map(parameter.at, (0, 1, 0.371)):
            _compose("train", "network", NETWORKS, config.target, config.settings({name: value}))
    return _with_output(config, "sweep")


def report_config(words: Iterable[str]) -> ReportConfig:
    words = list(words)
    runs = [word for word in words if "=" not in word or Path(word).exists()]
    config = build(ReportConfig, split_overrides(word for word in words if word not in runs))
    config.runs = list(dict.fromkeys(str(existing("The run", run)) for run in runs + config.runs))
    if not config.runs:
        raise ConfigError("Name at least one run, study or sweep.")
    for run in config.runs:
        if not Path(run, "summary.json").is_file():
            raise ConfigError(f"{run} is no run folder: it has no summary.json.")
    return _with_output(config, "report", config.runs)


def demo_config(overrides: Iterable[str] = ()) -> DemoConfig:
    return _with_output(build(DemoConfig, split_overrides(overrides)), "demo")


def _compose(
    command: str,
    name_key: str,
    schemas: Mapping[str, type],
    target: str,
    overrides: Iterable[str] | Settings,
    inherited: Mapping[str, Any] = {},
) -> Any:
    typed = overrides if isinstance(overrides, dict) else split_overrides(overrides)
    written = _read_config(Path(target), typed) if is_yaml(target) else {name_key: target}
    written |= {name_key: typed[name_key]} if str(typed.get(name_key)).startswith("py:") else {}
    name = str(written.get(name_key))
    if typed.get(name_key, name) != name:  # before any file runs that only the config names
        raise ConfigError(f"{name_key}={typed[name_key]} contradicts {target}.")
    if command != "train" and name.startswith("py:"):
        name = written[name_key] = checked_python(name_key, name)
        typed = {key: value for key, value in typed.items() if key != name_key}
        schemas = {name: _own_schema(command, name)}
    if name_key not in written:
        raise ConfigError(f"{target} must name its {name_key}: one of {', '.join(schemas)}.")
    if name not in schemas:
        raise ConfigError(f"There is no {name_key} {name!r}.{did_you_mean(name, schemas)} Choose {', '.join(schemas)}.")
    size = str((written | typed).get("size", "small"))
    return build(schemas[name], *presets(schemas[name], command, name, size), dict(inherited), written, typed)


def _own_schema(command: str, spec: str) -> type:
    own = load_python(spec)
    if command == "study":
        if not (isinstance(own, type) and issubclass(own, StudyConfig) and issubclass(own, TrainConfig)):
            raise ConfigError(f"{spec} must be a dataclass that derives from StudyConfig and a network's schema.")
        return own
    if not is_dataclass(schema := getattr(own, "Config", None)):
        raise ConfigError(f"{spec} must be a Measurement with a dataclass named Config.")
    return evaluation_of(schema)  # type: ignore[arg-type]


def _read_config(path: Path, typed: Settings) -> Settings:
    """One in a run folder may be a stranger's, so the code that it names must be named again."""
    written = read_settings(path)
    for key, value in as_stored(written, path).items() if path.with_name("summary.json").exists() else ():
        named = re.findall(r"([\w.]+)=py:", str(value)) or [key] * bool(re.search(r"(^|')py:", str(value)))
        if missing := [name for name in named if name not in typed]:
            raise ConfigError(f"{path} would run the code in {value}. To allow that, repeat {missing[0]}= after it.")
    return written


def presets(schema: Any, command: str, name: str, size: str) -> list[Settings]:
    """The shipped settings of the paper, then what differs at the small size."""
    stems = [name, f"{name}-small"] if size == "small" else [name]
    paths = [Path(str(files("neurophone.configs").joinpath(command, f"{stem}.yaml"))) for stem in stems]
    inherited = presets(schema, "train", schema.network, size) if command == "study" else []
    return inherited + [read_settings(path) for path in paths if path.exists()]


def fixed_settings(config: Any) -> Settings:
    """What makes a run the run it is: all but what may change when it is resumed."""
    free = tuple(f"{name}." for name, key in keys_of(config).items() if key.field.metadata.get("may_change"))
    return {name: value for name, value in flatten(asdict(config)).items() if not f"{name}.".startswith(free)}


def _with_output(config: Any, name: str, *also: Any) -> Any:
    if not config.output:
        settings = build_hash_settings(config, fixed_settings(config))
        tag = blake2b("".join(map(repr, (settings, *also))).encode(), digest_size=3).hexdigest()
        config.output = f"runs/{name.split(':')[-1].lower()}-{tag}"
    output = Path(config.output).expanduser().resolve()
    blocker = next(path for path in (output, *output.parents) if path.exists())
    if not blocker.is_dir():
        raise ConfigError(f"output cannot be a folder, since {blocker} is a file.")
    config.output = str(output)
    return config
