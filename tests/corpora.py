"""Small corpora whose right answers are known."""

import numpy as np
import soundfile

from neurophone.acoustics.textgrid import Interval, write_textgrid

TONES_HZ = {"b": 300, "t": 700, "s": 1300, "aa": 2100, "iy": 3300, "uw": 5000}
PHONE_S = 0.08


def write_audio(path, samples, rate_hz=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, **options)
    return path


def noise(seconds=1.0, seed=0, rate_hz=16_000):
    return np.random.default_rng(seed).integers(-9000, 9000, round(seconds * rate_hz)).astype(np.int16)


def write_tone_corpus(root, speakers=8, utterances=3, phones=40):
    """Each phone is a tone of its own, and they follow each other at random, in words of four."""
    rng, time_s = np.random.default_rng(0), np.arange(round(PHONE_S * 16_000)) / 16_000
    for speaker in range(speakers):
        for utterance in range(utterances):
            labels = rng.choice(list(TONES_HZ), phones)
            sound = np.concatenate([0.3 * np.sin(2 * np.pi * TONES_HZ[label] * time_s) for label in labels])
            path = write_audio(root / f"s{speaker}" / f"u{utterance}.wav", sound + rng.normal(0, 0.01, len(sound)))
            edges = np.round(np.arange(phones + 1) * PHONE_S, 6)
            tiers = {
                "phones": [Interval(edges[n], edges[n + 1], label) for n, label in enumerate(labels)],
                "words": [Interval(edges[n], edges[n + 4], "word") for n in range(0, phones, 4)],
            }
            write_textgrid(path.with_suffix(".TextGrid"), tiers, edges[-1])
    return root
