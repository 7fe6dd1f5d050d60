import base64
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from filelock import FileLock
from pytorch_lightning import Callback, Trainer

from neurophone.analyses import in_turn
from neurophone.callbacks.base import Measurement
from neurophone.callbacks.latency import PeakLatency
from neurophone.config.commands import train_config
from neurophone.config.runs import NETWORKS
from neurophone.errors import ConfigError, DataError, Interrupted, NeurophoneError
from neurophone.lightning_modules.cpc import CPCModule
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.networks import build_model
from neurophone.workflows.recipes import build_data
from neurophone.workflows.train import train
from tests.corpora import noise, write_audio
from tests.runs import command, evaluate_now, logged_to_wandb, same_weights, tiny, train_tiny, weights

ANALYSES = {"wavegan": ["layers", "latency"], "cpc": ["prediction", "decoding"], "slowfast": ["timecourse"]}


def every(network, steps):
    return [f"callbacks.{name}.every_n_steps={steps}" for name in ANALYSES[network]]


@pytest.fixture(scope="module", params=NETWORKS)
def run(request, tmp_path_factory, tones):
    """Four steps, measured after two and four, with the real W&B client offline."""
    network = request.param
    output = tmp_path_factory.mktemp(network) / "<script>"
    return network, train_tiny(network, output, tones, *every(network, 2), "wandb.mode=offline")


def test_the_run_folder(run):
    network, folder = run
    summary, page = folder.read_summary(), folder.report.read_text()
    assert (summary["format_version"], summary["status"], summary["failures"]) == (1, "finished", {})
    assert summary["synthetic"] == ("used synthetic data" in page) == (network == "slowfast")
    assert torch.load(folder.checkpoint, weights_only=True)["global_step"] == 4
    for name in ["metrics", *ANALYSES[network]]:
        table = folder.read_table(name)
        assert (set(table["step"]), set(table["synthetic"])) == ({2, 4}, {summary["synthetic"]})
    for path in [*folder.path.glob("figures/*.png"), *folder.path.glob("audio/*.wav")]:
        assert base64.b64encode(path.read_bytes()).decode() in page
    for path in folder.path.glob("figures/*.png"):
        assert set(re.findall(rb"/Type3|/FontFile2", path.with_suffix(".pdf").read_bytes())) == {b"/FontFile2"}
    assert "<script" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]{0,9})', page))


def test_wandb_has_the_metrics_tables_and_media(run):
    network, folder = run
    offline, run = logged_to_wandb(folder)
    logged = run["summary"]
    staged = [path.read_bytes() for path in folder.path.glob("wandb/artifacts/staging/*")]
    assert folder.checkpoint.read_bytes() in staged
    for name, value in folder.read_summary()["headline"].items():
        assert logged[name] == pytest.approx(value, rel=1e-6) or name == "train/seconds_per_step"
    assert logged["step"] == 4
    for name in ANALYSES[network]:
        table = json.loads((offline / "files" / logged[f"tables/{name}"]["path"]).read_text())
        assert len(table["data"]) == len(folder.read_table(name).query("step == 4"))
    media = [*folder.path.glob("figures/*.png"), *folder.path.glob("audio/*.wav")]
    assert len(media) >= (8 if network == "wavegan" else 2)
    for path in media:
        entry = logged[f"{path.parent.name}/{path.stem}"]
        assert (offline / "files" / entry["path"]).read_bytes() == path.read_bytes()


def test_callbacks_leave_training_as_they_found_it_and_resuming_is_exact(run, tmp_path, tones):
    network, measured = run
    train_tiny(network, tmp_path, tones, "callbacks=null", "trainer.max_steps=1")
    resumed = train_tiny(network, tmp_path, tones, "callbacks=null")
    assert same_weights(weights(resumed), weights(measured))
    assert resumed.read_table("metrics")["step"].tolist() == [1, 2, 4]


def test_evaluate_gives_the_callbacks_table(run, tmp_path):
    network, folder = run
    name = ANALYSES[network][-1]
    settings = [word.split(".", 2)[2] for word in tiny(network, "") if word.startswith(f"callbacks.{name}.")]
    settings += ["speakers=validation"] * (name == "decoding")
    evaluated = evaluate_now(name, tmp_path, f"model={folder.path}", *settings).read_table(name)
    pd.testing.assert_frame_equal(evaluated, folder.read_table(name).query("step == 4").reset_index(drop=True))


def test_analyses_work_under_inference_mode(run):
    network, folder = run
    name, subject = ANALYSES[network][-1], load_subject(str(folder.path))[0]
    measurement = Measurement.named(name)(getattr(train_config(str(folder.config)).callbacks, name), subject)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        table = measurement.run(torch.device("cpu"), in_turn)[name]
    stored = folder.read_table(name).query("step == 4").reset_index(drop=True)
    numbers = table.select_dtypes("float").columns
    pd.testing.assert_frame_equal(table[numbers], stored[numbers].astype(float))


def test_the_stored_config_repeats_the_run(run, tmp_path):
    _, folder = run
    again = train(train_config(str(folder.config), [f"output={tmp_path}", "callbacks=null", "wandb.mode=disabled"]))
    assert same_weights(weights(again), weights(folder))


def test_a_used_folder(tmp_path, tones):
    corpus, output = shutil.copytree(tones, tmp_path / "corpus"), tmp_path / "run"
    folder = train_tiny("wavegan", output, corpus)
    before, latency = weights(folder), folder.read_table("latency")
    with pytest.raises(ConfigError, match=r"seed \(0 there, 1 here\), model.width \(2 there, 3 here\)"):
        train_tiny("wavegan", output, corpus, "seed=1", "model.width=3")
    with pytest.raises(ConfigError, match="another kind"):
        train_tiny("cpc", output, corpus)
    with pytest.raises(ConfigError, match="has taken 4"):
        train_tiny("wavegan", output, corpus, "trainer.max_steps=2")
    with FileLock(output / ".lock"), pytest.raises(NeurophoneError, match="Another command"):
        train_tiny("wavegan", output, corpus)
    assert train_tiny("wavegan", output, corpus).read_table("latency").equals(latency)
    write_audio(corpus / "s0/new.wav", noise())
    with pytest.raises(ConfigError, match="has changed"):
        train_tiny("wavegan", output, corpus)
    assert same_weights(weights(folder), before)


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(ConfigError, match="no run folder"):
        train_tiny("slowfast", tmp_path)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, tones, monkeypatch):
    step = CPCModule.step
    monkeypatch.setattr(CPCModule, "step", lambda m, batch: step(m, batch * (1 if m.global_step < 2 else torch.nan)))
    with pytest.raises(NeurophoneError, match="not numbers by step 3"):
        train_tiny("cpc", tmp_path, tones, "callbacks=null", "checkpoint.every_n_steps=1")
    assert load_subject(str(tmp_path))[1] == 2
    assert "not numbers" in (tmp_path / "report.html").read_text()


def test_a_failed_analysis_costs_no_training_and_is_made_up_for(tmp_path, tones, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(NeurophoneError, match="latency at step 2"):
        patch.setattr(PeakLatency, "measure", lambda *_: 1 / 0)
        train_tiny("wavegan", tmp_path, tones, *every("wavegan", 2))
    assert load_subject(str(tmp_path))[1] == 4
    assert "ZeroDivisionError" in (tmp_path / "report.html").read_text()
    assert set(train_tiny("wavegan", tmp_path, tones, *every("wavegan", 2)).read_table("latency")["step"]) == {4}
    assert "latency at step 2 failed" in (tmp_path / "report.html").read_text()


def test_a_failed_analysis_is_still_told_after_an_interruption(tmp_path, monkeypatch):
    class Stop(Callback):
        def on_train_batch_end(self, trainer, *_):
            if trainer.global_step == 2:
                raise Interrupted(15)

    words = [*every("slowfast", 1), "wandb.mode=disabled"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Measurement.named("timecourse"), "measure", lambda *_: 1 / 0)
        train(train_config("slowfast", tiny("slowfast", tmp_path, None, *words)), [Stop()])
    with pytest.raises(NeurophoneError, match=r"failures in timecourse at step 1\."):
        train_tiny("slowfast", tmp_path, None, *words)


def test_sound_without_alignments_trains_and_says_what_it_left_out(tmp_path):
    for clip in range(4):
        write_audio(tmp_path / f"sound/{clip}.wav", noise(seed=clip))
    folder = train_tiny("cpc", tmp_path / "run", tmp_path / "sound")
    assert "has no phone alignments" in folder.report.read_text()
    assert not folder.read_table("prediction")["learned"].any()


def test_an_analysis_that_does_not_fit_says_why(tmp_path):
    with pytest.raises(ConfigError, match="only the slow/fast network"):
        evaluate_now("timecourse", tmp_path, "model=logmel")
    with pytest.raises(ConfigError, match="no layer lstm2, only logmel"):
        evaluate_now("decoding", tmp_path, "model=logmel", "layer=lstm2")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"neurophone": Trap()}, tmp_path / "last.ckpt")
    with pytest.raises(DataError, match="not a checkpoint of weights alone"):
        load_subject(str(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("network", "millions"), [("wavegan", 36.5), ("cpc", 51.6), ("slowfast", 0.4)])
def test_each_model_takes_steps_at_the_papers_size(tmp_path, tones, network, millions):
    words = ["size=paper", "trainer.max_steps=2", "callbacks=null", "wandb.mode=disabled", f"output={tmp_path}"]
    words += [] if network == "slowfast" else [f"data.root={tones}", "data.batch_size=1"]
    folder = train(train_config(network, words))
    subject, step, _ = load_subject(str(folder.path))
    assert (step, round(folder.read_summary()["setup"]["parameters"] / 1e6, 1)) == (2, millions)
    for (name, trained), initial in zip(
        subject.model.named_parameters(), subject.untrained().parameters(), strict=True
    ):
        # A critic's offset cancels in its loss, and the fast pathway waits for exposure.
        assert trained.equal(initial) == name.startswith(("critic.score.bias", "fast")), name
    folder.checkpoint.unlink()


def test_the_modules_work_in_a_users_own_trainer(tmp_path, tones):
    config = train_config("cpc", tiny("cpc", tmp_path, tones))
    trainer = Trainer(max_steps=2, default_root_dir=tmp_path, log_every_n_steps=1, enable_progress_bar=False)
    trainer.fit(CPCModule(build_model(config), config.optimizer), datamodule=build_data(config))
    assert 0 < trainer.logged_metrics["loss"] < 10


def test_the_default_cpc_learns_from_speech_with_digital_silence(tmp_path):
    """The synthetic corpus has that. With first biases of zero, the loss stays at 3.48."""
    words = ["trainer.max_steps=150", "callbacks=null", "wandb.mode=disabled", f"output={tmp_path}"]
    assert train(train_config("cpc", words)).read_table("metrics")["loss"].iloc[-1] < 3.2


def test_the_demo(tmp_path):
    result = command("demo", f"output={tmp_path}", "max_steps=2", "wandb.mode=disabled")
    assert (result.returncode, result.stdout.strip()) == (0, str(tmp_path / "report.html")), result.stderr
    page = RunFolder(tmp_path).report.read_text()
    assert "synthetic data" in page
    for name, part in zip(("brainstem", "dynamics", "adaptation"), page.split("<h2")[1:], strict=False):
        assert all(words in part for words in ("?</p>", "<img", "<audio", f"neurophone study {name}")), name
    assert all(words in page for words in ("Spanish networks", "holds a phone longer", "The gap is"))
    assert 'src=""' not in page
