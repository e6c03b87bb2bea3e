"""Chord labels in Harte's syntax. The bass may be an interval (`C:7/3`) or, as in SWD and BPSD, a note (`C:7/E`)."""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from scoreaudio.errors import TableError

_NATURALS = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_DEGREES = tuple(_NATURALS.values())
_USUAL_DEGREES = ("1", "b2", "2", "b3", "3", "4", "b5", "5", "b6", "6", "b7", "7")
_USUAL_NOTES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_SHORTHANDS = {
    "": "",  # before a list of intervals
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
_NOTE = r"[A-G](?:#+|b*)"
_INTERVAL = r"(?:#+|b*)(?:1[0-3]|[1-9])"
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
    if not (parts := _parts(label)):
        return None
    root, bass = pitch_class(parts.root), parts.bass or "1"
    return Chord(
        root, frozenset(parts.degrees), pitch_class(bass) if bass[0].isupper() else (root + _semitones(bass)) % 12
    )


@cache
def harte_label(label: str) -> str:
    """`label` as JAMS and mir_eval want it, with the bass as an interval.

    The datasets' note names are enharmonic, so a bass gets the chord's own degree: `C:min/D#` is `C:min/b3`.
    """
    if not (parts := _parts(label)):
        return "X" if label.strip().upper() == "X" else "N"
    bass = parts.bass
    if bass[:1].isupper():
        semitones = (pitch_class(bass) - pitch_class(parts.root)) % 12
        bass = parts.degrees.get(semitones, _USUAL_DEGREES[semitones])
    return f"{parts.root}:{parts.quality}" + (f"/{bass}" if bass else "")


def pitch_class(note: str) -> int:
    """Of a name such as `Eb`, with C = 0."""
    return (_NATURALS[note[0]] + _accidentals(note)) % 12


def transposed(label: str, semitones: int) -> str:
    """A chord or key with its root, and a bass that is a note, moved. Other text stays as it is."""
    return re.sub(rf"(?:^|(?<=/)){_NOTE}", lambda note: _USUAL_NOTES[(pitch_class(note[0]) + semitones) % 12], label)


class _Parts(NamedTuple):
    root: str
    quality: str  # the shorthand and the intervals in brackets
    degrees: dict[int, str]  # of the chord's notes, by their semitones above the root
    bass: str  # a note, an interval or nothing


def _parts(label: str) -> _Parts | None:
    text = "".join(label.split())
    if text.upper() in ("", "N", "X", "NONE"):
        return None
    match = _LABEL.fullmatch(text)
    shorthand = match and (match["shorthand"] or ("" if match["added"] else "maj")).lower()
    if not match or shorthand not in _SHORTHANDS:
        raise TableError(f"{label!r} is not a chord in Harte's syntax, such as C:maj, F#:min7/A or G:(3,5,b7,b9)")
    intervals = [item for item in f"1,{_SHORTHANDS[shorthand]},{match['added'] or ''}".split(",") if item]
    omitted = {_semitones(item[1:]) for item in intervals if item[0] == "*"}
    degrees = {_semitones(item): item for item in reversed(intervals) if item[0] != "*"}
    quality = shorthand.replace("none", "1") + (f"({match['added']})" if match["added"] else "")
    return _Parts(match["root"], quality, {key: degrees[key] for key in degrees.keys() - omitted}, match["bass"] or "")


def _accidentals(text: str) -> int:
    return text.count("#") - text.count("b")


def _semitones(interval: str) -> int:
    return (_DEGREES[(int(interval.lstrip("#b")) - 1) % 7] + _accidentals(interval)) % 12
