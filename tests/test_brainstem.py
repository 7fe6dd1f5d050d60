import shutil

import numpy as np
import pandas as pd
import parselmouth
import pytest
import torch
from torch.testing import assert_close

from neurophone.acoustics.klatt import stimulus, syllable, synthesize_tokens
from neurophone.acoustics.marks import mark_syllable
from neurophone.acoustics.textgrid import read_textgrid, write_textgrid
from neurophone.analyses import in_turn
from neurophone.analyses.contrasts import compare
from neurophone.analyses.diversity import diversity
from neurophone.analyses.encoding import encoding, varied_syllables
from neurophone.analyses.evoked import compute_evoked_response
from neurophone.analyses.latency import peak_latency
from neurophone.analyses.recovery import distances, judge_outputs, recover
from neurophone.analyses.similarity import correlate_warped, similarity
from neurophone.callbacks.base import Subject
from neurophone.callbacks.latency import PeakLatency
from neurophone.config.analyses import LatencyConfig, RecoveryConfig
from neurophone.config.commands import study_config
from neurophone.config.humans import SimilarityConfig
from neurophone.config.models import WaveGANConfig
from neurophone.config.stimulus import KlattConfig, StimulusConfig
from neurophone.errors import ConfigError, DataError
from neurophone.models.layers import Layer, TimeAxis
from neurophone.models.wavegan import WaveGAN
from neurophone.reporting.contrasts import present, verdict
from neurophone.reporting.folder import RunFolder
from neurophone.workflows.networks import seeded
from neurophone.workflows.study import study
from tests import simulated
from tests.runs import command, evaluate_now, tiny
from tests.test_latency import MARKS, bumps, delaying_gan

BA = stimulus(StimulusConfig())


def generator():
    torch.manual_seed(0)
    model = WaveGAN(WaveGANConfig(width=4, layers=2, frames=64, latent_size=6))
    for conv in model.generator.convs:
        conv.weight.data *= 4
    return model.requires_grad_(False)


@pytest.mark.parametrize("loss", ["magnitude", "phase"])
def test_recovery_finds_a_planted_latent_and_batches_change_nothing(loss):
    model, planted = generator(), torch.tensor([[0.5, -0.7, 0.2, 0.8, -0.3, 0.6]])
    target, config = model.speak(planted)[0][0], RecoveryConfig(steps=400, loss=loss)
    found = recover(model, target, config, [np.random.default_rng(n) for n in range(6)])
    assert found.abs().max() <= 1
    assert (found - planted).abs().amax(1).min() < 0.02
    short = RecoveryConfig(steps=30, lr=0.1, loss=loss)
    together, alone = (recover(model, target, short, [np.random.default_rng(n) for n in ns]) for ns in ([0, 1], [1]))
    assert_close(together[1:], alone, atol=1e-3, rtol=0)


def test_the_losses_are_distances_between_short_time_transforms():
    a, b = torch.randn(2, 1, 1024, generator=torch.Generator().manual_seed(0))
    x, y = (torch.stft(s, 256, 128, window=torch.hann_window(256), center=False, return_complex=True) for s in (a, b))
    assert_close(distances(a, b[0], RecoveryConfig(loss="phase"))[0], (x - y).abs().mean())
    assert_close(distances(a, b[0], RecoveryConfig())[0], (x.abs() - y.abs()).abs().mean())


def test_outputs_that_miss_are_left_out_by_the_rule():
    rng = np.random.default_rng(0)
    high = syllable(KlattConfig(f0_start_hz=166, f0_end_hz=166), rng)
    sounds = [np.pad(BA, 1000), np.pad(high, 1000), np.pad(BA, (1600, 400)), rng.normal(size=3600)]
    table = judge_outputs(np.stack(sounds), list(map(mark_syllable, sounds)), mark_syllable(BA), RecoveryConfig())
    assert table["verdict"].tolist() == ["kept", "wrong F0", "wrong onset", "aperiodic"]
    assert (table["f0_hz"][1], table["onset_error_ms"][2]) == pytest.approx((166, 37.5), abs=1)


class Parrot(WaveGAN):
    """Says the stimulus whatever its latent, with a last layer that runs 0.5 ms ahead of it."""

    def __init__(self):
        super().__init__(WaveGANConfig(width=1, layers=2))
        self.speak = self.say

    def say(self, latents):
        sound = torch.from_numpy(np.pad(BA, 1000)) + 0 * latents[:, :1]
        return sound, {"conv4": Layer(sound.roll(-8, 1)[:, :, None], TimeAxis())}


def test_all_three_experiments():
    config = LatencyConfig(recovery=RecoveryConfig(starts=3, steps=2))
    table = PeakLatency(config, Subject("parrot", Parrot(), None)).run(torch.device("cpu"), in_turn)["latency"]
    assert table.groupby("experiment").size().to_dict() == {
        "critic_stimulus": 18,
        "generator": 54,
        "critic_outputs": 54,
    }
    np.testing.assert_allclose(table.query("experiment == 'generator' and not rectified")["latency_ms"], 0.5, atol=0.01)


def test_a_critic_that_is_planted_earlier_is_called_earlier():
    waveform, rng, tables = bumps(np.arange(1600) / 16_000)[None], np.random.default_rng(0), []
    for language, delay_ms in (("English", 0.3), ("Spanish", -0.3)):
        for replication in range(4):
            gan = delaying_gan(delay_ms + rng.normal(0, 0.03))
            layer = gan.listen(torch.tensor(waveform).float(), ["conv1"])["conv1"]
            keys = {"language": language, "replication": replication, "experiment": "critic_stimulus"}
            tables.append(peak_latency(waveform, layer, [MARKS]).assign(**keys))
    tables = compare(pd.concat(tables))
    assert verdict(tables["networks"].query("rectified")).startswith("The Spanish networks peak earlier")
    assert tables["contrasts"]["p"].isna().all()  # one value a network leaves the regression nothing to test


def measure_latency(model, **stimulus_settings):
    config = LatencyConfig(stimulus=StimulusConfig(**stimulus_settings), recovery=None)
    return PeakLatency(config, Subject("wavegan", model, None)).run(torch.device("cpu"), in_turn)["latency"]


def build_random_gan(seed):
    return seeded(seed, lambda: WaveGAN(WaveGANConfig(width=8, layers=2))).requires_grad_(False)


def test_tokens_differ_only_in_their_noise():
    tokens = synthesize_tokens(StimulusConfig(token_count=3))
    assert (tokens[:, 32:] == BA[32:]).all()
    assert len(np.unique(tokens[:, 0])) == 3


@pytest.mark.parametrize("seed", range(3))
def test_vocalic_latency_depends_on_neither_tokens_nor_polarity(seed):
    model = build_random_gan(seed)
    model.critic.convs[0].bias -= 0.05
    expected, redrawn = measure_latency(model), measure_latency(model, token_seed=1)
    model.critic.convs[0].weight.neg_()  # the network that an inverted corpus gives
    np.testing.assert_allclose(measure_latency(model)["latency_ms"], expected["latency_ms"], atol=1e-4)
    is_vocalic = expected["period"] > 0
    np.testing.assert_allclose(redrawn["latency_ms"][is_vocalic], expected["latency_ms"][is_vocalic], atol=1e-4)
    assert (redrawn["latency_ms"] != expected["latency_ms"])[~is_vocalic].all()


def test_the_evoked_response_does_not_depend_on_where_frames_fall():
    waveforms = [torch.from_numpy(np.pad(BA, (delay, 3 - delay)))[None] for delay in (0, 3)]
    first, second = (compute_evoked_response(build_random_gan(0), "conv1", tokens).probe()[0] for tokens in waveforms)
    np.testing.assert_allclose(first[:1500], second[3:1503], atol=1e-6)


def test_an_inverted_generator_has_the_same_latencies():
    class InvertedParrot(Parrot):
        def say(self, latents):
            waveforms, layers = super().say(latents)
            return -waveforms, layers

    config = LatencyConfig(recovery=RecoveryConfig(starts=2, steps=1))
    expected, actual = (
        PeakLatency(config, Subject("parrot", seeded(0, model), None)).run(torch.device("cpu"), in_turn)["latency"]
        for model in (Parrot, InvertedParrot)
    )
    np.testing.assert_allclose(actual["latency_ms"], expected["latency_ms"], atol=1e-4)


def test_the_verdict_gives_the_receptive_field_and_shows_identical_contrasts_once():
    languages = ["English", "Spanish"] * 4
    latency = pd.concat(
        measure_latency(build_random_gan(seed)).assign(language=language, replication=seed // 2)
        for seed, language in enumerate(languages)
    )
    section = present({"latency": latency} | compare(latency))
    assert "receptive field is 1.56 ms and the stimulus's VOT is 12 ms, so no frame spans it" in section.findings[2]
    assert [plot.name for plot in section.plots] == ["contrasts"]
    assert len(next(iter(section.shown.values()))) == 1


def test_collapse_is_told_from_variety():
    real, others = torch.from_numpy(varied_syllables(40, np.random.default_rng(0))).chunk(2)
    healthy, collapsed = (
        diversity(others, real).iloc[0],
        diversity(real[:1] + 0.02 * torch.randn_like(real), real).iloc[0],
    )
    assert (healthy["collapsed"], collapsed["collapsed"]) == (False, True)
    assert abs(healthy["energy_distance"]) < 0.1 < collapsed["energy_distance"]


def test_a_layer_encodes_what_was_planted_in_it_as_far_as_its_rate_allows():
    sounds = varied_syllables(24, np.random.default_rng(0))
    values = torch.from_numpy(sounds)[:, :, None]
    layers = {
        "copy": Layer(values, TimeAxis()),
        "envelope": Layer(values.view(24, -1, 128).square().mean(2, keepdim=True).sqrt(), TimeAxis(128, 63.5)),
        "unrelated": Layer(values.roll(1, 0), TimeAxis()),
    }
    r = encoding(sounds, layers).set_index(["layer", "property"])["r"]
    assert r["copy"].tolist() == pytest.approx([1] * 6)
    assert set(r["envelope"].index) == {"intensity_db", "duration_ms"}
    assert r["envelope"].min() > 0.95
    assert r["unrelated"].abs().max() < 0.6


def test_similarity_aligns_first_peaks_and_warping_flatters():
    time_ms = np.arange(0, 200, 0.25)
    signal = pd.Series(bumps(time_ms / 1000), time_ms)
    human = pd.DataFrame(
        {"language": "x", "subject": "s", "time_ms": time_ms - 6, "amplitude_uv": 3 * signal.to_numpy()}
    )
    table = similarity({"layer": signal}, (10, 20), human, SimilarityConfig())["similarity"]
    np.testing.assert_allclose(table[["r", "r_warped"]], 1)
    pair = np.sin(time_ms), np.sin(1.1 * time_ms)
    warped, unwarped = correlate_warped(*pair, None, None), np.corrcoef(*pair)[0, 1]
    assert unwarped < correlate_warped(*pair, None, 4) < warped - 0.3
    assert abs(unwarped) < 0.1 < 0.8 < warped


@pytest.fixture(scope="module")
def brainstem(tmp_path_factory, tones):
    """Through the command line, two runs at a time."""
    root = tmp_path_factory.mktemp("brainstem")
    simulated.responses(np.random.default_rng(0), 9, 10).to_csv(root / "people.csv", index=False)
    words = tiny("wavegan", root / "study", None, f"english.root={tones}", f"spanish.root={tones}/s0", "parallel=2")
    words += ["replications=2", "controls=[untrained,split]", "equal_tokens=true", "callbacks.layers=null"]
    words += [f"{name}.recordings={root}/people.csv" for name in ("similarity", "responses")]
    words += ["similarity.windows_ms=[[0,8]]"]
    result = command("study", "brainstem", *words)
    assert result.returncode == 0, result.stderr
    return RunFolder(root / "study"), words


def test_the_study(brainstem):
    folder, _ = brainstem
    summary, page = folder.read_summary(), folder.report.read_text()
    assert list(summary["sections"]) == ["verdict", "controls", "networks", "encoding", "similarity", "responses"]
    assert all(words in page for words in ("too few", "shows the path", "two halves", "Before any training"))
    assert summary["data"]["English"]["syllables"] == summary["data"]["Spanish"]["syllables"]
    latency = folder.read_table("latency")
    assert set(latency["language"]) == {"English", "Spanish"}
    assert latency["seed"].nunique() == 4
    assert folder.read_table("encoding").query("role == 'listener' and layer == 'conv1'")["r_untrained"].max() > 0.9
    assert "(untrained 0." in page
    heard = [torch.load(folder.path / f"runs/half{n}-1/checkpoints/last.ckpt")["neurophone"]["heard"] for n in (1, 2)]
    assert not set(heard[0]) & set(heard[1])


def test_the_study_resumes_without_training_and_takes_corrected_marks(brainstem):
    folder, words = brainstem
    grid = folder.path / "runs/english-1/marks/step-4/stimulus.TextGrid"
    assert parselmouth.praat.call(parselmouth.read(str(grid)), "Get label of interval", 1, 1) == "0"
    write_textgrid(grid, {"periods": read_textgrid(grid)["periods"][:4]}, 0.1)
    trained = {path: path.stat().st_mtime_ns for path in folder.path.rglob("last.ckpt")}
    last_periods = study(study_config("brainstem", words)).read_table("latency").groupby(["language", "replication"])
    assert last_periods["period"].max().tolist() == [3, 8, 8, 8]
    assert trained == {path: path.stat().st_mtime_ns for path in folder.path.rglob("last.ckpt")}
    with pytest.raises(ConfigError, match="differs in experiment"):
        study(study_config("brainstem", [*words, "experiment=generator"]))


def test_the_study_needs_recovery_only_for_the_experiments_on_outputs(tmp_path, tones):
    arguments = tiny("wavegan", tmp_path, None, f"english.root={tones}", f"spanish.root={tones}/s0", "parallel=1")
    arguments += [
        "replications=1",
        "callbacks.layers=null",
        "callbacks.encoding=null",
        "callbacks.latency.recovery=null",
    ]
    run = study(study_config("brainstem", arguments))
    assert set(run.read_table("latency")["experiment"]) == {"critic_stimulus"}
    with pytest.raises(ConfigError, match="experiment=generator requires"):
        study_config("brainstem", [*arguments, "experiment=generator"])


def test_marks_of_another_model_or_with_a_slip_are_refused(brainstem, tmp_path):
    runs = brainstem[0].path / "runs"
    marks = shutil.copytree(runs / "spanish-1/marks/step-4", tmp_path / "marks")
    with pytest.raises(DataError, match="not this model's sound"):
        evaluate_now("latency", tmp_path / "a", f"model={runs}/spanish-2", f"marks={marks}")
    (marks / "stimulus.TextGrid").write_text((marks / "stimulus.TextGrid").read_text().replace('"3"', '"2"'))
    with pytest.raises(DataError, match=r"'2' at 0\.03"):
        evaluate_now("latency", tmp_path / "b", f"model={runs}/spanish-1", f"marks={marks}")


def test_similarity_to_the_real_recordings(brainstem, shared, tmp_path):
    ffr = shared / "data/ffr"
    words = [f"recordings={ffr}", f"stimulus.wav={next(ffr.glob('stim*'))}", "onset_ms=160"]
    table = evaluate_now("similarity", tmp_path, f"model={brainstem[0].path}/runs/english-1", *words).read_table(
        "similarity"
    )
    assert (table["group"].nunique(), table["signal"].nunique(), len(table)) == (2, 4, 16)
    assert (table["r_warped"] > table["r"]).all()
    assert table.query("to_ms == 130")["r_warped"].max() < 0.9  # without a limit on warping, noise reaches 0.93
