"""Small two-part kern scores of random tonal music, and performances of them with known note times."""

import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ

BASS = ["GG", "AA", "BB", "C", "D", "E", "F", "G", "A"]
TREBLE = ["e", "f", "f#", "g", "a", "b-", "b", "cc", "dd", "ee", "ff", "gg", "aa"]


def write_score(path, bars=12, seed=0, barlines=None, pickup=False):
    """Bars of two seconds. `barlines` maps a bar's number to the signs that open it, such as ":|!"."""
    rng = np.random.default_rng(seed)
    lines = ["**kern\t**kern", "*M4/4\t*M4/4", *["4r\t4g"] * pickup]
    for bar in range(1, bars + 1):
        lines.append("\t".join([f"={bar}{(barlines or {}).get(bar, '')}"] * 2))
        for _ in range(4):
            bass, first, second = rng.choice(BASS), *rng.choice(TREBLE, 2, replace=False)
            lines += [f"4{bass}\t4{first}"] if rng.random() < 0.5 else [f"4{bass}\t8{first}", f".\t8{second}"]
    path.write_text("\n".join([*lines, "==\t==", "*-\t*-", ""]))
    return read_score(path)


def perform(score, order=None, shift=0, seed=1):
    """The notes as played."""
    notes = with_rubato(score.play(score.bar_order() if order is None else order).notes, seed)
    notes["pitch"] += shift
    return notes


def recording_of(*parts, cents=0.0):
    """Notes and arrays of samples, one after the other."""
    sounds = [synthesize(part, tuning_cents=cents) if part.dtype.names else part for part in parts]
    return Recording.from_samples(np.concatenate(sounds), RATE_HZ, "take.wav")


def drifting(recording, cents):
    """Played ever slower or faster, from its own pitch to `cents` away. Also gives where each second has moved."""
    samples = recording.read(0, recording.sample_count)
    taken = np.cumsum(2 ** (-np.linspace(0, cents, len(samples)) / 1200))
    moved = np.interp(np.arange(int(taken[-1])), taken, samples).astype(np.float32)
    return recording_of(moved), lambda time_s: np.interp(time_s * RATE_HZ, np.arange(len(samples)), taken) / RATE_HZ


def silence(seconds):
    return np.zeros(int(seconds * RATE_HZ), np.float32)


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.05, int(seconds * RATE_HZ)).astype(np.float32)


def later(notes, seconds):
    moved = notes.copy()
    moved["start"] += seconds
    moved["end"] += seconds
    return moved


def share_found(truth, labels, within_s=0.05):
    """The share of true notes that have a label of their pitch nearby."""
    near = np.abs(truth["start"][:, None] - labels["start"]) <= within_s
    return (near & (truth["pitch"][:, None] == labels["pitch"])).any(axis=1).mean()


def share_masked(alignment, first_s, last_s):
    time_s = np.arange(first_s, last_s, 0.05)[:, None]
    return ((alignment.masked["start"] <= time_s) & (time_s < alignment.masked["end"])).any(axis=1).mean()


def bar_starts_s(notes):
    return notes["start"][np.flatnonzero(np.diff(notes["measure"], prepend=-1))]
