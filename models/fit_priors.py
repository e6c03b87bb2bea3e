"""Fit what the aligner's evidence is worth, for the coarse search and then the fine timing, from the shipped values."""

from dataclasses import asdict, fields, replace

import numpy as np
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, parser_for_fit, write_record
from takes import excerpt, made_up_take, most_alike, nearest_s, others_than, real_takes, spliced, spoiled

from scoreaudio.alignment.aligner import passage_of
from scoreaudio.alignment.coarse import OTHER_KEY_PRICE, find_match
from scoreaudio.alignment.listening import STEP_S
from scoreaudio.alignment.priors import PRIORS
from scoreaudio.alignment.route import Route, segments_of
from scoreaudio.alignment.viterbi import AWAY
from scoreaudio.records import make_notes

WEIGHTS = PACKAGE / "alignment" / "priors.toml"
NAMES = [field.name for field in fields(PRIORS)]
COARSE, FINE = NAMES[: NAMES.index("rough_spread")], NAMES[NAMES.index("rough_spread") :]
SIGNED = {"step_price": 0.05, "event_price": 0.3}  # these move by adding so much, and the others by a factor
CONVINCING_LOG_ODDS = 10  # right pairs should lie above, and wrong ones below
FINE_S = 120
MEASURED_PIECES = 100


class Pair:
    """A take as it is heard, with its own score or else the most alike of some wrong ones. The samples are let go."""

    def __init__(self, take, wrong=()):
        self.listening, self.route, self.shift = replace(take.listening(), recording=None), Route(take.score), 0
        self.kind, self.played, self.right = take.kind, take.played, not wrong
        if wrong:
            self.route, match = most_alike(self.listening, wrong)
            self.shift = match.transposition

    def coarse_errors(self):
        """The share of notes that are wrong or missing, and how far the odds are on the wrong side of convincing."""
        match, route = find_match(self.listening, self.route, self.shift), self.route
        margin = (match.log_odds - OTHER_KEY_PRICE * (self.shift != 0) - CONVINCING_LOG_ODDS) * (
            1 if self.right else -1
        )
        if not self.right:
            return np.nan, np.logaddexp(0, 1 - margin / 4)
        event = match.path.event
        steps = np.flatnonzero((np.diff(event, prepend=AWAY) != 0) & (event != AWAY))
        first, last = (np.searchsorted(route.events.of_note, event[steps], side) for side in ("left", "right"))
        skipped = np.r_[False, np.diff(event[steps]) == 2]
        first[skipped] = np.searchsorted(route.events.of_note, event[steps][skipped] - 1)
        note = np.arange((last - first).sum()) + np.repeat(last - np.cumsum(last - first), last - first)
        labels = make_notes(np.repeat((steps + 0.5) * STEP_S, last - first), 0, route.notes["pitch"][note])
        misses_s = np.r_[nearest_s(labels, self.played), nearest_s(self.played, labels)]
        return np.interp(misses_s, [0.15, 0.5], [0, 1]).mean(), np.logaddexp(0, 1 - margin / 4)

    def fine_error(self):
        """About the mean of the shares of onsets that are missed by 50 and by 100 ms."""
        labels = [passage_of(self.listening, self.route, segment, 0, None).notes for segment in self.segments]
        return np.interp(nearest_s(self.played, np.concatenate(labels)), [0.03, 0.06, 0.13], [0, 0.5, 1]).mean()


def coarse_pairs(rng, takes, copies):
    for take in takes * copies:
        piece, others = excerpt(rng, take, rng.choice([15, 45])), others_than(rng, take, takes, 3)
        if len(piece.played):
            yield Pair(spoiled(rng, piece, others[0]) if piece.duration_s > 20 else piece)
        yield Pair(excerpt(rng, take, 20), others)


def coarse_loss(groups):
    return np.mean(
        [np.nanmean([one.coarse_errors() for one in pairs], axis=0) @ [1, 0.05] for pairs in groups if pairs]
    )


def fine_pairs(takes):
    pairs = [Pair(spliced(take, FINE_S, take.duration_s + FINE_S)) for take in takes if take.timed]
    for pair in pairs:
        path = find_match(pair.listening, pair.route, 0).path
        pair.segments = segments_of(path, pair.route, pair.listening.heard.frames)
    return pairs


def fine_loss(pairs):
    """Each kind of music counts alike, by the factor that its errors change by."""
    kinds, errors = np.array([pair.kind for pair in pairs]), np.array([pair.fine_error() for pair in pairs])
    return np.exp(np.mean([np.log(errors[kinds == kind].mean() + 0.02) for kind in np.unique(kinds)]))


def evolve(rng, names, loss, generations):
    """An evolution strategy: the loss is a staircase, and the numbers only help when they move together."""
    signed = np.array([SIGNED.get(name, 0) for name in names])
    bounded = np.array([name.endswith(("share", "chance")) for name in names])
    first = np.array([getattr(PRIORS, name) for name in names], float)

    def loss_at(move):
        odds = np.where(bounded, first / (1 - bounded * first), first) * np.exp(move)
        for name, value in zip(
            names, np.where(signed, first + signed * move, odds / (1 + bounded * odds)), strict=True
        ):
            setattr(PRIORS, name, round(float(value), 3))
        return loss() + 2e-4 * move @ move  # what does not matter stays where it was

    centre, weights = np.zeros(len(names)), np.log(6.5 / np.arange(1, 7))
    for spread in np.geomspace(0.3, 0.12, generations):
        moves = rng.normal(0, spread, (8, len(names)))
        moves = centre + np.r_[moves, -moves]
        centre = weights @ moves[np.argsort([loss_at(move) for move in moves])[: len(weights)]] / weights.sum()
        print(f"loss {loss_at(centre):.4f}", *(f"{name}={getattr(PRIORS, name)}" for name in names), flush=True)


def quality(rng):
    takes = [made_up_take(UNHEARD_SEED + piece, [UNHEARD_FONT]) for piece in range(MEASURED_PIECES)]
    return {
        "measured_on": f"{MEASURED_PIECES} further pieces, with {UNHEARD_FONT.name}",
        "coarse_share_of_notes_wrong": np.nanmean([pair.coarse_errors()[0] for pair in coarse_pairs(rng, takes, 1)]),
        "fine_share_of_onsets_missed": np.mean([pair.fine_error() for pair in fine_pairs(takes)]),
    }


def main():
    parser = parser_for_fit(__doc__, pieces=150)
    parser.add_argument("--generations", type=int, default=12)
    args = parser.parse_args()
    if args.fonts:
        rng, real = np.random.default_rng(args.seed), list(real_takes(args.cases))
        made_up = [made_up_take(piece, args.fonts) for piece in range(args.pieces)]
        whole = [Pair(take) for take in real if take.timed]
        groups = list(coarse_pairs(rng, made_up, 1)), list(coarse_pairs(rng, real, 3)), whole
        evolve(rng, COARSE, lambda: coarse_loss(groups), args.generations)
        pairs = fine_pairs(made_up[::2] + real)
        evolve(rng, FINE, lambda: fine_loss(pairs), args.generations)
        WEIGHTS.write_text("".join(f"{name} = {value}\n" for name, value in asdict(PRIORS).items()), encoding="utf-8")
    write_record(WEIGHTS, args, ("pieces", "generations"), quality(np.random.default_rng(UNHEARD_SEED)))


if __name__ == "__main__":
    main()
