"""The shipped model from end to end: the probability that each pitch or pitch class sounds, at any hop."""

import numpy as np
from numpy.typing import ArrayLike

from scoreaudio.audio import Recording
from scoreaudio.errors import ScoreAudioError
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ, frame_times_s
from scoreaudio.track import TARGETS
from scoreaudio.transcription.context import sounding
from scoreaudio.transcription.network import hear
from scoreaudio.tuning import check_tuning, estimate_tuning_cents


def activations(
    recording: Recording, target: str, times_s: np.ndarray | None = None, tuning_cents: float | None = None
) -> np.ndarray:
    """Float32 (frames, 72 or 12) for a target of `TARGETS`, at the shards' usual frames or at `times_s`."""
    tuning_cents = estimate_tuning_cents(recording) if tuning_cents is None else tuning_cents
    check_tuning(tuning_cents)
    chances = sounding(hear(recording, tuning_cents))[TARGETS.index(target)]
    if times_s is None:
        return chances
    own_s = frame_times_s(len(chances), HOP_SAMPLES)
    return np.array([np.interp(times_s, own_s, column) for column in chances.T], np.float32).T


def chroma(
    y: ArrayLike,
    sr: float = RATE_HZ,
    *,
    hop_length: int = 512,
    norm: float | None = None,
    tuning_cents: float | None = None,
) -> np.ndarray:
    """Stands in for `librosa.feature.chroma_cqt`: float32 (..., 12, 1 + samples // hop_length) from C to B.

    `y` is (..., samples) at the rate `sr`, and frame `i` is centred on sample `i * hop_length`. The values are
    probabilities, so above 0.5 means sounding. With `norm=np.inf` each frame's largest is 1, as is librosa's default.
    """
    samples = np.asarray(y, np.float32)
    if not samples.ndim or not samples.size or max(samples.shape) > samples.shape[-1] or hop_length < 1:
        raise ScoreAudioError(
            f"expected samples along the last axis and a hop_length of 1 or more, not {samples.shape} and {hop_length}"
        )
    channels = []
    for channel in samples.reshape(-1, samples.shape[-1]):
        with Recording.from_samples(channel, sr) as recording:
            times_s = np.arange(1 + len(channel) // hop_length) * hop_length / sr
            channels.append(activations(recording, "pitch_class", times_s, tuning_cents).T)
    chances = np.reshape(channels, (*samples.shape[:-1], 12, -1))
    return chances if norm is None else chances / np.linalg.norm(chances, norm, axis=-2, keepdims=True).clip(1e-30)
