"""`scoreaudio report`: static pages for a built dataset."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from tqdm import tqdm

from scoreaudio.errors import ScoreAudioError
from scoreaudio.manifest import read_manifest, shard_path
from scoreaudio.review.index_page import index_values
from scoreaudio.review.site import Site, claim, write_page
from scoreaudio.review.static_track import TrackPage, updated_page
from scoreaudio.shard.audio_finder import AudioFinder

_THREADS = 4  # they share one interpreter, so more gain little


@dataclass(frozen=True)
class Report:
    index: Path
    written: tuple[str, ...]  # ids of the tracks whose page was made in this run
    unchanged: tuple[str, ...]
    without_audio: dict[str, str]  # id: why its page has nothing to listen to
    faults: dict[str, str]  # id: why a track that was built has no page


def report(out: Path | str, *, audio: Path | str | None = None, jobs: int | None = None) -> Report:
    """Write `out/report/index.html` and a page per track. Pages that are up to date are kept.

    `audio` is a folder to search for recordings that have moved since the build. A track whose shard is damaged does
    not stop the others: it is named in the index and in `Report.faults`.
    """
    out = Path(out)
    rows = read_manifest(out)
    site, finder = Site(out), AudioFinder(out, None if audio is None else Path(audio))
    claim(site.index)
    ids = [row.id for row in rows if row.status == "ok"]

    pages: dict[str, TrackPage] = {}
    faults: dict[str, str] = {}
    pool, stopped = ThreadPoolExecutor(jobs or _THREADS), Event()
    try:
        futures = {name: pool.submit(updated_page, site, name, shard_path(out, name), finder, stopped) for name in ids}
        for track_id, future in tqdm(futures.items(), unit="track", leave=False, disable=None):
            try:
                pages[track_id] = future.result()
            except ScoreAudioError as error:
                faults[track_id] = str(error)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)

    without_audio = {track_id: page.audio_fault for track_id, page in pages.items() if page.audio_fault}
    write_page(site.index, "index.html", index_values(out, rows, pages, faults) | {"without_audio": without_audio}, {})
    site.remove_stale(set(map(site.page_path, pages)), {name for page in pages.values() for name in page.media})
    return Report(
        index=site.index,
        written=tuple(track_id for track_id, page in pages.items() if not page.reused),
        unchanged=tuple(track_id for track_id, page in pages.items() if page.reused),
        without_audio=without_audio,
        faults=faults,
    )
