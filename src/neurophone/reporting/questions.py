"""The four questions that the poster left open, each with a figure and a sentence."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from neurophone.analyses import Tables
from neurophone.analyses.adaptation import MIN_DEPTH, MIN_RECOVERED
from neurophone.reporting.adaptation import SHOWN, behaviour, describe_verdicts, gap_figure
from neurophone.reporting.section import Plot, Section
from neurophone.reporting.style import GREEN, ORANGE, SKY, panels

REGIMES = {"barely adapts": "#E6E6E6", "down-weights only": SKY, "as people do": GREEN, "reverses": ORANGE}


def present_reversal(tables: Tables) -> Section:
    cells = tables["map"]
    finding = f"In {cells['reverses'].sum()} of {len(cells)} settings. With the least fast decay:"
    for decay, rows in cells[cells["fast_decay"] == cells["fast_decay"].min()].groupby("slow_decay"):
        ratios = rows.loc[rows["reverses"], "ratio"]
        when = f"from a ratio of learning rates of {ratios.min():g}" if len(ratios) else "never"
        finding += f" at a slow decay of {decay:g}, {when};"
    finding = finding.removesuffix(";") + "."
    decays = cells.groupby("slow_decay")
    figure, axes = panels(1, len(decays), height=2.9, sharey=True)
    for ax, (decay, rows) in zip(axes, decays, strict=True):
        image = _cells(
            ax, rows, "least_gap", rows["least_gap"], f"slow decay {decay:g}", ".2f", cmap="RdBu", vmin=-1, vmax=1
        )
    axes[0].set_ylabel("Fast decay (per token)")
    figure.colorbar(image, label="Least gap in P(pier)")
    caption = "The lowest gap at the end of any block. Below zero, the secondary cue points the other way."
    return Section("1. When does it reverse fully?", [finding], [Plot("reversal", figure, caption)])


def present_decay(tables: Tables) -> Section:
    cells = tables["map"]
    human = cells[cells["as_people"]]
    if human.empty:
        finding = (
            f"No decay here makes it behave as people do: none of {len(cells)} settings recovers without reversing."
        )
    else:
        ranges = [
            " to ".join(f"{end:g}" for end in sorted({human[name].min(), human[name].max()}))
            for name in ("ratio", "fast_decay", "slow_decay")
        ]
        finding = (
            f"It behaves as people do in {len(human)} of {len(cells)} settings, with ratios of {ranges[0]}, "
            f"fast decays of {ranges[1]} and slow decays of {ranges[2]}."
        )
    effects = []
    for name, other in (("fast_decay", "slow_decay"), ("slow_decay", "fast_decay")):
        unreversed = cells[(cells[other] == cells[other].min()) & ~cells["reverses"]]
        recovered = unreversed.groupby(name)["recovered"].median().dropna()
        steps = ", ".join(f"{share:.0%} at {decay:g}" for decay, share in recovered.items()).replace("-", "−")
        effects += [f"By {name.replace('_', ' ')}, the median share recovered without a reversal is {steps}."] * bool(
            steps
        )
    rule = f"As people do: it clearly loses {MIN_DEPTH:.0%}, regains {MIN_RECOVERED:.0%} of that, and never reverses."
    plot = Plot("regimes", _regimes(cells), f"{rule} The numbers are the shares recovered.")
    return Section(
        "2. What does each pathway's weight decay do?", [finding, *effects], [plot], headline={"as_people": len(human)}
    )


def _regimes(cells: pd.DataFrame) -> Figure:
    decays = cells.groupby("slow_decay")
    figure, axes = panels(1, len(decays), height=2.9, sharey=True)
    palette = {"cmap": ListedColormap(list(REGIMES.values())), "vmin": 0, "vmax": 3}
    for ax, (decay, rows) in zip(axes, decays, strict=True):
        regime = np.select([rows["reverses"], rows["as_people"], rows["down_weights"]], [3, 2, 1], 0)
        _cells(ax, rows, "recovered", regime, f"slow decay {decay:g}", ".0%", **palette)
    axes[0].set_ylabel("Fast decay (per token)")
    figure.legend(
        handles=[Patch(color=c, label=name) for name, c in REGIMES.items()],
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    return figure


def _cells(
    ax: Axes, rows: pd.DataFrame, written: str, shades: ArrayLike, title: str, form: str, **palette: Any
) -> AxesImage:
    grid = rows.assign(shade=shades).pivot(index="fast_decay", columns="ratio")
    image = ax.imshow(grid["shade"].astype(float), origin="lower", aspect="auto", **palette)
    for (row, column), value in np.ndenumerate(grid[written].astype(float)):
        dark = written == "least_gap" and abs(value) > 0.6
        words = f"{value:{form}}" if np.isfinite(value) else ""
        ax.text(column, row, words, ha="center", va="center", size=6.5, color="white" if dark else "black")
    ax.set_xticks(range(grid["shade"].shape[1]), [f"{ratio:g}" for ratio in grid["shade"].columns])
    ax.set_yticks(range(len(grid)), [f"{decay:g}" for decay in grid.index])
    ax.set_title(title, fontsize="medium")
    ax.set_xlabel("Fast rate / slow rate")
    return image


def present_variants(tables: Tables, name: str, title: str, caption: str, notes: tuple[str, ...] = ()) -> Section:
    """Questions 3 and 4: does it still work with these variants?"""
    measures = tables[f"{name}_measures"]
    findings = [
        f"With {row['variant']}: {describe_verdicts(row)} The listeners {behaviour(row)}."
        for _, row in measures.iterrows()
    ]
    plot = Plot(name, gap_figure(tables[f"{name}_gaps"], tables["blocks"]), caption)
    return Section(title, [*findings, *notes], [plot], shown={"Measures": measures[["variant", *SHOWN]]})
