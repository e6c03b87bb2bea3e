"""Bar times that a person gives: they bind, the notes around them follow, and the rest stay."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import bar_starts_s, later, noise, perform, recording_of, share_found, share_masked, silence, write_score

from scoreaudio.alignment import align_score
from scoreaudio.alignment.verdict import MISMATCH, NOT_IN_SCORE
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.corrections import Correction, Corrector
from scoreaudio.errors import TableError
from scoreaudio.records import SPAN


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    return write_score(tmp_path_factory.mktemp("score") / "a.krn", bars=24)


@pytest.fixture(scope="module")
def take(score):
    truth = perform(score)
    recording = recording_of(truth)
    return truth, recording, align_score(score, recording)


def pinned(labels, recording, *pins):
    corrections = [Correction("bar", float(time_s), None, *bar) for time_s, *bar in pins]
    return Corrector(labels, recording, recording.duration_s if recording else 60).corrected(corrections)


def between(notes, first, last):
    return notes[(notes["measure"] >= first) & (notes["measure"] <= last)]


def astray(labels, knots_s, late_s):
    """As if the aligner had fallen behind and caught up again."""
    notes, bars = labels.notes.copy(), labels.bars.copy()
    for table in notes, bars:
        for edge in "start", "end":
            table[edge] += np.interp(table[edge], knots_s, (0, late_s, 0))
    bars["confidence"][(bars["end"] > knots_s[0] + 0.1) & (bars["start"] < knots_s[-1] - 0.1)] = 0.2
    itinerary = replace(labels.itinerary, heard_s=np.c_[bars["start"], bars["end"]])
    masked = np.array([(knots_s[0], knots_s[-1], MISMATCH)], SPAN)
    return replace(labels, notes=notes, bars=bars, masked=masked, itinerary=itinerary, trust=0.6)


@pytest.mark.parametrize("late_s", [-2.6, -0.3, 0.3, 2.6])
@pytest.mark.parametrize("with_score", [True, False])
def test_a_time_binds_against_the_audio_and_far_notes_stay(take, late_s, with_score):
    _, recording, labels = take
    time_s = round(labels.bars["start"][11] + late_s, 3)
    mended = pinned(labels if with_score else replace(labels, itinerary=None), recording, (time_s, 12))
    assert mended.bars["measure"].tolist() == list(range(1, 25))
    assert mended.bars["start"][11] == mended.bars["end"][10] == time_s
    own = between(mended.notes, 12, 12)
    assert (own["start"][own["beat"] == 1] == time_s).all()
    assert between(mended.notes, 1, 11)["start"].max() <= time_s == between(mended.notes, 12, 24)["start"].min()
    for far in (1, 6), (18, 24):
        assert between(mended.notes, *far).tobytes() == between(labels.notes, *far).tobytes()
    assert len(mended.notes) == len(labels.notes)


def test_a_time_that_is_a_bar_off_is_masked_and_not_learnt(take):
    _, recording, labels = take
    time_s = labels.bars["start"][12]
    mended = pinned(labels, recording, (time_s, 12))
    assert share_masked(mended, time_s - 1, time_s + 1) > 0.7
    assert mended.trust < labels.trust - 0.03


def test_one_time_mends_a_passage_that_went_astray_and_lifts_its_mask(take):
    truth, recording, labels = take
    starts_s = bar_starts_s(truth)
    spoilt = astray(labels, starts_s[[7, 11, 15]], 2.0)
    assert share_found(between(truth, 8, 15), spoilt.notes) < 0.3
    mended = pinned(spoilt, recording, (starts_s[11], 12))
    assert share_found(between(truth, 8, 15), mended.notes) > 0.97
    assert len(mended.masked) == 0
    assert mended.bars["confidence"].min() > 0.8
    assert mended.trust > 0.8


def test_dropped_bars_are_listed_and_come_back(score, take):
    truth, recording, _ = take
    starts_s, wrong = bar_starts_s(truth), truth.copy()
    inside = (wrong["measure"] >= 9) & (wrong["measure"] <= 14)
    wrong["pitch"][inside] += np.random.default_rng(0).choice([-1, 1, 3, 6], inside.sum())
    labels = align_score(score, recording_of(wrong))
    ((bars, start_s, end_s),) = labels.itinerary.dropped()
    assert {10, 11, 12, 13} <= set(bars["measure"]) <= set(range(9, 15))
    assert (start_s, end_s) == pytest.approx(starts_s[[8, 14]], abs=2.5)
    assert set(labels.masked["label"]) == {MISMATCH.encode()}

    # With the right sound in their place, as if the aligner had only missed them.
    mended = pinned(labels, recording, (starts_s[10], 11))
    assert share_found(truth, mended.notes) > 0.98
    assert len(mended.masked) == len(mended.itinerary.dropped()) == 0
    assert share_masked(pinned(labels, recording_of(wrong), (starts_s[10], 11)), starts_s[9], starts_s[13]) > 0.9


def test_other_music_beside_a_corrected_bar_stays_masked(score, tmp_path):
    first, second = perform(score, range(12)), perform(score, range(12, 24))
    foreign = perform(write_score(tmp_path / "b.krn", bars=5, seed=9), shift=1)
    recording = recording_of(first, foreign, second)
    labels, from_s = align_score(score, recording), len(synthesize(first)) / 22050
    to_s = from_s + len(synthesize(foreign)) / 22050
    assert set(labels.masked["label"]) == {NOT_IN_SCORE.encode()}
    mended = pinned(labels, recording, (bar_starts_s(first)[-1], 12), (to_s + bar_starts_s(second)[0], 13))
    assert share_masked(mended, from_s + 1, to_s - 1) == 1
    assert share_found(np.r_[first, later(second, to_s)], mended.notes) > 0.98


def test_an_excerpt_that_begins_within_a_bar_gains_no_notes(score, take):
    truth = take[0]
    part = truth[truth["start"] >= between(truth, 5, 5)["start"].max() - 0.01]
    recording = recording_of(noise(0.2) / 50, later(part, -part["start"].min()))
    labels = align_score(score, recording)
    mended = pinned(labels, recording, (labels.bars["start"][labels.bars["measure"] == 6][0], 6))
    assert len(mended.notes) == len(labels.notes)
    assert share_found(labels.notes, mended.notes) > 0.98


def test_a_time_mends_both_sides_of_a_repeat_that_the_score_lacks(score):
    truth = perform(score, [*range(12), *range(24)])
    recording = recording_of(truth)
    labels, starts_s = align_score(score, recording), bar_starts_s(truth)
    assert labels.bars["measure"].tolist() == [*range(1, 13), *range(1, 25)]
    mended = pinned(astray(labels, starts_s[[8, 12, 16]], 2.0), recording, (starts_s[12], 1, 2))
    assert share_found(truth, mended.notes) > 0.98 and len(mended.masked) == 0


def test_the_pass_says_which_playing_is_meant(tmp_path):
    score = write_score(tmp_path / "a.krn", barlines={7: ":|!"})
    recording = recording_of(perform(score))
    labels = align_score(score, recording)
    mended = pinned(labels, recording, (labels.bars["start"][8] + 0.2, 3, 2))
    assert np.flatnonzero(np.abs(mended.bars["start"] - labels.bars["start"]) > 0.1).tolist() == [8]
    with pytest.raises(TableError, match="bar 9 has no repeat_pass 2 in this track, only 1"):
        pinned(labels, recording, (30, 9, 2))


def test_of_two_movements_the_nearer_is_meant(tmp_path):
    scores = [write_score(tmp_path / f"{seed}.krn", seed=seed) for seed in (3, 4)]
    recording = recording_of(perform(scores[0]), silence(3), perform(scores[1]))
    labels = align_score([tmp_path / "3.krn", tmp_path / "4.krn"], recording)
    assert labels.bars["measure"].tolist() == 2 * list(range(1, 13)) and not labels.itinerary.dropped()
    mended = pinned(labels, recording, (labels.bars["start"][12] + 0.2, 1))
    assert np.flatnonzero(np.abs(mended.bars["start"] - labels.bars["start"]) > 0.1).tolist() == [12]
    assert share_found(labels.notes, mended.notes) > 0.97 and len(mended.notes) == len(labels.notes)


def test_without_audio_the_bars_are_stretched(take):
    labels = replace(take[2], itinerary=None, trust=None)
    mended = pinned(labels, None, (time_s := labels.bars["start"][11] + 0.5, 12))
    assert between(mended.notes, 12, 12)["start"].min() == pytest.approx(time_s, abs=0.02)
    late_s = between(mended.notes, 11, 11)["start"] - between(labels.notes, 11, 11)["start"]
    assert 0.1 < late_s.min() < late_s.max() < 0.5


def test_a_tap_goes_to_the_onset_that_it_means(take):
    truth, recording, labels = take
    corrector, true_s = Corrector(labels, recording, recording.duration_s), bar_starts_s(truth)[11]
    for late_s in -0.1, 0.12:
        assert corrector.snapped(Correction("bar", true_s + late_s, None, 12)).start_s == pytest.approx(
            true_s, abs=0.03
        )


def test_a_tap_in_labels_without_bars_is_refused(take):
    labels = replace(take[2], bars=take[2].bars[:0], itinerary=None)
    with pytest.raises(TableError, match="its labels have no bars"):
        Corrector(labels, None, 60).snapped(Correction("bar", 3, None, 2))


@pytest.mark.parametrize("seed", range(12))
def test_any_rising_times_give_whole_labels(take, seed):
    (_, recording, labels), rng = take, np.random.default_rng(seed)
    rows = np.sort(rng.choice(24, rng.integers(1, 5), replace=False))
    times_s = np.sort(labels.bars["start"][rows] + rng.normal(size=len(rows)) * rng.choice([0.2, 2, 10]))
    times_s = (times_s.clip(0, recording.duration_s - 1) + 0.1 * np.arange(len(rows))).round(3)
    mended = pinned(labels, recording, *zip(times_s, (rows + 1).tolist(), strict=True))
    notes, bars = mended.notes, mended.bars
    assert bars["start"][np.isin(bars["measure"], rows + 1)].tolist() == times_s.tolist()
    assert (np.diff(bars["measure"]) > 0).all() and (bars["start"][1:] >= bars["end"][:-1]).all()
    assert len(notes) == len(labels.notes) and np.isfinite(notes["confidence"]).all()
    assert (notes["start"] >= 0).all() and (notes["start"] < notes["end"]).all()
