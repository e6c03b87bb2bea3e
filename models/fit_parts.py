"""Fit the network that tells whether a part is played, and in which octave. Rerun it when the detector changes."""

from collections import namedtuple

import numpy as np
import torch
from instruments import CHOIRS, RANGES, STRINGS, WINDS, Player
from music import random_clip
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, average_precision, parser_for_fit, write_record
from rooms import recorded
from takes import PIECE_S, real_takes
from torch.nn import functional

from scoreaudio.alignment.coarse import find_match
from scoreaudio.alignment.comparison import OCTAVES, evidence
from scoreaudio.alignment.listening import in_steps, listen
from scoreaudio.alignment.parts import UNPLAYED, chances, divisor, registers, surroundings
from scoreaudio.alignment.route import Route
from scoreaudio.audio import Recording
from scoreaudio.timebase import RATE_HZ
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import Heard
from scoreaudio.transcription.weights import shipped_weights

WEIGHTS = PACKAGE / "alignment" / "parts.npz"
MEASURED_PIECES = 100
HIDDEN, SHARED = 48, 16
MOST_NOTES = 900
LABEL = np.dtype([("start", "f8"), ("end", "f8"), ("pitch", "i2"), ("part", "i8"), ("fate", "i8")])

Piece = namedtuple("Piece", "listening labels")
Example = namedtuple("Example", "evidence fate weight order first last")


def labels_of(notes, part, muted=()):
    labels = np.zeros(len(notes), LABEL)
    labels[["start", "end", "pitch"]] = notes[["start", "end", "pitch"]]
    labels["part"], labels["fate"] = part, np.isin(part, muted) * UNPLAYED
    return labels


def heard(samples):
    return listen(Recording.from_samples(samples, RATE_HZ))


def made_up_piece(seed, fonts):
    rng = np.random.default_rng(2 * 10**6 + seed)
    muted = rng.choice(7, rng.integers(1, 3), replace=False)
    samples, played, written = random_clip(rng, fonts, PIECE_S, muted)
    played["start"] = (played["start"] + rng.normal(0, rng.uniform(0, 0.05), len(played))).clip(0)
    return Piece(heard(samples), labels_of(played, written["instrument"].astype(int), muted))


def real_piece(take):
    """With the rough times of the coarse search, as the aligner has them when it asks."""
    listening, route = take.listening(), Route(take.score)
    notes, rows = route.rough_notes(find_match(listening, route, 0).path, 0)
    part = np.unique(take.score.written_notes[["part", "instrument"]], return_inverse=True)[1]
    return Piece(listening, labels_of(notes, part[route.written_rows[rows]])[notes["pitch"] > 20])


def replayed(rng, piece, fonts):
    """An excerpt of a real score on random instruments, with a part or two muted, throughout or for a while."""
    labels = excerpt(rng, piece).labels
    for part in rng.choice(labels["part"], rng.integers(1, 3)):
        labels["fate"][(labels["part"] == part) & some_time(rng, labels, 0.3)] = UNPLAYED
    dry, sung_share = np.zeros(int((labels["end"].max() + 1) * RATE_HZ), np.float32), rng.choice([0, 0, 0.4, 1])
    programs = STRINGS | WINDS if rng.random() < 0.7 else STRINGS
    for part in np.unique(labels["part"][labels["fate"] == 0]):
        own, font = labels[(labels["part"] == part) & (labels["fate"] == 0)], fonts[rng.integers(len(fonts))]
        fitting = [one for one in programs if RANGES[one][0] <= np.median(own["pitch"]) - 5 <= RANGES[one][1] - 10]
        player = Player("held", font, int(rng.choice(fitting or [48])))
        if len(np.unique(own["start"])) < 0.7 * len(own) and rng.random() < 0.6:
            player = Player("struck", font)
        elif rng.random() < sung_share:
            player = Player("voice", font if rng.random() < 0.2 else None, int(rng.choice(list(CHOIRS))))
        gain = np.exp(rng.normal(0, 0.6) + rng.normal(0, 0.25, len(own)))
        for _ in range(desks := 1 if player.kind == "struck" else rng.choice([1, 3])):
            start_s = own["start"] + rng.normal(0.02, 0.03, len(own))
            player.play(rng, dry, start_s, (own["end"] - start_s - 0.03).clip(0.05, 5), own["pitch"], gain / desks**0.5)
    return Piece(heard(recorded(rng, dry + 1e-6, old=rng.random() < 0.1)), labels)


def excerpt(rng, piece):
    labels, whole = np.sort(piece.labels, order="start"), piece.listening.heard
    length_s = rng.choice([12, 25, 45])
    first = rng.integers(max(np.searchsorted(labels["start"], labels["start"][-1] - length_s), 1))
    labels = labels[first : first + MOST_NOTES]
    first_s = max(labels["start"][0] - 0.5, 0)
    labels = labels[labels["start"] < first_s + length_s]
    frames = slice(int(first_s / FRAME_S), int(labels["start"][-1] / FRAME_S) + 30)
    for edge in "start", "end":
        labels[edge] -= frames.start * FRAME_S
    part = Heard(whole.onset[frames], whole.sound[frames], whole.power[frames])
    return Piece(in_steps(piece.listening.recording, 0.0, part), labels)


def some_time(rng, labels, chance):
    """All the notes, or with some `chance` those of a stretch."""
    first_s, last_s = labels["start"].min(), labels["start"].max()
    middle_s, reach_s = rng.uniform(first_s, last_s), rng.uniform(0.15, 0.5) * (last_s - first_s)
    return (np.abs(labels["start"] - middle_s) < reach_s) | (rng.random() > chance)


def along_the_scale(pitch, labels, steps):
    ladder = np.flatnonzero(np.isin(np.arange(128) % 12, np.argsort(-np.bincount(labels["pitch"] % 12))[:7]))
    return ladder.take(np.searchsorted(ladder, pitch) + steps, mode="clip")


def unplayed_part(rng, labels, model):
    """Notes that nobody plays, after the `model` of a part: a doubling, a line of its own, or key switches."""
    extra, kind = model.copy(), rng.choice(["parallel", "octave", "own", "switches"], p=[0.35, 0.1, 0.47, 0.08])
    if kind == "parallel":
        extra["pitch"] = along_the_scale(extra["pitch"], labels, rng.choice([-9, -5, -3, -2, -2, 2, 2, 4, 5, 9]))
    elif kind == "octave":
        extra["pitch"] += rng.choice([-12, 12])
    elif kind == "switches":
        extra = extra[:: rng.integers(4, 40)]
        extra["pitch"] = rng.integers(21, 32) + rng.integers(4, size=len(extra))
    else:  # it mostly keeps to the pitch classes that sound
        if rng.random() < 0.5:
            start_s = np.unique(labels["start"].round(1))[:: rng.integers(1, 6)]
            extra = np.resize(extra, len(start_s))
            extra["start"], extra["end"] = start_s, start_s + np.diff(start_s, append=start_s[-1] + 1).clip(0, 3)
        wanted = np.roll(extra["pitch"], len(extra) // 2) + rng.integers(-9, 13)
        at_s, near = extra["start"][:, None] + 0.06, wanted[:, None] + [0, 1, -1, 2, -2, 3, -3, 4, -4]
        sounding = ((labels["start"] < at_s) & (at_s < labels["end"])) @ np.eye(12)[labels["pitch"] % 12] > 0
        in_chord = near[np.arange(len(near)), np.take_along_axis(sounding, near % 12, 1).argmax(axis=1)]
        extra["pitch"] = np.where(
            rng.random(len(extra)) < rng.uniform(0.6, 1), in_chord, along_the_scale(wanted, labels, 0)
        )
    extra["fate"] = UNPLAYED
    return extra


def with_a_shared_tune(rng, labels):
    """A new part takes over another's top line, which still doubles most of it, as a piano does for a singer."""
    own = np.flatnonzero(labels["part"] == rng.choice(labels["part"]))
    own = own[np.argsort(-labels["pitch"][own], kind="stable")]
    top = own[np.unique(labels["start"][own], return_index=True)[1]]
    top = top[rng.random(len(top)) < rng.uniform(0.4, 1.2)]
    tune = labels[top]
    tune["part"] = labels["part"].max() + 1
    return np.r_[np.delete(labels, top[rng.random(len(top)) < rng.uniform(0.02, 0.3)]), tune]


def spoiled(rng, labels):
    """With up to two faults of a part, and with flaws that are none."""
    if rng.random() < (0.1 if np.ptp(labels["part"]) else 0.7) and not labels["fate"].any():  # two hands
        labels["part"] = labels["pitch"] + rng.normal(0, 3, len(labels)) > np.quantile(
            labels["pitch"], rng.uniform(0.3, 0.7)
        )
    if rng.random() < 0.06 and not labels["fate"].any():  # a piano reduction is to keep its pitch classes
        labels["part"] = labels["pitch"] >= rng.integers(55, 65)
        lowest = np.where(labels["part"], rng.integers(56, 66), rng.integers(38, 48))
        folded = lowest + (labels["pitch"] - lowest) % 12
        for hand in labels["part"] == 0, labels["part"] == 1:
            if np.count_nonzero(hand & (folded == labels["pitch"])) > 0.2 * hand.sum():  # else it is an octave off
                labels["pitch"][hand] = folded[hand]
    if rng.random() < 0.15 and len(parts := np.unique(labels["part"])) > 2:  # the score lacks a part
        labels = labels[labels["part"] != rng.choice(parts)]
    if shares_a_tune := rng.random() < (0.3 if len(np.unique(labels["part"])) < 4 else 0.05):
        labels = with_a_shared_tune(rng, labels)
    for _ in range(rng.choice(3, p=[0.25, 0.6, 0.15])):
        part = rng.choice(labels["part"] if rng.random() < 0.6 else np.unique(labels["part"]))
        part = labels["part"].max() if shares_a_tune and rng.random() < 0.7 else part
        own, spare = (labels["part"] == part) & (labels["fate"] == 0), labels["part"].max() + 1
        chosen = own & some_time(rng, labels, 0.4)
        if not chosen.any():
            continue
        if rng.random() < 0.5 and not chosen.all():
            fate = rng.choice([1, 2, 3, 4], p=[0.55, 0.39, 0.03, 0.03])
            labels["pitch"][chosen] -= OCTAVES[fate]
            labels["fate"][chosen] = fate
        else:
            extra = unplayed_part(rng, labels, labels[chosen])
            labels["part"][chosen] = spare  # the unplayed notes take their place in the part
            labels = np.r_[labels, extra]
    if rng.random() < 0.15:  # bars of another edition, or a lost alignment: these are for the masks
        within = np.abs(labels["start"] - rng.choice(labels["start"])) < rng.uniform(0.5, 4)
        labels["pitch"][within] = along_the_scale(labels["pitch"][within], labels, rng.integers(-3, 4, within.sum()))
    labels = labels[(labels["pitch"] > 20) & (labels["pitch"] < 120)]
    labels["part"] = registers(labels["part"], labels["pitch"])
    return labels


def spoiled_excerpts(rng, pieces, copies):
    for piece in pieces:
        for _ in range(copies):
            listening, labels = excerpt(rng, piece)
            if len(labels) > 10 and np.ptp((labels := spoiled(rng, labels))["part"]) and not labels["fate"].all():
                yield Piece(listening, labels)


def example(listening, labels):
    part = labels["part"]
    weight = np.bincount(part)[part] ** -0.5  # a part of few notes must not be lost among the others
    (found,) = evidence(listening, labels, part, [slice(None)])
    return Example(found.astype(np.float16), labels["fate"].copy(), np.float32(weight), *surroundings(labels, part))


class Listener(torch.nn.ModuleDict):
    def __init__(self, inputs, sets):
        shapes = {"in": (inputs, HIDDEN), "note": (HIDDEN, SHARED)}
        shapes |= {"around": (sets * SHARED, HIDDEN), "out": (HIDDEN, UNPLAYED + 1)}
        super().__init__({name: torch.nn.Linear(*shape) for name, shape in shapes.items()})

    def loss(self, batch):
        counts = np.array([len(one.fate) for one in batch])
        found, fate, weight, order, first, last = map(np.concatenate, zip(*batch, strict=True))
        before = np.cumsum(counts) - counts
        order += np.repeat(before, 2 * counts)
        first, last = (edge + np.repeat(2 * before, counts)[:, None] for edge in (first, last))
        found, fate, weight, order, first, last, size = map(
            torch.from_numpy, (found, fate, weight, order, first.ravel(), last.ravel(), divisor(first, last))
        )
        # A bias for each recording keeps the network from knowing one by its details.
        found = found + 0.04 * torch.randn(len(batch), found.shape[1]).repeat_interleave(torch.tensor(counts), 0)
        own = self["note"](self["in"](found).relu()).relu()
        sums = functional.pad(own.index_select(0, order), (0, 0, 1, 0)).cumsum(0)
        means = (sums.index_select(0, last) - sums.index_select(0, first)).view(len(own), -1, SHARED) / size
        state = self["around"](means.flatten(1))
        return functional.cross_entropy(self["out"](state.relu()), fate, reduction="none") @ weight / weight.sum()


def fit(rng, rows, steps):
    torch.manual_seed(rng.integers(2**31))
    model = Listener(rows[0].evidence.shape[1], rows[0].first.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.05)
    for _ in range(steps):
        optimiser.zero_grad()
        model.loss([rows[index] for index in rng.integers(len(rows), size=16)]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    np.savez(WEIGHTS, **{name: array.numpy() for name, array in model.state_dict().items()})


def quality(rng):
    pieces = (made_up_piece(UNHEARD_SEED + piece, [UNHEARD_FONT]) for piece in range(MEASURED_PIECES))
    found = [(chances(*one, one.labels["part"]), one.labels["fate"]) for one in spoiled_excerpts(rng, pieces, 3)]
    chance, fate = map(np.concatenate, zip(*found, strict=True))
    return {
        "measured_on": f"{MEASURED_PIECES} further pieces with planted faults, with {UNHEARD_FONT.name}",
        "note_average_precision_for_faults": average_precision(1 - chance[:, 0], fate > 0),
        "faults_share_told_apart": (1 + chance[:, 1:].argmax(axis=1) == fate)[fate > 0].mean(),
    }


def main():
    parser = parser_for_fit(__doc__, pieces=400)
    parser.add_argument("--steps", type=int, default=14000)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    if args.fonts:
        real = [real_piece(take) for take in real_takes(args.cases)]
        ensembles = [piece for piece in real if np.ptp(piece.labels["part"])]
        made_up = (made_up_piece(piece, args.fonts) for piece in range(args.pieces))
        muted = (replayed(rng, piece, args.fonts) for piece in ensembles for _ in range(10))
        sources = (made_up, 10), (muted, 8), (real, 40), (ensembles, 160)
        fit(rng, [example(*one) for source in sources for one in spoiled_excerpts(rng, *source)], args.steps)
        shipped_weights.cache_clear()
    write_record(WEIGHTS, args, ("pieces", "steps"), quality(np.random.default_rng(UNHEARD_SEED)))


if __name__ == "__main__":
    main()
