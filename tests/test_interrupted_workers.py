"""Commands that have workers, with Ctrl-C sent to the whole process group as a terminal does."""

import subprocess
import sys

import pytest
from reviewed_corpus import add_track, arpeggios
from small_corpus import make_corpus
from tiny_datasets import three_splits

from scoreaudio.files import PARTIAL_SUFFIX
from scoreaudio.manifest import write_manifest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

PROGRAM = """
import multiprocessing, os, pathlib, signal, time
from scoreaudio.__main__ import main

def press_after(owner, name):
    function = getattr(owner, name)

    def pressing(*arguments, **options):
        result = function(*arguments, **options)
        if not os.path.exists("pressed"):
            pathlib.Path("pressed").touch()
            time.sleep(0.1)
            try:
                os.killpg(0, signal.SIGINT)
                time.sleep(1)
            except KeyboardInterrupt:
                time.sleep(1)  # for the workers to print, if they would
                raise
        return result

    setattr(owner, name, pressing)

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
{moment}
main()
"""
AS_A_WORKER_STARTS = """
get_context = multiprocessing.get_context
multiprocessing.get_context = lambda _=None: get_context({method!r})
multiprocessing.set_start_method({method!r})
press_after(multiprocessing.process.BaseProcess, "start")
"""


def interrupt(folder, moment, *arguments):
    command = [sys.executable, "-c", PROGRAM.format(moment=moment), *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, start_new_session=True, timeout=200)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")
    assert not list(folder.rglob(f"*{PARTIAL_SUFFIX}"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_build_as_a_worker_starts(tmp_path, method):
    make_corpus(tmp_path, "ab")
    interrupt(tmp_path, AS_A_WORKER_STARTS.format(method=method), "build", "pairs.csv", "-o", "out", "--jobs", "2")


def test_pair_as_a_worker_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(tmp_path / ".cache"))
    make_corpus(tmp_path, "ab")
    interrupt(tmp_path, AS_A_WORKER_STARTS.format(method="spawn"), "pair", ".", ".", "-o", "found.csv", "--jobs", "2")


@pytest.mark.parametrize(
    "moment",
    [
        AS_A_WORKER_STARTS.format(method="spawn"),
        "from scoreaudio.training.trainer import Trainer; press_after(Trainer, '_step')",
    ],
    ids=["as a worker starts", "after a step"],
)
def test_train_with_workers(tmp_path, moment):
    pytest.importorskip("torch")
    three_splits(tmp_path / "out")
    interrupt(tmp_path, moment, "train", "out", "-o", "run", "--workers", "1", "--context", "5")


def test_report_stops_within_a_page(tmp_path):
    out = tmp_path / "out"
    write_manifest(out, [add_track(out, "a", arpeggios(), tmp_path / "a.wav")])
    interrupt(tmp_path, "import soundfile; press_after(soundfile.SoundFile, 'write')", "report", "out")
    assert not list(out.rglob("*.html"))
