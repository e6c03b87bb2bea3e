"""The scores and the recordings: what the cache knows of each, and the work for those that it does not."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.building.one_track import Failure, failure_of
from scoreaudio.building.summary import progress_bar
from scoreaudio.building.workers import map_locally
from scoreaudio.errors import counted
from scoreaudio.fingerprint import MATCHING_VERSION, find_copies
from scoreaudio.pairing.cache import Cache, digest_of
from scoreaudio.pairing.findings import Findings
from scoreaudio.score import read_score

_HEAD_BYTES = 4096
# Files of these suffixes are mostly no scores. One that cannot be read is worth a word only if it begins like one.
_NOTE_TABLE = rb"(?i)\A[^\n]*(pitch|midi|note\b)"
_SIGNS = {
    ".xml": rb"<score-|<mei|<museScore",
    ".md": rb"(?m)^\$ .*K:",
    **dict.fromkeys((".csv", ".tsv", ".txt"), _NOTE_TABLE),
}


class Inputs:
    """Files go by their checksums here, each with one of its paths."""

    def __init__(self, cache: Cache, processes: int, announce: Callable[[str], None]) -> None:
        self._cache, self._processes, self._announce = cache, processes, announce
        self._lines: dict[str, np.ndarray] = {}
        self._landmarks: dict[str, np.ndarray] = {}
        self._faults: dict[str, str] = {}

    def read_scores(self, files: Mapping[str, Path]) -> dict[str, Path]:
        """Those that are scores."""
        waiting = {}
        for checksum, path in files.items():
            if arrays := self._cache.read_arrays("lines", checksum):
                self._lines[checksum] = arrays["lines"]
            elif fault := self._cache.read("fault" + path.suffix, checksum):
                self._faults[checksum] = fault
            else:
                waiting[checksum] = path
        self._lines |= self._each("Reading", "score", partial(_read_lines, self._cache), waiting)
        return {checksum: path for checksum, path in files.items() if checksum in self._lines}

    def unreadable(self, checksums: Mapping[Path, str]) -> dict[Path, str]:
        """The cause for each of these files that failed, unless it was never meant to be music."""
        return {path: self._faults[own] for path, own in checksums.items() if own in self._faults and _is_music(path)}

    def search(self, recordings: Mapping[str, Path], scores: Mapping[str, Path]) -> dict[str, Findings]:
        scores = dict(sorted(scores.items()))  # so that ties do not depend on names
        among, found = digest_of(scores), {}
        for checksum in recordings:
            if (stored := self._cache.read("findings", checksum)) and stored["among"] == among:
                found[checksum] = Findings.from_json(stored)
        if waiting := {checksum: path for checksum, path in recordings.items() if checksum not in found}:
            from scoreaudio.pairing.index import Index
            from scoreaudio.pairing.one_recording import Library

            library = Library(Index([self._lines.pop(checksum) for checksum in scores]), scores, self._cache)
            for checksum, (findings, landmarks) in self._each("Searching", "recording", library.search, waiting):
                found[checksum], self._landmarks[checksum] = findings, landmarks
                self._cache.write("findings", checksum, {**vars(findings), "among": among})
        return found

    def copies(self, recordings: list[str]) -> list[tuple[str, str]]:
        """Pairs of different files that share a stretch of one recording."""
        recordings = sorted(recordings)
        key = digest_of([str(MATCHING_VERSION), *recordings])
        if (stored := self._cache.read("copies", key)) is None:
            for checksum in set(recordings) - set(self._landmarks):
                if arrays := self._cache.read_arrays("sketch", checksum, "landmarks"):
                    self._landmarks[checksum] = arrays["landmarks"]
            known = [checksum for checksum in recordings if len(self._landmarks.get(checksum, ()))]
            prints = [self._landmarks[checksum] for checksum in known]
            stored = sorted({(known[min(pair)], known[max(pair)]) for pair in find_copies(prints, prints)})
            self._cache.write("copies", key, stored)
        return [(first, second) for first, second in stored if first != second]

    def _each(
        self, verb: str, noun: str, work: Callable[[tuple[str, Path]], Any], files: Mapping[str, Path]
    ) -> Iterator[tuple[str, Any]]:
        """The results for the files that do not fail. The largest go first, so that all cores finish together."""
        sizes = {checksum: _size_bytes(path) for checksum, path in files.items()}
        jobs = sorted(files.items(), key=lambda job: -sizes[job[0]])
        if jobs:
            self._announce(f"{verb} {counted(len(jobs), noun)}.")
        with (
            progress_bar(f"{verb} {noun}s", sum(sizes.values()), "B") as advance,
            closing(map_locally(work, jobs, self._processes)) as results,
        ):
            for (checksum, path), result in results:
                advance(sizes[checksum])
                if isinstance(result, Failure):
                    self._faults[checksum] = cause_in(result.message, path)
                else:
                    yield checksum, result


def _read_lines(cache: Cache, job: tuple[str, Path]) -> np.ndarray | Failure:
    from scoreaudio.pairing.lines import written_lines

    checksum, path = job
    try:
        lines = written_lines(read_score(path))
    except Exception as error:
        if not _is_music(path):  # a true score's fault may pass, as a lack of memory does
            cache.write("fault" + path.suffix, checksum, cause_in(str(error), path))
        return failure_of(error)
    cache.write_arrays("lines", checksum, {"lines": lines})
    return lines


def cause_in(message: str, path: Path) -> str:
    return re.sub(r"^:(\d+):", r"line \1:", message.removeprefix(str(path))).removeprefix(": ")


def _is_music(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(_SIGNS.get(path.suffix.lower(), b""), file.read(_HEAD_BYTES).replace(b"\0", b"")))
    return True


def _size_bytes(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
