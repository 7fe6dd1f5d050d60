"""`neurophone report` ranks only results that are comparable."""

import shutil

import mne
import numpy as np
import pandas as pd
import pytest

from neurophone.config.commands import report_config, sweep_config
from neurophone.errors import ConfigError
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.report import report
from neurophone.workflows.sweep import sweep
from tests.runs import PROJECT, TINY, evaluate_now, train_tiny
from tests.test_formats import remove_analysis_version

LAGS = "first_lag_ms=0", "last_lag_ms=20", "controls=[]"


def compare_runs(output_directory, *runs):
    summary = report(report_config([*(str(run.path) for run in runs), f"output={output_directory}"])).read_summary()
    return summary["sections"]["comparison"]["findings"], summary["headline"]


def test_accuracies_on_different_tokens_are_ranked_apart(tmp_path, tones):
    settings = {"a": ["model=logmel"], "b": ["model=logmel_context"], "c": ["model=logmel", "data.test_speakers=3"]}
    runs = [
        evaluate_now("decoding", tmp_path / name, f"data.root={tones}", *LAGS, *arguments)
        for name, arguments in settings.items()
    ]
    findings, metrics = compare_runs(tmp_path / "all", *runs)
    assert findings[0].endswith("was measured on 2 test sets, which differ in scored tokens.")
    assert findings[1].startswith("Of the 2 runs on test set 1, the best is")
    assert "comparison/best" not in metrics
    assert "comparison/best" in compare_runs(tmp_path / "comparable", *runs[:2])[1]


def test_losses_are_ranked_only_on_the_same_task(tmp_path, tones):
    arguments = "callbacks.decoding=null", "trainer.max_steps=0"
    models = [train_tiny("cpc", tmp_path / f"cpc{n}", tones, *arguments, f"model.negatives={n}") for n in (4, 32)]
    runs = [evaluate_now("prediction", f"{model.path}-loss", f"model={model.path}", "windows=12") for model in models]
    assert compare_runs(tmp_path / "tasks", *runs)[0][0].endswith("which differ in model.negatives.")
    assert "comparison/best" in compare_runs(tmp_path / "same", models[0], runs[0])[1]


def test_participants_are_not_ranked(tmp_path):
    runs, metadata = [], pd.DataFrame({"phone": np.arange(200) % 2})
    for seed in range(2):
        data, path = np.random.default_rng(seed).normal(size=(200, 3, 5)), tmp_path / f"{seed}-epo.fif"
        mne.EpochsArray(data, mne.create_info(3, 100, "eeg"), metadata=metadata, verbose="error").save(path)
        runs.append(evaluate_now("decoding", tmp_path / str(seed), f"epochs={path}"))
    findings, metrics = compare_runs(tmp_path / "report", *runs)
    assert findings[0].endswith("which differ in participant.")
    assert "comparison/best" not in metrics


def test_a_stored_run_that_reverses_is_never_the_best(tmp_path):
    runs = []
    for name, gap, swing in (("reverses", -0.8, 1.2), ("adapts", 0.3, 0.1), ("reverses too", -0.5, 0.9)):
        run = RunFolder(shutil.copytree(PROJECT / "tests/formats/1/slowfast", tmp_path / name))
        metrics = {"timecourse/gap_0": 0.8, "timecourse/gap_1": gap, "timecourse/weakest_swing": swing}
        run.write_summary(run.read_summary() | {"headline": metrics})
        runs.append(run)
    assert "is 0.1, of adapts" in compare_runs(tmp_path / "all", *runs)[0][0]
    assert compare_runs(tmp_path / "reversing", *runs[::2])[0][0].startswith("There is no best run")


def test_a_sweep_with_an_earlier_objective_takes_no_new_trials(tmp_path):
    arguments = [argument for argument in TINY["slowfast"].split() if "listeners" not in argument]
    arguments += ["trainer.max_steps=2", "parallel=1", "wandb.mode=disabled", f"output={tmp_path}"]
    remove_analysis_version(sweep(sweep_config("slowfast", [*arguments, "run_cap=1"])))
    with pytest.raises(ConfigError, match="earlier definition of timecourse/weakest_swing"):
        sweep(sweep_config("slowfast", [*arguments, "run_cap=2"]))
