"""A recording as the aligner hears it: the detector's frames, and pitch classes and silence in coarser steps."""

from dataclasses import dataclass, replace

import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.kernels import kernel
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, Heard, hear
from scoreaudio.tuning import estimate_tuning_cents

STEP_FRAMES = 4
STEP_S = STEP_FRAMES * FRAME_S

_RECENT_STEPS = 72
_AUDIBLE = 0.3  # the detector's chance for the clearest pitch
_FADED = 0.02  # of the greatest power of the recent steps
_OVER_NOISE = 1.5
_NOTHING = 1e-5  # of the recording's mean power


@dataclass(frozen=True)
class Listening:
    recording: Recording
    tuning_cents: float
    heard: Heard
    sound: np.ndarray  # (steps, 12) how many notes of each pitch class sound
    onset: np.ndarray  # (steps, 12) how many begin
    power: np.ndarray  # (steps,) over the recording's mean
    noise: float  # the power that the room has without music
    fading: np.ndarray  # (steps,) the power over the greatest of the last seconds
    silent: np.ndarray  # (steps,) no note is heard, and the last one has died away
    drift_cents: float = 0.0  # from the start to the end; the tuning is that of the middle

    @property
    def steps(self) -> int:
        return len(self.power)

    @property
    def musical(self) -> np.ndarray:
        """In which steps a note is heard, of whatever piece. Applause has none."""
        return self.sound.max(axis=1) >= 2 * _AUDIBLE


def listen(recording: Recording, tuning_cents: float | None = None, drift_cents: float = 0.0) -> Listening:
    tuning_cents = estimate_tuning_cents(recording) if tuning_cents is None else tuning_cents
    listening = in_steps(recording, tuning_cents, hear(recording, tuning_cents, drift_cents))
    return replace(listening, drift_cents=drift_cents)


def in_steps(recording: Recording, tuning_cents: float, heard: Heard) -> Listening:
    firsts = np.arange(0, heard.frames, STEP_FRAMES)
    sound, onset = np.zeros((2, len(firsts), 12), np.float32)
    _pool(heard.sound.view(np.uint8), heard.onset.view(np.uint8), CHANCE, sound, onset)
    power = np.add.reduceat(heard.power, firsts)
    power = power / (power.mean() + np.float32(1e-30)) + np.float32(_NOTHING / 10)
    recent = np.lib.stride_tricks.sliding_window_view(np.pad(power, (_RECENT_STEPS, 0)), _RECENT_STEPS + 1)
    fading = power / recent.max(axis=1)
    noise = min(_OVER_NOISE * float(np.quantile(power, 0.01)), _FADED)
    faded = (fading < _FADED) | (power < noise)
    # A silence lasts until a note is heard, long after the last one has left the recent steps.
    unheard, step = (sound.max(axis=1) < _AUDIBLE) | (power < _NOTHING), np.arange(1, len(power) + 1)
    silent = unheard & (np.maximum.accumulate(step * faded) >= np.maximum.accumulate(step * ~unheard))
    return Listening(recording, tuning_cents, heard, sound, onset, power, noise, fading, silent)


def step_of(time_s: np.ndarray, steps: int) -> np.ndarray:
    return ((time_s / FRAME_S + 0.5) // STEP_FRAMES).astype(np.int64).clip(0, steps - 1)


def during(rows: np.ndarray, steps: int) -> np.ndarray:
    """Which steps one of the notes, bars or spans reaches into."""
    first, last = (np.bincount(step_of(rows[edge], steps), minlength=steps) for edge in ("start", "end"))
    return np.cumsum(first - last) + last > 0


def centred(chroma: np.ndarray, floor: float) -> np.ndarray:
    """Rows whose products are correlations, but shorter where they are faint beside `floor`."""
    chroma = chroma - chroma.mean(axis=1, keepdims=True)
    return chroma / np.hypot(np.linalg.norm(chroma, axis=1, keepdims=True), floor)


@kernel(fastmath=True)
def _pool(
    sound: np.ndarray, onset: np.ndarray, chance: np.ndarray, sound_out: np.ndarray, onset_out: np.ndarray
) -> None:
    for frame in range(len(sound)):
        step = frame // STEP_FRAMES
        for row in range(sound.shape[1]):  # the lowest is a C
            sound_out[step, row % 12] += chance[sound[frame, row]] / STEP_FRAMES
            onset_out[step, row % 12] += chance[onset[frame, row]] * np.float32(0.6)  # a peak is two frames wide
