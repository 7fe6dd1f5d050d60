"""Phone decoding by lag, beside its controls."""

from typing import Any

import pandas as pd
import torch

from neurophone.analyses import Spread, Tables, stack
from neurophone.analyses.decoding import adjust_cluster_p_values, decode
from neurophone.analyses.epochs import Epochs, hear_epochs, sequence_epochs
from neurophone.analyses.tokens import choose_tokens, lags_ms
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import DecodingConfig
from neurophone.models.logmel import ACOUSTIC_BASELINES
from neurophone.reporting.decoding import present


class PhoneDecoding(Measurement):
    name, present = "decoding", staticmethod(present)

    def __init__(self, config: DecodingConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        self.layers = subject.layers(config.layer)
        self.tokens = choose_tokens(subject.corpus, subject.data, subject.heard, config)
        self.controls: list[Tables] | None = None  # they do not change with training

    def sources(self) -> dict[str, Any]:
        return {"corpus": self.subject.corpus.describe()}

    @staticmethod
    def analyse(epochs: Epochs, tokens: pd.DataFrame, config: Any, spread: Spread) -> Tables:
        """The part that is the same for a model's frames and for a person's MEG."""
        return decode(epochs, tokens, config.c, spread)

    @staticmethod
    def completed(tables: Tables) -> Tables:
        """With whatever follows from all the models' tables."""
        return adjust_cluster_p_values(tables)

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        subject, lags = self.subject, lags_ms(self.config)

        def analysed(name: str, layer: str, epochs: Epochs, lookahead_s: float) -> Tables:
            keys = {"model": name, "layer": layer, "target": self.config.target, "lookahead_ms": 1000 * lookahead_s}
            return {key: t.assign(**keys) for key, t in self.analyse(epochs, self.tokens, self.config, spread).items()}

        def of(name: str, listener: Any, layers: list[str]) -> list[Tables]:
            heard = hear_epochs(listener.to(device).eval(), layers, subject.corpus, self.tokens, lags, device)
            return [analysed(name, layer, next(heard), listener.axes[layer].lookahead_s) for layer in layers]

        def control(name: str) -> list[Tables]:
            if name == "sequence":
                return [analysed(name, name, sequence_epochs(subject.corpus, self.tokens, lags, device), 0.0)]
            if name in ACOUSTIC_BASELINES:
                return of(name, ACOUSTIC_BASELINES[name](), [name])
            return of(name, subject.untrained(), self.layers) if subject.untrained else []

        if self.controls is None:
            asked = [name for name in dict.fromkeys(self.config.controls) if name != subject.name]
            self.controls = [tables for name in asked for tables in control(name)]
        return self.completed(stack([*of(subject.name, model, self.layers), *self.controls]))
