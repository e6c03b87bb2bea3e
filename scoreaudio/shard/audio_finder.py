"""Finding a shard's recording again, also after it has moved. Only the very files that were built from will do."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from os.path import isfile  # unlike Path.is_file, it takes a folder that may not be read as "no"
from pathlib import Path

from scoreaudio.audio import Recording, open_recording
from scoreaudio.errors import AudioError
from scoreaudio.files import sha256_of
from scoreaudio.shard import Shard


class AudioFinder:
    """Looks where the build found a file, where it would be had it moved along with `out`, and under `audio_folder`."""

    def __init__(
        self, out: Path, audio_folder: Path | None = None, checksum: Callable[[Path], str] | None = None
    ) -> None:
        self._around_out = [out.resolve(), *out.resolve().parents[:2]]
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._sha256_of = checksum or cache(sha256_of)  # many tracks may be cut from one file
        if audio_folder is not None:
            if not audio_folder.is_dir():
                raise AudioError(f"{audio_folder}: no such folder")
            for path in sorted(audio_folder.rglob("*")):
                self._by_name[path.name].append(path)

    def candidates(self, built_from: str) -> list[Path]:
        """Files of the same name. Their content is not checked."""
        path = Path(built_from)
        moved = [base.joinpath(*path.parts[cut:]) for base in self._around_out for cut in range(1, len(path.parts))]
        return [place for place in dict.fromkeys([path, *moved, *self._by_name[path.name]]) if isfile(place)]  # noqa: PTH113

    def open(self, shard: Shard) -> Recording:
        return open_recording(self.paths(shard), shard.audio_start_s, shard.audio_end_s)

    def paths(self, shard: Shard) -> list[Path]:
        if not shard.audio:
            raise AudioError(f"{shard.id} was built without audio")
        return [self._find(path, shard.checksums.get("audio", ())) for path in shard.audio]

    def _find(self, built_from: str, checksums: Sequence[str]) -> Path:
        candidates = self.candidates(built_from)
        for path in candidates:
            try:
                if self._sha256_of(path) in checksums:
                    return path
            except OSError as error:
                raise AudioError(f"{path}: {error.strerror}") from error
        if candidates:
            raise AudioError(f"{candidates[0]}: has changed since the build")
        raise AudioError(f"{built_from}: no longer there; name its new folder with --audio")
