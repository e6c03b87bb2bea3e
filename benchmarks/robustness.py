"""Structure, transposition and label errors on changed copies of the cases, and the refusal of wrong pairs."""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, permutations
from pathlib import Path

import cases
import derived_cases as derive
import numpy as np

from scoreaudio import ScoreAudioError
from scoreaudio.alignment import AlignSettings
from scoreaudio.alignment.aligner import follow
from scoreaudio.alignment.listening import listen
from scoreaudio.audio import Recording


def variations(take, clean, other, rng):
    """Names, changed takes, and the bars that each must be found to play (None: any unbroken run of the clean ones)."""
    bars, end_s = clean.bars["measure"].tolist(), take.duration_s
    shift = int(rng.choice([-7, -5, -3, -2, -1, 1, 2, 4, 6]))
    yield "score transposed", replace(derive.with_score_pitches(take, -shift), transposition=shift), bars
    yield (
        "audio detuned",
        derive.detuned(take, rng.choice([-101.3, -135, -40, -25, 30, 42, 70]), clean.tuning_cents),
        bars,
    )
    yield "MP3", derive.as_mp3(take), bars
    for name, lead in (
        ("other music around", lambda: derive.stretch_of(other, rng.uniform(8, 40), take, rng)),
        ("applause around", lambda: derive.applause(rng.uniform(4, 15), take, rng)),
    ):
        yield name, derive.spliced(derive.spliced(take, end_s, end_s, lead()), 0, 0, lead()), bars
    length_s = max(12, rng.uniform(0.15, 0.5) * end_s)
    first_s = rng.uniform(0, take.truth[:, 0].max() - length_s)
    yield "excerpt", derive.spliced(derive.spliced(take, first_s + length_s, end_s), 0, first_s), None

    # Wherever the player went back, the recording is cut from there to the same bar's second coming.
    jumps = [at for at, (before, after) in enumerate(pairwise(bars), 1) if after < before]
    for _ in range(min(2 * len(jumps), 6)):
        changed, kept = take, np.ones(len(bars), bool)
        for at in sorted(rng.choice(jumps, rng.integers(1, len(jumps) + 1), replace=False), reverse=True):
            if bars[at] in bars[:at]:
                first = at - 1 - bars[at - 1 :: -1].index(bars[at])
                if kept[first:at].all():
                    kept[first:at] = False
                    changed = derive.spliced(changed, *(clean.bars["start"][[first, at]] - 0.03).clip(0))
        yield "repeats cut out", changed, np.array(bars)[kept].tolist()


def follows(found, wanted, whole):
    if wanted is None:
        return any(whole[at : at + len(found)] == found for at in range(len(whole)))
    return found == wanted


def measure_variations(takes, rng, verbose):
    rows = defaultdict(list)
    for number, take in enumerate(takes):
        clean = take.aligned()
        clean_errors_s = derive.onset_errors_s(take, clean)
        others = [other for other in takes[number:] + takes if derive.work_of(other) != derive.work_of(take)]
        for name, changed, bars in variations(take, clean, others[0], rng):
            found, timed = changed.aligned(), changed.truth[:, 3] == 1
            errors_s = derive.onset_errors_s(changed, found)[timed], clean_errors_s[changed.origin][timed]
            rise = 100 * (np.mean(errors_s[0] > 0.1) - np.mean(errors_s[1] > 0.1))
            right = found is not None and found.transposition == changed.transposition
            right = right and follows(found.bars["measure"].tolist(), bars, clean.bars["measure"].tolist())
            foreign_s = np.concatenate([[], *(np.arange(*span, 0.1) for span in changed.foreign_s)])
            masked = derive.masked_at(found, foreign_s).mean() if found and len(foreign_s) else np.nan
            rows[name].append((right, rise, found is None, masked))
            if verbose and (not right or rise > 3 or masked < 0.9):
                print(take.name, name, f"{rise:+.1f}", changed.foreign_s, clean.bar_runs(), found and found.summary())
    rows["all"] = [row for values in rows.values() for row in values]
    for name, values in rows.items():
        right, rise, refused, masked = np.array(values).T
        added = f"  added sound masked {masked.mean():.1%}" if np.isfinite(masked).all() else ""
        print(
            f"{name:20} right {right.sum():3.0f}/{len(right):<3}  miss100 {rise.mean():+.1f}",
            f" refused {refused.sum():.0f}{added}",
        )


def measure_wrong_pairs(takes):
    heard = [(take, listen(Recording.from_samples(take.samples, 22050))) for take in takes]
    pairs = [(a, b) for a, b in permutations(heard, 2) if derive.work_of(a[0]) != derive.work_of(b[0])]
    refused = 0
    for (written, _), (played, listening) in pairs:
        try:
            trust = follow(written.score, listening, None, AlignSettings()).trust
            print(f"accepted with trust {trust}: the score of {written.name} and the recording of {played.name}")
        except ScoreAudioError:
            refused += 1
    print(f"wrong pairs refused  {refused}/{len(pairs)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a folder of cases")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["variations", "wrong-pairs"])
    parser.add_argument("--verbose", action="store_true", help="describe each failure")
    args = parser.parse_args()
    takes = [derive.load(case, notation=True) for case in cases.find(args.root)]
    if args.only != "wrong-pairs":
        measure_variations(takes, np.random.default_rng(args.seed), args.verbose)
    if args.only != "variations":
        measure_wrong_pairs(takes)


if __name__ == "__main__":
    main()
