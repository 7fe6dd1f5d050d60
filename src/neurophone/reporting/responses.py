"""Human brainstem responses."""

import pandas as pd
from matplotlib.figure import Figure

from neurophone.analyses import Tables
from neurophone.analyses.responses import grand_average
from neurophone.reporting.section import Plot, Section, p_value, size_ms
from neurophone.reporting.style import BLACK, BLUE, GREY, VERMILLION, band, legend, literal, panels
from neurophone.stats.intervals import ALPHA
from neurophone.stats.permutation import smallest_p


def summarize_responses(tables: Tables) -> Section:
    test, peaks, term = tables["peak_test"].iloc[0], tables["peaks"], tables["terms"].iloc[1]
    # Here a smaller latency is the earlier peak, unlike in a network.
    who, lead = test["first"] if test["estimate_ms"] < 0 else test["second"], size_ms(test)
    figures = f"{lead}; Welch's t({test['df']:.1f}) = {abs(test['t']):.2f}, {p_value(test['p'])}"
    if pd.isna(test["p"]):
        finding = "No verdict on latency: too few subjects have a peak inside the window."
    elif test["p"] <= ALPHA:
        finding = f"The {who} listeners' response peaks earlier, by {figures}."
    else:
        finding = f"Inconclusive: the recordings do not show who peaks earlier. {who} leads by {figures}."
    window = (
        f"Peaks were sought from {test['from_ms']:.1f} to {test['to_ms']:.1f} ms, and "
        f"{peaks['peak_ms'].notna().sum()} of {len(peaks)} subjects have one there."
    )
    headline = {"peak_difference_ms": test["estimate_ms"], "peak_p": test["p"], "shape_p": term["p"]}
    terms = tables["terms"][["term", "edf", "ref_df", "F", "p"]]
    shown = {"The GAMM's smooth terms. The p of time by group is from permuting subjects": terms}
    return Section("Human responses", [finding, window, _describe_shape(tables)], shown=shown, headline=headline)


def _describe_shape(tables: Tables) -> str:
    term, times = tables["terms"].iloc[1], tables["difference"]["time_ms"]
    counts = tables["peaks"].groupby("language").size().tolist()
    if (p_floor := smallest_p(*counts)) > ALPHA:
        return (
            f"No verdict on the curves' shape: with {counts[0]} and {counts[1]} subjects, p cannot be below "
            f"{p_floor:.3g}. Four of each would do."
        )
    verdict = "differ" if term["p"] <= ALPHA else "do not clearly differ"
    return (
        f"From {times.min():g} to {times.max():g} ms, the curves {verdict} in shape: {p_value(term['p'])}, from "
        f"permuting the {sum(counts)} subjects' smooths of {term['knots']} knots."
    )


def present(tables: Tables) -> Section:
    section, unit = summarize_responses(tables), " or ".join(tables["responses"]["unit"].unique())
    caption = "Subjects and their group's average; then each subject's onset peak."
    section.plots.append(Plot("responses", _responses(tables, unit), caption))
    caption = "The GAMM's curves; then the difference of the groups' means, with pointwise 95% intervals over subjects."
    section.plots.append(Plot("smooths", _smooths(tables["smooths"], tables["difference"], unit), caption))
    return section


def _responses(tables: Tables, unit: str) -> Figure:
    test = tables["peak_test"].iloc[0]
    figure, (curves, peaks) = panels(2, height=2.1)
    for level, (language, colour) in enumerate(((test["first"], BLUE), (test["second"], VERMILLION))):
        own, found = (tables[name][tables[name]["language"] == language] for name in ("responses", "peaks"))
        for _, subject in own.groupby("subject"):
            curves.plot(subject["time_ms"], subject["amplitude_uv"], color=colour, alpha=0.15, lw=0.6)
        curves.plot(grand_average(own), color=colour, label=literal(language))
        peaks.plot(found["peak_ms"], [level] * len(found), "o", color=colour, alpha=0.5)
    curves.axvspan(test["from_ms"], test["to_ms"], color=GREY, alpha=0.12, lw=0, label="Peak window")
    curves.set(xlabel="Time from onset (ms)", ylabel=f"Amplitude ({unit})")
    peaks.set(xlabel="Peak latency (ms)", ylim=(1.7, -0.7))
    peaks.set_yticks([0, 1], [literal(test["first"]), literal(test["second"])])
    legend(figure, curves)
    return figure


def _smooths(smooths: pd.DataFrame, group_difference: pd.DataFrame, unit: str) -> Figure:
    figure, (fitted, difference) = panels(2, height=2.1, sharex=True)
    first, second = smooths.iloc[0][["first", "second"]]
    fitted.plot(smooths["time_ms"], smooths["first_uv"], color=BLUE, label=literal(first))
    fitted.plot(smooths["time_ms"], smooths["second_uv"], color=VERMILLION, label=literal(second))
    band(difference, group_difference, "time_ms", "value", BLACK, "")
    fitted.plot([], color=BLACK, label="Difference")
    difference.axhline(0, color=GREY, lw=0.5)
    fitted.set_ylabel(f"Amplitude ({unit})")
    difference.set(xlabel="Time from onset (ms)", ylabel=literal(f"{first} − {second}\n({unit})"))
    legend(figure, fitted)
    return figure
