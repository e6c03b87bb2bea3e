"""Tempo and metre, for every format."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

DEFAULT_QUARTERS_PER_MINUTE = 120.0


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


def integrate(rates: Mapping[float, float], positions: ArrayLike) -> np.ndarray:
    """Convert `positions` to another unit, given the rate from each position on. The rate at 0 must be there."""
    changes = np.array(sorted(rates))
    slopes = np.array([rates[change] for change in changes.tolist()])
    reached = np.concatenate([[0], np.cumsum(np.diff(changes) * slopes[:-1])])
    stretch = np.maximum(np.searchsorted(changes, positions, side="right") - 1, 0)
    return reached[stretch] + (positions - changes[stretch]) * slopes[stretch]
