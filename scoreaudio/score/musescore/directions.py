"""Tempo, repeat signs, endings and jumps, which count for all staves."""

from bisect import bisect
from collections import defaultdict
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_REPEATS, check_limit
from scoreaudio.score.markup import faults_in_bar, first_number, number, unsupported
from scoreaudio.score.musescore.timeline import Event, Line
from scoreaudio.score.musescore.values import is_off, is_on, plain_text
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.signs import JUMPS, Mark, PlacedSign, Sign, ending_passes, sign_in_words

_BAR_LINES = {
    "end": (Mark.FINAL_BAR_LINE,),
    "final": (Mark.FINAL_BAR_LINE,),
    "start-repeat": (Mark.REPEAT_START,),
    "end-repeat": (Mark.REPEAT_END,),
    "end-start-repeat": (Mark.REPEAT_END, Mark.REPEAT_START),
}
# What a marker means if no jump names it.
_USUAL_LABELS = {
    "segno": Mark.SEGNO,
    "varsegno": Mark.SEGNO,
    "codab": Mark.CODA,
    "varcoda": Mark.CODA,
    "codetta": Mark.CODA,
    "coda": Mark.TO_CODA,
    "fine": Mark.FINE,
}
_TEXTS = ("StaffText", "SystemText", "Expression", "RehearsalMark", "Text", "Tempo")


class Directions:
    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.markers: dict[str, set[int]] = defaultdict(set)  # the bars of each label
        self.named: set[tuple[str, int]] = set()  # the label and bar of markers that a jump names
        self.jumps: list[tuple[int, Element]] = []
        self.in_words: list[PlacedSign] = []

    def read_bar(self, bar: int, measure: Element, events: list[Event]) -> None:
        if measure.find("startRepeat") is not None:
            self._sign(bar, 0, Sign(Mark.REPEAT_START))
        if (repeat := measure.findtext("endRepeat")) is not None:
            passes = int(first_number(repeat) or 2)
            # Two is also what it says when nobody has set it, and then the endings know better.
            self._sign(bar, BAR_END, Sign(Mark.REPEAT_END, passes=() if passes == 2 else (passes,)))
        for marker in measure.iter("Marker"):
            self.markers[marker.findtext("label", "")].add(bar)
        self.jumps += [(bar, jump) for jump in measure.iter("Jump")]
        for element, _, onset, *_ in events:
            if element.tag == "BarLine":
                for mark in _BAR_LINES.get(element.findtext("subtype", ""), ()):
                    self._sign(bar, onset, Sign(mark))
            elif element.tag == "Tempo":
                self._tempo(bar, onset, element)
            if element.tag in _TEXTS and (sign := sign_in_words(plain_text(element.find("text")))):
                self.in_words.append((bar, max(onset, 0), sign))

    def read_endings(self, lines: list[Line]) -> None:
        last_bar = len(self.notation.bars) - 1
        open_until, open_passes = -1, set[int]()
        for volta, _, (bar, _), (stop_bar, stop_quarters) in lines:
            if volta.tag == "Volta":
                listed = ending_passes(volta.findtext("endings", ""))
                # Version 2 keeps the label's font beside its text.
                printed = ending_passes(plain_text(volta.find("beginText/text")) or volta.findtext("beginText", ""))
                passes = printed if set(printed) > set(listed) else listed  # playback is often spared some verses
                if bar <= open_until and set(passes) & open_passes and set(passes) != open_passes:
                    with faults_in_bar(self.notation.bars[bar].measure):
                        raise unsupported("a <Volta> inside another")
                open_until, open_passes = min(max(stop_bar - (stop_quarters <= 0), bar), last_bar), set(passes)
                self._sign(bar, 0, Sign(Mark.ENDING_START, passes=passes))
                self._sign(open_until, BAR_END, Sign(Mark.ENDING_STOP))

    def add_jumps(self) -> None:
        """Once all staves are read. Words stand in for jumps only in a movement that has none set up for playback."""
        check_limit(len(self.jumps), MAX_REPEATS, "repeats")
        self.notation.movement_starts.discard(len(self.notation.bars))
        for bar, jump in self.jumps:
            if jump.findtext("jumpTo"):
                with faults_in_bar(self.notation.bars[bar].measure):
                    self._jump(bar, jump)
            elif sign := sign_in_words(plain_text(jump.find("text"))):
                self.in_words.append((bar, BAR_END, sign))
        for label, mark in _USUAL_LABELS.items():
            for bar in self.markers[label]:
                if (label, bar) not in self.named:
                    self._sign(bar, 0, Sign(mark))
        starts = sorted(self.notation.movement_starts)
        steered = {bisect(starts, bar) for bar, jump in self.jumps if jump.findtext("jumpTo")}
        for bar, place, sign in self.in_words:
            if sign.mark not in JUMPS or bisect(starts, bar) not in steered:
                self._sign(bar, place, sign)

    def _jump(self, bar: int, jump: Element) -> None:
        target, until, onward = (jump.findtext(tag, "") for tag in ("jumpTo", "playUntil", "continueAt"))
        if min(self.markers[target], default=bar) > bar:
            raise unsupported("a <Jump> forwards")
        if onward and max(self.markers[onward], default=bar + 1) <= bar:
            raise ValueError("a <Jump> whose coda does not follow it is not supported")
        name = "start" if target == "start" else self._marker(Mark.SEGNO, target, bar) or target
        exit_mark = Mark.TO_CODA if onward not in ("", "end") else Mark.FINE
        sign = Sign(
            Mark.DA_CAPO if target == "start" else Mark.DAL_SEGNO,
            name,
            until=None if until in ("", "end") else Mark.FINE if exit_mark is Mark.FINE else Mark.CODA,
            exit_name=self._marker(exit_mark, until, bar),
            coda_name=self._marker(Mark.CODA, onward, bar),
            with_repeats=is_on(jump, "playRepeats"),
        )
        self._sign(bar, BAR_END, sign)

    def _marker(self, mark: Mark, label: str, jump_bar: int) -> str:
        """Make the nearest marker with this label into such a sign. Returns its name, or "" if there is none."""
        wanted = [bar for bar in self.markers[label] if label and (bar > jump_bar) == (mark is Mark.CODA)]
        if not wanted:
            return ""
        bar = min(wanted, key=lambda bar: abs(bar - jump_bar))
        if mark is Mark.CODA:
            self.notation.movement_starts.discard(bar)  # a section break often sets a coda apart
        self.named.add((label, bar))
        self._sign(bar, 0, Sign(mark, f"bar {bar}"))
        return f"bar {bar}"

    def _tempo(self, bar: int, onset: float, tempo: Element) -> None:
        """A ritardando is left to the performer, so "a tempo" has nothing to undo."""
        tempos, kind = self.notation.tempos, tempo.findtext("type")
        if kind == "tempoPrimo" and tempos:
            tempos[bar, max(onset, 0)] = tempos[min(tempos)]
        elif kind != "aTempo" and not is_off(tempo, "play") and (per_second := tempo.findtext("tempo")):
            tempos[bar, max(onset, 0)] = 60 * number(per_second, "<tempo>")

    def _sign(self, bar: int, place: float, sign: Sign) -> None:
        self.notation.signs.append((bar, max(place, 0), sign))
