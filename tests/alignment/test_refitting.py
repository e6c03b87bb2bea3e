import numpy as np
import pytest
from made_up import recording_of, share_found

from scoreaudio.alignment import refine_notes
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
