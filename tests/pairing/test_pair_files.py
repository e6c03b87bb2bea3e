"""The folders as people keep them, and the table as people edit it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from doc_examples import python_blocks
from made_up import noise, perform, silence, write_score
from shelves import Shelves

import scoreaudio
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError, TableError
from scoreaudio.pairing import one_recording
from scoreaudio.pairing.naming import UniqueNames, short_names
from scoreaudio.track import first_id_fault


@pytest.fixture
def shelves(tmp_path, monkeypatch):
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(tmp_path / ".cache"))
    shelves = Shelves(tmp_path)
    shelves.add("a", 1)
    shelves.add("b", 2)
    return shelves


@pytest.fixture
def decoded(monkeypatch):
    """The names of the recordings that are opened."""
    names, open_recording = [], one_recording.open_recording
    monkeypatch.setattr(one_recording, "open_recording", lambda path: names.append(path.name) or open_recording(path))
    return names


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_leftovers_are_named_with_their_cause_and_other_files_are_passed_over(shelves, tmp_path):
    shelves.score("lonely.krn", 3)
    shelves.record("unknown.wav", perform(write_score(tmp_path / ".unknown.krn", seed=4)))
    shelves.record("applause.wav", noise(10))
    shelves.record("silence.wav", silence(10))
    broken = {
        "cut.flac": "fLaC",
        "empty.mid": "",
        "cut.xml": "<score-partwise><part",
        "notes.csv": "start,end,pitch\n0,x,60\n",
    }
    others = {"README.md": "# Scores\n", "list.csv": "title,year\nA,1\n", "album.xml": "<album/>", "a.txt": ""}
    for name, text in (broken | others | dict.fromkeys(["cover.jpg", "a.cue", "._a.wav", ".a.krn"], "x")).items():
        (shelves.audio / name).write_text(text)
    for _ in "first", "again":
        result = CliRunner().invoke(main, ["pair", str(tmp_path), str(tmp_path), "-o", str(shelves.table), "-j1"])
        assert result.exit_code == 0
        causes = dict(line.split("/")[-1].split(": ", 1) for line in result.output.splitlines() if line[0] == " ")
        assert sorted(causes) == sorted([*broken, "lonely.krn", "unknown.wav", "applause.wav", "silence.wav"])
        assert causes["lonely.krn"] == "no recording plays it"
        assert causes["unknown.wav"] == "no score matches it"
        assert causes["applause.wav"] == "no music is heard in it"
        assert causes["silence.wav"] == "is silent"
        assert causes["notes.csv"].startswith("line 2:")
    assert shelves.pairs() == [("a.krn", "take-a.wav"), ("b.krn", "take-b.wav")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_names_and_links(shelves, tmp_path):
    take = shelves.audio / "take-a.wav"
    for name in 'A|B, "live".WAV', "=1+1.wav", " ü\\.wav", os.fsdecode(b"caf\xe9.wav"), "é" * 120 + ".wav":
        shutil.copy(take, shelves.audio / name)
    (shelves.scores / "a.krn").rename(shelves.scores / "~a|b.KRN")
    (shelves.audio / "loop").symlink_to(shelves.audio)
    (shelves.audio / "self.wav").symlink_to("self.wav")
    os.mkfifo(shelves.audio / "pipe.wav")
    shelves.table = shelves.scores / "pairs.tsv"
    summary = shelves.pair()
    assert "caf\\udce9.wav: a table cannot hold its name" in str(summary)
    assert (len(summary.unreadable), summary.rows) == (3, 6)
    assert all(track.score.exists() and track.audio[0].exists() for track in shelves.tracks())
    assert (shelves.pair().added, summary.warnings) == ([], [])


def test_paths_hold_from_a_table_in_a_linked_folder(shelves, tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    shelves.table = tmp_path / "link/pairs.csv"
    shelves.pair()
    assert [track.audio[0].exists() for track in shelves.tracks()] == [True, True]


def test_names_tell_files_apart_by_as_few_folders_as_needed():
    paths = [
        Path(name) for name in ("x/cd 1/01.wav", "x/cd 2/01.wav", "x/cd 2/Air: live.wav", "x/...wav", "x/cd 2/01.mp3")
    ]
    names, ids = short_names(paths, Path("x")), UniqueNames(["AIR LIVE"])
    made = [ids.new(names[path]) for path in paths]
    assert made == ["cd_1-01", "cd_2-01", "Air_live-2", "piece", "cd_2-01-2"]
    assert first_id_fault(made) is None


def test_a_rerun_does_only_the_new_work(shelves, tmp_path, decoded):
    shelves.record("take-c.wav", perform(write_score(tmp_path / "c.krn", seed=3)))
    shelves.pair()
    decoded.clear()
    saved = shelves.table.stat()
    shelves.pair()
    assert shelves.table.stat().st_mtime_ns == saved.st_mtime_ns
    shelves.score("unplayed.krn", 5)
    shelves.pair()
    assert decoded == []
    shelves.score("c.krn", 3)
    shelves.add("d", 4)
    assert shelves.pair().added == ["take-c", "take-d"]
    assert sorted(decoded) == ["take-c.wav", "take-d.wav"]


def test_a_rerun_keeps_edits_deletions_and_own_rows(shelves, tmp_path):
    shelves.add("c", 3)
    shelves.pair()
    shelves.add("d", 4)
    edited = (
        "# my notes\nWork,id,score,audio,start,end,Performer\n"
        "Sonata,mine,scores/c.krn,audio/take-c.wav,1.5,20,Ann\n"
        ",,scores/d.krn,audio/take-d.wav,,,\n"
        "a,take-e,scores/a.krn,audio/take-a.wav,,,Bob\n"
    )
    shelves.table.write_text(edited)
    score = shelves.score("c.krn", 3)
    notes = score.play(score.bar_order()).notes
    notes["pitch"] += 2
    write_notes(notes, shelves.scores / "high.mid")
    shelves.record("take-e.wav", perform(score, shift=2, seed=2))
    shutil.rmtree(tmp_path / ".cache")
    for _ in "first", "again":
        assert shelves.pair().deleted == 1
        assert shelves.table.read_text() == edited + "Sonata,take-e-2,scores/high.mid,audio/take-e.wav,,,\n"
    shelves.table.unlink()
    assert shelves.pair().rows == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_rows_are_added_in_the_dialect_that_a_spreadsheet_saved(shelves, encoding):
    edges_s = shelves.record("disc.wav", *(perform(shelves.score(f"{seed}.krn", seed)) for seed in (3, 4)))
    saved = "Meine Stücke;;;\r\nScore;Recording;Start (s);Sänger\r\nscores/a.krn;audio/take-a.wav;0,25;Müller\r\n"
    shelves.table.write_bytes(saved.encode(encoding))
    shelves.pair()
    lines = shelves.table.read_bytes().decode(encoding).split("\r\n")
    assert lines[:3] == [
        "Meine Stücke;;;",
        "Score;Recording;Start (s);Sänger;id;end;work",
        "scores/a.krn;audio/take-a.wav;0,25;Müller;;;",
    ]
    assert "," in lines[4].split(";")[2]
    assert [track.start_s for track in shelves.tracks()] == [0.25, None, pytest.approx(edges_s[1], abs=0.5), None]


def test_rows_follow_files_that_are_moved(shelves):
    shelves.pair()
    edit(shelves.table, "take-a,", "mine,")
    edit(shelves.table, "take-b,scores/b.krn,audio/take-b.wav,,,b\n", "")
    shelves.audio = shelves.audio.rename(shelves.audio.with_name("discs"))
    (shelves.scores / "a.krn").rename(shelves.scores / "z.krn")
    summary = shelves.pair()
    assert (summary.moved, summary.deleted, summary.warnings) == (1, 1, [])
    assert shelves.table.read_text().splitlines()[1:] == ["mine,scores/z.krn,discs/take-a.wav,,,a"]


def test_rows_whose_files_are_gone_or_hold_other_music_are_kept_and_named(shelves):
    shelves.pair()
    saved = shelves.table.read_bytes()
    shelves.record("take-a.wav", perform(shelves.score("c.krn", 3)))
    (shelves.audio / "take-b.wav").unlink()
    for _ in "first", "again":
        replaced, gone = shelves.pair().warnings
        assert "take-a.wav holds other music" in replaced
        assert "take-b.wav is named in the table" in gone
        assert shelves.table.read_bytes() == saved
    shelves.table.write_bytes(saved.splitlines(keepends=True)[0])
    assert shelves.pair().added == ["take-a"]


@pytest.mark.parametrize("content", [b"title,year\nA,1\n", b"audio,start\na.wav,soon\n", b"PK\3\4\0\0\xff" * 9])
def test_a_table_that_cannot_be_read_is_refused_before_the_work(shelves, content, decoded):
    shelves.table.write_bytes(content)
    with pytest.raises(TableError, match=r"pairs\.csv.*left as it is"):
        shelves.pair()
    assert (shelves.table.read_bytes(), decoded) == (content, [])


def test_folders_that_are_missing_or_swapped_are_refused(shelves):
    with pytest.raises(DatasetError, match="audio: holds no scores"):
        scoreaudio.pair(shelves.audio, shelves.scores, shelves.table)
    with pytest.raises(DatasetError, match="nowhere: no such folder"):
        scoreaudio.pair(shelves.scores, shelves.audio / "nowhere", shelves.table)


def test_an_interrupted_run_keeps_what_it_has_heard(shelves, decoded, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fingerprint = one_recording.fingerprint

        def interrupted(recording):
            if len(decoded) == 2:
                raise KeyboardInterrupt
            return fingerprint(recording)

        patch.setattr(one_recording, "fingerprint", interrupted)
        shelves.pair()
    assert not shelves.table.exists()
    assert (shelves.pair().rows, len(decoded)) == (2, 3)


def test_a_cache_that_is_damaged_or_cannot_be_written_only_costs_time(shelves, tmp_path, monkeypatch):
    shelves.pair()
    for path in (tmp_path / ".cache/pairing").rglob("*.*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])
    for _ in "damaged", "not a folder":
        shelves.table.unlink()
        assert shelves.pair().rows == 2
        monkeypatch.setenv("SCOREAUDIO_CACHE", str(shelves.scores / "a.krn"))


def test_the_manual(shelves, tmp_path, monkeypatch, capsys):
    shelves.record("applause.wav", noise(10))
    monkeypatch.chdir(tmp_path)
    for block in python_blocks("pairing"):
        exec(block, {})
    assert capsys.readouterr().out == f"{Path('audio/applause.wav')} no music is heard in it\n"
