"""Labels with the bar times that a person gave. Only the passages around these are heard, timed and judged again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoreaudio.alignment.checking import OUT_OF_TIME
from scoreaudio.alignment.confidence import Confidence, judge
from scoreaudio.alignment.fine import time_segment
from scoreaudio.alignment.listening import Listening, during, listen
from scoreaudio.alignment.pinning import Stretch, slowness, stretches_of
from scoreaudio.alignment.result import Alignment, Itinerary
from scoreaudio.alignment.route import ON_TIME_S, Segment
from scoreaudio.alignment.verdict import MISMATCH, NOT_IN_SCORE, masks_of, trust_of, with_confidence
from scoreaudio.audio import Recording
from scoreaudio.records import SHORTEST_NOTE_S, SPAN, shifted, to_microseconds, within, without
from scoreaudio.score import PlayedScore
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import CHANCE, detector_rows

_DOUBTFUL = 0.7  # a bar's confidence
_CONTEXT_S = 20.0  # the confidence measures a passage by what is usual around it
_GRACE_S = 2.0
_TAP_SPREAD_S = 0.1
_HEARD_ONSET = 0.1
_FROM_LISTENING = [reason.encode() for reason in (MISMATCH, NOT_IN_SCORE, OUT_OF_TIME)]


class Patch(NamedTuple):
    notes: np.ndarray
    bars: np.ndarray  # a row for each of the stretch's
    judged_s: tuple[float, float] | None = None  # where `masked` replaces the earlier masks
    masked: np.ndarray = np.zeros(0, SPAN)
    trust_gain: float = 0.0


class Realigner:
    """Each patch depends on the first labels alone, so it is kept until a pin near it changes."""

    def __init__(self, labels: Alignment, recording: Recording | None, duration_s: float) -> None:
        self._labels, self._recording, self._duration_s = labels, recording, duration_s
        self._itinerary = itinerary = labels.itinerary or Itinerary.of_labels(labels)
        self._row_of_written = _rows_of(itinerary.notes, itinerary.bars, itinerary.bars["start"])
        self._row_of_note = _rows_of(labels.notes, itinerary.bars, itinerary.heard_s[:, 0])
        self._row_of_bar = _rows_of(labels.bars, itinerary.bars, itinerary.heard_s[:, 0])
        self._doubtful = ~itinerary.labelled
        self._doubtful[self._row_of_bar[labels.bars["confidence"] < _DOUBTFUL]] = True
        self._patches: dict[Stretch, Patch] = {}

    def realigned(self, pins: Mapping[int, float]) -> Alignment:
        """`pins` are the seconds at which rows of the itinerary start, and must rise with them."""
        labels = self._labels
        stretches, gone = stretches_of(self._itinerary, self._doubtful, pins)
        self._patches = {stretch: self._patches.get(stretch) or self._patch(stretch) for stretch in stretches}
        notes, heard_s = labels.notes.copy(), self._itinerary.heard_s.copy()
        masked = np.r_[labels.masked, np.array([(*span_s, MISMATCH) for span_s in heard_s[gone]], SPAN)]
        heard_s[gone] = np.nan
        for stretch, patch in self._patches.items():
            old_s, new_s = heard_s[stretch.rows], np.c_[patch.bars["start"], patch.bars["end"]]
            if (known := np.isfinite(old_s)).any():  # notes that are held into it end with its bars
                start_s, end_s = _extent_s(old_s)
                held = (notes["end"] > start_s) & (notes["end"] <= end_s)
                notes["end"][held] = np.interp(notes["end"][held], old_s[known], new_s[known]).round(6)
            gone[stretch.rows], heard_s[stretch.rows] = True, new_s
            if patch.judged_s:
                lifted = np.isin(masked["label"], _FROM_LISTENING)
                masked = np.r_[masked[~lifted], without(masked[lifted], *patch.judged_s)]

        patches = self._patches.values()
        notes = np.concatenate([notes[~gone[self._row_of_note]], *(patch.notes for patch in patches)])
        notes["end"] = np.where(notes["end"] > notes["start"], notes["end"], notes["start"] + SHORTEST_NOTE_S)
        bars = np.concatenate([labels.bars[~gone[self._row_of_bar]], *(patch.bars for patch in patches)])
        bars = bars[np.argsort(bars["start"], kind="stable")]
        bars["end"][:-1] = np.minimum(bars["end"][:-1], bars["start"][1:])
        gain = sum(patch.trust_gain for patch in patches)
        return replace(
            labels,
            notes=notes[np.lexsort((notes["pitch"], notes["start"]))],
            bars=bars[bars["end"] > bars["start"]],
            masked=np.sort(np.concatenate([masked, *(patch.masked for patch in patches)])),
            trust=None if labels.trust is None else round(min(max(labels.trust + gain, 0), 1), 4),
            itinerary=replace(self._itinerary, heard_s=heard_s),
        )

    def onset_near(self, row: int, tapped_s: float) -> float:
        """Where the notes on a bar line are heard to begin, if that is near a tap. No finger is as exact."""
        notes = self._itinerary.notes
        struck = np.abs(notes["start"] - self._itinerary.bars["start"][row]) < SHORTEST_NOTE_S
        if not (self._recording and struck.any()):
            return tapped_s
        listening, from_s = self._listen(self._recording, tapped_s - 3, tapped_s + 3)
        time_s = from_s + FRAME_S * np.arange(listening.heard.frames)
        onset = CHANCE[listening.heard.onset.view(np.uint8)[:, detector_rows(notes["pitch"][struck])]].mean(axis=1)
        merit = onset * np.exp(-0.5 * ((time_s - tapped_s) / _TAP_SPREAD_S) ** 2)
        return float(time_s[merit.argmax()]) if merit.max() > _HEARD_ONSET else tapped_s

    def _listen(self, recording: Recording, start_s: float, end_s: float) -> tuple[Listening, float]:
        """A part of the recording, and the second at which it begins."""
        first = max(int(start_s / FRAME_S), 0) * HOP_SAMPLES
        samples = recording.read(first, min(round(end_s * RATE_HZ), recording.sample_count))
        return listen(Recording.from_samples(samples, RATE_HZ), self._labels.tuning_cents), first / RATE_HZ

    def _patch(self, stretch: Stretch) -> Patch:
        itinerary, rows = self._itinerary, stretch.rows
        # The bar after it is timed too, or its last notes would be taken for a final chord.
        timed = range(rows.start, max(rows.stop, stretch.lines_s[-1][0] + 1))
        chosen = self._written_notes(timed, stretch.pinned)
        notes, bars = itinerary.notes[chosen], itinerary.bars[timed]
        written_s, guess_s = np.r_[bars["start"], bars["end"][-1]], self._guess_s(timed, stretch)
        # Labels that stand in for their score may lie outside their bars.
        notes["start"] = notes["start"].clip(written_s[0] - _GRACE_S / 2, written_s[-1] - 1e-3)
        notes["end"] = notes["end"].clip(notes["start"] + 1e-3)

        listening, from_s = None, 0.0
        if self._recording and len(notes):
            start_s, end_s = _extent_s(np.r_[guess_s, itinerary.heard_s[rows].ravel()])
            listening, from_s = self._listen(self._recording, start_s - _CONTEXT_S, end_s + _CONTEXT_S)
            low, high = ((np.array(stretch.room_s) - from_s) / FRAME_S).clip(0, listening.heard.frames - 1).astype(int)
            frame = (np.r_[guess_s[0] - _GRACE_S, guess_s] - from_s) / FRAME_S
            places, knots_s = np.array(timed), np.r_[written_s[0] - _GRACE_S, written_s]
            lines_s = np.array([(itinerary.bars["start"][row], time_s - from_s) for row, time_s in stretch.lines_s])
            segment = Segment(places, places, knots_s, frame, (low, high + 1), lines_s)
            played = PlayedScore(notes, itinerary.flags[chosen], bars)
            passage = time_segment(listening, played, segment, 0, np.zeros((0, 2)))
            new_notes, new_bars = shifted(passage.notes, from_s), shifted(passage.bars, from_s)
        else:
            new_notes, new_bars = _stretched(notes, written_s, guess_s), _stretched(bars, written_s, guess_s)

        self._bind(notes, new_notes, new_bars, stretch, written_s[-1])
        own = self._row_of_written[chosen] < rows.stop
        patch = Patch(to_microseconds(new_notes[own]), to_microseconds(new_bars[: len(rows)]))
        if listening and self._labels.trust is not None:
            return self._judged(patch, rows, listening, from_s)
        patch.notes["confidence"] = patch.bars["confidence"] = np.nan
        return patch

    def _written_notes(self, rows: range, pinned: tuple[int, ...]) -> np.ndarray:
        """The indices of their notes. A recording may begin, jump or end within a bar, whose rest stays without."""
        notes, row_of = self._itinerary.notes, self._row_of_written
        chosen = (row_of >= rows.start) & (row_of < rows.stop)
        heard_s = self._itinerary.heard_s[rows]
        jumps = (rows.start + np.flatnonzero(np.abs(heard_s[1:, 0] - heard_s[:-1, 1]) > 1e-3)).tolist()
        for row in {rows[0], *(row + 1 for row in jumps)} - set(pinned):
            chosen &= ~((row_of == row) & (notes["beat"] < min(self._beats(row), default=0)))
        for row in *jumps, rows[-1]:
            chosen &= ~((row_of == row) & (notes["beat"] > max(self._beats(row), default=np.inf)))
        return np.flatnonzero(chosen)

    def _beats(self, row: int) -> np.ndarray:
        return self._labels.notes["beat"][self._row_of_note == row]

    def _guess_s(self, rows: range, stretch: Stretch) -> np.ndarray:
        """The rows' starts and their end. Between the lines that bind, sure bars keep their proportions."""
        bars, heard_s = self._itinerary.bars[rows], self._itinerary.heard_s[rows]
        usual_s = slowness(self._itinerary, stretch.pinned[0]) * (bars["end"] - bars["start"])
        length_s = np.where(self._doubtful[rows], usual_s, np.maximum(np.diff(heard_s)[:, 0], usual_s / 2))
        paced_s = np.r_[0, np.cumsum(length_s)]
        line, line_s = np.array(stretch.lines_s).T
        at_s = paced_s[line.astype(int) - rows.start]
        guess_s = paced_s + np.interp(paced_s, at_s, line_s - at_s)
        return guess_s.clip(stretch.room_s[0], min(stretch.room_s[1], self._duration_s))

    def _bind(self, written: np.ndarray, notes: np.ndarray, bars: np.ndarray, stretch: Stretch, last_s: float) -> None:
        """Make the times exact, in place. No note crosses a line that a person gave, and those on it start there."""
        itinerary = self._itinerary
        for row, time_s in stretch.lines_s:
            index = row - stretch.rows.start
            bars["start"][:index] = bars["start"][:index].clip(None, time_s)
            bars["start"][index] = time_s
            bars["start"][index + 1 :] = bars["start"][index + 1 :].clip(time_s + 1e-3)
            if row in stretch.pinned:
                after_s = written["start"] - itinerary.bars["start"][row]
                low_s, high_s = np.where(after_s > -ON_TIME_S, time_s, 0), np.where(after_s < ON_TIME_S, time_s, np.inf)
                notes["start"] = notes["start"].clip(low_s, high_s)
        bars["end"] = np.r_[bars["start"][1:], min(max(bars["end"][-1], bars["start"][-1] + FRAME_S), self._duration_s)]
        if len(bars) > len(stretch.rows):  # notes that are held beyond it end with the bars there
            ends_s, held = np.c_[itinerary.bars["end"], itinerary.heard_s[:, 1]], written["end"] > last_s + ON_TIME_S
            notes["end"][held] = np.interp(written["end"][held], *ends_s[itinerary.labelled].T)
        notes["start"] = notes["start"].clip(None, self._duration_s - SHORTEST_NOTE_S)
        notes["end"] = notes["end"].clip(notes["start"] + SHORTEST_NOTE_S, self._duration_s)

    def _judged(self, patch: Patch, rows: range, listening: Listening, from_s: float) -> Patch:
        """With its confidences and masks, and what it adds to the trust. Its neighbours are heard with it."""
        labels, length_s = self._labels, listening.recording.duration_s

        def near(table: np.ndarray) -> np.ndarray:
            return shifted(within(table, from_s, from_s + length_s), -from_s)

        def judgement(notes: np.ndarray, bars: np.ndarray) -> tuple[Confidence, np.ndarray]:
            covered, order = during(notes, listening.steps) | during(bars, listening.steps), notes["start"].argsort()
            confidence = judge(listening, notes[order], covered)
            return replace(confidence, of_notes=confidence.of_notes[order.argsort()]), covered

        notes, bars = shifted(patch.notes, -from_s), shifted(patch.bars, -from_s)
        replaced = np.isin(self._row_of_bar, rows)
        other_notes, other_bars = near(labels.notes[~np.isin(self._row_of_note, rows)]), near(labels.bars[~replaced])
        confidence, covered = judgement(np.r_[notes, other_notes], np.r_[bars, other_bars])
        notes["confidence"] = patch.notes["confidence"] = confidence.of_notes[: len(notes)]
        patch.bars["confidence"] = with_confidence(bars, np.sort(notes, order="start"), confidence.match)["confidence"]

        extent = np.r_[patch.bars, labels.bars[replaced]]
        start_s, end_s = float(extent["start"].min()), float(extent["end"].max())
        masked, valid = masks_of(confidence.match, covered, length_s)
        masked = to_microseconds(within(shifted(masked, from_s), start_s, end_s))
        masked["start"], masked["end"] = masked["start"].clip(start_s), masked["end"].clip(None, end_s)

        gain = trust_of(confidence.share_right, covered, valid)
        if len(earlier := near(labels.notes)):
            confidence, covered = judgement(earlier, near(labels.bars))
            gain -= trust_of(confidence.share_right, covered, masks_of(confidence.match, covered, length_s)[1])
        return Patch(patch.notes, patch.bars, (start_s, end_s), masked, gain * length_s / self._duration_s)


def _extent_s(times_s: np.ndarray) -> tuple[float, float]:
    return np.nanmin(times_s), np.nanmax(times_s)


def _stretched(table: np.ndarray, old_s: np.ndarray, new_s: np.ndarray) -> np.ndarray:
    table = table.copy()
    for edge in "start", "end":
        table[edge] = np.interp(table[edge], old_s, new_s)
    return table


def _rows_of(table: np.ndarray, bars: np.ndarray, start_s: np.ndarray) -> np.ndarray:
    """For each note or bar, the nearest of `bars` that has its number and pass, or else the one that it starts in."""
    known = np.flatnonzero(np.isfinite(start_s))
    at = np.searchsorted(np.maximum.accumulate(start_s[known]), table["start"] + ON_TIME_S) - 1
    near = known[(at[:, None] + [0, 1, -1, 2, -2]).clip(0, len(known) - 1)]
    same = [bars[name][near] == table[name][:, None] for name in ("measure", "repeat_pass")]
    return near[np.arange(len(near)), np.logical_and(*same).argmax(axis=1)]
