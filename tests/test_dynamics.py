import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import mne
import numpy as np
import pandas as pd
import pytest
import torch
from mne.decoding import GeneralizingEstimator
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurophone.acoustics.textgrid import Interval, read_textgrid, write_textgrid
from neurophone.analyses.contours import measure_threshold_contour, measure_window
from neurophone.analyses.decoding import decode
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.generalization import generalize, generalize_positions, measure_contours, transfer
from neurophone.analyses.positions import by_position
from neurophone.analyses.threads import decoder_map
from neurophone.analyses.tokens import TRAIN_ONLY
from neurophone.config.commands import study_config
from neurophone.corpora.features import feature_of
from neurophone.errors import ConfigError, DataError
from neurophone.reporting.generalization import plots
from neurophone.stats.clusters import find_clusters
from neurophone.workflows.study import study
from tests.corpora import write_tone_corpus
from tests.runs import evaluate_now, tiny, train_tiny

LAGS = np.arange(-100, 201, 10)
SHORT = ["first_lag_ms=-100", "last_lag_ms=200", "lag_step_ms=20"]


def tokens_of(count=2400, seed=0):
    labels, units = np.random.default_rng(seed).integers(4, size=count), np.arange(count) % 12
    folds, position = np.where(units < 6, 0, TRAIN_ONLY), np.arange(count) // 12 % 4 + 1
    return pd.DataFrame({"label": labels, "unit": units.astype(str), "fold": folds, "position": position})


def planted(tokens, start_ms, end_ms, moving, seed=0, strength=4.0):
    """Labels are present from start to end inclusive, in the same channels throughout or in new ones at each lag."""
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(len(tokens), 8, len(LAGS)))
    starts, ends = (np.broadcast_to(ms, len(tokens)) for ms in (start_ms, end_ms))
    for lag, ms in enumerate(LAGS):
        present = np.flatnonzero((starts <= ms) & (ms <= ends))
        data[present, tokens["label"].to_numpy()[present] + (4 * (lag % 2) if moving else 0), lag] += strength
    return Epochs.from_array(data, LAGS)


def matrix(tables):
    cells = tables["generalization"]
    return (cells["accuracy"] - cells["majority"]).to_numpy().reshape(len(LAGS), -1)


def test_a_static_code_is_a_square():
    tokens = tokens_of()
    excess = matrix(generalize(planted(tokens, 0, 90, moving=False), tokens))
    inside = (LAGS >= 0) & (LAGS <= 90)
    assert (excess[np.ix_(inside, inside)] > 0.7).all()
    assert np.abs(excess[:, ~inside]).max() < 0.06
    assert measure_threshold_contour(excess, LAGS, excess.max() / 2)[:3] == pytest.approx((-5, 95, 100), abs=1)


def test_a_moving_code_is_a_diagonal():
    tokens, rng = tokens_of(), np.random.default_rng(0)
    data, inside = rng.normal(size=(len(tokens), 40, len(LAGS))), np.flatnonzero((LAGS >= -20) & (LAGS <= 70))
    for place, lag in enumerate(inside):
        data[tokens.index, 4 * place + tokens["label"], lag] += 4
    excess = matrix(generalize(Epochs.from_array(data, LAGS), tokens))
    assert np.argwhere(excess > 0.5).tolist() == [[lag, lag] for lag in inside]
    assert measure_threshold_contour(excess, LAGS, excess.max() / 2)[:3] == pytest.approx((-25, 75, 10), abs=2)


def test_accuracies_are_mnes_also_across_folds():
    tokens = tokens_of(3000).assign(fold=lambda t: t["unit"].astype(int) % 2)
    epochs = planted(tokens, 0, 90, moving=True, strength=1)
    data, labels, lags = epochs.frames.view(3000, -1, 8).mT.numpy()[:, :, ::5], tokens["label"].to_numpy(), LAGS[::5]
    estimator = GeneralizingEstimator(make_pipeline(StandardScaler(), LogisticRegression(tol=1e-6)), verbose=False)
    halves = [(tokens["fold"] == fold).to_numpy() for fold in (0, 1)]
    theirs = np.mean([estimator.fit(data[~test], labels[~test]).score(data[test], labels[test]) for test in halves], 0)
    ours = generalize(Epochs.from_array(data, lags), tokens, 1.0)["generalization"]["accuracy"]
    np.testing.assert_allclose(ours, theirs.ravel(), atol=0.005)
    np.testing.assert_allclose(decode(Epochs.from_array(data, lags), tokens, 1.0)["decoding"]["accuracy"], ours[::8])


def test_transfer_finds_which_groups_share_a_code():
    tokens = tokens_of()
    rotated = tokens.assign(label=(tokens["label"] + (tokens["position"] == 3)) % 4)  # p3 has a code of its own
    table = transfer(planted(rotated, 0, 90, moving=False), by_position(tokens, [1, 2, 3], True), [12])
    works = table.pivot_table("accuracy", "train_group", "test_group") > 0.9
    assert works.to_numpy().tolist() == [[True, True, False], [True, True, False], [False, False, True]]


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_decoders_side_by_side_give_what_one_core_gives(two_cores):
    tokens = tokens_of()
    epochs, groups = planted(tokens, 0, 90, moving=True, strength=1.0), by_position(tokens, [1, 2], True)

    def tables():
        return decode(epochs, tokens) | generalize(epochs, tokens) | {"transfer": transfer(epochs, groups, [3, 12])}

    side_by_side = tables()
    torch.set_num_threads(1)
    for name, table in tables().items():
        pd.testing.assert_frame_equal(side_by_side[name], table, check_exact=True)


def test_only_small_decoders_take_a_core_each(two_cores):
    frames, both = torch.zeros(1, 256), threading.Barrier(2, timeout=60)

    def meet(job):
        both.wait()
        return torch.get_num_threads()

    assert list(decoder_map(frames, 3000)(meet, range(4))) == [1] * 4
    assert list(decoder_map(frames, 200_000)(lambda job: torch.get_num_threads(), range(2))) == [2, 2]


def test_a_failed_decoder_stops_the_rest_and_gives_the_cores_back(two_cores):
    begun = []

    def fail(job):
        begun.append(job)
        time.sleep(0.05)
        raise DataError(f"lag {job}")

    with pytest.raises(DataError, match="lag 0"):
        list(decoder_map(torch.zeros(1, 256), 3000)(fail, range(1000)))
    assert len(begun) < 1000
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


@pytest.mark.parametrize("models", [1, 2, 3, 5])
def test_the_figures_of_generalization_cut_off_no_label(models):
    tokens = tokens_of()
    epochs, groups = planted(tokens, 0, 90, moving=False), by_position(tokens, [1, 2], True)
    contexts = dict(zip(["fricative–fricative", "approximant–approximant"], groups.values(), strict=True))
    replicates, matrices = measure_contours(epochs, tokens, [1, 2])
    cells = generalize_positions(epochs, groups)["generalization"].assign(
        discriminability=np.ravel([*matrices.values()])
    )
    tables = [cells, replicates, transfer(epochs, contexts, [12])]
    keys = {"model": "cpc", "contours": "half_peak", "across": "context"}
    drawn = plots(*(pd.concat(table.assign(curve=f"cpc lstm{n}", **keys) for n in range(models)) for table in tables))
    assert len(drawn) == 3
    for plot in drawn:
        plot.figure.suptitle("Synthetic data", fontsize=8)
        plot.figure.draw_without_rendering()
        plot.figure.set_layout_engine("none")
        assert all(plot.figure.bbox_inches.contains(*corner) for corner in plot.figure.get_tightbbox().corners()), (
            plot.name
        )


def test_positions_get_equal_tokens():
    tokens = tokens_of().query("position == 1 or index < 800")
    assert {len(rows) for rows in by_position(tokens, [1, 2], False).values()} == {600, 204}
    assert {len(rows) for rows in by_position(tokens, [1, 2], True).values()} == {204}


def test_a_window_that_runs_past_the_lags_has_no_end():
    assert np.isnan(measure_window(np.array([0, 0.4, 0.3]), np.arange(3))[1])
    assert measure_window(np.array([0, 0.4, 0.3]), np.arange(3))[0] == pytest.approx(0.5)


def test_find_clusters_matches_mne():
    values = np.random.default_rng(0).normal(size=(8, 30)) + 1.5 * (np.abs(np.arange(30) - 15) < 4)
    flipped_t = stats.ttest_1samp(np.array(list(product([1, -1], repeat=8)))[:, :, None] * values, 0, axis=1).statistic
    actual = find_clusters(flipped_t, flipped_t > stats.t.ppf(0.95, 7)).clusters
    t, clusters, p, _ = mne.stats.permutation_cluster_1samp_test(values, tail=1, n_permutations=256, verbose=False)
    np.testing.assert_allclose(actual["mass"], [t[cluster].sum() for cluster in clusters])
    np.testing.assert_allclose(actual["p"], p, atol=1.01 / 256)


@pytest.mark.parametrize(
    ("labels", "features"),
    [
        ("sh ʃ S", ("voiceless", "fricative", "palatal")),
        ("ng ŋ N", ("voiced", "nasal", "velar")),
        ("t tʰ t̪", ("voiceless", "stop", "alveolar")),
        ("jh dʒ dZ", ("voiced", "affricate", "palatal")),
        ("aa ɑː a", ("voiced", "vowel", None)),
        ("?? zz", (None, None, None)),
    ],
)
def test_features_in_each_alphabet(labels, features):
    for label in labels.split():
        assert tuple(feature_of(label, name) for name in ("voicing", "manner", "place")) == features


def test_other_targets_and_every_layer(tmp_path, tones):
    corpus = write_tone_corpus(tmp_path / "corpus")
    for path in corpus.rglob("*.TextGrid"):
        pitch = [
            Interval(a, b, "low" if label in "bts" else "high") for a, b, label, _ in read_textgrid(path)["phones"]
        ]
        write_textgrid(path, read_textgrid(path) | {"pitch": pitch}, 3.2)
    for target in ("manner", "pitch"):
        folder = evaluate_now(
            "decoding", tmp_path / target, "model=logmel", f"data.root={corpus}", f"target={target}", *SHORT
        )
        table = folder.read_table("decoding").query("model == 'logmel'").set_index("lag_ms")
        assert (table["accuracy"][40], table["majority"][40]) == pytest.approx((1, 0.5), abs=0.08)
    with pytest.raises(ConfigError, match="Did you mean pitch"):
        evaluate_now("decoding", tmp_path / "x", "model=logmel", f"data.root={corpus}", "target=pich")


def test_meg_epochs_go_through_the_same_analyses(tmp_path):
    tokens = tokens_of(400)
    data = planted(tokens, 0, 90, moving=False).frames.view(400, -1, 8).mT.numpy() * 1e-13
    info = mne.create_info(9, 100, ["mag"] * 8 + ["stim"])
    trigger = np.broadcast_to(tokens["label"].to_numpy()[:, None, None], (400, 1, len(LAGS)))  # would give labels away
    metadata = pd.DataFrame({"Phone": tokens["label"], "position": tokens["position"] % 2 + 1})
    epochs = mne.EpochsArray(np.concatenate([data, trigger], 1), info, tmin=-0.1, metadata=metadata, verbose=False)
    epochs.save(path := tmp_path / "s-epo.fif", verbose=False)
    table = evaluate_now("decoding", tmp_path / "a", f"epochs={path}").read_table("decoding")
    assert table.loc[table["accuracy"] > 0.5, "lag_ms"].tolist() == list(range(0, 91, 10))
    folder = evaluate_now("generalization", tmp_path / "b", f"epochs={path}", "positions=[1,2]")
    assert folder.read_summary()["headline"]["generalization/evolution"] == pytest.approx(1, abs=0.05)
    assert folder.read_table("contours").set_index("measure")["value"]["evolution"] == pytest.approx(1, abs=0.05)
    with pytest.raises(DataError, match="no column manner"):
        evaluate_now("decoding", tmp_path / "c", f"epochs={path}", "target=manner")


def test_the_study_matches_its_conditions_and_trusts_no_collapsed_model(tmp_path, tones):
    words = [word for word in tiny("cpc", tmp_path / "study", tones) if "callbacks.decoding" not in word]
    words += [f"audio.root={tones}/s0", "seeds=1", "parallel=1", "analysis.positions=[1,2]"]
    folder = study(study_config("dynamics", words + [f"analysis.{word}" for word in SHORT]))
    runs = [type(folder)(folder.path / "runs" / name).read_summary() for name in ("speech-1", "audio-1")]
    assert (
        len(
            {
                (
                    run["sections"]["train"]["step"],
                    run["setup"]["parameters"],
                    run["data"]["training data"]["training_hours"],
                )
                for run in runs
            }
        )
        == 1
    )
    decoding = folder.read_table("decoding")
    assert set(decoding["model"]) == {"speech", "audio", "untrained", "logmel", "logmel_context", "sequence"}
    assert decoding["tokens"].nunique() == 1
    assert folder.read_table("claims")["verdict"].str.endswith("did not learn").all()
    persistence = folder.read_table("measures").set_index(["curve", "measure"])["value"]["log-mel", "persistence_ms"]
    assert persistence == pytest.approx(80, abs=12)
    layers = evaluate_now(
        "decoding", tmp_path / "all", f"model={folder.path}/runs/speech-1", "layer=all", "controls=[]", *SHORT
    )
    assert layers.read_table("decoding")["layer"].nunique() == 7


def test_a_model_of_another_corpus_is_scored_on_the_same_speakers_as_any(tmp_path, tones):
    speech = write_tone_corpus(tmp_path / "speech", speakers=20, utterances=1)
    run = train_tiny("cpc", tmp_path / "run", tones / "s0", "data.test_speakers=0", "callbacks=null")
    words = [f"data.root={speech}", "speakers=held_out", "first_lag_ms=0", "last_lag_ms=0", "controls=[]"]
    folders = [
        evaluate_now("decoding", tmp_path / str(n), f"model={m}", *words) for n, m in enumerate([run.path, "logmel"])
    ]
    ours, usual = (folder.read_table("decoding_speakers")["speaker"].tolist() for folder in folders)
    assert (ours, len(ours)) == (usual, 8)
