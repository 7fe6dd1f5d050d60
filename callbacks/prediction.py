"""CPC's loss on validation clips."""

from typing import Any

import numpy as np
import torch

from neurophone.analyses import Spread, Tables
from neurophone.analyses.prediction import add_verdict, held_out_loss
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import PredictionConfig
from neurophone.config.data import WindowsConfig
from neurophone.corpora.split import split, was_heard
from neurophone.errors import DataError
from neurophone.models.cpc import CPC
from neurophone.reporting.prediction import present


class HeldOutPrediction(Measurement):
    name, present = "prediction", staticmethod(present)

    def __init__(self, config: PredictionConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        subject.require(CPC, "only a CPC that was trained here has predictors to score")
        parts = split(subject.corpus.utterances, subject.data)
        heard = was_heard(subject.corpus.utterances, parts["unit"], subject.heard or ())
        self.utterances = np.flatnonzero((parts["part"] == "validation") & ~heard)
        self.untrained_losses: np.ndarray | None = None
        if len(self.utterances) == 0:
            raise DataError(f"{subject.corpus.root}: has no validation speakers that the model has not heard.")

    def sources(self) -> dict[str, Any]:
        return {"corpus": self.subject.corpus.describe()}

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        samples = getattr(self.subject.data, "window_samples", WindowsConfig.window_samples)
        data = self.subject.corpus, self.utterances, self.config.windows, samples
        if self.untrained_losses is None:
            self.untrained_losses = held_out_loss(self.subject.build_untrained(device), *data)["loss"].to_numpy()
        return {"prediction": add_verdict(held_out_loss(model, *data), self.untrained_losses)}
