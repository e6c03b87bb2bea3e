"""How much likelier a step of the recording is at each event of the score than in other music of its kind.

That other music, the background, is the score's own chords in any order, and a few in other keys. So murky sound,
rumble and silence speak neither for nor against the score, and a piece gains nothing by sharing its key and chords.
"""

from dataclasses import dataclass

import numpy as np

from scoreaudio.alignment.events import Events, templates
from scoreaudio.alignment.listening import Listening, centred
from scoreaudio.alignment.priors import PRIORS
from scoreaudio.kernels import kernel

_RINGING_EVENTS = 6  # pedal and room keep earlier notes in the air
_RINGING_S = 0.4
_CHANGE_STEPS = 4
_RATE_STEPS = 41
_BACKGROUND_CHORDS = 192
_OTHER_KEY_CHORDS = 66


@dataclass(frozen=True)
class Chroma:
    """Steps, or events. The product of a step and an event is a log likelihood, up to a constant for each step."""

    sound: np.ndarray  # (n, 12) for being in the event
    onset: np.ndarray  # (n, 13) for entering it; the last column stands for silence

    def __len__(self) -> int:
        return len(self.sound)

    def __getitem__(self, rows: slice | np.ndarray) -> "Chroma":
        return Chroma(self.sound[rows], self.onset[rows])

    def transposed(self, semitones: int | np.ndarray) -> "Chroma":
        """By one interval, or by one for each row."""
        column = np.atleast_2d((np.arange(12) - np.asarray(semitones)[..., None]) % 12)
        sound, onset = (np.take_along_axis(part, column, 1) for part in (self.sound, self.onset))
        return Chroma(sound, np.c_[onset, self.onset[:, 12]])


def heard_chroma(listening: Listening) -> Chroma:
    sound, onset = centred(np.minimum(listening.sound, 1.2), 0.25), listening.onset
    change = np.linalg.norm(sound - np.pad(sound, ((_CHANGE_STEPS, 0), (0, 0)))[: len(sound)], axis=1, keepdims=True)
    sound *= PRIORS.sound_gain * (PRIORS.steady_share + (1 - PRIORS.steady_share) * np.minimum(change, 1))
    # An onset that spills into the next step must not count twice.
    earlier, later = np.roll(onset, 1, axis=0), np.roll(onset, -1, axis=0)
    onset = np.where((onset > earlier) & (onset >= later), onset + (earlier + later) / 2, onset / 2)
    onset = np.minimum(onset, 1) + PRIORS.onset_floor
    usual = np.convolve(np.pad(onset.mean(axis=1), _RATE_STEPS // 2, "edge"), np.ones(_RATE_STEPS), "valid")
    onset = PRIORS.onset_gain * np.log(onset / usual[:, None] * _RATE_STEPS)
    stays_silent = listening.silent & np.r_[listening.silent[1:], True]
    return Chroma(sound, np.c_[onset, -PRIORS.silent_onset_price * stays_silent].astype(np.float32))


def written_chroma(events: Events, pitch: np.ndarray, weight: np.ndarray) -> Chroma:
    onset, sound = templates(events, pitch % 12, weight, 12)
    sound = np.maximum(sound, 0.7 * onset)
    for back in range(1, _RINGING_EVENTS + 1):
        ago_s = (events.time_s[back:-1] - events.time_s[: -1 - back])[:, None].astype(np.float32)
        sound[back:] = np.maximum(sound[back:], onset[:-back] * 0.7 * np.exp(-ago_s / _RINGING_S))
    # The notes of a chord are not independent witnesses.
    onset /= np.sqrt(np.maximum(onset.sum(axis=1, keepdims=True), 1))
    return Chroma(centred(sound, 0.05), np.c_[onset, np.ones(len(onset), np.float32)])


def background(heard: Chroma, written: Chroma) -> np.ndarray:
    """Each step's log likelihood in the background, given the steps before it."""
    count = _BACKGROUND_CHORDS + _OTHER_KEY_CHORDS
    spread = (np.arange(count) * 0.618034 % 1 * len(written)).astype(np.int64)  # evenly, and in step with no metre
    chords = written[spread].transposed(np.r_[np.zeros(_BACKGROUND_CHORDS, int), np.arange(_OTHER_KEY_CHORDS) % 11 + 1])
    chance, likelihood = np.full(count, 1 / count, np.float32), np.empty(len(heard), np.float32)
    for first in range(0, len(heard), 1024):
        steps = heard[first : first + 1024]
        stay, enter = np.exp(steps.sound @ chords.sound.T), np.exp(steps.onset @ chords.onset.T)
        _follow_any_order(stay, enter, np.float32(PRIORS.change_chance), chance, likelihood[first:])
    return np.log(likelihood) + np.float32(PRIORS.step_price)


@kernel(fastmath=True)
def _follow_any_order(
    stay: np.ndarray, enter: np.ndarray, change: np.float32, chance: np.ndarray, likelihood: np.ndarray
) -> None:
    """The forward algorithm. `chance` is that of each chord so far."""
    kept, drawn = np.float32(1) - change, change / np.float32(len(chance))
    for step in range(len(stay)):
        total = np.float32(0)
        for chord in range(len(chance)):
            chance[chord] = (kept * chance[chord] + drawn * enter[step, chord]) * stay[step, chord]
            total += chance[chord]
        chance /= total
        likelihood[step] = total
