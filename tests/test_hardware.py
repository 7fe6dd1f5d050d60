from functools import partial

import pytest
import torch

from neurophone.callbacks.base import in_float32
from neurophone.config.models import CPCConfig
from neurophone.models.cpc import CPC
from neurophone.workflows.hardware import tuned


@pytest.mark.parametrize("shapes", [((928, 512), (512, 2048)), ((39, 7500), (7500, 128)), ((100, 30, 30), (30, 32))])
def test_tuning_keeps_products_in_float32(shapes):
    first, second = (torch.randn(shape, generator=torch.Generator().manual_seed(0)) for shape in shapes)
    before, truth = torch.backends.mkldnn.matmul.fp32_precision, first.double() @ second.double()
    with tuned():
        error = (first @ second - truth).abs().max() / truth.std()
    assert error < 2e-5  # bfloat16 gives about 1e-2
    assert torch.backends.mkldnn.matmul.fp32_precision == before


def test_measuring_is_in_float32_whatever_a_notebook_has_set(request):
    kernels = torch.backends.cudnn.conv, torch.backends.cudnn.rnn, torch.backends.cuda.matmul
    for own, precision in zip(kernels, before := ["ieee", "tf32", "tf32"], strict=True):
        request.addfinalizer(partial(setattr, own, "fp32_precision", own.fp32_precision))
        own.fp32_precision = precision
    with torch.autocast("cpu", torch.bfloat16), in_float32(torch.device("cpu")):
        assert [own.fp32_precision for own in kernels] == ["ieee"] * 3
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
    assert [own.fp32_precision for own in kernels] == before


def test_the_lstms_are_outside_a_gpus_autocast():
    """There they would run in float16, whatever type was asked for, and no loss scaling protects them."""
    model, mixed = CPC(CPCConfig(8, lstm_layers=1, steps_ahead=2)), []
    for part in (model.convs[0], model.lstms[0], model.predictor):
        part.register_forward_pre_hook(lambda *_: mixed.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        model.predict(torch.zeros(1, 1600))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert mixed == [True, False, True]
