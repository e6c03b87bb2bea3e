"""One track's page in the report, with the files of its spectrogram and its clips."""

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
from scoreaudio.review.site import Site, claim, key_of, write_page
from scoreaudio.review.sonification import write_sonification
from scoreaudio.review.spectrogram import Spectrogram
from scoreaudio.review.track_page import TrackCounts, counts_of, tile_of, track_values
from scoreaudio.shard import Shard, read_shard
from scoreaudio.shard.audio_finder import AudioFinder

_PX_PER_S = 56
_TILE_S = 60


@dataclass(frozen=True)
class TrackPage(TrackCounts):
    """What the index and the next run need to know of a page. It is kept in the page's seal."""

    key: str
    media: list[str]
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

    shard = read_shard(shard_path, itinerary=True)
    media: list[Path] = []

    def new_media(suffix: str) -> Path:
        if stopped.is_set():  # Ctrl-C does not reach this thread
            raise CancelledError
        media.append(site.media_path(key, len(media), suffix))
        return media[-1]

    values = track_values(shard)
    spectrogram = Spectrogram.of_shard(shard_path, shard) if shard.has_features else None
    clips, audio_fault = [], ""
    with ExitStack() as stack:
        try:
            recording = stack.enter_context(finder.open(shard))
        except AudioError as error:
            audio_fault = str(error)
        else:
            spectrogram = spectrogram or Spectrogram.of_recording(recording, shard.alignment.tuning_cents)
            clips = [new_media(".flac") for _ in values["passages"]]
            for clip, passage in zip(clips, values["passages"], strict=True):
                write_sonification(shard.alignment, recording, clip, passage.start_s, passage.end_s)
        tiles = [_tile(shard, spectrogram, start_s, new_media) for start_s in np.arange(0, shard.duration_s, _TILE_S)]

    page = TrackPage(
        key=key,
        media=[path.name for path in media],
        **asdict(counts_of(shard_path, shard)),
        audio=list(shard.audio),
        audio_fault=audio_fault,
        audio_stamps=_audio_stamps(list(shard.audio), finder) if audio_fault else [],
    )
    values |= {"audio_fault": audio_fault, "px_per_s": _PX_PER_S, "clips": clips, "tiles": tiles}
    write_page(page_path, "track.html", values, asdict(page))
    return page


def _stamp(path: Path) -> list[Any]:
    status = path.stat()
    return [path.name, status.st_size, status.st_mtime_ns]


def _audio_stamps(audio: list[str], finder: AudioFinder) -> list[Any]:
    return [_stamp(path) for built_from in audio for path in finder.possible(built_from)]


def _tile(
    shard: Shard, spectrogram: Spectrogram | None, start_s: float, new_media: Callable[[str], Path]
) -> dict[str, Any]:
    end_s = min(start_s + _TILE_S, shard.duration_s)
    path = new_media(".jpg") if spectrogram else None
    if spectrogram and path:
        with written_whole(path) as partial:
            spectrogram.save(partial, start_s, end_s)
    return tile_of(shard, spectrogram, f"../media/{path.name}" if path else "", start_s, end_s, _PX_PER_S)
