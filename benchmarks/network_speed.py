"""The convolutional model against the paper's patchwise Basic: frames a second, and F after equal training time.

python benchmarks/network_speed.py DATA [--minutes 5]
"""

import argparse
import tempfile
import time
from pathlib import Path

from training_data import build_cases, build_songs

from scoreaudio.tables.printing import lined_up
from scoreaudio.training import evaluate, load_model, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=5, help="for each of the two models")
    parser.add_argument("--true-notes", action="store_true", help="train on the cases' truth, not on aligned scores")
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        cases, songs = build_cases(args.data, work, args.true_notes), build_songs(args.data, work)
        train(cases, work / "warm-up", minutes=1, epochs=0)  # neither model pays for the imports
        for model in "Convolutional", "Basic":
            outcome = train(cases, work / model, model=model, minutes=args.minutes)
            trained = outcome.steps * outcome.settings.batch_size * outcome.settings.excerpt_frames
            network, start_s = load_model(outcome.run), time.perf_counter()
            predicted = len(network.shard_activations(songs[0])) / (time.perf_counter() - start_s)
            scores = [evaluate(outcome.run, folder).overall.f_measure for folder in (cases, work / "songs")]
            rows.append((model, round(trained / outcome.seconds), round(predicted), *scores))
    print(lined_up(("model", "trains frames/s", "predicts frames/s", "F, test cases", "F, songs"), rows))
    print(f"{rows[0][1] / rows[1][1]:.1f} times as fast in training, {rows[0][2] / rows[1][2]:.1f} in prediction")


if __name__ == "__main__":
    main()
