"""DIMEx100: SPEAKER/{audio_editado,T22,T44,T54,tp}/{comunes,individuales}/SENTENCE.{wav,phn}."""

from pathlib import Path

from neurophone.acoustics.textgrid import Interval, Tiers
from neurophone.corpora.phones import NOT_SPEECH, STOPS, join_closures
from neurophone.corpora.utterance import EXTENT, Utterance, extent_of, is_audio, read_segments

LEVELS = ("t54", "t44", "t22")  # finest first: only the finer ones tell a stop from an approximant
RELEASES = {f"{phone}_c": (phone,) for phone in (*STOPS, "tS", "dZ")}
FOLD = {"k_j": "k", "a_j": "a", "a_2": "a", "E": "e", "O": "o"}


def find(files: list[Path]) -> list[Utterance]:
    def sentence(path: Path) -> tuple[str, str, str]:
        # The same stem names different sentences in comunes and individuales.
        return path.parent.parent.parent.name.lower(), path.parent.name.lower(), path.stem.lower()

    def level(path: Path) -> str:
        return path.parent.parent.name.lower()

    labels = {(level(path), sentence(path)): path for path in files if path.suffix.lower() == ".phn"}
    utterances = []
    for path in files:
        if is_audio(path) and level(path) == "audio_editado":
            key = sentence(path)
            phones = [labels[name, key] for name in LEVELS if (name, key) in labels][:1]
            words = [labels["tp", key]] if phones and ("tp", key) in labels else []
            utterances.append(Utterance("/".join(key), key[0], path, (*phones, *words), read_labels))
    return utterances


def read_labels(phones: Path, words: Path | None = None) -> Tiers:
    def read(path: Path) -> list[Interval]:
        return read_segments(path, 1000, "iso-8859-1", header_end="END OF HEADER")

    unstressed = [(segment, segment.label.removesuffix("_7")) for segment in read(phones)]
    segments = [segment._replace(label=FOLD.get(label, label)) for segment, label in unstressed]
    tiers = {"phones": join_closures(segments, RELEASES), "words": read(words) if words else []}
    spoken = {name: [i for i in intervals if i.label not in NOT_SPEECH] for name, intervals in tiers.items()}
    return spoken | {EXTENT: extent_of(segments)}
