"""Decoding, tuning and the HCQT beside librosa: CPU time, and the HCQT's relative L2 error at the same tuning."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits

from scoreaudio.audio import open_recording
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ, frame_count
from scoreaudio.tuning import estimate_tuning_cents

STAGES = ("decoding", "tuning", "HCQT")


def librosa_hcqt(samples: np.ndarray, tuning_cents: float) -> np.ndarray:
    """From three transforms, since harmonics 2 and 4 are part of the first."""
    lowest_hz = librosa.note_to_hz("C1") * 2 ** ((tuning_cents / 100 - 1 / 3) / 12)
    options: dict = {"sr": RATE_HZ, "hop_length": HOP_SAMPLES, "bins_per_octave": 36, "tuning": 0.0}
    one, three, five = (
        np.abs(librosa.cqt(samples, fmin=lowest_hz * harmonic, n_bins=bins, **options))[:, : frame_count(len(samples))]
        for harmonic, bins in [(1, 288), (3, 216), (5, 216)]
    )
    return np.stack([one[:216], one[36:252], three, one[72:], five]).T


def compare(path: Path, cpu_s: defaultdict[tuple[str, ...], float]) -> tuple[float, float]:
    """The recording's seconds and the error. Adds each stage's time to `cpu_s`."""

    @contextmanager
    def timed(*stage: str) -> Iterator[None]:
        started = time.process_time()
        yield
        cpu_s[stage] += time.process_time() - started

    with timed("scoreaudio", "decoding"):
        recording = open_recording(path)
    with recording:
        with timed("scoreaudio", "tuning"):
            tuning_cents = estimate_tuning_cents(recording)
        with timed("scoreaudio", "HCQT"):
            blocks = list(hcqt_blocks(recording, tuning_cents))
    with timed("librosa", "decoding"):
        samples = librosa.load(path, sr=RATE_HZ)[0]
    with timed("librosa", "tuning"):
        librosa.estimate_tuning(y=samples, sr=RATE_HZ)
    with timed("librosa", "HCQT"):
        expected = librosa_hcqt(samples, tuning_cents)
    return recording.duration_s, float(np.linalg.norm(np.concatenate(blocks) - expected) / np.linalg.norm(expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that is searched for WAV and FLAC files")
    paths = sorted(path for path in parser.parse_args().data.rglob("*") if path.suffix.lower() in (".wav", ".flac"))
    if not paths:
        parser.error("the folder holds no WAV or FLAC file")
    compare(paths[0], defaultdict(float))  # compiles what either side compiles
    cpu_s: defaultdict[tuple[str, ...], float] = defaultdict(float)
    with threadpool_limits(1):
        seconds, errors = zip(*(compare(path, cpu_s) for path in paths), strict=True)
    print(f"{len(paths)} recordings, {sum(seconds) / 60:.1f} min; largest error {100 * max(errors):.3f}%")
    print(f"{'ms per second of audio':24}" + "".join(f"{stage:>10}" for stage in (*STAGES, "all")))
    for tool in ("scoreaudio", "librosa"):
        costs = [1000 * cpu_s[tool, stage] / sum(seconds) for stage in STAGES]
        print(f"{tool:24}" + "".join(f"{cost:10.2f}" for cost in (*costs, sum(costs))))


if __name__ == "__main__":
    main()
