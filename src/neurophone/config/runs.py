"""Whole commands: `train` for each network, and `evaluate` for each analysis."""

from dataclasses import dataclass, make_dataclass
from typing import Any, Literal

from neurophone.config import analyses
from neurophone.config.checks import Checked, check_reader, require
from neurophone.config.data import CuesConfig, OtherCorpusConfig, SyllablesConfig, WindowsConfig
from neurophone.config.humans import ResponsesConfig, SimilarityConfig
from neurophone.config.models import CPCConfig, OptimizerConfig, SlowFastConfig, WaveGANConfig
from neurophone.config.option import option
from neurophone.config.plugins import checked_python
from neurophone.config.sources import checked_model

CPC_HOP = 160  # samples
ANALYSES: dict[str, type] = {
    "layers": analyses.LayersConfig,
    "latency": analyses.LatencyConfig,
    "diversity": analyses.DiversityConfig,
    "encoding": analyses.EncodingConfig,
    "similarity": SimilarityConfig,
    "prediction": analyses.PredictionConfig,
    "decoding": analyses.DecodingConfig,
    "generalization": analyses.GeneralizationConfig,
    "timecourse": analyses.TimecourseConfig,
}
"""Analyses of a model. Each has a callback of the same name."""


@dataclass
class WandbConfig:
    mode: Literal["offline", "online", "disabled"] = option("offline", "Only online lets anything leave the machine.")
    project: str = option("neurophone", "The W&B project.")
    entity: str | None = option(None, "The W&B user or team.")
    group: str | None = option(None, "The W&B group; null is the study or sweep that the run belongs to.")
    checkpoints: bool = option(True, "Log the final checkpoint as an artifact.")


@dataclass
class TrainerConfig:
    """Arguments of Lightning's Trainer, under their own names."""

    max_steps: int = option(1000, "Steps to train. A GAN's step is a generator update.", at_least=0, may_change=True)
    accelerator: Literal["auto", "cpu", "cuda"] = option("auto", "Auto is a GPU if there is one.", may_change=True)
    devices: int = option(1, "Devices on each node; on a CPU, processes.", above=0, at_most=1024)
    num_nodes: int = option(1, "Nodes.", above=0)
    precision: Literal["auto", "32-true", "bf16-mixed"] = option("auto", "Auto is bf16 where the hardware has it.")
    log_every_n_steps: int = option(50, "Losses are logged as means over this many steps.", above=0, may_change=True)
    enable_progress_bar: bool = option(True, "Show progress.", may_change=True)


@dataclass
class CheckpointConfig:
    every_n_steps: int = option(1000, "Save this often, and also before each analysis and at the end.", above=0)
    every_minutes: float = option(10.0, "Save at least this often.", above=0)


@dataclass
class Schedule:
    every_n_steps: int | None = option(None, "How often to run; it always runs at the end.", above=0, may_change=True)


def _scheduled(schema: type) -> Any:
    fields: list[Any] = []
    if hasattr(schema, "speakers"):  # whatever is watched during training is tuned on
        doc = "Who is scored. The test speakers are best left for `evaluate`."
        fields.append(("speakers", analyses.Speakers, option("validation", doc)))
    return make_dataclass(f"Scheduled{schema.__name__}", fields, bases=(schema, Schedule))


CallbacksConfig: Any = make_dataclass(
    "CallbacksConfig",
    [(name, _scheduled(schema) | None, option(None, "Null leaves it out.")) for name, schema in ANALYSES.items()],
)


@dataclass
class RunConfig(Checked):
    output: str | None = option(None, "The run folder; null is one under runs/, named by the config.", may_change=True)
    seed: int = option(0, "The one seed that all others derive from.", at_least=0)
    size: Literal["small", "paper"] = option("small", "Small takes minutes on a laptop.")
    wandb: WandbConfig = option(WandbConfig(), "Weights & Biases.", may_change=True)


@dataclass
class TrainConfig(RunConfig):
    network: str = option("", "Which network; a config file must name it.")
    model: Any = None
    data: Any = None
    optimizer: OptimizerConfig = option(OptimizerConfig(), "Adam.")
    trainer: TrainerConfig = option(TrainerConfig(), "Lightning's Trainer.")
    checkpoint: CheckpointConfig = option(CheckpointConfig(), "When to save.", may_change=True)
    callbacks: CallbacksConfig | None = option(CallbacksConfig(), "Analyses during training; null trains alone.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        self.model.check("model.")
        self.data.check("data.")
        for name, analysis in self.analyses().items():
            analysis.check(f"callbacks.{name}.")

    def analyses(self) -> dict[str, Any]:
        """The callbacks that are switched on."""
        return {name: own for name, own in vars(self.callbacks).items() if own} if self.callbacks else {}


@dataclass
class TrainOnSound(TrainConfig):
    compile: bool | None = option(None, "Use torch.compile; null does on a GPU at size=paper.", may_change=True)


@dataclass
class TrainWaveGAN(TrainOnSound):
    network: str = option("wavegan", "Which network; a config file must name it.")
    model: WaveGANConfig = option(WaveGANConfig(), "The generator and the critic.")
    data: SyllablesConfig = option(SyllablesConfig(), "Stop + vowel syllables.")


@dataclass
class TrainCPC(TrainOnSound):
    network: str = option("cpc", "Which network; a config file must name it.")
    model: CPCConfig = option(CPCConfig(), "The encoder, the context and the predictors.")
    data: WindowsConfig = option(WindowsConfig(), "Windows of running sound.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        shortest = CPC_HOP * (self.model.steps_ahead + 2)
        require(
            self.data.window_samples >= shortest, f"data.window_samples must be at least {shortest} to predict so far."
        )


@dataclass
class TrainSlowFast(TrainConfig):
    network: str = option("slowfast", "Which network; a config file must name it.")
    model: SlowFastConfig = option(SlowFastConfig(), "The listeners.")
    data: CuesConfig = option(CuesConfig(), "Tokens with a primary and a secondary cue.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.ears() or not self.data.layer, "data.layer needs a model to hear through, such as data.listener.")

    def ears(self) -> list[str]:
        """The models through which the cues are heard."""
        return [self.data.listener] if self.data.listener else []


NETWORKS: dict[str, type[TrainConfig]] = {schema.network: schema for schema in (TrainWaveGAN, TrainCPC, TrainSlowFast)}


@dataclass
class AnalysisConfig(RunConfig):
    analysis: str = option("", "Which analysis.")


@dataclass
class EvaluateConfig(AnalysisConfig):
    model: str = option("", "A run folder, a checkpoint, logmel, logmel_context, hf:NAME or py:FILE:FUNCTION.")
    trust: list[str] = option([], "The py: files that the model's run used, to let them run.", may_change=True)
    epochs: str | None = option(None, "MNE epochs to decode in place of a model's layer.", file=True)
    accelerator: Literal["auto", "cpu", "cuda"] = option("auto", "Auto is a GPU if there is one.", may_change=True)
    seed: int | None = option(None, "Seeds the analysis; null is the model's own.", at_least=0)  # type: ignore[assignment]
    data: OtherCorpusConfig = option(OtherCorpusConfig(), "The corpus, where it differs from the model's own.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        check_reader(self.data, "data.")
        if self.epochs:
            require(isinstance(self, analyses.DecodingConfig), "epochs= serves decoding and generalization alone.")
            require(not self.model, "Give model= or epochs=, not both.")
        else:
            self.model = checked_model("model", self.model)
            self.trust = [checked_python("trust", spec) for spec in self.trust]


@dataclass
class DemoConfig(RunConfig):
    output: str | None = option("runs/demo", "The folder for the demo's runs and its report.", may_change=True)
    max_steps: int | None = option(None, "Steps for each network; null is enough to learn something.", above=0)
    accelerator: Literal["auto", "cpu", "cuda"] = option("auto", "Auto is a GPU if there is one.", may_change=True)


@dataclass
class ReportConfig(RunConfig):
    runs: list[str] = option([], "Folders of runs, studies or sweeps.", may_change=True)
    metric: str | None = option(None, "The figure to rank by; null is a sweep's objective.", may_change=True)
    goal: Literal["minimize", "maximize"] | None = option(None, "Which way that is better.", may_change=True)


def evaluation_of(schema: type, base: type = EvaluateConfig) -> type:
    return make_dataclass(f"Evaluate{schema.__name__}", [], bases=(schema, base))


EVALUATIONS: dict[str, type] = {name: evaluation_of(schema) for name, schema in ANALYSES.items()} | {
    "contrasts": evaluation_of(analyses.ContrastsConfig, AnalysisConfig),
    "responses": evaluation_of(ResponsesConfig, AnalysisConfig),
}
