"""What a track's page shows, in the report and in the review alike."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.manifest import row_of
from scoreaudio.review import panels
from scoreaudio.review.canvas import SvgCanvas
from scoreaudio.review.passages import bars_name, worst_passages
from scoreaudio.review.spectrogram import Spectrogram
from scoreaudio.shard import Shard, open_shard
from scoreaudio.timebase import RATE_HZ

_CHART_WIDTH_PX = 1160
_PASSAGE_S = 8.0
_FEWEST_PASSAGES, _MOST_PASSAGES, _SECONDS_PER_MORE_PASSAGES = 3, 12, 600
_COUNTING_BLOCK_FRAMES = 1 << 16


@dataclass(frozen=True)
class TrackCounts:
    note_count: int
    pitch_class_seconds: list[float]  # for how long each sounds in valid frames


def track_values(shard: Shard) -> dict[str, Any]:
    alignment = shard.alignment
    count = min(_MOST_PASSAGES, _FEWEST_PASSAGES + int(shard.duration_s / _SECONDS_PER_MORE_PASSAGES))
    dropped = alignment.itinerary.dropped() if alignment.itinerary else []
    return {
        "shard": shard,
        "row": row_of(shard),
        "passages": worst_passages(alignment, shard.duration_s, count, _PASSAGE_S),
        "dropped": [
            (bars_name(bars, alignment), start_s, min(end_s, shard.duration_s)) for bars, start_s, end_s in dropped
        ],
        **_charts(shard),
    }


def tile_of(
    shard: Shard, spectrogram: Spectrogram | None, image: str, start_s: float, end_s: float, px_per_s: float
) -> dict[str, Any]:
    """A stretch of the labels, over the picture of its spectrogram that has the address `image`."""
    roll = SvgCanvas(math.ceil((end_s - start_s) * px_per_s), panels.ROLL_PX)
    panels.draw_roll(roll, shard.alignment, start_s, px_per_s, (0, shard.duration_s))
    if spectrogram is None:
        return {"roll": roll, "image": None}
    left_s, right_s = spectrogram.edges_s(start_s, end_s)
    left_px, width_px = (left_s - start_s) * px_per_s, (right_s - left_s) * px_per_s
    return {"roll": roll, "image": image, "left_px": round(left_px, 1), "width_px": round(width_px, 1)}


def _charts(shard: Shard) -> dict[str, SvgCanvas]:
    axis = SvgCanvas(panels.AXIS_PX, panels.ROLL_PX)
    panels.draw_pitch_axis(axis)
    tempo, confidence = (
        chart(lambda height: SvgCanvas(_CHART_WIDTH_PX, height), shard.alignment, shard.duration_s)
        for chart in (panels.tempo_chart, panels.confidence_chart)
    )
    return {"pitch_axis": axis, "tempo": tempo, "confidence": confidence}


def counts_of(path: Path, shard: Shard) -> TrackCounts:
    frames = np.zeros(12)
    with open_shard(path) as file:
        for first in range(0, shard.frames, _COUNTING_BLOCK_FRAMES):
            block = slice(first, first + _COUNTING_BLOCK_FRAMES)
            frames += file["valid"][block].astype(np.float32) @ file["pitch_class"][block]
    return TrackCounts(len(shard.alignment.notes), (frames * shard.hop_samples / RATE_HZ).round(2).tolist())
