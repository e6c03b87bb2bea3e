"""What an alignment is asked to do, and what it found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.alignment.events import runs_of
from scoreaudio.errors import AlignmentError, listed
from scoreaudio.records import BAR, SPAN
from scoreaudio.track import repeat_rule
from scoreaudio.tuning import check_tuning

if TYPE_CHECKING:
    from jams import JAMS
    from pretty_midi import PrettyMIDI

# Raise this whenever the same input would get other labels: builds then redo their aligned tracks.
METHOD_VERSION = 3
METHODS = ("scoreaudio", "synctoolbox")
_LISTED = 12
_ON_LINE_S = 0.05


@dataclass(frozen=True)
class AlignSettings:
    """Choices that are found from the audio unless they are fixed here."""

    method: str = "scoreaudio"  # or "synctoolbox"
    transposition: int | None = None  # semitones from score to recording
    tuning_cents: float | None = None
    repeats: str = "auto"  # or what `Score.bar_order` takes

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise AlignmentError(f"the method must be {' or '.join(METHODS)}, not {self.method!r}")
        if self.transposition is not None and not -24 <= self.transposition <= 24:
            raise AlignmentError(f"the transposition must be -24 to 24 semitones, not {self.transposition}")
        check_tuning(self.tuning_cents or 0)
        if not (rule := "auto" if self.repeats.strip().lower() == "auto" else repeat_rule(self.repeats)):
            raise AlignmentError(
                f"repeats is {self.repeats!r}, not auto, written, all, none or a list such as 'yes no'"
            )
        object.__setattr__(self, "repeats", rule)


@dataclass(frozen=True)
class Itinerary:
    """The score's bars in the order played, with those that have no labels. Corrections align passages of it again."""

    notes: np.ndarray  # NOTE, in the score's seconds and the recording's key
    flags: np.ndarray  # as in `PlayedScore`
    bars: np.ndarray  # BAR, in the score's seconds
    heard_s: np.ndarray  # (bars, 2) where each starts and ends in the recording; NaN if it was dropped

    @classmethod
    def of_labels(cls, labels: "Alignment") -> "Itinerary":
        """Labels that came without their score stand in for it. Notes near a bar line are taken to be written on it."""
        notes, bars = labels.notes.copy(), labels.bars
        line_s = np.r_[bars["start"], np.inf][np.searchsorted(bars["start"], notes["start"] - _ON_LINE_S)]
        notes["start"] = np.where(line_s < notes["start"] + _ON_LINE_S, line_s, notes["start"])
        return cls(notes, np.zeros(len(notes), np.uint8), bars, np.c_[bars["start"], bars["end"]])

    @property
    def labelled(self) -> np.ndarray:
        return np.isfinite(self.heard_s[:, 0])

    @property
    def start_s(self) -> np.ndarray:
        """Where each bar starts in the recording, or roughly would."""
        written_s, labelled = np.c_[self.bars["start"], self.bars["end"]], self.labelled
        if labelled.all():
            return self.heard_s[:, 0]
        late_s = np.interp(written_s[:, 0], written_s[labelled].ravel(), (self.heard_s - written_s)[labelled].ravel())
        return np.where(labelled, self.heard_s[:, 0], written_s[:, 0] + late_s)

    def dropped(self) -> list[tuple[np.ndarray, float, float]]:
        """Each run of `BAR` rows that has notes and no labels, with the seconds between the labels around it."""
        edges_s = np.r_[[[0, 0]], self.heard_s, [[np.inf, np.inf]]]
        return [
            (self.bars[first:stop], float(edges_s[first, 1]), float(edges_s[stop + 1, 0]))
            for first, stop in runs_of(~self.labelled)
            if np.diff(np.searchsorted(self.notes["start"], [self.bars["start"][first], self.bars["end"][stop - 1]]))
        ]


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
    itinerary: Itinerary | None = field(default=None, repr=False)  # where the labels were aligned from a score

    @property
    def worst_bar(self) -> np.void | None:
        """The `BAR` row with the lowest confidence, if any has one."""
        confidence = self.bars["confidence"]
        return self.bars[np.nanargmin(confidence)] if np.isfinite(confidence).any() else None

    def bar_runs(self) -> list[tuple[int, int]]:
        """The order of bars played, as the first and last written number of each run without a jump."""
        number, repeat_pass = self.bars["measure"].astype(int), self.bars["repeat_pass"]
        step = np.diff(number)
        jumps = np.flatnonzero((step != 1) & ((step != 0) | (np.diff(repeat_pass.astype(int)) > 0))) + 1
        return [(int(run[0]), int(run[-1])) for run in np.split(number, jumps) if len(run) and run[0] >= 0]

    def to_pretty_midi(self) -> "PrettyMIDI":
        """The notes, with a track for each instrument under its name and General MIDI program."""
        from scoreaudio.annotations.midi_files import to_pretty_midi

        return to_pretty_midi(self.notes)

    def to_jams(self, duration_s: float | None = None) -> "JAMS":
        """The notes (`note_midi`) and masked stretches (`segment_open`). `duration_s` is the recording's length."""
        from scoreaudio.annotations.jams_files import to_jams

        return to_jams(self.notes, masked=self.masked, duration_s=duration_s)

    def summary(self) -> str:
        """What was found, in a few lines."""
        notes, worst = self.notes, self.worst_bar
        pitch_hz = 440 * 2 ** (self.tuning_cents / 1200)
        lines = [
            f"{len(notes)} notes from {notes['start'].min():.1f} to {notes['end'].max():.1f} s",
            f"Transposition {self.transposition:+d}, tuning {self.tuning_cents:+.0f} cents (A = {pitch_hz:.1f} Hz)",
        ]
        if runs := self.bar_runs():
            lines.append(
                "Bars played: "
                + listed([f"{first}-{last}" if last > first else f"{first}" for first, last in runs], _LISTED)
            )
        if len(self.masked):
            spans = [f"{start:.1f}-{end:.1f} s ({label.decode()})" for start, end, label in self.masked]
            lines.append("Masked: " + listed(spans, _LISTED))
        if self.trust is not None:
            lines.append(f"Trust {self.trust:.2f}")
            if worst is not None:
                name = f"bar {worst['measure']}" if worst["measure"] >= 0 else "passage"
                lines[-1] += f"; least sure of {name} at {worst['start']:.1f} s ({worst['confidence']:.2f})"
        return "\n".join(lines)
