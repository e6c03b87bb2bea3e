"""The datasets that the training benchmarks share. DATA is the folder with `bench/`, `datasets/` and `paper/`."""

import subprocess
import sys
import time
from pathlib import Path

from cases import audio_of, find

from scoreaudio.reader import Corpus, StoredTrack
from scoreaudio.tables import write_table


def run_command(*arguments: object) -> float:
    """Run scoreaudio as a user would, and give the seconds that it took."""
    start_s = time.perf_counter()
    subprocess.run([sys.executable, "-m", "scoreaudio", *map(str, arguments)], check=True)
    return time.perf_counter() - start_s


def build_cases(data: Path, work: Path, true_notes: bool = False) -> Path:
    """Shards of the piano, ensemble and disklavier cases, from a table that names no splits."""
    cases = [case for name in ("piano", "ensemble", "disklavier") for case in find(data / "bench/cases" / name)]
    column, labels = ("notes", "truth.csv") if true_notes else ("score", "score.mid")
    rows = [(case.name, (case / labels).resolve(), audio_of(case).resolve()) for case in cases]
    write_table(work / "pairs.csv", ("id", column, "audio"), rows)
    run_command("build", work / "pairs.csv", "-o", work / "cases")
    return work / "cases"


def build_songs(data: Path, work: Path) -> list[StoredTrack]:
    """The Winterreise songs that come with audio, with their published labels."""
    run_command("build", "swd", data / "datasets/swd", "--labels", "published", "-o", work / "songs")
    return Corpus.open(work / "songs").select("all")
