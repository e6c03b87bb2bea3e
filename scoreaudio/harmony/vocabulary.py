"""The paper's three chord vocabularies, and the rule that simplifies any chord to one of their members."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoreaudio.annotations.harte import Chord
from scoreaudio.labels import PITCH_CLASS_NAMES

UNSCORED = -1
QUALITIES = {
    "maj": (0, 4, 7),
    "min": (0, 3, 7),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "min7": (0, 3, 7, 10),
    "hdim7": (0, 3, 6, 10),
    "dim7": (0, 3, 6, 9),
}
# Symmetric chords repeat their pitch classes after this many semitones, and count once.
_ROOT_COUNTS = {"aug": 4, "dim7": 3}
_SEVENTH_CHORDS = {"maj": {10: "7", 11: "maj7"}, "min": {10: "min7"}, "dim": {10: "hdim7", 9: "dim7"}, "aug": {}}


@dataclass(frozen=True)
class Vocabulary:
    name: str
    qualities: tuple[str, ...]

    @cached_property
    def chords(self) -> list[tuple[str, int]]:
        """(quality, root) of each state of the HMM."""
        return [(quality, root) for quality in self.qualities for root in range(_ROOT_COUNTS.get(quality, 12))]

    @cached_property
    def labels(self) -> list[str]:
        return [f"{PITCH_CLASS_NAMES[root]}:{quality}" for quality, root in self.chords]

    @cached_property
    def templates(self) -> np.ndarray:
        """(states, 12), 1 at each chord's pitch classes."""
        return np.array([np.roll(np.isin(range(12), QUALITIES[quality]), root) for quality, root in self.chords], float)

    def state_of(self, chord: Chord | None) -> int:
        """The richest member that `chord` contains. `UNSCORED` for no chord, and for one without a third."""
        if chord is None:
            return UNSCORED
        for quality in _readings(chord.semitones):
            if quality in self.qualities:
                return self.chords.index((quality, chord.root % _ROOT_COUNTS.get(quality, 12)))
        return UNSCORED


def _readings(semitones: frozenset[int]) -> list[str]:
    """Ever simpler names for a chord: as a seventh chord, as a triad, by its third alone."""
    if not semitones & {3, 4}:
        return []
    mode, altered, altered_fifth = ("maj", "aug", 8) if 4 in semitones else ("min", "dim", 6)
    triad = altered if altered_fifth in semitones and 7 not in semitones else mode
    return [*(name for seventh, name in _SEVENTH_CHORDS[triad].items() if seventh in semitones), triad, mode]


VOCABULARIES = {
    "majmin": Vocabulary("MajMin", ("maj", "min")),
    "triads": Vocabulary("Triads", ("maj", "min", "dim", "aug")),
    "sevenths": Vocabulary("Sevenths", tuple(QUALITIES)),
}
