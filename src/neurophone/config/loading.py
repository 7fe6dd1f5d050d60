"""From defaults, a preset, a file and `key=value` overrides to one checked config."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from neurophone.errors import ConfigError, did_you_mean

Settings = dict[str, Any]
"""Values by dotted key."""


class Key(NamedTuple):
    field: Field
    type: Any
    nullable: bool


def keys_of(schema: Any, prefix: str = "") -> dict[str, Key]:
    """Every dotted key of a schema, sections included."""
    keys = {}
    for field in fields(schema):
        kinds = get_args(field.type) if get_origin(field.type) in (Union, UnionType) else (field.type,)
        keys[prefix + field.name] = Key(field, kinds[0], type(None) in kinds)
        if is_dataclass(kinds[0]):
            keys |= keys_of(kinds[0], f"{prefix}{field.name}.")
    return keys


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for name, value in tree.items():
        nested = isinstance(value, Mapping) and value and f"{prefix}{name}" != "parameters"  # a sweep's have dots
        flat |= flatten(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def is_yaml(target: str) -> bool:
    return target.lower().endswith((".yaml", ".yml"))


def read_settings(path: Path) -> Settings:
    try:
        tree = OmegaConf.to_container(OmegaConf.load(existing("The config file", str(path))))
    except (yaml.YAMLError, OmegaConfBaseException, OSError, UnicodeError) as error:
        raise ConfigError(f"{path} is not readable YAML: {' '.join(str(error).split())}") from error
    if not isinstance(tree, dict):
        raise ConfigError(f"{path} must hold keys and values, not a list.")
    return flatten(tree)


def as_stored(settings: Settings, source: Path) -> Settings:
    """A run stores resolved values. An interpolation in them could read this machine's environment."""
    if keys := [key for key, value in settings.items() if "${" in str(value)]:
        raise ConfigError(f"{source} was not stored by neurophone: its {keys[0]} is an interpolation.")
    return settings


def split_overrides(overrides: Iterable[str]) -> Settings:
    """The values stay text until their keys' types are known, so that a folder named 010 keeps its name."""
    settings = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise ConfigError(f"Expected key=value, not {override!r}.")
        settings[key] = value
    return settings


def build(schema: Any, *layers: Settings, check_paths: bool = True) -> Any:
    """An instance of the schema, with each layer of settings over the one before."""
    keys, config = keys_of(schema), OmegaConf.structured(schema)
    pending = [item for layer in layers for item in layer.items()][::-1]
    while pending:
        name, given = pending.pop()
        if name not in keys:
            namesakes = [key for key in keys if re.search(rf"\.(max_)?{re.escape(name.split('.')[-1])}$", key)]
            namesakes = [key for key in namesakes if key.count(".") <= max(name.count("."), 1)] or namesakes
            hint = f" Did you mean {namesakes[0]}?" if len(namesakes) == 1 else did_you_mean(name, keys)
            raise ConfigError(f"There is no key {name}.{hint}")
        try:
            value = _typed(given, keys[name])
            if is_dataclass(keys[name].type) and isinstance(value, dict):  # as W&B's agent passes nested parameters
                inner = flatten(value, f"{name}.")
                value = {} if inner else value
                pending += inner.items()
            for part in reversed(name.split(".")):
                value = {part: value}
            config.merge_with(value)
        except (OmegaConfBaseException, yaml.YAMLError) as error:
            raise ConfigError(f"{name} must be {_expected(keys[name].type, given)}") from error
    try:
        built = OmegaConf.to_object(config)
    except OmegaConfBaseException as error:
        raise ConfigError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    for name, section, field in _leaves(built):
        value = getattr(section, field.name)
        for item in value if isinstance(value, list) else [value]:
            _check_range(name, item, field.metadata)
        if field.metadata.get("path") and value is not None and check_paths:
            setattr(section, field.name, str(path := existing(name, value)))
            if field.metadata["file"] and path.is_dir():
                raise ConfigError(f"{name} must be a file, but {value!r} is a folder.")
    return built


def existing(name: str, text: str) -> Path:
    """The absolute path, or an error with the nearest spelling of the first part of it that is missing."""
    path = Path(text).expanduser()
    if text and path.exists():
        return path.resolve()
    missing = next((part for part in [*reversed(path.parents), path] if not part.exists()), path)
    siblings = [entry.name for entry in missing.parent.glob("*")]
    hint = did_you_mean(missing.name, siblings)
    raise ConfigError(f"{name} {text!r} does not exist." + (hint and f"{hint[:-1]} in {missing.parent}?"))


def _typed(value: Any, key: Key) -> Any:
    if isinstance(value, str):
        if key.nullable and value in ("null", "None"):  # W&B's agent writes None
            return None
        if get_origin(key.type) is list and not value.startswith(("[", "$")):
            value = f"[{value}]"
        if key.type is not str and get_origin(key.type) is not Literal:
            value = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={value}"]))["value"]  # type: ignore[call-overload,index]
    return int(value) if key.type is int and isinstance(value, float) and value.is_integer() else value


def _expected(kind: Any, given: Any) -> str:
    if get_origin(kind) is list:
        return "a list, each " + _expected(get_args(kind)[0], given)
    if get_origin(kind) is Literal:
        return f"one of {', '.join(get_args(kind))}, not {given!r}.{did_you_mean(str(given), get_args(kind))}"
    if get_origin(kind) is dict:
        return f"keys and their values, not {given!r}."
    if is_dataclass(kind):
        return f"a section with keys such as {fields(kind)[0].name}, not {given!r}."
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return f"{words[kind]}, not {given!r}."


def _leaves(section: Any, prefix: str = "") -> Iterator[tuple[str, Any, Field]]:
    for field in fields(section):
        if is_dataclass(value := getattr(section, field.name)):
            yield from _leaves(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, section, field


def _check_range(name: str, value: Any, limits: Mapping[str, Any]) -> None:
    if not isinstance(value, int | float):
        return
    if not math.isfinite(value):
        raise ConfigError(f"{name} must be a finite number, not {value}.")
    for limit, holds in (("at_least", float.__ge__), ("above", float.__gt__), ("at_most", float.__le__)):
        if limits.get(limit) is not None and not holds(float(value), limits[limit]):
            raise ConfigError(f"{name} must be {limit.replace('_', ' ')} {limits[limit]:,}, not {value}.")
