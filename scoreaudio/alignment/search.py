"""The coarse pass: which parts of the score the recording plays, and roughly when.

A Viterbi search over the score's events that assumes no tempo. Besides going on, the path may take a shortcut past a
repeat, jump anywhere at a price, or stay in a background state while the recording holds something else.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoreaudio.alignment.events import Events, templates
from scoreaudio.kernels import kernel
from scoreaudio.timebase import LOWEST_PITCH
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, Heard

STEP_FRAMES = 4  # detector frames in one step of the search
STEP_S = STEP_FRAMES * FRAME_S
BACKGROUND = -1

# Gains and prices are in rough nats.
_SOUND_GAIN = 1.15  # for a step whose pitch classes are exactly the event's
_ONSET_FLOOR = 0.085
_EVEN_ONSET = 0.25  # an onset heard with this probability speaks neither for nor against an event
_BACKGROUND_SOUND = 0.52  # the share of a perfect match's gains that a step earns outside the score
_BACKGROUND_ONSET = 0.4
_SKIP_PRICE = 0.8
_BACKGROUND_PRICE = 6.0
_DRIFT_PRICE = 0.02  # for letting an event pass in the background state
_JUMP_PRICE = 16.0
_BACKWARD_PRICE = 40.0  # more, since a passage that resembles an earlier one is likelier than an unwritten repeat
_OFF_BARLINE_PRICE = 4.0
_EDGE_PRICE = 8.0  # for beginning or ending inside the piece
_SHORTCUT_PRICE = -1.0  # a reward, or a short repeat that was left out could be hurried through instead
_GUIDE_GAIN = 0.2

_RINGING_EVENTS = 6  # pedal and room keep earlier notes in the air
_RINGING_S = 0.4
_CROWDED_S = 0.1  # onsets this close are heard in one step

_BLOCK_STEPS = 256
_WINDOW_EVENTS = 4096  # a longer score is searched only around the path, unless that is lost
_KEPT_MOVES = 1 << 26
_NEVER = np.float32(-1e9)
_PAD = 3  # states before the first event; the last of them is "not yet begun"
_JUMP, _RETURN, _SHORTCUT, _LEAVE, _DRIFT = 4, 5, 6, 8, 16


@dataclass(frozen=True)
class Chroma:
    """What the search hears in each step."""

    sound: np.ndarray  # (steps, 12) centred, of length 1 where notes are clear
    onset: np.ndarray  # (steps, 12) log likelihood ratios
    background: np.ndarray  # (steps,) what a step gains outside the score
    power: np.ndarray  # (steps,)

    @cached_property
    def struck(self) -> np.ndarray:
        """In which steps a note clearly begins."""
        return self.onset.max(axis=1) > np.log(3)

    def __len__(self) -> int:
        return len(self.background)

    @cached_property
    def musical(self) -> np.ndarray:
        """Which steps hold notes of any piece."""
        return self.background > 0.3 * np.quantile(self.background, 0.95)

    def __getitem__(self, steps: slice | np.ndarray) -> "Chroma":
        return Chroma(self.sound[steps], self.onset[steps], self.background[steps], self.power[steps])


@dataclass(frozen=True)
class Chain:
    """What the search looks for. Rows are states: `_PAD` empty ones, then the events."""

    sound: np.ndarray  # (12, states)
    onset: np.ndarray  # (12, states)
    entry_price: np.ndarray  # (states,) for landing here from a jump
    exit_price: np.ndarray  # (states,) for jumping from here
    shortcuts: np.ndarray  # (n, 2) states from and to; to == states stops the piece
    backward_price: float = _BACKWARD_PRICE


def chroma_of(heard: Heard) -> Chroma:
    sound, onset = np.zeros((2, -(-heard.frames // STEP_FRAMES), 12), np.float32)
    _pool(heard.sound.view(np.uint8), heard.onset.view(np.uint8), CHANCE, sound, onset)
    sound = centred(np.minimum(sound, 1.2), 0.25)
    # An onset that spills into the next step must not count twice.
    earlier, later = np.roll(onset, 1, axis=0), np.roll(onset, -1, axis=0)
    onset = np.where((onset > earlier) & (onset >= later), onset + (earlier + later) / 2, onset / 2)
    onset = np.log((np.minimum(onset, 1) + _ONSET_FLOOR) / _EVEN_ONSET)
    background = _SOUND_GAIN * _BACKGROUND_SOUND * np.linalg.norm(sound, axis=1) + _BACKGROUND_ONSET * onset.clip(
        0
    ).sum(axis=1)
    power = np.add.reduceat(heard.power, np.arange(0, heard.frames, STEP_FRAMES))
    return Chroma(_SOUND_GAIN * sound, onset.astype(np.float32), background.astype(np.float32), power)


def chain_of(
    events: Events, pitch: np.ndarray, weight: np.ndarray, bar_starts_s: np.ndarray, shortcuts: np.ndarray
) -> Chain:
    """`shortcuts` are pairs of bars: after the first, go on at the second."""
    onset, sound = templates(events, pitch % 12, weight, 12)
    first_state = _PAD + np.searchsorted(events.time_s[:-1], np.r_[bar_starts_s, np.inf] - 1e-6)
    entry_price = np.full(_PAD + len(events) + 1, _OFF_BARLINE_PRICE, np.float32)
    entry_price[first_state] = 0
    exit_price = entry_price[1:].copy()
    entry_price[:_PAD] = -_NEVER
    pairs = np.c_[first_state[shortcuts[:, 0] + 1] - 1, first_state[shortcuts[:, 1]]]
    sound, struck = np.maximum(sound, 0.7 * onset), onset.copy()
    for back in range(1, _RINGING_EVENTS + 1):
        ago_s = (events.time_s[back:-1] - events.time_s[: -1 - back])[:, None].astype(np.float32)
        sound[back:] = np.maximum(sound[back:], struck[:-back] * 0.7 * np.exp(-ago_s / _RINGING_S))
        if back < 3:
            onset[back:] = np.maximum(onset[back:], struck[:-back] * 0.3 * np.exp(-((ago_s / _CROWDED_S) ** 2)))
    sound, onset = centred(sound, 0.05), onset / np.maximum(onset.sum(axis=1, keepdims=True), 1) ** 0.4
    sound, onset = (np.ascontiguousarray(np.pad(part, ((_PAD, 0), (0, 0))).T) for part in (sound, onset))
    return Chain(sound, onset, entry_price[:-1], exit_price, pairs[pairs[:, 1] > pairs[:, 0] + 1])


def centred(chroma: np.ndarray, floor: float) -> np.ndarray:
    chroma = chroma - chroma.mean(axis=1, keepdims=True)
    return chroma / np.hypot(np.linalg.norm(chroma, axis=1, keepdims=True), floor)


@dataclass(frozen=True)
class Path:
    event: np.ndarray  # (steps,) the event being played, or BACKGROUND
    jumped: np.ndarray  # (steps,) True where the path lands from a jump or leaves the background state
    gain: float  # over staying in the background state throughout


def search(chroma: Chroma, chain: Chain, transposition: int, guide: np.ndarray | None = None) -> Path:
    """The best path. `guide` gives each step a range of events, (steps, 2), that it should favour."""
    states = chain.sound.shape[1]
    guide = np.zeros((len(chroma), 2), np.int64) if guide is None else guide + _PAD
    heard = np.roll(chroma.sound, -transposition, axis=1), np.roll(chroma.onset, -transposition, axis=1)

    def advance(first: int, low: int, high: int, before: np.ndarray, before_low: int) -> tuple[np.ndarray, ...]:
        steps = slice(first, first + _BLOCK_STEPS)
        gains = np.full((2, high - low), _NEVER)
        shared = slice(max(low, before_low), min(high, before_low + before.shape[1]))
        gains[:, shared.start - low : shared.stop - low] = before[
            :, shared.start - before_low : shared.stop - before_low
        ]
        stay, enter = heard[0][steps] @ chain.sound[:, low:high], heard[1][steps] @ chain.onset[:, low:high]
        inside = (chain.shortcuts[:, 0] >= low) & (chain.shortcuts[:, 1] < high)
        moves, sources = np.zeros(stay.shape, np.uint8), np.zeros((len(stay), 1 + inside.sum()), np.int64)
        entry, leaving = chain.entry_price[low:high], chain.exit_price[low:high]
        shortcuts = chain.shortcuts[inside] - low
        _advance(
            stay,
            enter,
            chroma.background[steps],
            entry,
            leaving,
            chain.backward_price,
            shortcuts,
            guide[steps] - low,
            low == 0,
            gains,
            moves,
            sources,
        )
        return gains, moves, sources, shortcuts

    gains, low, total = np.full((2, states), _NEVER), 0, 0.0
    gains[1, _PAD - 1] = 0
    blocks, kept_moves, lost = [], 0, True
    for first in range(0, len(chroma), _BLOCK_STEPS):
        best = low + int(gains.max(axis=0).argmax())
        near = int(np.clip(best - _WINDOW_EVENTS // 2, 0, max(0, states - _WINDOW_EVENTS)))
        for window in dict.fromkeys([*[(near, min(states, near + _WINDOW_EVENTS))] * (not lost), (0, states)]):
            call = (first, *window, gains, low)
            result = advance(*call)
            lost = result[0][0].max() < max(_JUMP_PRICE, result[0][1].max())
            if not lost:
                break
        kept_moves += result[1].size
        blocks.append((call, result if kept_moves < _KEPT_MOVES else None))
        gains, low = result[0] - result[0].max(), window[0]
        total += float(result[0].max())

    ends = np.full(states, _EDGE_PRICE, np.float32) + chain.exit_price
    ends[[_PAD - 1, -1, *chain.shortcuts[chain.shortcuts[:, 1] == states, 0]]] = 0
    final = gains - ends[low : low + gains.shape[1]]
    in_background, state = divmod(int(final.argmax()), final.shape[1])
    state += low
    event, jumped = np.empty(len(chroma), np.int64), np.zeros(len(chroma), bool)
    for call, kept in reversed(blocks):
        first, low = call[:2]
        _, moves, sources, shortcuts = kept or advance(*call)
        in_background, state = _trace(
            moves, sources, shortcuts, in_background, state - low, low, event[first:], jumped[first:]
        )
        state += low
    return Path(event, jumped, total + float(final.max()))


@kernel(fastmath=True)
def _pool(
    sound: np.ndarray, onset: np.ndarray, chance: np.ndarray, sound_out: np.ndarray, onset_out: np.ndarray
) -> None:
    for frame in range(len(sound)):
        step = frame // STEP_FRAMES
        for row in range(sound.shape[1]):
            column = (LOWEST_PITCH + row) % 12
            sound_out[step, column] += chance[sound[frame, row]] / STEP_FRAMES
            onset_out[step, column] += chance[onset[frame, row]] * np.float32(0.6)


@kernel(fastmath=True)
def _advance(
    stay: np.ndarray,
    enter: np.ndarray,
    background_gain: np.ndarray,
    entry_price: np.ndarray,
    exit_price: np.ndarray,
    backward_price: float,
    shortcuts: np.ndarray,
    guide: np.ndarray,
    from_start: bool,
    gains: np.ndarray,
    moves: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Carry `gains` (on the score and in the background, by state) through a block, noting moves and jumps' sources."""
    states = stay.shape[1]
    on, background = gains[0], gains[1]
    was_on, was_background = np.empty(states, np.float32), np.empty(states, np.float32)
    skip, switch = np.float32(_SKIP_PRICE), np.float32(_BACKGROUND_PRICE)
    jump, source = _NEVER, 0
    for step in range(len(stay)):
        jump = _NEVER
        for state in range(states):
            was_on[state], was_background[state] = on[state], background[state]
        for state in range(states):
            gain = max(was_on[state] - exit_price[state], was_background[state] - switch)
            if gain > jump:
                jump, source = gain, state
        sources[step, 0] = source + states * (was_on[source] - exit_price[source] < jump)
        jump, behind = jump - np.float32(_JUMP_PRICE), np.int32(source)
        if from_start and was_background[_PAD - 1] - np.float32(_EDGE_PRICE) - switch > jump:
            jump, sources[step, 0] = was_background[_PAD - 1] - np.float32(_EDGE_PRICE) - switch, states + _PAD - 1
            behind = np.int32(0)
        stay_gain, enter_gain, move, level = stay[step], enter[step], moves[step], background_gain[step]
        for state in range(max(guide[step, 0], 0), min(guide[step, 1], states)):
            stay_gain[state] += np.float32(_GUIDE_GAIN)
        for index in range(states - _PAD):
            state = index + _PAD
            best, code = was_on[index + 2], np.uint8(1)
            if was_on[index + 1] - skip > best:
                best, code = was_on[index + 1] - skip, np.uint8(2)
            if was_on[index] - skip - skip > best:
                best, code = was_on[index] - skip - skip, np.uint8(3)
            landing = jump - entry_price[state] - np.float32(backward_price) * np.float32(np.int32(state) <= behind)
            if landing > best:
                best, code = landing, np.uint8(_JUMP)
            if was_background[index + 2] - switch > best:
                best, code = was_background[index + 2] - switch, np.uint8(_RETURN)
            best += enter_gain[state]
            if was_on[state] >= best:
                best, code = was_on[state], np.uint8(0)
            on[state] = best + stay_gain[state] - level
            best, side = was_background[state], np.uint8(0)
            if was_background[index + 2] - np.float32(_DRIFT_PRICE) > best and index > 0:
                best, side = was_background[index + 2] - np.float32(_DRIFT_PRICE), np.uint8(_DRIFT)
            if was_on[state] - switch > best:
                best, side = was_on[state] - switch, np.uint8(_LEAVE)
            background[state] = best
            move[state] = code | side
        for number in range(len(shortcuts)):
            target = shortcuts[number, 1]
            for source_state in range(max(shortcuts[number, 0] - 1, 0), shortcuts[number, 0] + 1):
                gain = was_on[source_state] - np.float32(_SHORTCUT_PRICE) - skip * (shortcuts[number, 0] - source_state)
                gain += enter_gain[target] + stay_gain[target] - level
                if gain > on[target]:
                    on[target], move[target] = gain, move[target] & (_LEAVE | _DRIFT) | _SHORTCUT
                    for other in range(len(shortcuts)):
                        if shortcuts[other, 1] == target:
                            sources[step, 1 + other] = source_state


@kernel()
def _trace(
    moves: np.ndarray,
    sources: np.ndarray,
    shortcuts: np.ndarray,
    in_background: int,
    state: int,
    low: int,
    event: np.ndarray,
    jumped: np.ndarray,
) -> tuple[int, int]:
    for step in range(len(moves) - 1, -1, -1):
        move = moves[step, state]
        event[step] = BACKGROUND if in_background else low + state - _PAD
        if in_background:
            in_background, state = int(move & _LEAVE == 0), state - int(move & _DRIFT != 0)
            continue
        move &= _LEAVE - 1
        jumped[step] = _JUMP <= move <= _RETURN
        if move == _JUMP:
            in_background, state = sources[step, 0] // moves.shape[1], sources[step, 0] % moves.shape[1]
        elif move == _RETURN:
            in_background, state = 1, state - 1
        elif move == _SHORTCUT:
            number = 0
            while shortcuts[number, 1] != state:
                number += 1
            state = sources[step, 1 + number]
        else:
            state -= move
    return in_background, state
