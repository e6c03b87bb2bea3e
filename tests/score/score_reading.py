"""Reading a small MusicXML or kern text, and comparing its notes with the right ones."""

import numpy as np
from score_cases import right_notes

from scoreaudio.score.formats import read_notation


def score_of(text):
    return read_notation(text.encode(), is_kern=not text.startswith("<")).to_score("small score")


def assert_notes(text, right):
    """`right` is written as in `score_cases`."""
    score = score_of(text)
    found = score.play(score.bar_order()).notes[["start", "pitch", "end"]].tolist()
    assert sorted(np.round(found, 5).tolist()) == np.round(right_notes(right), 5).tolist()
