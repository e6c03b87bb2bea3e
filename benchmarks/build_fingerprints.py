"""How often fingerprints find a changed copy of a recording, and how often they take two recordings for one.

Also how long the search takes among many tracks.

python benchmarks/build_fingerprints.py FOLDER...    Every audio file below the folders is another recording.
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scoreaudio.audio import open_recording
from scoreaudio.fingerprint import find_copies, fingerprint
from scoreaudio.timebase import RATE_HZ

LONGEST_S = 60
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3")


def faster(samples: np.ndarray, percent: float, rate_hz: int = RATE_HZ) -> np.ndarray:
    return soxr.resample(samples, RATE_HZ * (1 + percent / 100), rate_hz)


def band(samples: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    """Through a Butterworth filter of 12 dB an octave at each edge."""
    count = 2 ** (len(samples) + RATE_HZ).bit_length()
    low, high = (1j * np.fft.rfftfreq(count, 1 / RATE_HZ) / edge_hz for edge_hz in (low_hz, high_hz))
    response = low**2 / (low**2 + 2**0.5 * low + 1) / (high**2 + 2**0.5 * high + 1)
    return np.fft.irfft(np.fft.rfft(samples, count) * response)[: len(samples)]


def wavering(samples: np.ndarray) -> np.ndarray:
    """As from a turntable whose speed wanders by 0.1% each way in a minute."""
    at = np.arange(len(samples))
    radians_per_sample = 2 * np.pi / (60 * RATE_HZ)
    return np.interp(at + 0.001 * np.sin(radians_per_sample * at) / radians_per_sample, at, samples)


def copies(samples: np.ndarray) -> dict[str, tuple[np.ndarray, int, str]]:
    """Samples, rate and suffix of each kind of copy."""
    noisy = 0.5 * (samples + 0.1 * np.random.default_rng(0).normal(size=len(samples)) * samples.std())
    later, excerpt = np.r_[np.zeros(30_011), samples], samples[100_003 : 100_003 + 10 * RATE_HZ]
    gapped = np.insert(samples, len(samples) // 2, np.zeros(int(0.4 * RATE_HZ)))
    return {
        "MP3 at 44.1 kHz, lead-in, half the gain": (faster(0.5 * later, 0, 44100), 44100, ".mp3"),
        "8 kHz": (faster(later, 0, 8000), 8000, ".wav"),
        "noise 20 dB below": (noisy, RATE_HZ, ".wav"),
        "10 s excerpt": (excerpt, RATE_HZ, ".flac"),
        "0.1% faster": (faster(samples, 0.1), RATE_HZ, ".wav"),
        "4% faster, Ogg Vorbis": (faster(samples, 4), RATE_HZ, ".ogg"),
        "4% slower, noise 20 dB below": (faster(noisy, -4), RATE_HZ, ".wav"),
        "3% faster, 10 s excerpt": (faster(excerpt, 3), RATE_HZ, ".wav"),
        "1% slower, gap of 0.4 s": (faster(gapped, -1), RATE_HZ, ".wav"),
        "1% faster, wavering": (faster(wavering(samples), 1), RATE_HZ, ".wav"),
        "2% slower, 100 Hz to 5 kHz": (faster(band(samples, 100, 5000), -2), RATE_HZ, ".wav"),
        "2% faster, 300 Hz to 3.4 kHz": (faster(band(samples, 300, 3400), 2), RATE_HZ, ".wav"),
    }


def performances(originals: list[np.ndarray], count: int) -> list[np.ndarray]:
    """Fingerprints of about five minutes: the longer originals in turn, each time with another tempo and timing."""
    rng = np.random.default_rng(0)
    made = []
    for original in islice(cycle(landmarks for landmarks in originals if len(landmarks) > 100), count):
        gaps = np.resize(np.diff(original["sample"]), 600) * rng.uniform(0.9, 1.1) + rng.normal(0, 600, 600)
        made.append(np.resize(original[1:], 600))
        made[-1]["sample"] = np.cumsum(gaps)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    paths = sorted(p for folder in parser.parse_args().folders for p in folder.rglob("*") if p.suffix in SUFFIXES)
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
    for count in 250, 1000, 4000:
        tracks = performances(originals, count)
        started_s = time.process_time()
        matches = len(find_copies(tracks[: count // 5], tracks[count // 5 :]))
        print(f"{count} tracks, a fifth held out: {time.process_time() - started_s:.2f} s, {matches} false matches")


if __name__ == "__main__":
    main()
