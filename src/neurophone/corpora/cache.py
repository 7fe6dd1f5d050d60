"""Folders that are built once, however many processes ask for them, and rebuilt when their sources change."""

import os
import shutil
from collections.abc import Callable, Iterable
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("NEUROPHONE_CACHE") or user_cache_path("neurophone")).absolute()


def digest(parts: Iterable[object]) -> str:
    hashed = blake2b(digest_size=8)
    for part in parts:
        hashed.update(repr(part).encode())
    return hashed.hexdigest()


def stamp(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does. The change time catches an edit that restored the modification time."""
    try:
        status = path.stat()
    except OSError as error:  # such as a dangling link, which the reader will report
        return str(path), error.errno
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cached(name: str, version: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this version. Other versions of the same name are deleted."""
    home = cache_root() / name
    folder = home / version
    if not folder.is_dir():
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not folder.is_dir():
                for stale in [path for path in home.iterdir() if path.is_dir()]:
                    shutil.rmtree(stale, ignore_errors=True)
                (partial := home / "partial").mkdir()
                build(partial)
                partial.rename(folder)
    return folder
