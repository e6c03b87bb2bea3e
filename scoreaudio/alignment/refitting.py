"""Moves notes that already have rough times to where they are heard."""

import numpy as np

from scoreaudio.alignment.fine import Passage, time_segment
from scoreaudio.alignment.listening import Listening, listen
from scoreaudio.alignment.result import Alignment
from scoreaudio.alignment.route import Segment
from scoreaudio.alignment.verdict import concluded
from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError
from scoreaudio.records import BAR, SHORTEST_NOTE_S
from scoreaudio.score import PlayedScore
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.tuning import tuning_under_notes_cents

_SURE = 0.7
_CHORD_S = 0.1


def refine_notes(notes: np.ndarray, recording: Recording) -> Alignment:
    """Move `NOTE` rows that are right to about a second to where they are heard, and judge them."""
    listening = listen(recording, tuning_under_notes_cents(recording, notes))
    notes = np.sort(notes[notes["start"] < recording.duration_s], order=["start", "pitch"])
    if len(notes) and (alignment := concluded(listening, [retimed(listening, notes, notes["start"])], 0, np.inf)):
        return alignment
    raise AlignmentError(f"{recording.name}: does not sound like the notes that were to be refined against it")


def retimed(listening: Listening, notes: np.ndarray, guess_s: np.ndarray) -> Passage:
    """Every one of `notes`, which are sorted by start, at the time near its `guess_s` at which it is heard."""
    notes = notes.copy()
    notes["end"] = np.maximum(notes["end"], notes["start"] + SHORTEST_NOTE_S)
    knots_s, first = np.unique(np.r_[notes["start"], notes["end"].max()], return_index=True)
    frame = np.r_[guess_s, guess_s[-1] + knots_s[-1] - knots_s[-2]][first] / FRAME_S
    played, no_bars = PlayedScore(notes, np.zeros(len(notes), np.uint8), np.zeros(0, BAR)), np.zeros(0, np.int64)
    segment = Segment(no_bars, no_bars, knots_s, frame, (0, listening.heard.frames))
    return time_segment(listening, played, segment, 0, np.zeros((0, 2)))


def onset_pairs(notes: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The labelled and the heard second of each chord or single note that is surely heard, (n, 2)."""
    sure = heard["confidence"] > _SURE
    labelled_s, late_s = notes["start"][sure], (heard["start"] - notes["start"])[sure]
    opens = np.diff(labelled_s // _CHORD_S, prepend=-np.inf) > 0
    firsts, by_chord = np.flatnonzero(opens), np.lexsort((late_s, np.cumsum(opens)))
    middle = by_chord[firsts + np.diff(firsts, append=len(opens)) // 2]
    return np.c_[labelled_s[middle], labelled_s[middle] + late_s[middle]]


def running_median(values: np.ndarray, reach: int) -> np.ndarray:
    if not len(values):
        return values
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1), axis=1)
