import json

import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurophone.acoustics.textgrid import Interval, read_textgrid, write_textgrid
from neurophone.config.data import CorpusConfig
from neurophone.corpora.corpus import open_corpus
from neurophone.corpora.ctm import Alignments
from neurophone.corpora.features import feature_of
from neurophone.corpora.phones import speech_only, stop_of
from neurophone.corpora.utterance import read_segments
from neurophone.errors import DataError
from tests.corpora import noise, write_audio
from tests.runs import command

PHONES = [Interval(0.1, 0.25, "B"), Interval(0.25, 0.5, "AA1"), Interval(0.5, 0.6, "sil"), Interval(0.6, 0.9, "AY1")]
WORDS = [Interval(0.1, 0.5, "bah"), Interval(0.6, 0.9, "I")]
CTM = "u 1 0.100 0.150 B_B\nu 1 0.25 0.25 AA1_E 0.98\nu 1 0.5 0.1 SIL_S\nu 1 0.6 0.3 AY1_S\n"
RIGHT = [[0.1, 0.25, "b", 1], [0.25, 0.5, "aa", 2], [0.6, 0.9, "ay", 1]]


def grid(path):
    write_textgrid(path, {"words": WORDS, "phones": PHONES}, 1.0)
    return path


def resaved(how):
    return lambda folder: getattr(parselmouth.read(str(grid(folder / "u.TextGrid"))), how)(str(folder / "u.TextGrid"))


def retyped(change, encoding="utf-8"):
    return lambda folder: (folder / "u.TextGrid").write_bytes(
        change(grid(folder / "u.TextGrid").read_text()).encode(encoding)
    )


def files(**contents):
    return lambda folder: [(folder / f"{name}.ctm").write_bytes(text.encode()) for name, text in contents.items()]


BARE = CTM.replace("_B", "").replace("_E", "").replace("_S", "")
FORMS = {
    "long": retyped(str),
    "short": resaved("save_as_short_text_file"),
    "binary": resaved("save_as_binary_file"),
    "UTF-16": retyped(str, "utf-16"),
    "Windows": retyped(lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
    "exponents": retyped(lambda text: text.replace("0.1 ", "1e-01 ")),
    "by speaker": retyped(lambda text: text.replace('"phones"', '"s1 - Phones"').replace('"words"', '"s1 - words"')),
    "CTM": files(all=CTM),
    "CTM from Windows": files(all="\ufeff;; a comment\r\n" + CTM.replace("\n", "\r\n\r\n").replace(" ", "\t")),
    "CTM by speaker": files(all=CTM.replace("u 1", "s1-u A") + "other 1 0 1 B_S\n"),
    "CTMs of phones and words": files(phones=BARE, words="u 1 0.1 0.4 bah\nu 1 0.6 0.3 I\n"),
}


def aligned(home, write, seconds=1.0):
    write_audio(home / "audio/s1/u.wav", noise(seconds))
    (home / "labels").mkdir()
    write(home / "labels")
    return open_corpus(CorpusConfig(str(home / "audio"), str(home / "labels")))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_phones(tmp_path, form):
    corpus = aligned(tmp_path, FORMS[form])
    assert corpus.phones[["start_s", "end_s", "label", "position"]].values.tolist() == RIGHT
    assert corpus.problems == []


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda folder: (folder / "1-2.alignment.txt").write_text('u ",A," "0.1,0.2"'), "words alone"),
        (lambda folder: (folder / "dev.item").write_text("#file onset offset #phone"), "span three phones"),
        (files(all=CTM.replace("u 1", "v 1")), "labels no recording"),
        (files(all=CTM.replace("0.25 0.25", "0.25 0,25")), r"all.ctm, line 2"),
        (files(all=BARE), "put phones or words in its name"),
        (files(phones="u 1 0.1 0.2 17\n"), "int2sym"),
        (files(first=CTM, second=CTM), "twice"),
        (files(all=CTM.replace("0.6 0.3", "0.6 3")), "runs to 3.60 s"),
        (retyped(lambda text: text[: text.rindex("intervals [")]), "not a readable TextGrid"),
        (retyped(lambda text: text.replace("xmin = 0.25", "xmin = 0.2")), "overlap"),
    ],
)
def test_alignments_that_cannot_serve_say_why(tmp_path, write, message):
    with pytest.raises(DataError, match=message):
        aligned(tmp_path, write)


def test_a_recording_never_gets_its_namesakes_textgrid(tmp_path):
    for speaker in "ab":
        write_audio(tmp_path / speaker / "session/1.wav", noise())
    grid(tmp_path / "a/session/1.TextGrid")
    assert set(open_corpus(CorpusConfig(str(tmp_path))).phones["speaker"]) == {"a"}
    (tmp_path / "b/labels").mkdir()
    grid(tmp_path / "b/labels/1.TextGrid")
    write_audio(tmp_path / "a/2.wav", noise())
    grid(tmp_path / "b/2.TextGrid")
    corpus = open_corpus(CorpusConfig(str(tmp_path)))
    assert corpus.utterances["name"][corpus.phones["utterance"].unique()].tolist() == [
        "a/session/1.wav",
        "b/session/1.wav",
    ]
    assert corpus.problems == [f"{tmp_path}/b/2.TextGrid: its folders do not say whose TextGrid it is"]


@pytest.mark.parametrize("write", [FORMS["long"], files(all=CTM + "u 1 0.9 0.1 SIL\n")])
def test_labels_of_a_much_shorter_recording_are_refused(tmp_path, write):
    with pytest.raises(DataError, match=r"runs to 1.00 s, but its audio ends at 3.00"):
        aligned(tmp_path, write, seconds=3)


LABELS = st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(' "\t\n'), min_size=1, max_size=5)


@given(st.lists(st.tuples(st.floats(1e-3, 50), LABELS.map(lambda label: f"a{label}a")), max_size=5))
def test_a_textgrid_gives_back_what_was_written(tmp_path_factory, pieces):
    intervals, end_s = [], 0.0
    for duration_s, label in pieces:
        intervals.append(Interval(end_s, end_s := round(end_s + duration_s, 7), label))
    write_textgrid(path := tmp_path_factory.mktemp("grid") / "é 1.TextGrid", {"t": intervals}, end_s + 1)
    assert read_textgrid(path) == {"t": intervals}


@given(st.sampled_from(["TextGrid", "ctm", "phn"]), st.data())
def test_damage_gives_intervals_or_a_clear_error(tmp_path_factory, kind, data):
    path = tmp_path_factory.mktemp("damaged") / f"u.{kind}"
    whole = {"TextGrid": grid(path).read_bytes(), "ctm": CTM.encode(), "phn": b"0 100 h#\n100 900 b\n900 2000 aa\n"}[
        kind
    ]
    place, cut = data.draw(st.integers(0, len(whole))), data.draw(st.sampled_from([0, 1, 9, 9999]))
    slip = data.draw(st.binary(max_size=3) | st.sampled_from([b"-", b'"', b"\n", b"nan", b"e999", b"99999"]))
    path.write_bytes(whole[:place] + slip + whole[place + cut :])
    readers = {
        "TextGrid": read_textgrid,
        "ctm": lambda _: Alignments([path]).read(["u"]),
        "phn": lambda _: {"phones": read_segments(path, 16_000, "utf-8")},
    }
    try:
        tiers = readers[kind](path)
    except DataError as error:
        assert path.name in str(error)
    else:
        assert all(i.start_s <= i.end_s < float("inf") for intervals in tiers.values() for i in intervals)


def test_a_corpus_in_parts_has_each_phone_once(tones):
    corpus, columns = open_corpus(CorpusConfig(str(tones))), ["utterance", "start_s", "label", "position"]
    in_parts = [row for part in corpus.in_parts(5) for row in part.phones[columns].values.tolist()]
    assert in_parts == corpus.phones[columns].values.tolist()


def test_the_corpus_command(tmp_path):
    for number in range(4):
        grid(write_audio(tmp_path / f"s{number % 2}/{number}.wav", noise()).with_suffix(".TextGrid"))
    (tmp_path / "s0/broken.wav").write_text("no sound")
    facts = json.loads(command("corpus", tmp_path, "--json").stdout)
    assert [facts[key] for key in ("kind", "utterances", "speakers", "seconds", "phones")] == ["folder", 4, 2, 4, 12]
    assert facts["stops"] == {"p": 0, "t": 0, "k": 0, "b": 4, "d": 0, "g": 0}
    assert ["broken.wav" in problem for problem in facts["problems"]] == [True]
    result = command("corpus", tmp_path / "s0/broken.wav")
    assert (result.returncode, "broken.wav: is not readable" in result.stdout) == (1, True), result.stderr
    assert "1 of 1 recordings cannot be used" in result.stderr


@pytest.mark.parametrize(
    ("written", "read"),
    [("D AA1 T ns", "d aa t ns"), ("D AA T <unk>", "d aa t <unk>"), ("D e S E", "D e S E"), ("N OY t", "N OY t")],
)
def test_one_odd_label_does_not_change_the_alphabet(written, read):
    phones = [Interval(n, n + 1, label) for n, label in enumerate(written.split())]
    assert [phone.label for phone in speech_only({"phones": phones, "words": []})["phones"]] == read.split()


def test_a_cedilla_makes_a_fricative_and_other_diacritics_change_nothing():
    labels = ["c", "cʰ", "t̪", "ç", "c\N{COMBINING CEDILLA}", "çː"]
    assert [stop_of(label) for label in labels] == ["k", "k", "t", None, None, None]
    assert [feature_of(label, "manner") for label in labels] == ["stop"] * 3 + ["fricative"] * 3
