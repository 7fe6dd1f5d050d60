"""A corpus of your own: neurophone corpus PATH --reader py:examples/lab_files.py:find

This one is flat, with SPEAKER_SENTENCE.wav and an HTK label file beside it.
"""

from neurophone.corpora.phones import speech_only
from neurophone.corpora.utterance import Utterance, is_audio, read_segments


def read_labels(path):
    return speech_only({"phones": read_segments(path, units_per_s=1e7, encoding="utf-8"), "words": []})


def find(files):
    return [
        Utterance(path.stem, path.stem.split("_")[0], path, (path.with_suffix(".lab"),), read_labels)
        for path in files
        if is_audio(path)
    ]
