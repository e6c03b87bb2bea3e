"""What is refused, masked or distrusted among real recordings with right scores, and accepted with wrong ones.

A case is a folder with `audio.*` and `score.*`, and needs no truth. Its name up to the last underscore is its piece.
"""

import argparse
import re
from pathlib import Path

import derived_cases as derive
import numpy as np

from scoreaudio import ScoreAudioError
from scoreaudio.alignment import align_score
from scoreaudio.audio import Recording, open_recording
from scoreaudio.score import read_score

CLIP_S = 15, 20


def aligned(score, samples):
    try:
        return align_score(score, Recording.from_samples(samples, derive.RATE))
    except ScoreAudioError:
        return None


def clip_of(samples, rng):
    count = int(rng.uniform(*CLIP_S) * derive.RATE)
    return samples[rng.integers(max(len(samples) - count, 1)) :][:count]


def share_masked(alignment, samples):
    """From the first tenth of a second within 30 dB of the loud passages to the last."""
    power = samples[: len(samples) // 2205 * 2205].reshape(-1, 2205).var(axis=1)
    first, last = np.flatnonzero(power > np.percentile(power, 95) / 1000)[[0, -1]]
    return derive.masked_at(alignment, np.arange(first, last) / 10).mean()


def piece_of(case):
    return re.sub(r"-clip\d*$", "", case.name.rsplit("_", 1)[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", type=Path, nargs="+")
    parser.add_argument("--wrong", type=int, default=10, help="other scores to try for each recording")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, rows, clips, wrong = np.random.default_rng(args.seed), [], [], []
    found = sorted(audio for root in args.roots for audio in root.rglob("audio.*"))
    scores = {audio.parent: read_score(min(audio.parent.glob("score.*"))) for audio in found}
    for audio, (case, score) in zip(found, scores.items(), strict=True):
        with open_recording(audio) as recording:
            samples = recording.read(0, recording.sample_count)
        whole = aligned(score, samples)
        rows.append((share_masked(whole, samples), whole.trust) if whole else (np.nan, np.nan))
        if not whole or rows[-1][0] > 0.05 or whole.trust < 0.85:
            print(
                f"{case.name}: masked {rows[-1][0]:.1%}, trust {rows[-1][1]:.2f}" if whole else f"{case.name}: refused"
            )
        clips += [aligned(score, clip_of(samples, rng)) for _ in range(min(int(recording.duration_s / 30), 5))]
        others = [
            other for other in scores if piece_of(other) != piece_of(case) and scores[other].sha256 != score.sha256
        ]
        for other in rng.permutation(others)[: args.wrong]:
            wrong.append(aligned(scores[other], clip_of(samples, rng)))
            if wrong[-1]:
                print(f"{case.name}: accepted as {other.name}, with trust {wrong[-1].trust:.2f}")
    masked, trust = np.array(rows).T
    print(
        f"of {len(rows)} recordings: refused {np.isnan(trust).sum()}, over 5% masked {(masked > 0.05).sum()},", end=" "
    )
    print(f"trust below 0.85 {(trust < 0.85).sum()}, median trust {np.nanmedian(trust):.2f}")
    print(f"of {len(clips)} clips against the whole score: refused {clips.count(None)}")
    print(f"of {len(wrong)} clips against another score: accepted {len(wrong) - wrong.count(None)}")


if __name__ == "__main__":
    main()
