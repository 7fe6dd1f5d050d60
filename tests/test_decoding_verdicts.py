"""Chance, the default penalty, and the sentences of `evaluate decoding`."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration.decoding import simulate_balanced, simulate_drift
from neurophone.analyses.decoding import adjust_cluster_p_values, decode
from neurophone.analyses.epochs import Epochs
from neurophone.reporting.decoding import summarize_decoding
from tests.planted import PlantedCode, simulate_epochs, simulate_tokens
from tests.runs import evaluate_now

LAGS_MS = np.arange(-40, 101, 20)


def decode_recording(data, labels):
    tokens = pd.DataFrame({"label": labels, "unit": np.arange(600) // 60}).assign(fold=lambda rows: rows["unit"] % 5)
    return decode(Epochs.from_array(data, np.arange(21)), tokens)["decoding"]


def describe_decoding(tokens):
    epochs = simulate_epochs(PlantedCode(0, 60), tokens, LAGS_MS, np.random.default_rng(0))
    keys = {"model": "cpc", "layer": "lstm", "target": "phone", "lookahead_ms": 0.0, "step": 0}
    tables = decode(epochs, tokens.assign(scored="speakers"))
    section = summarize_decoding(
        adjust_cluster_p_values({name: table.assign(**keys) for name, table in tables.items()})
    )
    return " ".join(section.findings)


def test_balanced_labels_have_a_chance_of_one_in_ten_under_cross_validation():
    table = decode_recording(*simulate_balanced(np.random.default_rng(0)))
    assert (table["majority"] == 0.1).all()
    assert table[["chance", "accuracy"]].mean().tolist() == pytest.approx([0.1, 0.1], abs=0.007)


def test_chance_includes_the_accuracy_that_drift_gives():
    table = decode_recording(*simulate_drift(np.random.default_rng(0))).mean(numeric_only=True)
    assert table["accuracy"] > table["majority"] + 0.04
    assert table["accuracy"] == pytest.approx(table["chance"], abs=0.015)


@pytest.fixture(scope="module")
def wide_problem():
    """200 features for 1,000 training tokens, with a code at the second lag alone."""
    rng = np.random.default_rng(0)
    tokens = simulate_tokens(rng, 4000, speaker_count=16, scored_count=12)
    data = rng.normal(size=(len(tokens), 200, 2))
    data[:, :, 1] += rng.normal(0, 0.1, (4, 200))[tokens["label"]]
    return Epochs.from_array(data, np.arange(2)), tokens


def test_the_selected_penalty_is_as_accurate_as_the_best_fixed_one_at_each_lag(wide_problem):
    selected = decode(*wide_problem)["decoding"]
    fixed = pd.DataFrame({c: decode(*wide_problem, c)["decoding"]["accuracy"] for c in np.logspace(-5, 0, 6)})
    assert (selected["accuracy"] > fixed.max(axis=1) - 0.01).all()
    assert fixed.loc[0, 1.0] < selected["majority"][0] - 0.05
    assert selected["c"][0] < selected["c"][1]


def test_the_penalty_does_not_depend_on_the_scored_speakers(wide_problem):
    epochs, tokens = wide_problem
    shuffled = tokens["label"].mask(tokens["fold"] == 0, np.random.default_rng(0).permutation(tokens["label"]))
    first, second = (decode(epochs, rows)["decoding"]["c"] for rows in (tokens, tokens.assign(label=shuffled)))
    assert first.equals(second)


@pytest.mark.parametrize(
    ("scored_count", "expected"),
    [
        (4, "no test against chance. With 4 scored speakers, p cannot be below 0.0625"),
        (5, "p = 0.031; its edges are not onsets. With 5 scored speakers, p cannot be below 0.0312"),
        (11, "p < 0.001; its edges are not onsets. A maximum"),
    ],
)
def test_the_floor_under_p_is_stated(scored_count, expected):
    assert expected in describe_decoding(simulate_tokens(np.random.default_rng(0), 2400, 14, scored_count))


def test_a_label_that_is_constant_in_each_speaker_gets_no_test():
    tokens = simulate_tokens(np.random.default_rng(0), 2400)
    assert "no test against chance. With 0 independent" in describe_decoding(tokens.assign(label=tokens["unit"] % 2))


def test_epochs_in_order_of_class_are_called_confounded():
    tokens = pd.DataFrame({"label": np.arange(4).repeat(150), "unit": np.arange(600) // 60, "position": 1})
    findings = describe_decoding(tokens.assign(fold=tokens["unit"] % 5))
    assert "no test against chance. With 2 independent blocks" in findings
    assert "the classes are confounded" in findings


def test_two_speakers_are_too_few_for_a_test():
    assert "no test against chance" in describe_decoding(simulate_tokens(np.random.default_rng(0), 1200, 2, 1))


def test_one_speaker_is_tested_over_blocks_of_tokens():
    tokens = simulate_tokens(np.random.default_rng(0), 1200, 1, 1)
    assert "classes are discriminable" in describe_decoding(tokens.assign(fold=tokens.index % 5))


def test_no_decoder_is_below_chance_far_from_a_real_phone_and_context_learns_nothing(shared, tmp_path):
    corpus = shared / "data/librispeech"
    arguments = f"data.root={corpus}/LibriSpeech", f"data.alignments={corpus}/alignments", "lag_step_ms=50"
    run = evaluate_now("decoding", tmp_path, "model=logmel_context", "max_tokens=10000", *arguments)
    table = run.read_table("decoding")
    far = table[table["lag_ms"].abs() >= 300]
    assert (far["accuracy"] > far[["chance", "majority"]].max(axis=1) - 0.01).all()
    assert run.read_summary()["headline"]["decoding/over_logmel"] > 1.4
    assert "none of this is learned" in run.report.read_text()
