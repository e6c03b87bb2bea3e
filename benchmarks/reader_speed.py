"""Random 75-frame windows a second from the page cache, in one process, beside h5py and beside a training step.

python benchmarks/reader_speed.py [--shards 100] [--frames 10000]    For many files: --shards 10000 --frames 100
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.manifest import row_of, shard_path, write_manifest
from scoreaudio.reader import Corpus, Excerpts, Windows
from scoreaudio.records import make_notes
from scoreaudio.shard import Shard, write_shard
from scoreaudio.timebase import HOP_SAMPLES


def seconds_per_call(function: Callable[[int], object], for_s: float = 2) -> float:
    function(0)
    calls, start_s = 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - start_s) < for_s:
        calls += 1
        function(calls)
    return elapsed_s / calls


def write_dataset(out: Path, count: int, frames: int) -> None:
    hcqt = np.random.default_rng(0).exponential(0.1, (frames, 216, 5)).astype(np.float16)
    labels, samples = Alignment(make_notes([0], [1], [60])), (frames - 1) * HOP_SAMPLES
    shards = [Shard(id=f"track{i}", sample_count=samples, alignment=labels) for i in range(count)]
    for shard in shards:
        write_shard(
            shard_path(out, shard.id), shard, np.array_split(hcqt, -(-frames // 500))
        )  # in blocks, as builds do
    write_manifest(out, map(row_of, shards))


def with_h5py(corpus: Corpus) -> Callable[[int], object]:
    """The same batches from at most 100 files that are held open."""
    files = [h5py.File(track.path) for track in corpus.tracks[:100]]
    arrays, rng = [(file["hcqt"], file["pitch_class"]) for file in files], np.random.default_rng(0)

    def batch(_: int) -> object:
        places = rng.integers([len(files), corpus.tracks[0].frames - 75], size=(25, 2)).tolist()
        hcqt = np.stack([arrays[i][0][start : start + 75] for i, start in places])
        return hcqt, np.stack([arrays[i][1][start + 37] for i, start in places])

    return batch


def beside_training(corpus: Corpus, model: str) -> str:
    import torch

    from scoreaudio.training import Settings
    from scoreaudio.training.networks import make_network
    from scoreaudio.training.trainer import AUGMENTATION

    settings = Settings.for_model(model)
    network = make_network(settings)
    shape = {"frames": settings.excerpt_frames, "context": 2 * network.margin_frames + 1}
    reader = Excerpts(corpus, batch_size=settings.batch_size, augmentation=AUGMENTATION, **shape)
    hcqt = torch.from_numpy(reader[0].hcqt)
    batch_s = seconds_per_call(lambda i: reader[i % len(reader)])
    step_s = seconds_per_call(lambda _: network(hcqt).sum().backward())
    return f"{model}: an augmented batch takes {1000 * batch_s:.1f} ms, forward and backward {1000 * step_s:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=int, default=100)
    parser.add_argument("--frames", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        write_dataset(Path(out), args.shards, args.frames)
        start_s = time.perf_counter()
        corpus = Corpus.open(out)
        plain = Windows(corpus, compress=False)
        print(f"opening {args.shards} shards: {time.perf_counter() - start_s:.2f} s")
        compressed = Windows(corpus)
        for name, batch in {
            "Windows, compress=False": lambda i: plain[i % len(plain)],
            "h5py slices of open files": with_h5py(corpus),
            "Windows, compressed": lambda i: compressed[i % len(compressed)],
        }.items():
            print(f"{name}: {25 / seconds_per_call(batch):,.0f} windows a second")
        for model in ("Convolutional", "Basic") if find_spec("torch") else ():
            print(beside_training(corpus, model))


if __name__ == "__main__":
    main()
