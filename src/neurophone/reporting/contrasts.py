"""Who peaks earlier, by how much and how surely."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from neurophone.analyses import Tables
from neurophone.reporting.section import Plot, Section, p_value, size_ms
from neurophone.reporting.style import BLACK, BLUE, GREY, VERMILLION, legend, literal, panels
from neurophone.stats.contrasts import POOLED
from neurophone.stats.intervals import ALPHA
from neurophone.stats.permutation import smallest_p

EXPERIMENTS = {
    "critic_stimulus": "Critic on the stimulus",
    "generator": "Generator on recovered outputs",
    "critic_outputs": "Critic on recovered outputs",
}


def verdict(networks: pd.DataFrame) -> str:
    """For the rows of `networks` of one experiment. A larger latency is an earlier peak of the layer."""
    if networks.empty:
        return "No verdict: no network of one of the groups has a usable output in this experiment."
    if (networks := networks[networks["period"] > 0]).empty:
        return "No verdict: there are latencies only for the burst, which is not tested."
    first, second, *counts = networks.iloc[0][["first", "second", "first_networks", "second_networks"]]
    design = f"{counts[0]} {first} and {counts[1]} {second} networks"
    if smallest_p(*counts) > ALPHA:
        return (
            f"No verdict: {design} are too few for any test over networks to reach p = {ALPHA}. Four of each would do."
        )
    untested = ", ".join(_period(row) for _, row in networks[networks["p_networks"].isna()].iterrows())
    gaps = f" Too many networks lack {untested} to test there." * bool(untested)
    if networks["p_networks"].isna().all():
        return f"No verdict.{gaps}"
    found = networks[networks["p_networks"] <= ALPHA]
    if found.empty:
        top = networks.loc[networks["p_networks"].idxmin()]
        return (
            f"Inconclusive: {design} do not show which peak earlier. The nearest to a difference is {_period(top)}, "
            f"where {_lead(top)}. With so few networks, a real difference of under "
            f"{networks['detectable_ms'].median():.2f} ms could go unseen.{gaps}"
        )
    leaders = {first if estimate > 0 else second for estimate in found["estimate_ms"]}
    opening = (
        "The direction depends on the period" if len(leaders) > 1 else f"The {leaders.pop()} networks peak earlier"
    )
    details = "; ".join(f"at {_period(row)} {_lead(row)}" for _, row in found.iterrows())
    return f"{opening}, over {design}: {details}.{gaps}"


def _period(row: pd.Series) -> str:
    return f"period {row['period']}"


def _lead(row: pd.Series) -> str:
    who, lead = row["first"] if row["estimate_ms"] > 0 else row["second"], size_ms(row)
    return f"{who} is earlier by {lead}, {p_value(row['p_networks'])}"


def experiment_rows(table: pd.DataFrame, experiment: str, rectified: bool) -> pd.DataFrame:
    return table[(table["experiment"] == experiment) & (table["rectified"] == rectified)]


def present(tables: Tables, experiment: str | None = None, rectified: bool = True) -> Section:
    """The headline is the experiment named beforehand; by default the table's first."""
    latency, networks = tables["latency"], tables["networks"]
    experiment = experiment or networks["experiment"].iloc[0]
    rectified = rectified if networks["rectified"].nunique() > 1 else networks["rectified"].iloc[0]
    chosen = experiment_rows(networks, experiment, rectified)
    section = Section("Who peaks earlier?", [verdict(chosen)], headline={"p_networks": chosen["p_networks"].min()})
    section.gist = section.findings[:]
    section.findings.append(
        f"That is the experiment “{_title(experiment, rectified)}”, with the network as the unit. Its p-values and "
        "intervals hold for all vocalic periods together. The burst and the other experiments are for exploring."
    )
    if "receptive_field_ms" in latency and experiment != "generator":
        section.findings.append(describe_receptive_field(latency))
    networks, repeated = _drop_repeated_contrasts(networks, rectified)
    if repeated:
        section.findings.append(
            f"The contrasts are identical with and without rectification in {' and '.join(repeated)}, since every "
            "network has the same waveform. They are shown once."
        )
    pooled, others = tables["contrasts"].query(f"replication == {POOLED!r}"), []
    for (name, absolute), rows in networks.groupby(["experiment", "rectified"], sort=False):
        paper = experiment_rows(pooled, name, absolute)
        periods = ", ".join(map(str, paper.loc[paper["p_fdr"] <= ALPHA, "period"])) or "none"
        others.append((_title(name, absolute), rows["p_networks"].min(), periods if paper["p"].notna().any() else None))
    columns = ["experiment", "least p over networks", "periods that the paper's test finds, after FDR"]
    section.shown[
        "The paper's test counts each output as independent, and so finds effects where networks merely vary"
    ] = pd.DataFrame(others, columns=columns)
    columns = ["period", "estimate_ms", "ci_low", "ci_high", "p_networks", "detectable_ms"]
    section.shown[f"{networks['first'].iloc[0]} − {networks['second'].iloc[0]}, over networks"] = chosen[columns]
    for absolute in sorted(set(networks["rectified"]), reverse=True):
        rows = [table[table["rectified"] == absolute] for table in (latency, networks, pooled)]
        caption = (
            f"With the waveform {'rectified' if absolute else 'as it is'}. Above: each network's mean latency, with "
            "any outputs as dots; a larger one is an earlier peak. A step that all share comes from the "
            "waveform. Below: the difference, with 95% intervals."
        )
        section.plots.append(Plot("contrasts" if absolute else "contrasts_unrectified", _figure(*rows), caption))
    return section


def describe_receptive_field(latency: pd.DataFrame) -> str:
    field_ms, vot_ms = latency.iloc[-1][["receptive_field_ms", "stimulus_vot_ms"]]
    if np.isinf(field_ms):
        return "The layer's receptive field is the whole stimulus."
    sentence = f"The layer's receptive field is {field_ms:.2f} ms"
    if np.isnan(vot_ms):
        return f"{sentence}. The stimulus has no marked burst, and so no VOT."
    sentence += f" and the stimulus's VOT is {vot_ms:.3g} ms"
    if field_ms >= abs(vot_ms):
        return f"{sentence}, so a frame can span the burst and the onset of voicing."
    return f"{sentence}, so no frame spans it. Latency in this layer reflects its filters, and cannot reflect VOT."


def _drop_repeated_contrasts(networks: pd.DataFrame, rectified: bool) -> tuple[pd.DataFrame, list[str]]:
    """Keep only the `rectified` rows of each experiment whose two sets of contrasts are equal, and name those."""
    repeated = []
    for experiment, rows in networks.groupby("experiment", sort=False):
        first, *others = (part[["period", "estimate_ms", "se_ms"]].to_numpy() for _, part in rows.groupby("rectified"))
        if others and first.shape == others[0].shape and np.allclose(first, others[0], atol=1e-6, equal_nan=True):
            repeated.append(str(experiment))
    is_repeat = networks["experiment"].isin(repeated) & (networks["rectified"] != rectified)
    return networks[~is_repeat], [f"“{EXPERIMENTS.get(name, name)}”" for name in repeated]


def _title(experiment: str, rectified: bool) -> str:
    return f"{EXPERIMENTS.get(experiment, experiment)}, {'rectified' if rectified else 'not rectified'}"


def _figure(latency: pd.DataFrame, networks: pd.DataFrame, pooled: pd.DataFrame) -> Figure:
    experiments, (first, second) = networks["experiment"].unique(), networks.iloc[0][["first", "second"]]
    figure, axes = panels(2, len(experiments), height=2.4, sharex=True)
    for experiment, (raw, contrast) in zip(experiments, axes.reshape(2, -1).T, strict=True):
        rows, ours, paper = (table[table["experiment"] == experiment] for table in (latency, networks, pooled))
        for language, colour, shift in ((first, BLUE, -0.12), (second, VERMILLION, 0.12)):
            own = rows[rows["language"] == language]
            raw.plot(own["period"] + shift, own["latency_ms"], ".", color=colour, alpha=0.15, ms=3)
            means = own.pivot_table("latency_ms", "period", "replication")
            raw.plot(means.index + shift, means, color=colour, lw=0.9)
            contrast.plot([], [], color=colour, label=literal(language))
        spans = [ours["estimate_ms"] - ours["ci_low"], ours["ci_high"] - ours["estimate_ms"]]
        contrast.errorbar(ours["period"], ours["estimate_ms"], spans, fmt="o", color=BLACK, ms=3, label="Over networks")
        spans = paper["se_ms"] * stats.t.ppf(0.975, paper["df"])
        estimates = paper["estimate_ms"].where(spans.notna())
        label = "The paper's test" if pooled["se_ms"].notna().any() else None
        contrast.errorbar(paper["period"] + 0.25, estimates, spans, fmt="s", color=GREY, ms=3, label=label)
        contrast.axhline(0, color=GREY, lw=0.5)
        contrast.set_xlabel("Period (0 is the burst)")
        raw.set_title(literal(EXPERIMENTS.get(experiment, experiment)), fontsize="medium")
    axes[0].set_ylabel("Latency (ms)")
    axes[len(experiments)].set_ylabel(literal(f"{first} − {second} (ms)"))
    legend(figure, axes[-1])
    return figure
