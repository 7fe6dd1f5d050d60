"""A corpus's audio, decoded once into a file that later starts map into memory."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurophone.acoustics.audio import read_audio, resample
from neurophone.corpora.utterance import Utterance
from neurophone.errors import DataError
from neurophone.progress import Progress

AUDIBLE = 0.01  # of the peak: what is quieter at either end of a recording is padding
FILES_AT_ONCE = 8


def store_audio(utterances: list[Utterance], folder: Path) -> None:
    """Write all samples as one 16-bit file, and an index of the utterances that could be read."""
    rows, problems, offset, content = [], [], 0, blake2b(digest_size=8)
    progress = Progress("Decoding audio", len(utterances))
    with (folder / "samples.int16").open("wb") as file, ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        for first in range(0, len(utterances), FILES_AT_ONCE):
            some = utterances[first : first + FILES_AT_ONCE]
            for source, decoded in enumerate(pool.map(_decode, some), first):
                progress.advance()
                if isinstance(decoded, DataError):
                    problems.append(str(decoded))
                    continue
                samples, gain, onset, end = decoded
                file.write(samples.data)
                content.update(samples.data)
                rows.append((source, offset, len(samples), gain, onset, end))
                offset += len(samples)
    types = {"source": int, "offset": int, "samples": int, "gain": float, "onset": int, "end": int}
    columns: dict[str, Any] = dict(pd.DataFrame(rows, columns=list(types)).astype(types))
    np.savez(folder / "table.npz", **columns)
    (folder / "index.json").write_text(json.dumps({"problems": problems}))
    (folder / "fingerprint").write_text(content.hexdigest())


def _decode(utterance: Utterance) -> tuple[np.ndarray, float, int, int] | DataError:
    try:
        samples = resample(*read_audio(utterance.audio))
    except DataError as error:
        return error
    # A gain that is a power of two keeps 16-bit sources exact, and gives all others the whole range.
    peak = max(samples.max() * 32768 / 32767, -samples.min(), 1e-20)
    gain = 2.0 ** np.ceil(np.log2(float(peak))) / 32768
    audible = np.abs(samples) >= AUDIBLE * peak
    onset, end = int(audible.argmax()), len(samples) - int(audible[::-1].argmax())
    return (samples / gain).round().clip(-32768, 32767).astype("<i2"), float(gain), onset, end


def load_index(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """The utterances that were stored, and the problems met on the way."""
    with np.load(folder / "table.npz", allow_pickle=False) as arrays:
        return pd.DataFrame(dict(arrays)), json.loads((folder / "index.json").read_text())["problems"]
