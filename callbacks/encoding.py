"""What each layer encodes: a speaker's of its own outputs, and a listener's of varied Klatt syllables."""

from typing import Any

import pandas as pd
import torch

from neurophone.analyses import Spread, Tables
from neurophone.analyses.encoding import add_untrained_baseline, encoding, varied_syllables
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import EncodingConfig
from neurophone.models.layers import Speaker, random_latents
from neurophone.reporting.encoding import present
from neurophone.seeds import derive_rng


class LayerEncoding(Measurement):
    name, present = "encoding", staticmethod(present)

    def __init__(self, config: EncodingConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        self.layers = subject.layers("all")

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        def measure_network(network: Any, role: str) -> pd.DataFrame:
            count, rng = self.config.syllables, derive_rng(self.subject.seed, "encoding")
            if role == "speaker":
                waveforms, layers = network.speak(random_latents(network, count, rng).to(device))
            else:
                waveforms = torch.from_numpy(varied_syllables(count, rng)).to(device)
                layers = network.listen(waveforms, self.layers)
            return encoding(waveforms.cpu().numpy(), layers)

        def measure_role(role: str) -> pd.DataFrame:
            baseline = None if untrained is None else measure_network(untrained, role)
            return add_untrained_baseline(measure_network(model, role), baseline).assign(role=role)

        untrained = self.subject.build_untrained(device)
        roles = ["speaker", "listener"] if isinstance(model, Speaker) else ["listener"]
        return {"encoding": pd.concat(spread(measure_role, roles, "Measuring layers"), ignore_index=True)}
