"""Loss curves."""

import pandas as pd

from neurophone.reporting.section import Plot, Section
from neurophone.reporting.style import BLUE, panels

LABELS = {
    "loss": "Loss (nats)",
    "accuracy": "Accuracy (share)",
    "wasserstein_distance": "Wasserstein distance (critic's units)",
    "penalty": "Gradient penalty, unweighted",
    "generator_loss": "Generator loss (critic's units)",
}


def present(metrics: pd.DataFrame) -> Section:
    names = [name for name in metrics if name not in ("step", "seconds_per_step", "seed", "synthetic")]
    figure, axes = panels(1, len(names), height=2.6)
    for ax, name in zip(axes, names, strict=True):
        ax.plot(metrics["step"], metrics[name], color=BLUE, marker="o" if len(metrics) < 3 else "")
        ax.set(xlabel="Step", ylabel=LABELS.get(name, name))
    last, seconds = metrics.iloc[-1], metrics["seconds_per_step"].median()
    values = ", ".join(f"{name.replace('_', ' ')} {last[name]:.3g}" for name in names)
    return Section(
        "Training",
        [f"After {last['step']:,.0f} steps of {1000 * seconds:,.0f} ms each: {values}."],
        [Plot("training", figure, "Means over the steps since the previous point, on the training data.")],
        headline={name: last[name] for name in (*names, "seconds_per_step")},
    )
