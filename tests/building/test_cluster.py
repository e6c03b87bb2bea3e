"""Builds on a Dask scheduler and workers of the test's own, on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import pytest
from doc_examples import python_blocks
from small_corpus import arrays, crash, hang_once, make_corpus, make_pair, ready_track, run, wait_for

from scoreaudio.building import build, verify

pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and a function that starts a worker for it."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
        "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            process = running.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            running.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        start("scheduler", "--port", 0, "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        yield address, lambda *options: start("worker", address, "--nthreads", 1, "--no-nanny", *options)


def test_a_cluster_gives_the_same_arrays_though_its_workers_die(cluster, tmp_path):
    address, start_worker = cluster
    workers = {worker.pid: worker for worker in (start_worker() for _ in range(4))}
    build(make_corpus(tmp_path), out=tmp_path / "local", jobs=1)
    make_pair(tmp_path, "x", 9)
    tracks = [ready_track(tmp_path, "a"), ready_track(tmp_path, "b", hang_once), ready_track(tmp_path, "c")]
    with ThreadPoolExecutor(1) as background:
        building = background.submit(build, tracks, out=tmp_path / "out", scheduler=address)
        wait_for(lambda: (tmp_path / "b.pid").exists() or building.done())
        workers[int((tmp_path / "b.pid").read_text())].send_signal(signal.SIGKILL)
        assert sorted(building.result(60).built) == ["a", "b", "c"]
    assert arrays(tmp_path / "out") == arrays(tmp_path / "local")
    assert verify(tmp_path / "out").faults == ()

    summary = build([*tracks, ready_track(tmp_path, "x", crash)], out=tmp_path / "out", scheduler=address)
    assert [(row.id, "workers died" in row.message) for row in summary.failed] == [("x", True)]
    assert run("build", tmp_path / "pairs.csv", "-o", tmp_path / "command", "--scheduler", address).exit_code == 0
    assert arrays(tmp_path / "command") == arrays(tmp_path / "local")


def test_a_build_says_when_it_has_no_worker_and_goes_on_with_the_next(cluster, tmp_path, monkeypatch, caplog):
    address, start_worker = cluster
    monkeypatch.setattr("scoreaudio.building.workers._NO_WORKER_S", 0.5)
    make_corpus(tmp_path, "ab")
    tracks = [ready_track(tmp_path, "a"), ready_track(tmp_path, "b", hang_once)]
    with ThreadPoolExecutor(1) as background:
        building = background.submit(build, tracks, out=tmp_path / "out", scheduler=address)
        try:
            wait_for(lambda: f"{address} has had no workers" in caplog.text)
            first = start_worker()
            wait_for((tmp_path / "b.pid").exists)
            assert caplog.text.count("no workers") == 1
            first.kill()
            wait_for(lambda: caplog.text.count("no workers") == 2)
        finally:
            start_worker()
        assert sorted(building.result(60).built) == ["a", "b"]


def test_the_slurm_example_builds_with_workers_that_are_renewed(cluster, tmp_path, monkeypatch):
    from dask.utils import parse_timedelta

    address, start_worker = cluster

    def slurm_cluster(*, processes, walltime, worker_extra_args, **_):
        options = dict(zip(worker_extra_args[::2], map(parse_timedelta, worker_extra_args[1::2]), strict=True))
        hours, minutes, _ = map(int, walltime.split(":"))
        assert options["--lifetime"] + options["--lifetime-stagger"] < 60 * (60 * hours + minutes)
        assert processes == 1  # Dask does not replace a job of several workers
        return nullcontext(
            SimpleNamespace(scheduler_address=address, adapt=lambda maximum_jobs: start_worker(*worker_extra_args))
        )

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=slurm_cluster))
    monkeypatch.chdir(tmp_path)
    build(make_corpus(tmp_path), out="local", jobs=1)
    exec(*python_blocks("clusters"), {})
    assert arrays("out") == arrays("local")


def test_without_dask_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run("build", make_corpus(tmp_path, "a"), "-o", tmp_path / "out", "--scheduler", "unused")
    assert (result.exit_code, "scoreaudio[cluster]" in result.stderr) == (1, True)
