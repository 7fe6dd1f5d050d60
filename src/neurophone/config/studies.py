"""The three studies. Each takes its network's training keys, and adds its own."""

from dataclasses import dataclass
from typing import Any, Literal

from neurophone.config.analyses import GeneralizationConfig, TimecourseConfig
from neurophone.config.checks import Checked, check_reader, require, require_one_layer
from neurophone.config.humans import ResponsesConfig, SimilarityConfig
from neurophone.config.option import option
from neurophone.config.runs import TrainConfig, TrainCPC, TrainSlowFast, TrainWaveGAN
from neurophone.config.sources import checked_model


@dataclass
class SourceConfig:
    root: str | None = option(None, "The corpus; null is the synthetic one.", path=True)
    alignments: str | None = option(None, "TextGrids that are not beside the audio, or a Kaldi CTM.", path=True)
    reader: str | None = option(None, "py:FILE:FUNCTION, for a layout of your own.", added=True)


@dataclass
class SyllableSourceConfig(SourceConfig):
    syllables: bool | None = option(None, "Whether files are cut syllables; null: if they are short and unaligned.")


@dataclass
class StudyConfig(Checked):
    """A study's schema derives from this and then from its network's."""

    study: str = option("", "Which study; a config file must name it.")
    parallel: int | None = option(
        None, "Runs at once; null is one a GPU, or else one a core.", above=0, may_change=True
    )
    task: int | None = option(None, "In a job array: train only this share, from 0.", at_least=0, may_change=True)
    tasks: int = option(1, "How many shares there are.", above=0, may_change=True)

    def check(self: Any, prefix: str = "") -> None:
        super().check(prefix)
        require(self.network == type(self).network, f"This study trains {type(self).network}, not {self.network}.")
        require(self.trainer.devices * self.trainer.num_nodes == 1, "A study gives each run one device; set parallel.")
        require((self.task or 0) < self.tasks, f"task counts from 0, so it must be below tasks, {self.tasks}.")


@dataclass
class BrainstemStudy(StudyConfig, TrainWaveGAN):
    english: SyllableSourceConfig = option(SyllableSourceConfig(), "The English corpus.")
    spanish: SyllableSourceConfig = option(SyllableSourceConfig(), "The Spanish corpus.")
    replications: int = option(5, "Networks a language. A verdict takes at least four.", above=0, at_most=100)
    equal_tokens: bool = option(False, "Train both languages on as many syllables as the smaller corpus has.")
    experiment: Literal["critic_stimulus", "generator", "critic_outputs"] = option(
        "critic_stimulus", "The headline experiment. It is fixed once the study has begun."
    )
    rectified: bool = option(True, "Whether the headline takes the waveform's absolute value.")
    controls: list[Literal["untrained", "split"]] = option(
        ["untrained"], "Split trains as many networks again, on halves of the English speakers.", may_change=True
    )
    similarity: SimilarityConfig = option(SimilarityConfig(), "Give recordings to compare with.", may_change=True)
    responses: ResponsesConfig = option(ResponsesConfig(), "Give recordings to test two groups.", may_change=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        for key in ("root", "syllables", "reader"):
            require(
                getattr(self.data, key) is None, f"The study takes english.{key} and spanish.{key}, not data.{key}."
            )
        analyses = self.analyses()
        require(
            analyses.keys() >= {"latency", "diversity"}, "The study needs callbacks.latency and callbacks.diversity."
        )
        has_headline = analyses["latency"].recovery or self.experiment == "critic_stimulus"
        require(has_headline, f"experiment={self.experiment} requires callbacks.latency.recovery, which is null.")
        require(bool(self.english.root) == bool(self.spanish.root), "Give both english.root and spanish.root.")
        for name in ("english", "spanish"):
            check_reader(getattr(self, name), f"{name}.")
        for name in ("similarity", "responses"):
            if getattr(self, name).recordings:
                getattr(self, name).check(f"{name}.")


@dataclass
class AudioConfig:
    root: str | None = option(None, "A folder of sound that is not speech; null is synthetic sound.", path=True)


@dataclass
class SmallestEffects:
    """By measure: a claim is supported only if its whole interval exceeds this."""

    peak_accuracy: float = option(0.01, "Smallest effect of interest in accuracy.", at_least=0, added=True)
    persistence_ms: float = option(10.0, "The same for the window's end: one frame.", at_least=0, added=True)
    prediction_ms: float = option(10.0, "The same for the window's start.", at_least=0, added=True)
    evolution: float = option(0.1, "The same for a contour's length over its width.", at_least=0, added=True)
    shift_ms: float = option(3.0, "The same for the shift per position: a frame over p1 to p4.", at_least=0, added=True)
    first_area: float = option(0.1, "The same for p1's area over later positions'.", at_least=0, added=True)


@dataclass
class DynamicsStudy(StudyConfig, TrainCPC):
    audio: AudioConfig = option(AudioConfig(), "What CPC-audio learns from. `data` is the speech.")
    seeds: int = option(3, "Runs of each condition.", above=0, at_most=100)
    analysis: GeneralizationConfig = option(
        GeneralizationConfig(speakers="held_out"), "Both the window and the generalization. The study sets controls."
    )
    margin_ms: float = option(25.0, "Windows that end within this of each other last about as long.", above=0)
    smallest_effects: SmallestEffects = option(SmallestEffects(), "The smallest effects of interest.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require("prediction" in self.analyses(), "The study needs callbacks.prediction.")
        require_one_layer("analysis.layer", self.analysis.layer)
        self.analysis.check("analysis.")


@dataclass
class MapConfig:
    ratios: list[float] = option([1.0, 6.0, 18.0, 45.0, 90.0, 150.0], "Fast rate over slow rate.", at_least=0)
    fast_decays: list[float] = option([0.0, 0.003, 0.01, 0.03, 0.1], "Of the fast pathway.", at_least=0, at_most=1)
    slow_decays: list[float] = option([0.0, 0.001, 0.01], "Of the slow pathway.", at_least=0, at_most=1)
    listeners: int = option(50, "Listeners at each point of the map, and in a fit.", above=0)


@dataclass
class AdaptationStudy(StudyConfig, TrainSlowFast):
    exposure: TimecourseConfig = option(
        TimecourseConfig(controls=["no_fast", "equal_rates", "canonical"]), "The blocks, and how they are learned."
    )
    map: MapConfig = option(MapConfig(), "The settings to try for the first two questions.")
    hearing: list[str] = option(["logmel"], "Models through which to hear the cues as sound, with `data.layer`.")
    people: str | None = option(None, "A table of people's responses to fit.", file=True, may_change=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(not self.data.listener, "The study takes hearing=[MODEL], not data.listener.")
        require(all(vars(self.map).values()), "map needs at least one ratio and one of each decay.")
        require(min(self.model.listeners, self.map.listeners) > 1, "The study's intervals need two listeners.")
        blocks = self.exposure.blocks
        testable = "reversed" in blocks and "canonical" in blocks[blocks.index("reversed") :]
        require(testable, "The study needs a reversed block and a later canonical one; evaluate timecourse takes any.")
        self.hearing = [checked_model("hearing", model) for model in self.hearing]
        self.exposure.check("exposure.")

    def ears(self) -> list[str]:
        return self.hearing


STUDIES: dict[str, type[TrainConfig]] = {
    "brainstem": BrainstemStudy,
    "dynamics": DynamicsStudy,
    "adaptation": AdaptationStudy,
}
