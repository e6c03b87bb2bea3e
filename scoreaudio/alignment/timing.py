"""The fine pass: the frame of every event, then of every note, within a band around the coarse path.

Events form a semi-Markov chain whose durations follow the local tempo. Forward-backward gives each event a
distribution over frames, so the same pass tells how sure it is.
"""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.events import Events, templates
from scoreaudio.kernels import kernel
from scoreaudio.transcription.layers import PITCHES
from scoreaudio.transcription.network import LOGIT, Heard

# Each pass: frames searched on both sides, spread of log durations, and events that set the local tempo on each side.
_PASSES = ((40, 0.25, 24), (18, 0.17, 12))
_EDGE_SPREAD = 0.5  # the first and last events may be cut off or held
_SOFT_FRAMES = 1.5  # added to durations, so that very short ones are not held to a ratio
_ANCHOR_SPREAD_FRAMES = 8.0  # within this, an annotation is no better than the audio and has no say
_ANCHOR_FLOOR = 0.05  # the likelihood of any frame far from an annotation: a mistyped row pulls no harder than this
_RESTRIKE_FRAMES = 6
_RESTRIKE_PRICE = 4.0  # for each pitch that is struck again sooner
_SURE_FRAMES = 5
_HURRY_EVENTS = 3
_WIDE_TEMPO_EVENTS = 60

# What the detector's outputs are worth, by byte. An unheard note costs little, since notes fade and hide one another.
_ONSET_RATIO = 0.08 + np.exp(np.minimum(LOGIT, 1) + 4)
_SOUND_GAIN = 0.045 * (LOGIT + 1).clip(-1, 2)

# How far a note lies from its event: mostly a frame or so, but a rolled chord or a late singer much further.
_REACH_FRAMES = 16
_LAG = np.arange(-_REACH_FRAMES, _REACH_FRAMES + 1, dtype=np.float32)
_ASYNCHRONY = 0.283 * np.exp(-0.5 * (_LAG / 1.2) ** 2) + 0.017 * np.exp(-np.abs(_LAG) / 4.5)


@dataclass(frozen=True)
class Timing:
    """Fractional frames."""

    event_frame: np.ndarray  # (events + 1,)
    note_frame: np.ndarray  # (notes,)
    note_sureness: np.ndarray  # (notes,) the probability of lying within 100 ms, if the score is what was played


@dataclass(frozen=True)
class Hints:
    """What is known beforehand about each entry of `Events.time_s`, in frames."""

    guess: np.ndarray
    slack: np.ndarray  # how much further off than usual the guess may be
    anchor: np.ndarray  # an annotation, or NaN
    room: tuple[int, int]  # all events lie between these


def time_notes(heard: Heard, events: Events, row: np.ndarray, weight: np.ndarray, hints: Hints) -> Timing:
    """Time the notes of `events`, whose pitches are the detector's `row`s."""
    onset, sound = templates(events, row, weight, PITCHES)
    none = np.zeros((1, PITCHES), np.float32)
    onset, change = np.r_[onset, none], np.diff(sound, axis=0, prepend=none, append=none)
    # One stroke cannot serve two events, however well it fits both.
    restruck = np.exp(-_RESTRIKE_PRICE * np.minimum(np.vecdot(onset[:-1], onset[1:]), 8).astype(np.float64))
    heard_onset, heard_sound = heard.onset.view(np.uint8), heard.sound.view(np.uint8)

    frame, slack = hints.guess, hints.slack
    for reach, spread, tempo_events in _PASSES:
        low, high = _band(frame, reach + slack, hints.room)
        bounds = np.r_[0, np.cumsum(high - low)]
        chance = np.zeros(bounds[-1])
        _weigh(heard_onset, heard_sound, onset, change, hints.anchor, low, bounds, chance)
        spreads = np.full(len(events), spread)
        spreads[[0, -1]] = _EDGE_SPREAD
        _forward_backward(chance, low, bounds, _expected_frames(events.time_s, frame, tempo_events), spreads, restruck)
        frame, slack = _medians(chance, low, bounds), slack / 4
    note_frame, sureness = np.empty((2, len(row)))
    _time_each_note(heard_onset, chance, low, bounds, events.of_note, row, note_frame, sureness)
    return Timing(frame, note_frame, sureness * _unhurried(events.time_s, frame)[events.of_note])


def _band(frame: np.ndarray, reach: np.ndarray, room: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each event's first and one-past-last frame: near its own and its neighbours'. Both rise, so a path exists."""
    low = np.maximum(np.r_[frame[0], frame[:-1]], frame - 2 * reach) - reach
    low[-1] = low[-2]  # the search cannot tell the last chord from the silence after it
    high = np.minimum(np.r_[frame[1:], frame[-1]], frame + 2 * reach) + reach
    low = np.minimum.accumulate(low[::-1])[::-1].astype(np.int64).clip(room[0], room[1] - 1)
    return low, np.maximum.accumulate(high).astype(np.int64).clip(low + 1, room[1])


def _expected_frames(written_s: np.ndarray, frame: np.ndarray, reach_events: int) -> np.ndarray:
    """How long each event would last at the tempo of its neighbours. A pause among them counts only a little."""
    written, played = np.diff(written_s), np.diff(frame)
    window = np.hanning(2 * reach_events + 1)
    window[reach_events] = 0
    overall = max(played.sum(), 1) / written.sum()

    def at_local_tempo(frames: np.ndarray) -> np.ndarray:
        above, below = (np.convolve(part, window)[reach_events:][: len(part)] for part in (frames, written))
        return (above + 1e-3 * overall) / (below + 1e-3) * written

    return at_local_tempo(np.minimum(played, 2 * at_local_tempo(played) + 2))


def _unhurried(written_s: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """1 for each event, falling to 0.3 where it and its neighbours go by at three times the wider tempo."""
    window = np.ones(2 * _HURRY_EVENTS + 1)
    expected, played = (
        np.convolve(frames + 1, window)[_HURRY_EVENTS:][: len(frames)]
        for frames in (_expected_frames(written_s, frame, _WIDE_TEMPO_EVENTS), np.diff(frame))
    )
    return np.interp(expected / played, [1.6, 3], [1, 0.3])


def _medians(chance: np.ndarray, low: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    total, half = np.cumsum(chance), np.arange(len(low)) + 0.5
    cell = np.searchsorted(total, half)
    return np.maximum.accumulate(low + cell - bounds[:-1] + 0.5 - (total[cell] - half) / chance[cell])


# No fastmath: inlined into its callers, it would round one way when just compiled and another from the cache.
@kernel()
def _onset_ratios(heard_onset: np.ndarray, row: int, first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For a note whose event lies in `count` frames from `first`: its onset's likelihood, and then its event's."""
    own, of_event = np.empty(count + 2 * _REACH_FRAMES, np.float32), np.empty(count, np.float32)
    for index in range(len(own)):
        own[index] = _ONSET_RATIO[heard_onset[min(max(first + index - _REACH_FRAMES, 0), len(heard_onset) - 1), row]]
    of_event[:] = 0
    for lag in range(len(_ASYNCHRONY)):
        shifted = own[lag:]
        for index in range(count):
            of_event[index] += _ASYNCHRONY[lag] * shifted[index]
    return own, of_event


@kernel()
def _weigh(
    heard_onset: np.ndarray,
    heard_sound: np.ndarray,
    onset: np.ndarray,
    change: np.ndarray,
    anchor: np.ndarray,
    low: np.ndarray,
    bounds: np.ndarray,
    likelihood: np.ndarray,
) -> None:
    """The likelihood of each event at each frame of its band, up to a factor for each event.

    A note's sound counts from its event to its end, so its running total is charged to the one and paid to the other.
    """
    for event in range(len(low)):
        out, first = likelihood[bounds[event] : bounds[event + 1]], low[event]
        for row in range(PITCHES):
            if abs(change[event, row]) > 1e-3:
                total = 0.0
                for index in range(len(out)):
                    out[index] -= change[event, row] * total
                    total += _SOUND_GAIN[heard_sound[first + index, row]]
            if onset[event, row]:
                ratios = _onset_ratios(heard_onset, row, first, len(out))[1]
                for index in range(len(out)):
                    out[index] += onset[event, row] * np.log(ratios[index])
        best = -np.inf
        for index in range(len(out)):
            if not np.isnan(anchor[event]):
                miss = (first + index - anchor[event]) / _ANCHOR_SPREAD_FRAMES
                out[index] += np.log(_ANCHOR_FLOOR + np.exp(-0.5 * miss**6))
            best = max(best, out[index])
        for index in range(len(out)):
            out[index] = np.exp(max(out[index] - best, -80))


@kernel(fastmath=True)
def _forward_backward(
    chance: np.ndarray,
    low: np.ndarray,
    bounds: np.ndarray,
    expected: np.ndarray,
    spreads: np.ndarray,
    restruck: np.ndarray,
) -> None:
    """Turn likelihoods into posteriors, in place."""
    count, forward = len(low), chance.copy()
    logs = np.empty(low[-1] + bounds[-1] - bounds[-2] - low[0])
    for frames in range(len(logs)):
        logs[frames] = np.log(frames + _SOFT_FRAMES)
    for turn in range(2 * count - 2):
        ahead = turn < count - 1
        event = turn if ahead else 2 * count - 3 - turn
        here, there, end = bounds[event], bounds[event + 1], bounds[event + 2]
        # Student's t on log durations. Index 0 leads from this band's last frame to the next one's first.
        prior, centre = np.empty(end - here - 1), np.log(expected[event] + _SOFT_FRAMES)
        for index in range(len(prior)):
            frames = low[event + 1] - low[event] - (there - here) + 1 + index
            z = (logs[max(frames, 0)] - centre) / spreads[event]
            prior[index] = (frames >= 0) / ((3 + z * z) * (3 + z * z) * (abs(frames) + _SOFT_FRAMES))
            if frames < min(_RESTRIKE_FRAMES, 0.4 * expected[event]):
                prior[index] *= restruck[event]
        total = 0.0
        if ahead:
            target = forward[there:end]
            target[:] = 0
            for index in range(there - here):
                shifted, mass = prior[there - here - 1 - index :], forward[here + index]
                for other in range(end - there):
                    target[other] += mass * shifted[other]
            for other in range(end - there):
                target[other] *= chance[there + other]
                total += target[other]
        else:
            # `chance` holds likelihood times backward message from here on, and `forward` the posterior.
            target, source = chance[here:there], chance[there:end]
            for index in range(there - here):
                shifted, mass = prior[there - here - 1 - index :], 1e-140
                for other in range(end - there):
                    mass += source[other] * shifted[other]
                target[index] *= mass
                forward[here + index] *= mass
                total += target[index]
        for index in range(len(target)):
            target[index] = target[index] / total + 1e-140
    for event in range(count):
        total = 0.0
        for cell in range(bounds[event], bounds[event + 1]):
            total += forward[cell]
        for cell in range(bounds[event], bounds[event + 1]):
            chance[cell] = forward[cell] / total


@kernel(fastmath=True)
def _time_each_note(
    heard_onset: np.ndarray,
    chance: np.ndarray,
    low: np.ndarray,
    bounds: np.ndarray,
    event_of: np.ndarray,
    rows: np.ndarray,
    note_frame: np.ndarray,
    sureness: np.ndarray,
) -> None:
    """The median of each note's own posterior, and the mass near it."""
    for note in range(len(rows)):
        event = event_of[note]
        of_event = chance[bounds[event] : bounds[event + 1]]
        own, ratios = _onset_ratios(heard_onset, rows[note], low[event], len(of_event))
        posterior = np.empty(len(own))
        posterior[:] = 0
        for index in range(len(of_event)):
            if of_event[index] > 1e-5:
                for lag in range(len(_ASYNCHRONY)):
                    posterior[index + lag] += of_event[index] / ratios[index] * _ASYNCHRONY[lag] * own[index + lag]
        index, total = 0, posterior[0]
        while total < 0.5 and index < len(posterior) - 1:
            index += 1
            total += posterior[index]
        note_frame[note] = low[event] - _REACH_FRAMES + index + 0.5 - (total - 0.5) / posterior[index]
        sureness[note] = 0
        for near in range(max(0, index - _SURE_FRAMES), min(index + _SURE_FRAMES + 1, len(posterior))):
            sureness[note] += posterior[near]
