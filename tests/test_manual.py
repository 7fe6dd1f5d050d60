"""The manual's commands and Python, shortened, on small corpora that bear the manual's names."""

import re
import shlex
import shutil
from contextlib import chdir

import mne
import numpy as np
import pandas as pd
import pytest
import transformers
from click.testing import CliRunner

from neurophone.acoustics.textgrid import read_textgrid
from neurophone.cli import cli
from neurophone.config.commands import study_config, sweep_config
from neurophone.reporting.demo import EXHIBITS
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from neurophone.workflows.study import study
from tests import simulated
from tests.corpora import write_tone_corpus
from tests.runs import PROJECT, TINY, train_tiny
from tests.test_tables import CLEAN

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
LAGS = "first_lag_ms=-60 last_lag_ms=120 lag_step_ms=60"
TRAINING = {network: f"{words} size=small trainer.max_steps=2 trainer.devices=1" for network, words in TINY.items()}
HORIZON = "py:examples/horizon.py:HorizonStudy"
SHORTENED = {
    "train cpc": TRAINING["cpc"],
    "train wavegan": f"{TRAINING['wavegan']} callbacks.encoding=null callbacks.layers=null",
    "sweep cpc": f"{TINY['cpc']} trainer.max_steps=2 run_cap=1",
    "evaluate decoding": f"{LAGS} max_tokens=400",
    "evaluate generalization": f"{LAGS} positions=[1,2] across=[]",
    "evaluate similarity": "windows_ms=[[0,5]] peak_window_ms=[8,12]",
    "study brainstem": f"{TRAINING['wavegan']} replications=1 parallel=1 callbacks.encoding=null callbacks.layers=null",
    "study dynamics": f"{TRAINING['cpc']} callbacks.decoding=null seeds=1 parallel=1 analysis.positions=[1,2] "
    "analysis.across=[] " + " ".join(f"analysis.{word}" for word in LAGS.split()),
    f"study {HORIZON}": f"{TRAINING['cpc']} parallel=1 analysis.lag_step_ms=100",
    "study adaptation": f"{TRAINING['slowfast']} exposure.tokens_per_class=4 map.ratios=[18] map.fast_decays=[0] "
    "map.slow_decays=[0] map.listeners=2",
}


def blocks(language):
    return [
        block
        for page in PAGES
        for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        if kind == language
    ]


LINES = [line for block in blocks("") for line in block.replace("\\\n", "").splitlines()]
# The download has tests of its own, with a server.
COMMANDS = [line for line in LINES if line.startswith("neurophone ") and " download " not in line]
COMMANDS = list(dict.fromkeys(" ".join(shlex.split(line, comments=True)) for line in COMMANDS))


@pytest.fixture(scope="module")
def home(tmp_path_factory, tones):
    with chdir(home := tmp_path_factory.mktemp("manual")):
        for name in ("LibriSpeech", "TextGrids", "TIMIT", "CorpusDimex100"):
            (home / name).symlink_to(tones)
        for folder in list(write_tone_corpus(home / "ESC-10", speakers=3).iterdir()):
            folder.rename(folder.with_name(f"sound-{folder.name}"))  # or CPC-audio would have heard these speakers
        shutil.copytree(PROJECT / "examples", home / "examples")
        (home / "labs").mkdir()
        for path in tones.glob("*/*.wav"):
            copy = shutil.copy(path, home / f"labs/{path.parent.name}_{path.name}")
            phones = read_textgrid(path.with_suffix(".TextGrid"))["phones"]
            copy.with_suffix(".lab").write_text("".join(f"{a * 1e7:.0f} {b * 1e7:.0f} {p}\n" for a, b, p, _ in phones))
        rng = np.random.default_rng(0)
        simulated.latencies(rng, 4, 4).to_csv("latencies.csv", index=False)
        simulated.responses(rng, 9, 9).to_csv("cabr.csv", index=False)
        (home / "vot_f0.csv").write_text(CLEAN)
        rows = [(block, stimulus, 0.5) for block in (1, 2, 3) for stimulus in ("low", "high")]
        pd.DataFrame(rows, columns=["block", "stimulus", "p_pier"]).to_csv("responses.csv", index=False)
        events = np.c_[100 * np.arange(200), np.zeros(200, int), np.arange(200) % 2]
        info = mne.create_info(3, 100, "eeg")
        mne.EpochsArray(rng.normal(size=(200, 3, 30)), info, events, -0.1, {"a": 0, "b": 1}).save("subject-epo.fif")
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
        small = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=[8] * 7, **sizes))
        for name in ("facebook/wav2vec2-base-960h", "openai/whisper-tiny"):  # a folder of that name comes first
            small.save_pretrained(name)
            transformers.Wav2Vec2FeatureExtractor().save_pretrained(name)
    return home


def test_the_commands(home, subtests):
    """In turn, since later ones read the runs of earlier ones."""
    assert len(COMMANDS) > 20
    for line in sorted(COMMANDS, key=lambda line: (line.split()[1] == "report", line.split()[1] != "train")):
        words = line.replace("step-4000", "step-2").split()[1:]
        words += SHORTENED.get(" ".join(words[:2]), "").split() + ["wandb.mode=disabled"] * (words[0] != "corpus")
        with subtests.test(line), chdir(home):
            printed = CliRunner().invoke(cli, words, catch_exceptions=False).stdout.strip()
            if words[0] == "corpus":
                assert "Speakers      8" in printed
            else:
                summary = RunFolder(printed.splitlines()[-1].removesuffix("report.html")).read_summary()
                assert summary["status"] == "finished"
                assert any(section["findings"] for section in summary["sections"].values())


def test_the_python_and_the_sweep(home):
    with chdir(home):
        if not (home / "runs/cpc").exists():
            train_tiny("cpc", "runs/cpc", "LibriSpeech")
        exec("\n".join(blocks("python")), names := {})
        assert (names["frame"].shape, set(names["table"]["lag_ms"])) == ((8,), set(range(0, 61, 10)))
        (home / "sweep.yaml").write_text(*blocks("yaml"))
        assert sweep_config("sweep.yaml").method == "bayes"


def test_the_examples_corpus_and_analysis_give_the_right_values(home, tones):
    def table(name, *words):
        with chdir(home):
            report = CliRunner().invoke(cli, ["evaluate", *words, "wandb.mode=disabled"], catch_exceptions=False).stdout
        return RunFolder(report.strip().removesuffix("report.html")).read_table(name)

    common = ["decoding", "decoding", "model=logmel", *LAGS.split()]
    own = table(*common, "data.root=labs", "data.reader=py:examples/lab_files.py:find")
    pd.testing.assert_frame_equal(own, table(*common, f"data.root={tones}"))
    for threshold, silent in ((-99, 0), (99, 1)):
        found = table("sparseness", "py:examples/sparseness.py:Sparseness", "model=logmel", f"threshold={threshold}")
        assert found["silent"].tolist() == [silent]


def test_the_examples_study_trains_each_horizon_and_resumes(home):
    with chdir(home):
        words = [*SHORTENED[f"study {HORIZON}"].split(), "horizons=2,5", "data.root=LibriSpeech", "wandb.mode=disabled"]
        folder = study(study_config(HORIZON, words))
        assert [load_subject(f"{folder.path}/runs/ahead-{n}")[0].model.config.steps_ahead for n in (2, 5)] == [2, 5]
        assert folder.read_table("decoding").groupby("horizon_ms").size().to_dict() == {20: 4, 50: 4}
        written = (trained := RunFolder(folder.path / "runs/ahead-2").checkpoint).stat().st_mtime_ns
        study(study_config(str(folder.config), [f"study={HORIZON}"]))
        assert trained.stat().st_mtime_ns == written


def test_the_demo_shows_the_manuals_commands():
    for name, exhibit in EXHIBITS.items():
        (manual,) = [
            line
            for line in (PROJECT / f"docs/{name}.md").read_text().splitlines()
            if line.startswith("neurophone study")
        ]
        assert set(exhibit.command.split()) - {"size=paper"} <= set(manual.split())


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert len(links) > 20
    assert [link for page, link in links if not (page.parent / link).exists()] == []
