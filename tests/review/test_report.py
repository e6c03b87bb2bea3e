import re
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from PIL import Image
from reviewed_corpus import RATE_HZ, add_track, arpeggios, loudest_pitch, one_track

from scoreaudio import report
from scoreaudio.cli import main
from scoreaudio.errors import AudioError, DatasetError
from scoreaudio.manifest import ManifestRow, read_manifest, write_manifest
from scoreaudio.records import SPAN


def media_of(out, track_id, suffix):
    page = (out / "report" / "tracks" / f"{track_id}.html").read_text()
    return [out / "report" / name for name in re.findall(rf'src="\.\./(media/[^"]+{suffix})"', page)]


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", [{}, {"features": False}, {"hop_samples": 2176}])
def test_the_spectrogram_shows_each_note_at_its_time_and_pitch(tmp_path, options):
    out = one_track(tmp_path, **options)
    report(out)
    [tile] = media_of(out, "a", ".jpg")
    shades = np.asarray(Image.open(tile).convert("L"))[::-1]
    for note in arpeggios().notes:
        frame = round((note["start"] + 0.2) * RATE_HZ / options.get("hop_samples", 384))
        assert 24 + shades[:, frame].argmax() // 3 == note["pitch"]


def test_the_first_clip_is_the_worst_bar_with_the_recording_left_and_the_labels_right(tmp_path):
    out = one_track(tmp_path, lead_in_s=3.25)
    with h5py.File(out / "a.h5", "r+") as file:
        notes = file["notes"][:]
        notes["pitch"][24] = 61  # the first note of bar 7, at 12 s
        file["notes"][:] = notes
    report(out)
    clip, rate_hz = soundfile.read(media_of(out, "a", ".flac")[0])
    assert clip.shape == (8 * rate_hz, 2)
    left, right = clip[2 * rate_hz :][: rate_hz // 3].T
    assert (loudest_pitch(left), loudest_pitch(right)) == (60, 61)
    assert np.corrcoef(clip[3 * rate_hz :].T)[0, 1] > 0.99


def test_the_balance_counts_valid_frames_only(tmp_path):
    masked = np.array([(0.9, 1.45, b"a cut")], SPAN)  # the only G
    write_manifest(tmp_path, [add_track(tmp_path, "a", arpeggios(1, masked=masked), features=False)])
    index = report(tmp_path).index.read_text()
    shares = {name: float(share) for share, name in re.findall(r"<small>([\d.]+)%</small><i [^>]*></i>(\S+?)<", index)}
    assert (shares["C"], shares["E"], shares["G"]) == pytest.approx((66.7, 33.3, 0), abs=1.5)


def test_a_rerun_redoes_only_what_changed(tmp_path):
    rows = [add_track(tmp_path, name, arpeggios(3), tmp_path / f"{name}.wav") for name in "abc"]
    write_manifest(tmp_path, rows)
    assert report(tmp_path).written == ("a", "b", "c")
    before = stamps(tmp_path / "report")
    assert report(tmp_path).written == ()
    assert [path.name for path, _ in stamps(tmp_path / "report").items() - before.items()] == ["index.html"]

    write_manifest(tmp_path, [rows[0], add_track(tmp_path, "b", arpeggios(4), tmp_path / "b.wav")])
    result = report(tmp_path)
    assert (result.written, result.unchanged) == (("b",), ("a",))
    assert sorted(path.name for path in (tmp_path / "report" / "tracks").iterdir()) == ["a.html", "b.html"]
    used = {path for name in "ab" for path in media_of(tmp_path, name, "")}
    assert set((tmp_path / "report" / "media").iterdir()) == used

    media_of(tmp_path, "a", ".jpg")[0].unlink()
    assert report(tmp_path).written == ("a",)


def test_files_of_the_user_are_neither_overwritten_nor_deleted(tmp_path):
    out = one_track(tmp_path)
    pages = report(out).index.with_name("tracks")
    shutil.copy(pages / "a.html", pages / "a copy.html")
    for name in ("notes.txt", "tracks/mine.html", "media/scoreaudio-logo.jpg"):
        (out / "report" / name).write_text("mine")
    (pages / "a.html").write_text((pages / "a.html").read_text().replace("All tracks", "Checked on Monday"))
    theirs = {path: path.read_bytes() for path in stamps(out / "report") if not re.search(r"-\d\.|index", path.name)}
    assert len(theirs) == 5

    assert "a.html: is not as the report wrote it" in report(out).faults["a"]
    write_manifest(out, [])
    report(out)
    assert {path: path.read_bytes() for path in theirs} == theirs


def test_an_index_of_the_user_stops_the_report_before_it_writes(tmp_path):
    out = one_track(tmp_path, features=False)
    (out / "report").mkdir()
    (out / "report" / "index.html").write_text("mine")
    with pytest.raises(DatasetError, match=r"index\.html: is not as the report wrote it"):
        report(out)
    assert [path.read_text() for path in (out / "report").iterdir()] == ["mine"]


def test_audio_that_has_moved_is_named_and_then_found(tmp_path):
    out = one_track(tmp_path)
    (tmp_path / "disk").mkdir()
    (tmp_path / "audio").rename(tmp_path / "disk" / "music")
    assert "a.wav: no longer there" in report(out).without_audio["a"]
    assert (len(media_of(out, "a", ".jpg")), media_of(out, "a", ".flac")) == (1, [])
    assert report(out).written == ()

    assert report(out, audio=tmp_path / "disk").without_audio == {}
    assert report(out).written == ()
    assert len(media_of(out, "a", ".flac")) >= 2
    with pytest.raises(AudioError, match="nowhere: no such folder"):
        report(out, audio=tmp_path / "nowhere")


def test_audio_that_moved_along_with_the_dataset_is_found(tmp_path):
    one_track(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    assert report(tmp_path / "new" / "out").without_audio == {}


def test_another_recording_under_the_old_name_is_not_played(tmp_path):
    out = one_track(tmp_path, features=False)
    soundfile.write(tmp_path / "audio" / "a.wav", np.sin(np.arange(20 * RATE_HZ)), RATE_HZ)
    assert "a.wav: has changed since the build" in report(out).without_audio["a"]
    assert media_of(out, "a", "") == []


def test_a_track_without_notes_bars_or_audio_has_a_page(tmp_path):
    add_track(tmp_path, "a", replace(arpeggios(1), bars=arpeggios(1).bars[:0], trust=None), features=False)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["notes"] = file.pop("notes")[:0]
    write_manifest(tmp_path, [ManifestRow(id="a", status="ok")])
    page = (report(tmp_path).index.with_name("tracks") / "a.html").read_text()
    assert all(words in page for words in ("no spectrogram", "No tempo curve", "No confidence", "without audio"))


def test_a_damaged_shard_is_named_and_the_other_pages_are_written(tmp_path):
    out = one_track(tmp_path, features=False)
    (out / "broken.h5").write_bytes(b"not HDF5")
    write_manifest(out, [*(ManifestRow(id=name, status="ok") for name in ("broken", "gone")), *read_manifest(out)])
    result = CliRunner().invoke(main, ["report", str(out)])
    assert result.exit_code == 1
    assert "broken.h5: damaged" in result.stderr and "gone.h5: no such shard" in result.stderr
    assert "1 written" in result.stdout
    assert "broken.h5: damaged" in (out / "report" / "index.html").read_text()


def test_a_folder_that_is_no_dataset_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert result.exit_code == 1 and "not a built dataset" in result.stderr
    assert not any(tmp_path.iterdir())
