"""A shard's checksums are those of the bytes that were read, whenever an input is edited."""

import os
from contextlib import contextmanager

import pytest
from small_corpus import arrays, make_pair, ready_row, write_pairs

from scoreaudio import files
from scoreaudio.building import build, ledger, track_annotations, unchanged


@pytest.fixture(params=["new files", "old files"])
def pairs(request, tmp_path, monkeypatch):
    if request.param == "old files":
        monkeypatch.setattr(files, "_CLOCK_STEP_NS", 0)
    make_pair(tmp_path, "a", 0), make_pair(tmp_path, "b", 1)
    return write_pairs(tmp_path / "pairs.csv", [ready_row(name, split="train") for name in "ab"])


def overwrite(path, data):
    """Leaves the size, the inode and the modification time as they were."""
    before = path.stat()
    assert len(data) == before.st_size
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit(path):
    data = path.read_bytes()
    changed = data.replace(b"0.5;", b"0.6;") if path.suffix == ".csv" else data[:-40_000] + bytes(40_000)
    assert changed != data
    overwrite(path, changed)
    return data


@contextmanager
def edited(path):
    original = edit(path)
    yield
    overwrite(path, original)


def assert_only_a_failed_and_is_redone(summary, pairs, path):
    assert [(row.id, row.status) for row in summary.rows] == [("a", "failed"), ("b", "ok")]
    assert summary.rows[0].message == f"{path}: changed during the build; build again"
    assert not (summary.out / "a.h5").exists()
    assert build(pairs, out=summary.out, jobs=1).built == ("a",)
    assert arrays(summary.out) == arrays(build(pairs, out=pairs.parent / "fresh", jobs=1).out)


@pytest.mark.parametrize(("name", "jobs"), [("a.csv", 1), ("a.wav", 2)])
def test_an_edit_after_planning_that_is_later_undone(pairs, name, jobs):
    path = pairs.with_name(name)
    original = path.read_bytes()
    summary = build(pairs, out=pairs.parent / "out", jobs=jobs, announce=lambda _: edit(path))
    overwrite(path, original)
    assert_only_a_failed_and_is_redone(summary, pairs, path)


def test_an_edit_that_lasts_only_while_the_file_is_read(pairs, monkeypatch):
    path, read = pairs.with_name("a.csv"), track_annotations.read_notes_and_masks

    def read_while_edited(file):
        if file != path:
            return read(file)
        with edited(path):
            return read(file)

    with monkeypatch.context() as patch:
        patch.setattr(track_annotations, "read_notes_and_masks", read_while_edited)
        summary = build(pairs, out=pairs.parent / "out", jobs=1)
    assert_only_a_failed_and_is_redone(summary, pairs, path)


def test_an_edit_that_a_coarse_clock_does_not_show(tmp_path, monkeypatch):
    make_pair(tmp_path, "a", 0)
    pairs, read = write_pairs(tmp_path / "pairs.csv", [ready_row("a")]), track_annotations.read_notes_and_masks
    stamp = ledger.input_stamp(tmp_path / "a.csv")
    monkeypatch.setattr(files, "_CLOCK_STEP_NS", 3600 * 10**9)
    monkeypatch.setattr(unchanged, "input_stamp", lambda path: stamp)
    monkeypatch.setattr(track_annotations, "read_notes_and_masks", lambda path: edit(path) and read(path))
    assert "a.csv: changed during the build" in build(pairs, out=tmp_path / "out").rows[0].message


def test_a_file_that_is_only_touched_after_planning_is_built(pairs):
    summary = build(pairs, out=pairs.parent / "out", jobs=1, announce=lambda _: pairs.with_name("a.wav").touch())
    assert sorted(summary.built) == ["a", "b"]


def test_files_at_rest_are_hashed_only_for_the_plan(tmp_path, monkeypatch):
    make_pair(tmp_path, "a", 0)
    monkeypatch.setattr(files, "_CLOCK_STEP_NS", 0)
    monkeypatch.setattr(unchanged, "sha256_of", None)
    assert build(write_pairs(tmp_path / "pairs.csv", [ready_row("a")]), out=tmp_path / "out").built == ("a",)
