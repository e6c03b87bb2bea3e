"""Joining tied notes. It is done on the bars as played, since a tie may lead into another ending each time."""

from collections import defaultdict

import numpy as np

_TOUCHING_S = 2e-3  # exporters round tuplets to their time grid


def join_ties(notes: np.ndarray, run_of_bar: np.ndarray) -> np.ndarray:
    """Which `notes` (WRITTEN_NOTE, with played bars and times) are struck. Each now ends with its chain of ties.

    A tie may change voice and staff within its part. It may also bridge a gap, as where an arpeggio is tied into
    a chord, but only as far as the next bar and not over a jump. A tie's end that nothing leads to is struck.
    """
    tied = np.flatnonzero(notes["tie_start"] | notes["tie_stop"])
    tied = tied[np.argsort(notes["start"][tied], kind="stable")]
    run = run_of_bar.tolist()
    struck = np.ones(len(notes), bool)
    ends_s = notes["end"]
    open_ties: dict[tuple[int, int], list[tuple[int, int, int, float]]] = defaultdict(list)
    fields = ["part", "pitch", "voice", "bar", "start", "end", "tie_start", "tie_stop"]
    for index, row in zip(tied.tolist(), notes[fields][tied].tolist(), strict=True):
        part, pitch, voice, bar, start_s, end_s, tie_start, tie_stop = row
        waiting = open_ties[part, pitch]
        first = index
        choices = [
            (abs(start_s - until_s) > _TOUCHING_S, from_voice != voice, abs(start_s - until_s), place)
            for place, (_, from_voice, from_bar, until_s) in enumerate(waiting if tie_stop else ())
            if abs(start_s - until_s) <= _TOUCHING_S or (bar - from_bar <= 1 and run[bar] == run[from_bar])
        ]
        if choices:
            first = waiting.pop(min(choices)[-1])[0]
            ends_s[first] = max(ends_s[first], end_s)
            struck[index] = False
        if tie_start:
            waiting.append((first, voice, bar, end_s))
            del waiting[:-16]  # older ones were never closed
    return struck
