"""Sound that is not speech: scenes of chirps, calls, knocks and gusts."""

from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, sosfilt

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.audio import peak_normalised
from neurophone.progress import track
from neurophone.seeds import derive_rng

SCENES, CLIPS_PER_SCENE, CLIP_S, EVENTS_PER_S = 20, 16, 5, 7


def write_sounds(folder: Path) -> None:
    for scene, clip in track(list(product(range(SCENES), range(CLIPS_PER_SCENE))), "Making synthetic sound"):
        rng = derive_rng(0, "sound", scene, clip)
        mixture = derive_rng(0, "scene", scene).dirichlet([2.0] * len(SOURCES))
        sound = 0.002 * rng.standard_normal(CLIP_S * SAMPLE_RATE_HZ)
        for start in rng.integers(len(sound), size=CLIP_S * EVENTS_PER_S):
            time_s = np.arange(round(rng.uniform(0.06, 0.4) * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
            event = SOURCES[rng.choice(len(SOURCES), p=mixture)](time_s, rng)
            sound[start : start + len(event)] += rng.uniform(0.2, 1) * peak_normalised(event)[: len(sound) - start]
        path = folder / f"scene{scene:02d}" / f"{clip:02d}.wav"
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, 0.9 * peak_normalised(sound), SAMPLE_RATE_HZ)


def _hz(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _glide(time_s: np.ndarray, start_hz: float, rng: np.random.Generator) -> np.ndarray:
    """The phase of a tone that moves by up to 0.7 octaves."""
    return 2 * np.pi * np.cumsum(start_hz * 2 ** (rng.uniform(-0.7, 0.7) * time_s / time_s[-1])) / SAMPLE_RATE_HZ


def _band(source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre_hz, spread = _hz(rng, 250, 4800), rng.uniform(1.15, 1.6)
    band = butter(2, (centre_hz / spread, centre_hz * spread), "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    return sosfilt(band, source) * np.hanning(len(source)) ** 0.5


def _chirp(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sin(_glide(time_s, _hz(rng, 400, 4500), rng)) * np.hanning(len(time_s))


def _call(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    cycles = _glide(time_s, _hz(rng, 80, 700), rng) // (2 * np.pi)
    return _band(np.diff(cycles, prepend=0), rng)


def _knock(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    modes = [np.sin(2 * np.pi * _hz(rng, 150, 6000) * time_s) for _ in range(3)]
    return np.sum(modes, axis=0) * np.exp(-5 * time_s / time_s[-1])


def _gust(time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _band(rng.standard_normal(len(time_s)), rng)


SOURCES = (_chirp, _call, _knock, _gust)
