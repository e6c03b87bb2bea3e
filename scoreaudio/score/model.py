"""A score as written, and its notes for any order of bars."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scoreaudio.errors import ScoreError
from scoreaudio.records import BAR, NOTE, SHORTEST_NOTE_S, make_notes
from scoreaudio.score.limits import MAX_BARS, MAX_HOURS, MAX_NOTES, Unreadable, check_limit
from scoreaudio.score.ties import join_ties
from scoreaudio.track import repeat_rule

GRACE = 1  # placed just before its main note
ORNAMENT = 2  # a further stroke of a trill or an unmeasured tremolo: number and timing are free

_OPENING_GRACE_SHARE = 1 / 3

# Seconds count through the bars as printed, with no repeat taken. Only note tables come with earlier passes.
WRITTEN_BAR = np.dtype(
    [("start", "f8"), ("end", "f8"), ("measure", "i4"), ("movement", "i4"), ("fill", "f8"), ("earlier_passes", "u1")]
)
WRITTEN_NOTE = np.dtype(
    [
        ("bar", "i4"),
        ("start", "f8"),
        ("end", "f8"),
        ("pitch", "i2"),
        ("instrument", NOTE["instrument"]),
        ("beat", "f4"),
        ("part", "i4"),
        ("voice", "i4"),
        ("flags", "u1"),
        ("tie_start", "?"),
        ("tie_stop", "?"),
        ("silent_passes", "u8"),  # a bit for each pass through its bar; the last bit stands for all later ones
    ]
)


class Repeat(NamedTuple):
    """A repeat, D.C. or D.S.: a performer who leaves it out goes from `route[last]` to `route[resume]`."""

    last: int
    resume: int
    written: bool  # False inside a D.C. or D.S., where repeats are by custom left out

    def later_by(self, places: int) -> "Repeat":
        return Repeat(self.last + places, self.resume + places, self.written)


@dataclass(frozen=True, eq=False)
class PlayedScore:
    """One way through a score, in seconds at the written tempo."""

    notes: np.ndarray  # NOTE, sorted by start
    flags: np.ndarray  # GRACE and ORNAMENT bits, per note
    bars: np.ndarray  # BAR, back to back
    written_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # of each note, in its `Score`


@dataclass(frozen=True, eq=False)
class Score:
    """The printed bars with their notes, and the ways through them. A bar split by a repeat sign counts as two."""

    name: str  # for messages: its file, or what it was made from
    written_notes: np.ndarray  # WRITTEN_NOTE, sorted by bar
    written_bars: np.ndarray  # WRITTEN_BAR
    route: tuple[int, ...]  # indices of written bars with every repeat taken, also after a D.C. or D.S.
    repeats: tuple[Repeat, ...] = ()  # in playing order

    def __post_init__(self) -> None:
        notes, bars, route = self.written_notes, self.written_bars, list(self.route)
        if not len(notes):
            raise Unreadable("it holds no pitched notes")
        check_limit(len(route), MAX_BARS, "bars")
        check_limit(np.diff(self._first_notes)[route].sum(), MAX_NOTES, "notes")
        check_limit((bars["end"] - bars["start"])[route].sum() / 3600, MAX_HOURS, "hours")
        for note in notes[(notes["pitch"] < 0) | (notes["pitch"] > 127)][:1]:
            raise Unreadable(f"bar {bars['measure'][note['bar']]}: pitch {note['pitch']} is outside 0 to 127")

    @property
    def movements(self) -> list[range]:
        """The indices of each movement's written bars."""
        starts = np.flatnonzero(np.diff(self.written_bars["movement"], prepend=-1)).tolist()
        return [range(start, stop) for start, stop in pairwise([*starts, len(self.written_bars)])]

    def only(self, movements: Collection[int]) -> "Score":
        """The score without its other movements. They count from 0."""
        kept = np.isin(self.written_bars["movement"], list(movements))
        bar_now, route = np.cumsum(kept) - 1, np.array(self.route)
        notes = self.written_notes[kept[self.written_notes["bar"]]]
        bars = self.written_bars[kept]
        # The gaps close, so that times still run on from bar to bar.
        gaps_s = np.cumsum(bars["start"] - np.r_[0, bars["end"][:-1]])
        notes["bar"] = bar_now[notes["bar"]]
        for edge in "start", "end":
            notes[edge] -= gaps_s[notes["bar"]]
            bars[edge] -= gaps_s
        left_out = np.cumsum(~kept[route]).tolist()
        repeats = (repeat.later_by(-left_out[repeat.last]) for repeat in self.repeats if kept[route[repeat.last]])
        return Score(self.name, notes, bars, tuple(bar_now[route[kept[route]]].tolist()), tuple(repeats))

    @cached_property
    def sha256(self) -> str:
        """Stands in for a file's checksum where the score has no file."""
        content = self.written_notes.tobytes(), self.written_bars.tobytes(), repr((self.route, self.repeats)).encode()
        return hashlib.sha256(b"".join(content)).hexdigest()

    @cached_property
    def shortcuts(self) -> tuple[tuple[int, int], ...]:
        """Pairs (a, b): after `route[a]` a performer may go on at `route[b]`, or stop if b is `len(route)`.

        Repeats that adjoin, such as the verses of a song, also get shortcuts that leave out several at once.
        """
        landings: dict[int, set[int]] = {}
        for last, resume, _ in sorted(self.repeats, reverse=True):
            landings.setdefault(last, set()).update({resume}, landings.get(resume - 1, ()))
        return tuple(sorted((last, resume) for last, resumes in landings.items() for resume in resumes))

    def bar_order(self, repeats: str = "written") -> tuple[int, ...]:
        """Indices of the written bars in playing order.

        `repeats` is "written" (all but those inside a D.C. or D.S.), "all", "none", or a list such as "yes,no" with
        an answer for each repeat, D.C. and D.S. in playing order. Those inside one that is left out need no answer.
        """
        if not (rule := repeat_rule(repeats)):
            raise ScoreError(f"{self.name}: repeats must be written, all, none or a list like yes,no, not {repeats!r}")

        answers, listed = rule.split(","), rule not in ("written", "all", "none")
        kept = np.ones(len(self.route), bool)
        asked = left_out_until = 0
        for last, resume, written in self.repeats:
            if listed and len(answers) != len(self.repeats) and resume <= left_out_until:
                continue
            taken = answers[asked : asked + 1] != ["no"] if listed else rule == "all" or (rule == "written" and written)
            asked += 1
            if not taken:
                kept[last + 1 : resume] = False
                left_out_until = max(left_out_until, resume)
        if listed and asked != len(answers):
            raise ScoreError(
                f"{self.name}: repeats={repeats!r} gives {len(answers)} answers, but the score needs {asked}: "
                "one for each repeat, D.C. and D.S. in playing order"
            )
        return tuple(np.array(self.route)[kept].tolist())

    def play(self, bar_order: Sequence[int] | np.ndarray) -> PlayedScore:
        """The notes of these written bars, one bar after the other, with ties joined along the way."""
        order = np.asarray(bar_order, np.intp)
        written = self.written_bars[order]

        # A run is a stretch of bars without a jump. All of it moves by one shift, which keeps equal times equal.
        opens_run = np.diff(order, prepend=-2) != 1
        run = np.cumsum(opens_run) - 1
        run_start_s, run_end_s = written["start"][opens_run], written["end"][np.roll(opens_run, -1)]
        shift_s = (np.cumsum(run_end_s - run_start_s) - run_end_s)[run]
        bars = np.zeros(len(order), BAR)
        bars["end"] = written["end"] + shift_s
        bars["start"][1:] = bars["end"][:-1]
        bars["measure"], bars["confidence"] = written["measure"], np.nan
        bars["repeat_pass"] = np.minimum(_passes(order) + written["earlier_passes"], np.iinfo(BAR["repeat_pass"]).max)

        counts = np.diff(self._first_notes)[order]
        place = np.repeat(np.arange(len(order)), counts)
        rows = np.arange(len(place)) + (self._first_notes[order + 1] - np.cumsum(counts))[place]
        notes = self.written_notes[rows]
        notes["bar"] = place
        if notes["silent_passes"].any():
            heard = (notes["silent_passes"] >> np.minimum(bars["repeat_pass"][place] - 1, 63)) & 1 == 0
            notes, place, rows = notes[heard], place[heard], rows[heard]
        notes["end"] = np.minimum(notes["end"], run_end_s[run[place]]) + shift_s[place]
        notes["start"] += shift_s[place]
        _make_room_for_opening_graces(notes)
        struck = join_ties(notes, run)
        notes, rows = notes[struck], rows[struck]

        # Rounding makes onsets that were reached by different sums compare equal.
        notes["start"], notes["end"] = np.maximum(notes["start"].round(9), 0), notes["end"].round(9)
        bars["start"], bars["end"] = bars["start"].round(9), bars["end"].round(9)
        in_time = np.lexsort((notes["pitch"], notes["start"]))
        notes = notes[in_time]
        played = make_notes(
            notes["start"],
            np.where(notes["end"] > notes["start"], notes["end"], notes["start"] + SHORTEST_NOTE_S),
            notes["pitch"],
            instrument=notes["instrument"],
            beat=notes["beat"],
            measure=bars["measure"][notes["bar"]],
            repeat_pass=bars["repeat_pass"][notes["bar"]],
        )
        return PlayedScore(played, notes["flags"].copy(), bars, rows[in_time])

    @cached_property
    def _first_notes(self) -> np.ndarray:
        return np.searchsorted(self.written_notes["bar"], np.arange(len(self.written_bars) + 1))


def joined(scores: Sequence[Score]) -> Score:
    """One score with the movements of all these, one after the other."""
    notes, bars = [score.written_notes.copy() for score in scores], [score.written_bars.copy() for score in scores]
    route: list[int] = []
    repeats: list[Repeat] = []
    first_bar = first_movement = start_s = 0
    for score, own_notes, own_bars in zip(scores, notes, bars, strict=True):
        for rows in own_notes, own_bars:
            rows["start"] += start_s
            rows["end"] += start_s
        own_notes["bar"] += first_bar
        own_bars["movement"] += first_movement
        repeats += [repeat.later_by(len(route)) for repeat in score.repeats]
        route += [first_bar + bar for bar in score.route]
        first_bar, first_movement, start_s = (
            first_bar + len(own_bars),
            own_bars["movement"][-1] + 1,
            own_bars["end"][-1],
        )
    name = f"{scores[0].name} (and {len(scores) - 1} more)"
    return Score(name, np.concatenate(notes), np.concatenate(bars), tuple(route), tuple(repeats))


def _passes(order: np.ndarray) -> np.ndarray:
    visits: Counter[int] = Counter()
    passes = []
    for bar in order.tolist():
        visits[bar] += 1
        passes.append(visits[bar])
    return np.array(passes, np.intp)


def _make_room_for_opening_graces(notes: np.ndarray) -> None:
    """Grace notes with no time before them are played quickly on the beat, and delay their main notes."""
    early = notes["start"] < -1e-6
    if not early.any():
        return
    lead_s = -notes["start"].min()
    delay_s = lead_s * _OPENING_GRACE_SHARE
    main = ~early & (notes["start"] < delay_s) & (notes["end"] > delay_s)
    notes["start"][main & np.isin(notes["voice"], notes["voice"][early])] = delay_s
    for edge in ("start", "end"):
        notes[edge][early] = (notes[edge][early] + lead_s) * _OPENING_GRACE_SHARE
