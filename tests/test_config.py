import inspect
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf
from pytorch_lightning import Trainer

from neurophone.config.commands import evaluate_config, study_config, train_config
from neurophone.config.plugins import load_python
from neurophone.config.reference import page
from neurophone.config.runs import NETWORKS, TrainerConfig
from neurophone.errors import ConfigError
from tests import simulated
from tests.runs import command


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("wavgan", "Did you mean wavegan"),
        ("cpc trainer.max_step=1", r"no key trainer.max_step. Did you mean trainer.max_steps\?"),
        ("cpc steps=1", "Did you mean trainer.max_steps"),
        ("cpc batch_size=1", "Did you mean data.batch_size"),
        ("cpc trainer.max_steps=many", "trainer.max_steps must be a whole number, not 'many'"),
        ("cpc trainer.max_steps=1.5", "must be a whole number"),
        ("cpc trainer.max_steps=null", "must be a whole number"),
        ("cpc data.batch_size=0", "data.batch_size must be above 0"),
        ("cpc optimizer.lr=.nan", "optimizer.lr must be a finite number"),
        ("cpc size=papr", "Did you mean paper"),
        ("cpc trainer=3", "trainer must be a section"),
        ("cpc seed", "Expected key=value"),
        ("cpc seed=[", "seed must be a whole number"),
        ("cpc seed=${nothing}", "seed"),
        ("cpc data.root=", "data.root '' does not exist"),
        ("cpc data.root=corpuss/train", "data.root 'corpuss/train' does not exist. Did you mean corpus"),
        ("slowfast data.root=corpus", "data.root must be a file, but 'corpus' is a folder"),
        ("cpc data.alignments=corpus", "data.alignments needs a data.root"),
        ("cpc data.batch_size=12 data.group_size=8", "multiple of data.group_size"),
        ("cpc output=file/run", "file is a file"),
        ("slowfast callbacks.timecourse.blocks=[reverse]", "each one of canonical, reversed"),
        ("missing.yaml", "does not exist"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match=message):
        train_config(words.split()[0], words.split()[1:])


def test_values_as_people_and_agents_write_them():
    config = train_config("cpc", ["trainer.max_steps=5.0", "optimizer.lr=1e-4", "data.max_hours=None", "output=010"])
    assert (config.trainer.max_steps, config.optimizer.lr, config.data.max_hours) == (5, 1e-4, None)
    assert config.output.endswith("/010")
    assert evaluate_config("decoding", ["model=logmel", "controls=sequence,logmel"]).controls == ["sequence", "logmel"]


def test_callbacks_are_switched_on_and_off():
    assert train_config("cpc", ["callbacks=null"]).callbacks is None
    callbacks = train_config("cpc", ["callbacks.decoding=null", "callbacks.layers.every_n_steps=7"]).callbacks
    assert (callbacks.decoding, callbacks.layers.every_n_steps, callbacks.layers.examples) == (None, 7, 2)


@pytest.mark.parametrize("size", ["small", "paper"])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_resolved_config_gives_itself_again(tmp_path, network, size):
    config = train_config(network, [f"size={size}"])
    OmegaConf.save(config, tmp_path / "config.yaml")
    assert train_config(str(tmp_path / "config.yaml")) == config


def test_the_default_folder_follows_the_config_but_not_its_length():
    first, longer, other = (train_config("cpc", [word]).output for word in ("seed=0", "trainer.max_steps=9", "seed=1"))
    assert first == longer != other


def test_trainer_keys_are_lightnings():
    assert {field.name for field in fields(TrainerConfig)} <= set(inspect.signature(Trainer).parameters)


def test_exit_codes(tmp_path):
    wrong = command("train", "cpc", "sede=1", cwd=tmp_path)
    assert (wrong.returncode, wrong.stderr) == (2, "Error: There is no key sede. Did you mean seed?\n")
    empty = command("train", "cpc", f"data.root={tmp_path}", cwd=tmp_path)
    assert (empty.returncode, empty.stderr.count("\n")) == (1, 1)
    assert "holds no audio" in empty.stderr
    assert not list(tmp_path.iterdir())


def test_a_mistake_is_found_before_torch_is_imported():
    line = [sys.executable, "-X", "importtime", "-m", "neurophone", "train", "cpc", "data.root=/nowhere"]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 2
    assert "omegaconf" in imported
    assert not imported & {"torch", "numpy", "pandas"}


def test_the_config_page_is_current():
    assert (Path(__file__).parents[1] / "docs/config.md").read_text("utf-8") == page()


def test_the_shipped_recipe_loads():
    assert train_config(str(Path(__file__).parents[1] / "configs/train/cpc-long.yaml")).model.width == 128


@pytest.mark.parametrize(("analysis", "absent"), [("decoding", "pytorch_lightning"), ("contrasts", "torch")])
def test_an_evaluation_imports_only_what_it_needs(tmp_path, tones, analysis, absent):
    simulated.latencies(np.random.default_rng(0), 2).to_csv(tmp_path / "t.csv")
    words = f"model=logmel data.root={tones} first_lag_ms=0 last_lag_ms=0" if analysis == "decoding" else "table=t.csv"
    result = command("evaluate", analysis, *words.split(), cwd=tmp_path, env=os.environ | {"PYTHONVERBOSE": "1"})
    assert (result.returncode, "import 'pandas'" in result.stderr) == (0, True)
    assert f"import '{absent}'" not in result.stderr


def test_a_study_keeps_to_its_network():
    with pytest.raises(ConfigError, match="trains cpc, not wavegan"):
        study_config("dynamics", ["network=wavegan"])


def test_a_users_file_imports_its_neighbours_and_leaves_the_path_that_workers_inherit(tmp_path):
    (tmp_path / "a_neighbour.py").write_text("ANSWER = 42")
    (tmp_path / "own.py").write_text("def ask():\n    import a_neighbour\n    return a_neighbour.ANSWER")
    assert load_python(f"py:{tmp_path}/own.py:ask")() == 42
    assert str(tmp_path) not in sys.path
