"""The brainstem study's verdict, with what limits it."""

from typing import Any

from neurophone.analyses import Tables
from neurophone.reporting import contrasts, latency
from neurophone.reporting.section import Plot, Section
from neurophone.stats.intervals import ALPHA


def present_verdict(
    tables: Tables, experiment: str, rectified: bool, data: dict[str, Any], paper_size: bool
) -> Section:
    section = contrasts.present(tables, experiment, rectified)
    collapsed = ", ".join(tables["health"].query("collapsed")["run"])
    cautions = [f"Treat that with care: the generator collapsed in {collapsed}."] * bool(collapsed)
    if cut := {language: source for language, source in data.items() if source["longer_than_an_output"]}:
        counts = " and ".join(f"{s['longer_than_an_output']:,} of {s['syllables']:,} {name}" for name, s in cut.items())
        cautions.append(f"{counts} syllables are longer than the network's output, and lost their ends.")
    scope = (
        "Language is confounded with corpus here: microphones, rooms and speakers differ too. So a difference says "
        "that the corpora differ, not that the languages do."
    )
    if any(source["synthetic"] for source in data.values()):
        scope = "The two synthetic languages differ in voice onset time alone."
    if not (paper_size and all("stops_in_the_paper" in source for source in data.values())):
        scope = (
            "These are not the paper's corpora and size, which are all of TIMIT and DIMEx100 at size=paper. The run "
            f"shows the path from corpus to verdict, not the paper's finding. {scope}"
        )
    section.findings[1:1] = [scope, *cautions]
    section.gist += [scope, *cautions]
    return section


def present_controls(tables: Tables, experiment: str, rectified: bool) -> Section:
    networks, section = tables["control_networks"], Section("Controls")
    untrained = tables["control_latency"].query("control == 'untrained' and period > 0 and rectified == @rectified")
    if len(untrained):
        sd_ms = section.headline["untrained_sd_ms"] = untrained.groupby("period")["latency_ms"].std().mean()
        rows = contrasts.experiment_rows(networks.query("control == 'untrained'"), "critic_stimulus", rectified)
        section.findings.append(
            f"Before any training, the same critics' latency varies by {sd_ms:.2f} ms (SD) from seed to seed, and the "
            f"test between their two groups gives a least p of {rows['p_networks'].min():.2f}."
        )
    halves = contrasts.experiment_rows(networks.query("control == 'split'"), experiment, rectified)
    if "split" not in set(networks["control"]):
        section.findings.append("The split-corpus control was not run; controls=[untrained,split] adds it.")
    elif halves["p_networks"].min() <= ALPHA:
        section.findings.append(
            f"Two halves of the English speakers differ too, so language need play no part. {contrasts.verdict(halves)}"
        )
    else:
        section.findings.append(f"Between two halves of the English speakers: {contrasts.verdict(halves)}")
    return section


def present_networks(tables: Tables) -> Section:
    section = Section("The networks")
    if "outputs" in tables:
        for language, outputs in tables["outputs"].groupby("language"):
            section.findings.append(f"{language}: {latency.describe_outputs(outputs)}")
    else:
        section.findings.append("No outputs were recovered, since callbacks.latency.recovery is null.")
    section.shown["Each has its own report, and its TextGrids, under runs/"] = tables["health"][
        ["run", "seed", "spread", "collapsed", "outputs_kept"]
    ].astype({"seed": str})
    for language, traces in tables["examples"].groupby("language"):
        section.sounds += latency.sounds(traces, f"{language}.")
        for experiment, trace in traces.groupby("experiment", sort=False):
            keys = trace[["language", "replication", "experiment"]].drop_duplicates()
            figure = latency.peaks_figure(trace, tables["latency"].merge(keys))
            caption = f"{language} network {keys['replication'].iloc[0]}. {latency.EXPERIMENTS[str(experiment)]}."
            section.plots.append(Plot(f"peaks_{str(language).lower()}_{experiment}", figure, caption))
    return section
