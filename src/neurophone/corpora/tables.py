"""Users' tables, as spreadsheets save them and as people type them."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurophone.errors import DataError

MAX_MEGABYTES = 500
HEADER_WITHIN = 50  # rows
MISSING = {"", "na", "n/a", "nan", "#n/a", "null", "--undefined--"}  # the last is Praat's


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Text, under the names that were asked for, indexed by line number."""

    def text(self, column: str) -> pd.Series:
        """Labels that differ only in letter case take their first spelling. None may be empty."""
        cells = self.cells[column]
        self.refuse(column, cells == "", "a label")
        return cells.groupby(cells.str.casefold()).transform("first")

    def choice(self, column: str, meanings: Mapping[str, object]) -> pd.Series:
        values = self.cells[column].str.casefold().str.strip("/[]").map(meanings)
        self.refuse(column, values.isna(), f"one of {', '.join(meanings)}")
        return values

    def numbers(self, column: str, missing_ok: bool = True) -> pd.Series:
        """With a decimal point or a decimal comma, but not both in one column. Missing ones are NaN."""
        cells = self.cells[column].str.replace("−", "-")
        commas = cells.str.contains(",")
        if commas.any():
            # 1,234 is a thousand unless the column shows otherwise.
            grouped = cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
            if (grouped == commas).all() or cells.str.contains(".", regex=False).any():
                self.refuse(column, commas, "a number without a thousands separator, with the column's decimal mark")
        values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
        absent = cells.str.casefold().isin(MISSING) & missing_ok
        self.refuse(column, ~np.isfinite(values) & ~absent, "a number")
        return values

    def refuse(self, column: str, wrong: pd.Series, expected: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            raise DataError(f"{self.path}, line {line}: {column} is {self.cells[column][line]!r}; expected {expected}.")


def read_table(
    path: Path, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]] = {}, others: bool = False
) -> Table:
    """`required` and `optional` give each column's other spellings. With `others`, all further columns are kept."""
    lines = read_text(path).split("\n")
    candidates = _headers(lines, {**required, **optional}, others)
    # The header is the row, under any separator, that names the most of the required columns.
    (separator, skip), header = max(candidates.items(), key=lambda c: (len(required.keys() & c[1]), len(c[1]) > 1))
    if missing := [name for name in required if name not in header]:
        accepted = "; ".join(" or ".join((name, *required[name])) for name in missing)
        raise DataError(f"{path}: has no column named {accepted}. Line {skip + 1} is {lines[skip][:120]!r}.")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise DataError(f"{path}, line {skip + 1}: more than one column could be {', '.join(sorted(twice))}.")

    reader, rows = csv.reader(lines[skip + 1 :], delimiter=separator, skipinitialspace=True), {}
    try:
        for row in reader:
            rows[skip + 1 + reader.line_num] = [cell.strip() for cell in row]
    except csv.Error as error:
        raise DataError(f"{path}, line {skip + 1 + reader.line_num}: {error}.") from error
    return table_of(path, header, rows)


def table_of(path: Path, header: Sequence[str | None], rows: Mapping[int, list[str]]) -> Table:
    """From cells by line number. Empty rows, and columns without a name, are left out."""
    width, body = len(header), {}
    for number, cells in rows.items():
        if any(cells[width:]):
            raise DataError(
                f"{path}, line {number}: {len(cells)} cells under {width} headings; quote any with a separator."
            )
        if any(cells):
            body[number] = (cells + [""] * width)[:width]
    if not body:
        raise DataError(f"{path}: has a header but no rows.")
    table = pd.DataFrame(body.values(), index=list(body), columns=[name or "" for name in header], dtype="str")
    return Table(path, table[[name for name in header if name]])


def has_column(lines: list[str], columns: Mapping[str, Sequence[str]]) -> bool:
    """Any of them, in a row that could be a header and not a title."""
    rows = _headers(lines, columns, others=True).values()
    return any(columns.keys() & row and len([name for name in row if name]) > 1 for row in rows)


def _headers(
    lines: list[str], columns: Mapping[str, Sequence[str]], others: bool
) -> dict[tuple[str, int], list[str | None]]:
    """The columns that each of the first lines would name, under each separator."""
    spellings = {_plain(spelling): name for name, more in columns.items() for spelling in (name, *more)}
    return {
        (separator, number): [
            spellings.get(_plain(cell), cell.strip() or None if others else None)
            for cell in next(csv.reader([line[:130_000]], delimiter=separator, skipinitialspace=True), [])
        ]
        for number, line in enumerate(lines[:HEADER_WITHIN])
        for separator in ",;\t|"
    }


def require_small(path: Path) -> Path:
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise DataError(f"{path}: is larger than {MAX_MEGABYTES} MB.")
    return path


def read_text(path: Path) -> str:
    try:
        text = require_small(path).read_text("utf-8-sig")
    except UnicodeError as error:
        raise DataError(f"{path}: is not UTF-8 text. Save it as CSV UTF-8.") from error
    except OSError as error:
        raise DataError(f"{path}: cannot be read as a table ({error.strerror}).") from error
    if not text.strip():
        raise DataError(f"{path}: is empty.")
    return text


def _plain(heading: str) -> str:
    """So that `VOT (ms)` is `vot_ms`."""
    return re.sub(r"[\W_]", "", heading.casefold().replace("μ", "u"))
