import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurophone.config.data import CuesConfig
from neurophone.corpora.cues import open_cues
from neurophone.corpora.tables import read_table
from neurophone.errors import DataError
from neurophone.reporting.folder import RunFolder

ROWS = [f"t{n % 2},/{'bp'[n // 10]}/,{10 + 50 * (n // 10)}.5,{100 * (1 + n % 2) + n}.25" for n in range(20)]
CLEAN = "\n".join(["talker,category,vot,f0", *ROWS]) + "\n"
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "upper case": CLEAN.upper(),
    "one talker in two cases": CLEAN.replace("t0", "T0", 3),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Stops; VOT, by talker\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and units": CLEAN.replace(",", ", ").replace("vot", "VOT (ms)"),
    "quoted commas": '"' + CLEAN.strip().replace(",", '","').replace(".", ",").replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "other order": "\n".join(["talker,category,vot,f0", *ROWS[::-1]]),
}


def cues_of(tmp_path, text):
    (tmp_path / "cues.csv").write_text(text, "utf-8", newline="")
    return open_cues(CuesConfig(str(tmp_path / "cues.csv")))


@pytest.mark.parametrize("form", FORMS)
def test_cue_tables_read_the_same_in_every_form(tmp_path, form):
    beer, pier = cues_of(tmp_path, FORMS[form]).tokens
    assert (beer[:, 0].tolist(), pier[:, 0].tolist()) == ([0.2] * 10, [0.8] * 10)
    # The talkers are an octave apart, yet within each every p is higher than every b.
    assert beer[:, 1].max() < 0.5 < pier[:, 1].min()
    np.testing.assert_array_equal([beer, pier], cues_of(tmp_path, CLEAN).tokens)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("f0", "loudness"), "no column named f0"),
        (CLEAN.replace("102.25", "high"), "line 4: f0 is 'high'"),
        (CLEAN.replace("102.25", "102,25"), "line 4: 5 cells under 4 headings"),
        (CLEAN.replace("102.25", '"1,022"'), "line 4: f0 is '1,022'"),
        (CLEAN.replace("102.25", "inf"), "line 4: f0 is 'inf'"),
        (CLEAN.replace("/p/", "/t/"), "line 12: category is '/t/'"),
        (CLEAN.replace("/p/", "/b/"), "both b and p"),
        (CLEAN.replace("f0", "f0,F0"), "more than one column could be f0"),
        ("talker,category,vot,f0\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_bad_cell_or_column_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        cues_of(tmp_path, text)


def test_missing_cues_are_counted(tmp_path):
    described = cues_of(tmp_path, CLEAN.replace("102.25", "NA").replace("104.25", "")).describe()
    assert (described["tokens"], described["left_out"]) == ({"b": 8, "p": 10}, {"VOT or F0 is missing": 2})


@given(st.text('ab12,;."\n\r\t -\0', max_size=60))
def test_any_text_gives_numbers_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("a,b\n" + text)
    try:
        numbers = read_table(path, {"a": (), "b": ()}).numbers("b")
    except DataError as error:
        assert str(error).startswith(str(path))
    else:
        assert not np.isinf(numbers).any()


def test_our_tables_keep_text_as_text(tmp_path):
    table = pd.DataFrame({"speaker": ["=1+1", "007", "NA", "-x"], "value": [-1.5, np.nan, 0, 2]})
    RunFolder(tmp_path).write_table("t", table)
    assert (tmp_path / "tables/t.csv").read_text().splitlines()[1] == "'=1+1,-1.5"
    pd.testing.assert_frame_equal(RunFolder(tmp_path).read_table("t"), table)
