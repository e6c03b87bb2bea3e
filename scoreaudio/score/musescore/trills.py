"""How far above its note a trill reaches."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import unsupported
from scoreaudio.score.spelling import Accidentals, midi_pitch

_SIGNS = ("trill", "ornamentTrill")
_ALTERS = {"flat2": -2, "doubleflat": -2, "flat": -1, "natural": 0, "sharp": 1, "sharp2": 2, "doublesharp": 2}
_STEPS = {"unison": 0, "second": 2, "third": 4, "fourth": 5, "fifth": 7, "sixth": 9, "seventh": 11, "octave": 12}
_QUALITIES = {"auto": 0, "major": 0, "perfect": 0, "minor": -1, "augmented": 1, "diminished": -2}


class Spelling(NamedTuple):
    letter: str
    octave: int
    alter: int

    @classmethod
    def of(cls, pitch: int, tpc: int) -> "Spelling":
        """`tpc` is the place on the line of fifths, where C is 14. Another pitch's `tpc` gives the nearest octave."""
        letter, alter = "FCGDAEB"[(tpc + 1) % 7], (tpc + 1) // 7 - 2
        return cls(letter, round((pitch - midi_pitch(letter, 0, alter)) / 12), alter)


def trill_sign(chord: Element) -> Element | None:
    signs = (child for child in chord if child.tag in ("Articulation", "Ornament"))
    return next((sign for sign in signs if sign.findtext("subtype") in _SIGNS), None)


def trill_semitones(trill: Element, note: Spelling, fifths: int, earlier_in_bar: Iterable[Spelling]) -> int:
    """The interval that the sign or line states, or else the one that its accidental, the bar and the key give."""
    interval = trill.findtext(".//intervalAbove", "second,auto")
    if interval != "second,auto":
        step, _, quality = interval.partition(",")
        if step not in _STEPS or quality not in _QUALITIES:
            raise unsupported(f"a trill's <intervalAbove> of {interval[:20]!r}")
        is_perfect = step in ("unison", "fourth", "fifth", "octave")
        return _STEPS[step] + _QUALITIES[quality] + (is_perfect and quality == "diminished")
    accidentals = Accidentals(fifths)
    accidentals.in_bar = {(letter, octave): alter for letter, octave, alter in earlier_in_bar}
    printed = trill.findtext("Accidental/subtype", "").lower().removeprefix("accidental").replace(" ", "")
    return accidentals.trill_semitones(*note, _ALTERS.get(printed))
