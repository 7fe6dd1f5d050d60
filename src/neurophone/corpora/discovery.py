"""Reading a corpus's kind from its layout."""

import os
from collections.abc import Callable
from pathlib import Path

from neurophone.config.plugins import load_python, python_file
from neurophone.corpora import dimex100, folder, librispeech, timit
from neurophone.corpora.alignments import unmatched, with_alignments, with_textgrids
from neurophone.corpora.utterance import AUDIO_SUFFIXES, Utterance, is_audio
from neurophone.errors import DataError

MAX_FILES = 5_000_000

READERS: dict[str, Callable[[list[Path]], list[Utterance]]] = {
    "dimex100": dimex100.find,
    "timit": timit.find,
    "librispeech": librispeech.find,
    "folder": folder.find,
}
"""Tried in turn. A reader gives nothing for a layout that is not its own."""


def discover(
    root: Path, alignments: Path | None = None, reader: str | None = None
) -> tuple[str, list[Utterance], list[str]]:
    """The corpus's kind, its utterances by name, and the files that belong to none of them."""
    files = list_files(root)
    readers = {python_file(reader).stem: load_python(reader)} if reader else READERS
    kind, utterances = next(((kind, found) for kind, find in readers.items() if (found := find(files))), ("", []))
    if reader and not utterances:
        raise DataError(f"{root}: {reader} finds no utterance among its {len(files):,} files.")
    if not utterances:
        suffixes = " ".join(sorted(AUDIO_SUFFIXES))
        raise DataError(f"{root}: holds no audio. None of its {len(files):,} files ends in one of {suffixes}.")
    bare = [Utterance(u.name, u.speaker, u.audio) for u in utterances]
    grids = list_files(alignments) if alignments else files
    if alignments:
        utterances = with_alignments(bare, alignments, grids)
    elif not any(utterance.labels for utterance in utterances):
        utterances = with_textgrids(bare, files)
    known = {utterance.audio.name.lower().split(".")[0] for utterance in utterances}
    strays = [path for path in files if is_audio(path) and path.name.lower().split(".")[0] not in known]
    problems = [f"{path}: is not part of {kind}" for path in strays] + unmatched(utterances, grids)
    return kind, sorted(utterances, key=lambda u: u.name), problems


def list_files(root: Path) -> list[Path]:
    """Through symbolic links, but without hidden files, such as the `._*` that macOS leaves, or our run folders."""

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename}: cannot be listed ({error.strerror}).")

    if root.is_file():
        return [root]
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if "summary.json" in names and ".lock" in names:
            visited.add(real)
        folders[:] = [] if real in visited else sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        if real not in visited:
            files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        visited.add(real)
        if len(files) > MAX_FILES:
            raise DataError(f"{root}: holds more than {MAX_FILES:,} files. Is it the corpus's own folder?")
    return files
