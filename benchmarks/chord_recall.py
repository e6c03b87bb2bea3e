"""The figures of docs/chords.md that need audio: recall on SWD's songs, and the labelling of new recordings.

    python benchmarks/chord_recall.py DATA [--run RUN]

DATA holds `datasets/swd`. RUN takes the shipped model's place; with the authors' patchwise network that takes minutes.
"""

import argparse
import tempfile
import time
from pathlib import Path

import librosa
import mir_eval
import numpy as np

import scoreaudio
from scoreaudio.annotations.harte import parse_chord
from scoreaudio.harmony.dataset import ChordDataset
from scoreaudio.harmony.vocabulary import UNSCORED, VOCABULARIES, Vocabulary
from scoreaudio.records import SPAN


def librosa_chords(audio: str, vocabulary: Vocabulary) -> np.ndarray:
    """CQT chroma matched to templates and decoded with a self-transition of 0.9, all by librosa."""
    samples, rate_hz = librosa.load(audio)
    chroma = librosa.feature.chroma_cqt(y=samples, sr=rate_hz)
    likelihoods = np.exp(librosa.util.normalize(vocabulary.templates, norm=2, axis=1) @ chroma)
    transitions = librosa.sequence.transition_loop(len(likelihoods), 0.9)
    states = librosa.sequence.viterbi_discriminative(likelihoods / likelihoods.sum(axis=0), transitions)
    edges_s = librosa.frames_to_time(np.arange(len(states) + 1))
    return np.array([(*edges_s[i : i + 2], vocabulary.labels[state]) for i, state in enumerate(states)], SPAN)


def recall(references: list[np.ndarray], estimates: list[np.ndarray], vocabulary: Vocabulary) -> float:
    """By mir_eval, on annotations simplified to the vocabulary."""
    hits, weights = [], []
    for reference, estimate in zip(references, estimates, strict=True):
        times_s = np.arange(reference["start"][0], reference["end"][-1], 0.01)
        sides = []
        for spans in (reference, estimate):
            states = [vocabulary.state_of(parse_chord(label.decode())) for label in spans["label"]]
            labels = ["X" if state == UNSCORED else vocabulary.labels[state] for state in states]
            sides.append(mir_eval.util.interpolate_intervals(np.c_[spans["start"], spans["end"]], labels, times_s, "X"))
        pairs, counts = np.unique(np.transpose(sides), axis=0, return_counts=True)
        hits.extend(mir_eval.chord.tetrads(*pairs.T.tolist()))
        weights.extend(counts)
    return mir_eval.chord.weighted_accuracy(np.array(hits), np.array(weights))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--run", type=Path)
    arguments = parser.parse_args()
    data, run = arguments.data, arguments.run
    with tempfile.TemporaryDirectory() as out:
        scoreaudio.build("swd", data / "datasets" / "swd", out=out, labels="published", jobs=1)
        print(scoreaudio.chords(out, run=run))
        shards = [track.shard for track in ChordDataset(Path(out)).tracks]

    labellers = {
        "scoreaudio": lambda audio, name: scoreaudio.chords(audio, vocabulary=name),
        "--features cqt": lambda audio, name: scoreaudio.chords(audio, vocabulary=name, features="cqt"),
        "librosa": lambda audio, name: librosa_chords(audio, VOCABULARIES[name]),
    }
    if run:
        labellers["scoreaudio --run"] = lambda audio, name: scoreaudio.chords(audio, vocabulary=name, run=run)
    print("\nNew recordings, without chord training: recall in percent, and CPU ms per second of audio")
    for labeller_name, label in labellers.items():
        cells = []
        for name, vocabulary in VOCABULARIES.items():
            started_s = time.process_time()
            estimates = [label(shard.audio[0], name) for shard in shards]
            cpu_ms = 1000 * (time.process_time() - started_s) / sum(shard.duration_s for shard in shards)
            cells.append(f"{vocabulary.name} {100 * recall([s.chords for s in shards], estimates, vocabulary):.1f}")
        print(f"{labeller_name:18}{'  '.join(cells)}  {cpu_ms:.1f} ms/s")  # of the last pass, when all is compiled


if __name__ == "__main__":
    main()
