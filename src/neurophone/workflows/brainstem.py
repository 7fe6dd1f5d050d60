"""The brainstem study: do networks raised on English and on Spanish time their response to /ba/ differently?"""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import torch

from neurophone.analyses import Tables, in_turn, stack
from neurophone.analyses.contrasts import compare
from neurophone.analyses.responses import compare_responses
from neurophone.callbacks.encoding import LayerEncoding
from neurophone.callbacks.latency import PeakLatency
from neurophone.callbacks.similarity import HumanSimilarity
from neurophone.config.loading import flatten
from neurophone.config.studies import BrainstemStudy
from neurophone.corpora.responses import read_recordings
from neurophone.progress import say, track
from neurophone.reporting import brainstem, encoding, responses, similarity
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.section import latest
from neurophone.seeds import derive_seed
from neurophone.workflows.checkpoints import record_of, subject_of
from neurophone.workflows.claim import claimed
from neurophone.workflows.hardware import choose_device
from neurophone.workflows.jobs import Job, run_jobs, training_job
from neurophone.workflows.recipes import build_data

LANGUAGES, HALVES = ("English", "Spanish"), ("Half 1", "Half 2")


class Network(NamedTuple):
    language: str
    replication: int
    job: Job


def run(config: BrainstemStudy) -> RunFolder:
    # Whatever can be wrong with the input shows now, not after days of training.
    networks = _networks(config)
    data = {n.language: build_data(n.job.config()).describe() for n in networks if n.replication == 1}
    device, step = choose_device(config.trainer.accelerator), config.trainer.max_steps
    fresh = subject_of(networks[0].job.config(), record_of(networks[0].job.config(), data["English"], []))
    PeakLatency(config.callbacks.latency, fresh)  # type: ignore[union-attr]
    likeness = HumanSimilarity(config.similarity, fresh) if config.similarity.recordings else None
    people = config.responses
    data |= likeness.sources() if likeness else {}
    human = None
    if people.recordings:
        recordings, data["responses"] = read_recordings(people)
        human = compare_responses(recordings, people)

    with claimed(config, "study", "The brainstem study", data) as writer:
        run_jobs([network.job for network in networks], config)
        writer.rewind(-1)
        tables = stack([_measure(network, config, device) for network in track(networks, "Reading the networks")])
        main = {name: table[table["language"].isin(LANGUAGES)] for name, table in tables.items()}
        headline: dict[str, Any] = {"experiment": config.experiment, "rectified": config.rectified}
        corpora = {name: data[name] for name in LANGUAGES}
        found = {name: main[name] for name in ("latency", "health")} | compare(main["latency"])
        present = partial(brainstem.present_verdict, **headline, data=corpora, paper_size=config.size == "paper")
        say(writer.publish("verdict", step, found, present).findings[0])

        controls = {"untrained": main["untrained"], "split": tables["latency"].query(f"language in {HALVES}")}
        if config.controls:
            found = stack([_control(name, controls[name]) for name in dict.fromkeys(config.controls)])
            writer.publish("controls", step, found, partial(brainstem.present_controls, **headline))
        # Of each language, the network whose outputs matched most often.
        best = main["health"].sort_values("outputs_kept", ascending=False, kind="stable").groupby("language").head(1)
        found = {"examples": main["traces"].merge(best[["language", "replication"]])}
        found |= {name: main[name] for name in ("outputs", "latency", "health") if name in main}
        writer.publish("networks", step, found, brainstem.present_networks)
        if "encoding" in main:
            writer.publish("encoding", step, {"encoding": main["encoding"]}, encoding.present)
        if likeness:
            subjects = {name: [n.job.subject() for n in networks if n.language == name] for name in LANGUAGES}
            groups: dict[str, Any] = {f"{name} critics": [s.model for s in own] for name, own in subjects.items()}
            groups["untrained"] = [s.untrained() for s in subjects["English"] if s.untrained]
            writer.publish("similarity", step, likeness.compare(groups, device), similarity.present)
        if human:
            writer.publish("responses", step, human, responses.present, synthetic=False)
    return writer.folder


def training_jobs(config: BrainstemStudy) -> list[Job]:
    return [network.job for network in _networks(config)]


def _networks(config: BrainstemStudy) -> list[Network]:
    def corpus(language: str) -> dict[str, Any]:
        return flatten(asdict(getattr(config, language)), "data.") | {"data.synthetic": language}

    conditions = {name: corpus(name.lower()) for name in LANGUAGES}
    max_tokens = config.data.max_tokens
    if config.equal_tokens:
        whole = [training_job(config, name, data).config() for name, data in conditions.items()]
        max_tokens = min(build_data(training).describe()["syllables"] for training in whole)
    if "split" in config.controls:
        conditions |= {name: corpus("english") | {"data.speaker_half": half} for half, name in enumerate(HALVES, 1)}
    networks = []
    for replication in range(1, config.replications + 1):
        for language, data in conditions.items():
            # No two networks share a seed, or they would not be exchangeable in the test.
            own = {"seed": derive_seed(config.seed, language, replication) % 10**9, "data.max_tokens": max_tokens}
            name = f"{language.lower().replace(' ', '')}-{replication}"
            networks.append(Network(language, replication, training_job(config, name, data | own)))
    return networks


def _measure(network: Network, config: Any, device: torch.device) -> Tables:
    """From the run's TextGrids, so that the user's corrections count."""
    folder = network.job.folder
    subject, step = network.job.subject(), config.trainer.max_steps
    settings = replace(config.callbacks.latency, marks=str(folder.marks(step)))
    tables = PeakLatency(settings, subject).run(device, in_turn)
    untrained = replace(subject, model=subject.untrained and subject.untrained())
    tables["untrained"] = PeakLatency(replace(settings, recovery=None), untrained).run(device, in_turn)["latency"]
    if config.callbacks.encoding:
        stored = folder.read_table("encoding")
        if stored is None or "r_untrained" not in stored:
            stored = LayerEncoding(config.callbacks.encoding, subject).run(device, in_turn)["encoding"]
        tables["encoding"] = latest(stored)
    kept = (tables["outputs"]["verdict"] == "kept").sum() if "outputs" in tables else 0
    health = latest(folder.read_table("diversity"))[["spread", "collapsed"]]
    tables["health"] = health.assign(run=folder.path.name, outputs_kept=kept)
    keys = {"language": network.language, "replication": network.replication, "seed": subject.seed}
    return {name: table.assign(**keys) for name, table in tables.items()}


def _control(name: str, latency: pd.DataFrame) -> Tables:
    tables = {"control_latency": latency, "control_networks": compare(latency)["networks"]}
    return {key: table.assign(control=name) for key, table in tables.items()}
