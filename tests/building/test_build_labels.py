"""What a build puts in a shard, for each source of labels."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
from doc_examples import python_blocks
from small_corpus import arrays, make_corpus, make_pair, ready_row, ready_track, run, write_pairs

from scoreaudio.alignment.result import Alignment
from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.audio import open_recording
from scoreaudio.building import build, verify
from scoreaudio.errors import DatasetError
from scoreaudio.files import sha256_of
from scoreaudio.hcqt import hcqt
from scoreaudio.manifest import read_manifest
from scoreaudio.publishing import publish
from scoreaudio.records import SPAN
from scoreaudio.shard import read_shard
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import LabelSource, Repaired, Track


def shard_of(folder, source, **options):
    """The shard of a single row or track."""
    tracks = write_pairs(folder / "pairs.csv", [source]) if isinstance(source, dict) else [source]
    (row,) = build(tracks, out=folder / "out", **options).rows
    assert row.status == "ok", row.message
    return read_shard(folder / "out" / f"{row.id}.h5")


def onset_error_s(found, true):
    """For nine in ten true notes, a label of their pitch starts within this time."""
    errors = [np.abs(found["start"][found["pitch"] == note["pitch"]] - note["start"]).min(initial=9) for note in true]
    return np.quantile(errors, 0.9)


@pytest.fixture
def played(tmp_path):
    """The true notes of `a`, which has eight bars, with its measures and chords beside it."""
    notes = make_pair(tmp_path, "a", 3, seconds=16)
    downbeats_s = notes["start"][notes["pitch"] < 60][::2]
    (tmp_path / "bars.csv").write_text("start;measure\n" + "".join(f"{t};{n}\n" for n, t in enumerate(downbeats_s, 1)))
    (tmp_path / "chords.lab").write_text("0.5 3 C:maj\n3 9 G:7\n")
    return notes


def test_unchecked_notes_are_stored_as_they_are(played, tmp_path):
    shard = shard_of(tmp_path, ready_row("a", chords="chords.lab", licence="CC0"), hop_samples=512, check=False)
    assert shard.alignment.notes.tobytes() == played.tobytes()
    assert shard.chords["label"].tolist() == [b"C:maj", b"G:7"]
    assert (shard.label_source, shard.alignment.trust, shard.licence) == ("published", None, "CC0")
    assert shard.checksums["audio"] == [sha256_of(tmp_path / "a.wav")]
    with h5py.File(tmp_path / "out/a.h5") as file:
        assert np.array_equal(file["hcqt"], hcqt(open_recording(tmp_path / "a.wav"), shard.alignment.tuning_cents, 512))
        assert len(file["pitch"]) == 1 + soundfile.info(tmp_path / "a.wav").frames // 512
        assert file["valid"][:].all()


def test_an_excerpt_moves_and_clips_the_annotations(played, tmp_path):
    shard = shard_of(tmp_path, ready_row("a", chords="chords.lab", start=4, end=8), features=False)
    inside = played[(played["end"] > 4) & (played["start"] < 8)]
    assert np.allclose(shard.alignment.notes["start"], np.maximum(inside["start"] - 4, 0))
    assert shard.chords.tolist() == [(0, 4, b"G:7")]
    assert (shard.duration_s, shard.audio_start_s, shard.has_features) == (4, 4, False)


def test_music_that_the_notes_do_not_cover_is_masked_even_unchecked(played, tmp_path):
    write_notes(played[(played["start"] > 6) & (played["end"] < 9)], tmp_path / "a.csv")
    shard_of(tmp_path, ready_row("a"), features=False, check=False)
    with h5py.File(tmp_path / "out/a.h5") as file:
        valid_s = np.flatnonzero(file["valid"]) * 384 / RATE_HZ
    assert 6 < valid_s[0] < 6.4 < 8.6 < valid_s[-1] < 9


def test_notes_for_a_longer_recording_are_refused(played, tmp_path):
    make_pair(tmp_path, "b", 1)
    table = write_pairs(tmp_path / "pairs.csv", [ready_row("b", notes="a.csv"), ready_row("b", id="right")])
    result = run("build", table, "-o", tmp_path / "out", "--jobs", 1)
    assert result.exit_code == 1
    assert [name in result.stderr for name in ("a.csv", "b.wav", "\n\n")] == [True, True, False]
    assert [row.status for row in read_manifest(tmp_path / "out")] == ["failed", "ok"]


def test_absent_audio_is_skipped_in_one_line_unless_labels_alone_are_built(tmp_path):
    make_corpus(tmp_path)
    table = write_pairs(tmp_path / "pairs.csv", [ready_row("a"), {"notes": "b.csv"}, {"notes": "c.csv"}])
    result = run("build", table, "-o", tmp_path / "out")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "Skipped 2 tracks (no audio)." in result.stdout.splitlines()
    assert run("build", table, "-o", tmp_path / "out", "--no-features", "--jobs", 1).exit_code == 0
    assert read_shard(tmp_path / "out/b.h5").duration_s == pytest.approx(
        read_notes(tmp_path / "b.csv")["end"].max(), 1e-4
    )


def test_times_in_milliseconds_are_refused_without_audio_too(tmp_path):
    (tmp_path / "a.csv").write_text("start;end;pitch\n500;60000;60\n")
    table = write_pairs(tmp_path / "pairs.csv", [{"notes": "a.csv", "audio": ""}])
    (failed,) = build(table, out=tmp_path / "out", features=False).failed
    assert "a.csv: the track would last 60000 s" in failed.message


@pytest.mark.parametrize("options", [{}, {"labels": "aligned"}])
def test_what_a_jams_file_masks_stays_masked(tmp_path, options):
    notes = make_pair(tmp_path, "a", 0)
    write_notes(notes, tmp_path / "a.jams", masked=np.array([(1, 2.5, "applause")], SPAN))
    shard = shard_of(tmp_path, {"notes": "a.jams", "audio": "a.wav"}, **options)
    assert (1, 2.5, b"applause") in shard.alignment.masked.tolist()


def masked_and_repaired(path):
    stored = Alignment(read_notes(path), masked=np.array([(1, 2, "late")], SPAN), trust=0.5, transposition=-2)
    return Repaired(stored, (f"{path}: mended",))


def test_a_reader_brings_masks_trust_and_repairs(played, tmp_path):
    track = replace(ready_track(tmp_path, "a", masked_and_repaired), audio=(), sample_count=10**6, tuning_cents=7.0)
    shard = shard_of(tmp_path, replace(track, repairs=("first",)), features=False)
    found = shard.alignment
    assert (found.trust, found.transposition, found.tuning_cents, shard.sample_count) == (0.5, -2, 7, 10**6)
    assert (found.repairs, found.masked.tolist()) == (("first", "a.csv: mended"), [(1, 2, b"late")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--hop", "100"], "hop must be"),
        (["--split", "song"], "split does not apply to a table"),
        (["elsewhere"], "takes no folder"),
        (["--own-copy", "a"], "ID=PATH"),
    ],
)
def test_options_that_do_not_fit_are_refused_before_any_work(tmp_path, arguments, message):
    result = run("build", make_corpus(tmp_path, "a"), *arguments, "-o", tmp_path / "out")
    assert (result.exit_code > 0, message in result.stderr, (tmp_path / "out").exists()) == (True, True, False)


def test_a_score_is_aligned_and_the_manifest_names_its_worst_bar(played, tmp_path):
    shard = shard_of(tmp_path, {"score": "a.mid", "audio": "a.wav"}, features=False)
    assert onset_error_s(shard.alignment.notes, played) < 0.05
    (row,) = read_manifest(tmp_path / "out")
    worst = shard.alignment.bars[shard.alignment.bars["confidence"].argmin()]
    assert (row.worst_bar, row.worst_bar_s) == (worst["measure"], pytest.approx(worst["start"], abs=0.01))
    assert 0.5 < row.trust <= 1


def test_an_excerpt_is_aligned_with_the_measures_of_the_whole_file(played, tmp_path):
    row = {"score": "a.mid", "audio": "a.wav", "measures": "bars.csv", "start": 3, "end": 14}
    inside = played[(played["start"] > 3.3) & (played["start"] < 13.7)]
    inside["start"] -= 3
    assert onset_error_s(shard_of(tmp_path, row, features=False).alignment.notes, inside) < 0.05


def test_a_corrected_measure_file_redoes_only_its_track(played, tmp_path):
    make_pair(tmp_path, "b", 4, seconds=16)
    rows = [{"score": "a.mid", "audio": "a.wav", "measures": "bars.csv"}, {"score": "b.mid", "audio": "b.wav"}]
    table, right = write_pairs(tmp_path / "pairs.csv", rows), (tmp_path / "bars.csv").read_text()
    (tmp_path / "bars.csv").write_text(right.replace(right.splitlines()[4], "0.1;4"))
    assert len(build(table, out=tmp_path / "out", jobs=1).built) == 2
    assert any(repair.startswith("bars.csv:5") for repair in read_shard(tmp_path / "out/a.h5").alignment.repairs)
    (tmp_path / "bars.csv").write_text(right)
    assert build(table, out=tmp_path / "out", jobs=1).built == ("a",)
    build(table, out=tmp_path / "parallel", jobs=2)
    assert arrays(tmp_path / "parallel") == arrays(tmp_path / "out")


def test_rounding_noise_in_the_aligner_does_not_reach_the_shard(played, tmp_path, monkeypatch):
    table = write_pairs(tmp_path / "pairs.csv", [{"score": "a.mid", "audio": "a.wav"}])
    monkeypatch.setattr("scoreaudio.alignment.align_score", lambda *_: Alignment(played))
    build(table, out=tmp_path / "first", features=False)
    played["end"] = np.nextafter(played["end"], np.inf)
    build(table, out=tmp_path / "second", features=False)
    assert arrays(tmp_path / "first") == arrays(tmp_path / "second")


def test_rough_notes_are_refined(played, tmp_path):
    rough = played.copy()
    for edge in "start", "end":
        rough[edge] += 0.1 * np.sin(played[edge])
    write_notes(rough, tmp_path / "a.csv")
    shard = shard_of(tmp_path, ready_row("a"), labels="aligned", features=False)
    assert onset_error_s(shard.alignment.notes, played) < 0.04 < onset_error_s(rough, played)


def test_measures_alone_place_the_downbeats(played, tmp_path):
    track = Track(id="a", score=tmp_path / "a.mid", measures=tmp_path / "bars.csv", label_source=LabelSource.MEASURES)
    assert (
        onset_error_s(shard_of(tmp_path, track, features=False).alignment.notes, played[played["pitch"] < 60][::2])
        < 1e-3
    )


@pytest.mark.parametrize(
    ("lead_in_s", "source", "with_notes"),
    [(2.5, "published", True), (-1.2, "published", True), (6.0, "aligned", True), (2.5, "aligned", False)],
)
def test_an_own_copy_on_two_cd_tracks_is_fitted(played, tmp_path, lead_in_s, source, with_notes):
    samples, shift = soundfile.read(tmp_path / "a.wav")[0], round(lead_in_s * RATE_HZ)
    copy = np.r_[np.zeros(max(shift, 0)), samples[max(-shift, 0) :]]
    discs = (tmp_path / "1.flac", tmp_path / "2.flac")
    for path, part in zip(discs, np.array_split(copy, 2), strict=True):
        soundfile.write(path, part, RATE_HZ)
    track = Track(
        id="a",
        audio=discs,
        own_copy=True,
        label_source=LabelSource(source),
        notes=tmp_path / "a.csv" if with_notes else None,
        score=tmp_path / "a.mid",
        measures=tmp_path / "bars.csv",
        chords=tmp_path / "chords.lab",
        keys=tmp_path / "chords.lab",
    )
    shard = shard_of(tmp_path, track, features=False)
    played["start"] += lead_in_s
    assert onset_error_s(shard.alignment.notes, played[played["start"] > 0]) < 0.05
    assert (
        shard.chords["end"][0] == shard.keys["end"][0] == pytest.approx(3 + lead_in_s, abs=0.03 if with_notes else 0.1)
    )
    assert "shifted by" in shard.alignment.repairs[0]


def test_the_annotated_audio_in_another_format_is_not_shifted(played, tmp_path):
    samples = soundfile.read(tmp_path / "a.wav")[0]
    soundfile.write(tmp_path / "a.flac", samples, RATE_HZ)
    track = replace(ready_track(tmp_path, "a"), audio=(tmp_path / "a.flac",), own_copy=True, sample_count=len(samples))
    fields = ["start", "end", "pitch"]
    assert shard_of(tmp_path, track, features=False).alignment.notes[fields].tolist() == played[fields].tolist()


def test_an_own_copy_of_something_else_is_refused(played, tmp_path):
    make_pair(tmp_path, "b", 4, seconds=16)
    track = replace(ready_track(tmp_path, "a"), audio=(tmp_path / "b.wav",), own_copy=True)
    (failed,) = build([track], out=tmp_path / "out").failed
    assert "b.wav" in failed.message
    assert "unexpected" not in failed.message


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_corpus(tmp_path, ["prelude", "fugue"])
    for block in python_blocks("own-corpus"):
        exec(block, {"__name__": "__main__"})
    assert sorted(row.split for row in read_manifest("tracks-out")) == ["train", "validation"]
    assert read_manifest("tracks-out")[0].audio == str(tmp_path / "fugue.wav")
    assert (verify("tracks-out").checked, verify("tracks-out").faults) == (2, ())


@pytest.mark.parametrize("column", ["chords", "keys"])
def test_spans_of_a_longer_recording_fail_the_track(tmp_path, column):
    make_pair(tmp_path, "a", 0)
    (tmp_path / "a.lab").write_text("0 30 C:maj\n30 60 G:maj\n")
    pairs = write_pairs(tmp_path / "pairs.csv", [ready_row("a", **{column: "a.lab"})])
    assert "a.lab: runs to 30.0 s, but" in build(pairs, out=tmp_path / "out").failed[0].message


def test_an_excerpts_measures_must_fit_the_whole_file(tmp_path):
    make_pair(tmp_path, "a", 0, seconds=8)
    (tmp_path / "bars.csv").write_text("start;measure\n500;1\n2500;2\n4500;3\n6500;4\n")
    pairs = write_pairs(
        tmp_path / "pairs.csv", [{"score": "a.mid", "audio": "a.wav", "measures": "bars.csv", "end": 7}]
    )
    assert "are they seconds" in build(pairs, out=tmp_path / "out").failed[0].message


@pytest.mark.parametrize("lead_s", [1.5, -1.5])
def test_music_that_another_copy_brings_into_an_excerpt_is_masked(tmp_path, lead_s):
    make_pair(tmp_path, "a", 0, seconds=20)
    build(write_pairs(tmp_path / "pairs.csv", [ready_row("a", start=4, end=16)]), out=tmp_path / "out", features=False)
    publish(tmp_path / "out", tmp_path / "a.zip")
    samples, lead = soundfile.read(tmp_path / "a.wav")[0], round(lead_s * RATE_HZ)
    soundfile.write(tmp_path / "a.wav", np.pad(samples, (max(lead, 0), 0))[max(-lead, 0) :], RATE_HZ)
    assert build(tmp_path / "a.zip", tmp_path, out=tmp_path / "again", features=False).built == ("a",)
    masked = read_shard(tmp_path / "again/a.h5").alignment.masked
    np.testing.assert_allclose(masked[["start", "end"]].tolist(), [(0, 1.5) if lead > 0 else (10.5, 12)], atol=0.1)


def test_damaged_notes_are_not_published(tmp_path):
    build(make_corpus(tmp_path, "a"), out=tmp_path / "out")
    with h5py.File(tmp_path / "out/a.h5", "r+") as file:
        file["notes"][0] = file["notes"][1]
    with pytest.raises(DatasetError, match=r"a\.h5: `notes` has changed"):
        publish(tmp_path / "out", tmp_path / "a.zip")
    assert not (tmp_path / "a.zip").exists()
