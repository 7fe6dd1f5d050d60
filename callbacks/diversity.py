"""A watch for mode collapse."""

from typing import Any

import torch

from neurophone.analyses import Spread, Tables
from neurophone.analyses.diversity import diversity
from neurophone.callbacks.base import Measurement, Subject
from neurophone.config.analyses import DiversityConfig
from neurophone.config.data import SyllablesConfig
from neurophone.datamodules.syllables import SyllablesDataModule
from neurophone.errors import ConfigError
from neurophone.models.layers import Speaker, random_latents
from neurophone.reporting.diversity import present
from neurophone.seeds import derive_rng


class OutputDiversity(Measurement):
    name, present = "diversity", staticmethod(present)

    def __init__(self, config: DiversityConfig, subject: Subject) -> None:
        super().__init__(config, subject)
        subject.require(Speaker, "only a generator can collapse")
        if subject.heard is None and not subject.data.root:
            raise ConfigError("Give data.root, the syllables that this generator learned from.")
        self.latents = random_latents(subject.model, config.examples, derive_rng(subject.seed, "diversity"))
        samples = subject.model.speak(self.latents[:1])[0].shape[1]
        self.data = SyllablesDataModule(SyllablesConfig(**vars(subject.data)), samples, 1, subject.seed)
        self.real = torch.from_numpy(self.data.draw(derive_rng(subject.seed, "real"), config.examples))
        self.held_out = None
        if not (syllables := self.data.syllables_of(self.data.part("validation"))).empty:
            # The same ones for every seed, so that runs can be compared.
            self.held_out = torch.from_numpy(self.data.draw(derive_rng(0, "held out"), config.examples, syllables))

    def sources(self) -> dict[str, Any]:
        return {"corpus": self.data.describe()}

    def measure(self, model: Any, device: torch.device, spread: Spread) -> Tables:
        table = diversity(spoken := model.speak(self.latents.to(device))[0], self.real.to(device))
        if self.held_out is not None:
            table["validation_energy_distance"] = diversity(spoken, self.held_out.to(device))["energy_distance"]
        return {"diversity": table}
