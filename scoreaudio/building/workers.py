"""Three ways to work through jobs: in this process, in several processes, and on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar, cast

from threadpoolctl import threadpool_limits

from scoreaudio.building.interrupts import children_deaf_to_ctrl_c, interrupts_kept
from scoreaudio.building.job import Job
from scoreaudio.building.one_track import Failure, Staged, stage_track
from scoreaudio.building.summary import duration_text
from scoreaudio.errors import ScoreAudioError

Results = Generator[tuple[Job, Staged | Failure], None, None]
Task = TypeVar("Task")
Done = TypeVar("Done")

_MOST_PROCESSES_ON_WINDOWS = 60  # which can wait for 64 handles at once, some of them Python's own
_NO_WORKER_S = 10  # on a cluster, before the first warning
_WARN_AGAIN_S = 600

_log = logging.getLogger(__name__)


def process_count(jobs: int | None) -> int:
    """How many tracks to build at once: `jobs` or one for each core that may be used, as far as the system allows."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = jobs or cores
    return min(count, _MOST_PROCESSES_ON_WINDOWS) if sys.platform == "win32" else count


def run_locally(jobs: Sequence[Job], staging: Path, processes: int) -> Results:
    return map_locally(partial(stage_track, staging=staging), jobs, processes)


def map_locally(
    work: Callable[[Task], Done], jobs: Sequence[Task], processes: int
) -> Generator[tuple[Task, Done | Failure], None, None]:
    """Each job with its result, as it ends. A job uses one thread: jobs scale better than matrix products do."""
    with threadpool_limits(1):
        if min(processes, len(jobs)) > 1 and not multiprocessing.current_process().daemon:  # which can start none
            yield from _run_in_processes(work, jobs, processes)
        else:
            for job in jobs:
                with interrupts_kept():
                    result = work(job)
                yield job, result


def _run_in_processes(work: Callable[[Task], Any], jobs: Sequence[Task], processes: int) -> Iterator[tuple[Task, Any]]:
    """Unlike the standard pools, this knows which job a dead worker had, and goes on with a new worker."""
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = deque(jobs)
    workers: dict[Connection, multiprocessing.Process] = {}
    busy: dict[Connection, Task] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                pipe = next((pipe for pipe in workers if pipe not in busy), None)
                if pipe is None:
                    pipe, far_end = context.Pipe()
                    worker = context.Process(target=_serve, args=(far_end, work), daemon=True)
                    with children_deaf_to_ctrl_c(context.get_start_method()):
                        worker.start()
                        workers[pipe] = worker
                    far_end.close()
                busy[pipe] = waiting.popleft()
                with suppress(BrokenPipeError):  # a dead worker is found when it is read from
                    pipe.send(busy[pipe])
            pipe = cast(Connection, wait(list(busy))[0])
            try:
                result = pipe.recv()
            except (EOFError, ConnectionError):
                result = _cause_of_death(workers.pop(pipe))
            yield busy.pop(pipe), result
    finally:
        for worker in workers.values():
            worker.kill()
        for worker in workers.values():
            worker.join()


def _serve(pipe: Connection, work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # for Windows, which cannot block it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # for libraries loaded later
    threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv()))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause_of_death(worker: multiprocessing.Process) -> Failure:
    worker.join()
    code = worker.exitcode or 0
    cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
    return Failure(f"its worker process died ({cause}); if memory ran out, try fewer --jobs")


def run_on_cluster(jobs: Sequence[Job], staging: Path, scheduler: str) -> Results:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise ScoreAudioError("--scheduler needs Dask: pip install 'scoreaudio[cluster]'") from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ScoreAudioError(f"{scheduler}: cannot reach a Dask scheduler there ({error})") from error

    def outcomes(batch: Sequence[Job]) -> Generator[tuple[Job, Staged | Failure | None], None, None]:
        """None for a job whose workers kept dying."""
        futures = {
            client.submit(stage_track, job, staging, pure=False, priority=-rank): job for rank, job in enumerate(batch)
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except KilledWorker:
                result = None
            except (CancelledError, OSError) as error:
                raise ScoreAudioError(f"{scheduler}: lost the scheduler; build again to finish the rest") from error
            except Exception as error:
                result = Failure(f"its worker cannot run scoreaudio ({type(error).__name__}: {error})")
            future.release()
            yield futures.pop(future), result

    with client, _warning_without_workers(client, scheduler):
        suspects = []
        for job, result in outcomes(jobs):
            if result:
                yield job, result
            else:
                suspects.append(job)
        # Dask blames every job that a dead worker held. Alone, only the guilty one fails again.
        for suspect in suspects:
            for job, result in outcomes([suspect]):
                yield job, result or Failure("its workers died each time; they may need more memory")


@contextmanager
def _warning_without_workers(client: Any, scheduler: str) -> Iterator[None]:
    """Say when the cluster has no worker. The build does not give up, since jobs may sit in a queue for hours."""
    finished = threading.Event()

    def watch() -> None:
        last_seen_s, due_s = time.monotonic(), _NO_WORKER_S
        while not finished.wait(_NO_WORKER_S / 10):
            waited_s = time.monotonic() - last_seen_s
            with suppress(OSError, RuntimeError, CancelledError):  # the build itself reports a lost scheduler
                if client.nthreads():
                    last_seen_s, due_s = time.monotonic(), _NO_WORKER_S
                elif waited_s >= due_s:
                    _log.warning(
                        "%s has had no workers for %s. The build is waiting for one: check the cluster's jobs, "
                        "or stop with Ctrl-C and build again later to finish the rest.",
                        scheduler,
                        duration_text(waited_s),
                    )
                    due_s += _WARN_AGAIN_S

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
