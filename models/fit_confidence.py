"""Fit the aligner's confidence on takes with planted faults. Rerun it when the network or the priors change."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import torch
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, average_precision, parser_for_fit, write_record
from takes import MADE_UP, excerpt, made_up_take, most_alike, nearest_s, others_than, real_takes, spoiled
from torch.nn import functional

from scoreaudio.alignment.aligner import passage_of
from scoreaudio.alignment.coarse import find_match
from scoreaudio.alignment.confidence import DILATIONS, agreement, judge
from scoreaudio.alignment.listening import STEP_S, step_of
from scoreaudio.alignment.priors import PRIORS
from scoreaudio.alignment.route import Route, segments_of
from scoreaudio.alignment.verdict import gathered
from scoreaudio.transcription.weights import shipped_weights

WEIGHTS = PACKAGE / "alignment" / "confidence.npz"
MEASURED_PIECES = 100
HIDDEN = 24
NEAR_S = 0.1
RINGING_STEPS = 35

# For each step, `wanted` and `weight` have two columns: the match, and the share of labels that are right.
Example = namedtuple("Example", "of_steps wanted weight of_notes step_of_note note_is_right")


def roll(notes, steps, margin_s=0.0, octave=128):
    change = np.zeros((steps + 1, 128), np.int16)
    for time_s, sign in (notes["start"] - margin_s, 1), (notes["end"] + margin_s, -1):
        np.add.at(change, (np.rint(time_s / STEP_S).astype(int).clip(0, steps), notes["pitch"] % octave), sign)
    return change.cumsum(axis=0)[:steps] > 0


def labelled(rng, take, takes):
    """A spoiled excerpt, or one with a wrong score, as it is heard, with the aligner's notes and the steps covered."""
    others = others_than(rng, take, takes, 4)
    if rng.random() < 0.2:
        take = replace(excerpt(rng, take, rng.uniform(10, 20)), played=take.played[:0], foreign_s=((0, np.inf),))
        listening = take.listening()
        route, match = most_alike(listening, others)
        shift = match.transposition
    else:
        take = excerpt(rng, take, rng.choice([15, 45, 45, 45]))
        take = spoiled(rng, take, others[0]) if len(take.played) else take
        listening, route, shift = take.listening(), Route(take.score), 0
    # A search that asks too little forces labels onto the wrong music, which the network must learn to see.
    step_price = PRIORS.step_price
    PRIORS.step_price -= rng.choice([0, 0, 0.15, 0.4])
    segments = segments_of(find_match(listening, route, shift).path, route, listening.heard.frames)
    PRIORS.step_price = step_price
    return take, listening, *gathered(listening, [passage_of(listening, route, one, shift, None) for one in segments])


def example(take, listening, notes, covered):
    steps, played = listening.steps, take.played
    time_s, foreign = (np.arange(steps) + 0.5) * STEP_S, np.zeros(steps, bool)
    for first_s, last_s in take.foreign_s:
        foreign |= (first_s <= time_s) & (time_s < last_s)
    labels, sounding = roll(notes, steps), roll(played, steps, NEAR_S)
    left_out = roll(played[~covered[step_of(played["start"] + 2 * NEAR_S, steps)]], steps).any(axis=1) & ~covered
    wrong, count = (labels & ~sounding).sum(axis=1), labels.sum(axis=1)
    lost = np.convolve(wrong - 0.6 * count, np.ones(9))[4:-4] > 0
    if take.incomplete:  # where half the pitch classes have no label
        had, wanted = (roll(rows, steps, octave=12).sum(axis=1) for rows in (notes, played))
        foreign |= np.convolve(0.55 * wanted - had, np.ones(41))[20:-20] > 0
    match = ~(foreign | left_out | lost)
    share_right = np.where(count > 0, 1 - wrong / count.clip(1), match) * ~foreign
    # What a real recording holds outside its notes is not known, and their times are only if they were measured.
    known = (take.kind == MADE_UP) | foreign | (np.convolve(sounding.any(axis=1), np.ones(RINGING_STEPS))[:steps] > 0)
    weight = np.c_[known, known * covered * (1 if take.timed else 0.3)]
    of_steps, of_notes = agreement(listening, notes, covered)
    step = step_of(notes["start"], steps)
    judged = take.timed | foreign[step]
    right = nearest_s(notes, played) <= NEAR_S
    wanted = np.c_[match, share_right].astype(np.float32)
    return Example(of_steps, wanted, weight.astype(np.float32), of_notes[judged], step[judged], right[judged])


class Judge(torch.nn.ModuleDict):
    def __init__(self, step_inputs, note_inputs):
        shapes = {"step_in": (step_inputs, HIDDEN), "step_out": (HIDDEN, 2)}
        shapes |= {"note_in": (note_inputs + HIDDEN, HIDDEN), "note_out": (HIDDEN, 1)}
        shapes |= {f"step_{dilation}": (3 * HIDDEN, HIDDEN) for dilation in DILATIONS}
        super().__init__({name: torch.nn.Linear(*shape) for name, shape in shapes.items()})

    def loss(self, batch, blur):
        """`blur` is noise for each input, which keeps the network from knowing a recording by its details."""
        of_steps, wanted, weight, inside = (
            torch.nn.utils.rnn.pad_sequence([torch.from_numpy(part) for part in parts], batch_first=True)
            for parts in zip(*((*one[:3], np.ones((len(one.wanted), 1), np.float32)) for one in batch), strict=True)
        )
        of_steps = of_steps + blur * (torch.randn_like(of_steps) + torch.randn_like(of_steps[:, :1]))
        state = self["step_in"](of_steps).relu() * inside
        for dilation in DILATIONS:
            padded = functional.pad(state, (0, 0, dilation, dilation))
            around = torch.cat([padded[:, : -2 * dilation], state, padded[:, 2 * dilation :]], 2)
            state = state + self[f"step_{dilation}"](around).relu() * inside
        of_notes, step, right = (
            torch.from_numpy(np.concatenate(parts)) for parts in list(zip(*batch, strict=True))[3:]
        )
        row = np.repeat(np.arange(len(batch)), [len(one.step_of_note) for one in batch])
        logits = self["note_out"](self["note_in"](torch.cat([of_notes, state[row, step]], 1)).relu())[:, 0]
        entropy = functional.binary_cross_entropy_with_logits
        return entropy(self["step_out"](state), wanted, weight) + entropy(logits, right.float()).nan_to_num() / 3


def fit(rng, rows, steps):
    torch.manual_seed(rng.integers(2**31))
    model = Judge(rows[0].of_steps.shape[1], rows[0].of_notes.shape[1])
    blur = 0.1 * torch.from_numpy(np.concatenate([row.of_steps for row in rows]).std(axis=0))
    optimiser = torch.optim.AdamW(model.parameters(), 0.006, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, total_steps=steps, pct_start=0.05)
    for _ in range(steps):
        optimiser.zero_grad()
        model.loss([rows[index] for index in rng.integers(len(rows), size=16)], blur).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    np.savez(WEIGHTS, **{name: array.numpy() for name, array in model.state_dict().items()})


def quality(rng):
    takes = [made_up_take(UNHEARD_SEED + piece, [UNHEARD_FONT]) for piece in range(MEASURED_PIECES)]
    columns = []
    for take in takes:
        found = labelled(rng, take, takes)
        truth, confidence, covered = example(*found), judge(*found[1:]), found[3]
        of_steps = confidence.match, truth.wanted[:, 0], confidence.share_right[covered], truth.wanted[covered, 1]
        columns.append((*of_steps, confidence.of_notes, truth.note_is_right))
    match, matches, share, true_share, of_notes, right = map(np.concatenate, zip(*columns, strict=True))
    return {
        "measured_on": f"{MEASURED_PIECES} further pieces with planted faults, with {UNHEARD_FONT.name}",
        "step_average_precision_for_faults": average_precision(1 - match, matches == 0),
        "labels_share_right": true_share.mean(),
        "labels_expected_share_right": share.mean(),
        "note_share_right": right.mean(),
        "note_mean_confidence": of_notes.mean(),
        "note_average_precision_for_faults": average_precision(1 - of_notes, ~right),
    }


def main():
    parser = parser_for_fit(__doc__, pieces=500)
    parser.add_argument("--steps", type=int, default=4000)
    args = parser.parse_args()
    rng, rows = np.random.default_rng(args.seed), []
    if args.fonts:
        made_up = (made_up_take(piece, args.fonts) for piece in range(args.pieces))
        for source, copies in (made_up, 3), (real_takes(args.cases), 18):
            takes = list(source)
            rows += [example(*labelled(rng, take, takes)) for take in takes for _ in range(copies)]
        fit(rng, rows, args.steps)
        shipped_weights.cache_clear()
    write_record(WEIGHTS, args, ("pieces", "steps"), quality(np.random.default_rng(UNHEARD_SEED)))


if __name__ == "__main__":
    main()
