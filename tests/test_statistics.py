from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

from neurophone.analyses.contrasts import compare
from neurophone.analyses.responses import compare_responses
from neurophone.config.humans import ResponsesConfig
from neurophone.errors import ConfigError, DataError
from neurophone.reporting.contrasts import verdict
from neurophone.reporting.responses import summarize_responses
from neurophone.reporting.section import with_interval
from neurophone.stats.curves import compute_shape_p
from neurophone.stats.permutation import max_t
from tests import simulated
from tests.corpora import noise, write_audio
from tests.runs import evaluate_now


def test_contrasts_equal_emmeans(shared, tmp_path):
    expected = pd.read_csv(shared / "reference/emmeans/contrasts.csv")
    table = evaluate_now("contrasts", tmp_path, f"table={shared}/reference/emmeans/latencies.csv").read_table(
        "contrasts"
    )
    pooled = table.query("replication == 'pooled'")
    names = {"estimate_ms": "estimate", "se_ms": "SE", "df": "df", "t": "t.ratio", "p": "p.value"}
    for ours, theirs in (names | {"p_fdr": "p_fdr_all_periods", "p_fdr_estimable": "p_fdr_estimable"}).items():
        np.testing.assert_allclose(pooled[ours], expected[theirs], rtol=1e-7, atol=1e-12)
    assert pooled.loc[pooled["period"] > 10, [*names, "p_fdr", "p_networks"]].isna().all(axis=None)
    # Period 11 has both languages in replication 1 alone.
    assert table.query("period == 11").set_index("replication")["p"].notna().to_dict() == {"pooled": 0, "1": 1, "2": 0}


def test_the_gamm_agrees_with_mgcv(shared, tmp_path):
    reference = shared / "reference/mgcv"
    folder = evaluate_now("responses", tmp_path, f"recordings={reference}/responses.csv", "rho=0.7")
    ours, theirs = folder.read_table("smooths"), pd.read_csv(reference / "smooths.csv")
    assert ((ours["difference"] - theirs["difference"]).abs() / theirs["difference_se"]).max() < 0.01
    np.testing.assert_allclose(ours["difference_se"], theirs["difference_se"], rtol=0.01)
    np.testing.assert_allclose(ours[["first_uv", "second_uv"]], theirs[["english", "spanish"]], atol=1e-3)
    terms = pd.read_csv(reference / "terms.csv")[["edf", "Ref.df", "F"]]
    np.testing.assert_allclose(folder.read_table("terms")[["edf", "ref_df", "F"]], terms, rtol=0.03)


def test_max_t_on_one_measure_is_the_exact_permutation_test():
    values = np.array([[0.1, 0.9, -0.6, 1.5, 0.4, 1.2, 2.3, 0.5, 1.7, 2.0]]).T
    expected = stats.permutation_test(
        (values[:5, 0], values[5:, 0]),
        lambda a, b: np.sign(a.mean() - b.mean()) / stats.ttest_ind(a, b, equal_var=False).pvalue,
    )
    assert max_t(values, np.arange(10) < 5)["p"][0] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("networks", [4, 5])
def test_max_t_rejects_at_most_one_relabelling_in_twenty(networks):
    """Exact, not simulated: without an effect, every labelling of the same networks is equally likely."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2 * networks, 13)) * rng.uniform(0.1, 1, 13)
    values[rng.random(values.shape) < 0.1] = np.nan
    tests = [
        max_t(values, np.isin(range(2 * networks), first)) for first in combinations(range(2 * networks), networks)
    ]
    assert 0 < np.mean([test["p"].min() <= 0.05 for test in tests]) <= 0.05
    for test in tests:
        assert ((test["ci_low"] > 1e-9) | (test["ci_high"] < -1e-9)).equals(test["p"] <= 0.05)


def test_the_papers_test_finds_effects_where_networks_merely_vary():
    rng = np.random.default_rng(0)
    results = [compare(simulated.latencies(rng))["contrasts"].query("replication == 'pooled'") for _ in range(30)]
    assert np.mean([table["p_fdr"].min() <= 0.05 for table in results]) > 0.8
    assert np.mean([table["p_networks"].min() <= 0.05 for table in results]) < 0.2


@pytest.mark.parametrize(
    ("networks", "effect_ms", "words"),
    [
        (5, 1.8, r"^The English networks peak earlier.*at period 4 English is earlier by [12]\.\d\d ms \(95% CI [01]"),
        (5, -1.8, r"^The Spanish networks peak earlier.*at period 4 Spanish is earlier by [12]\.\d\d ms \(95% CI [01]"),
        (5, 0, r"^Inconclusive.*a real difference of under [01]\.\d\d ms"),
        (3, 5, "^No verdict: 3 English and 3 Spanish networks are too few"),
    ],
)
def test_the_verdict_in_words(networks, effect_ms, words):
    tables = compare(simulated.latencies(np.random.default_rng(0), networks, effect_ms))
    assert pd.Series(verdict(tables["networks"])).str.contains(words).item()


@pytest.mark.parametrize(("english_ms", "spanish_ms", "who"), [(9, 9.9, "English"), (9.9, 9, "Spanish"), (9, 9, None)])
def test_a_planted_human_effect_has_the_right_sign_and_words(tmp_path, english_ms, spanish_ms, who):
    table = simulated.responses(np.random.default_rng(1), english_ms, spanish_ms)
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "r.csv", sep=";", decimal=",", index=False)
    folder = evaluate_now("responses", tmp_path / "run", f"recordings={tmp_path}/r.csv")
    summary = folder.read_summary()
    assert summary["headline"]["responses/peak_difference_ms"] == pytest.approx(english_ms - spanish_ms, abs=0.2)
    opening = f"The {who} listeners' response peaks earlier" if who else "Inconclusive"
    assert summary["sections"]["responses"]["findings"][0].startswith(opening)
    if who:
        assert summary["headline"]["responses/shape_p"] < 0.001
        assert (folder.read_table("smooths").set_index("time_ms")["difference"][8.25] > 0) == (who == "English")


def test_networks_are_compared_at_their_last_common_step(tmp_path):
    early, late = (simulated.latencies(np.random.default_rng(0), 4, effect_ms) for effect_ms in (2, -2))
    rows = [early.assign(step=100), late.assign(step=200).query("replication < 4")]
    pd.concat(rows).to_csv(tmp_path / "t.csv", index=False)
    folder = evaluate_now("contrasts", tmp_path / "run", f"table={tmp_path}/t.csv")
    assert "The English networks peak earlier" in folder.report.read_text()


def test_recordings_that_cannot_be_used_say_why(tmp_path):
    table = simulated.responses(np.random.default_rng(0), 9, 9).reset_index(drop=True)
    broken = {"two values at": pd.concat([table, table[:1]]), "two languages": table[:640], "evenly": table.drop(40)}
    for message, rows in broken.items():
        rows.to_csv(tmp_path / "r.csv", index=False)
        with pytest.raises(DataError, match=message):
            evaluate_now("responses", tmp_path / "run", f"recordings={tmp_path}/r.csv")
    with pytest.raises(ConfigError, match="Give onset_ms"):
        evaluate_now("responses", tmp_path / "run", f"recordings={write_audio(tmp_path / 'a.wav', noise())}")


@pytest.mark.parametrize(("count", "ratio"), [(5, 2), (3, 3)])
def test_max_t_stays_near_its_level_when_one_group_varies_more(count, ratio):
    rng, noisy = np.random.default_rng(0), np.arange(10) < count
    p = [max_t(rng.normal(size=(10, 9)) * np.where(noisy, ratio, 1)[:, None], noisy)["p"].min() for _ in range(1000)]
    assert np.mean(np.array(p) <= 0.05) < 0.07


def test_a_period_that_cannot_be_tested_is_named():
    table = simulated.latencies(np.random.default_rng(0), 5, 5, at=(3,)).query("period != 3 or replication > 2")
    assert verdict(compare(table)["networks"]).endswith("Too many networks lack period 3 to test there.")


def test_a_whole_response_gets_the_knots_that_it_needs_or_no_test():
    rng, time_ms = np.random.default_rng(0), np.arange(0, 100, 1 / 8)
    rows = pd.DataFrame({"language": np.repeat(["English", "Spanish"], 10)}).reset_index(names="subject")
    delays_ms = 0.5 * (rows[["language"]] == "Spanish").to_numpy() + rng.normal(0, 0.1, (20, 1))
    errors = lfilter([0.02], [1, -0.8], rng.normal(size=(20, len(time_ms))))
    rows = rows.merge(pd.Series(time_ms, name="time_ms"), how="cross")
    rows["amplitude_uv"] = (0.3 * np.sin(2 * np.pi * 0.095 * (time_ms - delays_ms)) + errors).ravel()
    term = compare_responses(rows, ResponsesConfig())["terms"].iloc[1]
    assert (term["knots"], term["rho"], term["p"] < 0.001) == (40, pytest.approx(0.8, abs=0.03), True)
    fixed = compare_responses(rows, ResponsesConfig(rho=0.5))
    assert fixed["terms"]["p_parametric"].isna().all()
    assert fixed["terms"]["p"].notna().tolist() == [False, True, False]
    assert fixed["smooths"]["difference_se"].isna().all()


def test_an_estimate_that_rounds_to_zero_has_no_sign_but_a_bound_does():
    assert with_interval(-0.002, -0.003, 0.03, ".0%") == "0% (95% CI −0% to 3%)"
    assert with_interval(-0.42, np.nan, np.nan, "+.3f") == "−0.420"


def test_a_difference_at_the_burst_is_estimated_but_gives_no_verdict():
    networks = compare(simulated.latencies(np.random.default_rng(0), 5, 5, at=(0,)))["networks"]
    assert networks["estimate_ms"][0] == pytest.approx(5, abs=0.5)
    assert np.isnan(networks["p_networks"][0])
    assert verdict(networks).startswith("Inconclusive")
    assert verdict(networks[:1]).startswith("No verdict: there are latencies only for the burst")


def test_shape_p_is_the_larger_of_the_exact_permutation_and_sign_flip_tests():
    curves = np.random.default_rng(0).normal(size=(8, 12)) + np.arange(8)[:, None]
    centred = curves - curves.mean(1, keepdims=True)

    def compute_statistic(first, second):
        return np.mean(stats.ttest_ind(centred[first], centred[second], equal_var=False).statistic ** 2)

    expected = stats.permutation_test((np.arange(4), np.arange(4, 8)), compute_statistic, alternative="greater")
    precisions = 1 / centred.reshape(2, 4, -1).var(1, ddof=1).mean(1)
    deviations = centred - np.average(centred, axis=0, weights=precisions.repeat(4))
    flipped = np.array(list(product([1, -1], repeat=8)))[:, :, None] * deviations
    statistics = np.mean(
        stats.ttest_ind(flipped[:, :4], flipped[:, 4:], axis=1, equal_var=False).statistic ** 2, axis=1
    )
    sign_flip_p = np.mean(statistics >= statistics[0] - 1e-9)
    assert compute_shape_p(curves, np.arange(8) < 4) == pytest.approx(max(expected.pvalue, sign_flip_p))


@pytest.mark.parametrize("second_count", [5, 9])
def test_shape_p_stays_near_its_level_when_one_group_varies_more(second_count):
    rng, in_first = np.random.default_rng(0), np.arange(5 + second_count) < 5
    p = [
        compute_shape_p(rng.normal(size=(len(in_first), 10)) * np.where(in_first, 3, 1)[:, None], in_first)
        for _ in range(400)
    ]
    assert np.mean(np.array(p) <= 0.05) < 0.1  # permutation alone gives 0.14 or more


def test_one_population_has_one_shape_although_the_parametric_test_rejects(shared, tmp_path):
    recordings = shared / "failing_inputs/27-null-responses/null_responses.csv"
    term = evaluate_now("responses", tmp_path, f"recordings={recordings}").read_table("terms").iloc[1]
    assert term["p_parametric"] < 0.001 < 0.05 < term["p"]


def test_too_few_subjects_state_the_floor_under_p():
    tables = compare_responses(simulated.responses(np.random.default_rng(0), 9, 11, subjects=3), ResponsesConfig())
    assert "with 3 and 3 subjects, p cannot be below 0.1." in summarize_responses(tables).findings[2]
