"""What an alignment is asked to do, and what it found."""

from dataclasses import dataclass, field

import numpy as np

from scoreaudio.records import BAR, SPAN

# Raise this whenever the same input would get other labels: builds then redo their aligned tracks.
METHOD_VERSION = 1


@dataclass(frozen=True)
class AlignSettings:
    """Choices that are found from the audio unless they are fixed here."""

    method: str = "scoreaudio"  # or "synctoolbox"
    transposition: int | None = None  # semitones from score to recording
    tuning_cents: float | None = None
    repeats: str = "auto"  # or what `Score.bar_order` takes


@dataclass(frozen=True)
class Alignment:
    """Labels for one recording, in its seconds."""

    notes: np.ndarray  # NOTE, sorted by start
    bars: np.ndarray = field(default_factory=lambda: np.zeros(0, BAR))
    masked: np.ndarray = field(default_factory=lambda: np.zeros(0, SPAN))  # not to be learnt from, with the reason
    transposition: int = 0
    tuning_cents: float = 0.0
    trust: float | None = None  # 0 to 1; None where the labels were not checked against audio
    repairs: tuple[str, ...] = ()  # one sentence for each thing in the input that was dropped or mended

    @property
    def worst_bar(self) -> np.void | None:
        """The `BAR` row with the lowest confidence, if any has one."""
        confidence = self.bars["confidence"]
        return self.bars[np.nanargmin(confidence)] if np.isfinite(confidence).any() else None
