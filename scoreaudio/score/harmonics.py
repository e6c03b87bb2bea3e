"""String harmonics, which are printed where the fingers lie and not where they sound."""

from collections import defaultdict

from scoreaudio.score.printed_notes import Harmonic, Note

# From the stopped note to the one that is touched, and to the one that then sounds.
_SOUNDING_SEMITONES = {3: 31, 4: 28, 5: 24, 7: 19, 9: 28, 12: 12}


def realise_harmonics(notes: list[Note]) -> list[Note]:
    """`notes` with each pair of a stopped and a touched note made into the one that sounds.

    A touched note alone is a natural harmonic on a string that is not known, and stays as it is printed.
    """
    chords: dict[tuple[int, float, bool], list[Note]] = {
        (note.voice, note.onset, not note.length): [] for note in notes if note.harmonic
    }
    for note in notes if chords else ():
        chords.get((note.voice, note.onset, not note.length), []).append(note)
    silent = {note for chord in chords.values() for note in _fingered(chord)}
    return [note for note in notes if note not in silent]


def _fingered(chord: list[Note]) -> list[Note]:
    """The notes that only show a finger's place. Where the sounding note is not printed, the stopped one becomes it."""
    roles = defaultdict(list)
    for note in chord:
        roles[note.harmonic].append(note)
    if roles[Harmonic.SOUNDING]:
        fingered = roles[Harmonic.STOPPED] + roles[Harmonic.TOUCHED]
        return fingered + [note for note in roles[None] if any(_node(note, top) for top in roles[Harmonic.TOUCHED])]
    fingered, free = [], roles[Harmonic.STOPPED] + roles[None]
    for touched in sorted(roles[Harmonic.TOUCHED], key=lambda note: note.pitch):
        # The fourth is by far the most usual, which tells the pairs of a double stop apart.
        below = sorted(free, key=lambda note: abs(touched.pitch - note.pitch - 5))
        if stopped := next((note for note in below if _node(note, touched)), None):
            free.remove(stopped)
            stopped.pitch += _node(stopped, touched)
            fingered += [touched, *(note for note in free if note.pitch == stopped.pitch)]
    return fingered


def _node(stopped: Note, touched: Note) -> int:
    """The semitones by which the touch raises the stopped note; 0 if it lies on no node of the string."""
    return _SOUNDING_SEMITONES.get(touched.pitch - stopped.pitch, 0)
