"""Chord labels in Harte's syntax. The bass may be an interval (`C:7/3`) or, as in SWD and BPSD, a note (`C:7/E`)."""

import re
from dataclasses import dataclass
from functools import cache

from scoreaudio.errors import TableError

_NATURALS = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_DEGREES = tuple(_NATURALS.values())
_SHORTHANDS = {
    "1": "",
    "none": "",  # BPSD writes this where it has no simpler name
    "5": "5",
    "maj": "3,5",
    "min": "b3,5",
    "dim": "b3,b5",
    "aug": "3,#5",
    "sus2": "2,5",
    "sus4": "4,5",
    "maj6": "3,5,6",
    "min6": "b3,5,6",
    "7": "3,5,b7",
    "maj7": "3,5,7",
    "min7": "b3,5,b7",
    "minmaj7": "b3,5,7",
    "hdim7": "b3,b5,b7",
    "dim7": "b3,b5,bb7",
    "aug7": "3,#5,b7",
    "9": "3,5,b7,9",
    "maj9": "3,5,7,9",
    "min9": "b3,5,b7,9",
    "11": "3,5,b7,9,11",
    "maj11": "3,5,7,9,11",
    "min11": "b3,5,b7,9,11",
    "13": "3,5,b7,9,11,13",
    "maj13": "3,5,7,9,11,13",
    "min13": "b3,5,b7,9,11,13",
}
_NOTE = r"[A-G][#b]*"
_INTERVAL = r"[#b]*(?:1[0-3]|[1-9])"
_LABEL = re.compile(
    rf"(?P<root>{_NOTE})(?::(?P<shorthand>\w+)?)?(?:\((?P<added>\*?{_INTERVAL}(?:,\*?{_INTERVAL})*)\))?"
    rf"(?:/(?P<bass>{_NOTE}|{_INTERVAL}))?"
)


@dataclass(frozen=True)
class Chord:
    root: int  # pitch class, C = 0
    semitones: frozenset[int]  # above the root, within an octave
    bass: int  # pitch class

    @property
    def pitch_classes(self) -> list[int]:
        return sorted({(self.root + semitones) % 12 for semitones in self.semitones} | {self.bass})


@cache
def parse_chord(label: str) -> Chord | None:
    """The chord that `label` names, or None for no chord (`N`) and an unknown one (`X`)."""
    text = "".join(label.split())
    if text.upper() in ("", "N", "X", "NONE"):
        return None
    match = _LABEL.fullmatch(text)
    shorthand = match and (match["shorthand"] or ("1" if match["added"] else "maj")).lower()
    if not match or shorthand not in _SHORTHANDS:
        raise TableError(f"{label!r} is not a chord in Harte's syntax, such as C:maj, F#:min7/A or G:(3,5,b7,b9)")
    intervals = [item for item in f"1,{_SHORTHANDS[shorthand]},{match['added'] or ''}".split(",") if item]
    omitted = {_semitones(item[1:]) for item in intervals if item[0] == "*"}
    semitones = {_semitones(item) for item in intervals if item[0] != "*"} - omitted
    root, bass = _pitch_class(match["root"]), match["bass"] or "1"
    return Chord(
        root, frozenset(semitones), _pitch_class(bass) if bass[0].isupper() else (root + _semitones(bass)) % 12
    )


def _accidentals(text: str) -> int:
    return text.count("#") - text.count("b")


def _pitch_class(note: str) -> int:
    return (_NATURALS[note[0]] + _accidentals(note)) % 12


def _semitones(interval: str) -> int:
    return (_DEGREES[(int(interval.lstrip("#b")) - 1) % 7] + _accidentals(interval)) % 12
