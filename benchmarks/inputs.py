"""What several benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SHARED = Path(os.environ["NEUROPHONE_SHARED"]).resolve() if "NEUROPHONE_SHARED" in os.environ else None
SPEECH = (
    {"data.root": f"{SHARED}/data/librispeech/LibriSpeech", "data.alignments": f"{SHARED}/data/librispeech/alignments"}
    if SHARED
    else {}
)
SPEECH_WORDS = [f"{key}={value}" for key, value in SPEECH.items()]
SPEECH_NAME = "LibriSpeech" if SHARED else "synthetic speech"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """At its peak, and without the files that it maps, which the system drops when it needs the room."""


def run(*words: object, status: int = 0) -> Cost:
    """`neurophone`, as a user starts it."""
    line, started, peak = [sys.executable, "-m", "neurophone", *map(str, words)], time.perf_counter(), 0
    with Path("log").open("w") as log, subprocess.Popen(line, stdout=log, stderr=log) as process:
        facts = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            lines = facts.read_text().splitlines() if facts.exists() else []
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
            time.sleep(0.02)
    if process.returncode != status:
        raise SystemExit(f"{' '.join(line)} exited with {process.returncode}:\n{Path('log').read_text()}")
    return Cost(time.perf_counter() - started, peak / 1e6)
