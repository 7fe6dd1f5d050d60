"""False-positive rate and power of every analysis that prints a p-value, an interval or a verdict."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from benchmarks.calibration import adaptation, brainstem, decoding, dynamics, humans, training
from benchmarks.calibration.scenario import run_scenario
from neurophone.progress import console

SCENARIOS = [
    scenario
    for module in (decoding, dynamics, brainstem, humans, adaptation, training)
    for scenario in module.SCENARIOS
]
HEADER = "| Analysis | Data | Statement | Truth | Made in | 95% CI |\n| --- | --- | --- | --- | --- | --- |"


def run_calibration(data_set_count: int, analyses: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield a Markdown table. Raise SystemExit after it if a rate misses its target."""
    if unknown := set(analyses) - {scenario.analysis for scenario in SCENARIOS}:
        raise SystemExit(f"No scenario has analysis={unknown.pop()!r}.")
    indices = [index for index, scenario in enumerate(SCENARIOS) if not analyses or scenario.analysis in analyses]
    failure_count = 0
    yield HEADER
    with ProcessPoolExecutor(torch.get_num_threads(), multiprocessing.get_context("spawn"), _initialize_worker) as pool:
        for table in pool.map(partial(_run_index, data_set_count=data_set_count), indices):
            failure_count += (~table["passes"]).sum()
            yield from (_format_row(row) for _, row in table.iterrows())
    if failure_count:
        raise SystemExit(f"{failure_count} rates miss their target.")


def _initialize_worker() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    console.quiet = True


def _run_index(index: int, data_set_count: int) -> pd.DataFrame:
    return run_scenario(SCENARIOS[index], data_set_count)


def _format_row(row: pd.Series) -> str:
    truth = "false" if pd.isna(row["stated_power"]) else f"true; power ≥ {row['stated_power']:.0%}"
    rate = f"{row['count'] / row['data_sets']:.1%} of {row['data_sets']}" + ("" if row["passes"] else " FAILS")
    interval = f"{100 * row['ci_low']:.1f}–{100 * row['ci_high']:.1f}"
    return f"| {' | '.join([row['analysis'], row['data'], row['statement'], truth, rate, interval])} |"
