"""Time each command, as a process and as its Python function, on a small input and on one ten times as large.

The inputs are made up. `download`, `train` and `experiment` are left out: a network or a time limit sets their time.
`review` has `review_speed.py`.
"""

import argparse
import contextlib
import io
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from build_scale import scoreaudio as run_command
from build_scale import write_piece

import scoreaudio
from scoreaudio.files import cache_folder
from scoreaudio.tables import write_table

PIECE_S = 60
TRACKS = 4
RUNS = 3


def prepare(folder: Path, factor: int) -> None:
    """One pair of `factor` minutes, and a built dataset of `factor` times `TRACKS` one-minute tracks."""
    folder.mkdir()
    write_piece(folder / "pair", PIECE_S * factor, 0)
    for number in range(TRACKS * factor):
        write_piece(folder / str(number), PIECE_S, 1 + number)
    write_table(folder / "pairs.csv", ["score", "audio"], [(f"{n}.mid", f"{n}.wav") for n in range(TRACKS * factor)])
    scoreaudio.build(folder / "pairs.csv", out=folder / "built")


def commands(run: Path) -> dict:
    """For each command: its arguments, and the same call in Python. Both write to `new`."""
    return {
        "notes": ("pair.mid -o new/a.csv", lambda: scoreaudio.notes("pair.mid", "new/a.csv")),
        "align": ("pair.mid pair.wav -o new/a.csv", lambda: scoreaudio.align("pair.mid", "pair.wav", "new/a.csv")),
        "pair": (". . -o new/a.csv --jobs 1", lambda: scoreaudio.pair(".", ".", "new/a.csv", jobs=1)),
        "build": ("pairs.csv -o new --jobs 1", lambda: scoreaudio.build("pairs.csv", out="new", jobs=1)),
        "verify": ("built", lambda: scoreaudio.verify("built")),
        "report": ("built", lambda: scoreaudio.report("built")),
        "publish": (
            "built -o new/a.zip --licence CC0-1.0",
            lambda: scoreaudio.publish("built", "new/a.zip", licence="CC0-1.0"),
        ),
        "export": ("built -o new", lambda: scoreaudio.export("built", "new")),
        "predict builtin": ("pair.wav -o new/a.npy", lambda: scoreaudio.predict("builtin", "pair.wav", "new/a.npy")),
        "evaluate builtin": ("built --split all", lambda: scoreaudio.evaluate("builtin", "built", split="all")),
        "chords": ("pair.wav -o new/a.lab", lambda: scoreaudio.chords("pair.wav", "new/a.lab")),
        "predict": (f"{run} pair.wav -o new/a.npy", lambda: scoreaudio.predict(run, "pair.wav", "new/a.npy")),
        "evaluate": (f"{run} built --split all", lambda: scoreaudio.evaluate(run, "built", split="all")),
    }


def median_s(action, runs: int = RUNS) -> float:
    seconds = []
    for _ in range(runs):
        for folder in "new", "built/report", cache_folder("pairing"):
            shutil.rmtree(folder, ignore_errors=True)
        started_s = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            action()
        seconds.append(time.perf_counter() - started_s)
    return sorted(seconds)[runs // 2]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["SCOREAUDIO_CACHE"] = str(scratch / "cache")
        for factor in 1, 10:
            prepare(scratch / str(factor), factor)
        write_piece(scratch / "taught", PIECE_S, 1000)
        write_table(scratch / "pairs.csv", ["score", "audio"], [("taught.mid", "taught.wav")])
        scoreaudio.build(scratch / "pairs.csv", out=scratch / "built")
        scoreaudio.train(scratch / "built", scratch / "run", minutes=0.2)

        print("seconds     command: small  large  ratio    Python: small  large  ratio")
        for command, (arguments, function) in commands(scratch / "run").items():
            line = f"{command:16}"
            for action in partial(run_command, *command.split(), *arguments.split()), function:
                seconds = []
                for factor in 1, 10:
                    with contextlib.chdir(scratch / str(factor)):
                        seconds.append(median_s(action))
                line += f"{seconds[0]:12.3f}{seconds[1]:7.2f}{seconds[1] / seconds[0]:7.1f}     "
            print(line, flush=True)

        with contextlib.chdir(scratch / "1"):
            for words in ["--help"], ["datasets"], ["demo", "-o", "new"]:
                print(f"{words[0]:14}{median_s(partial(run_command, *words)):12.3f}")
            for words in ["align", "pair.mid", "pair.wav", "-o", "new/a.csv"], ["demo", "-o", "new"]:
                os.environ["NUMBA_CACHE_DIR"] = os.environ["SCOREAUDIO_CACHE"] = tempfile.mkdtemp(dir=scratch)
                print(f"{words[0]}, first run after installing: {median_s(partial(run_command, *words), 1):.1f}")


if __name__ == "__main__":
    main()
