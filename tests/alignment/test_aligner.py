import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import later, noise, perform, recording_of, share_found, share_masked, silence, write_score

from scoreaudio.alignment import AlignSettings, align_score, search
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import AlignmentError
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ


def test_labels_sit_on_the_notes_without_bias(score, truth):
    found = align_score(score, recording_of(truth))

    assert len(found.notes) == len(truth)
    assert share_found(truth, found.notes, 0.03) > 0.98
    assert abs(np.median(found.notes["start"] - truth["start"])) < 0.008
    assert np.abs(np.sort(found.notes["end"]) - np.sort(truth["end"]))[:-2].max() < 0.06
    assert (found.transposition, found.bar_runs(), len(found.masked)) == (0, [(1, 12)], 0)
    assert found.trust > 0.9


def test_a_melody_behind_its_bass_gets_its_own_onsets(score, truth):
    late = truth.copy()
    late["start"][(late["pitch"] > 62) & (late["beat"] == 1)] += 0.09

    assert share_found(late, align_score(score, recording_of(late)).notes, 0.03) > 0.95


@pytest.mark.parametrize(("shift", "cents"), [(-1, -1.0), (3, 35.0), (-7, -30.0), (6, 0.0), (12, 0.0)])
def test_transposition_and_tuning_are_found(score, shift, cents):
    played = perform(score, shift=shift)
    found = align_score(score, recording_of(played, cents=cents))

    assert found.transposition == shift
    assert found.tuning_cents == pytest.approx(cents, abs=3)
    assert share_found(played, found.notes) > 0.97


def test_a_given_transposition_settles_a_quarter_tone(score, truth):
    found = align_score(score, recording_of(truth, cents=54), settings=AlignSettings(transposition=0))

    assert found.tuning_cents == 50
    assert share_found(truth, found.notes) > 0.97


def test_the_tuning_is_that_of_the_piece_and_not_of_the_music_around_it(score, truth, other_music):
    around = synthesize(other_music, tuning_cents=-20)
    found = align_score(score, recording_of(around, around, truth, around, around, cents=25))

    assert found.tuning_cents == pytest.approx(25, abs=4)


@pytest.mark.parametrize("repeats", ["yes,yes,yes", "no,yes,no", "yes,no,yes", "no,no,no"])
def test_each_repeat_is_found_on_its_own(tmp_path, repeats):
    score = write_score(tmp_path / "dances.krn", 11, barlines={4: ":|!|:", 7: ":|!|:", 10: ":|!"})
    played = perform(score, score.bar_order(repeats))
    found = align_score(score, recording_of(played))

    assert (
        found.bars[["measure", "repeat_pass"]].tolist()
        == score.play(score.bar_order(repeats)).bars[["measure", "repeat_pass"]].tolist()
    )
    assert sorted(found.notes["repeat_pass"]) == sorted(played["repeat_pass"])
    assert share_found(played, found.notes) > 0.97
    assert found.trust > 0.9


def test_a_repeat_that_the_score_lacks_is_followed(score):
    played = perform(score, [*range(9), *range(12)])
    found = align_score(score, recording_of(played))

    assert found.bar_runs() == [(1, 9), (1, 12)]
    assert found.bars["repeat_pass"].tolist() == [1] * 9 + [2] * 9 + [1] * 3
    assert found.trust > 0.95
    assert share_found(played, found.notes) > 0.97


def test_a_cut_is_followed_and_keeps_the_trust(score, truth):
    played = perform(score, [0, 1, 2, 3, 8, 9, 10, 11])
    found = align_score(score, recording_of(played))

    assert found.bar_runs() == [(1, 4), (9, 12)]
    assert share_found(played, found.notes) > 0.97
    assert found.trust == pytest.approx(align_score(score, recording_of(truth)).trust, abs=0.02)


def test_an_excerpt_gets_labels_for_its_part_alone(score, truth):
    found = align_score(score, Recording.from_samples(synthesize(truth)[7 * RATE_HZ : 18 * RATE_HZ], RATE_HZ))
    inside = later(truth[(truth["start"] > 7.1) & (truth["start"] < 17.9)], -7)

    assert share_found(inside, found.notes) > 0.95
    assert len(found.notes) <= len(inside) + 4
    assert found.notes["end"].max() <= 11


def test_sound_around_the_piece_is_masked_and_silence_is_not(score, truth, other_music):
    before = synthesize(other_music)
    lead_s = len(before) / RATE_HZ
    end_s = lead_s + truth["end"].max()
    found = align_score(score, recording_of(before, truth, noise(5)))

    assert share_found(later(truth, lead_s), found.notes) > 0.97
    assert len(found.notes) == len(truth)
    assert share_masked(found, 0, lead_s) == share_masked(found, end_s + 0.6, end_s + 5) == 1
    assert share_masked(found, lead_s + 0.6, end_s - 0.2) == 0
    assert not len(align_score(score, recording_of(silence(8), truth, silence(8))).masked)


def test_steady_hiss_around_the_piece_stays_valid(score, truth):
    samples = np.r_[silence(4), synthesize(truth), silence(4)]

    assert not len(
        align_score(score, recording_of(samples + 0.1 * noise(len(samples) / RATE_HZ + 1)[: len(samples)])).masked
    )


def test_a_cadenza_is_masked_and_the_alignment_recovers(score, truth, other_music):
    at_s = truth["start"][truth["measure"] == 7][0]
    first, second = np.split(synthesize(truth), [int(at_s * RATE_HZ)])
    cadenza = synthesize(other_music)[RATE_HZ : 9 * RATE_HZ]
    found = align_score(score, recording_of(first, cadenza, second))

    assert share_masked(found, at_s, at_s + 8) > 0.85
    assert share_found(later(truth[truth["measure"] >= 7], 8), found.notes) > 0.95
    assert share_masked(found, 0, at_s - 1) == share_masked(found, at_s + 9, truth["end"].max() + 8) == 0
    assert found.bar_runs() == [(1, 12)]


def test_bars_from_another_edition_are_masked(score, truth):
    played, changed = truth.copy(), np.isin(truth["measure"], [6, 7, 8])
    played["pitch"][changed] += np.random.default_rng(0).choice([-3, -1, 1, 3], changed.sum())
    found = align_score(score, recording_of(played))

    assert share_masked(found, truth["start"][changed].min(), truth["end"][changed].max()) > 0.8
    assert share_found(truth[~changed], found.notes) > 0.95
    assert found.trust == pytest.approx(9 / 12, abs=0.05)


@pytest.mark.parametrize("pause_s", [1.2, 6])
def test_notes_do_not_sound_through_a_pause(score, truth, pause_s):
    at_s = truth["start"][truth["measure"] == 7][0]
    first, second = truth[truth["measure"] < 7], later(truth[truth["measure"] >= 7], pause_s)
    notes = align_score(score, recording_of(np.r_[first, second])).notes

    assert not ((notes["start"] < at_s + pause_s - 0.1) & (notes["end"] > at_s + 0.3)).any()
    assert share_found(second, notes) > 0.97


@pytest.mark.parametrize("sound", ["music", "noise", "a moment"])
def test_another_recording_is_refused_with_both_names(score, other_music, sound):
    part = {"music": other_music, "noise": noise(10), "a moment": noise(0.01)}[sound]

    with pytest.raises(AlignmentError, match=r"take\.wav: does not sound like .*piece\.krn"):
        align_score(score, recording_of(part))


def test_repeated_notes_get_one_onset_each(tmp_path):
    (tmp_path / "drum.krn").write_text("\n".join(["**kern", "*M4/4", *["4a"] * 24, "*-", ""]))
    score = read_score(tmp_path / "drum.krn")
    played = perform(score)
    played["end"] -= 0.12

    assert share_found(played, align_score(score, recording_of(played)).notes) == 1


def test_a_short_repeat_that_is_left_out_is_not_hurried_through(tmp_path):
    (tmp_path / "chords.krn").write_text("**kern\n*M4/4\n=1\n1C 1cc\n=2\n1C 1cc\n=3:|!\n1D 1a\n=4\n1B 1ee\n==\n*-\n")
    score = read_score(tmp_path / "chords.krn")

    assert align_score(score, recording_of(perform(score, score.bar_order("none"), seed=3))).bar_runs() == [(1, 4)]


def test_fixed_repeats_are_kept_and_the_rest_is_masked(tmp_path):
    score = write_score(tmp_path / "repeat.krn", 16, barlines={11: ":|!"})
    found = align_score(score, recording_of(perform(score)), settings=AlignSettings(repeats="none"))

    assert found.bar_runs() == [(1, 16)]
    assert (found.masked["end"] - found.masked["start"]).sum() > 15


def test_last_notes_that_were_not_played_get_no_labels(score, truth):
    played = truth[truth["start"] < np.unique(truth["start"])[-3]]

    assert len(align_score(score, recording_of(played, silence(2))).notes) == len(played)


def test_a_wrong_given_transposition_is_named(score, truth):
    with pytest.raises(AlignmentError, match=r"transposition of \+2"):
        align_score(score, recording_of(truth), settings=AlignSettings(transposition=2))


def test_a_long_score_searched_in_windows_gives_the_same_labels(tmp_path, monkeypatch):
    score = write_score(tmp_path / "long.krn", 70)
    recording = recording_of(perform(score, [*range(5, 25), *range(50, 70)]))
    whole = align_score(score, recording)
    monkeypatch.setattr(search, "_WINDOW_EVENTS", 160)
    monkeypatch.setattr(search, "_KEPT_MOVES", 0)
    windowed = align_score(score, recording)

    assert windowed.bar_runs() == whole.bar_runs() == [(6, 25), (51, 70)]
    assert share_found(whole.notes, windowed.notes, 0.01) > 0.97


def test_a_repeat_that_is_longer_than_the_window_may_be_left_out(tmp_path, monkeypatch):
    score = write_score(tmp_path / "long.krn", 70, barlines={55: ":|!"})
    monkeypatch.setattr(search, "_WINDOW_EVENTS", 520)
    found = align_score(score, recording_of(perform(score, score.bar_order("none"))))

    assert (found.bar_runs(), len(found.masked)) == ([(1, 70)], 0)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), first=st.integers(0, 6), speed=st.floats(0.45, 2.2))
def test_labels_are_ordered_and_inside_the_recording_at_any_tempo(score, seed, first, speed):
    played = perform(score, range(first, 12), seed=seed)
    played["start"] *= speed
    played["end"] *= speed
    recording = recording_of(played)
    found = align_score(score, recording)
    notes, edges_s = found.notes, np.c_[found.bars["start"], found.bars["end"]].ravel()

    assert (np.diff(edges_s) >= 0).all()
    assert (np.diff(notes["start"]) >= 0).all()
    assert ((notes["start"] >= 0) & (notes["start"] < notes["end"]) & (notes["end"] <= recording.duration_s)).all()
    assert ((notes["confidence"] >= 0) & (notes["confidence"] <= 1)).all()
    assert share_found(played, notes) > 0.95
