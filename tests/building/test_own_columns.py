"""Columns of the user's own, from the table to the manifest, the shards, the zip, the pages and the reader."""

import csv
import json
import pickle
import shutil
from dataclasses import replace

import pytest
from small_corpus import arrays, make_corpus, ready_row, ready_track, run, write_pairs
from tiny_datasets import track, write_dataset

from scoreaudio import build, publish, report, verify
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import read_manifest
from scoreaudio.reader import Excerpts, Windows
from scoreaudio.shard import read_shard

CELLS = {
    "a": {"composer": "Dvořák", "opus_no": "007", "remark": '=HYPERLINK("x"), <b>loud</b>'},
    "b": {"composer": "", "opus_no": "1,5", "remark": "two\nlines"},
}


@pytest.fixture
def built(tmp_path):
    make_corpus(tmp_path, "ab")
    table = write_pairs(tmp_path / "pairs.csv", [ready_row(name, **cells) for name, cells in CELLS.items()])
    table.write_bytes(table.read_bytes().replace(b"opus_no", b"Opus No."))
    assert not build(table, out=tmp_path / "out", jobs=1, check=False).warnings
    return tmp_path / "out"


def stored(out):
    in_manifest = {row.id: row.columns for row in read_manifest(out)}
    assert in_manifest == {path.stem: read_shard(path).columns for path in out.glob("*.h5")}
    return in_manifest


def test_they_reach_the_manifest_and_the_shards_as_text(built):
    assert stored(built) == CELLS
    assert "'=HYPERLINK" in (built / "manifest.csv").read_text()
    assert not verify(built).faults


def test_they_are_published_and_come_back(built, tmp_path):
    import mlcroissant

    assert "composer, opus_no, remark" in run("publish", built, "-o", tmp_path / "a.zip").output
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "zip")
    with (tmp_path / "zip" / "tracks.csv").open(encoding="utf-8") as file:
        assert [(row["opus_no"], row["remark"][:2]) for row in csv.DictReader(file)] == [("007", "'="), ("1,5", "tw")]
    assert json.loads((tmp_path / "zip" / "scoreaudio.json").read_text())["tracks"][0]["columns"] == CELLS["a"]
    records = mlcroissant.Dataset(tmp_path / "zip" / "croissant.json").records("tracks")
    assert next(iter(records))["tracks/composer"].decode() == "Dvořák"
    build(tmp_path / "a.zip", tmp_path, out=tmp_path / "again", jobs=1)
    assert stored(tmp_path / "again") == CELLS


def test_a_changed_cell_or_a_dropped_column_recomputes_nothing(built, tmp_path):
    before = arrays(built)
    table = write_pairs(tmp_path / "pairs.csv", [ready_row("a", composer="Suk"), ready_row("b", composer="Fibich")])
    assert not build(table, out=built, jobs=1, check=False).built
    assert stored(built) == {"a": {"composer": "Suk"}, "b": {"composer": "Fibich"}}
    assert arrays(built) == before


def test_a_failed_track_keeps_them_in_the_manifest(built, tmp_path):
    (tmp_path / "a.wav").unlink()
    build(tmp_path / "pairs.csv", out=built, jobs=1, check=False)
    assert (read_manifest(built)[0].status, read_manifest(built)[0].columns) == ("failed", CELLS["a"])


def test_names_that_are_taken_get_a_safe_place(tmp_path):
    make_corpus(tmp_path, "a")
    given = {"own_status": "x", "Status": "bought", "label source": "me", "targets": 3, "=1+1": "y\n" + "z," * 40}
    tracks = [replace(ready_track(tmp_path, "a"), columns=given)]
    summary = build(tracks, out=tmp_path / "out", jobs=1, check=False)
    assert "the column 'Status' is kept as 'own_own_status', since that name is taken" in summary.warnings
    names = ["own_status", "own_own_status", "own_label_source", "own_targets", "1_1"]
    assert stored(tmp_path / "out") == {"a": dict(zip(names, map(str, given.values()), strict=True))}
    assert publish(tmp_path / "out", tmp_path / "a.zip").columns == tuple(names)


def test_the_list_of_tracks_shows_them(built):
    page = report(built).index.read_text(encoding="utf-8")
    assert "<th>Opus no</th>" in page and "Dvořák" in page and "&lt;b&gt;loud" in page


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    same = {"checksums": {"audio": ["1f"]}}
    tracks = [
        track("a", columns={"composer": "Bach", "year": "1955"}),
        track("b", columns={"composer": "Fauré", "year": "1981"}),
        track("c"),
        track("copy", columns={"composer": "Bach"}, **same),
        track("t", "test", columns={"composer": "J. S. Bach"}, **same),
    ]
    return write_dataset(tmp_path_factory.mktemp("shelf"), tracks)


@pytest.mark.parametrize("reader", [Windows, Excerpts])
@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"Composer": "Bach"}, "a"),  # without the copy of a test track that is not selected
        ({"composer": ["Bach", "Faure\u0301"], "year": 1981}, "b"),
        ({"year": range(1950, 1990)}, "ab"),
        ({"composer": lambda name: name != "Bach"}, "bc"),
        ({"work": "c"}, "c"),
    ],
)
def test_readers_select_by_them(shelf, reader, where, ids):
    assert [track.id for track in pickle.loads(pickle.dumps(reader(shelf, where=where))).tracks] == list(ids)


@pytest.mark.parametrize(
    ("where", "cause"),
    [({"composr": "Bach"}, "no track has a column 'composr'.*composer"), ({"composer": "bach"}, "is '', 'Bach'")],
)
def test_a_selection_of_nothing_says_what_there_is(shelf, where, cause):
    with pytest.raises(DatasetError, match=cause):
        Windows(shelf, where=where)
