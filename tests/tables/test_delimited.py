import contextlib
import random

import numpy as np
import pytest

from scoreaudio.errors import TableError
from scoreaudio.tables import delimited as tables
from scoreaudio.tables import read_table, write_table
from scoreaudio.tables.measures import read_measures
from scoreaudio.tables.notes import read_csv_notes
from scoreaudio.tables.spans import read_spans

CLEAN = "start;measure;name\n0.5;1;Für Elise\n2.25;2;Prélude\n1204.125;1000;Die Walküre\n"


def table_of(content, *required):
    return read_table("t.csv", required, data=content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(";", separator) for separator in [",", "\t", "|", " ; ", ", "]),
        *(CLEAN.encode(encoding) for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\n\n", ";;\n", "\n;;\n"]),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        CLEAN.replace(".", ","),
        CLEAN.replace(".", ",").replace("1204", "1.204").replace("1000", "1.000"),
        CLEAN.replace("1204", "1,204").replace("1000", "1,000"),
        CLEAN.replace("1204", "1\u202f204").replace("1000", "1'000"),
        CLEAN.replace("1204.125", "20:04.125").replace("0.5", "0:00:00.5"),
        CLEAN.replace("start;measure", " Start (s);MEASURE"),
        CLEAN.replace("start", "Time"),
        CLEAN.replace("name\n", "name\n[s];-;\n"),
        CLEAN.replace("2.25", "start;measure;name\n# checked\n2.25"),
        "sep=;\n" + CLEAN,
        CLEAN + "Total;3;\n",
        CLEAN + "\n;Summe:;1.206,875\n",
        "The start of each measure;;\n\nby ear, in 2020\n" + CLEAN,
        "\n".join(",".join(f'"{cell}"' for cell in row.split(";")) for row in CLEAN.replace(".", ",").splitlines()),
        '# start measure name\n0.5   1 "Für Elise"\n  2.25 2 Prélude \n# a remark\n1204.125 1000 "Die Walküre"\n',
    ],
)
def test_forms_of_one_table_read_alike(content):
    table = table_of(content, ("start", "time"), "measure")
    assert table.numbers("start").tolist() == [0.5, 2.25, 1204.125]
    assert table.integers("measure").tolist() == [1, 2, 1000]
    assert table.text("name") == ["Für Elise", "Prélude", "Die Walküre"]


@pytest.mark.parametrize("title", ["", "My corpus\n", "My corpus;;\n", "Bars, by ear\n"])
def test_the_header_is_found_without_required_columns(title):
    table = table_of(title + CLEAN)
    assert {name: table.text(name)[0] for name in table.columns} == {
        "start": "0.5",
        "measure": "1",
        "name": "Für Elise",
    }


@pytest.mark.parametrize("name", ["Violin+Piano-01.wav", "a+AOk-b.wav", "~{ab~}.wav", "é.wav", "月光.wav"])
def test_short_utf8_is_never_taken_for_another_encoding(name):
    assert table_of(f"audio\n{name}\n", "audio").text("audio") == [name]


@pytest.mark.parametrize("name", ["Pièce.wav", "Saint-Saëns.wav", "Nørgård.wav", "Albéniz España.wav"])
def test_one_accented_name_from_excel_on_windows(name):
    assert table_of(f"score,audio\r\na.mid,{name}\r\n".encode("cp1252"), "audio").text("audio") == [name]


def test_three_decimals_in_every_row_are_not_thousands():
    table = table_of("start;measure\n1,868;2.000\n13,982;3.000\n0,5;4.000\n", "start")
    assert table.numbers("start").tolist() == [1.868, 13.982, 0.5]
    assert table.numbers("measure").tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv: the table is empty"),
        (b"PK\x03\x04" + bytes(range(256)) * 4, "not a table of text"),
        ("title\n\nbegun;measure\n1;1\n", "t.csv:3: no column named 'start'.*begun, measure"),
        ("start;measure;Start\n1;1;1\n", "t.csv:1: two columns"),
        ("start,measure\n1,1\n2,5,2\n", "t.csv:3: 3 cells.*quotes"),
        ("start;measure\n1;1\n\ninf;2\n", "t.csv:4: start is 'inf'"),
        ("start;measure\n;1\n", "t.csv:2: start is empty"),
        ("start (ms);measure\n1000;1\n", "no column named 'start'"),
        ('start;measure;name\n1;1;"a\n2;2;b\n3;3;c\n', "t.csv:2: a quote is not closed"),
    ],
)
def test_faults_name_the_file_and_line(content, message):
    with pytest.raises(TableError, match=message):
        table_of(content, "start", "measure").numbers("start")


def test_absent_and_huge_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(TableError, match=r"a\.csv: No such file"):
        read_table(tmp_path / "a.csv")
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    (tmp_path / "a.csv").write_text(CLEAN)
    with pytest.raises(TableError, match="limit"):
        read_table(tmp_path / "a.csv")


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    names = ["=1+1", "-a", "+b", "@c", "'=d", "'e", "-2.5", 'a,"b"', "two\nlines", "#1", "Dvořák"]
    write_table(tmp_path / "t.csv", ["id", "value"], [(name, -1.5) for name in names])
    assert not any(line[0] in "=+@" for line in (tmp_path / "t.csv").read_text("utf-8").splitlines())
    table = read_table(tmp_path / "t.csv", ["id"])
    assert table.text("id") == names
    assert set(table.numbers("value")) == {-1.5}


@pytest.mark.parametrize(
    "content",
    [
        "start;end;shorthand;majmin\n2;4;G:7/B;G:maj\n0;2;C;C:maj\n0;2;C;C:maj\n4;5;;\n",
        "0.0 2.0 C\n2.0  4.0 G:7/B \n",
        "0,0\t2,0\tC\n2,0\t4,0\tG:7/B\n",
        "Onset,Offset,Label\n0,2,C\n2,4,G:7/B\n",
    ],
)
def test_spans(tmp_path, content):
    (tmp_path / "c.lab").write_text(content)
    assert read_spans(tmp_path / "c.lab", ["shorthand"]).tolist() == [(0, 2, b"C"), (2, 4, b"G:7/B")]


@pytest.mark.parametrize(
    ("content", "message"),
    [("0 2 C\n3 2 G\n", ":2: end .* before start"), ("0 2\n", "no row has a label"), ("0 2 " + "C" * 65, "64 bytes")],
)
def test_bad_spans(tmp_path, content, message):
    (tmp_path / "c.lab").write_text(content)
    with pytest.raises(TableError, match=message):
        read_spans(tmp_path / "c.lab")


@pytest.mark.parametrize("header", ["start;end;pitch;measure;chord\n", ""])
@pytest.mark.filterwarnings("error")
def test_mangled_tables_are_read_soundly_or_refused(tmp_path, header):
    chance = random.Random(1)
    pieces = [*';,\t "\n\r.-#\\:0\0é', "nan", "1e400", "1e300", "99999999999999999999", "\n\n", "start", ""]
    path = tmp_path / "t.csv"
    for _ in range(250):
        text = header + "".join(f"{i}.5;{i + 1}.5;60;{i + 1};C\n" for i in range(chance.choice([1, 3, 12])))
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(pieces) + text[at + chance.choice([0, 1, 2, 9]) :]
        path.write_text(text, "utf-8")
        for read in (read_csv_notes, read_spans):
            with contextlib.suppress(TableError):
                rows = read(path)
                assert np.isfinite(rows["end"]).all() and (rows["end"] >= rows["start"]).all()
        with contextlib.suppress(TableError):
            measures = read_measures(path, 20.0)
            assert (np.diff(measures.time_s) > 0).all() and np.isfinite(measures.number).all()


def test_a_track_named_total_is_no_closing_row():
    assert table_of("id,audio\na,a.wav\nTotal,1.wav\n", "audio").text("id") == ["a", "Total"]
