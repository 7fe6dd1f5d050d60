"""Users' own Python files, named as `py:FILE:NAME`. One runs only if the user has named it."""

import runpy
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from neurophone.config.loading import existing
from neurophone.errors import ConfigError, did_you_mean

UNTRUSTED = "py:untrusted:"


def checked_python(key: str, spec: str) -> str:
    file, colon, name = spec.removeprefix("py:").rpartition(":")
    if not (spec.startswith("py:") and colon and name.isidentifier()):
        raise ConfigError(f"{key} must be py:FILE:NAME, not {spec!r}.")
    return f"py:{existing(key, file)}:{name}"


def python_file(spec: str) -> Path:
    return Path(spec.removeprefix("py:").rpartition(":")[0])


def untrusted(spec: str) -> str:
    """For a name that only a checkpoint gave. It is refused if it is ever needed."""
    return UNTRUSTED + spec


def load_python(spec: str) -> Any:
    """Runs the file, and gives what it defines under that name."""
    if spec.startswith(UNTRUSTED):
        spec = spec.removeprefix(UNTRUSTED)
        raise ConfigError(f"The model's run would run the code in {spec}. To allow that, evaluate it with trust={spec}")
    path, name = python_file(spec), spec.rpartition(":")[2]
    if name not in (defined := _run(path, path.read_bytes())):
        raise ConfigError(f"{path} defines no {name}.{did_you_mean(name, defined)}")
    return defined[name]


@cache
def _run(path: Path, content: bytes) -> dict[str, Any]:
    """Once for each `content`."""
    sys.meta_path.append(_Beside(str(path.parent)))
    return runpy.run_path(str(path))


class _Beside(NamedTuple):
    """Lets a file import those beside it. On `sys.path`, a folder there could hide an installed package."""

    folder: str

    def find_spec(self, name: str, package: object = None, target: object = None) -> ModuleSpec | None:
        return None if package else PathFinder.find_spec(name, [self.folder])
