"""A run folder on disk. Every file is replaced whole or not at all."""

import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurophone import FORMAT_VERSION
from neurophone.errors import DataError

TEXT_COLUMNS = dict.fromkeys(("model", "layer", "speaker", "subject", "language", "replication", "condition"), "str")
FORMULA = r"[=+\-@\t\r]"  # what a spreadsheet would run


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    try:
        yield partial
        with partial.open("r+b") as file:  # or a node that loses power could leave the new name on an empty file
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class RunFolder:
    OWN = ("config.yaml", "report.html", "checkpoints", "tables", "figures", "audio", "marks")

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.config = self.path / "config.yaml"
        self.checkpoint = self.path / "checkpoints" / "last.ckpt"
        self.report = self.path / "report.html"

    def marks(self, step: int) -> Path:
        return self.path / "marks" / f"step-{step}"

    def set_aside(self, step: int) -> None:
        """Copy the tables and the report to earlier/step-N."""
        shutil.copytree(self.path / "tables", kept := self.path / "earlier" / f"step-{step}", dirs_exist_ok=True)
        if self.report.exists():
            shutil.copy(self.report, kept)

    def read_summary(self) -> dict[str, Any]:
        path = self.path / "summary.json"
        if not path.exists():
            return {"format_version": FORMAT_VERSION, "headline": {}, "sections": {}, "failures": {}}
        try:
            summary = json.loads(path.read_text("utf-8"))
            version = summary["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise DataError(f"{path}: is not a run's summary.") from error
        if version > FORMAT_VERSION:
            raise DataError(f"{path}: has format {version}, from a newer neurophone. Upgrade to open it.")
        return summary

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.write_text("summary.json", json.dumps(_plain(summary), indent=2, ensure_ascii=False, allow_nan=False))

    def write_text(self, name: str, text: str) -> None:
        with replacing(self.path / name) as path:
            path.write_text(text, "utf-8")

    def read_table(self, name: str) -> pd.DataFrame | None:
        if not (path := self.path / "tables" / f"{name}.csv").exists():
            return None
        table = pd.read_csv(path, dtype=TEXT_COLUMNS, keep_default_na=False, na_values=[""])  # a speaker may be NA
        return _replace_in_text(table, f"^'({FORMULA})", r"\1")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with replacing(self.path / "tables" / f"{name}.csv") as path:
            _replace_in_text(table, f"^({FORMULA})", r"'\1").to_csv(path, index=False, float_format="%.9g")


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    for name in table.select_dtypes("str"):
        labels = table[name].dropna().drop_duplicates()
        if not labels.equals(replaced := labels.str.replace(pattern, replacement, regex=True)):
            table = table.assign(**{str(name): table[name].map(dict(zip(labels, replaced, strict=True)))})
    return table


def _plain(value: Any) -> Any:
    """JSON has no NaN and no NumPy."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
