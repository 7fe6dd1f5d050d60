"""Random windows of running sound, in groups that have a speaker, a clip or nothing in common."""

import numpy as np
from scipy import fft

from neurophone import SAMPLE_RATE_HZ
from neurophone.config.data import WindowsConfig
from neurophone.corpora.corpus import Corpus
from neurophone.errors import DataError
from neurophone.seeds import derive_rng


class Windows:
    """Every audible moment is about equally likely. Recordings shorter than a window are left out, and counted."""

    def __init__(self, corpus: Corpus, utterances: np.ndarray, config: WindowsConfig) -> None:
        self.corpus, self.config = corpus, config
        length = self._length(1 + config.speed_range)
        rows = corpus.utterances.loc[utterances]
        rows = rows[rows["samples"] >= length]
        self.too_short = len(utterances) - len(rows)
        if rows.empty:
            raise DataError(
                f"{corpus.root}: none of {len(utterances):,} recordings is as long as a window, "
                f"{length / SAMPLE_RATE_HZ:.2f} s. Lower data.window_samples."
            )
        if config.max_hours:
            rows = rows.iloc[derive_rng(config.split_seed, "hours").permutation(len(rows))]
            audible = rows["end"] - rows["onset"]
            rows = rows[audible.cumsum() - audible < config.max_hours * 3600 * SAMPLE_RATE_HZ]
        rows = rows.sort_values(["speaker", "name"])
        self.utterances, audible = rows.index.to_numpy(), (rows["end"] - rows["onset"]).to_numpy()
        self.hours = float(audible.sum() / SAMPLE_RATE_HZ / 3600)
        self.first_start = np.minimum(rows["onset"], rows["samples"] - length).to_numpy()
        self.last_start = np.maximum(rows["end"].to_numpy() - length, self.first_start)
        self.edges = np.concatenate([[0], audible.cumsum()])
        # A group's utterances are neighbours, so a group is a range of `edges`.
        self.groups = {
            "speaker": rows["speaker"].factorize()[0],
            "clip": np.arange(len(rows)),
            "corpus": np.zeros(len(rows)),
        }[config.group_by]

    def draw(self, rng: np.random.Generator, groups: int) -> np.ndarray:
        """[groups, windows, samples]"""
        return np.stack([self._draw_group(rng) for _ in range(groups)])

    def _length(self, speed: float) -> int:
        samples = self.config.window_samples
        return samples if speed == 1 else fft.next_fast_len(round(samples * speed))

    def _draw_group(self, rng: np.random.Generator) -> np.ndarray:
        config = self.config
        group = self.groups[self.edges.searchsorted(rng.integers(self.edges[-1]), "right") - 1]
        low, high = (self.edges[self.groups.searchsorted(group, side)] for side in ("left", "right"))
        rows = self.edges.searchsorted(rng.integers(low, high, config.group_size), "right") - 1
        starts = rng.integers(self.first_start[rows], self.last_start[rows], endpoint=True)
        length = self._length(1 + config.speed_range * rng.uniform(-1, 1))
        cuts = zip(self.utterances[rows], starts, starts + length, strict=True)
        windows = np.stack([self.corpus.waveform(*cut) for cut in cuts])
        if length == config.window_samples:
            return windows
        return fft.irfft(fft.rfft(windows, norm="forward"), config.window_samples, norm="forward")
