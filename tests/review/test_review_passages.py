import numpy as np
import pytest

from scoreaudio.alignment.result import Alignment
from scoreaudio.records import BAR, NOTE, SPAN
from scoreaudio.review.doubts import acceptance_of
from scoreaudio.review.passages import tempo_curve


def labels(bars, masked=()):
    return Alignment(np.zeros(0, NOTE), np.array([(*bar, 1) for bar in bars], BAR), np.array(list(masked), SPAN))


def test_the_halves_of_a_split_bar_are_no_peaks_of_tempo():
    played = [(1, 1), (2, 1), (3, 1), (4, 1), (1, 2), (2, 2), (3, 2), (4, 2), (4, 1), (5, 1), (6, 1)]
    edges_s = np.cumsum([0] + [1 if measure == 4 else 2 for measure, _ in played])
    _, bars_per_minute = tempo_curve(labels([(*edges_s[at : at + 2], *bar) for at, bar in enumerate(played)]))
    assert bars_per_minute.tolist() == [30] * 5
    assert len(tempo_curve(labels([]))[0]) == 0


@pytest.mark.parametrize(
    ("start_s", "end_s", "rows"),
    [
        (0, 2, ["keep;0;2;;"]),
        (1.99, 8.01, ["exclude;2.0;8.0;;"]),
        (0, 14, ["keep;0;2.0;;", "exclude;2.0;8.0;;", "keep;8.0;14;;"]),  # the pause at 10 s was never masked
    ],
)
def test_what_accepting_a_passage_saves(start_s, end_s, rows):
    alignment = labels([(0, 2, 1, 1), (8, 10, 2, 1), (12, 14, 3, 1)], [(1, 9, "not in the score")])
    assert list(map(str, acceptance_of(alignment, start_s, end_s))) == rows
