import numpy as np
import pytest
from small_corpus import run

from scoreaudio.catalog.pairs import read_pairs
from scoreaudio.errors import TableError
from scoreaudio.track import LabelSource

CLEAN = (
    "id,score,audio,split,start,end,transposition\nÉtude,é/a.mid,é/a b.WAV,validation,61.5,90,-2\n,b.mid,b.wav,,,,\n"
)


def tracks_in(tmp_path, content, labels=None):
    (tmp_path / "pairs.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_pairs(tmp_path / "pairs.csv", labels)


def test_the_columns_become_a_track(tmp_path):
    first, second = tracks_in(tmp_path, CLEAN)
    assert (first.id, first.split, first.start_s, first.end_s, first.transposition) == (
        "Étude",
        "validation",
        61.5,
        90,
        -2,
    )
    assert (first.score, first.audio) == (tmp_path / "é/a.mid", (tmp_path / "é/a b.WAV",))
    assert (second.id, second.split, second.transposition, second.repeats) == ("b", "", None, "auto")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        "\ufeffMy corpus;;\r\n\r\n" + CLEAN.replace(",", ";").replace("61.5", "61,5").replace("\n", "\r\n;;;;;;\r\n"),
        CLEAN.replace(",", "\t").replace("id\tscore\taudio", "ID\tScore \tRecording"),
        CLEAN.replace("é/", "é\\").replace("validation", "Val").replace("61.5,90", "1:01.5,1:30").replace("-2", "-2.0"),
        CLEAN.replace("b.mid", '"""b.mid"""'),
        CLEAN + "Total,2,2,,,90,\n",
    ],
    ids=["utf-16", "excel", "tabs", "typed", "copied", "total"],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert tracks_in(tmp_path, content) == tracks_in(tmp_path, CLEAN)


def test_several_audio_files_play_in_order(tmp_path):
    (track,) = tracks_in(tmp_path, "score,audio\ns.mid,cd2.wav | /music/cd1.wav\n")
    assert [str(path) for path in track.audio] == [str(tmp_path / "cd2.wav"), "/music/cd1.wav"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(None, ["aligned", "published", "published"]), ("aligned", ["aligned", "refined", "aligned"])],
)
def test_labels_choose_between_score_and_notes(tmp_path, labels, expected):
    tracks = tracks_in(tmp_path, "audio,score,notes\na.wav,a.mid,\nb.wav,,b.csv\nc.wav,c.mid,c.csv\n", labels)
    assert [track.label_source for track in tracks] == list(map(LabelSource, expected))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("score,audio\n", "no rows"),
        ("score,wave\na,b\n", "no column named 'audio'"),
        ("audio,midi\na,b\n", "no column named 'score' or 'notes'"),
        ("score,audio,mesures\na,b,c\n", "unknown column 'mesures'; name it 'measures'"),
        ("score,audio\n,b.wav\n", ":2: the row has neither"),
        ("score,audio\na.mid,\n", ":2: audio is empty"),
        ("score,audio\na,1/audio.wav\nb,2/audio.wav\n", ":3: the id 'audio' is repeated.*give the row an `id`"),
        ("id,score,audio\nx,a,a\nX,b,b\n", ":3: the id 'X' names the same file"),
        ("id,score,audio\n../x,a,a\n", ":2: the id '../x' points outside"),
        ("id,score,audio\n/x,a,a\n", "points outside"),
        ("id,score,audio\n..\\x,a,a\n", "points outside"),
        ("id,score,audio\n..,a,a\n", "not a file name"),
        (f"id,score,audio\n{'x' * 300},a,a\n", "longer than"),
        ("score,audio,split\na,b,tset\n", ":2: split is 'tset'"),
        ("score,audio,start\na,b,soon\n", ":2: start is 'soon'"),
        ("score,audio,start,end\na,b,9,3\n", ":2: start .* before end"),
        ("score,audio,transposition\na,b,0.5\n", ":2: transposition is 0.5"),
        ("notes,audio,transposition\na,b,2\n", ":2: notes must be at the pitch that sounds"),
        ("score,audio,transposition\na,b,25\n", ":2: the transposition must be -24 to 24"),
        ("score,audio,repeats\na,b,twice\n", ":2: repeats is 'twice'"),
    ],
)
def test_a_bad_table_gets_one_message_and_leaves_nothing(tmp_path, content, message):
    with pytest.raises(TableError, match=f"pairs.csv.*{message}"):
        tracks_in(tmp_path, content)
    result = run("build", tmp_path / "pairs.csv", "-o", tmp_path / "out")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert not (tmp_path / "out").exists()


def test_a_garbled_table_is_read_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(200):
        content = np.frombuffer(CLEAN.encode(), np.uint8).copy()
        content[rng.integers(len(content), size=3)] = rng.choice(list(b'\0\n",;|/\\.-:~9e\xff'), 3)
        try:
            assert all("/" not in track.id for track in tracks_in(tmp_path, content.tobytes()))
        except TableError:
            refused += 1
    assert 0 < refused < 200


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("e\u0301 a.wav", "\xe9 a.wav"), ("\xe9 a.wav", "e\u0301 a.wav"), ("\xe9 a.wav", "\xe9\xa0a.wav")],
)
def test_a_name_that_looks_the_same_is_found(tmp_path, stored, typed):
    (tmp_path / stored).touch()
    assert tracks_in(tmp_path, f"score,audio\na.mid,{typed}\n")[0].audio[0].samefile(tmp_path / stored)
