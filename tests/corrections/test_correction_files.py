import pytest
from corrected_corpus import HEADER
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewed_corpus import arpeggios

from scoreaudio.corrections import Basis, Correction, CorrectionFile
from scoreaudio.corrections.rows import MAX_ROWS, read_corrections
from scoreaudio.errors import DatasetError, TableError
from scoreaudio.shard import Shard

CLEAN = [Correction("bar", 12.5, None, 40, 2), Correction("exclude", 3.25, 9), Correction("accept")]
BASIS = Basis("files", "sound", "labels")


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nbar;12.5;;40;2\nexclude;3.25;9;;\naccept;;;;\n",
        f"\ufeffMy notes\r\n\r\n{HEADER.upper()}\r\nBar;12,5;;40;2\r\n;;;;\r\n EXCLUDE ;3,25;9\r\naccept",
        "Action,Measure,Repeat pass,Start (s),End (s),why\nbar,40.0,2,0:12.5,,late\nexclude,,,3.25,9,a cough\naccept\n",
        f"{HEADER}\nbar;12.5;;40;2\n# a cough\nexclude;3.25;9;;\naccept;;;;\n".replace(";", "\t"),
    ],
)
def test_files_as_people_save_them(text):
    assert read_corrections("a.csv", text.encode()) == CLEAN


@pytest.mark.parametrize("text", ["", "\n", HEADER, HEADER + "\n;;;;\n"])
def test_an_empty_file_has_none(text):
    assert read_corrections("a.csv", text.encode()) == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("move;1;;4;", "the action 'move' is none of bar, exclude"),
        ("bar;1;;;", "measure is empty"),
        ("bar;soon;;4;", "start is 'soon', which is not a number"),
        ("bar;1;;4.5;", "measure and repeat_pass must be whole"),
        ("bar;1;3;4;", "bar takes start and measure, so end must be empty"),
        ("exclude;5;;;", "end is empty"),
        ("exclude;5;4;;", r"end \(4 s\) must lie after start"),
        ("keep;-1;4;;", "start is -1, and must be 0 or more"),
        ("reject;10;20;;", "reject is for the whole track"),
    ],
)
def test_a_bad_row_is_named(row, cause):
    with pytest.raises(TableError, match=f"a.csv:3: {cause}"):
        read_corrections("a.csv", f"{HEADER}\naccept;;;;\n{row}\n".encode())


def test_a_misspelt_column_and_too_many_rows_are_refused():
    with pytest.raises(TableError, match="column 'repaet_pass' and none named 'repeat_pass'"):
        read_corrections("a.csv", b"action;start;end;measure;repaet_pass\nbar;1;;4;2\n")
    with pytest.raises(TableError, match="more rows than the limit"):
        read_corrections("a.csv", (HEADER + "\naccept" * (MAX_ROWS + 1)).encode())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["bar", "keep", "accept", "", "1", "2,5", "-1", "1e400", "nan", '"', "x"]))))
def test_any_cells_give_corrections_that_read_back_or_a_table_error(rows):
    try:
        corrections = read_corrections("a.csv", "\n".join([HEADER, *map(";".join, rows)]).encode())
    except TableError as error:
        assert str(error).startswith("a.csv")
    else:
        assert read_corrections("a.csv", "\n".join([HEADER, *map(str, corrections)]).encode()) == corrections


def test_an_edit_loses_nothing_of_a_typed_file(tmp_path):
    file = CorrectionFile(tmp_path, "a.csv")
    file.path.parent.mkdir()
    file.path.write_text(typed := "# by ear\naction,start,end,measure,repeat_pass,why\nexclude,1,2,,,=a cough\n")
    for action in "accept", "reject":
        with file.edited() as (corrections, _):
            corrections.append(Correction(action))
    assert file.path.read_text() == f"{HEADER};why\nexclude;1.0;2.0;;;'=a cough\naccept;;;;;\nreject;;;;;\n"
    assert [path.read_text() for path in file.path.parent.glob("*.bak")] == [typed]


def test_a_file_that_cannot_be_read_is_never_written(tmp_path):
    file = CorrectionFile(tmp_path, "a.csv")
    file.path.parent.mkdir()
    file.path.write_text(typed := f"{HEADER}\nbar;soon;;4;\n")
    with pytest.raises(TableError), file.edited():
        pass
    assert file.path.read_text() == typed


def test_format_1_of_the_record_opens_and_a_later_one_is_refused(tmp_path):
    file = CorrectionFile(tmp_path, "a.csv")
    file.path.parent.mkdir()
    text = '{"format_version": 1, "made_for": {"accept;;;;": {"files": "files", "sound": "sound", "labels": "labels"}}}'
    file.path.with_suffix(".json").write_text(text)
    assert file.made_for() == {str(Correction("accept")): BASIS}
    file.path.with_suffix(".json").write_text(text.replace("1", "2"))
    with pytest.raises(DatasetError, match="has format 2"):
        file.made_for()


def test_a_link_to_a_file_elsewhere_stays_a_link(tmp_path):
    file, kept = CorrectionFile(tmp_path, "a.csv"), tmp_path / "kept.csv"
    file.path.parent.mkdir()
    kept.write_text(f"{HEADER}\n")
    file.path.symlink_to(kept)
    with file.edited() as (corrections, _):
        corrections.append(Correction("accept"))
    assert file.path.is_symlink() and kept.read_text() == f"{HEADER}\naccept;;;;\n"


def test_the_digests_of_format_1_stay_as_they_are():
    """With others, stored corrections would seem to be for other audio, and acceptances would lapse."""
    shard = Shard(
        id="a", sample_count=441_000, alignment=arpeggios(), audio=("a.wav",), checksums={"audio": ["ab" * 32]}
    )
    assert Basis.of(shard, shard.alignment, [Correction("exclude", 3.25, 9)]) == (
        "211ffef1c4c44fd79d711611c6aa2239",
        "e270ed4b3da255942a55b8e375ff79b2",
        "6b8e29afac42f02eaf6ad7d0e10efad3",
    )
