import json
import math
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from neurophone.analyses import epochs
from neurophone.analyses.tokens import choose_tokens
from neurophone.config.analyses import DecodingConfig
from neurophone.config.commands import evaluate_config, study_config, train_config
from neurophone.config.data import CorpusConfig
from neurophone.config.sources import checked_model
from neurophone.corpora.corpus import open_corpus
from neurophone.errors import ConfigError, DataError, NeurophoneError
from neurophone.models.importers.tensorflow import read_variables
from neurophone.workflows.checkpoints import load_subject
from tests.runs import PROJECT, evaluate_now, train_tiny

OWN = f"py:{PROJECT}/examples/filterbank.py:load"
LAGS = ["first_lag_ms=-80", "last_lag_ms=160", "lag_step_ms=60"]


def load(model):
    return load_subject(checked_model("model", str(model)))[0].model.eval().requires_grad_(False)


def expected(shared, name):
    return {
        key: torch.from_numpy(array) for key, array in np.load(shared / "reference" / name / "expected.npz").items()
    }


def assert_reproduces(found, truth):
    assert found.keys() == truth.keys()
    for name, array in truth.items():  # relative to their size too, since random weights may give small outputs
        assert_close(found[name], array, rtol=0, atol=1e-4 * min(1, array.abs().max().item()))


@pytest.mark.parametrize("name", ["", "model.ckpt-0", "model.ckpt-0.index", "model.ckpt-0.data-00000-of-00001"])
def test_tensorflow_wavegan(shared, name):
    model, truth = load(shared / "reference/wavegan_tensorflow" / name), expected(shared, "wavegan_tensorflow")
    assert_reproduces({"waveform": model.speak(truth.pop("z"))[0], "score": model.critic(truth["waveform"])}, truth)
    assert model.axes["conv1"].first_centre == 2


@pytest.mark.parametrize("name", ["", "epoch1_step5_G.pt", "epoch1_step5_D.pt"])
def test_the_pytorch_port_of_wavegan(shared, name):
    path, truth = shared / "reference/wavegan_begus_lab" / name, expected(shared, "wavegan_begus_lab")
    model = load(f"begus:{path}")
    waveform, layers = model.speak(truth.pop("z"))
    found = {
        "waveform": waveform,
        "score": model.critic(waveform),
        "generator_conv4_mean": layers["conv4"].values.mean(-1),
    }
    found["discriminator_conv1_mean"] = model.listen(waveform, ["conv1"])["conv1"].values.mean(-1)
    assert_reproduces(found, truth)
    assert model.axes["conv1"].first_centre == layers["conv4"].axis.first_centre == 1
    assert not torch.allclose(load(f"begus-mended:{path}").critic(waveform), truth["score"], atol=1e-3)
    with pytest.raises(ConfigError, match="slope"):
        load(path)


@pytest.mark.parametrize("name", ["", "checkpoint_0.pt", "hub_layout.pt"])
def test_cpc_audio(shared, name):
    truth = expected(shared, "cpc_audio")
    heard = load(shared / "reference/cpc_audio" / name).listen(truth.pop("waveform"), list(truth))
    assert_reproduces({name: layer.values for name, layer in heard.items()}, truth)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored["weights"].pop("gEncoder.conv3.bias"), "has no gEncoder.conv3.bias"),
        (lambda stored: stored["weights"].update(extra=torch.ones(1)), "has extra"),
        (lambda stored: stored["weights"]["gEncoder.conv1.bias"].fill_(math.nan), "not numbers"),
        (lambda stored: stored["config"].update(cpc_mode="reverse"), "cpc_mode=reverse"),
        (lambda stored: stored["config"].update(arMode="GRU"), "another shape"),
        (lambda stored: stored.pop("config"), "py:FILE:NAME"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(shared, tmp_path, change, message):
    change(stored := torch.load(shared / "reference/cpc_audio/hub_layout.pt"))
    torch.save(stored, tmp_path / "model.pt")
    with pytest.raises(DataError, match=message):
        load(tmp_path)


@pytest.fixture(scope="module")
def tensorflow_copy(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    for path in (shared / "reference/wavegan_tensorflow").glob("model*"):
        shutil.copyfile(path, folder / path.name)
    return folder / "model.ckpt-0.index", (folder / "model.ckpt-0.index").read_bytes()


def test_tensorflow_weights_that_are_damaged_or_of_another_rate_are_refused(shared, tmp_path):
    for path in (shared / "reference/wavegan_tensorflow").glob("model*"):
        shutil.copyfile(path, tmp_path / path.name)
    (tmp_path / "args.txt").write_text("data_sample_rate,44100\n")
    with pytest.raises(DataError, match="16 kHz"):
        load(tmp_path)
    data = next(tmp_path.glob("*.data*"))
    data.write_bytes(data.read_bytes()[:-4000] + bytes(4000))
    with pytest.raises(DataError, match="damaged"):
        load(tmp_path)


@given(st.integers(0, 1116), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_tensorflow_index_is_refused_or_gives_the_same(tensorflow_copy, place, inserted, removed):
    index, whole = tensorflow_copy
    index.write_bytes(whole)
    truth = read_variables(index)
    index.write_bytes(whole[:place] + inserted + whole[place + removed :])
    try:
        found = read_variables(index)
    except DataError:
        return
    assert found.keys() == truth.keys()
    assert all(np.array_equal(found[name], truth[name]) for name in truth)


@pytest.fixture(scope="module", params=["Wav2Vec2", "Hubert", "WavLM", "Whisper"])
def hub(request, tmp_path_factory):
    """A tiny model with random weights, as transformers saves it."""
    folder, family = tmp_path_factory.mktemp(request.param), request.param
    torch.manual_seed(0)
    if family == "Whisper":
        sizes = {f"{side}_{n}": 2 for side in ("encoder", "decoder") for n in ("layers", "attention_heads", "ffn_dim")}
        config, extractor = transformers.WhisperConfig(d_model=8, **sizes), transformers.WhisperFeatureExtractor()
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
        norm = "layer" if family == "WavLM" else "group"
        config = getattr(transformers, f"{family}Config")(conv_dim=[8] * 7, feat_extract_norm=norm, **sizes)
        extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=family == "Wav2Vec2")
    (network := transformers.AutoModel.from_config(config).eval()).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return f"hf:{folder}", network.get_encoder() if family == "Whisper" else network, extractor


def test_hub_layers_are_the_models_own(hub):
    name, network, extractor = hub
    sound = torch.randn(1, 9000, generator=torch.Generator().manual_seed(0))
    inputs = extractor(sound[0].numpy(), sampling_rate=16_000, return_tensors="pt")
    truth = network(next(iter(inputs.values())), output_hidden_states=True).hidden_states[1]
    heard = load(name).listen(sound, ["transformer1"])["transformer1"]
    assert_close(heard.values, truth[:, :29].detach())
    assert (heard.axis.rate_hz, heard.axis.lookahead) == (50, math.inf)


@pytest.mark.parametrize(("seconds", "click_s"), [(2, 1.0), (45, 43.0)])
def test_hub_time_axes(hub, seconds, click_s):
    """The frames that a click moves are centred on it, also in a sound that is too long to hear at once."""
    model = load(hub[0])
    layer = [name for name in model.axes if name.startswith("conv")][-1]
    axis = model.axes[layer]
    sounds = 0.1 * torch.randn(seconds * 16_000, generator=torch.Generator().manual_seed(0)).repeat(9, 1)
    clicks = round(16_000 * click_s) + 40 * np.arange(8)
    sounds[range(1, 9), clicks] += 0.5
    values = model.listen(sounds, [layer])[layer].values
    moved = (values[1:] - values[0]).abs().sum(-1).numpy()
    moved = moved > 0.1 * moved.max(1, keepdims=True)
    centres = (moved * axis.times_s(moved.shape[1])).sum(1) / moved.sum(1)
    assert abs(values.shape[1] - 50 * seconds) <= 1
    assert np.mean(centres - clicks / 16_000) == pytest.approx(0, abs=0.005)
    early = model.listen(sounds[:2, : clicks[0] + 999], [layer])[layer].values[:, round(50 * click_s) - 9]
    assert early[0].equal(early[1]) or math.isinf(axis.lookahead)


def test_decoding_a_hub_model_says_that_it_hears_the_future(hub, tones, tmp_path):
    words = [f"model={hub[0]}", f"data.root={tones}", "layer=transformer1,transformer2", "max_tokens=300", *LAGS]
    folder = evaluate_now("decoding", tmp_path, *words)
    lookahead = folder.read_table("decoding").groupby("model")["lookahead_ms"].first().to_dict()
    assert lookahead == {hub[0].split("/")[-1]: math.inf, "untrained": math.inf} | dict.fromkeys(
        ["logmel", "logmel_context"], 12.46875
    )
    assert all(words in folder.report.read_text() for words in ("is no prediction", "may have heard"))


def test_a_hub_model_with_a_missing_weight_is_refused(hub, tmp_path):
    folder = shutil.copytree(hub[0][3:], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["encoder_layers" if "encoder_layers" in config else "num_hidden_layers"] = 3
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(DataError, match="has no weights for"):
        load(f"hf:{folder}")


def test_layers_that_share_a_pass_equal_layers_heard_alone(tones, monkeypatch):
    model, data = load(PROJECT / "tests/formats/1/cpc"), CorpusConfig(str(tones))
    corpus, layers, lags = open_corpus(data), ["lstm2", "conv3", "lstm1"], np.array([0, 30])
    tokens = choose_tokens(corpus, data, (), DecodingConfig())
    together = list(epochs.hear_epochs(model, layers, corpus, tokens, lags))
    monkeypatch.setattr(epochs, "PASS_BYTES", 0)
    for first, second in zip(together, epochs.hear_epochs(model, layers, corpus, tokens, lags), strict=True):
        assert_close(first.frames[first.index], second.frames[second.index])


@pytest.mark.parametrize(
    ("analysis", "model", "words"),
    [
        ("decoding", "wavegan_tensorflow", LAGS),
        ("generalization", "cpc_audio", [*LAGS, "positions=[]", "across=[]"]),
        ("latency", "cpc_audio", []),
        ("latency", "wavegan_tensorflow", ["recovery.steps=2", "recovery.starts=2"]),
        ("layers", "cpc_audio", []),
    ],
)
def test_imported_models_go_through_the_analyses(shared, tones, tmp_path, analysis, model, words):
    words = [*words, f"data.root={tones}"] if words[:3] == LAGS else words
    folder = evaluate_now(analysis, tmp_path, f"model={shared / 'reference' / model}", *words)
    table = folder.read_table(analysis)
    assert table[{"latency": "latency_ms", "layers": "value"}.get(analysis, "accuracy")].notna().all()
    assert len(table) >= 5


def test_an_analysis_that_does_not_fit_an_imported_model_says_why(shared, tmp_path):
    with pytest.raises(ConfigError, match="predictors"):
        evaluate_now("prediction", tmp_path, f"model={shared}/reference/cpc_audio")
    with pytest.raises(ConfigError, match="cannot time a peak"):
        evaluate_now("latency", tmp_path, f"model={OWN}")


def test_the_manuals_own_model_decodes(tones, tmp_path):
    table = evaluate_now("decoding", tmp_path, f"model={OWN}", f"data.root={tones}", *LAGS).read_table("decoding")
    accuracy = table[table["model"] == "filterbank"].set_index("lag_ms")["accuracy"]
    assert accuracy[40] > 0.95 > 0.35 > accuracy[160]


def test_an_own_model_with_a_wrong_axis_is_refused(tmp_path):
    (wrong := tmp_path / "wrong.py").write_text((PROJECT / "examples/filterbank.py").read_text().replace(".mT", ""))
    with pytest.raises(ConfigError, match=r"gives \(1, 64, 198\)"):
        load(f"py:{wrong}:load")


def test_a_checkpoint_cannot_run_the_code_that_it_names(tmp_path):
    source = (PROJECT / "examples/filterbank.py").read_text() + f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
    (own := tmp_path / "own.py").write_text(source)
    listeners = train_tiny("slowfast", tmp_path / "run", None, f"data.listener=py:{own}:load")
    (tmp_path / "ran").unlink()
    own.write_text(source + "\n")  # or this process would remember that it ran
    with pytest.raises(ConfigError, match=r"repeat data\.listener="):
        train_config(str(listeners.config))
    with pytest.raises(NeurophoneError, match="would run the code"):
        evaluate_now("timecourse", tmp_path / "again", f"model={listeners.path}")
    assert not (tmp_path / "ran").exists()
    evaluate_now(
        "timecourse", tmp_path / "again", f"model={listeners.path}", f"trust=py:{own}:load", "tokens_per_class=2"
    )
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("reader", ["py:{}:find", "{}:find", "${{oc.env:HOME}}"])
def test_a_checkpoint_cannot_run_a_reader_or_read_the_environment(tmp_path, tones, reader):
    (own := tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    stored = torch.load(PROJECT / "tests/formats/1/cpc/checkpoints/last.ckpt")
    stored["neurophone"]["config"]["data"] |= {"root": str(tones), "reader": reader.format(own)}
    torch.save(stored, tmp_path / "last.ckpt")
    with pytest.raises(ConfigError, match=r"would run the code|interpolation"):
        evaluate_now("decoding", tmp_path / "run", f"model={tmp_path}/last.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("key", "other"), [("study", "dynamics"), ("analysis", "decoding")])
@pytest.mark.parametrize("contradicted", [False, True])
def test_a_stored_config_cannot_run_a_study_or_an_analysis(tmp_path, key, other, contradicted):
    (own := tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (stored := tmp_path / "config.yaml").write_text(f"{key}: py:{own}:Own")
    (tmp_path / "summary.json").touch()
    with pytest.raises(ConfigError, match="contradicts" if contradicted else "would run the code"):
        (study_config if key == "study" else evaluate_config)(str(stored), [f"{key}={other}"] * contradicted)
    assert not (tmp_path / "ran").exists()
