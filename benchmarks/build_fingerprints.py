"""How often fingerprints find a changed copy of a recording, and how often they take two recordings for one.

python benchmarks/build_fingerprints.py FOLDER...    Every WAV and FLAC file below the folders is another recording.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scoreaudio.audio import open_recording
from scoreaudio.fingerprint import find_copies, fingerprint
from scoreaudio.timebase import RATE_HZ

LONGEST_S = 60


def copies(samples: np.ndarray) -> dict[str, tuple[np.ndarray, int, str]]:
    """Samples, rate and suffix of each kind of copy."""
    noise = np.random.default_rng(0).normal(size=len(samples)) * samples.std()
    later = np.r_[np.zeros(30_011), samples]
    return {
        "MP3 at 44.1 kHz, lead-in, half the gain": (soxr.resample(0.5 * later, RATE_HZ, 44100), 44100, ".mp3"),
        "Ogg Vorbis": (samples, RATE_HZ, ".ogg"),
        "8 kHz": (soxr.resample(later, RATE_HZ, 8000), 8000, ".wav"),
        "noise 20 dB below": (0.5 * (samples + 0.1 * noise), RATE_HZ, ".wav"),
        "10 s excerpt": (samples[100_003 : 100_003 + 10 * RATE_HZ], RATE_HZ, ".flac"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    paths = sorted(
        p for folder in parser.parse_args().folders for p in folder.rglob("*") if p.suffix in (".wav", ".flac")
    )
    originals, changed, labels = [], [], []
    cost_s = audio_s = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for index, path in enumerate(paths):
            with open_recording(path) as recording:
                started_s = time.process_time()
                originals.append(fingerprint(recording))
                cost_s, audio_s = cost_s + time.process_time() - started_s, audio_s + recording.duration_s
                samples = recording.read(0, min(recording.sample_count, LONGEST_S * RATE_HZ))
            for kind, (copy, rate_hz, suffix) in copies(samples).items():
                with soundfile.SoundFile(Path(scratch, f"copy{suffix}"), "w", rate_hz, 1) as file:
                    for block in np.array_split(copy, 50):
                        file.write(block)
                with open_recording(file.name) as recording:
                    changed.append(fingerprint(recording))
                labels.append((index, kind))
    pairs = find_copies(changed, originals)
    found = Counter(labels[i][1] for i, j in pairs if labels[i][0] == j)
    for kind in dict.fromkeys(kind for _, kind in labels):
        print(f"{kind}: {found[kind]} of {len(paths)} found")
    print(f"false matches: {len(pairs) - found.total()} of {len(changed) * (len(paths) - 1)} pairs")
    print(f"{sum(map(len, originals)) / audio_s:.1f} landmarks and {1e3 * cost_s / audio_s:.3f} ms per second of audio")


if __name__ == "__main__":
    main()
