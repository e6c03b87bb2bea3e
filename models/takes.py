"""Scores with recordings and known notes, made up or real, and the faults that are planted in them."""

import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from music import random_clip
from provenance import cases_in
from rooms import applause, coloured_noise, recorded

from scoreaudio.alignment import align_score
from scoreaudio.alignment.coarse import find_match
from scoreaudio.alignment.listening import listen
from scoreaudio.alignment.route import Route
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio import Recording, open_recording
from scoreaudio.errors import AlignmentError
from scoreaudio.records import make_notes
from scoreaudio.score import Score, read_score
from scoreaudio.timebase import RATE_HZ

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import cases
from derived_cases import nearest_s as nearest_s  # the fits take it from here, as only this file finds benchmarks/
from derived_cases import with_spliced_sound

MADE_UP = "made up"
PIECE_S = 45
SAME_PIECE_LOG_ODDS = 60  # in 20 s
FAULTS = {"none": 30, "inserted": 8, "replaced": 8, "around": 8, "cut": 4, "edition": 20}
FAULTS |= {"lost bars": 12, "ends": 4, "one voice": 6}


@dataclass(frozen=True)
class Take:
    kind: str  # MADE_UP, or the name of a set of cases
    score: Score
    samples: np.ndarray
    played: np.ndarray  # NOTE: the notes of the score that are played, when they are
    timed: bool  # their onsets were measured, and not taken from an earlier alignment
    foreign_s: tuple = ()  # spans that the score does not describe
    incomplete: bool = False  # the score lacks much of what is `played`

    @property
    def duration_s(self):
        return len(self.samples) / RATE_HZ

    def listening(self):
        return listen(Recording.from_samples(self.samples, RATE_HZ))


def made_up_take(seed, fonts):
    """Its score has the flaws that leave a score good enough: it lacks ornaments and doublings, and has a few slips."""
    rng = np.random.default_rng(10**6 + seed)
    samples, played, written = random_clip(rng, fonts, PIECE_S)
    if rng.random() < 0.1:  # a second room, and more noise
        samples = recorded(rng, samples, old=True)
    kept = rng.random(len(played)) > rng.choice([0, 0, 0.03, 0.2, 0.4]) * rng.random()
    # What sounds nearly alone is neither.
    begun, ended = (np.searchsorted(np.sort(played[edge][kept]), played["start"] + 0.05) for edge in ("start", "end"))
    kept |= begun - ended < 2
    slips = rng.random(len(written)) < rng.choice([0, 0, 0.03]) * rng.random()
    written["pitch"] += slips * rng.choice([-2, -1, 1, 2], len(written))
    if rng.random() < 0.08:
        written["pitch"][written["instrument"] == rng.choice(written["instrument"])] += rng.choice([-12, 12])
        played["pitch"] = written["pitch"]
    pace = np.exp(rng.normal(0, 0.4))
    written["start"], written["end"] = pace * written["start"], pace * written["end"]
    with tempfile.TemporaryDirectory() as folder:
        write_notes(
            _with_tremolos(rng, written[kept]) if rng.random() < 0.15 else written[kept], Path(folder) / "score.mid"
        )
        score = read_score(Path(folder) / "score.mid")
    bars = score.written_bars
    played["measure"] = bars["measure"][np.searchsorted(bars["start"], written["start"] + 1e-3).clip(1) - 1]
    return Take(MADE_UP, score, samples, np.sort(played[kept], order="start"), True)


def _with_tremolos(rng, notes):
    """One part's notes, each as strokes that nobody plays one by one."""
    length_s, stroke_s = notes["end"] - notes["start"], rng.uniform(0.05, 0.14)
    chosen = (notes["instrument"] == rng.choice(notes["instrument"])) & (length_s > rng.uniform(0.3, 1))
    counts = np.where(chosen, np.rint(length_s / stroke_s), 1).astype(int)
    strokes, length_s = np.repeat(notes, counts), np.repeat(length_s / counts, counts)
    strokes["start"] += (np.arange(len(strokes)) - np.repeat(np.cumsum(counts) - counts, counts)) * length_s
    strokes["end"] = strokes["start"] + length_s
    return strokes


def real_takes(folders):
    """Cases as in the benchmarks. Where one has no truth, the present aligner's notes stand in for it."""
    for case in cases_in(folders):
        score = read_score(max(case.glob("score.*"), key=lambda path: path.suffix == ".mid"))
        with open_recording(cases.audio_of(case)) as recording:
            samples = recording.read(0, recording.sample_count)
            try:
                found = align_score(score, recording)
            except AlignmentError as refusal:
                print(f"left out: {refusal}")
                continue
        score.written_notes["pitch"] += found.transposition
        played, timed = found.notes, (case / "truth.csv").exists()
        if timed:
            start_s, end_s, pitch, observed = cases.read_columns(case / "truth.csv", "start", "end", "pitch", "timed").T
            bar = np.searchsorted(found.bars["start"], start_s + 0.05).clip(1) - 1
            played, timed = make_notes(start_s, end_s, pitch, measure=found.bars["measure"][bar]), observed.mean() > 0.5
        yield Take(case.parent.name, score, samples, np.sort(played, order="start"), timed)


def others_than(rng, take, takes, count):
    others = [other for other in takes if other.score.sha256 != take.score.sha256]
    return [others[index] for index in rng.integers(len(others), size=count)]


def most_alike(listening, others):
    """The route and match of the likeliest wrong score. One that fits very well is another edition, and not wrong."""
    routes = [Route(other.score) for other in others]
    found = [(route, find_match(listening, route, None)) for route in routes]
    return max(
        found, key=lambda pair: pair[1].log_odds if pair[1].log_odds < SAME_PIECE_LOG_ODDS else -pair[1].log_odds
    )


def spliced(take, first_s, last_s, insert=()):
    """A note that is held across the splice keeps what is left of it."""
    played, resumed_s = take.played.copy(), first_s + len(insert) / RATE_HZ
    before = played["start"] < first_s
    kept = before | (played["end"] > last_s + 0.05)
    played["end"] = np.where(before, played["end"].clip(None, first_s), played["end"] - last_s + resumed_s)
    played["start"] = np.where(before, played["start"], (played["start"] - last_s).clip(0) + resumed_s)
    return replace(with_spliced_sound(take, first_s, last_s, insert), played=played[kept])


def excerpt(rng, take, length_s):
    """One in three has the beginning, and one the end."""
    spare_s = max(take.duration_s - length_s, 0)
    first_s = np.clip(rng.uniform(-1, 2), 0, 1) * spare_s
    return spliced(spliced(take, first_s + length_s, take.duration_s + length_s), 0, first_s)


def spoiled(rng, take, other):
    """The take with one of `FAULTS`. Foreign music comes from `other`."""
    fault = rng.choice(list(FAULTS), p=np.array(list(FAULTS.values())) / 100)
    length_s = rng.uniform(1.5, min(11, max(2, take.duration_s / 3)))
    first_s = rng.uniform(0.1, 0.9) * (take.duration_s - length_s)

    def foreign():
        count, kind = int(length_s * RATE_HZ), rng.random()
        noise = applause(rng, count) if kind < 0.2 else np.resize(coloured_noise(rng, 2**16, rng.random()), count)
        sound = noise if kind < 0.3 else np.resize(np.roll(other.samples, rng.integers(len(other.samples))), count)
        return sound / (sound.std() + 1e-9) * take.samples.std() * 10 ** rng.uniform(-0.8, 0.3)

    if fault == "around":
        return spliced(spliced(take, take.duration_s, take.duration_s, foreign()), 0, 0, foreign())
    if fault in ("inserted", "replaced", "cut"):
        return spliced(take, first_s, first_s + length_s * (fault != "inserted"), () if fault == "cut" else foreign())
    played, notes = take.played, take.score.written_notes.copy()
    if fault == "one voice":
        return _one_voice(rng, take)
    measure = take.score.written_bars["measure"][notes["bar"]]
    length_s *= rng.choice([1, 0.3])
    changed = np.unique(played["measure"][np.abs(played["start"] - first_s - length_s / 2) < length_s / 2])
    if fault == "ends":
        changed = np.unique(measure[measure > np.quantile(played["measure"], rng.uniform(0.4, 0.9))])
    within, lost = np.isin(measure, changed), np.isin(played["measure"], changed)
    if fault == "none" or lost.mean() > 0.7:
        return take
    if fault == "edition":  # most often in the same key
        classes = np.argsort(-np.bincount(notes["pitch"] % 12, minlength=12))[: rng.choice([7, 7, 12])]
        ladder = np.flatnonzero(np.isin(np.arange(128) % 12, classes))
        steps = rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], within.sum() if rng.random() < 0.5 else 1)
        notes["pitch"][within] = ladder.take(np.searchsorted(ladder, notes["pitch"][within]) + steps, mode="clip")
    score = replace(take.score, written_notes=notes if fault == "edition" else notes[~within])
    return replace(take, score=score, played=played[~lost], foreign_s=tuple(played[lost][["start", "end"]].tolist()))


def _one_voice(rng, take):
    """A score with one part, or with the top line alone."""
    notes = take.score.written_notes
    _, part = np.unique(notes[["part", "instrument"]], return_inverse=True)
    if part.max() >= 2:
        notes = notes[part == rng.choice(part)]
    else:
        below = (notes["start"][:, None] >= notes["start"] - 0.02) & (notes["start"][:, None] < notes["end"] - 0.02)
        notes = notes[~(below & (notes["pitch"][:, None] < notes["pitch"])).any(axis=1)]
    return replace(take, score=replace(take.score, written_notes=notes), incomplete=True)
