"""How well one `bar` correction mends a passage, and how long it takes.

    python benchmarks/corrections.py FOLDER...

Each case is aligned. Then, at three places, its labels are spoilt, and one bar is put back where it was.
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cases
import numpy as np

from scoreaudio.alignment import align_score
from scoreaudio.alignment.verdict import MISMATCH
from scoreaudio.audio import open_recording
from scoreaudio.corrections import Correction, Corrector
from scoreaudio.labels import valid_frames
from scoreaudio.records import SPAN, opens_bar, within
from scoreaudio.timebase import frame_count, frame_times_s


def warped(labels, row, late_s, reach, masked=False):
    """With one bar line late, and those up to `reach` bars away a little less so."""
    knots_s = labels.bars["start"][[row - reach, row, row + reach]]
    notes, bars = labels.notes.copy(), labels.bars.copy()

    def warp(time_s):
        return time_s + np.interp(time_s, knots_s, (0, late_s, 0))

    for table in notes, bars:
        table["start"], table["end"] = warp(table["start"]), warp(table["end"])
    itinerary = replace(labels.itinerary, heard_s=warp(labels.itinerary.heard_s))
    if masked:
        bars["confidence"][row - reach : row + reach] = 0.2
    masks = np.r_[labels.masked, np.array([(*knots_s[::2], MISMATCH)] * masked, SPAN)]
    return replace(labels, notes=notes, bars=bars, masked=masks, itinerary=itinerary)


def dropped(labels, row, count):
    start_s, end_s = labels.bars["start"][[row, row + count]]
    heard_s, gone = labels.itinerary.heard_s.copy(), labels.bars[row : row + count]
    heard_s[(heard_s[:, 0] > start_s - 1e-3) & (heard_s[:, 0] < end_s - 1e-3)] = np.nan
    own = np.isin(
        labels.notes[["measure", "repeat_pass"]].astype("i4,u1"), gone[["measure", "repeat_pass"]].astype("i4,u1")
    )
    return replace(
        labels,
        notes=labels.notes[~own],
        bars=np.delete(labels.bars, np.arange(row, row + count)),
        masked=np.r_[labels.masked, np.array([(start_s, end_s, MISMATCH)], SPAN)],
        itinerary=replace(labels.itinerary, heard_s=heard_s),
    )


def faults(labels, row):
    yield "nothing wrong", labels
    yield "0.3 s late", warped(labels, row, min(0.3, 0.8 * np.ptp(labels.bars["start"][row : row + 3])), 2)
    yield "a bar late, masked", warped(labels, row, np.ptp(labels.bars["start"][row : row + 2]), 4, masked=True)
    yield "four bars dropped", dropped(labels, row, 4)


def share_near(wanted, notes):
    near = np.abs(wanted["start"][:, None] - notes["start"]) <= 0.05
    return (near & (wanted["pitch"][:, None] == notes["pitch"])).any(axis=1).mean()


def main(folders):
    results = defaultdict(list)
    for case in sorted({path.parent for folder in folders for path in Path(folder).rglob("score.*")}):
        with open_recording(cases.audio_of(case)) as recording:
            labels = align_score(min(case.glob("score.*")), recording)
            frames, bars = frame_count(recording.sample_count), labels.bars
            for row in np.unique(np.linspace(0, len(bars), 5).astype(int)[1:-1]):
                start_s, end_s = bars["start"][np.clip([row - 4, row + 4], 0, len(bars) - 1)]
                if (
                    not 4 <= row < len(bars) - 4
                    or len(within(labels.masked, start_s, end_s))
                    or not opens_bar(bars)[row]
                ):
                    continue
                pin = Correction("bar", bars["start"][row], None, *bars[["measure", "repeat_pass"]][row].tolist())
                wanted = labels.notes[(labels.notes["start"] >= start_s) & (labels.notes["start"] < end_s)]
                inside = (frame_times_s(frames) > start_s) & (frame_times_s(frames) < end_s)
                for name, spoilt in faults(labels, row):
                    started_s = time.process_time()
                    mended = Corrector(spoilt, recording, recording.duration_s).corrected([pin])
                    seconds = time.process_time() - started_s
                    before, after = (share_near(wanted, one.notes) for one in (spoilt, mended))
                    valid = valid_frames(mended.masked, frames)[inside].mean()
                    whole = len(mended.notes) == len(labels.notes)
                    results[name].append((before, after, valid, whole, mended.trust - labels.trust, seconds))
                    if after < 0.7 or valid < 0.8 or not whole:
                        print(f"{case.name}, bar {pin.measure}, {name}: {after:.0%} right, {valid:.0%} valid, {whole=}")
    print("fault               places  within 50 ms: before  after  valid  all notes  trust  median s  longest s")
    for name, rows in results.items():
        before, after, valid, whole, trust, _ = np.mean(rows, axis=0)
        seconds = np.array(rows)[1:, -1]
        print(
            f"{name:20}{len(rows):6}{before:22.1%}{after:7.1%}{valid:7.1%}{whole:11.1%}{trust:+7.3f}"
            f"{np.median(seconds):10.2f}{seconds.max():11.2f}"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
