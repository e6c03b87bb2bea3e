"""MuseData of stage 2, with all parts in one file. Records that music21 would misread are rewritten first."""

import re
from collections.abc import Iterator

from music21 import musedata, stream, tie
from music21.musedata.translate import museDataWorkToStreamScore

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.model import Score
from scoreaudio.score.signs import sign_in_words
from scoreaudio.score.streams.parsing import check_metre, read_with

_NOTE = re.compile(r" ?[A-G](##|ff|#|f|)\d")
_GRACE = re.compile(r"g( ?[A-G][#f]*\d)")
_DOUBLE_ACCIDENTALS = {"##": "x", "ff": "&"}
_DURATION, _TIE, _ACCIDENTAL = slice(5, 8), slice(8, 9), 18  # columns


def read_musedata(text: str) -> Score:
    return read_with(_parse, text, "MuseData")


def _parse(text: str) -> stream.Score:
    if not re.search(r"^\$.*Q:", text, re.MULTILINE):
        raise Unreadable("not MuseData of stage 2 (it has no $ record with Q:)")
    work = musedata.MuseDataWork()
    for part in re.split(r"^/END.*\n(?:/eof.*\n?)?", text.replace("\r\n", "\n") + "\n", flags=re.MULTILINE):
        if opening := re.search(r"^\$.*\n", part, re.MULTILINE):
            check_metre(opening[0])
            music = re.split(r"^/FINE", part[opening.end() :], flags=re.MULTILINE)[0]
            work.addString(part[: opening.end()] + "\n".join(_mended(music, opening[0])) + "\n/END\n")
    score = museDataWorkToStreamScore(work)
    # music21 ends a tie at the next record, even in another voice. The shared model finds the true end.
    for each in score.recurse().notes:
        each.tie = tie.Tie("start") if each.tie and each.tie.type != "stop" else None
    for part in score.parts:  # an upbeat has no number in the file, and music21 calls it 1
        first, *others = part.getElementsByClass(stream.Measure)
        if others and first.number == others[0].number:
            first.number -= 1
    return score


def _mended(music: str, opening: str) -> Iterator[str]:
    measure, now, chord_tie = "1", 0, ""
    for line in re.sub(r"^&.*?^&.*?$", "", music, flags=re.MULTILINE | re.DOTALL).split("\n"):
        if grace := _GRACE.match(line):
            line = f"{grace[1]:5}  0"
        elif line.startswith(("irest", "irst")):
            line = f"rest {line[_DURATION]}"

        fault = None
        if note := _NOTE.match(line):
            if sign := _DOUBLE_ACCIDENTALS.get(note[1]):  # music21 knows them only where they are printed
                line = f"{line[:_ACCIDENTAL]:{_ACCIDENTAL}}{sign}{line[_ACCIDENTAL + 1 :]}"
            if line[0] != " ":
                now, chord_tie = now + int(line[_DURATION]), line[_TIE].strip()
            elif line[_TIE].strip() != chord_tie:
                fault = "a tie in part of a chord"
        elif line.startswith("rest"):
            now += int(line[_DURATION])
        elif line.startswith("back"):
            now -= int(line[_DURATION])
            line += f"\nrest {now:3}" * (now > 0)  # music21 always goes back to the bar line
        elif line.startswith("m"):
            measure, now = line[8:12].strip() or measure, 0
            fault = "an ending" if "-end" in line else "a segno" if "A" in line[16:] else None
        elif line.startswith("$") and (changed := _attributes(line) - _attributes(opening)):
            fault = f"a change to {min(changed)}"
        elif line.startswith("*") and (sign_in_words(line[24:]) or "A" in line[16:18]):
            fault = "a D.C., D.S. or one of their marks"
        if fault:
            raise Unreadable(f"bar {measure}: {fault} is not supported in MuseData")
        yield line


def _attributes(record: str) -> set[str]:
    """Divisions, metre and transposition."""
    return set(re.findall(r"\b[QTX]:[-\d/]+", record))
