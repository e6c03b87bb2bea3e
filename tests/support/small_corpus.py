"""Synthetic pairs for the build tests, and readers that misbehave on purpose."""

import csv
import os
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import soundfile
from click.testing import CliRunner

from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.cli import main
from scoreaudio.records import make_notes
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import LabelSource, Reader, Track


def written_notes(seed, seconds=4):
    """A tune in eighths over a bass in halves, at 120 quarters a minute."""
    rng = np.random.default_rng(seed)
    tune_s, bass_s = np.arange(0, seconds, 0.25), np.arange(0, seconds, 1.0)
    pitch = np.r_[60 + np.cumsum(rng.integers(1, 19, len(tune_s))) % 20, rng.integers(40, 56, len(bass_s))]
    notes = make_notes(np.r_[tune_s, bass_s], np.r_[tune_s + 0.25, bass_s + 1], pitch)
    return notes[np.argsort(notes["start"], kind="stable")]


def make_pair(folder, name, seed, seconds=4):
    """Write `name.mid`, `name.wav` and the true notes `name.csv`, and return those notes."""
    folder.mkdir(parents=True, exist_ok=True)
    written = written_notes(seed, seconds)
    played = with_rubato(written, seed)
    write_notes(written, folder / f"{name}.mid")
    write_notes(played, folder / f"{name}.csv")
    soundfile.write(folder / f"{name}.wav", synthesize(played), RATE_HZ)
    return read_notes(folder / f"{name}.csv")


def write_pairs(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        table.writeheader()
        table.writerows(rows)
    return path


def ready_row(name, **more):
    return {"notes": f"{name}.csv", "audio": f"{name}.wav", **more}


def make_corpus(folder, names="abc"):
    for seed, name in enumerate(names):
        make_pair(folder, name, seed)
    return write_pairs(folder / "pairs.csv", [ready_row(name) for name in names])


def ready_track(folder, name, reader=None, **options):
    notes = Reader(reader, (folder / f"{name}.csv",), options) if reader else folder / f"{name}.csv"
    return Track(id=name, audio=(folder / f"{name}.wav",), notes=notes, label_source=LabelSource.PUBLISHED)


def arrays(out):
    """The bytes of every array of every shard in a folder."""
    found = {}
    for path in Path(out).glob("*.h5"):
        with h5py.File(path) as file:
            found.update({(path.stem, name): file[name][:].tobytes() for name in file})
    assert found
    return found


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def wait_for(condition, limit_s=60):
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def crash(path):
    os.kill(os.getpid(), signal.SIGKILL)


def divide_by_zero(path):
    return 1 / 0


def hang_once(path):
    """The first call writes its process id to `<name>.pid` and never returns."""
    marker = path.with_suffix(".pid")
    if not marker.exists():
        path.with_suffix(".tmp").write_text(str(os.getpid()))
        path.with_suffix(".tmp").rename(marker)
        time.sleep(120)
    return read_notes(path)


def transposed(path, semitones):
    notes = read_notes(path)
    notes["pitch"] += semitones
    return notes
