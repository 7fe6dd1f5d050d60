"""Averaged brainstem responses, one a subject, from a file or a folder of files of one kind."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurophone.config.humans import RecordingsConfig
from neurophone.corpora.cache import digest
from neurophone.corpora.discovery import list_files
from neurophone.corpora.responses import binary, text
from neurophone.corpora.responses.trace import Pick, Trace
from neurophone.errors import ConfigError, DataError

Reader = Callable[[Path, Pick], Iterable[Trace]]
READERS: dict[str, Reader] = {
    ".wav": binary.read_wav,
    ".avg": binary.read_neuroscan,
    ".mat": binary.read_matlab,
    **dict.fromkeys((".fif", ".fif.gz", ".avr", ".mul"), binary.read_evoked),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc"), text.read_text_traces),
}
MAX_SAMPLES = 50_000_000


def read_recordings(config: RecordingsConfig, stimulus: str | None = None) -> tuple[pd.DataFrame, dict[str, Any]]:
    """language, subject, time_ms from the stimulus's onset, amplitude_uv and its true unit. And their description.

    Rows are sorted. Unless the file names it, a recording's language is its first subfolder, or else the file's name.
    """
    root = Path(str(config.recordings))
    every = [file for file in list_files(root) if str(file.resolve()) != stimulus]
    files, tables, samples = _of_one_kind(root, every), [], 0
    top = Path(os.path.commonpath([file.parent for file in files]))  # below any wrapper folders
    for file, read in files.items():
        group, *inside = file.parent.relative_to(top).parts or [file.stem if root in (file, top) else top.name]
        for trace in read(file, pick := Pick(file, config.pick)):
            if (samples := samples + len(trace.amplitude_uv)) > MAX_SAMPLES:
                raise DataError(f"{root}: has over {MAX_SAMPLES:,} samples. Give each subject's average, not trials.")
            _check(file, trace)
            labels = {"language": trace.language or group, "subject": "/".join([*inside, trace.subject])}
            values = {"time_ms": _times_ms(file, trace, config), "amplitude_uv": trace.amplitude_uv.astype(float)}
            tables.append(pd.DataFrame(labels | values | {"unit": trace.unit}))
        pick.check()
    recordings, keys = pd.concat(tables), ["language", "subject", "time_ms"]
    if (twice := recordings.duplicated(keys)).any():
        _, subject, time_ms = recordings.loc[twice, keys].iloc[0]
        raise DataError(
            f"{root}: subject {subject} has two values at {time_ms:g} ms. Average the trials or channels first."
        )
    recordings = recordings.sort_values(keys, ignore_index=True)
    return recordings, {
        "root": str(root),
        "synthetic": False,
        "fingerprint": digest([int(pd.util.hash_pandas_object(recordings.drop(columns="unit")).sum())]),
        "subjects": recordings.groupby("language")["subject"].nunique().to_dict(),
        "problems": [f"{file}: was not read as a recording" for file in every if file not in files],
    }


def _of_one_kind(root: Path, files: list[Path]) -> dict[Path, Reader]:
    found = {file: read for file in files for end, read in READERS.items() if file.name.lower().endswith(end)}
    if root.is_file():
        return found or {root: text.read_text_traces}
    found = {file: read for file, read in found.items() if file.suffix.lower() != ".txt" or text.has_numbers(file)}
    found = found or {file: text.read_text_traces for file in files if file.suffix.lower() == ".txt"}
    if len(set(found.values())) != 1:
        has = " and ".join(sorted({file.suffix.lower() for file in found})) or f"none of {' '.join(READERS)}"
        raise DataError(f"{root}: must hold recordings of one kind, but has {has}.")
    return found


def _check(file: Path, trace: Trace) -> None:
    samples = trace.amplitude_uv.astype(float)
    if not (np.isfinite(samples).all() and samples.any()):
        raise DataError(f"{file}: {trace.subject} is empty or flat, or has samples that are not numbers.")
    if len(samples) > 9 and (np.diff(samples) >= 0).all():
        raise DataError(
            f"{file}: {trace.subject} never falls, as if it were time. Head it time_ms, in ms, or remove it."
        )


def _times_ms(file: Path, trace: Trace, config: RecordingsConfig) -> np.ndarray:
    if trace.times_ms is not None:
        return trace.times_ms - (config.onset_ms or 0)
    if not (rate_hz := trace.rate_hz or config.rate_hz):
        raise ConfigError(
            f"{file.name} does not say its sampling rate or when the stimulus began. Give rate_hz and onset_ms."
        )
    if config.rate_hz not in (None, rate_hz):
        raise ConfigError(f"rate_hz is {config.rate_hz:g}, but {file.name} says {rate_hz:g}.")
    if config.onset_ms is None:
        raise ConfigError(f"{file.name} does not say when the stimulus began. Give onset_ms, from its first sample.")
    return 1000 * np.arange(len(trace.amplitude_uv)) / rate_hz - config.onset_ms
