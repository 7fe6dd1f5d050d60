"""Each fast path against the plain implementation: values, losses and gradients."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st
from torch.testing import assert_close

from neurophone.config.models import CPCConfig, OptimizerConfig, WaveGANConfig
from neurophone.lightning_modules.wavegan import WaveGANModule
from neurophone.models import convolution
from neurophone.models.convolution import Downsample, Geometry
from neurophone.models.cpc import CPC
from neurophone.models.wavegan import WaveGAN
from tests.plain import cpc as plain_cpc
from tests.plain import wavegan as plain_wavegan


def jittered(model):
    """Zero biases and unit norms would hide a mistake in either."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return model


def gradient(parameter):
    return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad


def flat_gradients(ours, plain):
    pairs = zip(ours.parameters(), plain.parameters(), strict=True)
    pairs = [(gradient(a).mT if a.ndim == 3 else gradient(a), gradient(b)) for a, b in pairs]
    return [torch.cat([tensor.flatten() for tensor in side]) for side in zip(*pairs, strict=True)]


@pytest.fixture(params=["convolution", "product"])
def kernels(request, monkeypatch):
    """Both sets of kernels in float64, where bfloat16's rounding cannot hide an error."""
    monkeypatch.setattr(convolution, "_as_product", lambda *_: request.param == "product")


@pytest.mark.parametrize("product", [False, True])
@example(stride=4, overlap=4, padding=(2, 2), frames=20, wide=True)
@example(stride=5, overlap=5, padding=(3, 0), frames=34, wide=False)
@given(st.integers(1, 5), st.integers(0, 9), st.tuples(*[st.integers(0, 6)] * 2), st.integers(15, 40), st.booleans())
def test_downsample_of_any_geometry(product, stride, overlap, padding, frames, wide):
    torch.manual_seed(0)
    layer = jittered(Downsample(9 if wide else 1, 3, Geometry(stride + overlap, stride, *padding))).double()
    x = torch.randn(2, frames, layer.weight.shape[2], dtype=torch.double, requires_grad=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convolution, "_as_product", lambda *_: product)
        outputs = layer(x), F.conv1d(F.pad(x.mT, padding), layer.weight.mT, layer.bias, stride).mT
        gradients = [torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]) for y in outputs]
    assert_close(*outputs)
    assert_close(*gradients)


def wavegan_losses(model, dtype):
    torch.manual_seed(1)  # the same inputs and phase shuffles for both
    real, z, mix = torch.randn(3, 512).to(dtype), torch.rand(3, 100).to(dtype), torch.rand(3, 1).to(dtype)
    return *model.critic_losses(real, z, mix), model.generator_loss(z)


@pytest.mark.parametrize("which", [0, 1, 2], ids=["distance", "penalty", "generator"])
def test_wavegan(kernels, which):
    torch.manual_seed(0)
    model = jittered(WaveGAN(WaveGANConfig(width=4, layers=3, frames=8))).double()
    plain = plain_wavegan.WaveGAN(model)
    losses = [wavegan_losses(m, torch.double)[which] for m in (WaveGANModule(model, OptimizerConfig()), plain)]
    assert_close(*losses)
    torch.autograd.backward(losses)
    network = "generator" if which == 2 else "critic"
    ours, theirs = flat_gradients(getattr(model, network), getattr(plain, network))
    assert theirs.norm() > 0
    assert_close(ours, theirs)


def test_wavegan_in_bfloat16_stays_close():
    torch.manual_seed(0)
    model = WaveGAN(WaveGANConfig(width=8, layers=3, frames=8))
    plain = plain_wavegan.WaveGAN(model)
    with torch.autocast("cpu", torch.bfloat16):
        ours = wavegan_losses(WaveGANModule(model, OptimizerConfig()), torch.float)
    theirs = wavegan_losses(plain, torch.float)
    assert_close(ours, theirs, atol=0.02, rtol=0.02)
    torch.autograd.backward([10 * penalty - distance for distance, penalty, _ in (ours, theirs)])
    assert F.cosine_similarity(*flat_gradients(model.critic, plain.critic), dim=0) > 0.99


@pytest.mark.parametrize(("predictor", "scale"), [("transformer", "mean"), ("shared", "sqrt"), ("linear", "sqrt")])
def test_cpc(kernels, predictor, scale):
    torch.manual_seed(0)
    shape = {"width": 16, "lstm_layers": 2, "steps_ahead": 3, "attention_heads": 2, "feedforward_width": 24}
    model = jittered(CPC(CPCConfig(**shape, negatives=7, dropout=0, predictor=predictor, logit_scale=scale))).double()
    plain = plain_cpc.CPC(model)
    windows, negatives = torch.randn(2, 3, 2400).double(), model.draw_negatives(2, 3, 15, "cpu")
    ours = model.contrast(*model.predict(windows.flatten(0, 1)), negatives)[0].mean()
    theirs = (plain.loss(windows[0], negatives[0]) + plain.loss(windows[1], negatives[1])) / 2
    assert_close(ours, theirs)
    torch.autograd.backward([ours, theirs])
    for part in ("convs", "norms", "lstms"):
        assert_close(*flat_gradients(getattr(model, part), getattr(plain, part)))
    if plain.heads:
        assert_close(model.predictor.heads.weight.grad, plain.heads.weight.grad)
    for copy, layer in enumerate(plain.transformers):
        for name, weight in layer.named_parameters():
            batched = model.predictor.transformers.get_parameter(name).grad
            assert_close(batched[:, copy] if name.startswith("norm") else batched[copy], weight.grad)


def test_negatives_come_evenly_from_the_group_at_other_times():
    torch.manual_seed(0)
    negatives = CPC(CPCConfig(8, steps_ahead=2, negatives=4000)).draw_negatives(1, 3, 6, "cpu")
    counts = negatives[0, 1, 2].bincount(minlength=18).view(3, 6)
    assert (counts[:, 2] == 0).all()
    assert_close(counts[:, [0, 1, 3, 4, 5]].float(), torch.full((3, 5), 4000 / 15), atol=60, rtol=0)


def test_dropout_drops_its_share():
    torch.manual_seed(0)
    kept = CPC(CPCConfig(8)).predictor.transformers._kept(torch.ones(999, 1001))
    assert (kept.unique().tolist(), kept.mean()) == ([0, 1], pytest.approx(0.9, abs=0.002))


@pytest.mark.parametrize("compiled", [False, True])
def test_dropout_gives_the_plain_values_and_gradients_under_the_same_masks(monkeypatch, compiled):
    def mask(x):
        return torch.arange(x.numel()).view_as(x) % 7 > 1

    torch.manual_seed(0)
    config = CPCConfig(16, steps_ahead=1, attention_heads=2, feedforward_width=24, dropout=0.3)
    ours = jittered(CPC(config).predictor.transformers).double()
    plain, context = plain_cpc.TransformerLayer(ours, 0), torch.randn(2, 9, 16).double().requires_grad_()
    monkeypatch.setattr(ours, "_kept", mask)
    monkeypatch.setattr(F, "dropout", lambda x, share, _: x * mask(x) / (1 - share))
    ours.compile(fullgraph=True, backend="aot_eager", disable=not compiled)
    outputs = {ours: ours(context)[0], plain: plain(context)}
    assert_close(*outputs.values())
    gradients = [torch.autograd.grad(y.pow(3).sum(), [context, *own.parameters()]) for own, y in outputs.items()]
    for first, second in zip(*gradients, strict=True):
        assert_close(first.flatten(), second.flatten())


def test_attention_tells_no_distances_apart_beyond_its_last():
    ours = CPC(CPCConfig(8, steps_ahead=1, attention_heads=2, dropout=0)).predictor.transformers
    plain, context = plain_cpc.TransformerLayer(ours, 0), torch.randn(1, 130, 8)
    plain.distances.data = F.pad(plain.distances.data, (0, 14), "replicate")
    assert_close(ours(context)[0], plain(context))


@pytest.mark.parametrize(("last", "accuracy"), [(1, 1 / 3), (-1, 1 / 2)], ids=["collapsed", "all but one frame"])
def test_frames_that_a_cpc_cannot_tell_apart_share_the_win(last, accuracy):
    model, targets = CPC(CPCConfig(8, steps_ahead=1, negatives=3)), torch.ones(1, 4, 8)
    targets[0, 3] = last
    loss, won = model.contrast(torch.ones(1, 1, 1, 8), targets, torch.tensor([[[[1, 2, 3]]]]))  # 1 is the true frame
    assert won.item() == pytest.approx(accuracy)
    assert loss.item() == pytest.approx(np.log(3 + np.exp(last - 1)))


def test_cpc_computes_what_cpc_audio_does(shared):
    theirs = torch.load(shared / "reference/cpc_audio/hub_layout.pt", weights_only=True)["weights"]
    expected = np.load(shared / "reference/cpc_audio/expected.npz")
    model = CPC(CPCConfig(16, lstm_layers=2))
    for n in range(5):
        model.convs[n].weight.data = theirs[f"gEncoder.conv{n}.weight"].mT
        model.convs[n].bias.data = theirs[f"gEncoder.conv{n}.bias"]
        model.norms[n].load_state_dict({k: theirs[f"gEncoder.batchNorm{n}.{k}"].ravel() for k in ("weight", "bias")})
    for n, lstm in enumerate(model.lstms):
        lstm.load_state_dict({key: theirs[f"gAR.baseNet.{key[:-1]}{n}"] for key in lstm.state_dict()})
    waveforms = torch.from_numpy(expected["waveform"])
    for name, layer in model.listen(waveforms.view(-1, waveforms.shape[-1]), ["encoder", "lstm2"]).items():
        np.testing.assert_allclose(layer.values.detach(), expected[name].reshape(layer.values.shape), atol=1e-4)
