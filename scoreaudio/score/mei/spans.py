"""Ties and octave signs. They may point ahead, so they are applied when all notes have been read."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from scoreaudio.score.mei.layers import stated_quarters
from scoreaudio.score.mei.pitches import Head
from scoreaudio.score.mei.places import SAME_BEAT_QUARTERS, Place, applies_to, beat_quarters, later_beat
from scoreaudio.score.mei.tree import Ids
from scoreaudio.score.notation import BAR_END
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.timing import Metre

_OCTAVES = {"8": 1, "15": 2, "22": 3}


@dataclass
class ReadBar:
    metre: Metre
    staff_metres: dict[str, Metre]
    quarters: float  # as far as its layers reach
    heads: list[Head] = field(default_factory=list)  # by onset

    def onset(self, beat: str | None, control: Element) -> float:
        staff, *_ = control.get("staff", "").split() or [""]
        return beat_quarters(beat, self.staff_metres.get(staff, self.metre))


class Spans:
    """What has been read of one score or part, by bar and by element."""

    def __init__(self, ids: Ids) -> None:
        self.ids = ids
        self.bars: dict[int, ReadBar] = {}
        self.places: dict[Element, Place] = {}
        self.heads: dict[Element, Head] = {}

    def start(self, control: Element, bar: int) -> Place | None:
        """None if it belongs to a reading that was not chosen."""
        target = self.ids.target(control, "startid")
        if target is None:
            return bar, self.bars[bar].onset(control.get("tstamp"), control)
        return next((self.places[inner] for inner in target.iter() if inner in self.places), None)

    def tie(self, tie: Element, bar: int) -> None:
        bars_later, beat = later_beat(tie)
        firsts = self._tied(tie, "startid", bar, tie.get("tstamp"))
        seconds = self._tied(tie, "endid", bar + bars_later, beat)
        pairs = [
            (first, second)
            for first in firsts
            for second in seconds
            if first is not second and (first.note.pitch == second.note.pitch or _spelling(first) == _spelling(second))
        ]
        pairs = [pair for pair in pairs if self._touch(pair[0].note, pair[1].note)] or pairs
        if pairs:
            firsts, seconds = [first for first, _ in pairs], [second for _, second in pairs]
        elif seconds and not (tie.get("startid") and tie.get("endid")):
            # Of all the notes on a beat, none is known to be the one that is meant.
            firsts, seconds = firsts if "startid" in tie.attrib else [], seconds if "endid" in tie.attrib else []
        for head in firsts:
            head.note.tie_start = True
        for head in seconds:
            head.note.tie_stop = True

    def shift_octave(self, sign: Element, bar: int) -> list[Note]:
        """Returns the notes that a "coll' ottava" adds."""
        start, anchors = self.start(sign, bar), self._heads_of(self.ids.target(sign, "startid"))
        is_doubling = sign.get("coll") == "coll"
        if start is None or (not is_doubling and any(head.has_sounding_octave for head in anchors)):
            return []  # the file gives the sounding octaves itself
        stop = self._stop(sign, bar, start)
        semitones = 12 * _OCTAVES.get(sign.get("dis", "8"), 1) * (-1 if sign.get("dis.place") == "below" else 1)
        staves = {*sign.get("staff", "").split(), *(head.staff for head in anchors)}
        covered = [
            head
            for index in range(start[0], min(stop[0], max(self.bars)) + 1)
            for head in self.bars[index].heads
            if (head.staff in staves or not staves) and applies_to(sign, "layer", head.layer.name)
            if (index, head.note.onset + SAME_BEAT_QUARTERS) >= start
            if (index, head.note.onset - SAME_BEAT_QUARTERS) <= stop
        ]
        if is_doubling:
            return [replace(head.note, pitch=head.note.pitch + semitones, in_chord=True) for head in covered]
        for head in covered:
            head.note.pitch += 0 if head.has_sounding_octave else semitones
        return []

    def carry_accidentals_over_ties(self) -> None:
        """An accidental is not printed again on a note that is tied over the bar line."""
        tied: dict[tuple[int, str, int], Head] = {}
        for head in self.heads.values():
            note, key = head.note, (head.note.part, head.letter, head.octave)
            first = tied.pop(key, None) if head.letter else None
            # A tie whose end is not marked reaches the note that follows at once.
            if first and (note.tie_stop or (first.note.voice == note.voice and self._touch(first.note, note))):
                if not head.has_accidental:
                    note.pitch, head.alter = note.pitch + first.alter - head.alter, first.alter
            elif first:
                tied[key] = first
            if note.tie_start:
                tied[key] = head

    def _heads_of(self, element: Element | None) -> list[Head]:
        return [] if element is None else [self.heads[note] for note in element.iter("note") if note in self.heads]

    def _tied(self, tie: Element, attribute: str, bar: int, beat: str | None) -> list[Head]:
        """The notes at one end."""
        target = self.ids.target(tie, attribute)
        if target is not None or not beat or bar not in self.bars:
            return self._heads_of(target)
        read = self.bars[bar]
        other_end = self._heads_of(self.ids.target(tie, "endid" if attribute == "startid" else "startid"))
        staves = set(tie.get("staff", "").split()) or {head.staff for head in other_end}
        # Some files count an upbeat's beats from the bar line that it lacks.
        for onset in (at := read.onset(beat, tie), at - read.metre.bar_quarters + read.quarters):
            first, stop = (
                bisect_left(read.heads, onset + side * SAME_BEAT_QUARTERS, key=lambda head: head.note.onset)
                for side in (-1, 1)
            )
            heads = [
                head
                for head in read.heads[first:stop]
                if (not staves or {head.staff, head.layer.staff} & staves) and applies_to(tie, "layer", head.layer.name)
            ]
            if heads:
                return [head for head in heads if head.note.length] or heads
        return []

    def _touch(self, first: Note, second: Note) -> bool:
        line = self.bars[first.bar].quarters * (second.bar - first.bar)
        gap = line + second.onset - first.onset - first.length
        return second.bar - first.bar in (0, 1) and abs(gap) < SAME_BEAT_QUARTERS

    def _stop(self, sign: Element, bar: int, start: Place) -> Place:
        target, (bars_later, beat) = self.ids.target(sign, "endid"), later_beat(sign)
        if target in self.places:
            return self.places[target]
        if beat:
            return bar + bars_later, self.bars.get(bar + bars_later, self.bars[bar]).onset(beat, sign)
        if quarters := stated_quarters(sign):
            bar, onset = start[0], start[1] + quarters - 2 * SAME_BEAT_QUARTERS
            while bar + 1 in self.bars and onset > self.bars[bar].quarters:
                bar, onset = bar + 1, onset - self.bars[bar].quarters
            return bar, onset
        return start[0], BAR_END


def _spelling(head: Head) -> tuple[str, int]:
    return (head.letter, head.octave) if head.letter else ("", head.note.pitch)
