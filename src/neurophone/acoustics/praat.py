"""The bridge to Praat, which puts a sound's first sample half a period after its start unless told otherwise."""

import numpy as np
import parselmouth

from neurophone import SAMPLE_RATE_HZ


def as_sound(values: np.ndarray, rate_hz: float = SAMPLE_RATE_HZ, first_s: float = 0.0) -> parselmouth.Sound:
    """A Praat sound whose first sample lies at `first_s`."""
    return parselmouth.Sound(np.asarray(values, dtype=np.float64), rate_hz, first_s - 0.5 / rate_hz)


def peak_time_s(sound: parselmouth.Sound, start_s: float, end_s: float) -> float:
    """The time of the maximum, by parabolic interpolation. A flat stretch has none."""
    call = parselmouth.praat.call
    if not call(sound, "Get maximum", start_s, end_s, "None") > call(sound, "Get minimum", start_s, end_s, "None"):
        return np.nan
    return call(sound, "Get time of maximum", start_s, end_s, "Parabolic")
