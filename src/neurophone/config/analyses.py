"""The analyses. Each schema serves a callback, under `callbacks.NAME`, and `neurophone evaluate NAME`."""

from dataclasses import dataclass
from typing import Literal

from neurophone.config.checks import Checked, require, require_one_layer
from neurophone.config.option import option
from neurophone.config.stimulus import StimulusConfig

MAX_LAGS = 1500
Speakers = Literal["validation", "test", "held_out", "all"]


@dataclass
class LayersConfig(Checked):
    examples: int = option(2, "Outputs of a generator to probe.", above=0, at_most=64)
    stimulus: StimulusConfig = option(StimulusConfig(), "What a listener hears.")


@dataclass
class RecoveryConfig:
    starts: int = option(20, "Outputs to recover, each from its own random latent.", above=0, at_most=1000)
    steps: int = option(10_000, "Steps of Adam.", above=0)
    lr: float = option(0.01, "Its learning rate.", above=0)
    loss: Literal["magnitude", "phase"] = option("magnitude", "Compare magnitudes, or complex spectrograms.")
    windows: list[int] = option([256], "Window lengths of the spectrograms, in samples.", at_least=16)
    left_padding: int = option(1000, "Samples of silence before the stimulus.", at_least=0)
    max_f0_error: float = option(0.1, "Leave out an output whose F0 is further off, as a share.", above=0)
    max_onset_error_ms: float = option(15.0, "Leave out an output whose voicing starts further off.", above=0)


@dataclass
class LatencyConfig(Checked):
    layer: str | None = option(None, "The listener's layer; null is its first.")
    stimulus: StimulusConfig = option(StimulusConfig(), "What the listener hears, and a generator imitates.")
    recovery: RecoveryConfig | None = option(RecoveryConfig(), "Null leaves out the experiments on outputs.")
    marks: str | None = option(None, "A marks/step-N folder with corrected TextGrids, to use as they are.", path=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require_one_layer(f"{prefix}layer", self.layer)


@dataclass
class EncodingConfig(Checked):
    syllables: int = option(60, "Syllables to measure.", at_least=8, at_most=2000)


@dataclass
class DiversityConfig(Checked):
    examples: int = option(64, "Outputs to compare with as many training syllables.", at_least=4, at_most=2000)


@dataclass
class ContrastsConfig(Checked):
    table: str | None = option(None, "Latencies, with language, replication, period and latency_ms.", file=True)
    experiment: str | None = option(None, "The headline experiment, if the table has several; null is its first.")
    rectified: bool = option(True, "Whether the headline is the rectified rows, if the table has both.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.table, f"Give {prefix}table=PATH.")


@dataclass
class PredictionConfig(Checked):
    windows: int = option(128, "Held-out windows to score.", above=0, at_most=100_000)


@dataclass
class DecodingConfig(Checked):
    layer: str | None = option(None, "A layer's name, several with commas, or all; null is the model's usual one.")
    target: str = option("phone", "What to decode: phone, voicing, manner, place, or a tier's name.")
    speakers: Speakers = option("test", "Who is scored, if the model has not heard them. Held_out is the first two.")
    hold_out: Literal["speakers", "utterances"] = option("speakers", "What a decoder is never trained and scored on.")
    first_lag_ms: int = option(-600, "First lag from phone onset.", at_least=-5000, at_most=5000)
    last_lag_ms: int = option(600, "Last lag.", at_least=-5000, at_most=5000)
    lag_step_ms: int = option(10, "Distance between lags.", above=0)
    max_tokens: int = option(250_000, "Use whole utterances, evenly over speakers, up to about this many.", above=0)
    c: float | None = option(
        None,
        "Inverse strength of the L2 penalty, as in scikit-learn; null selects it for each decoder on its training set.",
        above=0,
        former_default=1.0,
    )
    controls: list[Literal["logmel", "logmel_context", "untrained", "sequence"]] = option(
        ["logmel", "logmel_context", "untrained"],
        "What to decode beside the model. A verdict on learning needs logmel_context and untrained.",
        former_default=["logmel", "untrained"],
    )

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.first_lag_ms <= self.last_lag_ms, f"{prefix}first_lag_ms must not be after last_lag_ms.")
        lags = (self.last_lag_ms - self.first_lag_ms) // self.lag_step_ms + 1
        require(lags <= MAX_LAGS, f"{prefix}lag_step_ms gives {lags:,} lags; the limit is {MAX_LAGS:,}.")


@dataclass
class GeneralizationConfig(DecodingConfig):
    positions: list[int] = option([1, 2, 3, 4, -1, -2, -3, -4], "Positions in the word; none takes all together.")
    equal_tokens: bool = option(True, "Give every position as many tokens as the rarest has.")
    across: list[Literal["position", "context"]] = option(["position", "context"], "Train in one, score in another.")
    contours: Literal["half_peak", "paper"] = option(
        "half_peak", "Half of the peak discriminability, or the paper's accuracy of 0.4, and 0.2 for log-mel."
    )


@dataclass
class TimecourseConfig(Checked):
    blocks: list[Literal["canonical", "reversed"]] = option(["reversed", "canonical", "reversed"], "Exposure blocks.")
    tokens_per_class: int = option(50, "Tokens of each category in a block.", above=0, at_most=5000)
    slow_lr: float = option(0.01, "Learning rate of the slow pathway.", at_least=0)
    fast_lr: float = option(0.18, "Learning rate of the fast pathway.", at_least=0)
    slow_decay: float = option(
        0.0, "Share of its weights that the slow pathway loses per token.", at_least=0, at_most=1
    )
    fast_decay: float = option(0.0, "The same for the fast pathway.", at_least=0, at_most=1)
    decay: Literal["l2", "l1"] = option("l2", "With l1, each weight moves toward zero by those amounts instead.")
    optimizer: Literal["sgd", "adam"] = option("sgd", "How each token is learned from.")
    teacher: Literal["labels", "self"] = option("labels", "Learn from the true category, or from one's own decision.")
    controls: list[Literal["no_fast", "equal_rates", "canonical"]] = option([], "Control populations to add.")
    high_stimulus: float = option(
        0.8, "Secondary cue of the high test stimulus; the low one has 0.2.", above=0.2, at_most=1.2, added=True
    )
    restart_optimizer: bool = option(False, "Reset Adam's moments at the start of each block.", added=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.blocks, f"{prefix}blocks must name at least one block.")
