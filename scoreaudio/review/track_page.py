"""One track's page, with its spectrogram tiles and clips."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from scoreaudio.errors import AudioError
from scoreaudio.files import written_whole
from scoreaudio.manifest import row_of
from scoreaudio.review import panels
from scoreaudio.review.canvas import SvgCanvas
from scoreaudio.review.passages import worst_passages
from scoreaudio.review.site import Site, claim, key_of, write_page
from scoreaudio.review.sonification import write_sonification
from scoreaudio.review.spectrogram import Spectrogram
from scoreaudio.shard import Shard, open_shard, read_shard
from scoreaudio.shard.audio_finder import AudioFinder
from scoreaudio.timebase import RATE_HZ

_PX_PER_S = 56
_TILE_S = 60
_CHART_WIDTH_PX = 1160
_CLIP_S = 8.0
_FEWEST_CLIPS, _MOST_CLIPS, _SECONDS_PER_MORE_CLIPS = 3, 12, 600
_COUNTING_BLOCK_FRAMES = 1 << 16


@dataclass(frozen=True)
class TrackPage:
    """What the index and the next run need to know of a page. It is kept in the page's seal."""

    key: str
    media: list[str]
    note_count: int
    pitch_class_seconds: list[float]  # for how long each sounds in valid frames
    audio: list[str]
    audio_fault: str  # why the page has no clips
    audio_stamps: list[Any]  # of the files that were considered
    reused: bool = False


def updated_page(site: Site, track_id: str, shard_path: Path, finder: AudioFinder, stopped: Event) -> TrackPage:
    """Write the track's page, unless it is up to date. A page keeps its clips when the audio has since gone."""
    page_path = site.page_path(track_id)
    record = claim(page_path)
    key = key_of(track_id, _stamp(shard_path) if shard_path.is_file() else None)
    if record.get("key") == key:
        page = TrackPage(**record)
        audio_is_news = page.audio_fault and page.audio_stamps != _audio_stamps(page.audio, finder)
        if not audio_is_news and all((site.media / name).is_file() for name in page.media):
            return replace(page, reused=True)

    shard = read_shard(shard_path)
    media: list[Path] = []

    def new_media(suffix: str) -> Path:
        if stopped.is_set():  # Ctrl-C does not reach this thread
            raise CancelledError
        media.append(site.media_path(key, len(media), suffix))
        return media[-1]

    count = min(_MOST_CLIPS, _FEWEST_CLIPS + int(shard.duration_s / _SECONDS_PER_MORE_CLIPS))
    passages = worst_passages(shard.alignment, shard.duration_s, count, _CLIP_S)
    spectrogram = Spectrogram.of_shard(shard_path, shard) if shard.has_features else None
    clips, audio_fault = [], ""
    with ExitStack() as stack:
        try:
            recording = stack.enter_context(finder.open(shard))
        except AudioError as error:
            audio_fault = str(error)
        else:
            spectrogram = spectrogram or Spectrogram.of_recording(recording, shard.alignment.tuning_cents)
            clips = [new_media(".flac") for _ in passages]
            for clip, passage in zip(clips, passages, strict=True):
                write_sonification(shard.alignment, recording, clip, passage.start_s, passage.end_s)
        tiles = [_tile(shard, spectrogram, start_s, new_media) for start_s in np.arange(0, shard.duration_s, _TILE_S)]

    page = TrackPage(
        key=key,
        media=[path.name for path in media],
        note_count=len(shard.alignment.notes),
        pitch_class_seconds=_pitch_class_seconds(shard_path, shard),
        audio=list(shard.audio),
        audio_fault=audio_fault,
        audio_stamps=_audio_stamps(list(shard.audio), finder) if audio_fault else [],
    )
    values = {"id": track_id, "shard": shard, "row": row_of(shard), "page": page, "px_per_s": _PX_PER_S}
    values |= {"passages": passages, "clips": clips, "tiles": tiles, "panels": panels, **_charts(shard)}
    write_page(page_path, "track.html", values, asdict(page))
    return page


def _stamp(path: Path) -> list[Any]:
    status = path.stat()
    return [path.name, status.st_size, status.st_mtime_ns]


def _audio_stamps(audio: list[str], finder: AudioFinder) -> list[Any]:
    return [_stamp(path) for built_from in audio for path in finder.candidates(built_from)]


def _tile(
    shard: Shard, spectrogram: Spectrogram | None, start_s: float, new_media: Callable[[str], Path]
) -> dict[str, Any]:
    end_s = min(start_s + _TILE_S, shard.duration_s)
    roll = SvgCanvas(math.ceil((end_s - start_s) * _PX_PER_S), panels.ROLL_PX)
    panels.draw_roll(roll, shard.alignment, start_s, _PX_PER_S, (0, shard.duration_s))
    if spectrogram is None:
        return {"roll": roll, "image": None}
    excerpt, path = spectrogram.excerpt(start_s, end_s), new_media(".jpg")
    with written_whole(path) as partial:
        excerpt.image.save(partial, "JPEG", quality=80)
    left_px, width_px = (excerpt.start_s - start_s) * _PX_PER_S, (excerpt.end_s - excerpt.start_s) * _PX_PER_S
    return {"roll": roll, "image": path.name, "left_px": round(left_px, 1), "width_px": round(width_px, 1)}


def _charts(shard: Shard) -> dict[str, SvgCanvas]:
    axis = SvgCanvas(panels.AXIS_PX, panels.ROLL_PX)
    panels.draw_pitch_axis(axis)
    tempo, confidence = (
        chart(lambda height: SvgCanvas(_CHART_WIDTH_PX, height), shard.alignment, shard.duration_s)
        for chart in (panels.tempo_chart, panels.confidence_chart)
    )
    return {"pitch_axis": axis, "tempo": tempo, "confidence": confidence}


def _pitch_class_seconds(path: Path, shard: Shard) -> list[float]:
    frames = np.zeros(12)
    with open_shard(path) as file:
        for first in range(0, shard.frames, _COUNTING_BLOCK_FRAMES):
            block = slice(first, first + _COUNTING_BLOCK_FRAMES)
            frames += file["valid"][block].astype(np.float32) @ file["pitch_class"][block]
    return (frames * shard.hop_samples / RATE_HZ).round(2).tolist()
