"""Klatt stop + vowel syllables, in which the two languages differ in voice onset time alone."""

from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from neurophone import SAMPLE_RATE_HZ
from neurophone.acoustics.klatt import syllable
from neurophone.acoustics.textgrid import Interval, write_textgrid
from neurophone.config.stimulus import KlattConfig
from neurophone.progress import track
from neurophone.seeds import derive_rng

SPEAKERS, REPETITIONS = 12, 3
F0_HZ = (80, 140)
VOWEL_ONSET_MS = 75  # in every syllable: a small network cannot learn pitch and a moving onset in minutes
VOWELS_HZ = {"a": (730, 1090, 2440), "e": (530, 1840, 2480), "o": (570, 840, 2410)}
VOT_MS = {
    "english": {"ptk": (40, 70), "bdg": (5, 20)},  # long lag against short lag
    "spanish": {"ptk": (5, 20), "bdg": (-60, -30)},  # short lag against prevoicing
}


def write_syllables(language: str, folder: Path) -> None:
    work = list(product(range(SPEAKERS), "ptkbdg", VOWELS_HZ, range(REPETITIONS)))
    for speaker, stop, vowel, repetition in track(work, f"Making synthetic {language.title()} syllables"):
        rng = derive_rng(0, language, speaker, stop, vowel, repetition)
        vot_ms = rng.uniform(*VOT_MS[language]["ptk" if stop in "ptk" else "bdg"])
        f0_hz = float(np.interp(speaker + rng.uniform(), (0, SPEAKERS), F0_HZ))
        config = KlattConfig(
            duration_ms=max(vot_ms, 0) + rng.uniform(80, 110),
            vot_ms=vot_ms,
            aspiration=0.08 if vot_ms > 30 else 0.0,
            f0_start_hz=f0_hz,
            f0_end_hz=f0_hz,
            formants_hz=list(VOWELS_HZ[vowel]),
        )
        silence = np.zeros(round((VOWEL_ONSET_MS - abs(vot_ms)) * SAMPLE_RATE_HZ / 1000))
        sound = np.concatenate([silence, syllable(config, rng)])
        path = folder / f"s{speaker:02d}" / f"{stop}{vowel}-{repetition}.wav"
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, 0.9 * sound, SAMPLE_RATE_HZ)
        voicing_s, end_s = VOWEL_ONSET_MS / 1000, len(sound) / SAMPLE_RATE_HZ
        phones = [Interval(0, voicing_s, stop), Interval(voicing_s, end_s, vowel)]
        tiers = {"words": [Interval(0, end_s, stop + vowel)], "phones": phones}
        write_textgrid(path.with_suffix(".TextGrid"), tiers, end_s)
