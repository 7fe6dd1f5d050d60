import json
import math
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from neurophone.callbacks.hyperband import Hyperband
from neurophone.config.commands import report_config, sweep_config
from neurophone.config.distributions import read_parameters
from neurophone.config.runs import NETWORKS
from neurophone.config.sweeps import HyperbandConfig, MetricConfig
from neurophone.errors import ConfigError, StoppedEarly
from neurophone.reporting.comparison import Objective
from neurophone.reporting.folder import RunFolder
from neurophone.reporting.runs import find_runs, tabulate
from neurophone.reporting.wandb_report import build_report
from neurophone.stats.importance import importance
from neurophone.workflows.report import report
from neurophone.workflows.search import next_trial
from neurophone.workflows.workers import Workers
from tests.runs import PROJECT, TINY, command, logged_to_wandb

SWING = "timecourse/weakest_swing"
SHARED = [*TINY["slowfast"].split(), "trainer.max_steps=40", "trainer.log_every_n_steps=20"]


def written(folder, parameters, network="slowfast", **keys):
    line = ["${env}", "${program}", "train", network, *SHARED * (network == "slowfast"), "${args_no_hyphens}"]
    sweep = {"program": "neurophone", "command": line, "metric": {"name": SWING, "goal": "maximize"}}
    (folder / "sweep.yaml").write_text(yaml.safe_dump(sweep | {"parameters": parameters} | keys, sort_keys=False))
    return str(folder / "sweep.yaml")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A grid that is killed and started again. Its largest rate diverges, and its decay of 1 can follow nothing."""
    home = tmp_path_factory.mktemp("sweep")
    parameters = {"callbacks.timecourse.fast_decay": {"values": [0, 1]}, "optimizer.lr": {"values": [0.1, 1e38, 0.05]}}
    path = written(home, parameters, method="grid", early_terminate={"type": "hyperband", "min_iter": 1, "eta": 2})
    folder = RunFolder(home / "sweep")
    words = ["sweep", path, f"output={folder.path}", "parallel=1", "callbacks.timecourse.every_n_steps=20"]
    # W&B's helper process must be the sweep's own, so that it is killed too and releases the run's ID.
    environment = {name: value for name, value in os.environ.items() if name != "WANDB_SERVICE"}
    arguments = [sys.executable, "-m", "neurophone", *words]
    with subprocess.Popen(arguments, start_new_session=True, env=environment) as process:
        while not (folder.path / "runs/trial-003/summary.json").exists() and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    before = {path: path.stat().st_mtime_ns for path in folder.path.glob("runs/trial-00[12]/*")}
    return folder, before, command(*words)


def test_a_killed_sweep_goes_on_and_repeats_no_trial(swept):
    folder, before, result = swept
    assert (result.returncode, result.stdout.strip()) == (0, str(folder.report)), result.stderr
    assert "2 of 6 trials are done" in result.stderr
    assert len(before) > 10
    assert {path: path.stat().st_mtime_ns for path in before} == before
    trials = list(folder.read_summary()["trials"].values())
    assert [list(trial["values"].values()) for trial in trials] == [[d, r] for d in (0, 1) for r in (0.1, 1e38, 0.05)]
    assert [trial["state"] for trial in trials[:2]] == ["finished", "diverged"]
    runs = folder.read_table("runs").set_index("run")
    stopped = runs[runs["state"] == "stopped early"]
    assert set(stopped["trained_steps"]) == {20}
    assert folder.read_summary()["headline"]["comparison/best"] == pytest.approx(
        runs.loc[runs["state"] == "finished", SWING].max()
    )
    assert (
        sweep_config(str(folder.config)).parameters
        == sweep_config(str(folder.path.parent / "sweep.yaml"), ["callbacks.timecourse.every_n_steps=20"]).parameters
    )


def test_every_panel_of_the_wandb_report_names_what_was_logged(swept):
    folder, _, _ = swept
    runs = find_runs([folder])
    made = build_report(
        "Sweep",
        runs,
        tabulate(runs),
        ["Finding"],
        Objective(SWING, "maximize"),
        report_config([str(folder.path)]).wandb,
    )
    _, logged = logged_to_wandb(runs[0].folder)
    config = pd.json_normalize(yaml.safe_load(runs[0].folder.config.read_text())).columns
    panels = [panel for block in made.blocks for panel in getattr(block, "panels", [])]
    named = []
    for panel in panels:
        for field in ("x", "y", "metrics", "media_keys", "with_respect_to"):
            named += np.atleast_1d(getattr(panel, field, [])).tolist()
        named += [column.metric.name for column in getattr(panel, "columns", [])]
    assert (
        {"step", "train/loss", SWING, "figures/timecourse", "optimizer.lr"}
        <= set(named)
        <= {*logged["summary"], *config}
    )
    spec = made._to_model().spec.model_dump_json()
    assert all(run.summary["wandb"]["id"] in spec for run in runs)


def test_a_report_of_runs_says_what_differs(swept, tmp_path):
    trials = [str(swept[0].path / f"runs/trial-00{number}") for number in (1, 3)]
    folder = report(report_config([*trials, f"output={tmp_path}"]))
    differences = folder.read_table("differences")
    assert differences[["run", "key", "setting"]].values.tolist() == [
        ["trial-001", "optimizer.lr", 0.1],
        ["trial-003", "optimizer.lr", 0.05],
    ]
    curve = folder.read_table("curves").query("run == 'trial-001' and metric == 'train/loss'")
    assert curve["value"].tolist() == RunFolder(trials[0]).read_table("metrics")["loss"].tolist()
    assert "used synthetic data" in folder.report.read_text()
    with pytest.raises(ConfigError, match=f"Did you mean {SWING}"):
        report(report_config([*trials, f"output={tmp_path}", "metric=timecourse/swing"]))


def test_the_command_of_wandbs_agent_runs_as_it_is(tmp_path, monkeypatch):
    from wandb import wandb_agent

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ | {"WANDB_SWEEP_ID": "abc", "WANDB_MODE": "offline"})
    os.environ["PATH"] = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
    values = {"model.hidden_units": 5.0, "optimizer": {"lr": 1e-05, "decay_steps": None, "warmup_steps": 2.0}}
    values |= {
        "trainer.max_steps": 2,
        "callbacks.timecourse.blocks": ["reversed"],
        "trainer.enable_progress_bar": False,
    }
    shipped = yaml.safe_load((PROJECT / "configs/sweep/slowfast.yaml").read_text())
    agent = SimpleNamespace(
        _sweep_command=shipped["command"], _in_jupyter=False, _function=None, _forward_signals=False, _run_processes={}
    )
    order = {"run_id": "r1", "program": shipped["program"], "args": {k: {"value": v} for k, v in values.items()}}
    wandb_agent.Agent._command_run(agent, order)
    assert agent._run_processes["r1"]._popen.wait(120) == 0
    folder = RunFolder(tmp_path / "runs/sweep-abc/r1")
    config = yaml.safe_load(folder.config.read_text())
    assert (config["model"]["hidden_units"], config["optimizer"]["lr"], config["optimizer"]["warmup_steps"]) == (
        5,
        1e-5,
        2,
    )
    assert folder.read_summary()["wandb"]["id"] == "r1"
    assert shipped["metric"]["name"] in logged_to_wandb(folder)[1]["summary"]


@pytest.mark.parametrize("network", NETWORKS)
def test_the_shipped_sweeps_pass_their_checks(network):
    assert sweep_config(network, ["size=paper"]).settings({})["size"] == "paper"


@pytest.mark.parametrize(
    ("parameters", "keys", "message"),
    [
        ({"optimizer.lrr": {"values": [1]}}, {}, "Did you mean optimizer.lr"),
        ({"optimizer.lr": {"values": [0.1, -1]}}, {}, "must be above 0"),
        ({"model.hidden_units": {"min": 2.0, "max": 8.0}}, {}, "whole number"),
        ({"optimizer.lr": {"min": 0.1}}, {}, "needs max"),
        ({"optimizer.lr": {"distribution": "log_uniform_value", "min": 1, "max": 2}}, {}, "mean log_uniform_values"),
        ({"optimizer.lr": {"min": 0.1, "max": 1}}, {"method": "grid"}, "grid needs values"),
        ({"seed": {"min": 0, "max": 10**12}}, {"method": "grid"}, "the limit is"),
        ({"seed": {"value": 1}}, {"metric": {"name": "train/loss"}}, "validation data"),
        ({"seed": {"value": 1}}, {"metric": {"name": SWING}}, "must be maximize"),
        ({"seed": {"value": 1}}, {"methd": "grid"}, "Did you mean method"),
        ({"seed": {"value": 1}}, {"command": ["train", "slowfast", "${args}"]}, "key=value"),
        ({"seed": {"value": 1}}, {"early_terminate": {"min_iter": 1}}, "every_n_steps"),
        ({"model.listeners": {"values": [1]}}, {}, "cannot be set for all"),
    ],
)
def test_mistakes_are_named_before_the_first_trial(tmp_path, parameters, keys, message):
    with pytest.raises(ConfigError, match=message):
        sweep_config(written(tmp_path, parameters, **keys))


def test_trials_keep_the_trained_files_keys_and_the_constants(tmp_path, tones):
    (tmp_path / "mine.yaml").write_text("{network: cpc, size: paper, seed: 7}")
    parameters = {"data.root": {"value": str(tones)}, "optimizer.beta2": {"min": 0.999, "max": 0.99999}}
    metric = {"name": "prediction/same_clip_loss"}
    shared = sweep_config(written(tmp_path, parameters, str(tmp_path / "mine.yaml"), metric=metric)).settings({})
    assert (shared["size"], shared["seed"], shared["data.root"]) == ("paper", 7, str(tones))
    with pytest.raises(ConfigError, match="easiest would win"):
        sweep_config(written(tmp_path, {"model.negatives": {"values": [2, 9]}}, "cpc", metric=metric))


def test_a_sweep_cannot_tune_on_the_test_speakers():
    with pytest.raises(ConfigError, match="must be validation"):
        sweep_config("cpc", ["callbacks.decoding.speakers=test"])
    with pytest.raises(ConfigError, match="validation_speakers above 0"):
        sweep_config("wavegan", ["data.validation_speakers=0"])


@pytest.mark.parametrize(
    ("given", "truth"),
    [
        ({"min": 1.0, "max": 3}, stats.uniform(1, 2)),
        ({"min": 1, "max": 3}, stats.randint(1, 4)),
        ({"distribution": "log_uniform_values", "min": 0.01, "max": 10}, stats.loguniform(0.01, 10)),
        ({"distribution": "log_uniform", "min": -2, "max": 1}, stats.loguniform(math.exp(-2), math.e)),
        ({"distribution": "inv_log_uniform", "min": -2, "max": 1}, stats.loguniform(math.exp(-1), math.exp(2))),
        ({"distribution": "log_normal", "mu": 1, "sigma": 0.5}, stats.lognorm(0.5, scale=math.e)),
        ({"values": [0, 1], "probabilities": [0.8, 0.2]}, stats.bernoulli(0.2)),
    ],
)
def test_distributions(given, truth):
    quantiles = [0.1, 0.45, 0.7, 0.9]
    at = read_parameters({"a": {"parameters": {"b": given}}})["a.b"].at
    assert list(map(at, quantiles)) == pytest.approx(truth.ppf(quantiles), rel=0.01)


def test_bayesian_search_closes_in_on_a_planted_best(tmp_path):
    parameters = {"optimizer.beta1": {"min": 0.0, "max": 0.99}, "model.hidden_units": {"values": [3, 5, 9]}}
    late = {}
    for method in ("bayes", "random"):
        config, trials = sweep_config(written(tmp_path, parameters, method=method)), []
        for _ in range(40):
            beta, units = (trial := next_trial(config, trials))["values"].values()
            trials.append(json.loads(json.dumps(trial | {"objective": -abs(beta - 0.3) - 0.3 * (units != 5)})))
        late[method] = -np.median([trial["objective"] for trial in trials[20:]])
    assert late["bayes"] < late["random"] / 2


@pytest.mark.parametrize(("own", "stopped"), [(0.9, False), (0.6, False), (0.4, True)])
def test_hyperband_keeps_the_best_share(tmp_path, own, stopped):
    for name, value in {"own": own, "a": 0.7, "b": 0.5, "c": 0.1}.items():
        history = [{"step": 10, "metric": SWING, "value": value}, {"step": 20, "metric": SWING, "value": 1 - value}]
        RunFolder(tmp_path / name).write_summary({"format_version": 1, "history": history})
    judge = Hyperband(
        HyperbandConfig(min_iter=1, eta=2), MetricConfig(SWING, "maximize"), RunFolder(tmp_path / "own"), 10
    )
    try:
        judge.on_train_batch_end(SimpleNamespace(global_step=10, max_steps=40))
    except StoppedEarly:
        assert stopped
    else:
        assert not stopped


def test_a_worker_that_dies_takes_only_its_own_task():
    tasks = ["1 + 1", "__import__('os')._exit(9)", "3 * 3"]
    assert [result for _, result in Workers("cpu", 1, 3).run(eval, tasks)] == [2, None, 9]


def test_importance_finds_a_best_value_in_the_middle_and_not_a_bystander():
    rng = np.random.default_rng(0)
    settings = pd.DataFrame({"bent": rng.uniform(size=40), "idle": rng.uniform(size=40), "kind": ["a", "b"] * 20})
    results = -((settings["bent"] - 0.5) ** 2) + rng.normal(0, 0.01, 40)
    found = importance(settings.astype(str), results).set_index("parameter")
    assert found["share"]["bent"] > 0.8
    assert found["p"]["bent"] < 0.01 < 0.05 < found["p"][["idle", "kind"]].min()
