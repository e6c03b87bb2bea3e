"""Listens to a recording and settles what the search needs: tuning, transposition and how close a match to ask for."""

from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.alignment.result import AlignSettings
from scoreaudio.alignment.search import BACKGROUND, STEP_FRAMES, Chroma, Path, chroma_of, search
from scoreaudio.alignment.segments import Route
from scoreaudio.audio import Recording
from scoreaudio.timebase import HOP_SAMPLES
from scoreaudio.transcription.network import CHANCE, Heard, detector_rows, hear
from scoreaudio.tuning import estimate_tuning_cents

_SHIFTS = np.arange(-6, 6)
_PROBES = 5
_PROBE_STEPS = 112
_PROBE_CELLS = 10**9  # about a second's work
_CLEAR_PROBE_GAIN = 30.0
_MOST_CONTENDERS = 3
_WRITTEN_KEY_MARGIN = 1.05  # where a passage returns in another key, the written key is the likelier reading
_NEAR_OCTAVE_MARGIN = 1.15
_CLOSE_GAIN = 0.17  # for each step on the score; below it the recording is murky or the score a reduction
_AMPLE_STEPS = 280
_LENIENCY = 0.72
_TRIAL_CELLS = 5 * 10**7  # up to here the written key is tried first
_PLAIN_GAIN = 0.33  # for each step of music; no wrong key gains so much
_RETUNE_CENTS = 12.0
_WRAP_CENTS = 30.0


@dataclass(frozen=True)
class Listening:
    """A recording as the aligner hears it."""

    recording: Recording
    heard: Heard
    chroma: Chroma
    tuning_cents: float


@dataclass(frozen=True)
class CoarseMatch:
    transposition: int
    path: Path
    chroma: Chroma  # as it was searched
    lenient: bool


def listen(recording: Recording, tuning_cents: float | None = None) -> Listening:
    tuning_cents = estimate_tuning_cents(recording) if tuning_cents is None else tuning_cents
    heard = hear(recording, tuning_cents)
    return Listening(recording, heard, chroma_of(heard), tuning_cents)


def find_match(listening: Listening, route: Route, transposition: int | None) -> CoarseMatch:
    """The coarse path, and the transposition unless it is given. Where nothing matches closely, less is asked."""
    for leniency in (1.0, _LENIENCY):
        chroma = replace(listening.chroma, background=leniency * listening.chroma.background)
        paths = (
            _likely_paths(chroma, route)
            if transposition is None
            else {transposition: search(chroma, route.chain, transposition)}
        )
        shift = max(paths, key=lambda shift: paths[shift].gain * (_WRITTEN_KEY_MARGIN if shift == 0 else 1))
        path = paths[shift]
        on = np.count_nonzero(path.event != BACKGROUND)
        if path.gain > _CLOSE_GAIN * on and on >= min(_AMPLE_STEPS, 0.3 * listening.chroma.musical.sum()):
            break
    if transposition is None:
        shift = _in_best_octave(listening.heard, route, path, shift)
    return CoarseMatch(shift, path, chroma, lenient=leniency < 1)


def _likely_paths(chroma: Chroma, route: Route) -> dict[int, Path]:
    """The path for each shift that may be the best."""
    paths = {}
    if len(chroma) * len(route.events) < _TRIAL_CELLS:
        paths[0] = search(chroma, route.chain, 0)
        if paths[0].gain > _PLAIN_GAIN * max(chroma.musical.sum(), _AMPLE_STEPS):
            return paths
    paths |= {
        shift: search(chroma, route.chain, shift) for shift in _likely_shifts(chroma, route) if shift not in paths
    }
    return paths or {0: Path(np.full(len(chroma), BACKGROUND), np.zeros(len(chroma), bool), 0.0)}


def _likely_shifts(chroma: Chroma, route: Route) -> list[int]:
    """Samples of a longer recording rule out most shifts at a fraction of the cost. They may rule out all."""
    musical = np.flatnonzero(chroma.musical)
    affordable = _PROBE_CELLS // (len(_SHIFTS) * len(route.events) * _PROBE_STEPS)
    for probes in _PROBES, max(affordable, 2 * _PROBES):
        if len(musical) <= probes * _PROBE_STEPS:
            return _SHIFTS.tolist()
        firsts = ((np.arange(probes) + 0.5) / probes * len(musical) - _PROBE_STEPS / 2).astype(int)
        probe = chroma[musical[(firsts[:, None] + np.arange(_PROBE_STEPS)).ravel()]]
        gains = np.array([search(probe, route.chain, shift).gain for shift in _SHIFTS.tolist()])
        contenders = _SHIFTS[gains >= gains.max() / 2]
        if gains.max() > _CLEAR_PROBE_GAIN and len(contenders) <= _MOST_CONTENDERS:
            return contenders.tolist()
    return []


def _in_best_octave(heard: Heard, route: Route, path: Path, shift: int) -> int:
    steps = np.flatnonzero((np.diff(path.event, prepend=BACKGROUND) != 0) & (path.event != BACKGROUND))
    frame_of_event = np.full(len(route.events), -1)
    frame_of_event[path.event[steps]] = np.minimum((steps + 1) * STEP_FRAMES, heard.frames - 1)
    frame = frame_of_event[route.events.of_note]
    frame, pitch = frame[frame >= 0], route.pitch[frame >= 0]

    def support(option: int) -> float:
        total = CHANCE[heard.sound[frame, detector_rows(pitch + option)].view(np.uint8)].sum()
        return float(total) * (_NEAR_OCTAVE_MARGIN if abs(option) <= 7 else 1)

    return max((shift, shift + 12, shift - 12), key=support)


def better_tuning_cents(
    listening: Listening, route: Route, coarse: CoarseMatch, settings: AlignSettings
) -> float | None:
    """Another tuning to listen with, if the first estimate was misled."""
    if settings.tuning_cents is not None:
        return None
    cents = listening.tuning_cents
    if settings.transposition is not None and abs(cents) > _WRAP_CENTS:
        # Near a quarter tone the estimate may have chosen the other semitone than the given transposition.
        side = int(np.sign(cents))
        if search(coarse.chroma, route.chain, coarse.transposition - side).gain > coarse.path.gain:
            return -50.0 * side
    on = np.flatnonzero(coarse.path.event != BACKGROUND)
    musical = listening.chroma.musical
    if len(on) and musical[on[0] : on[-1]].sum() < 0.8 * musical.sum():
        # The music before or after the piece may be tuned otherwise.
        first, last = on[[0, -1]] * STEP_FRAMES * HOP_SAMPLES
        own_cents = estimate_tuning_cents(listening.recording, range(first, last))
        if abs(own_cents - cents) > _RETUNE_CENTS:
            return own_cents
    return None
