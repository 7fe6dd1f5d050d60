"""The dynamics measures and verdicts, on planted codes."""

import numpy as np
import pandas as pd
import pytest

from neurophone.analyses import stack
from neurophone.analyses.blocks import assign_blocks
from neurophone.analyses.claims import build_conditions, tabulate_measures
from neurophone.analyses.contours import measure_contour
from neurophone.analyses.discriminability import Discriminability
from neurophone.analyses.epochs import Epochs
from neurophone.analyses.verdicts import AUDIO, CONTEXT, LOGMEL, SEQUENCE, SPEECH, UNTRAINED, evaluate_hypotheses
from neurophone.config.studies import SmallestEffects
from neurophone.reporting.dynamics import HEALTH, present_claims
from tests.planted import PlantedCode, measure_planted_code, simulate_epochs, simulate_tokens

LAGS_MS = np.arange(-150, 301, 10)
TOKENS = simulate_tokens(np.random.default_rng(0), 9600)
STATIC, MEMORY = PlantedCode(0, 60), PlantedCode(0, 100, pattern_ms=40)
LEARNED = PlantedCode(0, 150, strength=3.0, pattern_ms=10, shift_ms=20, first_extension_ms=90)


def build_planted_conditions(codes, c=None):
    results = []
    for seed, (curve, code) in enumerate(codes.items()):
        tables = measure_planted_code(code, TOKENS, LAGS_MS, np.random.default_rng(seed), c)
        results.append({name: table.assign(curve=curve, seed=0, lookahead_ms=10.0) for name, table in tables.items()})
    return build_conditions(stack(results))


def measure_code(code, c=None):
    return tabulate_measures(build_planted_conditions({"code": code}, c)).set_index("measure")["value"]


@pytest.fixture(scope="module")
def conditions():
    controls = {UNTRAINED: MEMORY._replace(strength=1.0), CONTEXT: MEMORY, SEQUENCE: STATIC._replace(strength=8.0)}
    codes = {SPEECH: LEARNED, AUDIO: PlantedCode(0, 150, 2.0, 10), LOGMEL: STATIC, "noise": STATIC._replace(strength=0)}
    return build_planted_conditions(codes | controls)


def evaluate_claims(conditions):
    return evaluate_hypotheses(conditions, 25, SmallestEffects())


def test_discriminability_matches_a_loop_over_pairs_of_blocks():
    rng = np.random.default_rng(0)
    tokens = assign_blocks(simulate_tokens(rng, 400, speaker_count=5, scored_count=3))
    epochs = simulate_epochs(MEMORY, tokens, LAGS_MS[14:20], rng)
    actual = Discriminability(epochs, tokens)
    data = (epochs.frames[epochs.index] @ actual.whitening).double().numpy()
    indicators = pd.get_dummies(tokens["label"]).to_numpy(float)
    sums = []
    for rows in tokens.groupby("unit").indices.values():
        design = np.vander(np.arange(len(rows)), 3)
        residuals = indicators[rows] - design @ np.linalg.lstsq(design, indicators[rows])[0]
        sums.append(np.einsum("ik,itd->tkd", residuals / indicators.mean(0) ** 0.5, data[rows]) / (len(rows) - 3))

    def average_pairs(omitted):
        pairs = [(a, b) for a in range(5) for b in range(5) if a != b and min(a, b) < 3 and omitted not in (a, b)]
        return np.mean([np.einsum("skd,tkd->st", sums[a], sums[b]) for a, b in pairs], axis=0)

    expected = np.stack([average_pairs(omitted) for omitted in (None, *range(5))])
    np.testing.assert_allclose(actual.compute_matrices(), expected, atol=1e-4)
    curves = actual.compute_curves(actual.compute_pair_products())
    np.testing.assert_allclose(curves, expected.diagonal(axis1=1, axis2=2), atol=1e-4)


def test_discriminability_is_the_variance_of_class_means_in_any_units():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(len(TOKENS), 6, 1))
    data[:, 0, 0] += TOKENS["label"]
    mixing = np.diag(10.0 ** np.arange(-2, 4)) @ (np.eye(6) + 0.2)
    constant = np.full((len(TOKENS), 1, 1), 7.3)
    epochs = Epochs.from_array(np.concatenate([mixing @ data, constant], axis=1), np.zeros(1))
    assert Discriminability(epochs, TOKENS).compute_matrices()[0].item() == pytest.approx(
        TOKENS["label"].var(), rel=0.05
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_static_code_has_an_evolution_of_one_whatever_its_time_course(seed):
    amplitudes = np.pad(np.random.default_rng(seed).random(12), 2)
    contour = measure_contour(np.outer(amplitudes, amplitudes), 10.0 * np.arange(16))
    assert contour.width_ms == pytest.approx(contour.end_ms - contour.start_ms)


def test_a_code_with_a_new_pattern_in_each_frame_is_one_frame_wide():
    contour = measure_contour(np.eye(14) * np.pad(np.ones(10), 2), 10.0 * np.arange(14))
    assert contour == pytest.approx((15, 115, 10, 1000))


def test_each_measure_recovers_the_planted_value(conditions):
    values = tabulate_measures(conditions).pivot(index="curve", columns="measure", values="value")
    assert values.loc[LOGMEL, ["persistence_ms", "prediction_ms"]].tolist() == pytest.approx([60, -10], abs=4)
    assert values.loc[LOGMEL, "evolution"] == pytest.approx(1, abs=0.01)
    assert values.loc[AUDIO, "evolution"] == pytest.approx(4, rel=0.05)
    assert values.loc[SPEECH, "shift_ms"] == pytest.approx(20, abs=1)
    assert values.loc[SPEECH, "first_area"] == pytest.approx(240**2 / np.mean([170**2, 190**2, 210**2]), rel=0.05)
    assert values.loc["noise"].drop("peak_accuracy").isna().all()


@pytest.mark.parametrize("pattern_ms", [np.inf, 30])
def test_measures_do_not_move_with_strength_or_penalty(pattern_ms):
    code = LEARNED._replace(strength=2.0, pattern_ms=pattern_ms)
    full, halved = measure_code(code), measure_code(code._replace(strength=1.0))
    window, contour = ["persistence_ms", "prediction_ms"], ["evolution", "shift_ms", "first_area"]
    assert halved["peak_accuracy"] < full["peak_accuracy"] - 0.15
    assert halved[window].tolist() == pytest.approx(full[window].tolist(), abs=10)
    assert halved[contour].tolist() == pytest.approx(full[contour].tolist(), rel=0.1)
    assert measure_code(code, c=1e-4)[window + contour].equals(full[window + contour])


def test_verdicts_follow_the_planted_effects(conditions):
    claims = evaluate_claims(conditions)
    assert claims["verdict"].drop(3).eq("supported").all()
    assert claims.index[claims["learned"]].tolist() == [0, 1, 4, 6, 7, 8, 10, 13]
    swapped = evaluate_claims(conditions | {SPEECH: conditions[LOGMEL], LOGMEL: conditions[SPEECH]})["verdict"]
    assert (swapped[0], swapped[2], swapped[13]) == ("contradicted",) * 3
    without_audio = evaluate_claims({name: condition for name, condition in conditions.items() if name != AUDIO})
    about_audio = without_audio[without_audio["comparison"].str.contains(AUDIO)]
    assert set(about_audio["verdict"]) == {"no verdict: CPC-audio did not learn"}


@pytest.mark.parametrize("control", [CONTEXT, SEQUENCE, UNTRAINED])
def test_a_control_that_replaces_cpc_is_credited_with_no_learning(conditions, control):
    claims = evaluate_claims(conditions | dict.fromkeys([SPEECH, AUDIO], conditions[control]))
    assert (claims["verdict"] == "supported").any()
    assert not claims["learned"].any()


def test_a_significant_effect_below_the_smallest_of_interest_is_negligible():
    conditions = build_planted_conditions({SPEECH: STATIC._replace(strength=8.0, shift_ms=1.5), LOGMEL: STATIC})
    shift = evaluate_claims(conditions).iloc[8]
    assert (shift["ci_low"] > 0, shift["verdict"]) == (True, "negligible")


@pytest.mark.parametrize(
    ("untrained", "expected"), [(SPEECH, "not beyond untrained CPC"), ("noise", "not measurable in untrained CPC")]
)
def test_the_report_names_the_control_that_withholds_credit(conditions, untrained, expected):
    health = pd.DataFrame([dict.fromkeys(HEALTH, 1) | {"model": "speech", "learned": True}])
    claims = evaluate_claims(conditions | {UNTRAINED: conditions[untrained]})
    measures = tabulate_measures(conditions).assign(speakers=6)
    section = present_claims({"claims": claims, "measures": measures, "health": health})
    assert section.shown["Claims"]["learning"][0] == expected
