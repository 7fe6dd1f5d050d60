"""LibriSpeech: SUBSET/SPEAKER/CHAPTER/SPEAKER-CHAPTER-UTTERANCE.flac, from any level of it."""

import re
from pathlib import Path

from neurophone.corpora.utterance import Utterance, is_audio


def find(files: list[Path]) -> list[Utterance]:
    every = {path.stem: path for path in files if is_audio(path)}  # a converted copy is the same utterance
    audio = {stem: path for stem, path in every.items() if re.fullmatch(r"\d+-\d+-\d{4}", stem)}
    if len(audio) <= len(every) / 2:
        return []
    # Dates and other numbered names look the same, so the folders or the transcripts must agree.
    in_chapters = all(stem.split("-")[1] == path.parent.name for stem, path in audio.items())
    if not (in_chapters or any(path.name.endswith(".trans.txt") for path in files)):
        return []
    return [Utterance(stem, stem.split("-")[0], path) for stem, path in audio.items()]
