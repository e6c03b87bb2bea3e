"""A recording of some of a score's movements."""

import numpy as np
import pytest
from made_up import bar_starts_s, perform, recording_of, share_found, silence, write_score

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


def test_another_piece_is_refused(movements, other_music):
    with pytest.raises(AlignmentError, match=r"1\.krn \(and 3 more\)"):
        align_score(movements, recording_of(other_music))


def test_leaving_movements_out_gives_the_score_of_the_others(movements):
    fewer, wanted = read_score(movements).only([1, 3]), read_score(movements[1::2])
    assert (fewer.route, fewer.repeats, fewer.movements) == (wanted.route, wanted.repeats, wanted.movements)
    assert fewer.play(fewer.route).notes.tobytes() == wanted.play(wanted.route).notes.tobytes()
