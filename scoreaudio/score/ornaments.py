"""Grace notes, trills and tremolos as the notes that are played."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scoreaudio.score.limits import MAX_NOTES, check_limit
from scoreaudio.score.model import GRACE, ORNAMENT
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.timing import integrate

_GRACE_S = 0.06
_QUICKEST_GRACE_S = 0.015
_GRACE_SHARE = 0.75  # of the note before, which a run of grace notes may cover
_TRILL_NOTE_S = 0.09
_UNMEASURED_QUARTERS = 1 / 8  # strokes this short mean "as fast as possible"


def stroke_quarters(note_value_quarters: float, slashes: int) -> float:
    """The written value of a tremolo's strokes. Slashes add to the beams that the note has already."""
    return min(note_value_quarters, 1) / 2 ** min(slashes, 5)


def share_tremolos(notes: list[Note]) -> None:
    """A tremolo sign on one note of a chord holds for all of it. `notes` lie in one bar."""
    marked = {(note.voice, note.onset): note for note in notes if note.stroke_quarters}
    for note in notes if marked else ():
        if sign := marked.get((note.voice, note.onset)):
            note.stroke_quarters, note.alternation = sign.stroke_quarters, sign.alternation


def realise_ornaments(notes: list[Note], quarter_s: Mapping[float, float]) -> list[Note]:
    """`notes`, which are sorted by onset, with each trill and tremolo replaced by its strokes."""
    _keep_top_trills(notes)
    hidden = defaultdict(list)
    for note in notes:
        if note.hidden:
            hidden[note.part].append(note.onset)

    played: list[Note] = []
    trills_tied_on: dict[tuple[int, int], int] = {}
    for note in notes:
        if trills_tied_on and note.tie_stop:
            note.trill_semitones = trills_tied_on.pop((note.part, note.pitch), note.trill_semitones)
        if not (note.length and (note.stroke_quarters or note.trill_semitones)):
            played.append(note)
            continue
        onsets = hidden[note.part]
        if bisect_left(onsets, note.onset + note.length - 1e-6) - bisect_left(onsets, note.onset) > 1:
            played.append(note)  # the editor has written it out in hidden notes
        elif note.stroke_quarters:
            played += _tremolo(note, len(played))
        else:
            played += _trill(note, quarter_s, len(played))
            if note.tie_start:
                trills_tied_on[note.part, note.pitch] = note.trill_semitones
    return played


def _keep_top_trills(notes: list[Note]) -> None:
    sharing = sorted((note for note in notes if note.shares_trill and note.length), key=lambda note: note.pitch)
    tops = {(note.voice, note.onset): note for note in sharing}
    for note in sharing:
        if note is not tops[note.voice, note.onset]:
            note.trill_semitones = 0


def _tremolo(note: Note, notes_so_far: int) -> list[Note]:
    count = max(1, round(note.length / note.stroke_quarters))
    check_limit(notes_so_far + count, MAX_NOTES, "notes")
    length = note.length / count
    first = note.onset - (note.length - length) * (note.alternation == 2)
    step = length * (2 if note.alternation else 1)
    free = ORNAMENT * (note.stroke_quarters <= _UNMEASURED_QUARTERS)
    return [
        replace(note, onset=first + k * step, length=length, tie_start=False, tie_stop=False, flags=free * (k > 0))
        for k in range(count)
    ]


def _trill(note: Note, quarter_s: Mapping[float, float], notes_so_far: int) -> list[Note]:
    """It starts and ends on the written note, so ties on either side still hold."""
    start_s, end_s = integrate(quarter_s, [note.onset, note.onset + note.length])
    count = 1 + 2 * max(1, int((end_s - start_s) / _TRILL_NOTE_S - 1) // 2)
    check_limit(notes_so_far + count, MAX_NOTES, "notes")
    return [
        replace(
            note,
            onset=note.onset + k * note.length / count,
            length=note.length / count,
            pitch=note.pitch + note.trill_semitones * (k % 2),
            tie_start=note.tie_start and k == count - 1,
            tie_stop=note.tie_stop and k == 0,
            flags=ORNAMENT * (k > 0),
        )
        for k in range(count)
    ]


def place_graces(written: np.ndarray, notes: list[Note]) -> None:
    """Time the grace notes among `written` (a row for each of `notes`) just before their main note, which stays put."""
    runs: dict[tuple[int, float], list[list[int]]] = defaultdict(list)
    before: dict[tuple[int, float], int | None] = {}
    latest: dict[int, int] = {}
    for index, note in enumerate(notes):
        if note.length:
            latest[note.voice] = index
            continue
        chords = runs[note.voice, note.onset]
        before.setdefault((note.voice, note.onset), latest.get(note.voice))
        if not (note.in_chord and chords):
            chords.append([])
        chords[-1].append(index)

    for place, chords in runs.items():
        main_s, previous = written["start"][chords[0][0]], before[place]
        room_s = np.inf if previous is None else (main_s - written["start"][previous]) * _GRACE_SHARE
        step_s = min(_GRACE_S, max(_QUICKEST_GRACE_S, room_s / len(chords)))
        for steps_ahead, chord in enumerate(reversed(chords)):
            written["start"][chord] = main_s - (steps_ahead + 1) * step_s
            written["end"][chord] = main_s - steps_ahead * step_s
            written["flags"][chord] = GRACE
