"""The paper's regression, `latency ~ language * period * replication`, and its contrasts as emmeans gives them.

With every interaction in it, the model's fitted values are the cell means, so no design matrix is needed.
"""

import numpy as np
import pandas as pd
from scipy import stats

POOLED, PAPER_PERIODS = "pooled", 13


def period_contrasts(latency: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """`first` − `second` in each period: averaged with equal weight over replications, and within each.

    A contrast that needs an empty cell is not estimable, and has no numbers.
    """
    keys = ["period", "replication", "language"]
    cells = latency.groupby(keys)["latency_ms"]
    df = len(latency) - cells.ngroups
    variance = ((latency["latency_ms"] - cells.transform("mean")) ** 2).sum() / df if df else np.nan
    periods, replications = (sorted(set(latency[key])) for key in keys[:2])
    every_cell = pd.MultiIndex.from_product([periods, replications, [first, second]])
    means, counts = (
        c.reindex(every_cell).to_numpy(float).reshape(len(periods), -1, 2) for c in (cells.mean(), cells.size())
    )

    tables = []
    for name, chosen in [(POOLED, slice(None)), *((str(r), slice(n, n + 1)) for n, r in enumerate(replications))]:
        estimate = (means[:, chosen, 0] - means[:, chosen, 1]).mean(1)
        se = np.sqrt(variance * (1 / counts[:, chosen]).sum((1, 2))) / means[:, chosen].shape[1]
        table = pd.DataFrame({"replication": name, "period": periods, "estimate_ms": estimate, "se_ms": se})
        table["df"] = np.where(np.isnan(se), np.nan, df)
        table["t"] = table["estimate_ms"] / table["se_ms"].where(se > 0)
        table["p"] = p = pd.Series(2 * stats.t.sf(table["t"].abs(), df))
        # The paper's correction counts all its 13 periods, estimable or not.
        table["p_fdr"] = pd.Series(stats.false_discovery_control([*p.fillna(1), *[1] * (PAPER_PERIODS - len(p))]))
        table["p_fdr"] = table["p_fdr"].where(p.notna())
        table["p_fdr_estimable"] = pd.Series(stats.false_discovery_control(p.dropna()), p.dropna().index)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
