"""All that the search needs to know of a recording. It is small enough to keep, so each is heard only once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoreaudio.alignment.listening import Listening, in_steps, listen
from scoreaudio.audio import Recording
from scoreaudio.pairing.lines import heard_lines
from scoreaudio.timebase import HOP_SAMPLES
from scoreaudio.transcription.filter_bank import FRAME_S, frame_powers
from scoreaudio.transcription.network import Heard, hear
from scoreaudio.tuning import estimate_tuning_cents

_BLOCK_FRAMES = round(8 / FRAME_S), round(40 / FRAME_S)  # the shortest and longest stretch with a tuning of its own
_LULL_FRAMES = 32
_RETUNE_CENTS = 22.0
_STEP_FIELDS = ("sound", "onset", "power", "fading", "silent")
_UNHEARD = Heard(*np.zeros((3, 0)))


@dataclass(frozen=True)
class Sketch:
    duration_s: float
    lines: np.ndarray
    steps: Listening  # without its samples and its frames

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Sketch":
        steps = {name: arrays[name].astype(bool if name == "silent" else np.float32) for name in _STEP_FIELDS}
        listening = Listening(Recording(""), 0.0, _UNHEARD, noise=0.0, drift_cents=0.0, **steps)
        return cls(float(arrays["duration_s"]), arrays["lines"], listening)


def sketch_arrays(listening: Listening) -> dict[str, np.ndarray]:
    steps = {name: getattr(listening, name).astype(np.float16) for name in _STEP_FIELDS}
    return {**steps, "lines": heard_lines(listening.heard), "duration_s": np.array(listening.recording.duration_s)}


class Excerpt(Recording):
    """A part of a recording, with no copy of its samples."""

    def __init__(self, whole: Recording, first: int, last: int) -> None:
        super().__init__(whole.name)
        self._whole, self._first, self.sample_count = whole, first, min(last, whole.sample_count) - first

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._whole.read(self._first + start, self._first + stop)
        samples[: max(-start, 0)] = samples[max(self.sample_count - start, 0) :] = 0
        return samples


def listen_in_sections(recording: Recording) -> tuple[Listening, bool]:
    """Each piece of a disc heard in its own tuning, and whether one tuning served for all, as it does in `listen`."""
    power, usual_cents = frame_powers(recording), estimate_tuning_cents(recording)
    loudness = np.convolve(power, np.ones(_LULL_FRAMES, np.float32))[_LULL_FRAMES // 2 :][: len(power)]
    tunings, cents = {0: usual_cents}, usual_cents  # by first frame
    cuts = _lulls(loudness, 0, len(power))
    for first, last in pairwise([0, *cuts, len(power)] if cuts else ()):
        samples = range(first * HOP_SAMPLES, last * HOP_SAMPLES)
        # The nearest reading of it, or a piece that lies near a quarter tone would seem to change its key.
        change = (estimate_tuning_cents(recording, samples) - cents + 50) % 100 - 50
        if abs(change) > _RETUNE_CENTS:
            tunings[first] = cents = (cents + change + 150) % 300 - 150
    if list(tunings.values()) == [usual_cents]:
        return listen(recording, usual_cents), True
    sections = [
        hear(Excerpt(recording, first * HOP_SAMPLES, last * HOP_SAMPLES - 1), tunings[first])
        for first, last in pairwise([*tunings, len(power)])
    ]
    onset, sound = np.concatenate([one.onset for one in sections]), np.concatenate([one.sound for one in sections])
    return in_steps(recording, usual_cents, Heard(onset, sound, power)), False


def _lulls(loudness: np.ndarray, first: int, last: int) -> list[int]:
    """The quietest frames that divide these into blocks. The gaps between pieces are among them."""
    if last - first <= _BLOCK_FRAMES[1]:
        return []
    margin = max(_BLOCK_FRAMES[0], (last - first) // 16)  # which also bounds the depth
    cut = first + margin + int(loudness[first + margin : last - margin].argmin())
    return [*_lulls(loudness, first, cut), cut, *_lulls(loudness, cut, last)]
