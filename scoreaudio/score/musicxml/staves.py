"""What the attributes of a MusicXML part say about its staves: whether they are heard, and at which pitch."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import first_number
from scoreaudio.score.musicxml.values import integer
from scoreaudio.score.printed_notes import is_ossia
from scoreaudio.score.spelling import Accidentals

_ALTERNATIVES = ("ossia", "editorial", "alternate", "cue")  # staves that replace or show again what another one plays


class _Transposition(NamedTuple):
    semitones: int
    octaves: int
    doubling_semitones: int


class Staves:
    """Staves go by their number as it is written. What has no number (None) holds for all."""

    def __init__(self, part_name: str, from_sibelius: bool) -> None:
        self.from_sibelius = from_sibelius
        self.usual_type = "ossia" if is_ossia(part_name) else "regular"
        self.types: dict[str, str] = {}
        self.transpositions: dict[str | None, _Transposition] = {}
        self.clefs: dict[str, tuple[str | None, int]] = {}  # sign and octaves
        self.fifths = 0
        self.in_bar: dict[str, Accidentals] = {}
        self.repeated_bars: dict[str | None, int] = {}  # in a run of "repeat the bar" signs, how far back they refer
        self.bare_signs: dict[str | None, tuple[str, int]] = {}  # slashes with no note under them yet, and their bar
        self._shifts: dict[str, tuple[int, ...]] = {}

    def read(self, attributes: Element, measure: int) -> None:
        self._shifts.clear()
        for element in attributes:
            staff = element.get("number")
            if element.tag == "transpose":
                if staff is None:
                    self.transpositions.clear()
                double = element.find("double")
                doubling = 0 if double is None else 12 if double.get("above") == "yes" else -12
                self.transpositions[staff] = _Transposition(
                    _whole(element, "chromatic"), _whole(element, "octave-change"), doubling
                )
            elif element.tag == "clef":
                self.clefs[staff or "1"] = element.findtext("sign"), _whole(element, "clef-octave-change")
            elif element.tag == "key":
                self.fifths = _whole(element, "fifths")
                self.in_bar.clear()
            elif element.tag == "staff-details" and (kind := element.findtext("staff-type")):
                self.types[staff or "1"] = kind.strip()
            elif element.tag == "measure-style":
                for sign in element:
                    self._style(sign, staff, measure)

    def _style(self, sign: Element, staff: str | None, measure: int) -> None:
        starts = sign.get("type") == "start"
        if sign.tag == "measure-repeat":
            if staff is None:
                self.repeated_bars.clear()
            self.repeated_bars[staff] = int(first_number(sign.text) or 1) if starts else 0
        elif sign.tag in ("beat-repeat", "slash"):
            if staff in self.bare_signs:
                self.check_written_out()
            if starts and self.shifts(staff or "1"):
                self.bare_signs[staff] = sign.tag, measure

    def note_written(self, staff: str) -> None:
        self.bare_signs.pop(staff, None)
        self.bare_signs.pop(None, None)

    def check_written_out(self) -> None:
        """Slashes only change the print: the notes that they stand for must be in the file too."""
        for tag, measure in self.bare_signs.values():
            raise ValueError(f"the notes that the <{tag}> in bar {measure} stands for are not written out")

    def accidentals(self, staff: str) -> Accidentals:
        return self.in_bar.get(staff) or self.in_bar.setdefault(staff, Accidentals(self.fifths))

    def is_alternative(self, staff: str) -> bool:
        return self.types.get(staff, self.usual_type) in _ALTERNATIVES

    def shifts(self, staff: str) -> tuple[int, ...]:
        """Semitones from a written note to each that sounds: none if the staff is not heard, two if it is doubled."""
        if staff not in self._shifts:
            semitones, octaves, doubling = self.transpositions.get(staff) or self.transpositions.get(None) or (0, 0, 0)
            sign, clef_octaves = self.clefs.get(staff, (None, 0))
            doubles_a_staff = sign == "TAB" and any(
                other != "TAB" and not self.is_alternative(beside) for beside, (other, _) in self.clefs.items()
            )
            # Pitches under an octave clef are stored as they sound. Sibelius gives that octave a second time.
            given_twice = self.from_sibelius and octaves == clef_octaves and not semitones
            shift = semitones + 12 * (0 if given_twice else octaves)
            silent = sign == "percussion" or doubles_a_staff or self.is_alternative(staff)
            self._shifts[staff] = () if silent else (shift, shift + doubling) if doubling else (shift,)
        return self._shifts[staff]


def _whole(parent: Element, name: str) -> int:
    return integer(parent.findtext(name) or "0", name)
