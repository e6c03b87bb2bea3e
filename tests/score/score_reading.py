"""Reading a small MusicXML or kern text, and comparing its notes with the right ones."""

import numpy as np
from score_cases import right_notes

from scoreaudio.score.formats import read_xml
from scoreaudio.score.kern import read_kern


def score_of(text):
    return (read_xml if text.startswith("<") else read_kern)(text).to_score("small score")


def assert_notes(text, right):
    """`right` is written as in `score_cases`."""
    score = score_of(text)
    found = score.play(score.bar_order()).notes[["start", "pitch", "end"]].tolist()
    assert sorted(np.round(found, 5).tolist()) == np.round(right_notes(right), 5).tolist()
