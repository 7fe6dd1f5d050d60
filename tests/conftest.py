import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.corpora import write_tone_corpus

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """One cache for all workers, and nothing in the user's home."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    for name in ("NEUROPHONE_CACHE", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        os.environ[name] = str(base / name.lower())


@pytest.fixture(scope="session")
def shared():
    """The folder with real recordings in data/ and other programs' answers in reference/."""
    if not (folder := os.environ.get("NEUROPHONE_SHARED")):
        pytest.skip("NEUROPHONE_SHARED is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return write_tone_corpus(tmp_path_factory.mktemp("tones"))
