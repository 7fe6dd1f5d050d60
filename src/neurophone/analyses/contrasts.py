"""Do two groups of networks differ in peak latency? By the paper's test over outputs, and by ours over networks."""

import pandas as pd

from neurophone.analyses import Tables, stack
from neurophone.analyses.groups import two_groups
from neurophone.stats.contrasts import POOLED, period_contrasts
from neurophone.stats.permutation import max_t

NETWORK_COLUMNS = {"estimate": "estimate_ms", "se": "se_ms", "p": "p_networks", "detectable": "detectable_ms"}


def compare(latency: pd.DataFrame) -> Tables:
    """`contrasts`, from the regression, and `networks`, from the max-t test on each network's mean.

    The burst, period 0, has an estimate in `networks` but is outside the test: its peak is that of a noise sample.
    """
    latency = latency.dropna(subset="latency_ms")
    first, second = two_groups(latency["language"])
    results = []
    for (experiment, rectified), rows in latency.groupby(["experiment", "rectified"], sort=False):
        if rows["language"].nunique() < 2:  # every output of one language missed the stimulus
            continue
        means = rows.pivot_table("latency_ms", ["language", "replication"], "period")
        in_first = means.index.get_level_values("language") == first
        networks = max_t(means.to_numpy(), in_first, means.columns > 0).rename(columns=NETWORK_COLUMNS)
        networks = networks.assign(
            period=means.columns, first_networks=in_first.sum(), second_networks=(~in_first).sum()
        )
        headline = networks[["period", "p_networks"]].assign(replication=POOLED)
        contrasts = period_contrasts(rows, first, second).merge(headline, how="left")
        keys = {"experiment": experiment, "rectified": rectified, "first": first, "second": second}
        results.append({"contrasts": _led_by(keys, contrasts), "networks": _led_by(keys, networks)})
    return stack(results)


def _led_by(keys: dict[str, object], table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**keys)[[*keys, *table.columns]]
