"""Run folders as each released format version stored them, without their figures. They must open for ever."""

import shutil

import numpy as np
import pytest
import torch

from neurophone import FORMAT_VERSION
from neurophone.callbacks.timecourse import SHARED_SAMPLE
from neurophone.config.commands import evaluate_config, report_config, study_config, train_config
from neurophone.config.runs import NETWORKS
from neurophone.errors import ConfigError
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.evaluate import evaluate
from neurophone.workflows.report import report
from neurophone.workflows.train import train
from tests.runs import PROJECT, same_weights, train_tiny, weights

every_format = pytest.mark.parametrize("stored", [PROJECT / f"tests/formats/{n + 1}" for n in range(FORMAT_VERSION)])


@every_format
@torch.no_grad()
def test_the_models_give_what_they_gave(stored):
    models = {network: load_subject(str(stored / network))[0].model.eval() for network in NETWORKS}
    sound = torch.sin(torch.arange(1600.0) ** 1.5 / 100)[None]
    found = {"slowfast": models.pop("slowfast")(torch.linspace(0, 1, 24).view(2, 3, 4))}
    found |= {name: m.listen(sound, [m.default_layer])[m.default_layer].values for name, m in models.items()}
    found["generator"] = models["wavegan"].speak(torch.tensor([[0.5, -0.5, 0.1]]))[0]
    for name, expected in np.load(stored / "expected.npz").items():
        np.testing.assert_allclose(found[name], expected, atol=1e-3 * np.abs(expected).max())


@every_format
@pytest.mark.parametrize("network", NETWORKS)
def test_a_run_goes_on_and_keeps_its_tables(stored, network, tmp_path, tones):
    folder = RunFolder(shutil.copytree(stored / network, tmp_path / "run"))
    folder.config.write_text(folder.config.read_text().replace("/runs/v1/tones", str(tones)))
    before = {name: folder.read_table(name) for name in folder.read_summary()["tables"]}
    train(train_config(str(folder.config), [f"output={folder.path}", "trainer.max_steps=6"]))
    for name, table in before.items():
        assert set(folder.read_table(name)["step"]) == {*table["step"], 6}
        assert folder.read_table(name)[table.columns].head(len(table)).equals(table)


def test_listeners_that_shared_a_sample_say_so_however_long_they_go_on(tmp_path):
    old = shutil.copytree(PROJECT / "tests/formats/1/slowfast", tmp_path / "old")
    for run, shared in ((old, True), (tmp_path / "new", False)):
        trained = train(train_config(str(old / "config.yaml"), [f"output={run}", "trainer.max_steps=6"]))
        measured = evaluate(evaluate_config("timecourse", [f"model={run}", f"output={run}-measured"]))
        assert [SHARED_SAMPLE in folder.report.read_text() for folder in (trained, measured)] == [shared] * 2


@every_format
def test_a_report_compares_them(stored, tmp_path):
    folder = report(report_config([*(str(stored / network) for network in NETWORKS), f"output={tmp_path}"]))
    assert folder.read_table("runs")["trained_steps"].tolist() == [4, 4, 4]


def test_a_command_without_an_output_still_finds_its_folder():
    as_released = {"cpc": ["model.first_bias_sd=0"]}  # the changelog's upgrade step
    configs = [train_config(network, as_released.get(network, [])) for network in NETWORKS]
    configs += map(study_config, ("brainstem", "dynamics", "adaptation"))
    tags = [config.output[-6:] for config in (*configs, evaluate_config("decoding", ["model=logmel"]))]
    assert tags == ["5ccab6", "a61166", "2715e3", "eba0b6", "a27cc1", "92c3fd", "c727f0"]


def remove_analysis_version(run):
    """Make the summary what it was before versions were stored."""
    summary = run.read_summary()
    for record in (summary, *summary["sections"].values()):
        del record["analysis_version"]
    run.write_summary(summary)


def test_a_run_with_former_defaults_is_measured_again_without_training(tmp_path, tones):
    former = ["callbacks.decoding.c=1", "callbacks.decoding.controls=[logmel,untrained]"]
    run = train_tiny("cpc", tmp_path, tones, *former)
    expected_weights = weights(run)
    with pytest.raises(ConfigError, match=r"differs in callbacks\.decoding\.c"):
        train_tiny("cpc", tmp_path, tones)  # here the former values were the user's choice
    remove_analysis_version(run)
    with pytest.raises(ConfigError, match=r"differs in callbacks\.decoding\.c"):
        train_tiny("cpc", tmp_path, tones, "callbacks.decoding.c=0.5")
    decoding = train_tiny("cpc", tmp_path, tones).read_table("decoding")
    assert set(decoding["model"]) == {"cpc", "logmel", "logmel_context", "untrained"}
    assert decoding["c"].nunique() > 1
    assert same_weights(weights(run), expected_weights)


def test_an_explicit_former_default_gets_a_separate_output_directory():
    outputs = {evaluate_config("decoding", ["model=logmel", *extra]).output for extra in ([], ["c=1"], ["c=0.1"])}
    assert len(outputs) == 3
