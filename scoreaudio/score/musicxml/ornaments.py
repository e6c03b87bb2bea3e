"""The trills and tremolos of a MusicXML part."""

from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import dotted, first_number
from scoreaudio.score.musicxml.values import printed_alter, printed_value
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.printed_notes import Note

_TRILL_STEPS = {"half": 1, "whole": 2}


class _Trill(NamedTuple):
    voice: int
    sign: Element  # the <ornaments> that hold its <trill-mark>
    later_notes: list[Note]  # that only its wavy line trills


class Trills:
    """A sign on a chord's first note stands for the chord, and a wavy line carries it on through its voice."""

    def __init__(self, from_musescore: bool) -> None:
        self.covers_last_note = from_musescore  # other programs often end a line on the note that it leads to
        self.lines: dict[str, _Trill] = {}  # those that are open, by number
        self.of_chord: _Trill | None = None
        self.by_line = False  # whether this chord has no sign of its own
        self.chord: list[Note] = []  # those of its notes that share the trill

    def read(self, note: Note, ornaments: list[Element], step_semitones: Callable[[int | None], int]) -> None:
        """`step_semitones` gives the way to the note above, from the trill's accidental if it has one."""
        own = next((_Trill(note.voice, sign, []) for sign in ornaments if sign.find("trill-mark") is not None), None)
        if not note.in_chord:
            self.chord, self.by_line = [], not own
            self.of_chord = own or next((line for line in self.lines.values() if line.voice == note.voice), None)
        elif own:  # so the signs of this chord are for single notes
            for other in self.chord if self.by_line else self.chord[1:]:
                other.trill_semitones, other.shares_trill = 0, False
            self.chord, self.of_chord = [], None
        for wavy in (wavy for sign in ornaments for wavy in sign.iterfind("wavy-line")):
            self._follow(wavy, own)
        if trill := own or self.of_chord:
            stated = _TRILL_STEPS.get(next(trill.sign.iter("trill-mark")).get("trill-step", ""))
            note.trill_semitones = stated or step_semitones(printed_alter(trill.sign.findtext("accidental-mark")))
            note.shares_trill = trill is self.of_chord
            if note.shares_trill:
                self.chord.append(note)
            if self.by_line and not own:
                trill.later_notes.append(note)

    def drop_open_lines(self) -> None:
        for number in list(self.lines):
            self._drop(number)

    def _follow(self, wavy: Element, own: _Trill | None) -> None:
        number = wavy.get("number", "1")
        if wavy.get("type") == "start":
            self._drop(number)
            if own:
                self.lines[number] = own
        elif wavy.get("type") == "stop":
            ended = self.lines.pop(number, None)
            if ended is self.of_chord and self.by_line and not self.covers_last_note:
                self.of_chord = None

    def _drop(self, number: str) -> None:
        """Nobody knows how far a line reaches that never stops."""
        if line := self.lines.pop(number, None):
            for note in line.later_notes:
                note.trill_semitones = 0


def read_tremolo(note: Note, element: Element, tremolo: Element | None) -> None:
    if tremolo is None or tremolo.get("type") == "unmeasured":
        return
    note.alternation = {"start": 1, "stop": 2}.get(tremolo.get("type", ""), 0)
    value, dots = printed_value(element)
    slashes = first_number(tremolo.text)
    # Tuplets shorten the strokes too. Each half of an alternation is printed with the length of both.
    printed = dotted(value, dots) if value else 0
    squeeze = min(1, note.length * (2 if note.alternation else 1) / printed) if printed else 1
    note.stroke_quarters = squeeze * stroke_quarters(value or note.length, 3 if slashes is None else int(slashes))
