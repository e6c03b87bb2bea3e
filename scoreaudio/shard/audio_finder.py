"""Finding a shard's recording again, also after it has moved. Only the very files that were built from will do."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from os.path import isfile  # unlike Path.is_file, it takes a folder that may not be read as "no"
from pathlib import Path

from scoreaudio.audio import Recording, open_recording
from scoreaudio.errors import AudioError
from scoreaudio.files import sha256_of
from scoreaudio.shard import Shard
from scoreaudio.timebase import RATE_HZ


class AudioFinder:
    """Looks where the build found a file, where it would be had it moved along with `out`, and under `audio_folder`.

    A file that was renamed is found in its old folder or under `audio_folder`, if it has kept its suffix.
    """

    def __init__(
        self, out: Path, audio_folder: Path | None = None, checksum: Callable[[Path], str] | None = None
    ) -> None:
        self._around_out = [out.resolve(), *out.resolve().parents[:2]]
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        self._in_folder = cache(_files_in)
        self._sha256_of = checksum or cache(sha256_of)  # many tracks may be cut from one file
        if audio_folder is not None:
            if not audio_folder.is_dir():
                raise AudioError(f"{audio_folder}: no such folder")
            for path in sorted(audio_folder.rglob("*")):
                self._by_name[path.name].append(path)
                self._by_suffix[path.suffix.lower()].append(path)

    def candidates(self, built_from: str) -> list[Path]:
        """Files of the same name. Their content is not checked."""
        path = Path(built_from)
        moved = [base.joinpath(*path.parts[cut:]) for base in self._around_out for cut in range(1, len(path.parts))]
        return [place for place in dict.fromkeys([path, *moved, *self._by_name[path.name]]) if isfile(place)]  # noqa: PTH113

    def possible(self, built_from: str) -> list[Path]:
        """The `candidates`, or else the files under `audio_folder` that may be this one by another name."""
        return self.candidates(built_from) or list(filter(isfile, self._by_suffix[Path(built_from).suffix.lower()]))

    def open(self, shard: Shard) -> Recording:
        return open_recording(self.paths(shard), shard.audio_start_s, shard.audio_end_s)

    def paths(self, shard: Shard) -> list[Path]:
        if not shard.audio:
            raise AudioError(f"{shard.id} was built without audio")
        checksums = dict(zip(shard.audio, shard.checksums.get("audio", ()), strict=False))
        return [self._find(path, checksums.get(path, "")) for path in shard.audio]

    def _find(self, built_from: str, checksum: str) -> Path:
        candidates = self.candidates(built_from)
        for path in candidates:
            try:
                if self._sha256_of(path) == checksum:
                    return path
            except OSError as error:
                raise AudioError(f"{path}: {error.strerror}") from error
        for path in self._renamed(Path(built_from)):
            with suppress(OSError):
                if self._sha256_of(path) == checksum:
                    return path
        if candidates:
            raise AudioError(f"{candidates[0]}: has changed since the build")
        raise AudioError(f"{built_from}: no longer there; name its new folder with --audio, or audio= in Python")

    def _renamed(self, built_from: Path) -> Iterator[Path]:
        suffix = built_from.suffix.lower()
        yield from filter(isfile, self._by_suffix[suffix])
        yield from self._in_folder(built_from.parent, suffix)


def check_length(recording: Recording, duration_s: float, file_count: int) -> None:
    """Decoders differ in how much of a lossy file's start they drop, which would shift the audio against the labels."""
    if abs(recording.duration_s - duration_s) > (file_count + 2) / min(recording.rate_hz, RATE_HZ):
        raise AudioError(
            f"{recording.name}: now decodes to {recording.duration_s:.3f} s, and did to {duration_s:.3f} s in the "
            "build; delete its shard and build again"
        )


def _files_in(folder: Path, suffix: str) -> list[Path]:
    with suppress(OSError):
        return sorted(filter(isfile, (path for path in folder.iterdir() if path.suffix.lower() == suffix)))
    return []
