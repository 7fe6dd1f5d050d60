"""Layer probes of a speaker on fixed latents, and of a listener on the stimulus."""

from typing import Any

import pandas as pd
import torch

from neurophone.acoustics.klatt import stimulus
from neurophone.analyses import Spread, Tables
from neurophone.analyses.probes import probe_listener, probe_speaker
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import LayersConfig
from neurophone.models.layers import Speaker, random_latents
from neurophone.reporting.layers import present
from neurophone.seeds import derive_rng


class LayerProbes(Measurement):
    name, present = "layers", staticmethod(present)

    def __init__(self, config: LayersConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        subject.layers("all")
        self.stimulus = torch.from_numpy(stimulus(config.stimulus))[None]

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        probes = [probe_listener(model, self.stimulus.to(device))]
        if isinstance(model, Speaker):
            latents = random_latents(model, self.config.examples, derive_rng(self.subject.seed, "probes"))
            probes.insert(0, probe_speaker(model, latents.to(device)))
        return {"layers": pd.concat(probes, ignore_index=True)}
