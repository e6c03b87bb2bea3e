from pathlib import Path

import numpy as np
import pytest
from made_up import bar_starts_s, later, perform, recording_of, share_found, write_score

from scoreaudio.alignment import align_by_measures, align_score
from scoreaudio.errors import AlignmentError
from scoreaudio.tables.measures import Measures


def measures(time_s, number):
    return Measures(Path("bars.csv"), np.array(time_s, float), np.array(number, float))


def test_a_mistyped_time_does_no_harm(score, truth):
    time_s = bar_starts_s(truth)
    time_s[5] += 0.6
    found = align_score(score, recording_of(truth), measures(time_s, range(1, 13)))

    assert share_found(truth, found.notes, 0.03) > 0.98


def test_annotations_move_a_bar_line_that_cannot_be_heard_and_no_other(score, truth):
    unheard = (truth["measure"] == 6) & (truth["beat"] <= 2) | (truth["measure"] == 5) & (truth["beat"] >= 4)
    held_back = np.r_[truth[truth["measure"] < 6], later(truth[truth["measure"] >= 6], 0.8)]
    recording, time_s = recording_of(held_back[~unheard]), bar_starts_s(held_back)
    time_s[5] -= 0.4
    early, late = (
        align_score(score, recording, measures(time_s + error_s, range(1, 13))).bars["start"] for error_s in (-0.2, 0.2)
    )

    assert late[5] - early[5] > 0.15
    assert np.abs(np.delete(late - early, 5)).max() < 0.05


@pytest.mark.parametrize("number", [[1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7, 8], range(1, 13)], ids=["printed", "counted"])
def test_bars_may_be_numbered_as_printed_or_as_played(tmp_path, number):
    score = write_score(tmp_path / "repeat.krn", 8, barlines={5: ":|!"})
    played = perform(score)
    annotations = measures(bar_starts_s(played), list(number))

    assert align_score(score, recording_of(played), annotations).bar_runs() == [(1, 4), (1, 8)]
    assert align_by_measures(score, annotations).bars["start"] == pytest.approx(annotations.time_s)


@pytest.mark.parametrize("number", [[0.75, *range(1, 9)], range(9), range(1, 10)], ids=["fraction", "zero", "one"])
def test_a_pickup_may_have_any_usual_number(tmp_path, number):
    score = write_score(tmp_path / "pickup.krn", 8, pickup=True)
    played = perform(score)

    assert (
        share_found(
            played, align_score(score, recording_of(played), measures(bar_starts_s(played), list(number))).notes
        )
        > 0.97
    )


def test_without_audio_bars_are_stretched_evenly_up_to_the_closing_row(tmp_path):
    score = write_score(tmp_path / "pickup.krn", 2, pickup=True)
    found = align_by_measures(score, measures([1, 2, 6, 13.992], [0.75, 1, 2, 2.999]), transposition=-2)
    written = score.play(score.bar_order()).notes

    assert found.notes["start"] == pytest.approx(
        np.interp(written["start"], [0, 0.5, 2.5, 4.5], [1, 2, 6, 14]), abs=1e-3
    )
    assert (found.notes["pitch"] == written["pitch"] - 2).all()
    assert found.trust is None


def test_a_file_for_some_of_the_bars_is_resolved_by_its_numbers(score, truth):
    found = align_score(score, recording_of(truth), measures(bar_starts_s(truth)[3:8], range(4, 9)))

    assert share_found(truth, found.notes) > 0.97


@pytest.mark.parametrize("count", [8, 20])
def test_another_count_of_bars_is_refused_with_both_counts(score, truth, count):
    annotations = measures(np.linspace(0.5, truth["start"].max(), count), range(1, count + 1))

    with pytest.raises(AlignmentError, match=rf"bars\.csv: has {count} bars .*piece\.krn has 12"):
        align_score(score, recording_of(truth), annotations)
    with pytest.raises(AlignmentError, match=f"has {count} bars"):
        align_by_measures(score, annotations)


@pytest.mark.parametrize("rows", [[*range(9), 10, 11], [*range(9), 8.5, 9, 10, 11]], ids=["forgotten", "surplus"])
def test_one_row_too_few_or_too_many_is_refused(score, truth, rows):
    annotations = measures(np.interp(rows, range(12), bar_starts_s(truth)), range(1, len(rows) + 1))

    with pytest.raises(AlignmentError, match=rf"has {len(rows)} bars .* has 12"):
        align_score(score, recording_of(truth), annotations)


@pytest.mark.parametrize("first", [1, 101])
def test_numbers_may_start_anywhere_and_close_with_the_next_bar(score, truth, first):
    annotations = measures([*bar_starts_s(truth), truth["end"].max()], range(first, first + 13))

    assert share_found(truth, align_score(score, recording_of(truth), annotations).notes) > 0.97


def test_a_wrong_recording_is_not_blamed_on_the_measure_file(score, other_music):
    with pytest.raises(AlignmentError, match="another piece"):
        align_score(score, recording_of(other_music), measures(bar_starts_s(other_music), range(1, 6)))


def test_a_file_for_another_copy_of_the_recording_is_refused(score, truth):
    with pytest.raises(AlignmentError, match="another copy"):
        align_score(score, recording_of(truth), measures(bar_starts_s(truth) * 0.6 + 9, range(1, 13)))
