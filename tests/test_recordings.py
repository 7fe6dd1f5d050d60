"""The same two subjects' responses in every form."""

import struct

import mne
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from neurophone.config.humans import RecordingsConfig
from neurophone.corpora.responses import read_recordings
from neurophone.errors import ConfigError, DataError, NeurophoneError
from tests.corpora import write_audio

RATE_HZ, ONSET_MS = 20_000, 1.0
TIMES_MS = np.arange(60) / 20 - ONSET_MS
VALUES = np.random.default_rng(0).integers(-60, 60, (2, 60)) / 64
ASKED = {"rate_hz": RATE_HZ, "onset_ms": ONSET_MS}


def lines(*columns, separator=",", header=None):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([separator.join(header)] * bool(header) + rows if header else rows) + "\n"


def neuroscan(channels, accepted=900):
    header = bytearray(900)
    struct.pack_into("<5H", header, 362, 1000, accepted, 100, 60, len(channels))
    struct.pack_into("<H", header, 376, RATE_HZ)
    struct.pack_into("<2f", header, 505, TIMES_MS[0] / 1000, TIMES_MS[-1] / 1000)
    heads = [struct.pack("<10s37xh22xf", name.encode(), 3, 0.5) for name in channels]
    samples = [
        b"\xff" * 5 + (values * (accepted or 1000) / 0.5 + 3).astype("<f4").tobytes() for values in channels.values()
    ]
    return b"".join([header, *heads, *samples])


def evoked(path, values):
    info = mne.create_info(["Fz", "Cz"], RATE_HZ, "eeg")
    both = [mne.EvokedArray(1e-6 * np.stack([0 * v, v]), info, -0.001, c) for c, v in (("da", -values), ("ba", values))]
    mne.write_evokeds(path.with_name(f"{path.name}-ave.fif"), both, verbose="error")


def each(write):
    return lambda folder: [write(folder / f"s{n}", values) for n, values in enumerate(VALUES, 1)]


def text(content, name="all.csv"):
    return lambda folder: (folder / name).write_text(content, "utf-8", newline="")


def as_in_germany(content):
    return "\ufeffGrand averages\r\n\r\n" + content.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n"


LONG = lines(
    ["s1"] * 60 + ["s2"] * 60, [*TIMES_MS] * 2, VALUES.ravel(), header=["Subject", "Time (ms)", "amplitude_uv"]
)
WIDE = lines(TIMES_MS, *VALUES, header=["time_ms", "s1", "s2"])
FORMS = {
    "avg": (each(lambda p, v: p.with_suffix(".AVG").write_bytes(neuroscan({"Cz": v}))), {}),
    "avg, none counted as accepted": (
        each(lambda p, v: p.with_suffix(".avg").write_bytes(neuroscan({"Cz": v}, 0))),
        {},
    ),
    "avg, two channels": (
        each(lambda p, v: p.with_suffix(".avg").write_bytes(neuroscan({"Fz": -v, "Cz": v}))),
        {"pick": ["cz"]},
    ),
    "a column a file": (each(lambda p, v: np.savetxt(p.with_suffix(".txt"), v)), ASKED),
    "a column, decimal commas": (each(lambda p, v: p.with_suffix(".txt").write_text(as_in_germany(lines(v)))), ASKED),
    "a column with times": (
        each(lambda p, v: p.with_suffix(".csv").write_text(lines(TIMES_MS, v, header=["time_ms", "Cz"]))),
        {},
    ),
    "columns": (lambda folder: np.savetxt(folder / "all.txt", VALUES.T), ASKED),
    "columns with names": (text(lines(*VALUES, separator="\t", header=["s1", "s2"]), "all.tsv"), ASKED),
    "columns with commas": (text(lines(*VALUES)), ASKED),
    "long": (text(LONG), {}),
    "long, from a spreadsheet": (text(as_in_germany(LONG)), {}),
    "wide": (text(WIDE), {}),
    "wide, with remarks": (text(WIDE.replace("\n", ",checked\n")), {}),
    "wide, from a spreadsheet": (text(as_in_germany(WIDE)), {}),
    "a row a subject": (text(lines(["s1", "s2"], *VALUES.T, header=["subject", *map(str, TIMES_MS)])), ASKED),
    "mat, a vector": (each(lambda p, v: savemat(p.with_suffix(".mat"), {"abr": v})), ASKED),
    "mat, a matrix": (lambda folder: savemat(folder / "all.mat", {"abr": VALUES.T, "Fs": RATE_HZ}), {"onset_ms": 1}),
    "mat, a struct": (
        lambda folder: savemat(
            folder / "all.mat",
            {"e": {"abr": VALUES, "sd": VALUES**2, "time_ms": TIMES_MS}, "f": {"time_ms": 2 * TIMES_MS}},
        ),
        {"pick": ["e.abr"]},
    ),
    "wav": (each(lambda p, v: write_audio(p.with_suffix(".wav"), v, RATE_HZ, subtype="FLOAT")), {"onset_ms": 1}),
    "wav, with a trigger": (
        each(lambda p, v: write_audio(p.with_suffix(".wav"), np.stack([v > 0, v], 1), RATE_HZ, subtype="FLOAT")),
        {"onset_ms": 1, "pick": ["2"]},
    ),
    "a folder a subject": (each(lambda p, v: p.mkdir() or np.savetxt(p / "abr.txt", v)), ASKED),
    "mne": (each(evoked), {"pick": ["ba", "Cz"]}),
}


def read(folder, **keys):
    return read_recordings(RecordingsConfig(str(folder), **keys))[0]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(tmp_path, form):
    write, keys = FORMS[form]
    for group in ("English", "Español"):
        (tmp_path / group).mkdir()
        write(tmp_path / group)
    (tmp_path / "README.txt").write_text("Two groups")
    (tmp_path / "English/._s1.avg").write_bytes(b"\0\5")
    table = read(tmp_path, **keys)
    assert table.groupby("language")["subject"].nunique().to_dict() == {"English": 2, "Español": 2}
    np.testing.assert_allclose(table["time_ms"], np.tile(TIMES_MS, 4), atol=1e-6)
    np.testing.assert_allclose(table["amplitude_uv"], np.tile(VALUES.ravel(), 2), atol=1e-6)
    units = {"avg": "µV", "mne": "µV", "long": "µV", "wav": "full scale"}
    assert set(table["unit"]) == {units.get(form.split(",")[0], "as in the file")}
    for key in keys:  # nothing is guessed
        with pytest.raises(ConfigError, match=key):
            read(tmp_path, **{name: value for name, value in keys.items() if name != key})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", WIDE.replace("time_ms", "time"), "Head it time_ms"),
        ("a.txt", lines(TIMES_MS, VALUES[0], separator=" "), "Head it time_ms"),
        ("a.csv", LONG.replace("Time (ms)", "time"), "needs time_ms|no column named time_ms"),
        ("a.txt", "0.1\n0.5\n-0.2\nO.3\n", "line 4"),
        ("a.txt", "0.1x\n0.5\n-0.2\n0.3\n", "expected a number"),
        ("a.txt", "0.1\n0.5\n\n-0.2\n0.3\n".replace("\n\n", "\nNaN\n"), "line 3"),
        ("a.csv", lines(*VALUES + 0.001, header=["101", "102"]), "samples or a heading"),
        ("a.txt", "Subject 1, Cz\n1,5\n2,25\n-1,5\n", "separate columns or mark decimals"),
        ("a.txt", lines((TIMES_MS / 1000).round(4), VALUES[0], separator=" "), "Head it time_ms"),
        ("a.csv", "subject,f0,t0,t1\ns1,210,0.5,0.2\n", "it has f0"),
        ("a.avg", "not one", "not a Neuroscan"),
        ("a.mat", "not one", "not a readable MATLAB"),
        ("a.fif", "not one", "evoked EEG"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=message):
        read(tmp_path, **ASKED)


def test_a_pick_that_a_file_lacks_is_refused(tmp_path):
    (tmp_path / "s1.avg").write_bytes(neuroscan({"Fz": VALUES[0]}))
    with pytest.raises(ConfigError, match=r"pick names cz, but .* has fz"):
        read(tmp_path, pick=["Cz"])


@settings(max_examples=150)
@given(
    title=st.sampled_from(["", "Brainstem responses\n", "Subject 1, Cz\n\n", "3 May 2021; lab 2\n"]),
    header=st.sampled_from([None, ["a", "b"], ["101", "102"], ['"s 1"', '"s 2"']]),
    separator=st.sampled_from([",", ";", "\t", " ", ", "]),
    comma=st.booleans(),
    subjects=st.integers(1, 2),
    form=st.sampled_from(["{:.6f}", "{:+.6e}"]),
)
def test_columns_give_the_right_samples_or_an_error(tmp_path_factory, title, header, separator, comma, subjects, form):
    columns = [[form.format(value).replace(".", "," if comma else ".") for value in row] for row in VALUES[:subjects]]
    path = tmp_path_factory.mktemp("columns") / "all.txt"
    path.write_text(title + lines(*columns, separator=separator, header=header and header[:subjects]))
    assume(not (comma and "," in separator and subjects > 1))
    try:
        samples = read(path, **ASKED)["amplitude_uv"]
    except DataError:
        assert comma or header == ["101", "102"]
    else:
        np.testing.assert_allclose(samples, VALUES[:subjects].ravel(), atol=1e-6)


@given(st.sampled_from([".avg", ".csv", ".txt"]), st.data())
def test_damage_gives_numbers_or_a_clear_error(tmp_path_factory, suffix, data):
    whole = {".avg": neuroscan({"Cz": VALUES[0]}), ".csv": WIDE.encode(), ".txt": lines(*VALUES).encode()}[suffix]
    place, cut = data.draw(st.integers(0, len(whole))), data.draw(st.sampled_from([0, 1, 9, 9999]))
    path = tmp_path_factory.mktemp("damaged") / f"s{suffix}"
    path.write_bytes(
        whole[:place] + data.draw(st.binary(max_size=3) | st.sampled_from([b",", b'"', b"\n"])) + whole[place + cut :]
    )
    try:
        table = read(path, **ASKED)
    except NeurophoneError as error:
        assert path.name in str(error)
    else:
        assert np.isfinite(table[["time_ms", "amplitude_uv"]]).all(axis=None)
