"""The bar lines and directions of a MusicXML part: repeats, jumps and tempos."""

import math
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scoreaudio.score.general_midi import PROGRAM_NAMES, program_of
from scoreaudio.score.markup import NOTE_VALUES, dotted, first_number, number
from scoreaudio.score.musicxml.passes import listed_passes
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.signs import JUMPS, Mark, Sign, ending_passes, sign_in_words

_SOUND_MARKS = {
    "dacapo": Mark.DA_CAPO,
    "dalsegno": Mark.DAL_SEGNO,
    "tocoda": Mark.TO_CODA,
    "fine": Mark.FINE,
    "segno": Mark.SEGNO,
    "coda": Mark.CODA,
    "forward-repeat": Mark.REPEAT_START,
}
_sign_in_words = lru_cache(maxsize=1024)(sign_in_words)  # scores say the same few things over and over


class _Tempo(NamedTuple):
    bar: int
    place: float
    offset_quarters: float
    quarters_per_minute: float
    for_playback: bool


class PartSigns:
    def __init__(self, notation: Notation, part_name: str, from_music21: bool) -> None:
        self.notation, self.part_name, self.from_music21 = notation, part_name, from_music21
        self.bar = 0
        self.first_jump_bar = math.inf  # of a D.C. or D.S.
        self.tempos: list[_Tempo] = []

    def read_barline(self, barline: Element, bar: int, place: float) -> None:
        self.bar = bar
        location = barline.get("location")
        opening = {"left": 0, "right": BAR_END}.get(location or "", place)
        closing = opening if location else BAR_END
        for element in barline:
            if element.tag == "repeat" and element.get("direction") == "forward":
                self._sign(opening, Sign(Mark.REPEAT_START))
            elif element.tag == "repeat":
                times, again = first_number(element.get("times")), element.get("after-jump") == "yes"
                self._sign(closing, Sign(Mark.REPEAT_END, passes=(int(times),) if times else (), with_repeats=again))
            elif element.tag == "ending" and element.get("type") == "start":
                passes = max(ending_passes(element.get("number", "")), ending_passes(element.text or ""), key=len)
                self._sign(opening, Sign(Mark.ENDING_START, passes=passes))
            elif element.tag == "ending":
                self._sign(closing, Sign(Mark.ENDING_STOP))
            elif element.tag == "bar-style" and element.text == "light-heavy":
                self._sign(closing, Sign(Mark.FINAL_BAR_LINE))
            elif element.tag in ("segno", "coda"):
                self._sign(opening, Sign(_SOUND_MARKS[element.tag]))

    def read_direction(self, direction: Element, bar: int, place: float, divisions: float) -> None:
        """What <sound> says for playback counts before what is printed."""
        self.bar = bar
        sound = next(direction.iter("sound"), Element("sound"))
        stated = first_number(sound.get("tempo"))
        rate = stated or next(filter(None, map(_metronome_rate, direction.iter("metronome"))), None)
        if passes := listed_passes(sound):
            _check_passes(sound, passes)
        if rate and (not passes or 1 in passes):  # a bar keeps the tempo of its first pass
            self.tempos.append(_Tempo(bar, place, _offset(direction, sound) / divisions, rate, bool(stated)))

        shown = [element for kind in direction.findall("direction-type") for element in kind]
        if any(element.tag == "scordatura" for element in shown) and not self._is_guitar():
            raise ValueError("<scordatura> is not supported: the notes may be written as fingered, not as they sound")
        texts = [element.text or "" if element.tag == "words" else _symbol(element) for element in shown]
        printed = next(filter(None, map(_sign_in_words, [" ".join(texts), *texts])), None) if any(texts) else None
        heard = [(mark, name) for key, mark in _SOUND_MARKS.items() if (name := sound.get(key, "no")) != "no"]
        for mark, name in heard:
            until = printed.until if printed and mark in JUMPS else None
            self._sign(0 if mark in (Mark.SEGNO, Mark.CODA) else place, Sign(mark, name, until=until))
        if printed and (not heard or printed.mark in JUMPS):
            # To music21 a jump lands at the start of the sign's bar, even if the sign was appended after the notes.
            lands_here = printed.mark is Mark.SEGNO or (printed.mark is Mark.CODA and self.bar > self.first_jump_bar)
            self._sign(0 if self.from_music21 and lands_here else place, printed)

    def _is_guitar(self) -> bool:
        """Guitarists read the notes that sound, however they tune."""
        program = program_of(self.part_name)
        return program is not None and "guitar" in PROGRAM_NAMES[program]

    def place_tempos(self, bar_quarters: dict[int, float]) -> None:
        """An offset may carry a tempo over bar lines, so this waits until the lengths of the bars are known."""
        for bar, written_place, offset, rate, for_playback in self.tempos:
            place = written_place + offset
            while place < 0 and bar - 1 in bar_quarters:
                bar, place = bar - 1, place + bar_quarters[bar - 1]
            while offset > 0 and place > bar_quarters[bar] and bar + 1 in bar_quarters:
                bar, place = bar + 1, place - bar_quarters[bar]
            at = bar, max(0.0, round(place, 9))
            if for_playback or at not in self.notation.tempos:
                self.notation.tempos[at] = rate

    def _sign(self, place: float, sign: Sign) -> None:
        if sign.mark in JUMPS:
            self.first_jump_bar = min(self.first_jump_bar, self.bar)
        self.notation.signs.append((self.bar, place, sign))


def _metronome_rate(metronome: Element) -> float | None:
    """In quarters a minute."""
    unit = NOTE_VALUES.get(metronome.findtext("beat-unit", ""))
    rate = first_number(metronome.findtext("per-minute"))
    return rate * dotted(unit, len(metronome.findall("beat-unit-dot"))) if unit and rate else None


def _offset(direction: Element, sound: Element) -> float:
    """In divisions. That of a direction only moves its print, unless it says otherwise."""
    text = sound.findtext("offset") or direction.findtext("offset[@sound='yes']")
    return number(text, "an offset", signed=True) if text else 0


def _check_passes(sound: Element, passes: tuple[int, ...]) -> None:
    """A D.C. or D.S. is taken once, and a Fine or coda only after it."""
    fits = {"dacapo": len(passes) == 1, "dalsegno": len(passes) == 1}
    fits |= dict.fromkeys(("tocoda", "fine"), 1 not in passes)
    for key, supported in fits.items():
        if sound.get(key, "no") != "no" and not supported:
            raise ValueError(f'<sound {key}> with time-only="{",".join(map(str, passes))}" is not supported')


def _symbol(element: Element) -> str:
    name = (element.text or "").strip() if element.tag in ("symbol", "rehearsal") else element.tag
    return name if name.lower() in ("segno", "coda", "trio") else ""
