"""A GPU runs ahead of the host only as long as no step reads a tensor back."""

import pytest
import torch
from pytorch_lightning import Callback
from torch.overrides import TorchFunctionMode

from neurophone.config.commands import train_config
from neurophone.config.runs import NETWORKS
from neurophone.lightning_modules.wavegan import WaveGANModule
from neurophone.workflows.networks import build_model
from neurophone.workflows.recipes import RECIPES, build_data
from neurophone.workflows.train import train
from tests.runs import tiny

READS = {"item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "__index__", "__array__", "__format__"}


class Reads(TorchFunctionMode, Callback):
    def __init__(self):
        super().__init__()
        self.steps = [[]]

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in READS:
            self.steps[-1].append(function.__name__)
        return function(*args, **(kwargs or {}))

    def on_train_batch_end(self, *_):
        self.steps.append([])


@pytest.mark.parametrize("network", NETWORKS)
def test_only_the_steps_that_log_read_a_value(network, tmp_path, tones):
    words = tiny(network, tmp_path, tones, "callbacks=null", "trainer.max_steps=6", "trainer.log_every_n_steps=4")
    with Reads() as reads:
        train(train_config(network, words), [reads])
    assert reads.steps[1:5] == [[], [], ["tolist"], []]


@pytest.mark.parametrize("network", NETWORKS)
def test_the_papers_models_compute_their_gradients_without_any_value(network, tones):
    """A tensor on the meta device has none, so any shape or branch that depends on one raises."""
    config = train_config(network, ["size=paper", *[f"data.root={tones}"] * (network != "slowfast")])
    module, batch = (
        RECIPES[network].module(build_model(config), config.optimizer).to("meta"),
        build_data(config).batch(0),
    )
    if isinstance(module, WaveGANModule):
        real, latents = batch[0].to("meta"), torch.empty(64, 100, device="meta")
        loss = sum(module.critic_losses(real, latents, real[:, :1])) + module.generator_loss(latents)
    else:
        loss = module.step([part.to("meta") for part in batch] if network == "slowfast" else batch.to("meta"))["loss"]
    loss.backward()
    assert all(weight.grad.is_meta for weight in module.parameters() if weight.requires_grad)
