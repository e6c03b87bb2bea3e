"""When to lower the learning rate and when to stop: the paper's rules, and a time limit."""

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_EPOCHS = 200
LEAST_GAIN = 1e-4  # in validation loss
_LOWER_AFTER_EPOCHS = 3
_STOP_AFTER_EPOCHS = 8
_RATE_FACTOR = 0.2
_LOWEST_RATE = 1e-6

_CHECKS_WITHIN_LIMIT = 10
_VALIDATION_SHARE = 0.005  # of the limit, for each check
_FADING_SHARE = 0.6
_LEAVING_S = 2.0  # to start and to leave the interpreter, which this clock cannot see


class Point(NamedTuple):
    """A row of the learning curves."""

    step: int
    epoch: float
    seconds: float
    frames: int
    learning_rate: float
    training_loss: float | None
    validation_loss: float
    validation_f_measure: float


@dataclass
class Progress:
    """How far a run has come. Stored with its latest weights."""

    learning_rate: float
    least_gain: float = 0.0  # a stored run that names none goes on without one
    step: int = 0
    seconds: float = 0.0
    epochs: int = 0
    stale_epochs: int = 0
    gained: bool = False  # in the current epoch
    uncounted_gain: float = 0.0
    history: list[Point] = field(default_factory=list)

    def add_gain(self, gain: float) -> None:
        """The lowest validation loss has fallen. As in Keras, small gains count once they add up to `least_gain`."""
        self.uncounted_gain += gain
        if self.uncounted_gain > self.least_gain:
            self.gained, self.uncounted_gain = True, 0.0

    def end_epoch(self) -> None:
        self.epochs += 1
        self.stale_epochs = 0 if self.gained else self.stale_epochs + 1
        self.gained = False
        if self.stale_epochs and self.stale_epochs % _LOWER_AFTER_EPOCHS == 0:
            self.learning_rate = max(self.learning_rate * _RATE_FACTOR, min(self.learning_rate, _LOWEST_RATE))

    @property
    def converged(self) -> bool:
        return self.stale_epochs >= _STOP_AFTER_EPOCHS


class TimeLimit:
    """Counts from its creation, and leaves room for a last validation and for saving."""

    def __init__(self, minutes: float | None) -> None:
        self._start = time.monotonic()
        self.limit_s = math.inf if minutes is None else 60 * minutes
        self.step_s = self.check_s = 0.0  # the latest measured durations

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._start

    @property
    def check_every_s(self) -> float:
        return max(self.limit_s / _CHECKS_WITHIN_LIMIT, 10 * self.check_s)

    @property
    def validation_s(self) -> float:
        return self.limit_s * _VALIDATION_SHARE

    @property
    def left_s(self) -> float:
        """The time in which steps may still begin. Steps and checks may take twice as long as they last did."""
        return 0.99 * self.limit_s - self.elapsed_s - 2 * (self.step_s + self.check_s) - _LEAVING_S

    def rate_share(self) -> float:
        """1 for most of a run, then falling to 0 at its end: a run that is cut off at the full rate ends noisy."""
        if math.isinf(self.limit_s):
            return 1.0
        return min(1.0, max(0.01, self.left_s / (_FADING_SHARE * self.limit_s)))
