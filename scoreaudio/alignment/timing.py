"""The fine pass: the frame of every event, then of every note, within a band around the coarse path.

Events form a semi-Markov chain whose durations follow the local tempo. Forward-backward gives each event a
distribution over frames, so the same pass tells how sure it is.
"""

from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.events import Events, templates
from scoreaudio.alignment.listening import STEP_FRAMES, STEP_S, Listening, centred
from scoreaudio.alignment.priors import PRIORS
from scoreaudio.kernels import kernel
from scoreaudio.transcription.layers import PITCHES
from scoreaudio.transcription.network import LOGIT

# Frames searched on both sides, and events that set the local tempo on each side. Only a guess needs the first.
_PASSES = ((200, 24), (40, 24), (18, 12))
_EDGE_SPREAD = 0.5  # the first and last events may be cut off or held
_SOFT_FRAMES = 1.5  # added to durations, so that very short ones are not held to a ratio
_ANCHOR_SPREAD_FRAMES = 8.0  # within this, an annotation is no better than the audio and has no say
_ANCHOR_FLOOR = 0.05  # the likelihood of any frame far from an annotation: a mistyped row pulls no harder than this
_RESTRIKE_FRAMES = 6
_RESTRIKE_PRICE = 4.0  # for each pitch that is struck again sooner
_LAST_CHORD_STEPS = 400
_LAST_CHORD_FIT = 0.45  # the correlation with what is heard, below which it has ended
_RELEASE_DB_PER_S = 15
_SHORT_CHORD_FRAMES = 30
_ONSET_RATE = 0.02  # odds that speak neither for nor against an onset
_SURE_FRAMES = 5
_ROLL_FRAMES = 80
_APART_FRAMES = 9
_REACH_FRAMES = 16  # of a note from its event


class _Worth(NamedTuple):
    """The detector's outputs as bytes, and what each byte is worth."""

    onset: np.ndarray
    onset_ratio: np.ndarray
    sound: np.ndarray
    sound_gain: np.ndarray
    asynchrony: np.ndarray  # the chance of each lag of a note behind its event
    silence_price: np.ndarray  # for an event, by step


class _Band(NamedTuple):
    """For each event, a number for each frame near it."""

    low: np.ndarray  # the event's first frame
    bounds: np.ndarray  # where its numbers begin
    chance: np.ndarray


def time_notes(
    listening: Listening,
    events: Events,
    row: np.ndarray,
    weight: np.ndarray,
    hints: np.ndarray,
    limits: np.ndarray,
    guessed: bool,
) -> tuple[np.ndarray, ...]:
    """The frame of each entry of `events.time_s`, that of each note, and the chance that it is within 100 ms.

    The notes' pitches are the detector's `row`s. `hints` are a guess at each event's frame, and an annotation or NaN.
    `limits` are the frames that each may take. Hints that were `guessed` without listening may be seconds off.
    """
    onset, sound = templates(events, row, weight, PITCHES)
    none = np.zeros((1, PITCHES), np.float32)
    onset, change = np.r_[onset, none], np.diff(sound, axis=0, prepend=none, append=none)
    # One stroke cannot serve two events, however well it fits both.
    restruck = np.exp(-_RESTRIKE_PRICE * np.minimum(np.vecdot(onset[:-1], onset[1:]), 8).astype(np.float64))
    worth, (frame, anchor) = _worth(listening), hints
    spreads = PRIORS.rough_spread, PRIORS.rough_spread, PRIORS.fine_spread
    for (reach, tempo_events), spread in list(zip(_PASSES, spreads, strict=True))[not guessed :]:
        band, expected = _band(frame, reach, limits), _expected_frames(events.time_s, frame, tempo_events)
        _weigh(worth, onset, change, anchor, band)
        _forward_backward(band, expected, np.r_[_EDGE_SPREAD, np.full(len(events), spread)[2:], _EDGE_SPREAD], restruck)
        frame = _medians(band)
    # A slow chord may be rolled over half the time to its neighbours.
    half = (np.diff(frame, prepend=2 * limits[0, 0] - frame[0]) / 2).clip(0, _ROLL_FRAMES)
    roll = np.c_[frame[:-1] - np.minimum(half[:-1], half[1:]), frame[:-1] + half[1:]].astype(np.int64)
    frame[-1] = min(frame[-2] + _last_chord_frames(listening, sound[-1], frame[-2], expected[-1]), limits[1, -1])
    timed = _time_each_note(worth, band, roll, PRIORS.roll_odds, events.of_note, row)
    # Where one note stands apart from its chord, the others probably do too.
    rolled = np.isin(events.of_note, events.of_note[np.abs(timed[0] - frame[events.of_note]) > _APART_FRAMES])
    timed[:, rolled] = _time_each_note(worth, band, roll, PRIORS.rolled_odds, events.of_note[rolled], row[rolled])
    return frame, *timed


def _worth(listening: Listening) -> _Worth:
    """An unheard note costs little, since notes fade and hide one another."""
    odds = 1 / (np.exp(-LOGIT) + 1 / PRIORS.clear_onset_odds)
    ratio = PRIORS.note_onset_floor + (odds / _ONSET_RATE) ** PRIORS.note_onset_gain
    lag, share = np.arange(-_REACH_FRAMES, _REACH_FRAMES + 1, dtype=np.float32), PRIORS.straggler_share
    near, far = np.exp(-0.5 * (lag / PRIORS.chord_spread_frames) ** 2), np.exp(-np.abs(lag) / PRIORS.straggler_frames)
    return _Worth(
        listening.heard.onset.view(np.uint8),
        ratio,
        listening.heard.sound.view(np.uint8),
        PRIORS.note_sound_gain * (LOGIT + 1).clip(-1, 2),
        (1 - share) * near / near.sum() + share * far / far.sum(),
        PRIORS.silent_onset_price * np.r_[listening.silent[1:], True],
    )


def _last_chord_frames(listening: Listening, chord: np.ndarray, first_frame: float, expected: float) -> float:
    """It is held for its written length or while it is heard, up to where the level falls as after a release."""
    first = max(int(first_frame // STEP_FRAMES), 0)
    steps, classes = slice(first + 3, first + _LAST_CHORD_STEPS), np.bincount(np.arange(PITCHES) % 12, chord)
    fit = centred(listening.sound[steps], 0.25) @ centred(classes[None].clip(0, 1), 0.05)[0]
    gain = fit - _LAST_CHORD_FIT - 4 * listening.onset[steps].max(axis=1) ** 2
    heard = int(np.cumsum(np.r_[0, 0, 0, gain]).argmax())
    power = listening.power[first:][: 1 + max(heard, int(expected / STEP_FRAMES))]
    level_db = 10 * np.log10((power - listening.noise).clip(1e-9))
    released = (level_db + _RELEASE_DB_PER_S * STEP_S * np.arange(len(level_db))).argmax()
    return max(float(released + 1) * STEP_FRAMES, min(expected, _SHORT_CHORD_FRAMES))


def _band(frame: np.ndarray, reach: int, limits: np.ndarray) -> _Band:
    """The frames near each event's own and its neighbours'. Both edges rise, so a path exists."""
    low = np.maximum(np.r_[frame[0], frame[:-1]], frame - 2 * reach) - reach
    high = np.minimum(np.r_[frame[1:], frame[-1]], frame + 2 * reach) + reach
    low = np.minimum.accumulate(low[::-1])[::-1].astype(np.int64).clip(limits[0], limits[1] - 1)
    bounds = np.r_[0, np.cumsum(np.maximum.accumulate(high).astype(np.int64).clip(low + 1, limits[1]) - low)]
    return _Band(low, bounds, np.zeros(bounds[-1]))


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


def _medians(band: _Band) -> np.ndarray:
    low, bounds, chance = band
    total, half = np.cumsum(chance), np.arange(len(low)) + 0.5
    cell = np.searchsorted(total, half)
    return np.maximum.accumulate(low + cell - bounds[:-1] + 0.5 - (total[cell] - half) / chance[cell])


# No fastmath: inlined into its callers, it would round one way when just compiled and another from the cache.
@kernel()
def _onset_ratios(worth: _Worth, row: int, first: int, count: int) -> np.ndarray:
    """The likelihood that one note gives its event, at `count` frames from `first`."""
    own, of_event, asynchrony = (
        np.empty(count + 2 * _REACH_FRAMES, np.float32),
        np.zeros(count, np.float32),
        worth.asynchrony,
    )
    for index in range(len(own)):
        own[index] = worth.onset_ratio[
            worth.onset[min(max(first + index - _REACH_FRAMES, 0), len(worth.onset) - 1), row]
        ]
    for lag in range(len(asynchrony)):
        shifted = own[lag:]
        for index in range(count):
            of_event[index] += asynchrony[lag] * shifted[index]
    return of_event


@kernel()
def _weigh(worth: _Worth, onset: np.ndarray, change: np.ndarray, anchor: np.ndarray, band: _Band) -> None:
    """The likelihood of each event at each frame of its band, up to a factor for each event.

    A note's sound counts from its event to its end, so its running total is charged to the one and paid to the other.
    """
    low, bounds, likelihood = band
    for event in range(len(low)):
        out, first = likelihood[bounds[event] : bounds[event + 1]], low[event]
        for row in range(PITCHES):
            if abs(change[event, row]) > 1e-3:
                total = 0.0
                for index in range(len(out)):
                    out[index] -= change[event, row] * total
                    total += worth.sound_gain[worth.sound[first + index, row]]
            if onset[event, row]:
                ratios = _onset_ratios(worth, row, first, len(out))
                for index in range(len(out)):
                    out[index] += onset[event, row] * np.log(ratios[index])
        best = -np.inf
        for index in range(len(out)):
            out[index] -= worth.silence_price[(first + index) // STEP_FRAMES] * (event < len(low) - 1)
            if not np.isnan(anchor[event]):
                miss = (first + index - anchor[event]) / _ANCHOR_SPREAD_FRAMES
                out[index] += np.log(_ANCHOR_FLOOR + np.exp(-0.5 * miss**6))
            best = max(best, out[index])
        for index in range(len(out)):
            out[index] = np.exp(max(out[index] - best, -80))


@kernel(fastmath=True)
def _forward_backward(band: _Band, expected: np.ndarray, spreads: np.ndarray, restruck: np.ndarray) -> None:
    """Turn likelihoods into posteriors, in place."""
    low, bounds, chance = band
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
    worth: _Worth, band: _Band, roll: np.ndarray, roll_odds: float, event_of: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The median of each note's own posterior, and the mass near it. A chord may `roll` over a range of frames."""
    (low, bounds, chance), asynchrony, timed = band, worth.asynchrony, np.empty((2, len(rows)))
    for note in range(len(rows)):
        event, row = event_of[note], rows[note]
        of_event = chance[bounds[event] : bounds[event + 1]]
        ratios = _onset_ratios(worth, row, low[event], len(of_event))
        first = min(low[event] - _REACH_FRAMES, roll[event, 0])
        posterior, total = np.zeros(max(low[event] + len(of_event) + _REACH_FRAMES, roll[event, 1]) - first), 0.0
        for index in range(len(of_event)):
            if of_event[index] > 1e-5:
                mass, shifted = of_event[index] / ratios[index], posterior[low[event] - _REACH_FRAMES - first + index :]
                total += mass
                for lag in range(len(asynchrony)):
                    shifted[lag] += mass * asynchrony[lag]
        posterior[roll[event, 0] - first : roll[event, 1] - first] += total * roll_odds / _ROLL_FRAMES
        for index in range(len(posterior)):
            posterior[index] *= worth.onset_ratio[worth.onset[min(max(first + index, 0), len(worth.onset) - 1), row]]
        total = posterior.sum()
        index, below = 0, posterior[0]
        while below < total / 2:
            index += 1
            below += posterior[index]
        timed[0, note] = first + index + 0.5 - (below - total / 2) / posterior[index]
        timed[1, note] = posterior[max(0, index - _SURE_FRAMES) : index + _SURE_FRAMES + 1].sum() / total
    return timed
