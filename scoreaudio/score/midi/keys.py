"""From presses and releases of keys to the notes that sound. Times are ticks or seconds."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import le

import numpy as np

from scoreaudio.score.midi.synthesizer import Channel, Synthesizer

STROKE = np.dtype([("press", "f8"), ("release", "f8"), ("pitch", "i2"), ("channel", "i4"), ("track", "i4")])

_HELD_SHARE = 2 / 3  # of a note. A bend that holds for less is vibrato or a slide


def pair_releases(
    presses: list[int], releases: list[int], all_released: Sequence[float], last_tick: int
) -> list[float]:
    """The release of each press of one key. All Notes Off, at `all_released`, spares a press at its own tick."""
    paired: list[float] = []
    while len(paired) < len(presses):
        following = bisect_right(all_released, presses[len(paired)])
        since = all_released[following - 1] if following else 0
        until = all_released[following] if following < len(all_released) else np.inf
        # A release at `since` belongs to the presses before it, if there are any.
        first = bisect_right(releases, since) if paired else bisect_left(releases, since)
        own_presses = presses[len(paired) : bisect_left(presses, until)]
        paired += _first_in_first_out(
            own_presses, releases[first : bisect_right(releases, until)], min(until, last_tick)
        )
    return paired


def _first_in_first_out(presses: list[int], releases: Sequence[float], last_tick: float) -> list[float]:
    if len(presses) == len(releases) and all(map(le, presses, releases)):
        return list(releases)
    if len(releases) > len(presses):  # pass over those that come while the key is up
        remaining = iter(releases)
        paired = [next((release for release in remaining if release > press), 0) for press in presses]
        if all(paired):
            return paired
    # Releases are missing, so counting them off would shift every later note.
    releases = [*releases, last_tick]
    return [releases[min(bisect_right(releases, press), len(releases) - 1)] for press in presses]


def sounding_strokes(
    strokes: np.ndarray, ports: Mapping[int, Synthesizer], pedal: bool, last_time: float
) -> np.ndarray:
    """The pitched ones of the `STROKE` rows, in order of time and at the pitch that sounds."""
    strokes = strokes[np.lexsort([strokes[column] for column in ("track", "channel", "pitch", "release", "press")])]
    pitched = np.zeros(len(strokes), bool)
    for number in sorted(set(strokes["channel"].tolist())):
        channel = ports[number // 16].channels[number % 16]
        rows = np.flatnonzero(strokes["channel"] == number)
        own = strokes[rows]
        changes = np.array(list(channel.sounds))
        drums, tunings, bends = np.array(list(channel.sounds.values())).T
        at_press = np.searchsorted(changes, own["press"], side="right") - 1
        at_release = np.searchsorted(changes, own["release"]) - 1
        bend, pitched[rows] = bends[at_press], drums[at_press] == 0
        for row in np.flatnonzero(pitched[rows] & (at_release > at_press)).tolist():
            during = slice(at_press[row], at_release[row] + 1)
            lengths = np.diff([own["press"][row], *changes[during][1:], own["release"][row]])
            bend[row] = _held_bend(bends[during], lengths)
        if pedal:
            _sustain(own, channel, last_time)
        own["pitch"] += tunings[at_press] + bend
        strokes[rows] = own
    return strokes[pitched]


def _held_bend(semitones: np.ndarray, lengths: np.ndarray) -> int:
    """The median over time. But a bend that does not settle, and passes through the key's own pitch, leaves it."""
    order = np.argsort(semitones)
    median = semitones[order][np.searchsorted(np.cumsum(lengths[order]), lengths.sum() / 2)]
    settles = lengths[semitones == median].sum() >= _HELD_SHARE * lengths.sum()
    return median if settles or not semitones.min() <= 0 <= semitones.max() else 0


def _sustain(strokes: np.ndarray, channel: Channel, last_time: float) -> None:
    """Lengthen one channel's strokes until the pedal is lifted or the key is struck again."""
    strikes = defaultdict(list)
    for press, pitch in strokes[["press", "pitch"]].tolist():
        strikes[pitch].append(press)
    times = [time for time, _ in channel.pedal_moves]
    lifts = sorted([*(time for time, down in channel.pedal_moves if not down), *channel.silenced, last_time])
    for row, (press, release, pitch) in enumerate(strokes[["press", "release", "pitch"]].tolist()):
        latest = bisect_left(times, release) - 1  # a pedal that goes down with the release comes too late
        if latest >= 0 and channel.pedal_moves[latest][1]:
            again = strikes[pitch]
            following = bisect_right(again, press)
            until = min([lifts[bisect_left(lifts, release)], *again[following : following + 1]])
            strokes["release"][row] = max(release, until)
