import numpy as np
import pytest
import torch
from scipy.signal import lfilter

from neurophone.acoustics.klatt import FIRST_CLOSURE, stimulus, syllable
from neurophone.acoustics.marks import Mark, f0_hz, mark_syllable
from neurophone.analyses.latency import peak_latency
from neurophone.analyses.probes import as_audio, probe_listener
from neurophone.config.models import WaveGANConfig
from neurophone.config.stimulus import KlattConfig, StimulusConfig
from neurophone.errors import ConfigError
from neurophone.models.layers import Layer, TimeAxis
from neurophone.models.wavegan import WaveGAN

PULSES_S = 0.015 + 0.01037 * np.arange(8)  # off the sample grid, and off the layer's
MARKS = [Mark(n, centre - 0.005, centre + 0.005) for n, centre in enumerate(PULSES_S, 1)]


def bumps(times_s, centres_s=PULSES_S, width_s=0.0005):
    return np.exp(-(((times_s[:, None] - centres_s) / width_s) ** 2) / 2).sum(1)


def delaying_gan(delay_ms):
    """The critic's first layer is a smooth delay line."""
    gan = WaveGAN(WaveGANConfig(width=1, layers=2)).requires_grad_(False)
    gan.critic.convs[0].weight[0, :, 0] = torch.tensor(bumps(np.arange(-12, 13) / 16_000, -delay_ms / 1000, 0.0001))
    return gan


@pytest.mark.parametrize("delay_ms", [-0.4, -0.13, 0.0, 0.07, 0.31])
def test_a_delay_planted_in_the_critic_comes_back(delay_ms):
    waveform = bumps(np.arange(1600) / 16_000)[None]
    layer = delaying_gan(delay_ms).listen(torch.tensor(waveform).float(), ["conv1"])["conv1"]
    table = peak_latency(waveform, layer, [MARKS])
    assert len(table) == 16
    np.testing.assert_allclose(table["latency_ms"], -delay_ms, atol=0.01)


@pytest.mark.parametrize("delay_ms", [-1.3, 0.0, 0.5, 0.9])
def test_a_delay_planted_on_automatic_marks_comes_back(delay_ms):
    waveform, axis = stimulus(StimulusConfig()), TimeAxis(4, 2)
    marks = mark_syllable(waveform)
    fine = np.fft.irfft(np.fft.rfft(waveform), 160_000)  # the true peaks, to 0.6 µs
    peaks_s = [start + fine[round(start * 1.6e6) : round(end * 1.6e6)].argmax() / 1.6e6 for _, start, end in marks[1:]]
    layer = Layer(torch.tensor(bumps(axis.times_s(400), np.array(peaks_s) + delay_ms / 1000))[None, :, None], axis)
    table = peak_latency(waveform[None], layer, [marks]).query("not rectified and period > 0")
    assert len(table) == 8
    np.testing.assert_allclose(table["latency_ms"], -delay_ms, atol=0.05)


def test_rectifying_lets_a_negative_peak_count():
    times_s = np.arange(1600) / 16_000
    waveform = 0.5 * bumps(times_s) - bumps(times_s, PULSES_S + 0.003)
    table = peak_latency(waveform[None], Layer(torch.tensor(bumps(times_s))[None, :, None], TimeAxis()), [MARKS])
    assert table.groupby("rectified")["latency_ms"].mean().to_dict() == pytest.approx({False: 0, True: 3}, abs=0.01)


def test_a_flat_layer_has_no_latency_and_a_slow_one_is_refused():
    waveform = bumps(np.arange(1600) / 16_000)[None]
    assert peak_latency(waveform, Layer(torch.zeros(1, 400, 2), TimeAxis(4)), [MARKS])["latency_ms"].isna().all()
    with pytest.raises(ConfigError, match="100 frames a second"):
        peak_latency(waveform, Layer(torch.zeros(1, 10, 2), TimeAxis(160)), [MARKS])


def test_a_probes_audio_is_in_step_with_the_waveform():
    waveform = bumps(np.arange(1600) / 16_000, np.array([0.05]))
    probes = probe_listener(delaying_gan(0), torch.tensor(waveform).float()[None])
    assert as_audio(probes[probes["layer"] == "conv1"]).argmax() == 800


def test_the_stimulus_is_the_papers():
    ba = stimulus(StimulusConfig())
    assert len(ba) == 1600
    assert ba[:32].all()
    assert not ba[32:192].any()
    marks = mark_syllable(ba)
    assert [mark.period for mark in marks] == list(range(9))
    assert marks[0].start_s == 0
    assert 1 / (marks[1].end_s - marks[1].start_s) == pytest.approx(95, abs=1)
    assert 1 / (marks[-1].end_s - marks[-1].start_s) == pytest.approx(90.5, abs=1)


@pytest.mark.parametrize("snr_db", [np.inf, 20, 10])
def test_periods_of_klatt_syllables_are_marked_right(snr_db):
    """Right: it has the true number, holds that glottal closure and no other, and has the true length within 5%."""
    rng, right, expected = np.random.default_rng(0), 0, 0
    for n in range(60):
        hz, vot_ms, vowel_ms = rng.uniform(75, 260), rng.choice([-50, 12, 25, 60]), rng.uniform(80, 160)
        formants = [[730, 1090, 2440], [290, 2250, 2950], [320, 870, 2240]][n % 3]
        config = KlattConfig(max(vot_ms, 0) + vowel_ms, 2, vot_ms, 0.08 * (vot_ms > 30), hz, hz, formants)
        sound = syllable(config, rng)
        padded = np.pad(sound, 1000) + rng.normal(0, sound.std() * 10 ** (-snr_db / 20), len(sound) + 2000)
        marks = [mark for mark in mark_syllable(padded) if mark.period]
        periods = vowel_ms / 1000 * hz
        closures_s = 1000 / 16_000 + abs(vot_ms) / 1000 + (FIRST_CLOSURE + np.arange(np.ceil(periods))) / hz
        expected += max(int(periods), len(marks))
        for period, start_s, end_s in marks:
            held = np.flatnonzero((closures_s >= start_s) & (closures_s < end_s))
            right += held.tolist() == [period - 1] and abs((end_s - start_s) * hz - 1) < 0.05
    assert right / expected >= 0.95


def test_noise_and_silence_get_no_marks():
    rng = np.random.default_rng(0)
    noises = [lfilter([1], [1, -pole], rng.standard_normal(4096)) for pole in (0, 0.9, 0.99, 0.999) for _ in range(25)]
    for sound in [np.zeros(4096), np.ones(4096), np.eye(4096)[2000], np.zeros(3), *noises]:
        assert mark_syllable(sound) == []
    assert np.isnan(f0_hz([]))


def test_a_syllable_without_a_burst_has_no_period_0():
    rng = np.random.default_rng(0)
    sound = np.pad(syllable(KlattConfig(burst_ms=0), rng), 1000) + rng.normal(0, 0.01, 3600)
    assert mark_syllable(sound)[0].period == 1


def test_the_foot_of_a_vowel_is_no_burst():
    rng = np.random.default_rng(0)
    sound = np.pad(syllable(KlattConfig(burst_ms=0), rng), 1000)
    sound[1130:1200] += np.linspace(0, 0.15, 70) * rng.choice([-1, 1], 70)  # a noisy rise into the first period
    assert mark_syllable(sound)[0].period == 1
