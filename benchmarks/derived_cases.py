"""Spoil and vary benchmark cases in known ways, for the benchmarks and the fits in models/."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import cases
import numpy as np
import soundfile
import soxr

from scoreaudio import ScoreAudioError
from scoreaudio.alignment import align_score
from scoreaudio.audio import Recording, open_recording
from scoreaudio.score import Score, read_score

RATE = cases.RATE


@dataclass(frozen=True)
class Take:
    name: str
    score: Score
    samples: np.ndarray
    truth: np.ndarray  # start, end, pitch, timed
    origin: np.ndarray  # each truth row's index in the unchanged case
    transposition: int = 0
    foreign_s: tuple = ()  # spans that the score does not describe

    @property
    def duration_s(self):
        return len(self.samples) / RATE

    def aligned(self):
        """The alignment, or None if it was refused."""
        try:
            return align_score(self.score, Recording.from_samples(self.samples, RATE))
        except ScoreAudioError:
            return None


def load(case: Path, notation=False):
    score = next((path for path in case.glob("score.*") if notation and path.suffix != ".mid"), case / "score.mid")
    with open_recording(cases.audio_of(case)) as recording:
        samples = recording.read(0, recording.sample_count)
    truth = cases.read_columns(case / "truth.csv", "start", "end", "pitch", "timed")
    return Take(case.name, read_score(score), samples, truth, np.arange(len(truth)))


def work_of(take):
    return take.name.rsplit("_p", 1)[0]


def onset_errors_s(take, alignment):
    """For each true note, the distance to the nearest label of its pitch."""
    if alignment is None:
        return np.full(len(take.truth), np.inf)
    return nearest_s(onsets_of(take.truth), alignment.notes)


def onsets_of(truth):
    return {"start": truth[:, 0], "pitch": truth[:, 2]}


def nearest_s(notes, others):
    """For each note, the distance to the nearest onset of its pitch among `others`."""
    wanted, others = (rows["start"] + 1e6 * rows["pitch"].astype(float) for rows in (notes, others))
    others = np.r_[-np.inf, np.sort(others), np.inf]
    after = np.searchsorted(others, wanted)
    return np.minimum(others[after] - wanted, wanted - others[after - 1])


def masked_at(alignment, time_s):
    spans = alignment.masked
    return ((time_s[:, None] >= spans["start"]) & (time_s[:, None] < spans["end"])).any(axis=1)


def with_spliced_sound(take, first_s, last_s, insert):
    """Any take with `insert` in place of the samples between two times. Its notes are left to the caller."""
    samples = np.r_[take.samples[: int(first_s * RATE)], insert, take.samples[int(last_s * RATE) :]].astype(np.float32)
    resumed_s = first_s + len(insert) / RATE
    foreign_s = [(a - last_s + resumed_s, b - last_s + resumed_s) if a >= last_s else (a, b) for a, b in take.foreign_s]
    return replace(take, samples=samples, foreign_s=(*foreign_s, *[(first_s, resumed_s)] * bool(len(insert))))


def spliced(take, first_s, last_s, insert=()):
    """Only the true notes that keep their onsets stay."""
    kept = (take.truth[:, 0] < first_s) | (take.truth[:, 0] >= last_s)
    truth = take.truth[kept]
    truth[truth[:, 0] >= last_s, :2] += first_s + len(insert) / RATE - last_s
    return replace(with_spliced_sound(take, first_s, last_s, insert), truth=truth, origin=take.origin[kept])


def stretch_of(other, length_s, like, rng):
    """Some seconds from the middle of another take, as loud as `like`."""
    length_s = min(length_s, 0.7 * other.duration_s)
    first = int(rng.uniform(1, other.duration_s - length_s - 3) * RATE)
    samples = other.samples[first : first + int(length_s * RATE)]
    return samples * like.samples.std() / samples.std()


def applause(length_s, like, rng):
    count = int(length_s * RATE)
    claps = np.convolve(
        rng.normal(size=count) * (rng.random(count) < 0.004), rng.normal(size=300) * 0.985 ** np.arange(300)
    )
    return claps[:count] * like.samples.std() / claps.std()


def with_score_pitches(take, shift):
    notes = take.score.written_notes.copy()
    notes["pitch"] += shift
    return replace(take, score=replace(take.score, written_notes=notes))


def detuned(take, cents, own_cents):
    """Played faster or slower, as a tape would be."""
    speed, semitones = 2 ** (cents / 1200), round((cents + own_cents) / 100)
    truth = take.truth * [1 / speed, 1 / speed, 1, 1] + [0, 0, semitones, 0]
    return replace(take, samples=soxr.resample(take.samples, RATE * speed, RATE), truth=truth, transposition=semitones)


def as_mp3(take):
    soundfile.write(file := io.BytesIO(), take.samples, RATE, format="MP3", compression_level=0.8)
    file.seek(0)
    return replace(take, samples=soundfile.read(file, dtype="float32")[0])
