"""Chord recognition as in section 5 of the paper. See docs/chords.md."""

from scoreaudio.harmony.commands import chords
from scoreaudio.harmony.dataset import has_chords
from scoreaudio.harmony.evaluation import ChordTable
from scoreaudio.harmony.labelling import lab_text

__all__ = ["ChordTable", "chords", "has_chords", "lab_text"]
