"""Our Basic network with the authors' weights, against the authors' own outputs on three songs.

python benchmarks/network_parity.py DATA
"""

import argparse
import sys
import tempfile
from pathlib import Path

import librosa
import numpy as np
from training_data import build_songs

from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ, frame_count
from scoreaudio.training import load_model
from scoreaudio.training.metrics import ActivationHistogram

# The tunings at which the reference outputs were computed.
SEMITONES = {"Schubert_D911-18_HU33": 0.08, "Schubert_D911-19_HU33": 0.06, "Schubert_D911-22_HU33": 0.14}


def librosa_hcqt(audio: Path, semitones: float) -> np.ndarray:
    samples = librosa.load(audio, sr=RATE_HZ)[0]
    lowest_hz = librosa.note_to_hz("C1") * 2 ** ((semitones - 1 / 3) / 12)
    first, third, fifth = (
        librosa.cqt(samples, hop_length=HOP_SAMPLES, fmin=lowest_hz * harmonic, n_bins=bins, bins_per_octave=36)
        for harmonic, bins in ((1, 288), (3, 216), (5, 216))
    )
    harmonics = first[:216], first[36:252], third, first[72:], fifth
    return np.abs(np.stack([cqt[:, : frame_count(len(samples))].T for cqt in harmonics], axis=-1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    model = load_model(data / "paper/basic-mix.safetensors")
    differences = []
    with tempfile.TemporaryDirectory() as work:
        for song in build_songs(data, Path(work)):
            theirs = np.load(data / f"paper/{song.id}.npy")
            hcqt = librosa_hcqt(data / f"datasets/swd/01_RawData/audio_wav/{song.id}.wav", SEMITONES[song.id])
            largest = np.abs(model.activations([hcqt]) - theirs).max()
            their_f, our_f = (
                ActivationHistogram().add(activations, song.read("pitch_class")).metrics().f_measure
                for activations in (theirs, model.shard_activations(song))
            )
            print(f"{song.id}  largest difference {largest:.5f}  F: authors {their_f:.4f}, on our shard {our_f:.4f}")
            differences.append((largest, abs(our_f - their_f)))
    outputs, f_measures = np.transpose(differences)
    print(f"F differs by {f_measures.mean():.4f} on average, and by {f_measures.max():.4f} at most")
    sys.exit(0 if outputs.max() <= 0.002 and f_measures.max() <= 0.005 else "parity does not hold")


if __name__ == "__main__":
    main()
