"""Reading and resampling sound."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from neurophone import SAMPLE_RATE_HZ
from neurophone.errors import DataError

MAX_FILE_HOURS = 3


def read_audio(path: Path) -> tuple[np.ndarray, int]:
    """Samples, with the channels averaged, and their rate in Hz."""
    channels, rate_hz = read_channels(path)
    if not (samples := channels[:, 0] if channels.shape[1] == 1 else channels.mean(1)).any():
        raise DataError(f"{path}: is silent throughout" if len(samples) else f"{path}: has no samples")
    return samples, rate_hz


def read_channels(path: Path) -> tuple[np.ndarray, int]:
    """[samples, channels], and their rate in Hz."""
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames > MAX_FILE_HOURS * 3600 * file.samplerate:
                raise DataError(f"{path}: is longer than {MAX_FILE_HOURS} hours, or cut off before its end")
            samples, rate_hz = file.read(dtype="float32", always_2d=True), file.samplerate
    except soundfile.LibsndfileError as error:
        raise DataError(f"{path}: is not readable audio ({error.error_string.rstrip('.')})") from error
    if not np.isfinite(samples).all():
        raise DataError(f"{path}: has samples that are not numbers")
    return samples, rate_hz


def resample(samples: np.ndarray, from_hz: float, to_hz: float = SAMPLE_RATE_HZ) -> np.ndarray:
    """Along the last axis, without delay: the first sample keeps its time."""
    ratio = (Fraction(to_hz) / Fraction(from_hz)).limit_denominator(200_000)
    return resample_poly(samples, ratio.numerator, ratio.denominator, axis=-1, window=("kaiser", 8.0))


def peak_normalised(samples: np.ndarray) -> np.ndarray:
    return samples / np.maximum(np.abs(samples).max(-1, keepdims=True), 1e-12)
