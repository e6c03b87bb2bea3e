"""The way that a recording takes through its score, with the bars that it lacks put back in their places."""

from collections import Counter

import numpy as np

from scoreaudio.alignment.fine import Passage, bars_of_notes
from scoreaudio.alignment.result import Itinerary
from scoreaudio.score import Score

_CUT_S = 0.5  # bars for which the recording has less time were left out, and not just played otherwise


def itinerary_of(score: Score, passages: list[Passage], transposition: int) -> Itinerary:
    """Also gives the passages' bars and notes their pass, counted through the whole recording."""
    movement, played = score.written_bars["movement"], np.concatenate([passage.order for passage in passages])
    order = np.flatnonzero(movement[: played.min()] == movement[played.min()]).tolist()
    cut, rows = set(range(len(order))), []
    for before, passage in zip([None, *passages], passages, strict=False):
        if before and before.order[-1] == passage.order[0]:
            order.pop()  # a bar that is taken up again after a break counts once
        elif before:
            between = _between(score, before.order[-1], passage.order[0])
            if passage.bars["start"][0] - before.bars["end"][-1] < _CUT_S:
                cut.update(range(len(order), len(order) + len(between)))
            order += between
        rows.append(len(order) + np.arange(len(passage.order)))
        order += passage.order.tolist()
    order += (played.max() + 1 + np.flatnonzero(movement[played.max() + 1 :] == movement[played.max()])).tolist()

    whole, visits = score.play(order), Counter[int]()
    for row in sorted(range(len(order)), key=cut.__contains__):
        visits[order[row]] += 1
        whole.bars["repeat_pass"][row] = min(visits[order[row]], 255)
    whole.notes["repeat_pass"] = whole.bars["repeat_pass"][bars_of_notes(whole.notes, whole.flags, whole.bars)]
    whole.notes["pitch"] += transposition
    heard_s = np.full((len(order), 2), np.nan)
    for passage, own in zip(passages, rows, strict=True):
        heard_s[own] = np.c_[np.fmin(heard_s[own, 0], passage.bars["start"]), passage.bars["end"]].round(6)
        passage.bars["repeat_pass"] = whole.bars["repeat_pass"][own]
        passage.notes["repeat_pass"] = passage.bars["repeat_pass"][passage.bar_of_note]
    return Itinerary(whole.notes, whole.flags, whole.bars, heard_s)


def _between(score: Score, left: int, resumed: int) -> list[int]:
    """The fewest written bars that lead from one to another; none if the score never goes that way."""
    route = np.array(score.route)
    sources, targets = np.flatnonzero(route == left), np.flatnonzero(route == resumed)
    ways = [(source + 1, target) for source in sources for target in targets[targets > source][:1]]
    return route[slice(*min(ways, key=lambda way: way[1] - way[0], default=(0, 0)))].tolist()
