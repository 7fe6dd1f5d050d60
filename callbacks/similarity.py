"""A listener's response to the stimulus, against people's."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from neurophone.acoustics.klatt import stimulus, synthesize_tokens
from neurophone.acoustics.marks import mark_syllable
from neurophone.analyses import Spread, Tables
from neurophone.analyses.evoked import compute_evoked_response, to_series
from neurophone.analyses.similarity import similarity
from neurophone.callbacks.base import Measurement, Subject, in_float32
from neurophone.callbacks.latency import fine_layer, require_periods
from neurophone.config.humans import SimilarityConfig
from neurophone.corpora.responses import read_recordings
from neurophone.models.layers import TimeAxis
from neurophone.reporting.similarity import present


class HumanSimilarity(Measurement):
    name, present = "similarity", staticmethod(present)

    def __init__(self, config: SimilarityConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        self.layer, self.stimulus = fine_layer(subject, config.layer), stimulus(config.stimulus)
        self.marks = require_periods(mark_syllable(self.stimulus))
        self.recordings, self.source = read_recordings(config, config.stimulus.wav)

    def sources(self) -> dict[str, Any]:
        return {"recordings": self.source}

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        groups = {f"{self.subject.name} {self.layer}": [model]}
        return self.compare(
            groups | ({"untrained": [self.subject.untrained()]} if self.subject.untrained else {}), device
        )

    def compare(self, groups: dict[str, list[Any]], device: torch.device) -> Tables:
        """Each group's mean response, and two baselines that have learned nothing."""
        tokens = torch.from_numpy(synthesize_tokens(self.config.stimulus)).to(device)

        def average_responses(models: list[Any]) -> pd.Series:
            responses = [compute_evoked_response(model.to(device).eval(), self.layer, tokens) for model in models]
            return pd.concat(map(to_series, responses), axis=1).mean(axis=1)

        with in_float32(device):
            signals = {name: average_responses(models) for name, models in groups.items()}
        sounding = next(iter(signals.values())).loc[0 : 1000 * self.marks[-1].end_s]
        signals["time-reversed"] = pd.Series(sounding.to_numpy()[::-1], sounding.index)
        signals["rectified stimulus"] = pd.Series(np.abs(self.stimulus), 1000 * TimeAxis().times_s(len(self.stimulus)))
        first_peak_ms = 1000 * self.marks[0].start_s, 1000 * self.marks[0].end_s
        tables = similarity(signals, first_peak_ms, self.recordings, self.config)
        heard = Path(wav).name if (wav := self.config.stimulus.wav) else "the Klatt syllable"
        return tables | {"similarity": tables["similarity"].assign(stimulus=heard)}
