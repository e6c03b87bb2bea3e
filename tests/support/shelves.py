"""A folder of scores and a folder of recordings, to be paired."""

import numpy as np
import soundfile
from made_up import perform, write_score

import scoreaudio
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.catalog.pairs import read_pairs
from scoreaudio.timebase import RATE_HZ


class Shelves:
    def __init__(self, folder):
        self.scores, self.audio, self.table = folder / "scores", folder / "audio", folder / "pairs.csv"
        self.scores.mkdir()
        self.audio.mkdir()

    def score(self, name, seed, **options):
        (self.scores / name).parent.mkdir(exist_ok=True)
        return write_score(self.scores / name, seed=seed, **options)

    def record(self, name, *parts):
        """Notes and arrays of samples, one after the other. Returns when each starts, and when the last ends."""
        sounds = [synthesize(part) if part.dtype.names else part for part in parts]
        (self.audio / name).parent.mkdir(exist_ok=True)
        soundfile.write(self.audio / name, np.concatenate(sounds), RATE_HZ)
        return np.cumsum([0, *map(len, sounds)]) / RATE_HZ

    def add(self, name, seed):
        self.record(f"take-{name}.wav", perform(self.score(f"{name}.krn", seed)))

    def pair(self, jobs=1):
        return scoreaudio.pair(self.scores, self.audio, self.table, jobs=jobs)

    def tracks(self):
        return read_pairs(self.table)

    def pairs(self):
        return [(track.score.name, track.audio[0].name) for track in self.tracks()]
