"""What an analysis found, in the form that the report and W&B take."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


class Plot(NamedTuple):
    name: str
    figure: Figure
    caption: str


class Sound(NamedTuple):
    name: str
    samples: np.ndarray
    caption: str


@dataclass
class Section:
    title: str
    findings: list[str] = field(default_factory=list)
    """Plain sentences, the most important first."""
    plots: list[Plot] = field(default_factory=list)
    sounds: list[Sound] = field(default_factory=list)
    shown: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Small tables to print, by caption."""
    headline: dict[str, float] = field(default_factory=dict)
    """Figures for the summary, for W&B and for sweeps to optimise."""
    command: str = ""
    """For the reader to run."""
    link: str = ""
    """A fuller report, by its path from this one."""
    gist: list[str] = field(default_factory=list)
    """What to say of it on a page that shows several studies."""


def latest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the last step at which the table was measured."""
    return table[table["step"] == table["step"].max()] if "step" in table else table


def with_interval(value: float, low: float, high: float, form: str = ".2f", unit: str = "") -> str:
    interval = f" (95% CI {low:{form}} to {high:{form}})" if np.isfinite(low) else ""
    unsigned_zero = form.replace(".", "z.")  # a bound keeps its sign, which says whether the interval holds zero
    return f"{value:{unsigned_zero}}{unit}{interval}".replace("-", "−")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def size_ms(row: pd.Series) -> str:
    """A difference without its sign, for a sentence that gives the direction in words."""
    signed = np.copysign(1, row["estimate_ms"]) * row[["estimate_ms", "ci_low", "ci_high"]].to_numpy(float)
    return with_interval(signed[0], signed[1:].min(), signed[1:].max(), unit=" ms")
