"""`neurophone study`"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from neurophone.config.plugins import load_python, python_file
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.claim import check_folder
from neurophone.workflows.hardware import tuned
from neurophone.workflows.jobs import run_jobs


@tuned()
def study(config: Any) -> RunFolder | None:
    """One task of a job array only trains its share of the networks, and has no report."""
    if config.task is None:
        return _function(config.study, "run")(config)
    check_folder(config)
    share = _function(config.study, "training_jobs")(config)[config.task :: config.tasks]
    run_jobs(share, config)
    return None


def _function(study: str, name: str) -> Callable[[Any], Any]:
    if study.startswith("py:"):
        return load_python(f"py:{python_file(study)}:{name}")
    return getattr(import_module(f"neurophone.workflows.{study}"), name)
