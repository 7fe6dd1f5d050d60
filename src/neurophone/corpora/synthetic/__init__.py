"""Corpora made on first use: folders of audio and TextGrids, which then go the way of any other."""

from functools import partial
from pathlib import Path

from neurophone.corpora.cache import cached
from neurophone.corpora.synthetic.sentences import write_sentences
from neurophone.corpora.synthetic.sounds import write_sounds
from neurophone.corpora.synthetic.syllables import write_syllables

VERSION = "1"  # raise it when a recipe changes


def synthetic_root(name: str, unit: str) -> Path:
    if name == "sound":
        return cached("synthetic/sound", VERSION, write_sounds)
    write = write_sentences if unit == "sentences" else write_syllables
    return cached(f"synthetic/{name}-{unit}", VERSION, partial(write, name))
