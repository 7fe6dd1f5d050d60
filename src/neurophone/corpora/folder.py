"""Any folder of audio. Each subfolder is a speaker; files that lie loose are all one speaker."""

import os
import unicodedata
from pathlib import Path

from neurophone.corpora.utterance import Utterance, is_audio


def find(files: list[Path]) -> list[Utterance]:
    audio = [path for path in files if is_audio(path)]
    if not audio:
        return []
    top = Path(os.path.commonpath([path.parent for path in audio]))  # below any wrapper folders
    utterances = []
    for path in audio:
        name = unicodedata.normalize("NFC", path.relative_to(top).as_posix())  # macOS stores accents apart
        utterances.append(Utterance(name, name.split("/")[0] if "/" in name else top.name, path))
    return utterances
