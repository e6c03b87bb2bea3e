"""The fine pass: the frame of every event, then of every note, within a band around the coarse path.

Events form a semi-Markov chain whose durations follow the local tempo. Forward-backward gives each event a
distribution over frames, so the same pass tells how sure it is.
"""

from dataclasses import dataclass

import numba
import numpy as np

from scoreaudio.alignment.detector import LOGIT_STEP, Heard
from scoreaudio.alignment.events import Events, templates
from scoreaudio.alignment.layers import PITCHES

P = dict(onset_prior=-4.0, onset_floor=0.15, onset_gain=1.0, sound_gain=0.12, sound_low=-3.0, sound_high=2.0, sound_bias=1.0,
         spread=(0.45, 0.25, 0.2), band=(70, 40, 24), tempo_events=(6, 4, 3), soft=2.0, tails=4.0, async_in=1.0, async_out=4.5, async_share=0.15,
         note_gain=1.0, anchor_sd=4.0, anchor_floor=0.05, chord_power=0.0, note_in=1.0, note_out=4.5, note_share=0.15)
_REACH = 16  # frames that a note may lie from its event


@dataclass(frozen=True)
class Timing:
    """Fractional frames."""

    event_frame: np.ndarray  # (events + 1,)
    note_frame: np.ndarray  # (notes,)
    note_sureness: np.ndarray  # (notes,) the probability of lying within 100 ms, if the score is what was played


def time_notes(
    heard: Heard,
    events: Events,
    row: np.ndarray,
    weight: np.ndarray,
    guess_frame: np.ndarray,
    frames: tuple[int, int],
    anchor_frame: np.ndarray,
) -> Timing:
    """Time notes, whose pitches are the detector's `row`s, between two `frames`.

    `guess_frame` and `anchor_frame` (NaN where there is no annotation) have an entry for each of `events.time_s`.
    """
    onset, sound = templates(events, row, weight, PITCHES)
    change = np.diff(sound, axis=0, prepend=0, append=0).astype(np.float32)
    logit = LOGIT_STEP * np.arange(256).astype(np.int8)
    onset_ratio = (P["onset_floor"] + np.exp(np.minimum(logit, 1.0) - P["onset_prior"])) ** P["onset_gain"]
    sound_gain = P["sound_gain"] * (logit + P["sound_bias"]).clip(P["sound_low"], P["sound_high"])
    lag = np.arange(-_REACH, _REACH + 1)
    def kernel(a, b, c):
        k = (1 - c) * np.exp(-0.5 * (lag / a) ** 2) / (2.5066 * a) + c * np.exp(-np.abs(lag) / b) / (2 * b)
        return (k / k.sum()).astype(np.float32)
    asynchrony = kernel(P["async_in"], P["async_out"], P["async_share"])
    heard_onset, heard_sound = heard.onset.view(np.uint8), heard.sound.view(np.uint8)
    onset_ratio, sound_gain = onset_ratio.astype(np.float32), sound_gain.astype(np.float32)

    frame = guess_frame.astype(np.float64)
    for spread, band, tempo_events in zip(P["spread"], P["band"], P["tempo_events"], strict=True):
        low, high = _band(frame, band, frames)
        bounds = np.r_[0, np.cumsum(high - low)]
        evidence = np.zeros(bounds[-1], np.float32)
        _weigh(heard_onset, heard_sound, onset_ratio, sound_gain, asynchrony, onset, change, low, bounds, evidence)
        owner = np.repeat(np.arange(len(low)), high - low)
        cell_frame = np.arange(bounds[-1]) - (bounds[:-1] - low)[owner]
        anchored = np.isfinite(anchor_frame)[owner]
        miss = (cell_frame[anchored] - anchor_frame[owner[anchored]]) / P["anchor_sd"]
        evidence[anchored] += np.log(P["anchor_floor"] + np.exp(-0.5 * miss**2))
        likelihood = np.exp((evidence - np.maximum.reduceat(evidence, bounds[:-1])[owner]).clip(-80).astype(np.float64))
        expected = _expected_frames(events.time_s, frame, tempo_events)
        spreads = np.full(len(expected), spread)
        spreads[[0, -1]] = 0.5
        chance = _forward_backward(likelihood, low, bounds, expected, spreads, P["soft"], P["tails"])
        frame = _medians(chance, cell_frame, bounds)
    note_frame, sureness = np.empty((2, len(row)))
    _time_each_note(heard_onset, onset_ratio, kernel(P["note_in"], P["note_out"], P["note_share"]), chance, low, bounds, events.of_note, row, note_frame, sureness)
    return Timing(frame, note_frame, sureness)


def _band(frame: np.ndarray, reach: int, frames: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each event's first and one-past-last frame. Both rise, so that a path exists."""
    low = (np.r_[frame[0], frame[:-1]].clip(frame - 3 * reach) - reach).astype(np.int64).clip(frames[0], frames[1] - 1)
    high = (np.r_[frame[1:], frame[-1]].clip(None, frame + 3 * reach) + reach).astype(np.int64).clip(low + 1, frames[1])
    return np.maximum.accumulate(low), np.maximum.accumulate(high)


def _expected_frames(written_s: np.ndarray, frame: np.ndarray, reach_events: int) -> np.ndarray:
    """How long each event would last at the tempo of its neighbours. A pause among them counts only a little."""
    written, played = np.diff(written_s), np.diff(frame)
    window = np.hanning(4 * reach_events + 1)
    window[2 * reach_events] = 0

    def nearby(values: np.ndarray) -> np.ndarray:
        return np.convolve(values, window)[2 * reach_events :][: len(values)]

    overall = max(played.sum(), 1) / written.sum()
    expected = (nearby(played) + 1e-3 * overall) / (nearby(written) + 1e-3) * written
    return (nearby(np.minimum(played, 2 * expected + 2)) + 1e-3 * overall) / (nearby(written) + 1e-3) * written


def _medians(chance: np.ndarray, cell_frame: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    total = np.cumsum(chance)
    half = np.arange(len(bounds) - 1) + 0.5
    cell = np.searchsorted(total, half)
    return np.maximum.accumulate(cell_frame[cell] + 0.5 - (total[cell] - half) / chance[cell])


@numba.njit(cache=True, fastmath=True)
def _weigh(heard_onset, heard_sound, onset_ratio, sound_gain, asynchrony, onset, change, low, bounds, evidence):
    """The log likelihood of each event at each frame of its band, up to a constant for each event."""
    last = len(heard_onset) - 1
    for event in range(len(low)):
        out, first = evidence[bounds[event] : bounds[event + 1]], low[event]
        ratios, blurred = np.empty(len(out) + 2 * _REACH, np.float32), np.empty(len(out), np.float32)
        for row in range(PITCHES):
            if abs(change[event, row]) > 1e-3:
                total = np.float32(0)
                for index in range(len(out)):
                    out[index] -= change[event, row] * total
                    total += sound_gain[heard_sound[first + index, row]]
            if event < len(onset) and onset[event, row]:
                for index in range(len(ratios)):
                    ratios[index] = onset_ratio[heard_onset[min(max(first + index - _REACH, 0), last), row]]
                for index in range(len(out)):
                    blurred[index] = 0
                for lag in range(len(asynchrony)):
                    shifted = ratios[lag:]
                    for index in range(len(out)):
                        blurred[index] += asynchrony[lag] * shifted[index]
                for index in range(len(out)):
                    out[index] += onset[event, row] * np.log(blurred[index])


@numba.njit(cache=True, fastmath=True)
def _forward_backward(likelihood, low, bounds, expected, spreads, soft, tails):
    forward, backward = likelihood.copy(), np.ones(len(likelihood))
    count = len(low)
    for turn in range(2 * (count - 1)):
        ahead = turn < count - 1
        event = turn if ahead else 2 * count - 3 - turn
        here, there = slice(bounds[event], bounds[event + 1]), slice(bounds[event + 1], bounds[event + 2])
        size, next_size = bounds[event + 1] - bounds[event], bounds[event + 2] - bounds[event + 1]
        # prior[k] is for the duration from the last frame of this band to the k-th after the first of the next.
        prior = np.zeros(size + next_size - 1)
        shortest = low[event + 1] - low[event] - size + 1
        for index in range(max(0, -shortest), len(prior)):
            frames = shortest + index
            z = np.log((frames + soft) / (expected[event] + soft)) / spreads[event]
            prior[index] = (1 + z * z / tails) ** (-(tails + 1) / 2) / (frames + soft)
        if ahead:
            source, target = forward[here], np.zeros(next_size)
            for index in range(size):
                shifted = prior[size - 1 - index :]
                for other in range(next_size):
                    target[other] += source[index] * shifted[other]
            target *= likelihood[there]
            forward[there] = target / target.sum() + 1e-200
        else:
            source, target = backward[there] * likelihood[there], backward[here]
            for index in range(size):
                shifted, total = prior[size - 1 - index :], 0.0
                for other in range(next_size):
                    total += source[other] * shifted[other]
                target[index] = total
            target[:] = target / target.sum() + 1e-100
    for event in range(count):
        here = slice(bounds[event], bounds[event + 1])
        forward[here] *= backward[here]
        forward[here] /= forward[here].sum()
    return forward


@numba.njit(cache=True, fastmath=True)
def _time_each_note(heard_onset, onset_ratio, asynchrony, chance, low, bounds, event_of, rows, note_frame, sureness):
    last = len(heard_onset) - 1
    for note in range(len(rows)):
        event = event_of[note]
        of_event, first = chance[bounds[event] : bounds[event + 1]], low[event] - _REACH
        ratios, own = np.empty(len(of_event) + 2 * _REACH), np.zeros(len(of_event) + 2 * _REACH)
        for index in range(len(ratios)):
            ratios[index] = onset_ratio[heard_onset[min(max(first + index, 0), last), rows[note]]]
        for index in range(len(of_event)):
            if of_event[index] > 1e-5:
                total = 0.0
                for lag in range(len(asynchrony)):
                    total += asynchrony[lag] * ratios[index + lag]
                for lag in range(len(asynchrony)):
                    own[index + lag] += of_event[index] / total * asynchrony[lag] * ratios[index + lag]
        index, total = 0, own[0]
        while total < 0.5:
            index += 1
            total += own[index]
        note_frame[note] = first + index + 0.5 - (total - 0.5) / own[index]
        sureness[note] = own[max(0, index - 5) : index + 6].sum()
