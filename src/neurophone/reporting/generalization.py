"""Temporal generalization, as the paper's shifted contours and as matrices."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.paper_contours import get_paper_threshold
from neurophone.reporting.decoding import foresight, with_curves
from neurophone.reporting.section import Plot, Section, latest, with_interval
from neurophone.reporting.style import GREY, colours, grid_of, legend, literal

MAX_COLUMNS = 4


def present(tables: Tables) -> Section:
    tables = {name: with_curves(latest(table)) for name, table in tables.items()}
    cells = tables["generalization"]
    found = tables["contours"][["curve", "measure", "value", "ci_low", "ci_high"]]
    section = Section("Temporal generalization")
    for row in found[found["measure"] == "evolution"].itertuples():
        ratio = with_interval(row.value, row.ci_low, row.ci_high)
        shape = f"is {ratio} times as long as it is wide"
        words = shape if np.isfinite(row.value) else "cannot be measured: it is too faint, or runs past the lags"
        section.findings.append(f"The contour of {row.curve} {words}.")
    section.findings.append(
        "At a fixed accuracy, that ratio also depends on the code's strength."
        if cells["contours"].iloc[0] == "paper"
        else "A static code gives 1. Memory alone gives more, as in log-mel with context, so it is no sign of learning."
    )
    section.findings += foresight(cells)
    own = found[(found["curve"] == found["curve"].iloc[0]) & found["value"].notna()]
    section.headline = dict(zip(own["measure"], own["value"], strict=True))
    section.shown["Measures of the contours"] = found.dropna(subset="value")
    section.plots = plots(cells, tables["contour_replicates"], tables.get("transfer"))
    return section


def plots(cells: pd.DataFrame, replicates: pd.DataFrame, transfer: pd.DataFrame | None) -> list[Plot]:
    is_paper = cells["contours"].iloc[0] == "paper"
    level = "the paper's fixed accuracy" if is_paper else "half of its own peak discriminability"
    caption = f"Each position's contour at {level}, shifted along the test axis by its mean onset in the word."
    caption += " A position has none if its peak is within noise."
    drawn = [
        Plot("generalization", _contours(cells, replicates, is_paper), caption),
        Plot(
            "generalization_matrices",
            _matrices(cells),
            "Accuracy above the majority class or chance, whichever is higher, averaged over positions.",
        ),
    ]
    for across, rows in transfer.groupby("across", sort=False) if transfer is not None else ():
        caption = f"Trained in one {across} and scored in another, at the best lag: accuracy above the majority class."
        drawn.append(Plot(f"across_{across}s", _transfer(rows), caption))
    return drawn


def _contours(cells: pd.DataFrame, replicates: pd.DataFrame, is_paper: bool) -> Figure:
    has_edge = replicates[["start_ms", "end_ms"]].notna().any(axis=1)
    measurable = set(replicates.loc[has_edge, ["curve", "position"]].itertuples(index=False, name=None))
    curves, palette = cells.groupby("curve", sort=False), colours(cells["position"])
    figure, axes = grid_of(len(curves), 2, 2.9)
    corners = []
    for ax, (curve, rows) in zip(axes, curves, strict=True):
        for position, own in rows.groupby("position", sort=False):
            matrix = own.pivot_table("accuracy" if is_paper else "discriminability", "train_lag_ms", "test_lag_ms")
            colour, peak = palette[str(position)], np.diagonal(matrix).max(initial=0)
            level = get_paper_threshold(own["model"].iloc[0]) if is_paper else peak / 2
            ax.plot([], [], color=colour, label=position)
            if peak > level and len(matrix) > 1 and (is_paper or (curve, position) in measurable):
                x, y = matrix.columns + own["onset_ms"].iloc[0], matrix.index
                ax.contourf(x, y, matrix, [level, np.inf], colors=[colour], alpha=0.2)
                ax.contour(x, y, matrix, [level], colors=[colour], linewidths=1)
                rows_above, columns_above = np.nonzero(matrix.to_numpy() > level)
                corners += [
                    (x[columns_above].min(), y[rows_above].min()),
                    (x[columns_above].max(), y[rows_above].max()),
                ]
        ax.axhline(0, color=GREY, lw=0.5)
        ax.set_title(literal(str(curve)), fontsize="medium")
    if corners:
        low, high = np.min(corners, axis=0) - 40, np.max(corners, axis=0) + 40
        axes[0].set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    for ax in axes[-2:]:
        ax.set_xlabel("Test time from word onset (ms)")
        ax.tick_params(labelbottom=True)
    figure.supylabel("Training lag from phone onset (ms)", fontsize="medium")
    legend(figure, axes[0], 8)
    return figure


def _matrices(cells: pd.DataFrame) -> Figure:
    excess = cells.assign(excess=cells["accuracy"] - cells[["majority", "chance"]].max(axis=1)).groupby(
        "curve", sort=False
    )
    matrices = {curve: rows.pivot_table("excess", "train_lag_ms", "test_lag_ms") for curve, rows in excess}
    figure, axes = grid_of(len(matrices), MAX_COLUMNS, 7 / max(min(len(matrices), MAX_COLUMNS), 2.2) + 0.3)
    models = cells.loc[cells["model"] != "sequence", "curve"].unique()  # the oracle would take the whole colour scale
    top = max(0.01, *(matrices[curve].max(axis=None) for curve in models))
    for ax, (curve, matrix) in zip(axes, matrices.items(), strict=True):
        image = ax.pcolormesh(matrix.columns, matrix.index, matrix, vmin=0, vmax=top, rasterized=True)
        ax.set_title(literal(str(curve)), fontsize="medium")
        # Several are about square as they are, and a fixed aspect would push their labels off the figure.
        ax.set(xlabel="Test lag (ms)", aspect="equal" if len(axes) == 1 else "auto")
    axes[0].set_ylabel("Training lag (ms)")
    figure.colorbar(image, ax=axes, label="Excess accuracy (share)", shrink=0.8)
    return figure


def _transfer(table: pd.DataFrame) -> Figure:
    curves = table.assign(excess=table["accuracy"] - table["majority"]).groupby("curve", sort=False)
    groups, models = table["test_group"].unique(), table[table["model"] != "sequence"]
    top = max((models["accuracy"] - models["majority"]).max(), 0.01)
    figure, axes = grid_of(len(curves), MAX_COLUMNS, 2.6 + 0.055 * max(map(len, groups)))  # the labels stand upright
    for ax, (curve, rows) in zip(axes, curves, strict=True):
        lag = rows[rows["train_group"] == rows["test_group"]].groupby("lag_ms")["excess"].mean().idxmax()
        matrix = rows[rows["lag_ms"] == lag].pivot_table("excess", "train_group", "test_group")
        image = ax.imshow(matrix.reindex(index=groups, columns=groups), vmin=0, vmax=top, aspect="auto")
        ax.set_xticks(range(len(groups)), groups, rotation=90, size=8)
        ax.set_yticks(range(len(groups)), groups, size=8)
        ax.set_title(literal(f"{curve}\n{lag:+g} ms"), fontsize="medium")
        ax.set_xlabel("Scored in")
    axes[0].set_ylabel("Trained in")
    figure.colorbar(image, ax=axes, label="Excess accuracy (share)", shrink=0.8)
    return figure
