"""A scenario simulates data sets with a known truth, and counts the statements that an analysis makes about them."""

import math
from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from neurophone.seeds import derive_rng
from neurophone.stats.intervals import ALPHA

FAILURE_P = 0.001
"""A rate fails if a binomial test rejects its target at this level, which allows for about fifty rates."""


class Scenario(NamedTuple):
    analysis: str
    description: str
    simulate: Callable[[np.random.Generator], Mapping[str, bool]]
    """Analyses one new data set, and returns whether each statement was made."""
    stated_power: Mapping[str, float] = {}
    """The statements that are true, each with the power that it must reach. All other statements are false."""


def run_scenario(scenario: Scenario, data_set_count: int) -> pd.DataFrame:
    """Return a row for each statement. A scenario without a false statement gets half of `data_set_count`."""
    rngs = (derive_rng(0, scenario.analysis, scenario.description, index) for index in range(data_set_count))
    outcomes = [scenario.simulate(next(rngs))]
    if outcomes[0].keys() <= scenario.stated_power.keys():
        data_set_count = math.ceil(data_set_count / 2)
    counts = pd.DataFrame([*outcomes, *map(scenario.simulate, islice(rngs, data_set_count - 1))]).sum()
    rows = []
    for statement, count in counts.items():
        power = scenario.stated_power.get(str(statement))
        target, alternative = (ALPHA, "greater") if power is None else (power, "less")
        low, high = stats.binomtest(int(count), data_set_count).proportion_ci()
        rows.append(
            {
                "analysis": scenario.analysis,
                "data": scenario.description,
                "statement": statement,
                "stated_power": power,
                "count": int(count),
                "data_sets": data_set_count,
                "ci_low": low,
                "ci_high": high,
                "passes": stats.binomtest(int(count), data_set_count, target, alternative).pvalue > FAILURE_P,
            }
        )
    return pd.DataFrame(rows)
