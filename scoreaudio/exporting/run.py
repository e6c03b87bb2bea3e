"""An export from start to end: plan its files, remove those that no longer hold, and write those that are missing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from scoreaudio.building.summary import duration_text, progress_bar
from scoreaudio.corrections import unbuilt_corrections
from scoreaudio.errors import AudioError, DatasetError, ScoreAudioError, counted
from scoreaudio.exporting.folder import ExportFolder, locked_export
from scoreaudio.exporting.metadata import Row, metadata_texts, rows_of
from scoreaudio.exporting.stretches import (
    SHORTEST_S,
    Stretch,
    digest,
    flac_rate_hz,
    keys_of,
    stretches_of,
    write_flac,
    write_midi,
)
from scoreaudio.manifest import read_manifest
from scoreaudio.reader import Corpus, StoredTrack
from scoreaudio.shard import read_shard
from scoreaudio.shard.checks import check_shard
from scoreaudio.track import SPLITS

_THREADS = 4


@dataclass(frozen=True)
class Export:
    folder: Path
    stretches: tuple[Stretch, ...]  # all that the folder now holds
    written: tuple[str, ...]  # the ids of the tracks that needed work
    faults: dict[str, str]  # by id, for tracks whose audio could not be had
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        tracks = len({stretch.track_id for stretch in self.stretches})
        length = duration_text(sum(stretch.end_s - stretch.start_s for stretch in self.stretches))
        extent = f"{length} of {counted(tracks, 'track')} in {counted(len(self.stretches), 'FLAC file')}"
        return f"{self.folder} has {extent}. Tracks written now: {len(self.written)}"


@dataclass(frozen=True)
class _Plan:
    """For one track. It leaves the notes in the shard, since a corpus has too many to hold."""

    track: StoredTrack
    stretches: list[Stretch]
    keys: dict[str, str]  # by file
    rows: list[Row]


def export(
    folder: Path | str,
    out: Path | str,
    *,
    rate_hz: int | None = None,
    audio: Path | str | None = None,
    jobs: int | None = None,
) -> Export:
    """Write the valid stretches of the dataset built in `folder` to `out`, as FLAC, MIDI and a table for each split.

    `rate_hz` is by default each recording's own. `audio` is a folder to search for recordings that have moved. Files
    that are up to date are kept. A new track whose audio is missing does not raise: see the result's `faults`.
    """
    if rate_hz is not None:
        if (usable_hz := flac_rate_hz(rate_hz)) != rate_hz:
            raise ScoreAudioError(f"the rate cannot be {rate_hz} Hz; the nearest that can be written is {usable_hz}")
        rate_hz = usable_hz
    folder = Path(folder)
    rows = read_manifest(folder)
    if unbuilt := unbuilt_corrections(folder, rows):
        raise DatasetError(unbuilt[0])
    plans, warnings = _plan(Corpus.open(folder), rate_hz)
    if failed := sum(row.status == "failed" for row in rows):
        warnings.append(f"left out, since their build failed: {counted(failed, 'track')}")

    with locked_export(Path(out)) as target:
        earlier_ids = {record.track_id for record in target.files.values()} - {""}
        if earlier_ids and earlier_ids.isdisjoint(row.id for row in rows):
            raise DatasetError(f"{out}: holds an export of other tracks; give each dataset a folder of its own")
        waiting = [plan for plan in plans if not all(map(target.has, plan.keys, plan.keys.values()))]
        writer = _Writer(target, folder, None if audio is None else Path(audio), rate_hz) if waiting else None
        if writer:
            writer.check_audio([plan for plan in waiting if plan.track.id in earlier_ids])
        _clear_the_way(target, plans, waiting)
        faults = writer.write(waiting, jobs or _THREADS) if writer else {}
        plans = [plan for plan in plans if plan.track.id not in faults]
        _write_tables(target, plans)
    written = tuple(plan.track.id for plan in waiting if plan.track.id not in faults)
    return Export(Path(out), tuple(one for plan in plans for one in plan.stretches), written, faults, tuple(warnings))


def _plan(corpus: Corpus, rate_hz: int | None) -> tuple[list[_Plan], list[str]]:
    tracks, warnings = [], []
    for split in (split for split in SPLITS if any(track.split == split for track in corpus.tracks)):
        try:
            tracks += corpus.select(split, "pitch", audio=True)
        except DatasetError as error:
            warnings.append(str(error))
    plans = []
    for track in tracks:
        shard = read_shard(track.path)
        check_shard(track.path, shard, features=False)
        if stretches := stretches_of(shard):
            plans.append(_Plan(track, stretches, keys_of(stretches, shard, rate_hz), rows_of(shard, stretches)))
        else:
            warnings.append(f"{track.id}: left out, since it has no valid stretch of {SHORTEST_S:g} s with a note")
    if not plans:
        raise DatasetError("; ".join([f"{corpus.name}: has no track to export", *warnings[:3]]))
    return plans, warnings


def _tables(plans: Sequence[_Plan]) -> dict[str, str]:
    return metadata_texts({s: [row for plan in plans if plan.track.split == s for row in plan.rows] for s in SPLITS})


def _all_keys(plans: Sequence[_Plan]) -> dict[str, str]:
    keys = {name: key for plan in plans for name, key in plan.keys.items()}
    return keys | {name: digest(text) for name, text in _tables(plans).items()}


def _clear_the_way(target: ExportFolder, plans: Sequence[_Plan], waiting: Sequence[_Plan]) -> None:
    """First, so that whenever the export stops, no track is in two splits and no table names a file that is gone."""
    keys, unfinished = _all_keys(plans), set(_tables(waiting))
    target.check_the_way(keys)
    outdated = [record for name, record in target.files.items() if record.key != keys.get(name) or name in unfinished]
    for record in sorted(outdated, key=lambda record: record.track_id):  # tables first
        target.remove(record.name)


def _write_tables(target: ExportFolder, plans: Sequence[_Plan]) -> None:
    """And remove what is left of tracks that failed, since a loader that lists the folder would take half a pair."""
    keys = _all_keys(plans)
    for name in [name for name, record in target.files.items() if record.key != keys.get(name)]:
        target.remove(name)
    for name, text in _tables(plans).items():
        if not target.has(name, keys[name]):
            (staged := target.new_path()).write_bytes(text.encode())
            target.place(staged, name, "", keys[name])


class _Writer:
    def __init__(self, target: ExportFolder, built: Path, audio_folder: Path | None, rate_hz: int | None) -> None:
        from scoreaudio.shard.audio_finder import AudioFinder

        self._target, self._finder, self._rate_hz = target, AudioFinder(built, audio_folder), rate_hz
        self._stopped = Event()  # Ctrl-C does not reach the threads

    def check_audio(self, plans: Sequence[_Plan]) -> None:
        """Raise unless the audio that they need is there. An unplugged disk must not cost what was exported before."""
        for plan in plans:
            if not all(self._target.has(one.flac, plan.keys[one.flac]) for one in plan.stretches):
                self._finder.paths(read_shard(plan.track.path))

    def write(self, plans: Sequence[_Plan], threads: int) -> dict[str, str]:
        """Returns, by id, why tracks could not be written."""
        faults, pool = {}, ThreadPoolExecutor(threads)
        try:
            futures = {pool.submit(dict, self._staged(plan)): plan for plan in plans}
            with progress_bar("Exporting", len(plans), "track") as advance:
                for future in as_completed(futures):
                    plan = futures[future]
                    try:
                        for name, staged in future.result().items():
                            self._target.place(staged, name, plan.track.id, plan.keys[name])
                    except AudioError as error:
                        faults[plan.track.id] = str(error)
                    advance(1)
        finally:
            self._stopped.set()
            pool.shutdown(cancel_futures=True)
        return dict(sorted(faults.items()))

    def _staged(self, plan: _Plan) -> Iterator[tuple[str, Path]]:
        """The name of each file that the track lacks, and where it waits."""
        from scoreaudio.audio import open_recording
        from scoreaudio.audio.decoding import AudioFile
        from scoreaudio.shard.audio_finder import check_length

        shard = read_shard(plan.track.path)
        if keys_of(plan.stretches, shard, self._rate_hz) != plan.keys:
            raise DatasetError(f"{plan.track.path}: was rebuilt during the export; export again")
        missing = {name for name, key in plan.keys.items() if not self._target.has(name, key)}
        for stretch in (stretch for stretch in plan.stretches if stretch.midi in missing):
            write_midi(stretch, shard, staged := self._target.new_path())
            yield stretch.midi, staged
        if not (without_sound := [stretch for stretch in plan.stretches if stretch.flac in missing]):
            return
        files, own_rates_hz = self._finder.paths(shard), []
        for path in files:
            with closing(AudioFile(path)) as file:
                own_rates_hz.append(file.rate_hz)
        rate_hz = self._rate_hz or flac_rate_hz(max(own_rates_hz))
        with open_recording(files, shard.audio_start_s, shard.audio_end_s, rate_hz) as recording:
            check_length(recording, shard.duration_s, len(files))
            for stretch in without_sound:
                if self._stopped.is_set():
                    return
                write_flac(stretch, recording, staged := self._target.new_path())
                yield stretch.flac, staged
