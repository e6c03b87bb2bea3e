"""Whether trust, masks and note confidences find planted faults and real errors, and what the trust is worth."""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cases
import derived_cases as derive
import numpy as np

FRAME_S = 0.02


def faults(take, clean, other, rng):
    length_s = rng.uniform(4, min(15, 0.25 * take.duration_s))
    first_s = rng.uniform(0.15, 0.6) * take.duration_s
    last_s, foreign = first_s + length_s, derive.stretch_of(other, length_s, take, rng)
    yield "cadenza", derive.spliced(take, first_s, first_s, foreign)
    yield "other music", derive.spliced(take, first_s, last_s, foreign)
    yield "noise", derive.spliced(take, first_s, last_s, derive.applause(length_s, take, rng))
    yield "cut", derive.spliced(take, first_s, last_s)

    first, last = np.searchsorted(clean.bars["start"], [first_s, last_s]).clip(0, len(clean.bars) - 2)
    notes, last = take.score.written_notes, max(last, first + 1)
    span_s, within = clean.bars["start"][[first, last]], (first <= notes["bar"]) & (notes["bar"] < last)
    for name, count in (("bars in another key", 1), ("bars with other notes", len(notes))):
        shift = within * rng.choice([-4, -3, -2, -1, 1, 2, 3, 5], count)
        yield name, replace(derive.with_score_pitches(take, shift), foreign_s=(tuple(span_s),))


def share_right(take, alignment):
    """What the trust estimates: over the labelled and the masked time, the mean share of the labelled pitches that
    sound within 100 ms. Masked time counts as wrong."""
    frames = int(take.duration_s / FRAME_S)

    def roll(start_s, end_s, pitch):
        change = np.zeros((frames + 1, 128), np.int16)
        for time_s, sign in (start_s, 1), (end_s, -1):
            np.add.at(change, (np.rint(time_s / FRAME_S).astype(int).clip(0, frames), pitch.astype(int)), sign)
        return change.cumsum(axis=0)[:frames] > 0

    notes, time_s = alignment.notes, np.arange(frames) * FRAME_S
    labels = roll(notes["start"], notes["end"], notes["pitch"])
    wrong = labels & ~roll(take.truth[:, 0] - 0.1, take.truth[:, 1] + 0.1, take.truth[:, 2])
    masked, inside = derive.masked_at(alignment, time_s), (time_s >= notes["start"][0]) & (time_s < notes["end"].max())
    return ((1 - wrong.sum(axis=1) / labels.sum(axis=1).clip(1)) * ~masked)[inside | masked].mean()


def print_calibration(pairs):
    trust, right = np.array(pairs).T
    for low, high in pairwise([0, 0.8, 0.9, 0.95, 0.98, 1.01]):
        if (chosen := (low <= trust) & (trust < high)).any():
            print(
                f"trust from {low:.2f}: {chosen.sum():3} tracks, mean {trust[chosen].mean():.3f}, right",
                f"{right[chosen].mean():.3f}, 95% of them within {np.quantile(abs(trust - right)[chosen], 0.95):.3f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a folder of cases")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    rng, found = np.random.default_rng(args.seed), cases.find(args.root)
    takes = [derive.load(case) for case in found]
    tracks, notes, calibration = defaultdict(list), defaultdict(list), []
    for number, take in enumerate(takes):
        clean = take.aligned()
        others = [other for other in takes[number:] + takes if derive.work_of(other) != derive.work_of(take)]
        for name, changed in (("sound", take), *faults(take, clean, others[0], rng)):
            alignment, time_s = changed.aligned(), np.arange(0, changed.duration_s, FRAME_S)
            spoiled = np.zeros(len(time_s), bool)
            for first_s, last_s in changed.foreign_s:
                spoiled |= (first_s <= time_s) & (time_s < last_s)
            masked = derive.masked_at(alignment, time_s) if alignment else np.ones(len(time_s), bool)
            counts = (masked & spoiled).sum(), spoiled.sum(), (~masked & ~spoiled).sum(), (~spoiled).sum()
            tracks[name].append((alignment.trust if alignment else 0, *counts))
            if alignment and take.truth[:, 3].mean() > 0.5:
                calibration.append((alignment.trust, share_right(changed, alignment)))
            if args.verbose and (counts[0] < 0.7 * counts[1] or counts[2] < 0.96 * counts[3]):
                print(
                    take.name, name, np.round(changed.foreign_s, 1), alignment and alignment.summary().split("\n")[2:]
                )
        # A label is judged if the true note nearest to it was timed.
        labels, timed = clean.notes, take.truth[take.truth[:, 3] == 1]
        miss_s, timed_miss_s = (derive.nearest_s(labels, derive.onsets_of(t)) for t in (take.truth, timed))
        notes[found[number].parent.name].append(np.c_[labels["confidence"], miss_s > 0.1][miss_s == timed_miss_s])

    sound = np.array(tracks["sound"])[:, :1]
    tracks["all faults"] = [row for name, rows in tracks.items() if name not in ("sound", "cut") for row in rows]
    for name, rows in tracks.items():
        trust, (caught, spoiled, kept, rest) = np.array(rows)[:, 0], np.array(rows)[:, 1:].sum(axis=0)
        auc = "" if name in ("sound", "cut") else f"  AUC {np.mean((sound > trust) + 0.5 * (sound == trust)):.3f}"
        masked = f"  spoiled frames masked {caught / spoiled:.1%}" if spoiled else ""
        print(
            f"{name:22} trust {trust.min():.2f} to {trust.max():.2f}  sound frames kept {kept / rest:.1%}{auc}{masked}"
        )
    notes["all notes"] = [row for rows in notes.values() for row in rows]
    for name, rows in notes.items():
        confidence, wrong = np.concatenate(rows).T
        lowest = wrong[np.argsort(confidence)[: len(wrong) // 10]].sum()
        print(f"{name:22} the least confident tenth holds {lowest:.0f} of {wrong.sum():.0f} onsets over 100 ms off")
    print_calibration(calibration)


if __name__ == "__main__":
    main()
