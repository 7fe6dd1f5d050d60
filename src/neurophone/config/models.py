"""The three networks and their optimisers. Defaults are the papers'; `configs/train` holds the small sizes."""

from dataclasses import dataclass
from typing import Literal

from neurophone.config.checks import Checked, require
from neurophone.config.option import option


@dataclass
class WaveGANConfig(Checked):
    width: int = option(64, "Feature maps next to the waveform; each layer inward doubles it.", above=0, at_most=512)
    layers: int = option(5, "Convolutions in each network.", at_least=2, at_most=7)
    frames: int = option(16, "Frames furthest from the waveform, which has frames × 4^layers.", above=0, at_most=256)
    latent_size: int = option(100, "Dimensions of z.", above=0, at_most=4096)
    phase_shuffle: int = option(2, "Largest shift between the critic's layers, in frames.", at_least=0, at_most=3)
    critic_updates: int = option(5, "Critic updates per generator update.", above=0, at_most=100)
    penalty_weight: float = option(10.0, "Weight of the gradient penalty.", at_least=0)

    @property
    def samples(self) -> int:
        return self.frames * 4**self.layers

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        require(self.phase_shuffle < self.frames * 4, f"{prefix}phase_shuffle must be below 4 × {prefix}frames.")


@dataclass
class CPCConfig(Checked):
    width: int = option(512, "Channels of the encoder.", at_least=2, at_most=4096)
    context_width: int | None = option(None, "Units of each LSTM layer; null is `width`.", above=0, at_most=4096)
    lstm_layers: int = option(4, "LSTM layers. Analyses read the second by default.", above=0, at_most=16)
    steps_ahead: int = option(12, "Frames to predict, at 10 ms each.", above=0, at_most=100)
    predictor: Literal["transformer", "shared", "linear"] = option(
        "transformer", "A causal transformer layer per step ahead, one shared layer with linear heads, or linear maps."
    )
    attention_heads: int = option(8, "Heads of a transformer predictor.", above=0)
    feedforward_width: int = option(2048, "Hidden units of a transformer predictor.", above=0, at_most=32768)
    dropout: float = option(0.1, "Dropout in a transformer predictor.", at_least=0, at_most=0.9)
    negatives: int = option(128, "Negatives per frame, shared by the steps ahead.", above=0, at_most=8192)
    first_bias_sd: float = option(
        0.005, "SD of the first layer's initial biases. At 0, it is deaf to loudness and may collapse.", at_least=0
    )
    logit_scale: Literal["mean", "sqrt"] = option("mean", "Divide dot products by the width, or by its square root.")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        context = self.context_width or self.width
        if self.predictor != "linear":
            require(context % self.attention_heads == 0, f"{prefix}attention_heads must divide the context's width.")
        if self.predictor == "transformer":
            require(context == self.width, f"{prefix}predictor=transformer needs {prefix}context_width=null.")


@dataclass
class SlowFastConfig(Checked):
    listeners: int = option(200, "Independent listeners, trained as one batch.", above=0, at_most=20_000)
    hidden_units: int = option(30, "Hidden units of each pathway.", above=0, at_most=1024)
    fast_hidden_units: int | None = option(
        None, "Hidden units of the fast pathway; null is hidden_units.", above=0, at_most=1024, added=True
    )
    architecture: Literal["tanh", "linear"] = option(
        "tanh", "The poster's tanh layer, or Wu's two linear layers under an output at the slow rate.", added=True
    )
    pretrain_fast: bool = option(False, "Pretrain the fast pathway together with the slow one.", added=True)


@dataclass
class OptimizerConfig:
    lr: float = option(1e-3, "Adam's learning rate.", above=0)
    beta1: float = option(0.9, "Adam's first decay rate.", at_least=0, at_most=0.9999)
    beta2: float = option(0.999, "Adam's second decay rate.", at_least=0, at_most=0.99999)
    weight_decay: float = option(0.0, "Decoupled weight decay, as in AdamW.", at_least=0)
    warmup_steps: int = option(0, "Steps over which the rate rises from zero.", at_least=0)
    decay_steps: int | None = option(None, "Step by which the rate has fallen to a twentieth, on a cosine.", above=0)
