"""MusicXML's `time-only`: notes and ties that hold only on some passes through a repeat."""

from collections import defaultdict
from dataclasses import replace
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_PASSES
from scoreaudio.score.notation import Notation
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import Mark, ending_passes

_EVERY_PASS = range(1, MAX_PASSES + 1)


def listed_passes(element: Element) -> tuple[int, ...]:
    """Empty if the element holds on every pass."""
    text = element.get("time-only", "").strip()
    passes = ending_passes(text) if text else ()
    if text and not (passes and set(passes) <= set(_EVERY_PASS)):
        raise ValueError(f"time-only of a <{element.tag}> is {text[:20]!r}")
    return passes


def tied_by_pass(note: Note, ties: list[Element]) -> list[Note]:
    """A copy of the note for each way in which it is tied, to sound on the passes on which it is tied so."""
    only: dict[str | None, tuple[int, ...]] = defaultdict(tuple)
    for tie in ties:
        only[tie.get("type")] += listed_passes(tie)
    ways = defaultdict(list)
    for count in note.passes or _EVERY_PASS:
        starts, stops = (count in (only[end] or _EVERY_PASS) for end in ("start", "stop"))
        ways[note.tie_start and starts, note.tie_stop and stops].append(count)
    return [replace(note, tie_start=start, tie_stop=stop, passes=tuple(own)) for (start, stop), own in ways.items()]


def count_passes_by_bar(notation: Notation) -> None:
    """MusicXML counts the passes through the whole repeat, but a second ending is then on its own first pass."""
    if not any(note.passes for note in notation.notes):
        return
    starts = {bar: sign.passes for bar, _, sign in notation.signs if sign.mark is Mark.ENDING_START and sign.passes}
    stops = {bar for bar, _, sign in notation.signs if sign.mark in (Mark.ENDING_STOP, Mark.REPEAT_END)}
    visits = {}  # the repeat's pass at each visit to a bar of an ending
    taken: tuple[int, ...] = ()
    for bar in range(len(notation.bars)):
        if taken := starts.get(bar, () if bar - 1 in stops else taken):
            visits[bar] = [*sorted(taken), *_EVERY_PASS[max(taken) :]]
    heard = []
    for note in notation.notes:
        if note.passes and note.bar in visits:
            note.passes = tuple(visit for visit, count in enumerate(visits[note.bar], 1) if count in note.passes)
            if not note.passes:
                continue
        heard.append(note)
    notation.notes = heard
