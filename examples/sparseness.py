"""An analysis of your own: neurophone evaluate py:examples/sparseness.py:Sparseness model=RUN"""

from dataclasses import dataclass

import pandas as pd
import torch

from neurophone.acoustics.klatt import stimulus
from neurophone.callbacks.base import Measurement
from neurophone.config.option import option
from neurophone.config.stimulus import StimulusConfig
from neurophone.reporting.section import Section


class Sparseness(Measurement):
    name = "sparseness"

    @dataclass
    class Config:
        threshold: float = option(0.0, "A unit at or below this is silent.")

    def measure(self, model, device, spread):
        sound = torch.from_numpy(stimulus(StimulusConfig()))[None].to(device)
        heard = model.listen(sound, self.subject.layers("all"))
        silent = [(layer.values <= self.config.threshold).float().mean().item() for layer in heard.values()]
        return {"sparseness": pd.DataFrame({"layer": list(heard), "silent": silent})}

    @staticmethod
    def present(tables):
        table = tables["sparseness"]
        finding = f"{table['silent'].mean():.0%} of the units are silent while the model hears /ba/."
        return Section("Sparseness", [finding], shown={"By layer": table[["layer", "silent"]]})
