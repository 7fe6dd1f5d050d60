"""One look for all figures. They are made without pyplot, so a notebook's own state is left alone."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe & Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILLION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#808080"
PALETTE = (BLUE, VERMILLION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY)


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.4, sharex: bool = False, sharey: bool = False
) -> tuple[Figure, np.ndarray]:
    """A figure as wide as the page, `height` inches a row, and its axes in reading order."""
    figure = Figure((8.4, height * rows + 0.4), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def grid_of(
    count: int, columns: int, height: float, sharex: bool = True, sharey: bool = True
) -> tuple[Figure, np.ndarray]:
    """So many panels, in rows of `columns`."""
    figure, axes = panels(-(-count // columns), min(count, columns), height, sharex, sharey)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(PALETTE)))


def band(ax: Axes, rows: pd.DataFrame, x: str, y: str, colour: str, label: str, marker: str = "") -> None:
    """A line with its `ci_low` to `ci_high` shaded."""
    ax.plot(rows[x], rows[y], color=colour, label=literal(label), marker=marker or ("o" if len(rows) < 3 else ""), ms=4)
    ax.fill_between(rows[x], rows["ci_low"], rows["ci_high"], color=colour, alpha=0.16, linewidth=0)


def legend(figure: Figure, ax: Axes, columns: int = 4) -> None:
    """Below the panels, where it covers no data."""
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False)


def literal(text: str) -> str:
    """A user's name for something, safe from Matplotlib's maths mode."""
    return text.replace("$", r"\$")
