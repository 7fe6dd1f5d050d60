"""TIMIT: TRAIN|TEST/DRn/SPEAKER/SENTENCE.{WAV,PHN,WRD}, in either letter case."""

from pathlib import Path

from neurophone.acoustics.textgrid import Tiers
from neurophone.corpora.phones import NOT_SPEECH, join_closures
from neurophone.corpora.utterance import EXTENT, Utterance, extent_of, is_audio, read_segments

RATE_HZ = 16_000  # of the times in the label files, whatever became of the audio
RELEASES = {"pcl": ("p",), "tcl": ("t", "ch"), "kcl": ("k",), "bcl": ("b",), "dcl": ("d", "jh"), "gcl": ("g",)}
# Lee & Hon 1989. Their 39th class is silence, and they drop the glottal stop.
FOLD = {
    **{"ao": "aa", "ax": "ah", "ax-h": "ah", "axr": "er", "hv": "hh", "ix": "ih", "ux": "uw"},
    **{"el": "l", "em": "m", "en": "n", "nx": "n", "eng": "ng", "zh": "sh"},
}


def find(files: list[Path]) -> list[Utterance]:
    def sentence(path: Path) -> tuple[Path, str]:
        return path.parent, path.name.upper().removesuffix(".WAV.WAV").removesuffix(path.suffix.upper())

    phones, words = ({sentence(p): p for p in files if p.suffix.upper() == suffix} for suffix in (".PHN", ".WRD"))
    audio = {sentence(path): path for path in files if is_audio(path)}  # SA1.WAV and SA1.WAV.wav are one utterance
    if not audio.keys() & phones.keys():
        return []
    utterances = []
    for key, path in audio.items():
        speaker = path.parent.name.upper()
        labels = tuple(tier[key] for tier in (phones, words) if key in tier and key in phones)
        utterances.append(Utterance(f"{speaker}/{key[1]}", speaker, path, labels, read_labels))
    return utterances


def read_labels(phones: Path, words: Path | None = None) -> Tiers:
    segments = [s._replace(label=s.label.lower()) for s in read_segments(phones, RATE_HZ, "utf-8-sig")]
    joined = [phone for phone in join_closures(segments, RELEASES) if phone.label not in {*NOT_SPEECH, "q"}]
    return {
        "phones": [phone._replace(label=FOLD.get(phone.label, phone.label)) for phone in joined],
        "words": read_segments(words, RATE_HZ, "utf-8-sig") if words else [],
        EXTENT: extent_of(segments),
    }
