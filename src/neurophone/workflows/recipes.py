"""How each network is trained."""

from collections.abc import Callable
from typing import Any, NamedTuple

from neurophone.config.runs import TrainConfig
from neurophone.datamodules.base import SteppedDataModule
from neurophone.datamodules.cues import CuesDataModule
from neurophone.datamodules.syllables import SyllablesDataModule
from neurophone.datamodules.windows import WindowsDataModule
from neurophone.lightning_modules.base import SteppedModule
from neurophone.lightning_modules.cpc import CPCModule
from neurophone.lightning_modules.slowfast import SlowFastModule
from neurophone.lightning_modules.wavegan import WaveGANModule
from neurophone.workflows.checkpoints import cues_of


class Recipe(NamedTuple):
    title: str
    module: Callable[..., SteppedModule]
    data: Callable[[Any], SteppedDataModule]
    """From the run's config."""
    bfloat16: bool = True
    """Whether it is large enough to gain from that."""
    adversarial: bool = False
    """Whether a backward pass reaches only one of its networks."""


RECIPES = {
    "wavegan": Recipe(
        "WaveGAN",
        WaveGANModule,
        lambda run: SyllablesDataModule(run.data, run.model.samples, run.model.critic_updates, run.seed),
        adversarial=True,
    ),
    "cpc": Recipe("CPC", CPCModule, lambda run: WindowsDataModule(run.data, run.seed)),
    "slowfast": Recipe(
        "Slow/fast listeners",
        SlowFastModule,
        lambda run: CuesDataModule(cues_of(run.data), range(run.model.listeners), run.seed),
        bfloat16=False,
    ),
}


def build_data(config: TrainConfig) -> SteppedDataModule:
    return RECIPES[config.network].data(config)
