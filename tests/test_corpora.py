import shutil
import unicodedata

import numpy as np
import pytest
from praatio import textgrid

from neurophone.acoustics.textgrid import Interval, write_textgrid
from neurophone.config.data import CorpusConfig, SyllablesConfig, WindowsConfig
from neurophone.corpora import store
from neurophone.corpora.corpus import open_corpus
from neurophone.corpora.split import split
from neurophone.corpora.syllables import count_stops, find_syllables
from neurophone.datamodules.syllables import SyllablesDataModule
from neurophone.datamodules.windows import WindowsDataModule
from neurophone.errors import DataError
from tests.corpora import noise, write_audio

PHN = "0 800 h#\n800 1600 bcl\n1600 1760 b\n1760 4000 ix\n4000 4800 gcl\n4800 5600 tcl\n5600 6400 t\n6400 9000 ao\n"
WRD = "800 4800 big\n5600 9000 tor\n"


def opened(root, **options):
    return open_corpus(CorpusConfig(str(root), **options))


def write_timit(root, case=str.upper, audio_format="NIST", doubled=False, newline="\n"):
    for sentence in ("sa1", "sx2"):
        folder = root / "wrapper" / case("train/dr1/mabc0")
        write_audio(folder / case(f"{sentence}.wav"), noise(), format=audio_format)
        if doubled:
            write_audio(folder / f"{sentence.upper()}.WAV.wav", noise())
        (folder / case(f"{sentence}.phn")).write_text(PHN, newline=newline)
        (folder / case(f"{sentence}.wrd")).write_text(WRD, newline=newline)
    return root


@pytest.mark.parametrize(
    "form", [{}, {"case": str.lower}, {"audio_format": "WAV"}, {"doubled": True}, {"newline": "\r\n"}]
)
def test_timit(tmp_path, form):
    corpus = opened(write_timit(tmp_path, **form))
    assert (corpus.kind, corpus.utterances["name"].tolist()) == ("timit", ["MABC0/SA1", "MABC0/SX2"])
    np.testing.assert_array_equal(corpus.waveform(1) * 32768, noise())
    phones = corpus.phones.query("utterance == 0")
    assert phones["label"].tolist() == ["b", "ih", "g", "t", "aa"]
    assert (phones["position"].tolist(), phones["from_end"].tolist()) == ([1, 2, 3, 1, 2], [-3, -2, -1, -2, -1])

    def slices(**options):
        return find_syllables(corpus, SyllablesConfig(sa_sentences=False, **options)).to_numpy().tolist()

    assert slices() == [[1, 800, 4000, "b"], [1, 4800, 9000, "t"]]
    assert slices(closure=False) == [[1, 1600, 4000, "b"], [1, 5600, 9000, "t"]]


def test_dimex100(tmp_path):
    def write(level, kind, body):
        path = tmp_path / "CorpusDimex100/s001" / level / kind / "s00101.phn"
        path.parent.mkdir(parents=True)
        path.write_text(f"MillisecondsPerFrame: 1.0\nEND OF HEADER\n{body}", "iso-8859-1", newline="\r\n")

    for kind in ("comunes", "individuales"):
        write_audio(tmp_path / "CorpusDimex100/s001/audio_editado" / kind / "s00101.wav", noise(1, 0, 44_100), 44_100)
        write("tp", kind, "0 100.5 .sil\n100.5 300 qué\n300 500 baño\n")
        write("T22", kind, "0 100.5 .sil\n100.5 200 k\n200 300 e\n300 400 b\n400 500 a\n")
    write("T54", "comunes", "0 100.5 .sil\n100.5 150 k_c\n150 200 k_j\n200 300 e_7\n300 400 V\n400 500 a_j_7\n")
    corpus = opened(tmp_path)
    assert (corpus.kind, corpus.utterances["samples"].tolist()) == ("dimex100", [16_000, 16_000])
    assert corpus.tier("words")["label"].tolist() == ["qué", "baño"] * 2
    slices = find_syllables(corpus, SyllablesConfig()).to_numpy().tolist()
    assert slices == [[0, 1608, 4800, "k"], [1, 1608, 4800, "k"], [1, 4800, 8000, "b"]]  # V is no stop


@pytest.mark.parametrize("level", ["", "dev", "dev/19/198"])
@pytest.mark.parametrize(
    ("folder", "style", "encoding", "prefix"),
    [("dev/19/198", "long", "utf-8", ""), ("", "short", "utf-16", "19 - "), ("", "long", "utf-8-sig", "")],
)
def test_librispeech(tmp_path, level, folder, style, encoding, prefix):
    for number in range(2):
        write_audio(tmp_path / f"audio/dev/19/198/19-198-000{number}.flac", noise())
    grid = textgrid.Textgrid()
    phones = [(0, 0.1, "sil"), (0.1, 0.29, "B"), (0.29, 0.5, "AA1"), (0.5, 0.6, "sp"), (0.6, 0.9, "spn")]
    grid.addTier(textgrid.IntervalTier(prefix + "words", [(0.1, 0.5, "bah")], 0, 1))
    grid.addTier(textgrid.IntervalTier(prefix + "phones", phones, 0, 1))
    path = tmp_path / "grids" / folder / "19-198-0001.TextGrid"
    path.parent.mkdir(parents=True)
    grid.save(str(path), f"{style}_textgrid", includeBlankSpaces=True)
    path.write_text(path.read_text(), encoding)
    corpus = opened(tmp_path / "audio" / level, alignments=str(tmp_path / "grids"))
    assert (corpus.kind, set(corpus.utterances["speaker"])) == ("librispeech", {"19"})
    assert corpus.phones[["utterance", "start_s", "label"]].to_numpy().tolist() == [[1, 0.1, "b"], [1, 0.29, "aa"]]


def test_any_folder_keeps_time_at_any_rate(tmp_path):
    for rate_hz in (8000, 16_387, 44_100):
        bump = 0.5 * np.exp(-(((np.arange(rate_hz) / rate_hz - 0.75) / 0.001) ** 2))
        write_audio(tmp_path / unicodedata.normalize("NFD", f"José {rate_hz}/a b.WAV"), np.c_[bump, bump], rate_hz)
    (tmp_path / "._a.wav").write_bytes(b"resource fork")
    (tmp_path / "loop").symlink_to(tmp_path)
    corpus = opened(tmp_path)
    assert (corpus.kind, corpus.problems, corpus.utterances["speaker"][0]) == ("folder", [], "José 16387")
    assert [corpus.waveform(n).argmax() for n in range(3)] == [12_000] * 3
    assert [corpus.waveform(n).max() for n in range(3)] == pytest.approx([0.5] * 3, abs=0.001)


def test_recordings_of_one_name_keep_their_own_textgrids(tmp_path):
    for speaker in "abc":
        path = write_audio(tmp_path / speaker / "1.wav", noise())
        if speaker != "b":
            write_textgrid(path.with_suffix(".TextGrid"), {"phones": [Interval(0, 1, speaker)]}, 1)
    assert opened(tmp_path).phones[["speaker", "label"]].to_numpy().tolist() == [["a", "a"], ["c", "c"]]


def test_the_cache_is_reused_until_the_corpus_changes(tmp_path, monkeypatch):
    root, decoded, decode = write_timit(tmp_path / "timit"), [], store._decode
    monkeypatch.setattr(store, "_decode", lambda utterance: decoded.append(utterance) or decode(utterance))
    first = opened(root)
    assert (opened(root).fingerprint, len(decoded)) == (first.fingerprint, 2)
    assert opened(shutil.copytree(root, tmp_path / "copy")).fingerprint == first.fingerprint
    next(root.rglob("SA1.PHN")).write_text(PHN.replace("ix", "ey"))
    assert (opened(root).phones["label"][1], len(decoded)) == ("ey", 4)
    write_audio(next(root.rglob("SA1.WAV")), noise(seed=1), format="NIST")
    np.testing.assert_array_equal(opened(root).waveform(0) * 32768, noise(seed=1))
    assert opened(root).fingerprint != first.fingerprint


def test_one_broken_file_is_skipped_and_named(tmp_path, tones):
    root = shutil.copytree(tones, tmp_path / "corpus")
    (root / "s0/u0.wav").write_text("not audio")
    write_audio(root / "s1/u0.wav", np.zeros(999))
    (root / "s2/u0.TextGrid").write_text("not a TextGrid")
    corpus = opened(root)
    assert (len(corpus.utterances), corpus.phones["utterance"].nunique()) == (22, 21)
    causes = ["s0/u0.wav: is not readable", "s1/u0.wav: is silent", "s2/u0.TextGrid: is not a readable TextGrid"]
    assert all(cause in problem for cause, problem in zip(causes, corpus.problems, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("SA1.PHN", "0 800 h#\n800 b\n", r"SA1.PHN, line 2: expected start, end and label"),
        ("SA1.PHN", "900 800 b\n", r"SA1.PHN, line 1: 900 to 800"),
        ("SA1.PHN", "0 64000 b\n", r"SA1.PHN: runs to 4.00 s, but its audio ends at 1.00 s"),
        ("SA1.WAV", "", r"SA1.WAV: is not readable audio"),
    ],
)
def test_a_broken_corpus_says_which_file_and_why(tmp_path, name, text, message):
    next(write_timit(tmp_path).rglob(name)).write_text(text)
    with pytest.raises(DataError, match=message):
        opened(tmp_path)


def test_an_empty_corpus_and_strange_alignments(tmp_path, tones):
    with pytest.raises(DataError, match="holds no audio"):
        opened(tmp_path)
    with pytest.raises(DataError, match="no TextGrid for any"):
        opened(tones, alignments=str(tmp_path))


def test_the_split_holds_out_whole_speakers(tones):
    utterances = opened(tones).utterances
    parts = split(utterances, CorpusConfig())
    assert parts.groupby("part")["unit"].nunique().to_dict() == {"train": 5, "validation": 1, "test": 2}
    assert split(utterances[::-1], CorpusConfig()).sort_index().equals(parts)
    with pytest.raises(DataError, match="none to train on"):
        split(utterances, CorpusConfig(test_speakers=7))


@pytest.mark.parametrize("kind", ["windows", "syllables"])
def test_batches_are_a_function_of_seed_rank_and_step(tones, kind):
    def batch(seed, step, rank):
        if kind == "windows":
            return WindowsDataModule(WindowsConfig(str(tones), speed_range=0.1), seed).batch(step, rank)
        return SyllablesDataModule(SyllablesConfig(str(tones)), 4096, 2, seed).batch(step, rank)

    assert batch(1, 5, 0).equal(batch(1, 5, 0))
    assert not any(batch(1, 5, 0).equal(batch(*other)) for other in [(2, 5, 0), (1, 6, 0), (1, 5, 1)])


def test_a_group_is_one_training_speaker_without_padding(tmp_path):
    for speaker in range(1, 7):  # a speaker's sound is a constant, followed by digital silence
        for clip, samples in enumerate((3000, 5000)):
            write_audio(tmp_path / f"{speaker}/{clip}.wav", np.pad(np.full(samples, speaker / 8), (0, 9000)))
        write_audio(tmp_path / f"{speaker}/short.wav", noise(0.01))
    data = WindowsDataModule(WindowsConfig(str(tmp_path), window_samples=2560, batch_size=400, group_size=4), 0)
    groups = data.batch(0).flatten(1)
    assert (groups == groups[:, :1]).all()
    assert sorted(str(round(8 * value)) for value in groups.unique().tolist()) == data.heard
    assert (len(data.heard), data.describe()["shorter_than_a_window"]) == (3, 3)


def test_cut_syllables_may_be_short_and_fewer_than_a_batch(tmp_path):
    write_audio(tmp_path / "ba.wav", np.pad(noise(0.1), 2000))
    batch = SyllablesDataModule(SyllablesConfig(str(tmp_path)), 4096, 5).batch(0)
    assert batch.shape == (5, 64, 4096)
    np.testing.assert_allclose(batch[4, 63], np.pad(noise(0.1), (0, 2496)) / np.abs(noise(0.1)).max(), atol=1e-6)


@pytest.mark.parametrize("language", ["english", "spanish"])
def test_the_synthetic_corpora(language):
    config = SyllablesConfig(synthetic=language)
    sentences, syllables = open_corpus(config), open_corpus(config, "syllables")
    assert sentences.synthetic
    assert (sentences.problems, sentences.utterances["speaker"].nunique()) == ([], 20)
    assert min(count_stops(find_syllables(sentences, config)).values()) > 0
    slices = find_syllables(syllables, config)
    assert set(count_stops(slices).values()) == {108}
    prevoiced = [syllables.waveform(n, 0, 860).any() for n in slices.loc[slices["stop"] == "b", "utterance"]]
    assert set(prevoiced) == {language == "spanish"}


def test_the_real_samples(shared):
    libri = opened(shared / "data/librispeech/LibriSpeech", alignments=str(shared / "data/librispeech/alignments"))
    assert (libri.kind, len(libri.utterances), libri.phones["label"].nunique()) == ("librispeech", 340, 39)
    assert len(find_syllables(libri, SyllablesConfig())) == 1787
    timit = opened(shared / "data/timit")
    assert (timit.kind, len(timit.utterances), timit.phones["label"].nunique(), timit.problems) == (
        "timit",
        119,
        38,
        [],
    )


def test_run_folders_and_stray_audio_do_not_change_a_corpus(tmp_path):
    for speaker in (1, 2, 3):
        write_audio(tmp_path / f"dev/{speaker}/7/{speaker}-7-0000.flac", noise())
    write_audio(tmp_path / "runs/cpc/audio/probe.wav", noise())
    for name in ("summary.json", ".lock"):
        (tmp_path / "runs/cpc" / name).touch()
    stray = write_audio(tmp_path / "test.wav", noise())
    corpus = opened(tmp_path)
    assert (corpus.utterances["speaker"].tolist(), corpus.problems) == (
        list("123"),
        [f"{stray}: is not part of librispeech"],
    )


def test_a_timit_label_file_that_is_cut_off_is_refused(tmp_path):
    for path in write_timit(tmp_path).rglob("*.PHN"):
        path.write_text(PHN[: PHN.index("4000 4800")])
    with pytest.raises(DataError, match=r"runs to 0\.25 s, but its audio ends at 1\.00 s"):
        opened(tmp_path)
