"""`scoreaudio build` with many tracks, with several jobs, and on one very long file. Times are of the whole process.

tracks [--count 1000]        first build, idle rerun and verify, also at a tenth of the count
jobs FOLDER [--minutes 120]  one job against two, on the cases below FOLDER that come with audio
length [--minutes 180]       peak memory, time and onset errors, also at a tenth of the length
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.audio import probe_duration_s
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.records import make_notes
from scoreaudio.shard import read_shard
from scoreaudio.tables import write_table
from scoreaudio.timebase import RATE_HZ


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s ({self.cpu_s:.2f} s of CPU), {self.peak_mib:.0f} MiB at peak"


def scoreaudio(*arguments: object) -> Cost:
    started_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "scoreaudio", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the command failed")
    return Cost(time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_piece(stem: Path, seconds: float, seed: int, rate_hz: int = RATE_HZ, channels: int = 1) -> None:
    """A tune over chords that never repeats: score (.mid), performance (.wav), true notes (.csv), measures (.txt)."""
    rng = np.random.default_rng(seed)
    tune_s, chord_s = np.cumsum(rng.choice([0.125, 0.25, 0.5], int(8 * seconds))), np.arange(0, seconds, 1.0)
    tune_s = tune_s[tune_s <= seconds]
    bass = rng.integers(36, 52, len(chord_s))
    written = make_notes(
        np.r_[chord_s, chord_s, tune_s[:-1]],
        np.r_[chord_s + 1, chord_s + 1, tune_s[1:]],
        np.r_[bass, bass + rng.choice([7, 8, 9], len(bass)), rng.integers(62, 86, len(tune_s) - 1)],
    )
    played = with_rubato(written, seed)
    write_notes(written, stem.with_suffix(".mid"))
    write_notes(played, stem.with_suffix(".csv"))
    downbeats_s = played["start"][: len(chord_s) : 2]
    write_table(stem.with_suffix(".txt"), ["start", "measure"], zip(downbeats_s.tolist(), itertools.count(1)), ";")

    resampler, end_s = soxr.ResampleStream(RATE_HZ, rate_hz, 1), float(played["end"].max()) + 0.5
    with soundfile.SoundFile(stem.with_suffix(".wav"), "w", rate_hz, channels, "PCM_16") as file:
        for start_s in range(0, int(end_s) + 1, 60):
            near = played[(played["end"] > start_s - 1) & (played["start"] < start_s + 60)]
            near["start"] -= start_s
            near["end"] -= start_s
            samples = resampler.resample_chunk(synthesize(near, min(60, end_s - start_s)), last=start_s + 60 >= end_s)
            file.write(samples[:, None] + 1e-3 * rng.standard_normal((len(samples), channels), np.float32))


def warm_up(scratch: Path) -> None:
    write_piece(scratch / "warm", 20, 0)
    write_table(scratch / "warm-pairs.csv", ["score", "audio"], [("warm.mid", "warm.wav")])
    scoreaudio("build", scratch / "warm-pairs.csv", "-o", scratch / "warm")


def many_tracks(scratch: Path, count: int) -> None:
    for seed in range(count):
        write_piece(scratch / str(seed), 12, seed)
    time.sleep(2)  # files younger than this are checksummed again
    for size in count // 10, count:
        rows = [(f"{n}.mid", f"{n}.wav", f"{n}.txt") for n in range(size)]
        write_table(scratch / "pairs.csv", ["score", "audio", "measures"], rows)
        command = "build", scratch / "pairs.csv", "-o", scratch / f"out{size}"
        print(f"{size} tracks of 12 s, first build: {scoreaudio(*command)}")
        print(f"{size} tracks of 12 s, rerun: {scoreaudio(*command)}")
        print(f"{size} tracks of 12 s, verify: {scoreaudio('verify', command[-1])}")


def two_jobs(scratch: Path, folder: Path, minutes: float) -> None:
    cases = [(audio.with_name("score.mid"), audio) for audio in sorted(folder.resolve().rglob("audio.*"))]
    if not cases:
        sys.exit(f"{folder}: holds no case with score.mid and audio.*")
    rows, total_s = [], 0.0
    for score, audio in itertools.cycle(cases):
        if total_s >= 60 * minutes:
            break
        rows.append((len(rows), score, audio))
        total_s += probe_duration_s(audio)
    write_table(scratch / "pairs.csv", ["id", "score", "audio"], rows)
    costs: dict[int, list[Cost]] = {1: [], 2: []}
    for jobs in (1, 2) * 3:
        costs[jobs].append(scoreaudio("build", scratch / "pairs.csv", "-o", scratch / "out", "--jobs", jobs))
        shutil.rmtree(scratch / "out")
    one, two = (sorted(runs, key=lambda cost: cost.wall_s)[1] for runs in costs.values())
    print(f"{len(rows)} tracks, {total_s / 60:.0f} min of audio, median of three\none job: {one}\ntwo jobs: {two}")
    print(f"ratio {one.wall_s / two.wall_s:.2f}")


def one_long_file(scratch: Path, minutes: float) -> None:
    for length in minutes / 10, minutes:
        # In a process of its own, because a child's peak memory starts at its parent's.
        writer = multiprocessing.Process(target=write_piece, args=(scratch / "long", 60 * length, 1, 44100, 2))
        writer.start()
        writer.join()
        true = read_notes(scratch / "long.csv")
        for measures in None, "long.txt":
            write_table(scratch / "pairs.csv", ["score", "audio", "measures"], [("long.mid", "long.wav", measures)])
            cost = scoreaudio("build", scratch / "pairs.csv", "-o", scratch / "out")
            found = read_shard(scratch / "out/long.h5").alignment.notes
            shutil.rmtree(scratch / "out")
            print(
                f"{length:g} min at 44.1 kHz in stereo, {'with' if measures else 'without'} measures: {cost}, "
                f"{100 * missed_share(found, true):.1f}% of onsets missed by 50 ms"
            )


def missed_share(found: np.ndarray, true: np.ndarray) -> float:
    labels, onsets = (np.sort(1e6 * notes["pitch"].astype(float) + notes["start"]) for notes in (found, true))
    return float(np.mean(np.searchsorted(labels, onsets - 0.05) == np.searchsorted(labels, onsets + 0.05)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    tracks, jobs, length = map(commands.add_parser, ("tracks", "jobs", "length"))
    tracks.add_argument("--count", type=int, default=1000)
    tracks.set_defaults(measure=many_tracks)
    jobs.add_argument("folder", type=Path)
    jobs.add_argument("--minutes", type=float, default=120)
    jobs.set_defaults(measure=two_jobs)
    length.add_argument("--minutes", type=float, default=180)
    length.set_defaults(measure=one_long_file)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
        options.pop("measure")(Path(scratch), **options)


if __name__ == "__main__":
    main()
