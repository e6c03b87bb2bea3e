import numpy as np
import pytest
from made_up import later, perform, recording_of, share_found

from scoreaudio.alignment import find_offset_s, refine_notes
from scoreaudio.errors import AlignmentError


def test_rough_notes_move_onto_the_sound_and_keep_their_fields(truth):
    rough = truth.copy()
    for edge in ("start", "end"):
        rough[edge] += 0.2 * np.sin(rough[edge] / 2)
    refined = refine_notes(rough, recording_of(truth))

    assert share_found(truth, rough) < 0.4
    assert share_found(truth, refined.notes) > 0.97
    assert sorted(refined.notes["measure"]) == sorted(truth["measure"])


def test_notes_of_another_piece_are_not_refined(truth, other_music):
    with pytest.raises(AlignmentError, match=r"take\.wav"):
        refine_notes(other_music, recording_of(truth))


@pytest.mark.parametrize("offset_s", [3.217, 0.0, -1.84])
def test_the_offset_of_another_copy_is_found(truth, offset_s):
    assert find_offset_s(truth, recording_of(later(truth, offset_s))) == pytest.approx(offset_s, abs=0.01)


def test_a_copy_with_a_gap_and_another_performance_are_refused(score, truth):
    with_gap = np.r_[truth[truth["measure"] < 7], later(truth[truth["measure"] >= 7], 2)]
    for notes in (with_gap, perform(score, seed=5)):
        with pytest.raises(AlignmentError, match="no single shift"):
            find_offset_s(truth, recording_of(notes))
