"""Stop + vowel syllables with a chosen VOT and F0, from Praat's KlattGrid."""

from pathlib import Path

import numpy as np
from parselmouth.praat import call

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.audio import peak_normalised, read_audio, resample
from neurophone.config.stimulus import KlattConfig, StimulusConfig
from neurophone.errors import ConfigError
from neurophone.seeds import derive_rng

BURST_PEAK, PREVOICING_PEAK = 0.3, 0.15  # over the vowel's peak
FIRST_CLOSURE = 0.2  # periods from the start of a voiced stretch to its first glottal closure


def stimulus(config: StimulusConfig) -> np.ndarray:
    if config.wav is None:
        return syllable(config, np.random.default_rng(0))
    return peak_normalised(resample(*read_audio(Path(config.wav)))).astype(np.float32)


def synthesize_tokens(config: StimulusConfig) -> np.ndarray:
    """Return [tokens, samples] that differ from `stimulus` in their burst and aspiration noise. A WAV is one token."""
    if config.wav is not None:
        return stimulus(config)[None]
    rngs = (derive_rng(config.token_seed, "stimulus token", index) for index in range(config.token_count))
    return np.stack([syllable(config, rng) for rng in rngs])


def syllable(config: KlattConfig, rng: np.random.Generator) -> np.ndarray:
    """Peak-normalised. It starts with the burst, or with the prevoicing if there is any."""
    burst, total, lead = (_samples(ms) for ms in (config.burst_ms, config.duration_ms, max(-config.vot_ms, 0)))
    onset = max(_samples(config.vot_ms), 0)
    if total - onset < _samples(20):
        raise ConfigError(f"A vot_ms of {config.vot_ms:g} leaves no vowel in a duration_ms of {config.duration_ms:g}.")
    sound = np.zeros(lead + total)
    sound[lead + onset :] = _voiced(total - onset, config.f0_start_hz, config.f0_end_hz, config.formants_hz)
    if lead:
        murmur = _voiced(max(lead, _samples(40)), config.f0_start_hz, config.f0_start_hz, [180.0])
        sound[:lead] = PREVOICING_PEAK * murmur[-lead:]
    if burst:
        sound[lead : lead + burst] += BURST_PEAK * peak_normalised(rng.standard_normal(burst))
    if onset > burst:
        sound[lead + burst : lead + onset] += config.aspiration * peak_normalised(rng.standard_normal(onset - burst))
    return peak_normalised(sound).astype(np.float32)


def _samples(ms: float) -> int:
    return round(ms * SAMPLE_RATE_HZ / 1000)


def _voiced(samples: int, f0_start_hz: float, f0_end_hz: float, formants_hz: list[float]) -> np.ndarray:
    # KlattGrid drops the pulses near its edges, so synthesise more than is needed and cut at a known phase.
    margin_s, duration_s = 0.06, samples / SAMPLE_RATE_HZ
    formants_hz = [*formants_hz, *(hz for hz in (3400.0, 4400.0) if formants_hz[-1] < hz - 300 < 2 * formants_hz[-1])]
    grid = call("Create KlattGrid", "voiced", 0, duration_s + 3 * margin_s, len(formants_hz), 0, 0, 0, 0, 0, 0)
    call(grid, "Add pitch point", margin_s, f0_start_hz)
    call(grid, "Add pitch point", margin_s + duration_s, f0_end_hz)
    call(grid, "Add voicing amplitude point", 0, 90)
    for number, hz in enumerate(formants_hz, 1):
        call(grid, "Add oral formant frequency point", number, 0, hz)
        call(grid, "Add oral formant bandwidth point", number, 0, 60 + 0.04 * hz)
    sound = call(grid, "To Sound")
    pulses = call(call(grid, "Extract pitch tier"), "To PointProcess")
    closure_s = call(pulses, "Get time from index", call(pulses, "Get nearest index", margin_s))
    first = round((closure_s - FIRST_CLOSURE / f0_start_hz) * SAMPLE_RATE_HZ)
    voiced = resample(sound.values[0], sound.sampling_frequency)[first : first + samples]
    from_edge = np.minimum(np.arange(samples) / _samples(1), np.arange(samples)[::-1] / _samples(2))
    return peak_normalised(voiced) * np.minimum(from_edge, 1)
