"""A track's corrections on disk: `<id>.csv`, which is the person's, and `<id>.json`, with what each row was made for.

Every change is one row more or less in the file as it is at that moment, so no writer undoes another's work.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from scoreaudio.alignment.result import Alignment
from scoreaudio.corrections.basis import Basis, review_of
from scoreaudio.corrections.rows import Correction, by_name, corrections_text, read_corrections
from scoreaudio.errors import DatasetError, ScoreAudioError, check_format_version
from scoreaudio.files import STATE_FOLDER, written_whole
from scoreaudio.manifest import ManifestRow, shard_path
from scoreaudio.shard import Shard, read_shard, read_uncorrected
from scoreaudio.tables.delimited import read_bytes
from scoreaudio.track import LabelSource

FORMAT_VERSION = 1
FOLDER = "corrections"
_OTHER_TABLES = (".txt", ".tsv", ".xls", ".xlsx", ".ods", ".numbers")


class CorrectionFile:
    def __init__(self, out: Path, name: str) -> None:
        self.path = out / FOLDER / name
        self._record = self.path.with_suffix(".json")
        self._lock = out / STATE_FOLDER / "corrections.lock"

    def read(self) -> list[Correction]:
        return read_corrections(self.path, self._content())

    def contents(self) -> list[bytes]:
        """Of the table and its record, to tell cheaply whether either has changed."""
        contents = []
        for path in self.path, self._record:
            with suppress(OSError):  # `read` and `made_for` say what is wrong
                contents.append(path.read_bytes())
        return contents

    def made_for(self) -> dict[str, Basis]:
        """By the name of each row that `review` or a build has seen."""
        try:
            stored = json.loads(self._record.read_bytes())
            check_format_version(self._record, stored["format_version"], FORMAT_VERSION)
            return {row: Basis(**basis) for row, basis in stored["made_for"].items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            advice = "delete it if the corrections beside it are for the present audio and labels"
            raise DatasetError(f"{self._record}: cannot be read ({error}); {advice}") from error

    def record(self, corrections: Sequence[Correction], basis: Basis | None) -> dict[str, Basis]:
        """Note `basis` for those of the rows that have none yet, forget rows that are gone, and return `made_for`."""
        made_for = self.made_for()
        if made_for.keys() == by_name(corrections).keys():
            return made_for
        with FileLock(self._lock):
            new = dict.fromkeys(by_name(corrections), basis) if basis else {}
            return self._write_record(self.read(), new | self.made_for())

    @contextmanager
    def edited(self) -> Iterator[tuple[list[Correction], dict[str, Basis]]]:
        """The rows and `made_for`, to be changed in place. They are saved if the block ends without an error."""
        with FileLock(self._lock):
            content = self._content()
            corrections, made_for = read_corrections(self.path, content), self.made_for()
            as_written = not content or content == corrections_text(corrections).encode()
            yield corrections, made_for
            if not as_written:  # it may have comments, or other things that only its author understands
                copies = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in count(1))
                _write(next(copy for copy in copies if not os.path.lexists(copy)), content)
            self._write_record(corrections, made_for)
            _write(self.path.resolve(), corrections_text(corrections).encode())

    def remove(self, *texts: str) -> None:
        """Take back, for each text, the last row that reads so."""
        with self.edited() as (corrections, _):
            for text in texts:
                if not (found := [index for index, row in enumerate(corrections) if str(row) == text]):
                    raise DatasetError(f"{self.path}: no longer has this correction")
                del corrections[found[-1]]

    def standing(self, row: ManifestRow, shard: Shard, uncorrected: Alignment) -> tuple[str, bool]:
        """The `review` that a build would now give the shard, and whether the shard and its row are up to date."""
        corrections = self.read()
        review = review_of(corrections, self.made_for(), Basis.of(shard, uncorrected, corrections))
        built_with = shard.settings.get("corrections", [])
        if not (corrections or built_with) and shard.settings.get("label_source") == LabelSource.PUBLISHED:
            review = row.review  # which the labels may have been published with
        return review, review == row.review and built_with == [str(one) for one in corrections if one.is_timed]

    def _content(self) -> bytes:
        return read_bytes(self.path) if os.path.lexists(self.path) else b""

    def _write_record(self, corrections: Iterable[Correction], made_for: dict[str, Basis]) -> dict[str, Basis]:
        made_for = {name: made_for[name] for name in by_name(corrections) if name in made_for}
        rows = {name: basis._asdict() for name, basis in made_for.items()}
        if rows:
            _write(self._record, json.dumps({"format_version": FORMAT_VERSION, "made_for": rows}, indent=1).encode())
        else:
            self._record.unlink(missing_ok=True)
        return made_for


def correction_files(out: Path) -> dict[str, CorrectionFile]:
    """By id, for each track that has corrections or had some."""
    names = _paths_in(out)
    emptied = {path.stem: f"{path.stem}.csv" for path in names if path.suffix == ".json"}
    tables = {path.stem: path.name for path in names if path.suffix.lower() == ".csv"}
    return {track_id: CorrectionFile(out, name) for track_id, name in (emptied | tables).items()}


def unused_files(out: Path, ids: Collection[str]) -> list[str]:
    """A message for each file that looks like corrections, and that no track obeys."""
    messages = []
    for path in _paths_in(out):
        track_id = path.stem.removesuffix(".csv")
        if path.suffix.lower() == ".csv" and path.stem not in ids:
            messages.append(f"{path}: is not used, since no track has the id {path.stem!r}")
        elif path.suffix.lower() in _OTHER_TABLES and track_id in ids:
            messages.append(f"{path}: is not used; save it as {track_id}.csv")
    return messages


def unbuilt_corrections(out: Path, rows: Iterable[ManifestRow]) -> list[str]:
    """A message for each built track whose corrections have changed since, so that it does not obey them yet."""
    files, faults = correction_files(out), []
    for row in rows:
        if row.status == "ok" and (file := files.get(row.id)):
            try:
                shard = read_shard(path := shard_path(out, row.id))
                if not file.standing(row, shard, read_uncorrected(path, shard))[1]:
                    faults.append(f"{file.path}: has changed since the build; build again")
            except ScoreAudioError as error:
                faults.append(str(error))
    return faults


def _paths_in(out: Path) -> list[Path]:
    with suppress(FileNotFoundError):
        return sorted(path for path in (out / FOLDER).iterdir() if not path.name.startswith("."))
    return []


def _write(path: Path, content: bytes) -> None:
    with written_whole(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
