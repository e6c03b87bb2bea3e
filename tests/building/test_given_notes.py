"""Notes that come with their times: their check, and their fit to another copy of the recording."""

import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
import stand_ins
from made_up import drifting, later, perform, recording_of, share_masked
from small_corpus import make_pair, ready_row, ready_track, run, write_pairs, written_notes

from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.building import build
from scoreaudio.manifest import read_manifest
from scoreaudio.publishing import publish
from scoreaudio.records import make_notes
from scoreaudio.shard import read_shard
from scoreaudio.timebase import RATE_HZ

TIMES_AND_PITCH = ["start", "end", "pitch"]


@pytest.fixture
def played(tmp_path):
    return make_pair(tmp_path, "a", 3, seconds=24)


def built(folder, notes, **changes):
    """The manifest's row, and the labels if there are any."""
    write_notes(notes, folder / "a.csv")
    (row,) = build([replace(ready_track(folder, "a"), **changes)], out=folder / "out", features=False).rows
    return row, read_shard(folder / "out/a.h5").alignment if row.status == "ok" else None


def higher(notes, semitones):
    return make_notes(notes["start"], notes["end"], notes["pitch"] + semitones)


@pytest.mark.parametrize("length", [0.6, 1, 1.5])
def test_right_notes_keep_their_times_and_stay_valid_wherever_they_end(played, tmp_path, length):
    played["end"] = (played["start"] + length * (played["end"] - played["start"])).round(3)
    row, labels = built(tmp_path, played)
    assert labels.notes[TIMES_AND_PITCH].tolist() == played[TIMES_AND_PITCH].tolist()
    assert (len(labels.masked), labels.repairs) == (0, ())
    assert min(row.trust, labels.notes["confidence"].mean()) > 0.8


FAULTS = {
    "hole": lambda notes: notes[:0],
    "late": lambda notes: later(notes, 0.3),
    "early": lambda notes: later(notes, -0.3),
    "wrong": lambda notes: higher(notes, 1),
}


def with_fault(notes, fault):
    inside = (notes["start"] > 9) & (notes["start"] < 15)
    return np.r_[notes[~inside], FAULTS[fault](notes[inside])]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_stretch_is_masked(played, tmp_path, fault):
    row, labels = built(tmp_path, notes := with_fault(played, fault))
    assert len(labels.notes) == len(notes)
    assert share_masked(labels, 10, 14.5) > 0.95
    assert share_masked(labels, 0, 7.5) == share_masked(labels, 17, 24) == 0
    assert row.trust < 0.85
    assert labels.repairs[0].startswith("Masked")


WRONG = {
    "a semitone too high": lambda notes: higher(notes, 1),
    "an octave too low": lambda notes: higher(notes, -12),
    "shifted by -0.4": lambda notes: later(notes, 0.405),
    "another piece": lambda notes: with_rubato(written_notes(8, 20)),
}


@pytest.mark.parametrize("cause", WRONG)
def test_wrong_notes_fail_with_the_cause_unless_they_are_a_releases(played, tmp_path, cause):
    row, _ = built(tmp_path, WRONG[cause](played))
    assert all(part in row.message for part in ("a.csv", "a.wav", cause)), row.message
    row, labels = built(tmp_path, WRONG[cause](played), as_released=True)
    assert share_masked(labels, 1, 15) == 0
    assert row.trust < 0.5 or "octave" in cause


def test_the_notes_decide_the_semitone_of_a_quarter_tone_tuning(played, tmp_path):
    soundfile.write(tmp_path / "a.wav", synthesize(played, tuning_cents=56), RATE_HZ)
    row, labels = built(tmp_path, played)
    assert (row.tuning_cents, len(labels.masked)) == (50, 0)


@pytest.fixture
def duet(truth, tmp_path):
    soundfile.write(tmp_path / "a.wav", synthesize(truth), RATE_HZ)
    notes = truth.copy()
    notes["instrument"] = np.where(notes["pitch"] > 60, "Flute", "Cello")
    return notes


def test_an_instrument_in_the_wrong_octave_fails_the_track_by_name(duet, tmp_path):
    assert not len(built(tmp_path, duet)[1].masked)
    duet["pitch"][duet["instrument"] == b"Cello"] += 12
    assert re.search(r"notes of Cello .* sound -12 semitones away", built(tmp_path, duet)[0].message)


def test_an_instrument_that_is_not_played_is_masked_where_it_has_notes(duet, tmp_path):
    tacet = duet[(duet["instrument"] == b"Flute") & (duet["start"] > 15)]
    tacet["instrument"], tacet["pitch"] = "Oboe", tacet["pitch"] + 9
    _, labels = built(tmp_path, np.r_[duet, tacet])
    assert (share_masked(labels, 0, 14), share_masked(labels, 16, tacet["end"].max() - 0.2)) == (0, 1)
    assert labels.notes["confidence"][labels.notes["instrument"] == b"Oboe"].tolist() == [0] * len(tacet)
    assert re.search(r"notes of Oboe .* are not heard", labels.repairs[0])


def test_a_drifting_pitch_is_followed_under_given_notes_and_in_a_copy(score, tmp_path):
    notes = perform(score, [*range(12)] * 2)
    recording, moved_s = drifting(recording_of(notes), -100)
    notes["start"], notes["end"] = moved_s(notes["start"]), moved_s(notes["end"])
    soundfile.write(tmp_path / "a.wav", samples := recording.read(0, recording.sample_count), RATE_HZ)
    _, labels = built(tmp_path, notes)
    soundfile.write(tmp_path / "a.wav", samples[RATE_HZ // 2 :], RATE_HZ)
    build(publish(tmp_path / "out", tmp_path / "a.zip").path, tmp_path, out=tmp_path / "again", features=False)
    for found in labels, read_shard(tmp_path / "again/a.h5").alignment:
        assert (len(found.masked), found.trust > 0.9) == (0, True)
        assert "drifts" in " ".join(found.repairs)


def test_a_single_note_can_be_checked(tmp_path):
    note = make_notes([0.5], [1.5], [60])
    soundfile.write(tmp_path / "a.wav", synthesize(note), RATE_HZ)
    assert built(tmp_path, note)[0].trust > 0.5


def test_the_option_takes_notes_unchecked_and_the_next_build_checks_them(played, tmp_path):
    write_notes(higher(played, 1), tmp_path / "a.csv")
    command = "build", write_pairs(tmp_path / "pairs.csv", [ready_row("a")]), "-o", tmp_path / "out", "--no-features"
    assert run(*command, "--no-check").exit_code == 0
    assert read_manifest(tmp_path / "out")[0].trust is None
    assert "semitone" in run(*command).stderr


def test_a_releases_labels_get_no_masks_from_its_zip_either(tmp_path):
    stand_in = stand_ins.mun(tmp_path / "data")
    samples, rate_hz = soundfile.read(stand_in.audio)
    samples[6 * rate_hz : 9 * rate_hz] = samples[::-1][6 * rate_hz : 9 * rate_hz]
    soundfile.write(stand_in.audio, samples, rate_hz)
    soundfile.write(tmp_path / f"{stand_in.id}.flac", samples, rate_hz)
    build("mun", tmp_path / "data", out=tmp_path / "out", features=False)
    build(publish(tmp_path / "out", tmp_path / "a.zip").path, tmp_path, out=tmp_path / "again", features=False)
    for out in "out", "again":
        labels = read_shard(tmp_path / out / f"{stand_in.id}.h5").alignment
        assert (len(labels.masked), labels.trust < 0.9) == (0, True)


def rebuilt(folder, change):
    """The shard of an aligned track, and the one that its zip gives with the changed samples."""
    (folder / "chords.lab").write_text("2 5 B:7/F#\n5 20 N\n")
    row = {"score": "a.mid", "audio": "a.wav", "chords": "chords.lab", "keys": "chords.lab"}
    build(write_pairs(folder / "pairs.csv", [row]), out=folder / "out", features=False)
    soundfile.write(folder / "a.wav", change(soundfile.read(folder / "a.wav")[0]), RATE_HZ)
    summary = build(publish(folder / "out", folder / "a.zip").path, folder, out=folder / "again", features=False)
    assert not summary.failed, summary.failed
    return (read_shard(folder / out / "a.h5") for out in ("out", "again"))


def test_all_annotations_follow_a_faster_copy_with_a_gap(played, tmp_path):
    def faster_with_gap(samples):
        return np.insert(soxr.resample(samples, 1.04 * RATE_HZ, RATE_HZ), 12 * RATE_HZ, np.zeros(RATE_HZ))

    first, second = rebuilt(tmp_path, faster_with_gap)
    old, new = first.alignment, second.alignment
    for before, after in (old.notes, new.notes), (old.bars, new.bars), (first.chords, second.chords):
        time_s = before["start"] / 1.04
        assert np.abs(after["start"] - time_s - (time_s > 12))[np.abs(time_s - 12) > 1].max() < 0.03
    assert np.array_equal(new.notes["pitch"], old.notes["pitch"] + 1)
    assert (new.transposition, new.tuning_cents) == (1, pytest.approx(68 - 100, abs=5))
    assert second.chords["label"].tolist() == second.keys["label"].tolist() == [b"C:7/G", b"N"]
    assert (share_masked(new, 12, 13), share_masked(new, 0, 10.5), share_masked(new, 14.5, 22)) == (1, 0, 0)
    assert all(part in new.repairs[0] for part in ("% faster", "+1 semitone", "gap of"))


def test_no_old_trust_survives_a_damaged_copy_of_the_same_length(played, tmp_path):
    def damaged(samples):
        samples[10 * RATE_HZ : 14 * RATE_HZ] = synthesize(written_notes(8), 4)
        return samples

    first, second = rebuilt(tmp_path, damaged)
    assert share_masked(second.alignment, 10.5, 13.5) > 0.95
    assert second.alignment.trust < first.alignment.trust - 0.1
