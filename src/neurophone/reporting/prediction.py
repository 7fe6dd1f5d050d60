"""Held-out prediction."""

from neurophone.analyses import Tables
from neurophone.reporting.section import Plot, Section, latest, with_interval
from neurophone.reporting.style import BLACK, band, colours, legend, panels


def present(tables: Tables) -> Section:
    table = tables["prediction"]
    last = latest(table).set_index("negatives")
    same, other = last.loc["same clip"], last.loc["any clip"]
    if same["learned"]:
        verdict = "The model has learned to predict."
    elif other["learned"]:
        verdict = "The model has only learned to tell clips apart, not to predict."
    else:
        verdict = "The model predicts no better than chance: it has collapsed, or not yet begun to learn."
    figures = (
        f"On validation clips its loss is {with_interval(same['loss'], same['ci_low'], same['ci_high'])} against "
        f"negatives from the same clip, and {other['loss']:.2f} against any clip. Chance is {same['chance']:.2f}, "
        f"and the untrained network's loss against the same clip is {same['untrained_loss']:.2f}."
    )
    section = Section("Held-out prediction", [f"{verdict} {figures}"])
    section.headline = {"same_clip_loss": same["loss"], "any_clip_loss": other["loss"]}
    if table["step"].nunique() > 1:
        figure, (ax,) = panels(height=2.6)
        for negatives, colour in colours(table["negatives"]).items():
            band(ax, table[table["negatives"] == negatives], "step", "loss", colour, f"negatives from {negatives}", "o")
        ax.axhline(same["chance"], color=BLACK, ls="--", lw=0.8, label="chance")
        ax.set(xlabel="Training step", ylabel="Held-out loss (nats)")
        legend(figure, ax)
        section.plots.append(Plot("prediction", figure, "Bands are 95% intervals over clips."))
    return section
