"""Automatic marks for a syllable's burst (period 0) and its vocalic periods (1, 2, …)."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfiltfilt

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.praat import as_sound

F0_RANGE_HZ = (60, 400)
MIN_PERIODS = 4
MIN_LIKENESS, MIN_MEAN_LIKENESS = 0.55, 0.75  # correlation of a period with its neighbour
MIN_LEVEL = 0.25  # of the loudest period's RMS; prevoicing and fading echoes are below it
LEAD = 0.25  # periods from a boundary to the period's main peak
MS = SAMPLE_RATE_HZ // 1000
MARGIN = 100 * MS  # silence on both sides, so that pitch analysis reaches the sound's edges

_VOICE_BAND = butter(4, (50, 2000), "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
_BURST_BAND = butter(2, 500, "highpass", fs=SAMPLE_RATE_HZ, output="sos")


class Mark(NamedTuple):
    period: int
    start_s: float
    end_s: float


def mark_syllable(waveform: np.ndarray) -> list[Mark]:
    """In order of time. Sound without a periodic stretch gets none."""
    edges = _period_edges(np.pad(waveform.astype(float), MARGIN))
    edges = edges[(edges >= MARGIN - 2 * MS) & (edges <= MARGIN + len(waveform) + MS)] - MARGIN
    if len(edges) <= MIN_PERIODS:
        return []
    edges = edges.clip(0, len(waveform))
    spans = [(n, edges[n - 1], edges[n]) for n in range(1, len(edges))]
    if burst := _burst(waveform, edges[0]):
        spans.insert(0, (0, *burst))
    return [Mark(period, int(start) / SAMPLE_RATE_HZ, int(end) / SAMPLE_RATE_HZ) for period, start, end in spans]


def f0_hz(marks: list[Mark]) -> float:
    lengths_s = [mark.end_s - mark.start_s for mark in marks if mark.period]
    return 1 / float(np.median(lengths_s)) if lengths_s else np.nan


def voicing_onset_s(marks: list[Mark]) -> float:
    return next((mark.start_s for mark in marks if mark.period), np.nan)


def _period_edges(padded: np.ndarray) -> np.ndarray:
    """Start at the loudest voiced period, and step outward for as long as the next one looks like it."""
    voice = sosfiltfilt(_VOICE_BAND, padded)
    pitch = as_sound(voice).to_pitch_ac(0.005, F0_RANGE_HZ[0], pitch_ceiling=F0_RANGE_HZ[1])
    hz = pitch.selected_array["frequency"]
    centres = (pitch.xs()[hz > 0] * SAMPLE_RATE_HZ).astype(int)
    if len(centres) == 0:
        return np.array([])
    power = uniform_filter1d(voice**2, 40 * MS)[centres]
    period = round(SAMPLE_RATE_HZ / np.median(hz[hz > 0][power >= power.max() / 2]))
    near = centres[power.argmax()] - period // 2
    first = near + np.abs(voice[near : near + period]).argmax() - round(LEAD * period)
    floor = MIN_LEVEL * voice[first : first + period].std()

    starts, likenesses = [first], []
    for direction in (-1, 1):
        start, length = first, period
        while 3 * length < start < len(voice) - 3 * length:
            template = voice[start : start + length]
            steps = np.arange(round(0.85 * length), round(1.18 * length) + 1)
            candidates = sliding_window_view(voice, length)[start + direction * steps]
            likeness = candidates @ template / (np.linalg.norm(candidates, axis=1) * np.linalg.norm(template) + 1e-20)
            best = likeness.argmax()
            if likeness[best] < MIN_LIKENESS or candidates[best].std() < floor:
                break
            start, length = start + direction * steps[best], int(np.clip(steps[best], 0.7 * period, 1.4 * period))
            starts.append(start)
            likenesses.append(likeness[best])
    # Rumble can repeat itself a few times by chance, so a short stretch must repeat more exactly.
    if len(starts) < MIN_PERIODS or np.mean(likenesses) < max(1 - 0.025 * len(likenesses), MIN_MEAN_LIKENESS):
        return np.array([])
    starts.sort()
    return np.array([*starts, 2 * starts[-1] - starts[-2]])


def _burst(waveform: np.ndarray, voicing: int) -> tuple[int, int] | None:
    """The strongest transient in the 150 ms before voicing that stands out, and dies down before it."""
    first = max(voicing - 150 * MS, 0)
    if voicing - first < 3 * MS:
        return None
    noise = sosfiltfilt(_BURST_BAND, np.pad(waveform, 10 * MS))[10 * MS :]
    level = np.sqrt(uniform_filter1d(noise**2, 2 * MS).clip(0))[first:voicing]
    quietest_after = np.minimum.accumulate(level[::-1])[::-1]
    transients = np.where(quietest_after < level / 2, level, 0)
    if transients.max() <= max(2.5 * np.median(level), 0.01 * np.abs(waveform).max()):
        return None
    peak = int(transients.argmax())
    return max(first + peak - 3 * MS, 0), first + peak + min(5 * MS, int(level[peak:].argmin()))
