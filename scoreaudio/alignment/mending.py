"""Faults of a whole score or part that the recording shows. They are mended where they can be, or else refused."""

from dataclasses import replace

import numpy as np

from scoreaudio.alignment.coarse import Match
from scoreaudio.alignment.comparison import SHIFTS, best_shift, support
from scoreaudio.alignment.listening import Listening
from scoreaudio.alignment.route import Route
from scoreaudio.errors import AlignmentError
from scoreaudio.score import Score

_NAMES = ["C", "C sharp", "D", "E flat", "E", "F", "F sharp", "G", "A flat", "A", "B flat", "B"]
_SURE_LOG_ODDS = 25.0  # with less, it may be another piece, and nothing can be said of its parts
_LEAST_NOTES = 8
_SEMITONE_OFF = 1.5  # times as clearly heard as where it is written
_OTHER_MODE_SHARE = 0.05  # of the notes
# The same for each of `SHIFTS` that is an octave. More is asked above, where a part's overtones are.
_OCTAVE_OFF = np.array([{-12: 1.6, 12: 3.0, -24: 2.5, 24: 4.0}.get(shift, np.inf) for shift in SHIFTS.tolist()])
_BELOW = SHIFTS.tolist().index(-12)
_ALONE_SHARE = 0.2  # a part that has fewer notes to itself is doubled by others, and too little is known of it
_LOWEST_KEY = 21  # the piano's
_REGISTER_GAP = 12  # semitones between a part's notes and its key switches
_POLYPHONY = 4.5, 7  # notes at once, in clear music and in crowded music, for which the next two are given
_QUIET = 0.25, 0.05  # a part that is played is heard at least this well, beside the others
_ELSEWHERE = 0.33, 0.6  # one that is moved must be heard this well in its new octave


def mended(listening: Listening, route: Route, match: Match, key_given: bool) -> tuple[Score, list[str]]:
    """The score with each part in the octave where it sounds and none that is not played, and what was done to it."""
    notes, rows = route.rough_notes(match.path, match.transposition)
    sure, like = match.log_odds >= _SURE_LOG_ODDS, f"{listening.recording.name}: sounds like {route.score.name}"
    if key_given and (shift := best_shift(listening, notes)) and (sure or shift % 12 == 0):
        given = match.transposition
        raise AlignmentError(
            f"{like} at a transposition of {given + shift:+d}{'' if sure else ', if at all'}, not {given:+d}"
        )
    if not sure:
        return route.score, []
    if instead := _other_accidentals(listening, notes):
        raise AlignmentError(f"{like}, but in another mode or with other accidentals: it has {', '.join(instead)}")
    written = route.score.written_notes.copy()
    playable = written["pitch"] + match.transposition >= _LOWEST_KEY
    written, repairs = _mended_parts(listening, notes, written, route.written_rows[rows], playable)
    return replace(route.score, written_notes=written) if repairs else route.score, repairs


def _other_accidentals(listening: Listening, notes: np.ndarray) -> list[str]:
    """The pitch classes that are heard a semitone away throughout, if they are more than a few notes."""
    pitch_class = notes["pitch"].astype(np.int64) % 12
    _, heard, counts = support(listening, notes, pitch_class)
    beside = heard[:, 1:3]
    off = np.flatnonzero((beside.max(axis=1) > _SEMITONE_OFF * heard[:, 0] + 0.05) & (counts[:, 0] >= _LEAST_NOTES / 2))
    if np.isin(pitch_class, off).mean() < _OTHER_MODE_SHARE:
        return []
    return [f"{_NAMES[(one + SHIFTS[1 + beside[one].argmax()]) % 12]} for {_NAMES[one]}" for one in off]


def _mended_parts(
    listening: Listening, notes: np.ndarray, written: np.ndarray, rows: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """`rows` say which of the `written` notes each of the `notes` is. A part is judged register by register."""
    part = np.unique(written["instrument"], return_inverse=True)[1] << 32 | written["part"].astype(np.uint16)
    repairs = [] if kept.all() else [f"The notes below MIDI {_LOWEST_KEY} are taken for key switches, and left out."]
    keys, key_of_note = np.unique(part * 256 + written["pitch"] * kept, return_inverse=True)
    register = (np.cumsum(np.diff(keys, prepend=-256) >= _REGISTER_GAP) - 1)[key_of_note]
    anywhere, alone, counts = support(listening, notes, register[rows])
    crowded = np.interp(_polyphony(notes), _POLYPHONY, (0, 1))
    for one in np.flatnonzero(counts[:, 0] * (counts[:, 0].sum() - counts[:, 0] >= _LEAST_NOTES)):
        own, usual = (
            register == one,
            np.average(np.delete(alone[:, 0], one), weights=np.delete(counts[:, 0], one)) + 1e-6,
        )
        # All is measured by the other parts. Half a note more, heard as they are, keeps a few notes from deciding.
        heard = (alone[one, 0] / usual * counts[one, 0] + 0.5) / (counts[one, 0] + 0.5)
        faint = (heard + alone[one, 1:3].sum() / usual) / np.interp(crowded, (0, 1), _QUIET)  # with a singer's vibrato
        elsewhere = alone[one] / usual * (counts[one] >= _LEAST_NOTES)
        if faint < 2 and crowded < 0.5 and counts[one, 0] >= _LEAST_NOTES and anywhere[one, _BELOW] > 0.75 * usual:
            # What is heard may be overtones. An octave lower it is mostly in unison, or wholly and adds nothing.
            elsewhere[_BELOW], faint = (1, faint) if counts[one, _BELOW] else (0, 0)
        elsewhere *= (elsewhere > np.interp(crowded, (0, 1), _ELSEWHERE)) / _OCTAVE_OFF
        name, pitch = written["instrument"][own][0].decode(), written["pitch"][own]
        said = f"The notes of {name or 'a part'} from MIDI {pitch.min()} to {pitch.max()}"
        if elsewhere.max() > heard:
            written["pitch"][own] += (shift := SHIFTS[elsewhere.argmax()])
            repairs.append(f"{said} are labelled {shift:+d} semitones away, where they sound.")
        elif faint < 1 and counts[one, 0] > _ALONE_SHARE * np.count_nonzero(register[rows] == one):
            kept[own] = False
            repairs.append(f"{said} are not heard in the recording, and are left out.")
    return written[kept], repairs


def _polyphony(notes: np.ndarray) -> float:
    """How many notes sound at a usual onset. Unisons count once."""
    notes = notes[np.unique(notes["start"] + 1e6 * notes["pitch"], return_index=True)[1]]
    starts_s, ends_s = np.sort(notes["start"]), np.sort(notes["end"])
    return float(np.mean(np.searchsorted(starts_s, starts_s, "right") - np.searchsorted(ends_s, starts_s, "right")))
