"""Each layer's declared axis against where an impulse really goes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from neurophone.config.models import CPCConfig, WaveGANConfig
from neurophone.models.cpc import CPC
from neurophone.models.layers import Listener, Speaker, TimeAxis, in_chunks, listen_to_each
from neurophone.models.logmel import LogMel, LogMelContext
from neurophone.models.wavegan import WaveGAN

torch.manual_seed(0)
GAN = WaveGAN(WaveGANConfig(width=2)).eval().requires_grad_(False)
LISTENERS = {
    "critic": GAN,
    "cpc": CPC(CPCConfig(8, lstm_layers=2, predictor="linear")).requires_grad_(False),
    "logmel": LogMel(),
}
LAYERS = [(model, layer) for model, listener in LISTENERS.items() for layer in listener.axes]


def test_the_protocols():
    assert all(isinstance(listener, Listener) for listener in LISTENERS.values())
    assert [isinstance(listener, Speaker) for listener in LISTENERS.values()] == [True, False, False]


@pytest.mark.parametrize(("model", "layer"), LAYERS)
def test_a_frame_hears_an_impulse_exactly_within_its_reach(model, layer):
    """The impulse is a NaN, which no zero weight, ReLU or rounding can hide."""
    axis = LISTENERS[model].axes[layer]
    frame = int(axis.frame_at(0.5))
    centre = axis.times_s(frame + 1)[-1] * 16_000
    first, last = round(centre - axis.lookahead), round(centre + axis.lookahead)
    sounds = torch.randn(4, 16_384)
    sounds[range(4), [first - 1, first, last, last + 1]] = torch.nan
    heard = LISTENERS[model].listen(sounds, [layer])[layer].values[:, frame].isnan().any(1).tolist()
    assert heard == [layer.startswith("lstm"), True, True, False]


@pytest.mark.parametrize("depth", range(5))
def test_an_impulse_in_the_generator_sounds_around_its_frames_centre(depth):
    generator = WaveGAN(WaveGANConfig(width=2)).generator.double().requires_grad_(False)
    for conv in generator.convs:
        conv.weight.fill_(0.01)
    layer = list(generator.speak(torch.zeros(1, 100).double())[1].values())[depth]
    x, frame = torch.zeros_like(layer.values), layer.values.shape[1] // 2
    x[0, frame] = 1
    for conv in generator.convs[depth:]:
        x = conv(x)
    sounding = x[0, :, 0].nonzero()[:, 0].numpy()
    centre = layer.axis.times_s(frame + 1)[-1] * 16_000
    assert (sounding[0], sounding[-1]) == pytest.approx((centre - layer.axis.lookahead, centre + layer.axis.lookahead))


def test_the_published_geometry():
    assert LISTENERS["cpc"].axes["lstm2"] == TimeAxis(160, 79, 232)
    assert GAN.axes["conv1"] == GAN.generator.axes["conv4"] == TimeAxis(4, 2, 12)
    assert GAN.speak(torch.zeros(1, 100))[0].shape == (1, 16_384)


@given(st.integers(1, 400), st.integers(-50, 400), st.integers(0, 100_000))
def test_the_frame_at_a_time_has_the_nearest_centre(hop, first_centre, sample):
    axis = TimeAxis(hop, first_centre / 2)
    assert -hop / 2 < axis.first_centre + hop * axis.frame_at(sample / 16_000) - sample <= hop / 2


def test_floating_point_dust_moves_no_frame():
    for axis in (TimeAxis(160, 0), TimeAxis(160, 80)):
        np.testing.assert_array_equal(axis.frame_at(np.arange(3000) / 100 + 0.29 - 0.29), np.arange(3000))


@given(st.integers(500, 6000), st.integers(160, 2000))
def test_chunks_leave_no_trace(samples, chunk):
    cpc, sound = LISTENERS["cpc"], torch.randn(1, samples, generator=torch.Generator().manual_seed(0))
    axes = {name: cpc.axes[name] for name in cpc.conv_names}
    assert_close(in_chunks(cpc._encode, sound, axes, chunk), cpc._encode(sound), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("model", "layer"), [("critic", "conv2"), ("cpc", "lstm2"), ("logmel", "logmel")])
def test_features_do_not_change_with_batching_padding_order_or_chunking(model, layer):
    torch.manual_seed(0)
    listener, sounds = LISTENERS[model], [torch.randn(samples) for samples in (4001, 150_000, 9159)]
    alone = [listener.listen(sound[None], [layer])[layer].values[0] for sound in sounds]
    assert_close(
        [heard[layer] for heard in listen_to_each(listener, sounds[::-1], [layer])], alone[::-1], atol=1e-4, rtol=1e-4
    )
    # Cut here, the sound is one chunk, and has no seam at sample 131,072.
    seamless = listener.listen(sounds[1][None, 96_000:], [layer])[layer].values[0]
    frames = 30_000 // listener.axes[layer].hop
    first = 96_000 // listener.axes[layer].hop + frames // 2
    assert_close(alone[1][first : first + frames], seamless[frames // 2 :][:frames], atol=1e-3, rtol=1e-3)


def test_logmel_context_is_causal_mean_normalised_and_remembers_100_ms():
    waveform = torch.randn(1, 8000, generator=torch.Generator().manual_seed(0))
    context, logmel = LogMelContext(), LogMel().listen(waveform, ["logmel"])["logmel"].values[0]

    def extract_frames(samples):
        return context.listen(samples, ["logmel_context"])["logmel_context"].values[0]

    frames, axis = extract_frames(waveform), context.axes["logmel_context"]
    expected = torch.cat([logmel[index] - logmel[: index + 1].mean(0) for index in range(30, 19, -2)])
    assert_close(frames[30], expected, atol=1e-5, rtol=0)
    assert_close(extract_frames(10 * waveform), frames, atol=1e-3, rtol=0)
    last_sample = int(axis.first_centre + 30 * axis.hop + axis.lookahead)
    assert_close(extract_frames(waveform[:, : last_sample + 1])[:31], frames[:31])
