"""A built dataset with known faults, for the tests of corrections and of the review."""

import shutil

import h5py
import numpy as np
import soundfile
from made_up import perform, write_score
from small_corpus import write_pairs

from scoreaudio import build
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.shard import read_shard
from scoreaudio.timebase import RATE_HZ, frame_times_s

HEADER = "action;start;end;measure;repeat_pass"
ODD_ID = "<i>Dvořák #1 & 100% 'live' <img src=x onerror=alert(1)>"


class Corpus:
    """`plain` is right and repeats bars 1 to 4. In `ODD_ID` and `other`, bars 9 to 12 have other notes."""

    def __init__(self, folder):
        self.folder, self.pairs, self.out = folder, folder / "pairs.csv", folder / "out"

    @classmethod
    def made(cls, folder):
        rows = []
        for seed, (name, track_id) in enumerate([("plain", "plain"), ("odd", ODD_ID), ("other", "other")]):
            score = write_score(folder / f"{name}.krn", 20, seed, {5: ":|!"} if name == "plain" else None)
            notes = perform(score, seed=seed)
            if name != "plain":
                wrong = (notes["measure"] >= 9) & (notes["measure"] <= 12)
                notes["pitch"][wrong] += np.random.default_rng(seed).choice([-1, 1, 3, 6], wrong.sum())
            soundfile.write(folder / f"{name}.wav", synthesize(notes), RATE_HZ)
            rows.append({"id": track_id, "score": f"{name}.krn", "audio": f"{name}.wav", "split": "train"})
        write_pairs(folder / "pairs.csv", rows)
        corpus = cls(folder)
        assert not corpus.build().failed
        return corpus

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        corpus = Corpus(folder)
        assert not corpus.build().built
        return corpus

    def build(self):
        return build(self.pairs, out=self.out, jobs=1, features=False)

    def row(self, track_id="plain"):
        return next(row for row in self.build().rows if row.id == track_id)

    def file(self, track_id="plain"):
        return self.out / "corrections" / f"{track_id}.csv"

    def write(self, *rows, track_id="plain"):
        self.file().parent.mkdir(exist_ok=True)
        self.file(track_id).write_text("\n".join([HEADER, *rows, ""]))

    def saved(self, track_id="plain"):
        return self.file(track_id).read_text().splitlines()[1:] if self.file(track_id).exists() else []

    def labels(self, track_id="plain"):
        return read_shard(self.out / f"{track_id}.h5").alignment

    def bar_s(self, measure, repeat_pass=1, track_id="plain"):
        bars = self.labels(track_id).bars
        return float(bars["start"][(bars["measure"] == measure) & (bars["repeat_pass"] == repeat_pass)][0])

    def valid(self, start_s, end_s, track_id="plain"):
        with h5py.File(self.out / f"{track_id}.h5") as file:
            valid = file["valid"][:]
        time_s = frame_times_s(len(valid))
        return valid[(time_s >= start_s) & (time_s <= end_s)]
