"""A generator's variety."""

from neurophone.analyses import Tables
from neurophone.analyses.diversity import COLLAPSED_BELOW
from neurophone.reporting.section import Plot, Section
from neurophone.reporting.style import BLUE, GREY, VERMILLION, legend, panels

HELD_OUT = "validation_energy_distance"


def present(tables: Tables) -> Section:
    table = tables["diversity"]
    last = table.iloc[-1]
    finding = f"The generator's outputs are {last['spread']:.2f} times as varied as its training syllables."
    section = Section("Mode collapse", ["Warning: mode collapse. " * bool(last["collapsed"]) + finding])
    section.headline = {name: last[name] for name in ("spread", "energy_distance", HELD_OUT) if name in last}
    if HELD_OUT in last:
        section.findings.append(f"Their energy distance from validation speakers' syllables is {last[HELD_OUT]:.3f}.")
    if len(table) > 1:
        figure, (ax,) = panels(height=2.4)
        ax.plot(table["step"], table["spread"], "o-", color=BLUE, ms=4, label="Spread (best at 1)")
        ax.plot(
            table["step"], table["energy_distance"], "s-", color=VERMILLION, ms=4, label="Energy distance (best at 0)"
        )
        ax.axhline(COLLAPSED_BELOW, color=GREY, ls="--", lw=0.8, label="A spread below this is collapse")
        ax.set(xlabel="Training step", ylabel="Share of the syllables' spread", ylim=(0, None))
        legend(figure, ax)
        section.plots.append(Plot("diversity", figure, "Distances between spectrograms of outputs and of syllables."))
    return section
