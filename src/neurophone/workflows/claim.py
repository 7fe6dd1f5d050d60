"""Taking a run folder: by one command at a time, and only for the config that it was made for."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from neurophone.config.commands import fixed_settings
from neurophone.config.former_defaults import upgrade_defaults
from neurophone.config.loading import build, read_settings
from neurophone.errors import ConfigError, NeurophoneError, PartlyFailed, StoppedEarly
from neurophone.progress import say
from neurophone.reporting import tracker
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.writer import Writer


def check_folder(config: Any) -> RunFolder:
    """Refuse a folder that holds anything but this run."""
    folder = RunFolder(config.output)
    # Listed first, since rank 0 may be filling the folder, and it begins with the summary.
    taken = [path.name for path in folder.path.glob("*") if path.name in folder.OWN]
    if not (folder.path / "summary.json").exists():
        if taken:  # a user's own config.yaml would be overwritten, and other runs' folders might be
            raise ConfigError(f"output {config.output} is no run folder, but has a {taken[0]}. Choose another.")
    elif folder.config.exists():
        try:
            stored = fixed_settings(build(type(config), read_settings(folder.config), check_paths=False))
        except ConfigError as error:
            raise ConfigError(f"output {config.output} holds a run of another kind. Choose another.") from error
        asked = fixed_settings(config)
        if "analysis_version" not in folder.read_summary():
            stored = upgrade_defaults(config, stored, asked)
        if keys := [key for key in asked | stored if asked.get(key) != stored.get(key)]:
            differences = ", ".join(f"{key} ({stored.get(key)} there, {asked.get(key)} here)" for key in keys[:6])
            more = f" and {len(keys) - 6} more" if len(keys) > 6 else ""
            raise ConfigError(
                f"{config.output} holds a run that differs in {differences}{more}. Choose another output."
            )
    return folder


def results_are_whole(error: Exception) -> bool:
    """Only W&B has failed."""
    return isinstance(error, PartlyFailed) and error.parts == [tracker.NAME]


@contextmanager
def claimed(config: Any, job_type: str, title: str, data: dict[str, Any], **facts: Any) -> Iterator[Writer]:
    """A writer for the run's folder. The system drops the lock of a process that is killed."""
    folder = check_folder(config)
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / ".lock").acquire(blocking=False)
    except Timeout:
        raise NeurophoneError(f"Another command is writing to {folder.path}.") from None
    with lock:
        writer = Writer(config, job_type, title, data, **facts)
        folder.write_text("config.yaml", OmegaConf.to_yaml(config))
        try:
            yield writer
        except Exception as error:
            writer.summary["failures"][job_type] = str(error) or repr(error)
            writer.close("failed")
            raise
        except BaseException as stop:
            if job_type in ("study", "sweep"):
                say("Stopped. The same command resumes.")
            writer.close("stopped early" if isinstance(stop, StoppedEarly) else "interrupted")
            raise
        writer.close("finished")
    if failures := writer.summary["failures"]:
        raise PartlyFailed(list(failures), folder.report)
