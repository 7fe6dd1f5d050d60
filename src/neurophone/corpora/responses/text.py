"""Responses as text: a long table, a wide one with `time_ms`, or bare columns of numbers."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from neurophone.corpora.responses.trace import MICROVOLTS, Pick, Trace
from neurophone.corpora.tables import HEADER_WITHIN, Table, has_column, read_table, read_text, table_of
from neurophone.errors import DataError

LANGUAGE, SUBJECT = {"language": ("group",)}, {"subject": ("participant",)}
TIME: dict[str, tuple[str, ...]] = {"time_ms": ()}
AMPLITUDE = {"amplitude_uv": ("amplitude",)}
NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|na|[-+]?inf", re.IGNORECASE)


def read_text_traces(path: Path, pick: Pick) -> Iterator[Trace]:
    lines = read_text(path).split("\n")
    if has_column(lines, SUBJECT) and not has_column(lines, TIME | AMPLITUDE):
        yield from _by_row(read_table(path, SUBJECT, LANGUAGE, others=True))
    elif has_column(lines, SUBJECT | LANGUAGE) or (has_column(lines, TIME) and has_column(lines, AMPLITUDE)):
        traces = _long(read_table(path, TIME | AMPLITUDE, LANGUAGE | SUBJECT, others=True))
        in_microvolts = has_column(lines, {"amplitude_uv": ()})
        yield from (trace._replace(unit=MICROVOLTS) if in_microvolts else trace for trace in traces)
    elif has_column(lines, TIME):
        table = read_table(path, TIME, others=True)
        yield from _by_column(table, table.numbers("time_ms", missing_ok=False).to_numpy(), pick)
    else:
        yield from _by_column(_bare(path, lines), None, pick)


def has_numbers(path: Path) -> bool:
    """Whether it could be a recording, and not a note beside them."""
    with path.open("rb") as file:
        return sum(bool(re.search(rb"\d", line)) for line in islice(file, 100)) >= 20


def _long(table: Table) -> Iterator[Trace]:
    rows = table.cells.assign(**{name: table.numbers(name, missing_ok=False) for name in TIME | AMPLITUDE})
    for name, absent in (("language", ""), ("subject", table.path.stem)):
        rows[name] = table.text(name) if name in rows else absent
    for (language, subject), own in rows.groupby(["language", "subject"]):
        yield Trace(str(subject), own["amplitude_uv"].to_numpy(), own["time_ms"].to_numpy(), language=str(language))


def _by_row(table: Table) -> Iterator[Trace]:
    """The other headings might count samples, seconds or milliseconds, so they are not taken for times."""
    columns = [str(name) for name in table.cells if name not in SUBJECT | LANGUAGE]
    shapes = [re.sub(r"[-−]?\d+([.,]\d+)?", "0", name) for name in columns]
    odd = [name for name, shape in zip(columns, shapes, strict=True) if "0" not in shape or shape != shapes[-1]]
    if odd or not columns:
        has = odd[0] if odd else "none"
        raise DataError(f"{table.path}: needs time_ms and amplitude_uv, or a numbered column a sample; it has {has}.")
    samples = np.stack([table.numbers(name, missing_ok=False) for name in columns], axis=1)
    languages = table.text("language") if "language" in table.cells else [None] * len(samples)
    for subject, row, language in zip(table.text("subject"), samples, languages, strict=True):
        yield Trace(subject, row, language=language)


def _by_column(table: Table, times_ms: np.ndarray | None, pick: Pick) -> Iterator[Trace]:
    remarks = [name for name, cells in table.cells.items() if cells.any() and not cells.str.match(r"\W*\d").any()]
    names = [str(name) for name in table.cells if name not in ("time_ms", *remarks)]
    if not 0 < len(names) < len(table.cells):
        raise DataError(f"{table.path}: needs a column for each subject, and a row for each sample.")
    for name in (chosen := [names[place] for place in pick.some(names)] or names):
        subject = re.sub(r"^column (?=\d+$)", f"{table.path.stem} ", name) if len(chosen) > 1 else table.path.stem
        yield Trace(subject, table.numbers(name, missing_ok=False).to_numpy(), times_ms)


def _starts_with_numbers(line: str) -> bool:
    cells = re.findall(r'[^\s,;|"]+', line[:200])[:3]
    return bool(cells) and all(NUMBER.fullmatch(cell) for cell in cells)


def _bare(path: Path, lines: list[str]) -> Table:
    """Numbers under a title, a line of subjects' names, both or neither."""
    first = next((n for n, line in enumerate(lines[:HEADER_WITHIN]) if _starts_with_numbers(line)), None)
    if first is None:
        raise DataError(f"{path}: has no column named time_ms, and no line of numbers alone.")
    body = {number: line.strip() for number, line in enumerate(lines[first:], first + 1) if line.strip(" \t,;|")}
    sample = "\n".join(list(body.values())[:1000])
    above = next((line.strip() for line in reversed(lines[:first]) if line.strip(" \t,;|")), "")
    separator = next((mark for mark in ";\t|" if mark in sample), None)
    if separator is None and "," in sample:
        # Without a point, a comma between digits may be a decimal mark.
        decimal = "." not in sample and not re.search(r",(?!\d)|,\d*,", sample)
        if decimal and "," in above and not re.search(r"-0,|,0\d", sample):
            raise DataError(f"{path}: its commas may separate columns or mark decimals. Save it with decimal points.")
        separator = None if decimal else ","
    if re.match(r"[-+−]?[.,]?\d[\d.,]*[^\s,;|]{0,2}$", above):  # a first sample with a slip in it is no title
        raise DataError(f"{path}: the line above line {first + 1} is {above!r}; expected a number or a heading.")
    rows = {number: [cell.strip(' "') for cell in line.split(separator)] for number, line in body.items()}
    width = max(n + 1 for n, cell in enumerate(rows[first + 1]) if cell)
    top, below = "".join(rows[first + 1]), [row[0] for row in list(rows.values())[1:1000]]
    if top.isdigit() and top.strip("0") and sum(not cell.lstrip("-").isdigit() for cell in below) > 0.9 * len(below):
        raise DataError(
            f"{path}, line {first + 1}: whole numbers may be samples or a heading. Put a letter in a heading."
        )
    names = [name for cell in above.split(separator) if (name := cell.strip(' "'))]
    if len(set(names)) != width or len(names) != width:
        names = [f"column {number + 1}" for number in range(width)]
    return table_of(path, names, rows)
