"""Faults of a whole score or part that the recording shows. They are mended where they can be, or else refused."""

from dataclasses import replace

import numpy as np

from scoreaudio.alignment.coarse import Match
from scoreaudio.alignment.comparison import SHIFTS, best_shift, support
from scoreaudio.alignment.listening import Listening
from scoreaudio.alignment.parts import SEMITONES, UNPLAYED, described, fates, registers
from scoreaudio.alignment.route import Route
from scoreaudio.errors import AlignmentError
from scoreaudio.score import Score

_NAMES = ["C", "C sharp", "D", "E flat", "E", "F", "F sharp", "G", "A flat", "A", "B flat", "B"]
_SURE_LOG_ODDS = 25.0  # with less, it may be another piece, and nothing can be said of its mode or key
_LEAST_NOTES = 4
_SEMITONE_OFF = 1.5  # times as clearly heard as where it is written
_OTHER_MODE_SHARE = 0.05  # of the notes
_LOWEST_KEY = 21  # the piano's


def mended(listening: Listening, route: Route, match: Match, key_given: bool) -> tuple[Score, list[str]]:
    """The score with each part in the octave where it sounds and none that is not played, and what was done to it."""
    notes, rows = route.rough_notes(match.path, match.transposition)
    sure, like = match.log_odds >= _SURE_LOG_ODDS, f"{listening.recording.name}: sounds like {route.score.name}"
    if key_given and (shift := best_shift(listening, notes)) and (sure or shift % 12 == 0):
        given = match.transposition
        raise AlignmentError(
            f"{like} at a transposition of {given + shift:+d}{'' if sure else ', if at all'}, not {given:+d}"
        )
    if sure and (instead := _other_accidentals(listening, notes)):
        raise AlignmentError(f"{like}, but in another mode or with other accidentals: it has {', '.join(instead)}")
    written, repairs = _mended_parts(listening, route.score, notes, route.written_rows[rows], match.transposition)
    return replace(route.score, written_notes=written) if repairs else route.score, repairs


def _other_accidentals(listening: Listening, notes: np.ndarray) -> list[str]:
    """The pitch classes that are heard a semitone away throughout, if they are more than a few notes."""
    pitch_class = notes["pitch"].astype(np.int64) % 12
    _, heard, counts = support(listening, notes, pitch_class)
    beside = heard[:, 1:3]
    off = np.flatnonzero((beside.max(axis=1) > _SEMITONE_OFF * heard[:, 0] + 0.05) & (counts[:, 0] >= _LEAST_NOTES))
    if np.isin(pitch_class, off).mean() < _OTHER_MODE_SHARE:
        return []
    return [f"{_NAMES[(one + SHIFTS[1 + beside[one].argmax()]) % 12]} for {_NAMES[one]}" for one in off]


def _mended_parts(
    listening: Listening, score: Score, notes: np.ndarray, rows: np.ndarray, transposition: int
) -> tuple[np.ndarray, list[str]]:
    """The score's written notes as they are played. `rows` say which of them each of the `notes` is."""
    written = score.written_notes.copy()
    playable = written["pitch"] + transposition >= _LOWEST_KEY
    repairs = (
        [] if playable.all() else [f"The notes below MIDI {_LOWEST_KEY} are taken for key switches, and left out."]
    )
    player = np.unique(written["instrument"], return_inverse=True)[1] << 32 | written["part"].astype(np.uint32)
    part, notes, rows = registers(player, written["pitch"] * playable), notes[playable[rows]], rows[playable[rows]]
    heard_fate, fate = fates(listening, notes, part[rows]), np.zeros(len(written), np.int64)
    for one in np.unique(part[rows[heard_fate > 0]]):
        own = part[rows] == one
        fate[part == one] = _as_written(heard_fate[own], written["start"][rows[own]], written["start"][part == one])
        for kind in np.setdiff1d(fate[rows[own]], 0):
            changed = written[rows[own & (fate[rows] == kind)]]
            said = f"The {described(changed)}"
            if len(changed) < own.sum():
                said += f" in {_bars(score.written_bars['measure'][changed['bar']])}"
            if kind == UNPLAYED:
                repairs.append(f"{said} are not heard in the recording, and are left out.")
            else:
                repairs.append(f"{said} are labelled {SEMITONES[kind]:+d} semitones away, where they sound.")
    written["pitch"] += SEMITONES[fate]
    return written[playable & (fate != UNPLAYED)], repairs


def _as_written(fate: np.ndarray, heard_s: np.ndarray, written_s: np.ndarray) -> np.ndarray:
    """The fates of one part's notes at `written_s`, from those of the notes at `heard_s`, in written seconds too.

    Each takes after the last of those, as ties and trills must. A repeated note is changed only if all passes agree.
    """
    times_s, index = np.unique(heard_s, return_inverse=True)
    agreed = np.zeros(len(times_s), np.int64)
    agreed[index] = fate
    agreed[index[agreed[index] != fate]] = 0
    return agreed[(np.searchsorted(times_s, written_s + 1e-6) - 1).clip(0)]


def _bars(measures: np.ndarray) -> str:
    first, last = measures.min(), measures.max()
    whole = len(np.unique(measures)) > last - first
    return f"bar {first}" if first == last else f"{'' if whole else 'some of the '}bars {first} to {last}"
