"""Tempo and metre, for every format."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

DEFAULT_QUARTERS_PER_MINUTE = 120.0
SLACK_QUARTERS = 1e-6  # for the error in a sum of lengths
ROUNDING_QUARTERS = 0.03  # a bar this near to its metre differs only by rounded tuplets


class Metre(NamedTuple):
    bar_quarters: float
    beat_quarters: float

    @classmethod
    def of(cls, count: float, unit: float) -> "Metre":
        return cls(4 * count / unit, 4 / unit)

    @classmethod
    def parse(cls, count: str | None, unit: str | None) -> "Metre | None":
        """From a printed signature, whose count may be a sum such as "3+2"."""
        beats, units = (sum(map(int, re.findall(r"\d{1,4}", text or ""))) for text in (count, unit))
        return cls.of(beats, units) if beats and units else None


def felt_metres(metres: Sequence[Metre]) -> list[Metre]:
    """Each bar's metre, but the surrounding one for a short bar that is written with a signature of its own.

    MIDI can write a pickup, an inserted beat or the halves of a split bar in no other way, and Sibelius does it too.
    """
    runs = [(metre, len(list(bars))) for metre, bars in groupby(metres)]
    lasting = [run for run, (_, count) in enumerate(runs) if count > 2] or [runs.index(max(runs))]
    felt = []
    for run, (metre, count) in enumerate(runs):
        after = bisect_left(lasting, run)
        around = min(runs[other][0] for other in lasting[max(after - 1, 0) : after + 1])
        is_short = count <= 2 and count * metre.bar_quarters <= around.bar_quarters > metre.bar_quarters
        felt += [around if is_short else metre] * count
    return felt


def integrate(rates: Mapping[float, float], positions: ArrayLike) -> np.ndarray:
    """Convert `positions` to another unit, given the rate from each position on. The rate at 0 must be there."""
    changes = np.array(sorted(rates))
    slopes = np.array([rates[change] for change in changes.tolist()])
    reached = np.concatenate([[0], np.cumsum(np.diff(changes) * slopes[:-1])])
    stretch = np.maximum(np.searchsorted(changes, positions, side="right") - 1, 0)
    return reached[stretch] + (positions - changes[stretch]) * slopes[stretch]
