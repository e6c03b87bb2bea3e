"""Humdrum kern. Each stretch from `**kern` to `*-` is a movement.

Its notes are those that sound. Clefs, `*8va`, `*coll8ba`, `*ITr`, `*rscale`, `*rep` and the like only shape the print.
"""

import re
from dataclasses import replace

from scoreaudio.score.kern.sections import expansion_lists, named_endings
from scoreaudio.score.kern.spines import Spine, choose_strophes
from scoreaudio.score.kern.tokens import duration_quarters, read_chord
from scoreaudio.score.limits import Unreadable, check_limit
from scoreaudio.score.markup import first_number
from scoreaudio.score.notation import Notation
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import Mark, Sign, sign_in_words
from scoreaudio.score.timing import DEFAULT_QUARTERS_PER_MINUTE, SLACK_QUARTERS, Metre

_MAX_SPINES = 1000
_INSTRUMENTS = {
    "cbass": "double bass",
    "cemba": "harpsichord",
    "clar": "clarinet",
    "cor": "horn",
    "fagot": "bassoon",
    "flt": "flute",
    "soprn": "soprano",
    "tromb": "trombone",
    "tromp": "trumpet",
    "violn": "violin",
    "vox": "voice",
}


def read_kern(text: str) -> Notation:
    reader = _Reader()
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            reader.read_line(line.strip())
        except ValueError as error:
            raise Unreadable(f"line {line_number}: {error}") from None
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.notation = Notation()
        self.notation.add_bar("0")
        self.first_bar = self.first_note = self.first_sign = 0  # of this movement
        self.numbered = False  # whether any of its bar lines has had a number yet
        self.lists: dict[int, list[str]] = {}  # its expansion lists, by the bar at which they stand
        self.written_out = False  # whether its repeats have been expanded already
        self.strophes_begin = False
        self.spines: list[Spine] = []
        self.names: list[str] = []  # by staff
        self.voice_count = 0
        self.now = 0.0  # quarters into the bar
        self.metre = self.next_metre = Metre.of(4, 4)

    def read_line(self, line: str) -> None:
        if line.startswith("!"):
            for words in re.findall(r"(?:^|\t)!!?LO:TX[^\t]*?:t=([^\t:]*)", line):
                if sign := sign_in_words(words.replace("\\n", " ").replace("[segno]", "segno")):
                    self._sign(sign)
            return
        fields = [field.strip() for field in re.split("\t+", line)]
        if not line or (not self.spines and not line.startswith("**")):
            return
        if not self.spines:
            if any(" **" in field for field in fields):
                raise ValueError("spines must be separated by tabs, not spaces")
            if self.names:
                self._next_movement()
            self.spines = [self._new_spine() for _ in fields]
        if len(fields) != len(self.spines):
            raise ValueError(f"{len(fields)} fields, but {len(self.spines)} spines are open")
        if line.startswith("*"):
            if "*Tr" in line:
                self._check_transpositions(fields)
            self._interpretations(fields)
        elif "=" not in line:
            self._notes(fields)
        elif len(barred := {f[:1] == "=" for f, spine in zip(fields, self.spines, strict=True) if spine.is_kern}) > 1:
            raise ValueError("a bar line in only some **kern spines: parts with different bar lines are not supported")
        elif True in barred:
            self._bar_line([field for field in fields if field.startswith("=")])
        else:
            self._notes(fields)

    def finish(self) -> Notation:
        notation = self.notation
        if not self.names:
            raise Unreadable("no **kern spine")
        if self.spines and 0 < self.now < self.metre.bar_quarters - SLACK_QUARTERS:
            raise Unreadable("it is cut off: it ends inside a bar, without *-")
        self._end_movement()
        # The staves of one instrument are one part, so that ties can pass between them.
        notation.instruments = list(dict.fromkeys(self.names))
        parts = [notation.instruments.index(name) for name in self.names]
        for note in notation.notes:
            note.part = parts[note.part]
        return notation

    def _next_movement(self) -> None:
        notation = self.notation
        if self.now or len(notation.bars) - 1 > self.first_bar:
            self._end_movement()
            notation.add_bar("0")
            self.first_bar, self.first_note, self.first_sign = (
                len(notation.bars) - 1,
                len(notation.notes),
                len(notation.signs),
            )
            notation.movement_starts.add(self.first_bar)
            notation.tempos[self.first_bar, 0] = DEFAULT_QUARTERS_PER_MINUTE
        self.now, self.numbered, self.written_out, self.lists = 0.0, False, False, {}

    def _end_movement(self) -> None:
        notation = self.notation
        notation.bars[-1].filled_quarters = self.now
        if not self.now and len(notation.bars) > 1:
            notation.bars.pop()
        # What follows the last bar line belongs to the end of the last bar.
        last, end = len(notation.bars) - 1, notation.bars[-1].filled_quarters
        signs = [(*min((bar, place), (last, end)), sign) for bar, place, sign in notation.signs[self.first_sign :]]
        notation.notes[self.first_note :] = [
            note if note.bar <= last else note.moved_to(last, end) for note in notation.notes[self.first_note :]
        ]
        notation.tempos = {place: rate for place, rate in notation.tempos.items() if place[0] <= last}
        if self.first_bar > last:
            notation.movement_starts.discard(self.first_bar)
            signs = []
        elif self.written_out:  # the repeat signs are still there, so one section that is played once overrules them
            signs = [(self.first_bar, 0, Sign(Mark.SECTION, "all"))]
            notation.expansions[self.first_bar] = ["all"]
        elif self.lists:
            notation.expansions |= expansion_lists(self.lists, signs, self.first_bar, (last, end))
        else:
            signs += named_endings(signs)
        notation.signs[self.first_sign :] = signs

    def _new_spine(self) -> Spine:
        self.names.append("")
        check_limit(len(self.names), _MAX_SPINES, "spines")
        return Spine(False, len(self.names) - 1, self._new_voice(), self.now)

    def _new_voice(self) -> int:
        self.voice_count += 1
        return self.voice_count

    def _sign(self, sign: Sign) -> None:
        self.notation.signs.append((len(self.notation.bars) - 1, self.now, sign))

    def _interpretations(self, fields: list[str]) -> None:
        spines: list[Spine] = []
        exchanged = []
        for index, (field, spine) in enumerate(zip(fields, self.spines, strict=True)):
            if field == "*v" and index and fields[index - 1] == "*v":
                spines[-1].join(spine)
            elif field != "*-":
                spines.append(spine)
            if field == "*^":
                spines.append(replace(spine, voice=self._new_voice()))
            elif field == "*+":
                spines.append(self._new_spine())
            elif field == "*x":
                exchanged.append(len(spines) - 1)
            elif field == "**mens":
                raise ValueError("**mens (mensural notation) is not supported")
            elif field.startswith("**"):
                spine.is_kern = field == "**kern"
            elif field == "*" or not spine.is_kern:
                continue
            elif spine.follow_strophes(field):
                self.strophes_begin = True
            elif not spine.is_silent:
                self._interpretation(field, spine)
        for first, second in zip(exchanged[::2], exchanged[1::2], strict=False):
            spines[first], spines[second] = spines[second], spines[first]
        check_limit(len(spines), _MAX_SPINES, "spines")
        self.spines = spines
        if self.strophes_begin:
            choose_strophes(spines)

    def _check_transpositions(self, fields: list[str]) -> None:
        """`*Tr` says that the notes have been transposed. In all spines, that is another key for the whole piece."""
        marks = [
            re.fullmatch(r"\*Trd-?\d+c(-?[1-9]\d*)", f) for f, s in zip(fields, self.spines, strict=True) if s.is_kern
        ]
        if len({mark and mark[1] for mark in marks}) > 1:
            raise ValueError("*Tr in only some spines is not supported: their notes may not be those that sound")

    def _interpretation(self, field: str, spine: Spine) -> None:
        if field.startswith("*MM"):
            if rate := first_number(field):
                self.notation.tempos[len(self.notation.bars) - 1, self.now] = rate
        elif metre := re.fullmatch(r"\*M([\d+]+)/(\d{1,4})(?:%(\d{1,4}))?", field):
            if counted := Metre.parse(metre[1], "4"):
                beat_quarters = duration_quarters(metre[2], metre[3])
                self.next_metre = Metre(counted.bar_quarters * beat_quarters, beat_quarters)
        elif field.startswith("*>["):
            if names := [name.strip() for name in field[3:].rstrip("]").split(",") if name.strip()]:
                self.lists[len(self.notation.bars) - (not self.now)] = names
        elif field == "*thru":
            self.written_out = True
        elif field.startswith("*>") and "[" not in field:
            self._sign(Sign(Mark.SECTION, field[2:].strip()))
        elif field.startswith("*clef"):
            spine.unpitched = field.startswith("*clefX")
        elif field.startswith('*I"'):
            self.names[spine.staff] = field[3:]
        elif re.match(r"\*I[a-z]", field):
            self.names[spine.staff] = self.names[spine.staff] or _INSTRUMENTS.get(field[2:], field[2:])

    def _bar_line(self, fields: list[str]) -> None:
        """A sign or number counts for all spines if one has it."""
        bars, line = self.notation.bars, " ".join(dict.fromkeys(fields))
        opens_movement = len(bars) - 1 == self.first_bar
        if re.search(r":[|!]", line):
            self._sign(Sign(Mark.REPEAT_END))
        if re.search(r"[|!]:", line):
            self._sign(Sign(Mark.REPEAT_START))
        if line.startswith("==") or fields[0].endswith("|!"):
            self._sign(Sign(Mark.FINAL_BAR_LINE))
        label = re.search(r"\d{1,9}", line)
        if label and not self.numbered:  # number the bars before it backwards
            self.numbered = True
            for back, bar in enumerate(reversed(bars[self.first_bar :]), bool(self.now)):
                bar.measure = max(int(label[0]) - back, 0)
        if self.now:
            bars[-1].filled_quarters = self.now
            whole = self.now >= self.metre.bar_quarters - SLACK_QUARTERS
            if opens_movement and whole and not self.numbered:
                bars[-1].measure = 1
            # A bar line without a number inside a bar, as at a repeat sign, does not count.
            self.notation.add_bar(label[0] if label else None if whole or not self.numbered else "")
            for spine in self.spines:
                spine.free_at -= self.now
            self.now = 0.0
        elif label:
            bars[-1].measure = int(label[0])
        elif opens_movement:
            bars[-1].measure = bars[-1].measure or 1

    def _notes(self, fields: list[str]) -> None:
        """A line lasts until the first of the notes now sounding ends; one with a grace note takes no time."""
        if not self.now:
            self.notation.bars[-1].metre = self.metre = self.next_metre
        if self.strophes_begin:
            self.strophes_begin = False
            for spine in self.spines:
                spine.new_label = ""
        timed = graced = False
        for field, spine in zip(fields, self.spines, strict=True):
            if spine.is_kern and field != ".":
                quarters = self._chord(field, spine)
                if quarters:
                    spine.free_at = self.now + quarters
                timed, graced = timed or bool(quarters), graced or quarters == 0
        if timed and not graced:
            self.now = min(spine.free_at for spine in self.spines if spine.free_at > self.now + SLACK_QUARTERS)

    def _chord(self, field: str, spine: Spine) -> float | None:
        """Adds the notes and gives the time that they take: 0 for grace notes."""
        tokens, grace, quarters, stroke_quarters = read_chord(field)
        if quarters is None and not grace:
            if any(token.pitch is not None for token in tokens):
                raise ValueError(f"the note {field[:20]!r} has no duration")
            return None
        alternation = 0
        if "@@" in field:
            alternation, spine.alternating = 1 + spine.alternating, not spine.alternating
        heard = not (spine.unpitched or spine.is_silent)
        for index, (text, token) in enumerate(zip(field.split(), tokens, strict=True)):
            if token.pitch is not None and heard:
                length = 0 if grace else token.quarters or quarters or 0
                note = Note(len(self.notation.bars) - 1, self.now, length, token.pitch, spine.staff, spine.voice)
                note.tie_start, note.tie_stop = "[" in text or "_" in text, "]" in text or "_" in text
                note.in_chord, note.hidden, note.trill_semitones = index > 0, "yy" in text, token.trill_semitones
                note.stroke_quarters, note.alternation = stroke_quarters, alternation
                self.notation.add_notes([note])
        return 0 if grace else quarters
