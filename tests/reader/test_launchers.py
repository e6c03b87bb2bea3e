"""Every example is seen once an epoch by two real processes, whoever starts them and whoever divides the batches."""

import json
import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from tiny_datasets import track, write_dataset

from scoreaudio.reader import Excerpts, Windows

TRAINER = Path(__file__).parents[1] / "support/launched_trainer.py"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Odd numbers of examples and of batches, which samplers would fill up with repeats."""
    tracks = [track(f"t{i}", seconds=0.05) for i in range(17)] + [track("v", "validation", seconds=0.88)]
    out = write_dataset(tmp_path_factory.mktemp("out"), tracks)
    for reader in Windows(out), Excerpts(out), Windows(out, split="validation"):
        assert len(reader) % 2 == len(places(reader)) % 2 == 1
    return out


def places(reader):
    return sorted([int(i), int(frame)] for batch in reader for i, frame in zip(batch.track, batch.frame, strict=True))


def launch(launcher, framework, out, logs):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port", port]
    local = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *(torchrun if launcher == "torchrun" else []), TRAINER, framework, out, logs]
    done = subprocess.run(command, env=os.environ | local, cwd=logs, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return [json.loads((logs / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize(
    ("launcher", "framework", "loaders"),
    [("torchrun", "torch", 6), ("torchrun", "accelerate", 6), ("python", "lightning", 5), ("torchrun", "lightning", 5)],
)
def test_every_example_is_seen_once_an_epoch(out, tmp_path, launcher, framework, loaders):
    if not find_spec(framework):
        pytest.skip(f"{framework} is not installed")
    first, second = launch(launcher, framework, out, tmp_path)
    wanted = {"windows": Windows(out), "excerpts": Excerpts(out), "validation": Windows(out, split="validation")}
    assert len(first) == len(second) == loaders
    for name in first:
        kind = name.split()[1]
        for ours, theirs in zip(first[name], second[name], strict=True):
            assert len(ours) == len(theirs), name
            assert sorted(place for batch in ours + theirs for place in batch) == places(wanted[kind]), name
        if kind != "validation":
            batches = [sorted(first[name][epoch] + second[name][epoch]) for epoch in range(2)]
            assert batches[0] != batches[1], name
