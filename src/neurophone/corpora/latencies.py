"""A user's own table of peak latencies."""

from pathlib import Path

import pandas as pd

from neurophone.corpora.tables import read_table
from neurophone.errors import DataError

REQUIRED = {"language": ("group",), "replication": ("network",), "period": (), "latency_ms": ()}
OPTIONAL = {"experiment": (), "rectified": (), "output": (), "step": (), "synthetic": ()}
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_latencies(path: Path) -> pd.DataFrame:
    """The columns of `latency.csv`. With several steps, the rows of the last one that all networks reached."""
    table = read_table(path, REQUIRED, OPTIONAL)
    given = table.cells.columns
    periods = table.numbers("period", missing_ok=False)
    table.refuse("period", (periods % 1 != 0) | ~periods.between(0, 1000), "a whole number from 0 to 1,000")
    latency = pd.DataFrame({name: table.text(name) for name in ("language", "replication")})
    latency["experiment"] = table.text("experiment") if "experiment" in given else "table"
    for name, otherwise in (("rectified", True), ("synthetic", False)):
        latency[name] = table.choice(name, TRUTH).astype(bool) if name in given else otherwise
    latency = latency.assign(period=periods.astype(int), latency_ms=table.numbers("latency_ms"))
    if "step" in given:
        steps = table.numbers("step", missing_ok=False)
        common = set.intersection(*steps.groupby([latency["language"], latency["replication"]]).agg(set))
        if not common:
            raise DataError(f"{path}: the networks have no training step in common to be compared at.")
        latency = latency[steps == max(common)]
    return latency
