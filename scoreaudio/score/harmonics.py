"""String harmonics, which are printed where the fingers lie and not where they sound."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from scoreaudio.score.general_midi import PROGRAM_NAMES, program_of
from scoreaudio.score.limits import Unreadable
from scoreaudio.score.printed_notes import Harmonic, Note

# From the stopped note to the one that is touched, and to the one that then sounds.
_SOUNDING_SEMITONES = {3: 31, 4: 28, 5: 24, 7: 19, 9: 28, 12: 12}
_FAR_NODES = {16: 28, 19: 19, 24: 24}  # out of a hand's reach, so only from a note that is marked as the string's
_FOURTH_SEMITONES, _FIFTH_SEMITONES = 5, 7
_BOWED = {"violin", "viola", "cello", "double bass", "strings", "slow strings", "tremolo strings", "fiddle"}
_PLUCKED = ("guitar", " bass", "pizzicato strings", "banjo")


def realise_harmonics(notes: list[Note], instruments: Sequence[str], measure_of: Callable[[int], int]) -> list[Note]:
    """`notes`, which are sorted by onset, with the two or three heads of each harmonic made into the one that sounds.

    A touched note alone is a natural harmonic on a string that is not known, and stays as it is printed.
    """
    if not any(note.harmonic for note in notes):
        return notes
    strings = _string_parts(instruments)
    silent: set[Note] = set()
    for chord in _chords(notes):
        roles = {note.harmonic for note in chord}
        if roles & {Harmonic.STOPPED, Harmonic.SOUNDING} or (Harmonic.TOUCHED in roles and chord[0].part in strings):
            try:
                silent.update(_fingered(chord))
            except ValueError as error:
                raise Unreadable(f"bar {measure_of(chord[0].bar)}: {error}") from None
    return [note for note in notes if note not in silent]


def _string_parts(instruments: Sequence[str]) -> set[int]:
    """Elsewhere a diamond is a shape note, or a key held down. Beside violins, "Alto" and "Bass" need be no singers."""
    names = [None if (program := program_of(name)) is None else PROGRAM_NAMES[program] for name in instruments]
    strings = _BOWED | ({"voice"} if _BOWED & set(names) else set())
    return {part for part, name in enumerate(names) if name is None or name in strings or name.endswith(_PLUCKED)}


def _chords(notes: list[Note]) -> list[list[Note]]:
    """What each part strikes at once. The grace notes before a note share its onset, but follow one another."""
    onsets = {(note.part, note.onset) for note in notes if note.harmonic}
    chords = defaultdict(list)
    graces: Counter[int] = Counter()  # by voice
    for note in notes:
        if (note.part, note.onset) in onsets:
            graces[note.voice] += not (note.length or note.in_chord)
            chords[note.part, note.onset, note.passes, note.length > 0 or (note.voice, graces[note.voice])].append(note)
    return list(chords.values())


def _fingered(chord: list[Note]) -> list[Note]:
    """The notes that only show a finger's place. Where the sounding note is not printed, the stopped one becomes it."""
    free = sorted((note for note in chord if note.harmonic is not Harmonic.TOUCHED), key=lambda note: note.pitch)
    touches = sorted((note for note in chord if note.harmonic is Harmonic.TOUCHED), key=lambda note: note.pitch)
    harmonics = [(touched, _take_stopped(free, touched)) for touched in touches]
    pitches = [stopped.pitch + _node(stopped, touched) if stopped else None for touched, stopped in harmonics]
    fingered = []
    for (touched, stopped), pitch in zip(harmonics, pitches, strict=True):
        sounding = _take_sounding(free, touched, pitch, pitches)
        if stopped and pitch and not sounding:
            stopped.pitch, sounding = pitch, stopped
        if sounding:
            fingered += [_absorb(sounding, note) for note in (touched, stopped) if note and note is not sounding]

    bases = [note for note in free if note.harmonic is Harmonic.STOPPED]
    if any(note.harmonic is Harmonic.SOUNDING for note in chord):
        return fingered + bases
    if bases and any(touched not in fingered for touched in touches):
        raise ValueError("a harmonic is touched where its string has no node, and its sounding pitch is not given")
    return fingered


def _take_stopped(free: list[Note], touched: Note) -> Note | None:
    """The fourth is by far the most usual, which tells the pairs of a double stop apart."""
    below = [
        note
        for note in free
        if _node(note, touched) and (note.harmonic is Harmonic.STOPPED or _is_plain_beside(note, touched))
    ]
    below.sort(key=lambda note: (not note.harmonic, abs(touched.pitch - note.pitch - _FOURTH_SEMITONES)))
    return free.pop(free.index(below[0])) if below else None


def _take_sounding(free: list[Note], touched: Note, pitch: int | None, taken: list[int | None]) -> Note | None:
    """The note that is printed at the `pitch` that sounds, or marked as sounding, or well above a natural harmonic."""
    printed = [note for note in free if note.pitch == pitch]
    spare = [note for note in free if note.pitch not in taken]  # by the other harmonic of a double stop
    printed += [note for note in spare if note.harmonic is Harmonic.SOUNDING]
    if pitch is None:
        lowest = touched.pitch + _FIFTH_SEMITONES
        printed += [note for note in spare if note.pitch >= lowest and _is_plain_beside(note, touched)]
    return free.pop(free.index(printed[0])) if printed else None


def _is_plain_beside(note: Note, touched: Note) -> bool:
    return note.harmonic is None and note.voice == touched.voice


def _node(stopped: Note, touched: Note) -> int:
    """The semitones by which the touch raises the stopped note; 0 if it lies on no node of the string."""
    nodes = _SOUNDING_SEMITONES | _FAR_NODES if stopped.harmonic else _SOUNDING_SEMITONES
    return nodes.get(touched.pitch - stopped.pitch, 0)


def _absorb(sounding: Note, fingered: Note) -> Note:
    """Ties and ornaments may be printed on any of the heads, and a small sounding note with any value."""
    sounding.length = max(sounding.length, fingered.length)
    sounding.tie_start |= fingered.tie_start
    sounding.tie_stop |= fingered.tie_stop
    sounding.trill_semitones = sounding.trill_semitones or fingered.trill_semitones
    sounding.in_chord &= fingered.in_chord
    sounding.hidden &= fingered.hidden
    return fingered
