"""What a GPU compiles, traced in the same way but run by PyTorch's own kernels, which needs no compiler."""

import pandas as pd
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from neurophone.config.commands import train_config
from neurophone.lightning_modules.wavegan import WaveGANModule
from neurophone.workflows.networks import build_model
from tests.runs import losses, train_tiny


@pytest.fixture(autouse=True)
def nothing_compiled_yet():
    torch.compiler.reset()


@pytest.mark.parametrize("mixed", [False, True])
def test_wavegan_compiles_whole_with_the_same_gradients(mixed):
    config = train_config("wavegan", ["model.width=8", "model.layers=3", "model.frames=8", "model.phase_shuffle=2"])
    module, found = WaveGANModule(build_model(config), config.optimizer), []
    real, latents, mix = torch.randn(3, 512), torch.rand(3, config.model.latent_size), torch.rand(3, 1)
    for compiled in (False, True):
        if compiled:
            module.compile_step(fullgraph=True, backend="aot_eager")
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, mixed):
            losses = torch.stack([*module.critic_losses(real, latents, mix), module.generator_loss(latents)])
        found.append([losses, *torch.autograd.grad(losses.sum(), list(module.parameters()))])
    for eager, compiled in zip(*found, strict=True):
        assert (eager - compiled).norm() <= (2e-2 if mixed else 1e-5) * eager.norm()


def test_the_predictors_compile_as_one_graph_with_the_same_gradients():
    model = build_model(
        train_config("cpc", ["model.width=8", "model.context_width=null", "model.predictor=transformer"])
    )
    context, gradients = torch.randn(2, 20, 8, requires_grad=True), []
    for predictor in (model.predictor, torch.compile(model.predictor, fullgraph=True, backend="aot_eager")):
        gradients.append(torch.autograd.grad(predictor(context).pow(3).sum(), [context, *model.predictor.parameters()]))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(("network", "graphs", "callback"), [("wavegan", 2, "diversity"), ("cpc", 1, "prediction")])
def test_a_run_compiles_once_and_trains_as_it_would_have(network, graphs, callback, tmp_path, tones):
    words, counter = (
        [f"callbacks.{callback}.every_n_steps=2", "trainer.precision=32-true"],
        CompileCounterWithBackend("aot_eager"),
    )
    with torch.compiler.set_stance(force_backend=counter):
        runs = [train_tiny(network, tmp_path / flag, tones, f"compile={flag}", *words) for flag in ("true", "false")]
    assert counter.frame_count == graphs
    pd.testing.assert_frame_equal(*map(losses, runs), rtol=1e-3)
