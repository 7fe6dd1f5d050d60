"""People's responses to the low and the high test stimulus, by block."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurophone.corpora.cues import CATEGORIES
from neurophone.corpora.tables import read_table
from neurophone.errors import DataError

REQUIRED = {"block": (), "stimulus": ()}
OPTIONAL = {"p_pier": ("proportion",), "response": (), "condition": (), "subject": ("participant", "listener")}
MAX_BLOCKS = 100


def read_people(path: Path) -> pd.DataFrame:
    """subject, block, condition, stimulus, p_pier. A row is a proportion (`p_pier`) or one trial (`response`)."""
    table = read_table(path, REQUIRED, OPTIONAL)
    given, block = table.cells.columns, table.numbers("block", missing_ok=False)
    table.refuse("block", (block % 1 != 0) | ~block.between(0, MAX_BLOCKS), f"a whole number from 0 to {MAX_BLOCKS}")
    people = pd.DataFrame(
        {"block": block.astype(int), "stimulus": table.choice("stimulus", {"low": "low", "high": "high"})}
    )
    people["subject"] = table.text("subject") if "subject" in given else "all"
    if "p_pier" in given:
        people["p_pier"] = table.numbers("p_pier")
        table.refuse("p_pier", (people["p_pier"] - 0.5).abs() > 0.5, "a proportion from 0 to 1")
    elif "response" in given:
        people["p_pier"] = table.choice("response", CATEGORIES | {"0": 0, "1": 1}).astype(float)
    else:
        raise DataError(f"{path}: has no column named p_pier or response.")
    people["condition"] = np.nan
    if "condition" in given:
        exposed = replace(table, cells=table.cells[block > 0])  # block 0 has no exposure, whatever it is called
        people["condition"] = exposed.choice(
            "condition", {"canonical": "canonical", "reversed": "reversed", "reverse": "reversed"}
        )
        first = people.groupby("block")["condition"].transform("first")
        table.refuse(
            "condition", (block > 0) & (people["condition"] != first), "one condition a block; fit each order apart"
        )
    return people.dropna(subset="p_pier")
