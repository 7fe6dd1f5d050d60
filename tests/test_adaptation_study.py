from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neurophone.analyses.adaptation import adapt, measure, weight_tables
from neurophone.analyses.exposure import Exposure, expose
from neurophone.analyses.fitting import block_means, fit_people
from neurophone.analyses.gaps import compute_weakest_swing
from neurophone.analyses.heard_cues import HeardCues
from neurophone.config.analyses import TimecourseConfig
from neurophone.config.commands import study_config, train_config
from neurophone.config.data import CuesConfig
from neurophone.corpora.people import read_people
from neurophone.errors import DataError
from neurophone.models.logmel import LogMel
from neurophone.reporting.adaptation import describe_verdicts
from neurophone.reporting.fit import summarize_fit
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.study import study
from neurophone.workflows.train import train
from tests.runs import PROJECT, tiny, train_tiny
from tests.test_tables import CLEAN

RESPONSES = "block,stimulus,p_pier\n" + "".join(f"{n // 2 + 1},{('low', 'high')[n % 2]},0.{n + 2}5\n" for n in range(6))


@pytest.fixture(scope="module")
def listeners(tmp_path_factory):
    words = [f"output={tmp_path_factory.mktemp('listeners')}", "wandb.mode=disabled", "callbacks=null", "seed=12"]
    return load_subject(str(train(train_config("slowfast", [*words, "model.listeners=300"])).path))[0]


def with_gaps(*ends, unaccented=None):
    """Listeners whose gap runs straight from one block's end to the next, over ten trials."""
    gaps = np.interp(range(31), [0, 10, 20, 30], ends) + np.random.default_rng(0).normal(0, 1e-4, (20, 31))
    return measure(
        Exposure(np.stack([0.5 - gaps / 2, 0.5 + gaps / 2], 2), []),
        TimecourseConfig(tokens_per_class=5),
        np.full(20, unaccented or ends[0]),
    ).iloc[0]


def test_the_measures_of_planted_courses():
    human = with_gaps(0.8, 0.2, 0.65, 0.1)
    assert human[["initial_gap", "depth", "recovered", "least_gap"]].tolist() == pytest.approx(
        [0.8, 0.75, 0.75, 0.1], abs=1e-3
    )
    assert human["trials_to_half"] in (5, 6)
    courses = [human, with_gaps(0.8, 0.4, 0.45, 0.2), with_gaps(0.8, -0.3, 0.7, -0.3), with_gaps(0.8, 0.8, 0.8, 0.8)]
    kinds = pd.DataFrame(courses)[["down_weights", "recovers", "reverses", "as_people"]].to_numpy(int).tolist()
    assert kinds == [[1, 1, 0, 1], [1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 0]]
    assert not with_gaps(0.8, 0.2, 0.65, 0.1, unaccented=0.2)["down_weights"]  # it would have faded anyway
    assert np.isnan(with_gaps(0.001, 0, 0, 0)["depth"])


@pytest.mark.parametrize(
    ("gaps", "poster", "people", "expected"),
    [
        ((0.8, 0.2, 0.65, 0.1), "yes", "yes", "The model adapts as people do"),
        ((1.0, 0.32, 0.33, 0.0), "yes", "no", "under 50% of the loss is recovered"),
        ((0.8, -0.3, 0.7, -0.3), "no", "no", "does not replicate: the cue reverses"),
        ((0.8, 0.4, 0.45, -0.2), "no", "no", "does not replicate: the cue reverses"),
        ((0.05, -0.015, 0.05, -0.015), "no", "no", "does not replicate: the cue reverses"),
        ((0.8, 0.3, 0.7, 0.75), "no", "yes", "the second reversed block does not lower the gap"),
        ((0.8, 0.01, 0.01, 0.0), "no", "no", "the stimuli are not separated"),
        ((0.8, 0.75, 0.8, 0.75), "no", "no", "takes under 20% of the gap"),
        ((0.0, 0.0, 0.0, 0.0), "no", "no", "there is no gap"),
    ],
)
def test_the_poster_and_likeness_to_people_have_separate_verdicts(gaps, poster, people, expected):
    row = with_gaps(*gaps)
    assert (row["poster_verdict"], row["people_verdict"]) == (poster, people)
    assert expected in describe_verdicts(row)


def test_a_reversal_scores_below_every_course_without_one():
    gaps, conditions = np.random.default_rng(0).uniform(-1, 1, (2000, 4)), ["reversed", "canonical", "reversed"]
    scores, is_reversal = (
        np.array([compute_weakest_swing(row, conditions) for row in gaps]),
        gaps.min(1) < -0.02 * np.abs(gaps[:, 0]),
    )
    assert scores[is_reversal].max() < scores[~is_reversal].min()
    assert compute_weakest_swing([0.8, 0.2, 0.65, 0.1], conditions) == pytest.approx(0.45)


def fit_group_means(listeners, p_pier):
    cells = {"block": [1, 1, 2, 2], "condition": ["canonical"] * 2 + ["reversed"] * 2, "stimulus": ["low", "high"] * 2}
    people = pd.DataFrame(cells | {"p_pier": p_pier, "subject": "all"})
    return fit_people(listeners.model.first(10), listeners.cues(), TimecourseConfig(tokens_per_class=20), people, 0)


def test_the_fit_reaches_people_who_are_biased_toward_beer(listeners):
    tables = fit_group_means(listeners, [0.03, 0.62, 0.07, 0.24])
    np.testing.assert_allclose(tables["fit_responses"]["fitted"], tables["fit_responses"]["people"], atol=0.05)
    assert "a close fit is no evidence" in " ".join(summarize_fit(tables).findings)


def test_the_fit_reports_its_misfit_and_parameters_at_their_bounds(listeners):
    findings = summarize_fit(fit_group_means(listeners, [0.4, 0.6, 0.05, 0.95])).findings
    assert findings[0].startswith("The model misses the people in 4 of 4 cells")
    assert "the people's gap is 0.20, 0.90" in findings[1]
    assert "ended at a bound" in findings[3]


def test_wus_preset_runs_as_a_study(tmp_path):
    arguments = ["model.listeners=3", "trainer.max_steps=60", "exposure.tokens_per_class=3", "wandb.mode=disabled"]
    arguments += ["map.ratios=[18]", "map.fast_decays=[0.01]", "map.slow_decays=[0]", f"output={tmp_path}"]
    run = study(study_config(str(PROJECT / "configs/study/adaptation-wu.yaml"), arguments))
    subject = load_subject(str(run.path / "runs/simulated"))[0]
    assert subject.model.fast.second_weight.shape == (3, 10, 10)
    assert not subject.model.fast.hidden_weight.equal(subject.untrained().fast.hidden_weight)
    assert "The poster&#39;s claim" in run.report.read_text()


def test_the_posters_effects_hold_and_its_controls_lack_them(listeners):
    def exposed(**settings):
        config = TimecourseConfig(**settings)
        exposure, measures = adapt(listeners.model, listeners.cues(), config, 12)
        return measures.iloc[0], weight_tables(exposure)["movement"].query("block == 1")

    (model, moved), (equal, _), (no_fast, unmoved) = exposed(), exposed(fast_lr=0.01), exposed(fast_lr=0)
    assert model["depth_low"] > equal["depth_high"] > no_fast["depth_low"] > 0
    assert model["recovered_low"] > 0
    assert moved["ci_low"].iloc[1] > moved["ci_high"].iloc[0]
    assert unmoved["distance"].iloc[1] == 0
    assert exposed(blocks=["canonical"] * 3)[0]["least_gap"] > 0.95 * model["initial_gap"]


def test_l1_decay_holds_weights_at_zero(listeners):
    after = expose(
        listeners.model, listeners.cues(), TimecourseConfig(decay="l1", fast_decay=0.01, fast_lr=0), 0
    ).snapshots[1]
    assert not after.fast.hidden_weight.any()


@pytest.mark.parametrize(("fast_lr", "fast_decay", "lapse"), [(0.6, 0.03, 0.1), (0.45, 0.0005, 0.0)])
def test_fitting_recovers_simulated_people(listeners, fast_lr, fast_decay, lapse):
    """The people are other listeners, who hear other tokens and give 400 answers a cell."""
    config, cues = TimecourseConfig(tokens_per_class=25), listeners.cues()
    truth = expose(listeners.model, cues, replace(config, fast_lr=fast_lr, fast_decay=fast_decay), 99).p_pier[100:]
    p = (1 - lapse) * block_means(truth, 50) + lapse / 2
    index = pd.MultiIndex.from_product([range(200), range(4), ["low", "high"]], names=["subject", "block", "stimulus"])
    people = pd.DataFrame({"p_pier": np.random.default_rng(0).binomial(400, p.ravel()) / 400, "condition": None}, index)
    tables = fit_people(listeners.model.first(100), cues, config, people.reset_index(), 0)
    fitted = tables["fit_responses"].pivot_table("fitted", "block", "stimulus")[["low", "high"]]
    np.testing.assert_allclose(fitted, p.mean(0), atol=0.035)
    assert tables["fit"]["rmse"][0] < tables["fit_grid"]["rmse"].median() / 2


def people_of(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, "utf-8")
    return read_people(tmp_path / "people.csv")


@pytest.mark.parametrize(
    "text",
    [
        RESPONSES,
        "\ufeffExperiment 1;;\n;;\n" + RESPONSES.upper().replace(",", ";").replace(".", ",").replace("\n", "\n\n"),
    ],
)
def test_responses_as_spreadsheets_save_them(tmp_path, text):
    rows = people_of(tmp_path, text)[["block", "stimulus", "p_pier"]].to_numpy().tolist()
    assert (len(rows), rows[0], rows[-1]) == (6, [1, "low", 0.25], [3, "high", 0.75])


def test_responses_trial_by_trial(tmp_path):
    people = people_of(tmp_path, "Subject,Block,Condition,Stimulus,Response\na,0,pre,Low,Beer\na,1,Reverse,High,pier\n")
    assert (people["p_pier"].tolist(), people["condition"].iloc[1]) == ([0, 1], "reversed")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.35", "35", "line 3: p_pier is '35'"),
        ("p_pier", "score", "p_pier or response"),
        ("2,low", "2,mid", "line 4: stimulus"),
    ],
)
def test_a_bad_response_is_named(tmp_path, old, new, message):
    with pytest.raises(DataError, match=message):
        people_of(tmp_path, RESPONSES.replace(old, new))


def test_both_cues_can_be_read_from_the_heard_sound():
    cues, rng = HeardCues(CuesConfig(), LogMel(), "logmel"), np.random.default_rng(0)
    values = rng.uniform(0, 1, (600, 2))
    inputs = np.column_stack([cues.encode(values, rng), np.ones(600)])
    read = inputs[300:] @ np.linalg.lstsq(inputs[:300], values[:300])[0]
    assert np.abs(read - values[300:]).mean(0).max() < 0.03


def test_the_study_answers_every_question(tmp_path, tones):
    (tmp_path / "cues.csv").write_text(CLEAN)
    (tmp_path / "people.csv").write_text(RESPONSES)
    cpc = train_tiny("cpc", tmp_path / "cpc", tones, "callbacks=null")
    words = tiny(
        "slowfast", tmp_path / "study", None, f"data.root={tmp_path}/cues.csv", f"people={tmp_path}/people.csv"
    )
    words += [
        f"hearing=[logmel,{cpc.path}]",
        "exposure.tokens_per_class=4",
        "exposure.blocks=[canonical,reversed,canonical]",
    ]
    words += ["map.ratios=[1,18]", "map.fast_decays=[0,0.1]", "map.slow_decays=[0]", "trainer.max_steps=60"]
    folder = study(study_config("adaptation", words))
    sections = folder.read_summary()["sections"]
    assert [s["title"][0] for s in sections.values() if s["title"][0].isdigit()] == list("12334")
    assert all(section["findings"] and section["media"] for section in sections.values())
    assert "fit" in sections
    assert sections["poster"]["findings"][1].startswith("The slow pathway alone")
    table = folder.read_table("timecourse")
    assert set(table["control"]) == {"none", "no_fast", "equal_rates", "canonical"}
    assert table.query("control == 'none'")["condition"].unique().tolist() == ["before", "canonical", "reversed"]
    assert (len(folder.read_table("map")), len(folder.read_table("sound_measures"))) == (4, 2)
    assert folder.read_table("measures")["synthetic"].all()
    assert not folder.read_table("measured_measures")["synthetic"].any()
