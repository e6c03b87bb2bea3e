"""A recording of some of a score's movements."""

import numpy as np
import pytest
from made_up import bar_starts_s, noise, perform, recording_of, share_found, silence, write_score

from scoreaudio.alignment import AlignSettings, align_score
from scoreaudio.errors import AlignmentError
from scoreaudio.score import read_score
from scoreaudio.tables.measures import Measures


@pytest.fixture(scope="module")
def movements(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sonata")
    return [
        write_score(folder / "1.krn", bars=10, seed=1, barlines={5: ":|!"}),
        write_score(folder / "2.krn", bars=8, seed=2, barlines={4: ":|!"}, pickup=True),
        write_score(folder / "3.krn", bars=2, seed=3),
        write_score(folder / "4.krn", bars=9, seed=4),
    ]


@pytest.mark.parametrize("index", range(4))
def test_one_movement_gets_the_labels_that_its_own_file_gives(movements, index):
    recording = recording_of(perform(movements[index], shift=-2))
    whole, own = align_score(movements, recording), align_score(movements[index], recording)

    for name in "pitch", "measure", "repeat_pass", "start", "end":
        np.testing.assert_allclose(whole.notes[name], own.notes[name], atol=1e-3)
    assert whole.bar_runs() == own.bar_runs()
    assert whole.repairs == (f"Of the score's 4 movements, the recording has only no. {index + 1}.",)


def test_measures_and_repeats_are_those_of_the_movement(movements, tmp_path):
    played = perform(movements[1], movements[1].bar_order("none"))
    measures = Measures(tmp_path / "bars.csv", bar_starts_s(played), np.r_[0.75, 1:9])
    found = align_score(movements, recording_of(played), measures, AlignSettings(repeats="no"))

    assert found.bar_runs() == [(0, 8)]
    assert share_found(played, found.notes) > 0.95


def test_movements_may_be_left_out_between_others_or_all_be_played(movements):
    takes = [perform(movement) for movement in movements]
    some = align_score(movements, recording_of(takes[0], silence(2), takes[3]))
    assert some.bar_runs() == [(1, 4), (1, 10), (1, 9)]
    assert "no. 1, 4." in some.repairs[0]

    every = align_score(movements, recording_of(*takes))
    assert every.bar_runs() == [(1, 4), (1, 10), (0, 3), (0, 8), (1, 2), (1, 9)]
    assert not every.repairs


@pytest.fixture(scope="module")
def concert(movements):
    """The first, second and fourth movement without repeats, and the bars' times in each."""
    takes = [perform(movements[index], movements[index].bar_order("none")) for index in (0, 1, 3)]
    starts_s = np.cumsum([0, *(recording_of(take).duration_s for take in takes)])
    times_s = [bar_starts_s(take) + start_s for take, start_s in zip(takes, starts_s, strict=False)]
    return takes, starts_s, times_s


@pytest.mark.parametrize("annotated", [(0, 1, 2), (1,), (2,), (0, 2)])
def test_a_measure_file_may_count_each_movement_from_one_and_leave_some_out(movements, concert, tmp_path, annotated):
    takes, _, times_s = concert
    rows_s = [times_s[index] for index in annotated]
    numbers = np.concatenate([np.arange(1.0, len(row_s) + 1) for row_s in rows_s])
    found = align_score(movements, recording_of(*takes), Measures(tmp_path / "b.csv", np.concatenate(rows_s), numbers))

    assert found.bar_runs() == [(1, 10), (0, 8), (1, 9)]
    assert np.median(abs(found.bars["start"] - np.concatenate(times_s))) < 0.03


def test_a_movement_cut_from_a_concert_takes_its_rows_from_the_file_of_the_whole(movements, concert, tmp_path):
    takes, starts_s, times_s = concert
    time_s = np.concatenate(times_s) - starts_s[1]
    measures = Measures(tmp_path / "b.csv", time_s, np.arange(1.0, len(time_s) + 1))
    assert align_score(movements, recording_of(takes[1]), measures).bar_runs() == [(0, 8)]


def test_a_movement_with_rows_that_do_not_fit_is_refused(movements, concert, tmp_path):
    takes, _, times_s = concert
    wrong_s = np.linspace(times_s[2][0], times_s[2][-1], 20)
    measures = Measures(tmp_path / "b.csv", np.r_[times_s[0], wrong_s], np.r_[1.0:11, 1:21])
    with pytest.raises(AlignmentError, match=r"b\.csv"):
        align_score(movements, recording_of(*takes), measures)


def test_another_piece_is_refused(movements, other_music):
    with pytest.raises(AlignmentError, match=r"1\.krn \(and 3 more\)"):
        align_score(movements, recording_of(other_music))


def test_leaving_movements_out_gives_the_score_of_the_others(movements):
    fewer, wanted = read_score(movements).only([1, 3]), read_score(movements[1::2])
    assert (fewer.route, fewer.repeats, fewer.movements) == (wanted.route, wanted.repeats, wanted.movements)
    assert fewer.play(fewer.route).notes.tobytes() == wanted.play(wanted.route).notes.tobytes()


def test_movements_may_come_in_another_order_and_again_as_an_encore(movements):
    takes = [perform(movements[index], movements[index].bar_order("none")) for index in (3, 1, 0, 3)]

    assert align_score(movements, recording_of(*takes, noise(20))).bar_runs() == [(1, 9), (0, 8), (1, 10), (1, 9)]
