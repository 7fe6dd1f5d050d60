"""Runs that are stopped, and runs whose inputs change afterwards."""

import pandas as pd
import pytest
from pytorch_lightning import Callback

from neurophone.config.commands import study_config, train_config
from neurophone.config.loading import split_overrides
from neurophone.errors import DataError, NeurophoneError
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.jobs import Job, run_jobs
from neurophone.workflows.train import train
from tests.runs import evaluate_now, fill_disk, losses, same_weights, spied, tiny, train_tiny, weights
from tests.test_tables import CLEAN


def test_a_run_resumes_exactly_after_each_kind_of_stop(tmp_path, tones):
    folder, common = (
        RunFolder(tmp_path / "run"),
        ["callbacks=null", "trainer.max_steps=12", "checkpoint.every_n_steps=5"],
    )
    words = ["train", "wavegan", *tiny("wavegan", folder.path, tones, *common)]
    for stop, status, saved in (("SIGTERM 1 0", 143, 1), ("SIGINT 3 0", 130, 3), ("SIGKILL 7 0", -9, 5)):
        result = spied(*words, stop=stop)
        assert (result.returncode, load_subject(str(folder.path))[1]) == (status, saved), result.stderr
    fill_disk(folder)
    with pytest.raises(OSError, match="No space left"):
        train_tiny("wavegan", folder.path, tones, *common)
    assert load_subject(str(folder.path))[1] == 5
    resumed, straight = (train_tiny("wavegan", path, tones, *common) for path in (folder.path, tmp_path / "straight"))
    assert same_weights(weights(resumed), weights(straight))
    assert losses(resumed).equals(losses(straight))
    assert (resumed.read_summary()["status"], resumed.read_summary()["failures"]) == ("finished", {})


def test_checkpoints_are_saved_by_time(tmp_path, tones):
    class Crash(Callback):
        def on_train_batch_end(self, trainer, *_):
            assert trainer.global_step < 3, "crashed"

    words = tiny("wavegan", tmp_path, tones, "callbacks=null", "checkpoint.every_minutes=1e-9")
    with pytest.raises(AssertionError, match="crashed"):
        train(train_config("wavegan", words), [Crash()])
    assert load_subject(str(tmp_path))[1] == 3


def test_changed_data_is_never_passed_off_as_the_old(tmp_path):
    (table := tmp_path / "cues.csv").write_text(CLEAN)
    job = Job("slowfast", split_overrides(tiny("slowfast", tmp_path / "run", None, f"data.root={table}")))
    run_jobs([job], study_config("adaptation"))
    assert job.is_done()
    table.write_text(CLEAN.replace("102.25", "99"))
    with pytest.raises(NeurophoneError, match="has changed"):
        run_jobs([job], study_config("adaptation"))
    with pytest.raises(DataError, match="has changed"):
        evaluate_now("timecourse", tmp_path / "again", f"model={job.folder.path}")


def test_a_users_tables_and_marks_survive_a_rerun(tmp_path, tones):
    model = train_tiny("wavegan", tmp_path / "model", tones, "callbacks.encoding=null")
    folder = evaluate_now("latency", tmp_path / "run", f"model={model.path}")
    (mine := folder.path / "tables/mine.csv").write_text("step,note\n4,keep\n")
    (grid := folder.marks(4) / "output01.TextGrid").write_text("corrected")
    evaluate_now("latency", folder.path, f"model={model.path}")
    assert (mine.read_text(), grid.read_text()) == ("step,note\n4,keep\n", "corrected")

    model.path.rename(tmp_path / "old")
    train_tiny("wavegan", model.path, tones, "callbacks.encoding=null", "seed=1")
    evaluate_now("latency", folder.path, f"model={model.path}")
    assert grid.read_text() != "corrected"
    assert next(folder.path.glob("marks/*replaced*/output01.TextGrid")).read_text() == "corrected"


def test_naming_the_same_corpus_keeps_the_models_split(tmp_path, tones):
    model = train_tiny("cpc", tmp_path / "model", tones, "callbacks=null", "data.split_seed=3")
    words = [f"model={model.path}", "first_lag_ms=0", "last_lag_ms=0", "controls=[]"]
    first, second = (
        evaluate_now("decoding", tmp_path / str(len(more)), *words, *more) for more in ([], [f"data.root={tones}"])
    )
    assert first.read_table("decoding_speakers").equals(second.read_table("decoding_speakers"))


def test_evaluating_a_model_that_was_trained_further_keeps_the_earlier_result(tmp_path):
    for steps in (4, 6):
        model = train_tiny("slowfast", tmp_path / "model", None, "callbacks=null", f"trainer.max_steps={steps}")
        folder = evaluate_now("timecourse", tmp_path / "run", f"model={model.path}", "tokens_per_class=2")
    assert set(folder.read_table("blocks")["step"]) == {6}
    assert set(pd.read_csv(folder.path / "earlier/step-4/blocks.csv")["step"]) == {4}
