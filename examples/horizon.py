"""A study of your own: neurophone study py:examples/horizon.py:HorizonStudy

Does a CPC that predicts further ahead decode phones better?
"""

from dataclasses import asdict, dataclass

import pandas as pd

from neurophone.config.analyses import DecodingConfig
from neurophone.config.option import option
from neurophone.config.runs import TrainCPC
from neurophone.config.studies import StudyConfig
from neurophone.reporting.section import Plot, Section, latest
from neurophone.reporting.style import band, colours, legend, panels
from neurophone.workflows.claim import claimed
from neurophone.workflows.jobs import evaluation_job, run_jobs, training_job
from neurophone.workflows.recipes import build_data


@dataclass
class HorizonStudy(StudyConfig, TrainCPC):
    horizons: list[int] = option([3, 12], "Frames to predict, with a network for each.", above=0)
    analysis: DecodingConfig = option(DecodingConfig(first_lag_ms=-100, last_lag_ms=200, controls=[]), "How to decode.")

    def check(self, prefix=""):
        super().check(prefix)
        self.analysis.check("analysis.")


def training_jobs(config):
    return [training_job(config, f"ahead-{n}", {"model.steps_ahead": n, "callbacks": None}) for n in config.horizons]


def run(config):
    training = training_jobs(config)
    scoring = [
        evaluation_job(config, f"{job.name}-decoding", "decoding", asdict(config.analysis) | {"model": job.output})
        for job in training
    ]
    with claimed(config, "study", "The horizon study", {"speech": build_data(config).describe()}) as writer:
        run_jobs(training, config)
        run_jobs(scoring, config)
        tables = [job.folder.read_table("decoding").query("model == 'cpc'") for job in scoring]
        table = pd.concat(own.assign(horizon_ms=10 * n) for own, n in zip(tables, config.horizons, strict=True))
        writer.publish("horizon", config.trainer.max_steps, {"decoding": table}, present)
    return writer.folder


def present(tables):
    table = latest(tables["decoding"])
    figure, (ax,) = panels()
    for ms, colour in colours(table["horizon_ms"]).items():
        band(ax, table[table["horizon_ms"] == ms], "lag_ms", "accuracy", colour, f"{ms} ms ahead")
    ax.set(xlabel="Lag from onset (ms)", ylabel="Accuracy (share of tokens)")
    legend(figure, ax)
    peaks = ", ".join(f"{peak:.3f} at {ms} ms" for ms, peak in table.groupby("horizon_ms")["accuracy"].max().items())
    plot = Plot("horizon", figure, "One seed each. Bands are 95% intervals over speakers.")
    return Section("Horizons", [f"Peak accuracy by horizon: {peaks}."], [plot])
