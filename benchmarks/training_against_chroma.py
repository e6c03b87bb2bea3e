"""Train with the defaults on rendered piano and a little real music, then test on voice and piano from 1933.

python benchmarks/training_against_chroma.py DATA [--minutes 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import librosa
import numpy as np
from training_data import build_cases, build_songs, run_command

from scoreaudio.shard import read_shard
from scoreaudio.tables.printing import lined_up
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.training import load_model
from scoreaudio.training.metrics import ActivationHistogram


def cqt_chroma(shard: Path) -> np.ndarray:
    samples = librosa.load(read_shard(shard).audio[0], sr=RATE_HZ)[0]
    return librosa.feature.chroma_cqt(y=samples, sr=RATE_HZ, hop_length=HOP_SAMPLES).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--true-notes", action="store_true", help="train on the cases' truth, not on aligned scores")
    parser.add_argument("--keep", type=Path, help="a new folder for the shards and the run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch)
        cases, songs = build_cases(args.data, work, args.true_notes), build_songs(args.data, work)
        seconds = run_command("train", cases, "--minutes", args.minutes, "-o", work / "run")
        model = load_model(work / "run")
        histograms = {
            name: (ActivationHistogram(), ActivationHistogram()) for name in [*(song.id for song in songs), "overall"]
        }
        for song in songs:
            for i, activations in enumerate([model.shard_activations(song), cqt_chroma(song.path)]):
                for name in song.id, "overall":
                    histograms[name][i].add(activations, song.read("pitch_class"))
    rows = [
        (name, ours.metrics().f_measure, chroma.curves()[2][1:].max()) for name, (ours, chroma) in histograms.items()
    ]
    print(lined_up(("song", "F at 0.5", "CQT chroma's best F"), rows))
    print(f"`scoreaudio train` took {seconds:.1f} s of the {60 * args.minutes:.0f} s allowed")
    sys.exit(0 if all(row[1] > row[2] for row in rows) and seconds <= 60 * args.minutes else "the target is missed")


if __name__ == "__main__":
    main()
