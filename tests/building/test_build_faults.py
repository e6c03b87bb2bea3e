"""Builds that are killed, interrupted, starved or doubled."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from small_corpus import arrays, crash, divide_by_zero, hang_once, make_corpus, make_pair, ready_track, wait_for

from scoreaudio.annotations.note_files import read_notes
from scoreaudio.building import build, verify
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import read_manifest

WITH_HELPERS = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
HANGING_BUILD = """
import pathlib, signal, sys, scoreaudio, test_build_faults
signal.signal(signal.SIGINT, signal.default_int_handler)  # which a job in the background inherits as ignored
scoreaudio.build(test_build_faults.one_hangs(pathlib.Path.cwd()), out="out", jobs=int(sys.argv[1]))
"""


def one_hangs(folder):
    return [ready_track(folder, "a"), ready_track(folder, "b", hang_once), ready_track(folder, "c")]


@pytest.fixture
def unbroken(tmp_path):
    """The arrays of a build without faults. Track a is the longest, so it is built first."""
    make_corpus(tmp_path)
    make_pair(tmp_path, "a", 0, seconds=8)
    build(tmp_path / "pairs.csv", out=tmp_path / "unbroken", jobs=1)
    return arrays(tmp_path / "unbroken")


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGKILL, 1), (signal.SIGKILL, 2), (signal.SIGINT, 2)])
def test_a_stopped_build_is_finished_by_the_next(unbroken, tmp_path, stop, jobs):
    out = tmp_path / "out"
    command = [sys.executable, "-c", HANGING_BUILD, str(jobs)]
    with subprocess.Popen(command, cwd=tmp_path, env=WITH_HELPERS, stderr=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: (tmp_path / "b.pid").exists() and (out / "a.h5").exists())
            with pytest.raises(DatasetError, match="another build is writing"):
                build(tmp_path / "pairs.csv", out=out)
        finally:
            first.send_signal(stop)
    wait_for(lambda: has_ended(int((tmp_path / "b.pid").read_text())))
    assert not (out / "b.h5").exists()
    assert "stopped before this track" in read_manifest(out)[1].message

    rerun = build(one_hangs(tmp_path), out=out, jobs=jobs)
    assert "b" in rerun.built
    assert "a" not in rerun.built
    assert arrays(out) == unbroken
    assert verify(out).faults == ()
    assert {path.name for path in out.rglob("*")} - {"lock"} == {
        *("a.h5", "b.h5", "c.h5", "manifest.csv", ".scoreaudio", "ledger.json")
    }


def test_a_crash_or_a_bug_fails_only_its_track(unbroken, tmp_path):
    make_pair(tmp_path, "x", 7, seconds=12)
    make_pair(tmp_path, "y", 8)
    tracks = [ready_track(tmp_path, "x", crash), ready_track(tmp_path, "y", divide_by_zero)]
    summary = build([*tracks, *(ready_track(tmp_path, name) for name in "abc")], out=tmp_path / "out", jobs=2)
    died, raised = summary.failed
    assert "worker process died (SIGKILL)" in died.message
    assert "ZeroDivisionError at small_corpus.py" in raised.message
    assert arrays(tmp_path / "out") == unbroken


@pytest.mark.parametrize(("limit_bytes", "jobs"), [(8_000, 1), (300_000, 2)])
def test_a_disk_that_fills_gives_one_message_and_the_rerun_finishes(unbroken, tmp_path, limit_bytes, jobs):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "scoreaudio", "build", "pairs.csv", "-o", "out", "--jobs", str(jobs)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
    )
    assert (done.returncode, done.stderr) == (
        1,
        "Error: out: File too large; make room, and build again to finish the rest\n",
    )
    assert not list((tmp_path / "out").rglob("*.h5"))
    build(tmp_path / "pairs.csv", out=tmp_path / "out", jobs=1)
    assert arrays(tmp_path / "out") == unbroken


def test_the_space_is_estimated_before_any_work(unbroken, tmp_path, monkeypatch):
    size_bytes = sum(path.stat().st_size for path in (tmp_path / "unbroken").glob("*.h5"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0.95 * size_bytes))
    with pytest.raises(DatasetError, match=r"needs about \d\.\d MB of disk space"):
        build(tmp_path / "pairs.csv", out=tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.h5"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1.1 * size_bytes))
    assert len(build(tmp_path / "pairs.csv", out=tmp_path / "out", jobs=1).built) == 3


def swallow_an_interrupt(path):
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    return read_notes(path)


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_build(tmp_path):
    make_corpus(tmp_path, "ab")
    tracks = [ready_track(tmp_path, name, swallow_an_interrupt) for name in "ab"]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            build(tracks, out=tmp_path / "out", jobs=1)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert not list((tmp_path / "out").rglob("*.h5"))


@pytest.mark.skipif(sys.platform != "linux", reason="file names are always Unicode elsewhere")
def test_an_id_that_the_locale_cannot_spell_gets_advice(tmp_path):
    make_pair(tmp_path, "a", 0)
    (tmp_path / "pairs.csv").write_text("id,notes,audio\nÉtude,a.csv,a.wav\n", "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "scoreaudio", "build", "pairs.csv", "-o", "out"],
        cwd=tmp_path,
        env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"PYTHONUTF8=1" in done.stderr
