"""A track is redone exactly when something that it depends on has changed, and nothing stale is left in view."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import h5py
import pytest
import soundfile
from small_corpus import arrays, make_corpus, make_pair, ready_row, ready_track, run, transposed, write_pairs

from scoreaudio import files
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.building import build, job, ledger, verify
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import read_manifest
from scoreaudio.shard import read_shard


@pytest.fixture
def built(tmp_path, monkeypatch):
    """Three tracks in `out`, and a function that builds again and returns the ids that were computed."""
    monkeypatch.setattr(files, "_CLOCK_STEP_NS", 0)

    def again(**options):
        return sorted(build(tmp_path / "pairs.csv", out=tmp_path / "out", jobs=1, **options).built)

    make_corpus(tmp_path)
    assert again() == ["a", "b", "c"]
    return again


def names_in(out):
    return sorted(path.name for path in out.iterdir() if path.name != ".scoreaudio")


def test_a_rerun_reads_no_input_and_no_shard(built, tmp_path, monkeypatch):
    manifest = (tmp_path / "out/manifest.csv").read_bytes()
    monkeypatch.setattr(ledger, "sha256_of", None)
    monkeypatch.setattr(h5py, "File", None)
    assert built() == []
    assert (tmp_path / "out/manifest.csv").read_bytes() == manifest


def test_a_rerun_imports_nothing_heavy(built, tmp_path):
    code = "import sys, scoreaudio; scoreaudio.build('pairs.csv', out='out'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "h5py" in modules
    assert not {"av", "numba", "scipy", "music21", "distributed", "torch"} & set(modules)


def test_content_counts_and_time_stamps_do_not(built, tmp_path):
    (tmp_path / "a.wav").touch()
    before = (tmp_path / "b.csv").stat()
    (tmp_path / "b.csv").write_text((tmp_path / "b.csv").read_text().replace("0.5;", "0.6;"))
    os.utime(tmp_path / "b.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (tmp_path / "b.csv").stat().st_size == before.st_size
    assert built() == ["b"]
    assert names_in(tmp_path / "out") == ["a.h5", "b.h5", "c.h5", "manifest.csv"]


def test_only_settings_that_bear_on_a_track_redo_it(built, monkeypatch):
    assert built(method="synctoolbox") == []  # ready notes are not aligned
    for version in "METHOD_VERSION", "CHECK_VERSION":
        monkeypatch.setattr(job, version, 99)
        assert built() == ["a", "b", "c"]
    assert built(check=False) == ["a", "b", "c"]
    monkeypatch.setattr(job, "METHOD_VERSION", 100)
    assert built(check=False) == []
    assert built(hop_samples=512) == built(features=False) == ["a", "b", "c"]
    monkeypatch.setattr(job, "BUILD_VERSION", 99)
    assert built(features=False) == ["a", "b", "c"]


def test_a_readers_options_and_version_count(tmp_path):
    make_pair(tmp_path, "a", 0)
    up, down = (ready_track(tmp_path, "a", transposed, semitones=semitones) for semitones in (1, -1))
    newer = replace(down, notes=replace(down.notes, version=2))
    builds = (build([track], out=tmp_path / "out", features=False, check=False) for track in (up, up, down, newer))
    assert [len(summary.built) for summary in builds] == [1, 0, 1, 1]


def test_a_new_split_or_place_is_recorded_without_computing(built, tmp_path):
    before = arrays(tmp_path / "out")
    (tmp_path / "a.wav").rename(tmp_path / "moved.wav")
    rows = [ready_row("a", id="a", audio="moved.wav"), ready_row("b", split="test", work="Trout"), ready_row("c")]
    write_pairs(tmp_path / "pairs.csv", rows)
    assert built() == []
    assert read_shard(tmp_path / "out/a.h5").audio == (str(tmp_path / "moved.wav"),)
    assert (read_shard(tmp_path / "out/b.h5").split, read_manifest(tmp_path / "out")[1].work) == ("test", "Trout")
    assert arrays(tmp_path / "out") == before
    assert verify(tmp_path / "out").faults == ()


@pytest.mark.parametrize("lost", [".scoreaudio/ledger.json", "manifest.csv"])
def test_the_shards_alone_say_what_is_up_to_date(built, tmp_path, lost):
    rows = read_manifest(tmp_path / "out")
    (tmp_path / "out" / lost).unlink()
    assert built() == []
    assert read_manifest(tmp_path / "out") == rows


def test_missing_and_damaged_shards_are_redone(built, tmp_path):
    before = arrays(tmp_path / "out")
    (tmp_path / "out/a.h5").unlink()
    os.truncate(tmp_path / "out/b.h5", 5000)
    with h5py.File(tmp_path / "out/c.h5", "r+") as file:
        file["hcqt"][7, 7, 0] += 1
    assert built() == ["a", "b", "c"]
    assert arrays(tmp_path / "out") == before


def test_a_removed_track_is_set_aside_and_comes_back_without_computing(built, tmp_path):
    table = (tmp_path / "pairs.csv").read_text()
    write_pairs(tmp_path / "pairs.csv", [ready_row("a"), ready_row("b")])
    assert "Renamed 1 shard" in run("build", tmp_path / "pairs.csv", "-o", tmp_path / "out").stdout
    assert names_in(tmp_path / "out") == ["a.h5", "b.h5", "c.h5.stale", "manifest.csv"]
    assert [row.id for row in read_manifest(tmp_path / "out")] == ["a", "b"]
    (tmp_path / "pairs.csv").write_text(table)
    assert built() == []
    assert names_in(tmp_path / "out") == ["a.h5", "b.h5", "c.h5", "manifest.csv"]


def test_a_track_that_now_fails_leaves_no_shard_in_view(built, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"not audio")
    (tmp_path / "b.csv").unlink()
    assert built() == []
    assert [row.status for row in read_manifest(tmp_path / "out")] == ["failed", "failed", "ok"]
    assert names_in(tmp_path / "out") == ["a.h5.stale", "b.h5.stale", "c.h5", "manifest.csv"]


def test_copies_in_other_formats_end_in_one_split_on_every_run(tmp_path):
    notes = make_pair(tmp_path, "a", 0, seconds=10)
    make_pair(tmp_path, "b", 1)
    samples, rate_hz = soundfile.read(tmp_path / "a.wav")
    soundfile.write(tmp_path / "copy.mp3", samples[:-999] / 2, rate_hz)
    write_notes(notes[:-1], tmp_path / "copy.csv")
    table = write_pairs(tmp_path / "pairs.csv", [ready_row("a"), ready_row("b"), ready_row("copy", audio="copy.mp3")])

    a, b, copy = rows = build(table, out=tmp_path / "out", jobs=1).rows
    assert {a.split, b.split} == {"train", "validation"}  # three separate works would fill three splits
    assert (copy.split, copy.work) == (a.split, a.work)
    assert verify(tmp_path / "out").faults == ()
    for lose_ledger in False, True:
        if lose_ledger:
            (tmp_path / "out/.scoreaudio/ledger.json").write_text("{")
        again = build(table, out=tmp_path / "out", jobs=1)
        assert (again.rows, again.built, again.warnings, again.set_aside) == (rows, (), (), ())


def test_files_of_others_are_left_alone(built, tmp_path):
    out = tmp_path / "out"
    write_pairs(tmp_path / "pairs.csv", [ready_row(name, split="train") for name in "abc"])
    built()
    shutil.copy(out / "a.h5", out / "backup.h5")
    (out / "a.h5").write_text("my notes")
    with h5py.File(out / "b.h5", "w") as file:
        file["mine"] = [1]
    (out / "c.h5.stale").write_text("also mine")
    before = {name: (out / name).read_bytes() for name in names_in(out) if name != "manifest.csv"}
    assert built() == []
    assert ["is in the way" in row.message for row in read_manifest(out)] == [True, True, False]
    with pytest.raises(DatasetError, match=r"c\.h5\.stale: is in the way"):
        built(hop_samples=512)
    assert {name: (out / name).read_bytes() for name in names_in(out) if name != "manifest.csv"} == before
    assert verify(out).warnings


def test_a_table_named_like_the_manifest_is_not_overwritten(tmp_path):
    table = make_corpus(tmp_path, "a").rename(tmp_path / "manifest.csv")
    before = sorted(tmp_path.iterdir()), table.read_bytes()
    with pytest.raises(DatasetError, match=r"manifest\.csv.*left as it is"):
        build(table, out=tmp_path)
    assert (sorted(tmp_path.iterdir()), table.read_bytes()) == before


def test_another_dataset_needs_a_folder_of_its_own(built, tmp_path):
    with pytest.raises(DatasetError, match="holds a build of a table of pairs"):
        build([replace(ready_track(tmp_path, "a"), dataset="swd")], out=tmp_path / "out")
    assert built() == []


def test_a_work_stands_in_while_the_only_test_track_fails(tmp_path):
    pairs, out = make_corpus(tmp_path, "abcd"), tmp_path / "out"

    def built_splits():
        return {row.id: row.split for row in build(pairs, out=out, jobs=1).rows if row.status == "ok"}

    before = built_splits()
    (audio,) = (tmp_path / f"{name}.wav" for name, split in before.items() if split == "test")
    sound = audio.read_bytes()
    audio.write_bytes(sound[:999])
    during = built_splits()
    assert sorted(during.values()) == ["test", "train", "validation"]
    assert built_splits() == during
    audio.write_bytes(sound)
    assert built_splits() == before


def test_something_trains_although_the_training_work_fails(tmp_path):
    pairs, out = make_corpus(tmp_path), tmp_path / "out"
    before = {row.id: row.split for row in build(pairs, out=out, jobs=1).rows}
    audio = next(tmp_path / f"{name}.wav" for name, split in before.items() if split == "train")
    sound = audio.read_bytes()
    audio.write_bytes(sound[:999])
    assert sorted(row.split for row in build(pairs, out=out, jobs=1).rows if row.status == "ok") == [
        "train",
        "validation",
    ]
    stamps = {path: ledger.shard_stamp(path) for path in out.glob("*.h5")}
    build(pairs, out=out, jobs=1)
    assert stamps == {path: ledger.shard_stamp(path) for path in out.glob("*.h5")}
    audio.write_bytes(sound)
    assert {row.id: row.split for row in build(pairs, out=out, jobs=1).rows} == before
    assert verify(out).faults == ()


def test_paths_are_recorded_without_steps_up(tmp_path):
    make_pair(tmp_path / "real", "a", 0)
    (tmp_path / "real/tables").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real/tables")
    pairs = write_pairs(tmp_path / "link/pairs.csv", [ready_row("../a")])
    assert build(pairs, out=tmp_path / "out").rows[0].audio == str(tmp_path.resolve() / "real/a.wav")
