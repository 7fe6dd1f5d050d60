"""Acoustic properties of a syllable, measured alike in a waveform and in a layer's probe."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from neurophone.acoustics.marks import F0_RANGE_HZ, Mark
from neurophone.acoustics.praat import as_sound

MIN_RATE_HZ = {"f0_hz": 1000, "f1_hz": 2000, "f2_hz": 4000, "burst_db": 1000, "duration_ms": 60, "intensity_db": 0}
"""The slowest signal that can carry each property."""


def properties(values: np.ndarray, rate_hz: float, first_s: float, marks: list[Mark]) -> dict[str, float]:
    """`values` are zero in silence, and `marks` are the waveform's. What the rate cannot carry is left out."""
    times_s = first_s + np.arange(len(values)) / rate_hz
    vowel_s = next(mark.start_s for mark in marks if mark.period), marks[-1].end_s
    envelope = uniform_filter1d(values**2, max(round(0.02 * rate_hz), 1))
    found = {
        "intensity_db": _db(np.mean(values**2)),
        "duration_ms": 1000 * np.sum(envelope > envelope.max() / 16) / rate_hz,
    }
    if rate_hz >= MIN_RATE_HZ["f0_hz"]:
        burst, vowel = (values[(times_s >= a) & (times_s <= b)] ** 2 for a, b in (marks[0][1:], vowel_s))
        found["burst_db"] = (
            _db(burst.max() / vowel.max(initial=1e-20)) if len(burst) and not marks[0].period else np.nan
        )
        margin = round(0.05 * rate_hz)
        sound = as_sound(np.pad(values, margin), rate_hz, first_s - margin / rate_hz)
        pitch = sound.to_pitch_ac(0.01, F0_RANGE_HZ[0], pitch_ceiling=F0_RANGE_HZ[1])
        moments_s = np.linspace(*vowel_s, 7)[1:-1]
        found["f0_hz"] = _median([pitch.get_value_at_time(s) for s in moments_s])
    if rate_hz >= MIN_RATE_HZ["f1_hz"]:
        ceiling_hz = min(rate_hz / 2, 5000)
        formants = sound.to_formant_burg(0.01, round(ceiling_hz / 1000), ceiling_hz)
        found |= {f"f{n}_hz": _median([formants.get_value_at_time(n, s) for s in moments_s]) for n in (1, 2)}
    return {name: value for name, value in found.items() if rate_hz >= MIN_RATE_HZ[name]}


def _db(power: float) -> float:
    return 10 * np.log10(power) if power > 0 else np.nan


def _median(values: list[float]) -> float:
    defined = [value for value in values if np.isfinite(value)]
    return float(np.median(defined)) if defined else np.nan
