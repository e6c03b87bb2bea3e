"""A printed note, and repairs that all printed formats need."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto


class Harmonic(Enum):
    """What a note head of a string harmonic shows."""

    STOPPED = auto()
    TOUCHED = auto()  # printed as a diamond
    SOUNDING = auto()


@dataclass(slots=True, eq=False)
class Note:
    bar: int
    onset: float  # in quarters; readers count from the bar's start, `Notation.to_score` from the beginning
    length: float  # in quarters; 0 for a grace note
    pitch: int  # as it sounds
    part: int
    voice: int  # unique in the score
    tie_start: bool = False
    tie_stop: bool = False
    in_chord: bool = False  # sounds with the note before it, which matters for grace notes
    hidden: bool = False
    trill_semitones: int = 0
    shares_trill: bool = False  # the sign stands over its whole chord, of which only the top note is trilled
    stroke_quarters: float = 0  # the length of one stroke of a tremolo
    alternation: int = 0  # 1 and 2 for the halves of a tremolo between two notes, which each last half of it
    harmonic: Harmonic | None = None
    passes: tuple[int, ...] = ()  # if it sounds only on some passes through its bar, counted from 1
    flags: int = 0

    def moved_to(self, bar: int, quarters_later: float = 0) -> "Note":
        """A copy, for the signs that repeat a bar or a beat."""
        return replace(self, bar=bar, onset=self.onset + quarters_later)


def is_ossia(part_name: str) -> bool:
    """Programs with no type of staff for an ossia leave editors to add a part of that name."""
    return bool(re.match(r"\W*ossia\b", part_name, re.IGNORECASE))


def merge_hidden_doubles(notes: list[Note]) -> list[Note]:
    """Leave out hidden notes that double a printed one: they are there to carry a tie, a beam or a slur."""
    if not any(note.hidden for note in notes):
        return notes
    printed = {(note.part, note.pitch, note.onset): note for note in notes if note.length and not note.hidden}
    kept = []
    for note in notes:
        twin = printed.get((note.part, note.pitch, note.onset)) if note.hidden and note.length else None
        if twin and twin.passes in ((), note.passes):
            twin.length = max(twin.length, note.length)
            twin.tie_start |= note.tie_start
            twin.tie_stop |= note.tie_stop
        else:
            kept.append(note)
    return kept


def close_open_ties(notes: list[Note], jump_quarters: set[float]) -> None:
    """A tie whose end is not marked still reaches the next note of its voice, if that has the same pitch."""

    def key(group: int, note: Note, quarters: float) -> tuple[int, int, float]:
        return group, note.pitch, round(quarters, 3)

    closed = {key(note.part, note, note.onset) for note in notes if note.tie_stop}
    loose = {
        key(note.voice, note, note.onset + note.length)
        for note in notes
        if note.tie_start and key(note.part, note, note.onset + note.length) not in closed
    }
    for note in notes if loose else ():
        if note.length and note.onset not in jump_quarters and key(note.voice, note, note.onset) in loose:
            note.tie_stop = True
