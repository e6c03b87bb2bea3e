"""Scores that are a little wrong, in ways that would put wrong labels in valid frames."""

import re
from dataclasses import replace

import numpy as np
import pytest
from made_up import drifting, perform, recording_of, share_found, share_masked, write_score

from scoreaudio.alignment import AlignSettings, align_score
from scoreaudio.audio import open_recording
from scoreaudio.errors import AlignmentError
from scoreaudio.score import read_score


def with_notes(score, *notes):
    notes = np.concatenate(notes)
    return replace(score, written_notes=notes[np.argsort(notes["bar"], kind="stable")])


@pytest.fixture
def treble(score):
    return score.written_notes["pitch"] > 60


@pytest.mark.parametrize("written_off", [12, -12])
def test_a_part_is_labelled_in_the_octave_where_it_sounds(score, truth, treble, written_off):
    notes = score.written_notes.copy()
    notes["part"] = treble
    notes["pitch"][~treble] += written_off
    found = align_score(with_notes(score, notes), recording_of(truth))

    assert share_found(truth, found.notes) == share_found(found.notes, truth) == 1
    assert f"{-written_off:+d} semitones away" in found.repairs[0]


@pytest.mark.parametrize("interval", [9, 12])
def test_a_part_that_is_not_played_is_left_out(score, truth, treble, interval):
    tacet = score.written_notes[treble]
    tacet["part"], tacet["instrument"], tacet["pitch"] = 7, "Oboe", tacet["pitch"] + interval
    found = align_score(with_notes(score, score.written_notes, tacet), recording_of(truth))

    assert len(found.notes) == len(truth)
    assert "Oboe" in found.repairs[0]
    assert "left out" in found.repairs[0]


def test_a_part_is_mended_only_in_the_bars_where_it_is_an_octave_off(score, truth, treble):
    notes = score.written_notes.copy()
    notes["part"] = treble
    notes["pitch"][treble & (notes["bar"] >= 6)] -= 12
    found = align_score(with_notes(score, notes), recording_of(truth))

    assert min(share_found(truth, found.notes), share_found(found.notes, truth)) > 0.97
    assert re.search(r"in bars [67] to 12 are labelled \+12", found.repairs[0])


def test_a_part_is_left_out_only_where_it_is_tacet(score, truth, treble):
    notes, played = score.written_notes.copy(), truth[(truth["pitch"] <= 60) | (truth["measure"] <= 7)]
    notes["part"] = treble
    found = align_score(with_notes(score, notes), recording_of(played))

    assert min(share_found(played, found.notes), share_found(found.notes, played)) > 0.96
    assert re.search(r"in bars [78] to 12 are not heard", found.repairs[0])


def test_a_doubled_track_and_right_parts_stay(score, truth, treble):
    notes, twin = score.written_notes.copy(), score.written_notes[treble]
    notes["part"], twin["part"] = treble, 2
    found = align_score(with_notes(score, notes, twin), recording_of(truth))

    assert (len(found.notes), found.repairs) == (len(truth) + len(twin), ())


def test_tied_notes_move_with_their_part(tmp_path):
    plain = write_score(tmp_path / "plain.krn")
    notes = plain.written_notes.copy()
    notes["part"] = notes["pitch"] > 60
    bass, rest = notes[notes["part"] == 0], notes[notes["part"] == 0]
    bass["end"] = rest["start"] = (bass["start"] + bass["end"]) / 2
    bass["tie_start"] = rest["tie_stop"] = True
    tied = np.r_[bass, rest]
    tied["pitch"] += 12
    found = align_score(with_notes(plain, notes[notes["part"] == 1], tied), recording_of(truth := perform(plain)))

    assert sorted(found.notes["pitch"]) == sorted(truth["pitch"])


@pytest.mark.parametrize("song", [18, 19, 22])
def test_a_real_baritone_sings_from_the_treble_clef(real_data, song):
    case = real_data / f"bench/cases/song/Schubert_D911-{song}_HU33"
    score = read_score(case / "score.mid")
    notes = score.written_notes.copy()
    notes["pitch"][notes["instrument"] == b"Voice"] += 12
    with open_recording(min(case.glob("audio.*"))) as recording:
        right, mended = (align_score(one, recording) for one in (score, with_notes(score, notes)))

    assert not right.repairs
    assert sorted(mended.notes["pitch"]) == sorted(right.notes["pitch"])


@pytest.mark.parametrize("lowest", [12, 24])
def test_key_switches_are_left_out_of_a_part_that_stays(score, truth, treble, lowest):
    switches = score.written_notes[treble][::9]
    switches["pitch"] = lowest + np.arange(len(switches)) % 3
    found = align_score(with_notes(score, score.written_notes, switches), recording_of(truth))

    assert sorted(found.notes["pitch"]) == sorted(truth["pitch"])
    assert "left out" in found.repairs[0]


@pytest.mark.parametrize("given", [12, -12, 24])
def test_a_transposition_in_the_wrong_octave_is_refused_with_the_right_one(score, truth, given):
    with pytest.raises(AlignmentError, match=rf"transposition of \+0, not \{given:+d}"):
        align_score(score, recording_of(truth), settings=AlignSettings(transposition=given))


def test_the_other_mode_is_refused(score, truth):
    minor = truth.copy()
    minor["pitch"] -= minor["pitch"] % 12 == 4

    with pytest.raises(AlignmentError, match=r"another mode .* E flat for E$"):
        align_score(score, recording_of(minor))


def test_music_where_the_score_rests_is_masked(score, truth):
    notes, lost = score.written_notes, truth[truth["measure"] == 6]
    found = align_score(with_notes(score, notes[notes["bar"] != 5]), recording_of(truth))

    assert share_masked(found, lost["start"].min(), lost["end"].max()) > 0.8


@pytest.mark.parametrize("cents", [-100, 85])
def test_a_drifting_pitch_is_followed(score, cents):
    played = perform(score, [*range(12)] * 2)
    recording, moved_s = drifting(recording_of(played), cents)
    played["start"] = moved_s(played["start"])
    found = align_score(score, recording)

    assert share_found(played, found.notes) > 0.97
    assert found.tuning_cents == pytest.approx(cents / 2, abs=8)
    assert not len(found.masked)
    assert "drifts" in found.repairs[0]


def test_one_part_of_a_real_chorale_is_no_score_for_it_but_a_reduction_is(real_data):
    case = real_data / "bench/cases/ensemble/Bach10_05-DieNacht"
    score = read_score(case / "score.mid")
    notes, reduction = score.written_notes, score.written_notes.copy()
    reduction["part"], reduction["instrument"], reduction["pitch"] = 0, "Piano", 55 + (notes["pitch"] - 55) % 12
    with open_recording(case / "audio.flac") as recording:
        assert not len(align_score(with_notes(score, reduction), recording).masked)
        for part in np.unique(notes["part"]):
            try:
                found = align_score(with_notes(score, notes[notes["part"] == part]), recording)
            except AlignmentError:
                continue
            assert share_masked(found, 1, recording.duration_s - 2) > 0.8
