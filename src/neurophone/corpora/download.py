"""Fetching LibriSpeech (Panayotov et al. 2015, CC BY 4.0), when the user asks for it."""

import hashlib
import shutil
import tarfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from filelock import FileLock

from neurophone.errors import ConfigError, DataError, did_you_mean
from neurophone.progress import Progress, say

MIRROR = "https://www.openslr.org/resources/12"
CHECKSUMS = {  # MD5, as OpenSLR publishes them
    "dev-clean": "42e2234ba48799c1f50f24a7926300a1",
    "dev-other": "c8d0bcc9cca99d4f8b62fcc847357931",
    "test-clean": "32fa31d27d2e1cad72775fee3f4849a9",
    "test-other": "fb5a50374b501bb3bac4815ee91d3135",
    "train-clean-100": "2a93770f6d5c6c964bc36631d331a522",
    "train-clean-360": "c0e676e450a7ff2f54aeade5171606fa",
    "train-other-500": "d1a0fd59409feb2c614ce4d30c387708",
}
ELSEWHERE = {
    "timit": "TIMIT is licensed by the Linguistic Data Consortium, as LDC93S1.",
    "dimex100": "DIMEx100 comes from its makers, Pineda and colleagues at IIMAS, UNAM.",
}
MEGABYTE = 1_000_000


def download(subset: str, folder: Path, mirror: str = MIRROR) -> Path:
    """The subset's folder, which appears only once it is whole."""
    if subset.lower() in ELSEWHERE:
        raise ConfigError(f"{ELSEWHERE[subset.lower()]} It cannot be downloaded from here.")
    if subset not in CHECKSUMS:
        raise ConfigError(f"Choose a subset of LibriSpeech: {', '.join(CHECKSUMS)}.{did_you_mean(subset, CHECKSUMS)}")
    target, work = folder / "LibriSpeech" / subset, folder / ".downloads"
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / f"{subset}.lock"):
        if not target.exists():
            _fetch(f"{mirror.rstrip('/')}/{subset}.tar.gz", archive := work / f"{subset}.tar.gz")
            with archive.open("rb") as file:
                checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
            if checksum != CHECKSUMS[subset]:
                archive.unlink()
                raise DataError(f"{subset} arrived with the wrong checksum, and was deleted. Try again, or a --mirror.")
            say(f"Unpacking {subset}.")
            with tarfile.open(archive) as packed:
                packed.extractall(work / subset, filter="data")
            target.parent.mkdir(exist_ok=True)
            for path in sorted((work / subset / "LibriSpeech").iterdir(), key=Path.is_dir):  # the licence first
                if not (target.parent / path.name).exists():
                    path.rename(target.parent / path.name)
            shutil.rmtree(work / subset)
            archive.unlink()
    return target


def _fetch(url: str, path: Path) -> None:
    """Goes on from what is there already."""
    had = path.stat().st_size if path.exists() else 0
    try:
        with urlopen(Request(url, headers={"Range": f"bytes={had}-"}), timeout=60) as response:
            had *= response.status == 206  # or the server sends all of it again
            progress = Progress("Downloading, in MB", -(-(had + (response.length or 0)) // MEGABYTE), had // MEGABYTE)
            with path.open("ab" if had else "wb") as file:
                while chunk := response.read(MEGABYTE):
                    file.write(chunk)
                    progress.advance()
            if response.length:
                raise ConnectionError("the connection closed early")
    except (URLError, HTTPException, ConnectionError, TimeoutError, ValueError) as error:
        if not (isinstance(error, HTTPError) and error.code == 416 and had):  # which says that nothing is left
            raise DataError(f"{url}: {error}. The same command goes on from where it stopped.") from error
