"""A config field together with its documentation and its limits."""

from copy import deepcopy
from dataclasses import MISSING, field
from typing import Any


def option(
    default: Any,
    doc: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    path: bool = False,
    file: bool = False,
    may_change: bool = False,
    added: bool = False,
    former_default: Any = MISSING,
) -> Any:
    """`path`: the value must exist on disk. `file`: and be no folder.

    `may_change`: a run can be resumed with another value.
    `added`: it came after the first release, so at its default it must leave the names of run folders as they were.
    `former_default`: the released default, where that has changed. See `config.former_defaults`.
    """
    metadata = {
        "doc": doc,
        "at_least": at_least,
        "above": above,
        "at_most": at_most,
        "path": path or file,
        "file": file,
        "may_change": may_change,
        "added": added,
        "default": default,
        "former_default": former_default,
    }
    if default.__hash__ is None:
        return field(default_factory=lambda: deepcopy(default), metadata=metadata)
    return field(default=default, metadata=metadata)
