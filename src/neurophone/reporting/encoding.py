"""What each layer encodes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from neurophone.analyses import Tables
from neurophone.reporting.section import Plot, Section, latest
from neurophone.reporting.style import panels

PROPERTIES = {"f0_hz": "F0", "f1_hz": "F1", "f2_hz": "F2", "intensity_db": "intensity"}
PROPERTIES |= {"burst_db": "burst", "duration_ms": "duration"}
ROLES = {"speaker": "Generator, on its own outputs", "listener": "Listening to Klatt syllables"}


def present(tables: Tables) -> Section:
    """With several networks in the table, their median."""
    roles = latest(tables["encoding"]).groupby("role", sort=False)
    section = Section("What the layers encode")
    figure, axes = panels(2, max(len(roles), 1), height=2.4)
    for role_axes, (role, rows) in zip(axes.reshape(2, -1).T, roles, strict=False):
        trained, untrained = (_pivot_correlations(rows, column) for column in ("r", "r_untrained"))
        section.findings.append(f"{ROLES[str(role)]}: {_describe_correlations(trained, untrained)}")
        for ax, r, title in zip(role_axes, (trained, untrained), (ROLES[str(role)], "Untrained"), strict=True):
            _draw_correlations(ax, r, title)
    section.findings.append(
        "A filter with random weights passes these properties too, so a high r shows no learning. The difference from "
        "the untrained network is descriptive: it has no test, and varies with the initial weights."
    )
    figure.colorbar(ScalarMappable(Normalize(-1, 1), "RdBu"), ax=axes, label="Pearson's r", shrink=0.6)
    caption = "Each property in a layer's mean against the waveform. A dash: too slow a layer, or too few syllables."
    section.plots.append(Plot("encoding", figure, caption))
    return section


def _pivot_correlations(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    r = rows.groupby(["layer", "property"])[column].median().unstack().reindex(rows["layer"].unique())
    return r.reindex(columns=list(PROPERTIES)).rename(columns=PROPERTIES).astype(float)


def _describe_correlations(trained: pd.DataFrame, untrained: pd.DataFrame) -> str:
    """Give each property's best layer in both networks, so that both maxima have the same selection bias."""
    parts = []
    for name, r in trained.dropna(axis=1, how="all").items():
        baseline = "not measurable" if untrained[name].isna().all() else f"{untrained[name].max():.2f}"
        parts.append(f"{name} {r.max():.2f} in {r.idxmax()} (untrained {baseline})")
    return f"the best layer's r is {', '.join(parts)}." if parts else "no property is measurable."


def _draw_correlations(ax: Axes, r: pd.DataFrame, title: str) -> None:
    ax.imshow(r, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(r):
        text = f"{value:.2f}" if np.isfinite(value) else "–"
        ax.text(column, row, text, ha="center", va="center", color="white" if abs(value) > 0.6 else "black", size=8)
    ax.set_xticks(range(r.shape[1]), r.columns, rotation=30)
    ax.set_yticks(range(len(r)), r.index)
    ax.set(xlabel="Acoustic property", ylabel="Layer")
    ax.set_title(title, fontsize="medium")
