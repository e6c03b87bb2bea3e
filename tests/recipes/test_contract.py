"""What every recipe must do. A new dataset is tested by adding a stand-in of its name to stand_ins.py."""

import re
from collections import defaultdict

import numpy as np
import pytest
import stand_ins
from click.testing import CliRunner
from stand_ins import arrays, onset_errors_s

import scoreaudio
from scoreaudio.catalog.release_tracks import RecipeOptions, dataset_tracks
from scoreaudio.catalog.releases import whole_work
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import read_manifest
from scoreaudio.shard import read_shard
from scoreaudio.timebase import HOP_SAMPLES, LOWEST_PITCH, RATE_HZ
from scoreaudio.track import SPLITS

RELEASES = scoreaudio.datasets()


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def stand_in(release, tmp_path):
    return getattr(stand_ins, release.name)(tmp_path / "data")


def test_manifest_has_terms_and_checksums(release):
    assert release.licence.startswith("CC BY")
    assert re.search(r"20\d\d", release.citation)
    assert release.downloads
    for download in release.downloads:
        assert download.url.startswith("https://")
        assert download.size_bytes > 0
        assert re.fullmatch("[0-9a-f]{32}", download.md5)


@pytest.mark.parametrize(
    ("release", "split"), [pytest.param(r, split, id=f"{r.name}-{split}") for r in RELEASES for split in r.splits]
)
def test_splits_keep_works_or_performances_apart(release, split):
    tracks = [track for track in release.bare_tracks(split) if track.split != "unused"]
    assert {track.split for track in tracks} == set(SPLITS)
    sides = defaultdict(set)
    for track in tracks:
        if split != "version":
            sides[whole_work(track.work) if release.keep_works_whole else track.work].add(track.split)
        if split in ("version", "neither"):
            sides[track.version].add(track.split)
    assert {name: found for name, found in sides.items() if len(found) > 1} == {}
    known = {
        name for id, (work, version) in release.entries().items() for name in (id, work, whole_work(work), version)
    }
    listed = {name for rule in release.splits[split].values() for names in rule.values() for name in names}
    assert listed <= known


def test_default_split_has_free_audio_in_every_part(release):
    assert {track.split for track in release.bare_tracks() if release.has_free_audio(track.version)} >= set(SPLITS)


@pytest.mark.parametrize(
    ("release", "labels"),
    [pytest.param(r, labels, id=f"{r.name}-{labels}") for r in RELEASES for labels in (None, *r.labels[1:])],
)
def test_notes_land_in_their_frames(release, labels, stand_in, tmp_path):
    out = tmp_path / "out"
    scoreaudio.build(release.name, tmp_path / "data", out=out, labels=labels, jobs=1)

    rows = read_manifest(out)
    assert [(row.id, row.status, row.message) for row in rows if row.status != "skipped"] == [(stand_in.id, "ok", "")]
    assert sorted(row.id for row in rows) == sorted(release.entries())
    shard = read_shard(out / f"{stand_in.id}.h5")
    published = (labels or release.labels[0]) == "published"
    assert (shard.label_source == "published") == published
    assert shard.audio == (str(stand_in.audio),)
    assert (shard.dataset, shard.citation) == (release.name, release.citation)
    assert shard.licence.startswith(release.licence)
    assert len(shard.alignment.notes) == len(stand_in.notes)
    assert onset_errors_s(stand_in.notes, shard.alignment.notes).max() < (0.011 if published else 0.1)
    middles = np.round((stand_in.notes["start"] + stand_in.notes["end"]) / 2 * RATE_HZ / HOP_SAMPLES).astype(int)
    found = arrays(out, stand_in.id, ("pitch", "valid", "hcqt"))
    assert found["pitch"][middles, stand_in.notes["pitch"] - LOWEST_PITCH].all()
    assert found["valid"][middles].all()
    assert len(found["hcqt"]) == len(found["pitch"])


def test_absent_audio_is_skipped_but_labels_can_be_built_alone(release, stand_in, tmp_path):
    stand_in.audio.unlink()
    scoreaudio.build(release.name, stand_in.root, out=tmp_path / "out", jobs=1)
    assert {row.status for row in read_manifest(tmp_path / "out")} == {"skipped"}

    scoreaudio.build(release.name, stand_in.root, out=tmp_path / "out", features=False, jobs=1)
    shard = read_shard(tmp_path / "out" / f"{stand_in.id}.h5")
    assert (shard.audio, shard.has_features) == ((), False)
    assert onset_errors_s(stand_in.notes, shard.alignment.notes).max() < 0.011


def test_a_missing_or_foreign_note_file_fails_its_track_by_name(release, stand_in, tmp_path):
    (track,) = (t for t in dataset_tracks(release.name, stand_in.root, RecipeOptions(labels="published")) if t.audio)
    path = track.notes.files[0]
    for spoil in (lambda: path.write_text("one;two\n1;2\n"), path.unlink):
        spoil()
        scoreaudio.build(release.name, stand_in.root, out=tmp_path / "out", labels="published", jobs=1)
        (failed,) = (row for row in read_manifest(tmp_path / "out") if row.status == "failed")
        assert path.name in failed.message
        assert "unexpected" not in failed.message


def test_an_own_copy_on_two_cd_tracks_is_shifted_to_fit(release, stand_in, tmp_path):
    import soundfile

    samples, _ = soundfile.read(stand_ins.write_audio(tmp_path / "whole.wav", stand_in.notes, lead_in_s=2.5))
    (tmp_path / "cd").mkdir()
    for name, part in zip(("9 first.flac", "10 second.FLAC"), np.array_split(samples, 2), strict=True):
        soundfile.write(tmp_path / "cd" / name, part, RATE_HZ)

    own_copies = {stand_in.id: [tmp_path / "cd"]}
    scoreaudio.build(release.name, stand_in.root, out=tmp_path / "out", own_copies=own_copies, features=False, jobs=1)

    shard = read_shard(tmp_path / "out" / f"{stand_in.id}.h5")
    later = stand_in.notes.copy()
    later["start"] += 2.5
    assert onset_errors_s(later, shard.alignment.notes).max() < 0.1
    assert any("shifted" in repair for repair in shard.alignment.repairs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (RecipeOptions(split="nonesuch"), "has no split 'nonesuch'"),
        (RecipeOptions(own_copies={"nonesuch": ()}), "has no track 'nonesuch'"),
    ],
)
def test_unknown_names_are_refused(release, stand_in, options, cause):
    with pytest.raises(DatasetError, match=cause):
        dataset_tracks(release.name, stand_in.root, options)


def test_another_folder_is_refused(release, tmp_path):
    with pytest.raises(DatasetError, match=f"no folder {release.annotation_folder}"):
        dataset_tracks(release.name, tmp_path)


def test_the_command_lists_and_describes_it(release):
    assert release.title in CliRunner().invoke(main, ["datasets"]).output
    assert release.citation in CliRunner().invoke(main, ["datasets", release.name.upper()]).output
