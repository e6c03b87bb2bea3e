"""NoteWorthy Composer's text format, with music21's ties, endings, bar rests and tempos put right."""

import re
from collections.abc import Iterator

from music21 import chord, expressions, note, pitch, spanner, stream, tempo, tie
from music21.noteworthy.translate import NoteworthyTranslator

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.model import Score
from scoreaudio.score.streams.parsing import check_metre, read_with

_UNSUPPORTED = {
    "a chord with two lengths": r"\|(Rest)?Chord\|.*\|Dur2:",
    "a rest of several bars": r"\|RestMultiBar",
    "a muted note": r"\|(Note|Chord)\|.*\|Opts:[^|]*Muted",
    "a change of transposition": r"\|Instrument\|.*Trans:-?[1-9]",
    "a local repeat of more than two passes": r"\|Bar\|.*Repeat:(?!2\b)",
    "a default ending": r"\|Ending\|Endings:D",
}
_BEAT_QUARTERS = {"Eighth": 0.5, "Quarter": 1, "Half": 2}
_FLOW_WORDS = {"ToCoda": "To Coda", "DaCapo": "D.C.", "DalSegno": "D.S."}


def read_noteworthy(text: str) -> Score:
    return read_with(_parse, text, "NoteWorthy")


def _parse(text: str) -> stream.Score:
    if "|AddStaff" not in text:
        raise Unreadable("not a NoteWorthy text file (it has no |AddStaff)")
    score = _Translator().parseList(list(_heard_lines(text)))
    for part in score.parts:
        part.atSoundingPitch = False
        for measure in list(part.getElementsByClass(stream.Measure)):
            measure.number = 0  # music21 counts the first two alike; unnumbered bars are counted later
            if not measure.recurse().notesAndRests:  # before a staff's first bar line, or after its last
                for element in measure.elements:
                    part.insert(measure.offset, element)
                part.remove(measure)
    return score


def _heard_lines(text: str) -> Iterator[str]:
    for staff in re.split(r"^(?=\|AddStaff)", text, flags=re.MULTILINE)[1:]:
        if re.search(r"^\|StaffProperties.*\|(Muted:Y|Channel:10\b)", staff, re.MULTILINE):
            continue
        bar = 1
        for line in staff.splitlines():
            for name, pattern in _UNSUPPORTED.items():
                if re.match(pattern, line):
                    raise Unreadable(f"bar {bar}: {name} is not supported in NoteWorthy files")
            bar += line.startswith("|Bar")
            if not line.startswith(("|Lyric", "|Text", "|Dynamic")):
                yield line.replace('"', "")


class _Translator(NoteworthyTranslator):
    def __init__(self) -> None:
        super().__init__()
        self.tied: dict[int, pitch.Pitch] = {}  # by place on the staff
        self.bar_quarters = 4.0

    def setTieFromPitchInfo(self, whole: note.Note | chord.Chord, places: str) -> None:
        heads = whole.notes if isinstance(whole, chord.Chord) else [whole]
        for head, text in zip(heads, places.split(","), strict=True):
            before = self.tied.pop(place := int(re.findall(r"-?\d+", text)[0]), None)
            if before:
                head.pitch, head.tie = before, tie.Tie("stop")  # an accidental is tied over the bar line
            if "^" in text and head.isNote:
                self.tied[place], head.tie = head.pitch, tie.Tie("continue" if before else "start")

    def createStaff(self, attributes: dict[str, str]) -> None:
        super().createStaff(attributes)
        self.currentClef, self.bar_quarters = "TREBLE", 4.0
        self.tied.clear()

    def createTimeSignature(self, attributes: dict[str, str]) -> None:
        check_metre(attributes["Signature"])
        super().createTimeSignature(attributes)
        self.bar_quarters = self.currentMeasure.getElementsByClass("TimeSignature").last().barDuration.quarterLength

    def translateRest(self, attributes: dict[str, str]) -> None:
        if attributes["Dur"] == "Whole" and not self.currentMeasure.highestTime and self.bar_quarters < 8:
            self.currentMeasure.append(note.Rest(quarterLength=self.bar_quarters))
        else:
            super().translateRest(attributes)

    def createEnding(self, attributes: dict[str, str]) -> None:
        passes = [int(number) for number in re.findall(r"\d", attributes["Endings"])]
        self.currentMeasure.append(spanner.RepeatBracket(self.currentMeasure, number=passes))

    def createTempo(self, attributes: dict[str, str]) -> None:
        beat, *dotted = attributes.get("Base", "Quarter").split()
        rate = int(attributes["Tempo"]) * _BEAT_QUARTERS[beat] * (1.5 if dotted else 1)
        self.currentMeasure.append(tempo.MetronomeMark(number=rate))

    def createOtherRepetitions(self, attributes: dict[str, str]) -> None:
        style = attributes["Style"]
        words = _FLOW_WORDS.get(style) or re.sub(r"^D([CS])al", r"D.\1. al ", style)
        self.currentMeasure.append(expressions.TextExpression(words))
