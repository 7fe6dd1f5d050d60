"""Matching alignments to recordings: TextGrids, beside the audio or in a mirrored or flat folder, or Kaldi's CTM."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from neurophone.acoustics.textgrid import Interval, Tiers, read_timed_textgrid
from neurophone.corpora import ctm
from neurophone.corpora.phones import speech_only
from neurophone.corpora.utterance import EXTENT, Utterance
from neurophone.errors import DataError

Key = tuple[str, ...]
TIER_NAMES = {"phones": ("phones", "phone", "phonemes", "phoneme", "segments"), "words": ("words", "word")}
WITHOUT_ONSETS = {
    ".alignment.txt": "hold words alone",
    ".item": "are ZeroSpeech items, whose times span three phones",
}


def with_alignments(utterances: list[Utterance], source: Path, files: list[Path]) -> list[Utterance]:
    """`files` are those under `source`, which the user named."""
    aligned = with_textgrids(utterances, files)
    ctms = tuple(path for path in files if "ctm" in path.name.lower().split("."))
    if count := sum(bool(utterance.labels) for utterance in aligned):
        if ctms and count < len(aligned) / 2:
            raise DataError(f"{source}: holds both a CTM and TextGrids for a few recordings. Name the one to use.")
        return aligned
    if ctms:
        lines, stems = ctm.Alignments(ctms), Counter(_tail(utterance.audio)[0] for utterance in utterances)

        def names(utterance: Utterance) -> list[str]:
            stem, speaker = _tail(utterance.audio)[0], utterance.speaker.lower()
            return [f"{speaker}_{stem}", f"{speaker}-{stem}", *[stem, f"lbi-{stem}"] * (stems[stem] == 1)]

        return [replace(u, labels=ctms, read_labels=partial(lines.read, names(u))) for u in utterances]
    for ending, lack in WITHOUT_ONSETS.items():
        if any(path.name.lower().endswith(ending) for path in files):
            raise DataError(f"{source}: {ending} files {lack}, so they give no phone onsets. Give TextGrids or a CTM.")
    if unclear := unmatched(aligned, files):
        raise DataError(unclear[0])
    wanted = utterances[0].audio.with_suffix(".TextGrid").name
    raise DataError(f"{source}: holds no CTM, and no TextGrid for any recording, such as {wanted}.")


def with_textgrids(utterances: list[Utterance], files: list[Path]) -> list[Utterance]:
    """Give each utterance the TextGrid of its name: the one whose folders match best, or that lies in its speaker's."""
    speakers, grids, recordings = {_folded(u.speaker) for u in utterances}, defaultdict(list), Counter[Key]()
    for path in files:
        if path.suffix.lower() == ".textgrid":
            tail = _tail(path)
            for key in {*_endings(tail), *((tail[0], "of", speaker) for speaker in speakers.intersection(tail[1:]))}:
                grids[key].append(path)

    def keys(utterance: Utterance) -> list[Key]:
        """From the surest to the name alone."""
        *longer, name = _endings(_tail(utterance.audio))
        return [*longer, (*name, "of", _folded(utterance.speaker)), name]

    def in_anothers_folder(grid: Path, utterance: Utterance) -> bool:
        named = speakers.intersection(_tail(grid)[1:])
        return _folded(utterance.speaker) not in named and bool(named - set(_tail(utterance.audio)))

    wanted = [keys(utterance) for utterance in utterances]
    recordings.update(key for own in wanted for key in own)
    aligned = []
    for utterance, own in zip(utterances, wanted, strict=True):
        sure = next((key for key in own if recordings[key] == len(grids.get(key, ())) == 1), ())
        if sure and not in_anothers_folder(grids[sure][0], utterance):
            utterance = replace(utterance, labels=(grids[sure][0],), read_labels=read_labels)
        aligned.append(utterance)
    return aligned


def unmatched(utterances: list[Utterance], files: list[Path]) -> list[str]:
    """TextGrids that went to no recording, although one of their name has none."""
    used = {path for utterance in utterances for path in utterance.labels}
    bare = {_tail(utterance.audio)[0] for utterance in utterances if not utterance.labels}
    unused = [path for path in files if bare and path.suffix.lower() == ".textgrid" and path not in used]
    return [f"{path}: its folders do not say whose TextGrid it is" for path in unused if _tail(path)[0] in bare]


def _endings(tail: Key) -> list[Key]:
    """The longest first."""
    return [tail[:length] for length in range(len(tail), 0, -1)]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _tail(path: Path) -> Key:
    return tuple(_folded(path.with_suffix("").as_posix()).split("/")[::-1])


def read_labels(path: Path) -> Tiers:
    tiers, end_s = read_timed_textgrid(path)
    found = {EXTENT: [Interval(0, end_s, "")]}
    for tier, spellings in TIER_NAMES.items():
        # The Montreal Forced Aligner may write "speaker - phones".
        names = [name for name in tiers if name.lower().split(" - ")[-1].strip() in spellings]
        if len(names) > 1:
            raise DataError(f"{path}: has several tiers of {tier} ({', '.join(names)}); split the file by speaker")
        found[tier] = [interval for name in names for interval in tiers.pop(name)]
    return speech_only(tiers | found)
