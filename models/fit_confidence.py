"""Fit the aligner's two confidence models on made-up pieces with planted faults. Rerun it when the aligner changes."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from instruments import coloured_noise, recorded
from music import random_clip
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, average_precision, parser_for, write_record

from scoreaudio.alignment import confidence
from scoreaudio.alignment.acceptance import gathered
from scoreaudio.alignment.aligner import passage_of
from scoreaudio.alignment.coarse_match import listen
from scoreaudio.alignment.search import STEP_S, search
from scoreaudio.alignment.segments import Route, segments_of
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio import Recording
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ

WEIGHTS = PACKAGE / "alignment" / "confidence.npz"
MEASURED_PIECES = 100
PIECE_S = 40
SPARE_S = 16  # more of the same music, from which cadenzas are cut
HIDDEN = 24


def spoiled_piece(rng, fonts):
    """Samples, the notes played, the score's notes, and the span that does not match them."""
    samples, played, written = random_clip(rng, fonts, PIECE_S + SPARE_S)
    if rng.random() < 0.25:  # a second room, and more noise
        samples = recorded(rng, samples, old=True)
    inside = played["start"] < PIECE_S - 1
    samples, spare, played, written = (
        samples[: PIECE_S * RATE_HZ],
        samples[PIECE_S * RATE_HZ :],
        played[inside],
        written[inside],
    )
    # Differences that leave a score good enough: ornaments and doublings it lacks, slips, a part in another octave.
    kept = rng.random(len(played)) > rng.choice([0, 0, 0.03, 0.2, 0.5]) * rng.random()
    played, written = played[kept], written[kept]
    written["pitch"] += (rng.random(len(written)) < rng.choice([0, 0.04]) * rng.random()) * rng.choice(
        [-2, -1, 1, 2], len(written)
    )
    if rng.random() < 0.12:
        written["pitch"][written["instrument"] == rng.choice(written["instrument"])] += rng.choice([-12, 12])
        played["pitch"] = written["pitch"]

    fault = rng.choice(
        ["none", "inserted", "replaced", "cut", "edition", "other piece"], p=[0.2, 0.15, 0.15, 0.05, 0.25, 0.2]
    )
    start_s, length_s = rng.uniform(4, PIECE_S - 16), rng.uniform(1.5, 11)
    first, count = int(start_s * RATE_HZ), int(length_s * RATE_HZ)
    noise = np.resize(coloured_noise(rng, 2**16, rng.uniform(0, 1)), count) * samples.std() * 10 ** rng.uniform(-2.5, 0)
    other = spare[:count] if rng.random() < 0.75 else noise
    within = (start_s <= played["start"]) & (played["start"] < start_s + length_s)
    if fault == "inserted":
        samples = np.r_[samples[:first], other, samples[first:]]
        played["start"] += length_s * (played["start"] >= start_s)
    elif fault == "replaced":
        samples = np.r_[samples[:first], other, samples[first + count :]]
        played = played[~within]
    elif fault == "cut":
        samples, played = np.r_[samples[:first], samples[first + count :]], played[~within]
        played["start"] -= length_s * (played["start"] >= start_s)
    elif fault == "edition":
        scale = np.flatnonzero(
            np.isin(np.arange(128) % 12, np.argsort(-np.bincount(written["pitch"] % 12, minlength=12))[:7])
        )
        ladder = scale if rng.random() < 0.6 else np.arange(128)
        steps = rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], within.sum() if rng.random() < 0.5 else 1)
        written["pitch"][within] = ladder.take(np.searchsorted(ladder, written["pitch"][within]) + steps, mode="clip")
    elif fault == "other piece":
        samples, played, start_s, length_s = spare, played[:0], 0, SPARE_S
    return samples, played, written, (start_s, start_s + length_s * (fault not in ("none", "cut")))


def examples(seed, fonts):
    """Inputs and targets for the step model, then for the note model; None if nothing was aligned."""
    rng = np.random.default_rng(10**6 + seed)
    samples, played, written, (first_s, last_s) = spoiled_piece(rng, fonts)
    with tempfile.TemporaryDirectory() as folder:
        write_notes(written, Path(folder) / "score.mid")
        route = Route(read_score(Path(folder) / "score.mid"))
    listening = listen(Recording.from_samples(samples, RATE_HZ))
    # A search that asks too little forces labels onto the wrong music, which the models must learn to see.
    eager = replace(listening.chroma, background=listening.chroma.background * rng.choice([1, 0.7, 0.5]))
    segments = segments_of(search(eager, route.chain, 0), route, listening.heard.frames)
    if not segments:
        return None
    notes, covered = gathered(listening, [passage_of(listening, route, segment, 0, None) for segment in segments])
    of_steps, of_notes = confidence.agreement(listening.heard, listening.chroma, notes, covered)

    apart_s = np.abs(notes["start"][:, None] - played["start"]) + 1e3 * (notes["pitch"][:, None] != played["pitch"])
    miss_s = apart_s.min(axis=1, initial=1e3)
    time_s = (np.arange(len(covered)) + 0.5) * STEP_S
    near = np.abs(time_s[:, None] - notes["start"]) < 0.8
    lost = (near @ (miss_s > 0.3).astype(float)) > np.maximum(0.7 * near.sum(axis=1), 1)
    sound = ~lost & ((time_s < first_s) | (time_s >= last_s))
    of_sound = sound[confidence.step_of(notes["start"], len(sound))]
    return of_steps[covered][::2], sound[covered][::2], of_notes[of_sound], miss_s[of_sound] <= 0.1


def fit(inputs, targets, seed, steps=4000):
    """A network with one hidden layer, as four arrays that take the raw inputs."""
    torch.manual_seed(seed)
    inputs, targets = torch.from_numpy(inputs), torch.from_numpy(targets).float()
    mean, scale = inputs.mean(0), inputs.std(0) + 1e-6
    hidden, out = torch.nn.Linear(inputs.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *out.parameters()], 0.01, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (1024,))
        batch = (inputs[rows] - mean) / scale
        logits = out(hidden(batch + 0.2 * torch.randn_like(batch)).relu())[:, 0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    print(f"{len(inputs)} rows, {targets.mean():.1%} right, last loss {loss.item():.3f}")
    weights = hidden.weight.T / scale[:, None]
    return [array.detach().numpy() for array in (weights, hidden.bias - mean @ weights, out.weight[0], out.bias)]


def tables(seeds, fonts):
    """Inputs and targets, by model."""
    rows = filter(None, (examples(seed, fonts) for seed in seeds))
    of_steps, sound, of_notes, right = map(np.concatenate, zip(*rows, strict=True))
    return {"step": (of_steps, sound), "note": (of_notes, right)}


def quality():
    measures = {"measured_on": f"{MEASURED_PIECES} further pieces with planted faults, with {UNHEARD_FONT.name}"}
    for name, (inputs, right) in tables(range(UNHEARD_SEED, UNHEARD_SEED + MEASURED_PIECES), [UNHEARD_FONT]).items():
        chance = confidence.probability(name, inputs)
        measures[f"{name}_share_right"] = right.mean()
        measures[f"{name}_mean_confidence"] = chance.mean()
        measures[f"{name}_average_precision_for_faults"] = average_precision(1 - chance, ~right)
    return measures


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--pieces", type=int, default=800)
    args = parser.parse_args()
    if args.fonts:
        models = {name: fit(*table, args.seed) for name, table in tables(range(args.pieces), args.fonts).items()}
        np.savez(
            WEIGHTS, **{f"{name}{part}": array for name, arrays in models.items() for part, array in enumerate(arrays)}
        )
    write_record(WEIGHTS, args, ("pieces",), quality())


if __name__ == "__main__":
    main()
