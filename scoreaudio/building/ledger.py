"""What earlier builds learnt about files, so that a rerun need not read them again. Losing it only costs time."""

import json
import stat
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scoreaudio.building.summary import progress_bar
from scoreaudio.errors import DatasetError
from scoreaudio.files import STATE_FOLDER, is_settled, sha256_of, stamp_of, written_whole
from scoreaudio.manifest import ManifestRow

_LEDGER_VERSION = 2


@dataclass(frozen=True)
class ShardRecord:
    stamp: list[int]
    key: str
    description: str  # a digest
    row: ManifestRow


def shard_stamp(path: Path) -> list[int]:
    """Renaming a file leaves this as it is, and writing to it does not."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ino]


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._files: dict[str, list[Any]] = {}  # stamp and SHA-256, by path
        self.shards: dict[str, ShardRecord] = {}  # by id
        self.copies: list[tuple[str, str]] = []  # ids whose recordings are the same by their fingerprints
        self.copies_found_for = ""  # a digest of the dataset at that time
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = json.loads(path.read_bytes())
            if stored["version"] == _LEDGER_VERSION:
                self._files = dict(stored["files"])
                self.copies = [(first, second) for first, second in stored["copies"]]
                self.copies_found_for = stored["copies_found_for"]
                self.shards = {
                    row["id"]: ShardRecord(stamp, key, description, ManifestRow(**row))
                    for stamp, key, description, row in stored["shards"]
                }

    @classmethod
    def of_dataset(cls, out: Path) -> "Ledger":
        return cls(out / STATE_FOLDER / "ledger.json")

    def save(self) -> None:
        shards = [[record.stamp, record.key, record.description, vars(record.row)] for record in self.shards.values()]
        stored = {"version": _LEDGER_VERSION, "files": self._files, "shards": shards}
        with written_whole(self._path) as partial:
            partial.write_text(json.dumps({**stored, "copies": self.copies, "copies_found_for": self.copies_found_for}))

    def checksums(self, paths: Iterable[Path], threads: int) -> tuple[dict[Path, str], dict[Path, str]]:
        """The SHA-256 of each file that can be read, and for each other one a message that says why not."""
        known, self._files = self._files, {}
        sha256: dict[Path, str] = {}
        faults: dict[Path, str] = {}
        changed: dict[Path, list[int]] = {}
        for path in dict.fromkeys(paths):
            try:
                stamp = input_stamp(path)
            except DatasetError as error:
                faults[path] = str(error)
                continue
            except (OSError, ValueError) as error:
                faults[path] = f"{path}: {getattr(error, 'strerror', None) or error}"
                continue
            if (entry := known.get(str(path))) and entry[0] == stamp:
                self._files[str(path)], sha256[path] = entry, entry[1]
            else:
                changed[path] = stamp

        settled = {path for path, stamp in changed.items() if is_settled(stamp)}
        pool = ThreadPoolExecutor(threads)
        try:
            digests = {path: pool.submit(sha256_of, path) for path in changed}
            with progress_bar("Checking inputs", sum(stamp[0] for stamp in changed.values()), "B") as advance:
                for path, stamp in changed.items():
                    try:
                        sha256[path] = digests[path].result()
                    except OSError as error:
                        faults[path] = f"{path}: {error.strerror}"
                    if path in sha256 and path in settled:
                        self._files[str(path)] = [stamp, sha256[path]]
                    advance(stamp[0])
        finally:
            pool.shutdown(cancel_futures=True)
        return sha256, faults

    def sha256_of(self, path: Path) -> str:
        """Without reading the file, if it has not changed since a build did."""
        stamp = input_stamp(path)
        if (entry := self._files.get(str(path))) and entry[0] == stamp:
            return entry[1]
        self._files[str(path)] = [stamp, sha256 := sha256_of(path)]
        return sha256

    def stamps(self, paths: Iterable[Path]) -> dict[Path, list[int]]:
        """The stamps that vouch for the last `checksums`. Files that had just been written have none."""
        return {path: self._files[str(path)][0] for path in paths if str(path) in self._files}


def input_stamp(path: Path) -> list[int]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise DatasetError(f"{path}: is {'a folder, ' if stat.S_ISDIR(status.st_mode) else ''}not a file")
    return stamp_of(status)
