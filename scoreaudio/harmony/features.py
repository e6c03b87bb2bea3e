"""The paper's six kinds of pitch-class features, each as float32 (frames, 12) at 10 Hz."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from scoreaudio.annotations.harte import parse_chord
from scoreaudio.audio import Recording
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.labels import fold_octaves, frame_labels
from scoreaudio.shard import Shard, open_shard
from scoreaudio.timebase import HOP_SAMPLES, LOWEST_PITCH, RATE_HZ, frame_count, frame_times_s

CHORD_HOP_SAMPLES = RATE_HZ // 10
FEATURES = {"cnn": "CNN", "cqt": "CQT", "stft": "STFT", "iir": "IIR", "score": "Score", "chord": "Chord"}
SIGNAL_FEATURES = ("cqt", "stft", "iir")
BINARY_FEATURES = ("score", "chord")

_WINDOW_SAMPLES = 4096
_BLOCK_FRAMES = 1200
_MARGIN_FRAMES = 20  # for the lowest filters to settle


def chord_frames(sample_count: int) -> int:
    return frame_count(sample_count, CHORD_HOP_SAMPLES)


def span_of_frame(spans: np.ndarray, frames: int) -> np.ndarray:
    """The index of the `SPAN` row that each frame lies in, or -1. Of overlapping spans the later one counts."""
    times_s = frame_times_s(frames, CHORD_HOP_SAMPLES)
    firsts, stops = np.searchsorted(times_s, spans["start"]), np.searchsorted(times_s, spans["end"])
    index = np.full(frames, -1)
    for row in np.argsort(firsts, kind="stable"):
        index[firsts[row] : stops[row]] = row
    return index


def score_features(shard: Shard) -> np.ndarray:
    return frame_labels(shard.alignment.notes, chord_frames(shard.sample_count), CHORD_HOP_SAMPLES)[1].astype("f4")


def chord_features(shard: Shard) -> np.ndarray:
    """The pitch classes of the annotated chords, before any simplification."""
    rows = np.zeros((len(shard.chords) + 1, 12), np.float32)  # the last one is for frames without a chord
    for row, label in zip(rows, shard.chords["label"], strict=False):
        if chord := parse_chord(label.decode()):
            row[chord.pitch_classes] = 1
    return rows[span_of_frame(shard.chords, chord_frames(shard.sample_count))]


def network_features(activations: np.ndarray, hop_samples: int, sample_count: int) -> np.ndarray:
    """From a network's (frames, 12) pitch classes or (frames, 72) pitches."""
    return _at_10_hz(fold_octaves(activations), hop_samples, sample_count)


def stored_cqt_features(path: Path, shard: Shard) -> np.ndarray:
    """What `signal_features` gives for "cqt", from the shard alone."""
    with open_shard(path) as file:
        blocks = (file["hcqt"][first : first + 4096] for first in range(0, shard.frames, 4096))
        return _cqt_chroma(blocks, shard.hop_samples, shard.sample_count)


def signal_features(kind: str, recording: Recording, tuning_cents: float) -> np.ndarray:
    """One of `SIGNAL_FEATURES`. As in librosa, CQT is a magnitude and the others are powers.

    Each is scaled so as to put the track's loud frames at about 1."""
    if kind == "cqt":
        return _cqt_chroma(hcqt_blocks(recording, tuning_cents), HOP_SAMPLES, recording.sample_count)
    chroma = {"stft": _stft_chroma, "iir": _iir_chroma}[kind]
    return _levelled(np.concatenate(list(_in_blocks(recording, lambda samples: chroma(samples, tuning_cents / 100)))))


def _cqt_chroma(blocks: Iterable[np.ndarray], hop_samples: int, sample_count: int) -> np.ndarray:
    # Of each semitone's three bins the middle one is in tune.
    fold = np.tile(np.kron(np.eye(12), [[0.5], [1], [0.5]]), (6, 1)).astype(np.float32)
    chroma = np.concatenate([block[:, :, 0].astype(np.float32) @ fold for block in blocks])
    return _levelled(_at_10_hz(chroma, hop_samples, sample_count))


def _stft_chroma(samples: np.ndarray, tuning_semitones: float) -> np.ndarray:
    import librosa

    return librosa.feature.chroma_stft(
        y=samples, sr=RATE_HZ, n_fft=_WINDOW_SAMPLES, hop_length=CHORD_HOP_SAMPLES, tuning=tuning_semitones, norm=None
    ).T


def _iir_chroma(samples: np.ndarray, tuning_semitones: float) -> np.ndarray:
    import librosa

    power = librosa.iirt(
        samples, sr=RATE_HZ, win_length=_WINDOW_SAMPLES, hop_length=CHORD_HOP_SAMPLES, tuning=tuning_semitones
    )
    pitch_classes = (LOWEST_PITCH + np.arange(len(power))) % 12  # librosa's bank starts at C1 too
    return power.T @ np.eye(12)[pitch_classes]


def _in_blocks(recording: Recording, chroma: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
    frames = chord_frames(recording.sample_count)
    for first in range(0, frames, _BLOCK_FRAMES):
        count = min(_BLOCK_FRAMES, frames - first)
        edges = (first - _MARGIN_FRAMES, first + count + _MARGIN_FRAMES)
        yield chroma(recording.read(*(edge * CHORD_HOP_SAMPLES for edge in edges)))[_MARGIN_FRAMES:][:count]


def _at_10_hz(values: np.ndarray, hop_samples: int, sample_count: int) -> np.ndarray:
    """The mean over each new frame's tenth of a second, from any hop."""
    totals = np.vstack([np.zeros(12), np.cumsum(values, axis=0, dtype=np.float64)])
    edges = (np.arange(chord_frames(sample_count) + 1) - 0.5) * CHORD_HOP_SAMPLES / hop_samples + 0.5
    edges = edges.clip(0, len(values))
    sums = np.diff([np.interp(edges, np.arange(len(totals)), column) for column in totals.T]).T
    return (sums / np.maximum(np.diff(edges), 1e-9)[:, None]).astype(np.float32)


def _levelled(chroma: np.ndarray) -> np.ndarray:
    """Without this, the effect of a compression would depend on the recording's gain."""
    peaks = chroma.max(axis=1)
    sounding = peaks[peaks > 1e-3 * peaks.max()]
    return (chroma / (np.percentile(sounding, 95) if len(sounding) else math.inf)).astype(np.float32)
