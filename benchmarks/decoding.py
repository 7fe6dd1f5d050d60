"""Decoding with generalization, on simulated frames: its speed against MNE, and its memory at the paper's scale."""

import multiprocessing
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import torch
from mne.decoding import GeneralizingEstimator, SlidingEstimator
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.inputs import SPEECH, SPEECH_NAME, SPEECH_WORDS, run
from benchmarks.race import Row, agree, race, seconds
from neurophone.analyses.epochs import Epochs, hear_epochs
from neurophone.analyses.generalization import generalize
from neurophone.analyses.tokens import TRAIN_ONLY, choose_tokens, lags_ms
from neurophone.config.analyses import DecodingConfig
from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import open_corpus
from neurophone.models.logmel import LogMel
from neurophone.workflows.hardware import tuned

PHONES, SPEAKERS, FRAMES_PER_PHONE = 39, 40, 10
LAGS = np.arange(-60, 61)


def simulate(count: int, width: int) -> tuple[Epochs, pd.DataFrame]:
    """Phones of unequal frequency leave fading traces in correlated noise. A quarter of the speakers are scored."""
    rng = np.random.default_rng(0)
    labels = rng.choice(PHONES, count, p=(shares := 1 / np.arange(3, PHONES + 3)) / shares.sum())
    codes = rng.normal(size=(PHONES, width)) * 3 / width**0.5
    mixing = rng.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.5
    frames = torch.empty(count * FRAMES_PER_PHONE, width)
    for start in range(0, count, 1000):  # in pieces, so that making them takes no memory to speak of
        signal = lfilter([0.3], [1, -0.7], codes[labels[start : start + 1000].repeat(FRAMES_PER_PHONE)], axis=0)
        first = start * FRAMES_PER_PHONE
        frames[first : first + len(signal)] = torch.from_numpy((signal + rng.normal(size=signal.shape)) @ mixing)
    kept = np.arange(7, count - 7)
    units = kept * SPEAKERS // count
    tokens = pd.DataFrame({"label": labels[kept], "unit": units, "fold": np.where(units % 4, TRAIN_ONLY, 0)})
    return Epochs(frames, torch.from_numpy(kept[:, None] * FRAMES_PER_PHONE + LAGS), 10 * LAGS), tokens


def generalization(device: torch.device, rounds: int) -> Iterator[Row]:
    """About one position's share of an hour of speech, 128 wide. Every sixth lag, or MNE takes a quarter of an hour."""
    epochs, tokens = simulate(10_000, 128)
    epochs = Epochs(epochs.frames, epochs.index[:, ::6].contiguous(), epochs.lags_ms[::6])
    data, labels, test = epochs.frames[epochs.index].mT.numpy(), tokens["label"].to_numpy(), tokens["fold"] == 0
    epochs = Epochs(epochs.frames.to(device), epochs.index.to(device), epochs.lags_ms)
    sides, results = [(data[rows], labels[rows]) for rows in (~test, test)], {}

    c_by_lag = generalize(epochs, tokens)["generalization"].groupby("train_lag_ms")["c"].first().to_numpy()

    def run_ours() -> None:
        results["ours"] = generalize(epochs, tokens)["generalization"]["accuracy"].to_numpy()

    def run_mne() -> None:
        (train_data, train_labels), scores = sides[0], []
        for lag_index, c in enumerate(c_by_lag):
            estimator = GeneralizingEstimator(_build_pipeline(c), verbose=False)
            scores.append(estimator.fit(train_data[:, :, [lag_index]], train_labels).score(*sides[1]))
        results["mne"] = np.ravel(scores)

    times = race(run_ours, run_mne, rounds)
    agreement = agree("accuracy", np.ptp(list(results.values()), 0).max(), 0.005)
    yield Row("Generalization with selection of c, against MNE given the selected c", *times, agreement)


def _build_pipeline(c: float) -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / c, max_iter=1000))


def logmel(device: torch.device, rounds: int) -> Iterator[Row]:
    """The whole command, against MNE's fitting alone, on the same epochs. MNE's is scaled from every sixth lag."""
    data, config = CorpusConfig(*SPEECH.values()), DecodingConfig()
    tokens = choose_tokens(corpus := open_corpus(data), data, (), config)
    epochs = next(hear_epochs(LogMel(), ["logmel"], corpus, tokens, lags_ms(config)))
    x, labels, test = epochs.frames[epochs.index[:, ::6]].mT.numpy(), tokens["label"].to_numpy(str), tokens["fold"] == 0
    decoder, costs = SlidingEstimator(_build_pipeline(1.0), verbose=False), []
    training = x[~test], labels[~test]

    def ours() -> None:
        costs.append(
            run(
                "evaluate",
                "decoding",
                "model=logmel",
                "controls=[]",
                "c=1",
                *SPEECH_WORDS,
                f"output=logmel{len(costs)}",
            )
        )

    sides = race(ours, lambda: decoder.fit(*training), rounds)
    sides[0].gigabytes = costs[0].gigabytes
    sides[1].scaled(len(epochs.lags_ms) / x.shape[2])
    apart = np.abs(
        pd.read_csv("logmel0/tables/decoding.csv")["accuracy"][::6] - decoder.score(x[test], labels[test])
    ).max()
    yield Row(f"evaluate decoding model=logmel on {SPEECH_NAME}, against MNE", *sides, agree("accuracy", apart, 0.005))


@tuned()
def _at_scale() -> tuple[float, float]:
    epochs, tokens = simulate(round(5.4 * 3600 * 100 / FRAMES_PER_PHONE), 512)
    taken = seconds(lambda: generalize(epochs, tokens[::4]))  # as many tokens as p1, the commonest position, has
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def memory(device: torch.device, rounds: int) -> Iterator[str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        taken, gigabytes = fresh.submit(_at_scale).result()
    yield f"Generalization of one position in 5.4 h of frames, 512 wide, on the CPU: {gigabytes:.1f} GB, {taken:.0f} s."
