import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurophone.analyses.decoder import fit_decoder
from neurophone.analyses.decoding import decode
from neurophone.analyses.epochs import Epochs, hear_epochs, sequence_epochs
from neurophone.analyses.peak_accuracy import estimate_held_out_peak
from neurophone.analyses.tokens import TRAIN_ONLY, choose_tokens, lags_ms
from neurophone.config.analyses import DecodingConfig
from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import open_corpus
from neurophone.corpora.split import split
from neurophone.errors import DataError
from neurophone.models.logmel import LogMel
from neurophone.stats.intervals import jackknife, share_interval
from tests.corpora import write_tone_corpus

SHORT = {"first_lag_ms": -100, "last_lag_ms": 200}


@given(st.integers(0, 1000), st.integers(3, 8), st.sampled_from([0.01, 1.0, 10.0]))
def test_the_decoder_finds_scikit_learns_solution(seed, classes, c):
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, 600, p=rng.dirichlet([5] * classes))
    x = (rng.normal(size=(classes, 12))[y] * 0.4 + rng.normal(size=(600, 12))) @ rng.normal(size=(12, 12))
    x = np.column_stack([x * 10.0 ** rng.integers(-3, 3, 12) + 3, np.full(600, 0.7), x[:, 0]])  # constant, and repeated
    theirs = make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / c, tol=1e-9, max_iter=5000)).fit(x, y)
    x32 = torch.tensor(x).float()
    ours = fit_decoder(x32, torch.tensor(y), c)
    p = (x32 @ ours.weight.T + ours.bias).softmax(1).numpy()
    assert np.abs(p - theirs.predict_proba(x)).sum(1).mean() < 0.02
    assert (ours.predict(x32).numpy() == theirs.predict(x)).mean() > 0.98


def test_a_label_absent_from_training_is_never_predicted():
    x, y = torch.tensor([[0.0], [0.1], [5.0], [5.1]]), torch.tensor([2, 2, 7, 7])
    assert fit_decoder(x, y).predict(torch.tensor([[-9.0], [9.0]])).tolist() == [2, 7]
    assert fit_decoder(x, y * 0 + 4).predict(x).tolist() == [4] * 4


def test_tones_are_decodable_exactly_while_they_sound(tones):
    data, config = CorpusConfig(str(tones)), DecodingConfig(**SHORT)
    corpus, lags = open_corpus(data), lags_ms(config)
    tokens = choose_tokens(corpus, data, (), config)
    heard = decode(next(hear_epochs(LogMel(), ["logmel"], corpus, tokens, lags)), tokens)["decoding"].set_index(
        "lag_ms"
    )
    # The frame at a lag is centred 5 ms later, and its window reaches 12.5 ms to each side.
    assert heard.loc[0:70, "accuracy"].min() > 0.97
    assert heard.drop(range(-10, 81, 10))["accuracy"].max() < 0.3
    oracle = decode(sequence_epochs(corpus, tokens, lags), tokens)["decoding"]
    assert oracle.loc[oracle["accuracy"] == 1, "lag_ms"].tolist() == list(range(0, 80, 10))


def test_shuffled_labels_decode_at_the_majority_class():
    rng = np.random.default_rng(0)
    labels, units = rng.choice(list("abcd"), 6000, p=[0.4, 0.3, 0.2, 0.1]), np.arange(6000) % 10
    tokens = pd.DataFrame({"label": labels, "unit": units, "fold": np.where(units < 5, 0, TRAIN_ONLY)})
    table = decode(Epochs.from_array(rng.normal(size=(6000, 4, 3)), np.arange(3)), tokens)["decoding"]
    assert table["majority"].tolist() == [(labels[units < 5] == "a").mean()] * 3
    np.testing.assert_allclose(table["accuracy"], table["majority"], atol=0.01)
    np.testing.assert_allclose(table["balanced_accuracy"], 0.25, atol=0.01)


def test_who_is_scored(tones):
    data = CorpusConfig(str(tones))
    corpus = open_corpus(data)
    parts = split(corpus.utterances, data).groupby("part")["unit"].agg(set)

    def sides(speakers, heard):
        tokens = choose_tokens(corpus, data, heard, DecodingConfig(speakers=speakers, **SHORT))
        assert (tokens.groupby("unit")["fold"].nunique() == 1).all()
        assert tokens["start_s"].between(0.1, 3.0).all()
        scored = tokens["fold"] != TRAIN_ONLY
        return set(tokens["unit"][scored]), set(tokens["unit"][~scored]), "never" not in tokens["scored"][0]

    train, validation, test = parts["train"], parts["validation"], parts["test"]
    assert sides("validation", train) == (validation, train, False)
    assert sides("test", train) == (test, train | validation, False)
    assert sides("held_out", ()) == sides("all", train) == (validation | test, train, False)
    assert sides("all", ()) == (train | validation | test, set(), False)
    assert sides("test", {min(test)})[0] == test - {min(test)}
    assert sides("test", train | validation | test) == (test, train | validation, True)


def test_lags_longer_than_the_recordings_are_refused(tones):
    data = CorpusConfig(str(tones))
    with pytest.raises(DataError, match="too few phones"):
        choose_tokens(open_corpus(data), data, (), DecodingConfig(first_lag_ms=-2000, last_lag_ms=2000))


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.random.default_rng(0).normal(size=5)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife(lambda kept: values[kept].mean(), 5)[1:] == pytest.approx(tuple(expected))


def test_intervals_cover_with_five_speakers():
    rng = np.random.default_rng(0)
    totals = rng.integers(800, 2000, 5)
    _, low, high = share_interval(rng.binomial(totals[:, None], rng.normal(0.4, 0.04, (5, 4000))), totals)
    assert 0.93 < ((low < 0.4) & (high > 0.4)).mean() < 0.97


def test_a_speaker_is_heard_if_any_of_their_recordings_was(tones):
    data = CorpusConfig(str(tones))
    corpus = open_corpus(data)
    tokens = choose_tokens(corpus, data, [f"s{n}/u0.wav" for n in range(8)], DecodingConfig(**SHORT))
    assert tokens["scored"][0] == "test speakers that the model heard in training"


def test_a_missing_test_part_is_not_made_of_validation_speakers(tones):
    data = CorpusConfig(str(tones), test_speakers=0)
    corpus = open_corpus(data)
    validation = set(split(corpus.utterances, data).query("part == 'validation'")["unit"])
    scored = [choose_tokens(corpus, data, (), DecodingConfig(speakers=who, **SHORT)) for who in ("validation", "test")]
    first, second = (set(tokens.query("fold >= 0")["unit"]) for tokens in scored)
    assert first == validation
    assert not second & validation


def test_sentences_that_every_speaker_reads_are_not_decoded(shared):
    corpus = open_corpus(data := CorpusConfig(str(shared / "data/timit")))
    names = corpus.utterances["name"][choose_tokens(corpus, data, (), DecodingConfig(**SHORT))["utterance"]]
    assert set(names.str.extract("/(S.)")[0]) == {"SI", "SX"}


def test_a_few_scored_speakers_keep_a_fifth_of_the_tokens(tmp_path):
    root = write_tone_corpus(tmp_path, speakers=40, utterances=6, phones=12)
    corpus = open_corpus(data := CorpusConfig(str(root), test_speakers=2))
    tokens = choose_tokens(corpus, data, (), DecodingConfig(first_lag_ms=0, last_lag_ms=0, max_tokens=480))
    assert (len(tokens), (tokens["fold"] != TRAIN_ONLY).sum()) == (480, 96)


def test_the_held_out_peak_of_noise_is_chance_and_that_of_a_signal_its_height():
    rng, cells = np.random.default_rng(0), pd.MultiIndex.from_product([range(20), ["a", "b"], range(30)])

    def peak(chances):
        counts = pd.DataFrame({"tokens": 500, "correct": rng.binomial(500, np.tile(chances, 20))}, cells)
        return estimate_held_out_peak(counts.reset_index(names=["speaker", "layer", "lag_ms"]))

    value, low, high = np.array([peak([0.1] * 60) for _ in range(150)]).T
    assert value.mean() == pytest.approx(0.1, abs=0.002)  # the maximum is 0.107
    assert ((low < 0.1) & (high > 0.1)).mean() > 0.9
    assert peak([0.1] * 40 + [0.5] + [0.1] * 19).value == pytest.approx(0.5, abs=0.03)
