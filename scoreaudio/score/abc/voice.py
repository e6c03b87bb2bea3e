"""The music of one ABC voice. Times are quarters from the beginning of the tune."""

import re

from scoreaudio.score.abc.fields import ALTERS, Settings
from scoreaudio.score.limits import MAX_BARS, MAX_NOTES, check_limit
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import Mark, Sign, ending_passes, sign_in_words
from scoreaudio.score.spelling import Accidentals, midi_pitch
from scoreaudio.score.timing import Metre

_LENGTH = r"\d{0,4}(?:/+\d{1,4}|/*)"
_NOTE = rf"(\^\^|__|[=^_])?([A-Ga-g])([,']*)({_LENGTH})"
# "!" alone breaks the line, so spaces are allowed between two only beside letters that music has no use for.
_WORDY_DECORATION = r'!(?=[^!]*[h-t])[^!"|\[\]:]+!'
TOKEN = re.compile(
    rf"""(?P<note>{_NOTE})
    |(?P<field>\[[A-Za-z]:[^\]|][^\]]*\])
    |(?P<bar>(?:\[\|\](?=:+\|)|:*(?:\[?\|\]?)+:*|::+|:\]|\[:)(?:\d[-,\d]*)?|\[\d[-,\d]*)
    |(?P<chord>\[)|(?P<chord_end>\]{_LENGTH})
    |(?P<rest>[zx]{_LENGTH})|(?P<bar_rests>[ZX]\d{{0,4}})
    |(?P<tuplet>\([1-9]\d?(?::\d{{0,2}}){{0,2}})
    |(?P<tie>-)|(?P<broken_rhythm><{{1,3}}|>{{1,3}})|(?P<graces>\{{/?|\}})|(?P<overlay>&)
    |(?P<words>"[^"]*")|(?P<decoration>![^!\s|\[\]:]+!|{_WORDY_DECORATION}|\+[^+\s|\[\]:]+\+)
    |(?P<spacing>y\d*|\((?!&)[,']?|[\s).`\\$*\#;?@]+|!)|(?P<symbol>[~H-Wh-w])""",
    re.VERBOSE,
)
_JUMP_WORDS = {"dacoda": "to coda", "D.C.alfine": "D.C. al fine", "D.C.alcoda": "D.C. al coda"}
_JUMP_WORDS |= {"D.S.alfine": "D.S. al fine", "D.S.alcoda": "D.S. al coda"}
_UNSUPPORTED = re.compile(r"(8v|15m)[ab]\(|trem\d|/+|[A-G][A-Ga-g,'\d=^_]+")  # the last is a chord between plus signs
_TUPLET_TIMES = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}


class Voice:
    def __init__(self, part: int, settings: Settings) -> None:
        self.part, self.settings = part, settings
        self.now = 0.0
        self.notes: list[Note] = []  # with onsets from the beginning, and no bars yet
        self.bars: list[tuple[float, Metre | None]] = []  # the end and metre of each
        self.signs: list[tuple[float, Sign, bool]] = []  # True if it is printed at the end of the bar before
        self._alters: dict[tuple[str, int | None], int] = {}  # in this bar
        self._bar_end = 0.0  # of the voice itself, while overlays are read
        self._overlay = 0
        self._waiting: list[Sign] = []  # for the next note or bar line
        self._trill = self._in_graces = False
        self._chord: list[Note] | None = None  # while one is open
        self._last: list[Note] = []  # the latest note or chord
        self._last_length = 0.0
        self._written: dict[Note, tuple[str, int]] = {}  # the letter and octave of those
        self._next_share = 1.0  # of the next note's length, after a broken rhythm
        self._tuplets: list[tuple[float, int]] = []  # ratio and notes left
        self._section_start = 0.0
        self._awaits_repeat = False  # after an opening sign or in a first ending, where double bar lines mean nothing
        self._passes: tuple[int, ...] = ()  # of the ending that is open
        self._ending_start = self._first_ending_bars = 0  # in bars

    def read(self, kind: str, text: str) -> None:
        """One of `TOKEN`'s groups."""
        getattr(self, f"_read_{kind}")(text)

    def _read_note(self, text: str) -> None:
        accidental, name, marks, length = re.findall(_NOTE, text)[0]
        letter, octave = name.upper(), 4 + name.islower() + marks.count("'") - marks.count(",")
        reach = self.settings.accidentals_reach
        if accidental and reach != "not":
            self._alters[letter, octave if reach == "octave" else None] = ALTERS[accidental]
        alter = ALTERS[accidental] if accidental else self._alter(letter, octave)
        pitch = midi_pitch(letter, octave, alter) + sum(self.settings.shifts.values())
        note = Note(0, self.now, self.settings.unit * _multiple(length), pitch, self.part, self._voice)
        for before in self._last if not self._in_graces else ():
            if before.tie_start and (
                before.pitch == pitch or (not accidental and self._written[before] == (letter, octave))
            ):
                note.tie_stop, note.pitch = True, before.pitch  # an accidental is tied over the bar line
        if self._trill and not self._in_graces:
            above = "CDEFGABC"["CDEFGAB".index(letter) + 1], octave + (letter == "B")
            note.trill_semitones = Accidentals(0).trill_semitones(letter, octave, alter, self._alter(*above))
            self._trill = False
        self._written[note] = letter, octave
        if self._chord is None:
            self._strike([note], note.length)
        else:
            note.in_chord = bool(self._chord)
            self._chord.append(note)

    @property
    def _voice(self) -> int:
        return self.part * 16 + self._overlay % 16

    def _alter(self, letter: str, octave: int) -> int:
        return self._alters.get((letter, octave), self._alters.get((letter, None), self.settings.key.get(letter, 0)))

    def _read_chord(self, _: str) -> None:
        self._check_closed(graces_too=False)
        self._chord = []

    def _read_chord_end(self, text: str) -> None:
        notes, self._chord = self._chord, None
        if notes:  # it lasts as long as its first note
            self._strike(notes, notes[0].length * _multiple(text[1:]))

    def _read_rest(self, text: str) -> None:
        if self._chord is None:
            self._strike([], self.settings.unit * _multiple(text[1:]))

    def _read_bar_rests(self, text: str) -> None:
        for count in range(int(text[1:] or 1)):
            if count:
                self.end_bar()
            self._strike([], (self.settings.metre or Metre.of(4, 4)).bar_quarters)

    def _strike(self, notes: list[Note], length: float) -> None:
        self.notes += [] if self.settings.drums else notes
        check_limit(len(self.notes), MAX_NOTES, "notes")
        if self._in_graces:
            length = 0
        else:
            length, self._next_share = length * self._next_share, 1
            for ratio, _ in self._tuplets:
                length *= ratio
            self._tuplets = [(ratio, left - 1) for ratio, left in self._tuplets if left > 1]
            self._last, self._last_length, self._trill = notes, length, False
            self._place_waiting(at_bar_end=False)
        for note in notes:
            note.length = length
        self.now = round(self.now + length, 10)

    def _read_broken_rhythm(self, text: str) -> None:
        short = 0.5 ** len(text)
        share, self._next_share = (2 - short, short) if text[0] == ">" else (short, 2 - short)
        if self._in_graces:
            self._next_share = 1
            return
        if self.now <= self._bar_start and self.now:
            raise ValueError(f"{text} follows a bar line")
        for note in reversed(self.notes):
            if note.length or note.onset != self.now:
                break
            note.onset += self._last_length * (share - 1)  # grace notes move with their main note
        for note in self._last:
            note.length *= share
        self.now = round(self.now + self._last_length * (share - 1), 10)
        self._last_length *= share

    def _read_tie(self, _: str) -> None:
        for note in () if self._in_graces else self._chord[-1:] if self._chord else self._last:
            note.tie_start = True

    def _read_tuplet(self, text: str) -> None:
        count, time, notes = [*(int(number or 0) for number in text[1:].split(":")), 0, 0][:3]
        is_compound = self.settings.signature and self.settings.signature[0] in (6, 9, 12)
        self._tuplets.append(((time or _TUPLET_TIMES.get(count, 3 if is_compound else 2)) / count, notes or count))

    def _read_graces(self, text: str) -> None:
        self._in_graces = text != "}"

    def _read_overlay(self, _: str) -> None:
        self._bar_end, self.now = max(self._bar_end, self.now), self._bar_start
        self._overlay += 1
        self._alters.clear()

    def _read_symbol(self, text: str) -> None:
        self._read_decoration(f"!{self.settings.symbols.get(text, '')}!")

    def _read_decoration(self, text: str) -> None:
        name = text[1:-1]
        if _UNSUPPORTED.fullmatch(name):
            raise ValueError(f"{text} is not supported")
        self._trill |= name in ("trill", "tr", "trill(")
        self._read_words(f'"{_JUMP_WORDS.get(name, name)}"')

    def _read_words(self, text: str) -> None:
        if sign := sign_in_words(text[1:-1].lstrip("^_<>@")):
            self._waiting.append(sign)

    def _place_waiting(self, at_bar_end: bool) -> None:
        self.signs += [(self.now, sign, at_bar_end) for sign in self._waiting]
        self._waiting.clear()

    def _check_closed(self, graces_too: bool = True) -> None:
        if self._chord is not None or (graces_too and self._in_graces):
            raise ValueError(f"{'{' if self._in_graces else '['} is not closed")

    @property
    def _bar_start(self) -> float:
        return self.bars[-1][0] if self.bars else 0.0

    def end_bar(self) -> None:
        self._check_closed()
        self.now, self._overlay = max(self.now, self._bar_end), 0
        self._place_waiting(at_bar_end=True)
        self._alters.clear()
        if self.now > self._bar_start:
            self.bars.append((self.now, self.settings.metre))
            check_limit(len(self.bars), MAX_BARS, "bars")

    def begin_section(self) -> None:
        self._end_ending()
        self._section_start = self.now

    def _read_bar(self, text: str) -> None:
        """ABC's repeats do not nest. With no opening sign, one goes back to the last double bar line or repeat."""
        line = text.rstrip("-,0123456789")
        passes = ending_passes(text[len(line) :])
        self.end_bar()
        if line.startswith(":"):
            self._close_repeat(times=max(len(line) - len(line.lstrip(":")), 1) + 1 if "|" in line else 2)
        is_double = len(line.strip(":")) > 1 and line != "[|]"
        if line.startswith(":") or line.endswith(":") or (is_double and not passes and not self._awaits_repeat):
            self.begin_section()
        self._awaits_repeat = line.endswith(":") or (self._awaits_repeat and not line.startswith(":"))
        if passes:
            if 1 in passes:
                self._open_repeat()
                self._awaits_repeat = True
            self._end_ending()
            self._passes, self._ending_start = passes, len(self.bars)
            self.signs.append((self.now, Sign(Mark.ENDING_START, passes=passes), False))

    def _open_repeat(self) -> None:
        if self._passes:  # a last ending that nothing closes is as long as the first
            before = self.bars[: self._ending_start + self._first_ending_bars]
            self._section_start = before[-1][0] if before else 0
            self._end_ending(self._section_start)
        self.signs.append((self._section_start, Sign(Mark.REPEAT_START), False))

    def _close_repeat(self, times: int) -> None:
        bars = len(self.bars) - self._ending_start
        if 1 in self._passes:
            self._first_ending_bars = bars
        elif len(self._passes) == 1 and bars <= 2 * self._first_ending_bars:
            return  # if another ending follows, this one goes back anyway; if none does, the sign is a slip
        elif len(self._passes) < 2:
            if self._section_start == self.now:
                return
            self._open_repeat()
        self.signs.append((self.now, Sign(Mark.REPEAT_END, passes=(times,) if times > 2 else ()), True))

    def _end_ending(self, quarters: float | None = None) -> None:
        if self._passes:
            self.signs.append((self.now if quarters is None else quarters, Sign(Mark.ENDING_STOP), True))
        self._passes = ()


def _multiple(text: str) -> float:
    """Of the unit length: "3", "3/2", "/" for a half, "//" for a quarter."""
    top, slashes, bottom = re.findall(r"(\d*)(/*)(\d*)", text)[0]
    if not (int(top or 1) and int(bottom or 1)):
        raise ValueError(f"the length {text} is not supported")
    return int(top or 1) / (int(bottom) * 2 ** (len(slashes) - 1) if bottom else 2 ** min(len(slashes), 10))
