"""Pairing from start to end: list the files, read the scores, search the recordings, and extend the table."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from scoreaudio.building.ledger import Ledger
from scoreaudio.building.workers import process_count
from scoreaudio.errors import DatasetError, ScoreAudioError, check_suffix
from scoreaudio.pairing.cache import Cache, digest_of
from scoreaudio.pairing.folders import RECORDING_SUFFIXES, files_below, name_fault
from scoreaudio.pairing.inputs import Inputs, cause_in
from scoreaudio.pairing.rows import Folder, Rows
from scoreaudio.pairing.summary import PairingSummary
from scoreaudio.pairing.table import PairsTable, cell_of, real
from scoreaudio.score import SCORE_SUFFIXES


def pair(
    scores: Path | str,
    audio: Path | str,
    out: Path | str,
    *,
    jobs: int | None = None,
    announce: Callable[[str], None] | None = None,
) -> PairingSummary:
    """Find the scores of one folder in the recordings of another, and give each piece a row in the table `out`.

    A table that is there is extended. Files are worked on in `jobs` processes (default: one for each core), and
    `announce` is told what lies ahead. Files that cannot be read or have no partner do not raise: see the result.
    """
    started_s = time.perf_counter()
    scores, audio, out = Path(scores), Path(audio), Path(out)
    check_suffix(out, (".csv", ".tsv", ".txt"))
    if jobs is not None and jobs < 1:
        raise ScoreAudioError("jobs must be 1 or more")
    PairsTable(out)  # refuse a table that cannot be extended before the work, not after it
    summary, cache, processes = PairingSummary(out), Cache(), process_count(jobs)
    score_files = _files(scores, SCORE_SUFFIXES, "scores", summary)
    audio_files = _files(audio, RECORDING_SUFFIXES, "recordings", summary)

    ledger = Ledger(cache.path("ledger", digest_of([str(scores.absolute()), str(audio.absolute())])))
    checksums, faults = ledger.checksums([*score_files, *audio_files], processes)
    with suppress(OSError):
        ledger.save()
    summary.unreadable |= {path: cause_in(fault, path) for path, fault in faults.items()}

    inputs = Inputs(cache, processes, announce or (lambda _text: None))
    readable = inputs.read_scores(_by_checksum(score_files, checksums))
    found = inputs.search(_by_checksum(audio_files, checksums), readable)
    summary.unreadable |= inputs.unreadable(checksums)
    score_folder = Folder(scores, {path: checksums[path] for path in score_files if checksums.get(path) in readable})
    audio_folder = Folder(audio, {path: checksums[path] for path in audio_files if checksums.get(path) in found})

    first_paths = _by_checksum(audio_files, checksums)
    summary.copies = [
        (first_paths[own], path) for path, own in audio_folder.checksums.items() if first_paths[own] != path
    ]
    summary.copies += [(first_paths[one], first_paths[other]) for one, other in inputs.copies(list(found))]
    summary.copies = sorted((min(both), max(both)) for both in summary.copies)

    table = PairsTable(out)  # anew, since its user may have edited it meanwhile
    summary.moved = table.follow_moves(checksums)
    rows = Rows(table, score_folder, audio_folder, found)
    rows.add_new(summary)
    rows.list_leftovers(summary)
    table.save()
    summary.elapsed_s = time.perf_counter() - started_s
    return summary


def _files(folder: Path, suffixes: Collection[str], kind: str, summary: PairingSummary) -> list[Path]:
    files = {real(path): path for path in reversed(files_below(folder, suffixes, summary.unreadable))}
    files.pop(real(summary.out), None)
    if not files:
        cause = summary.unreadable.get(folder) or f"holds no {kind}, whose names end in {', '.join(suffixes)}"
        raise DatasetError(f"{folder}: {cause}")
    summary.unreadable |= {path: fault for path in files.values() if (fault := name_fault(cell_of(path, summary.out)))}
    return sorted(path for path in files.values() if path not in summary.unreadable)


def _by_checksum(files: list[Path], checksums: Mapping[Path, str]) -> dict[str, Path]:
    """Of files with the same content, the first stands for all."""
    return {checksums[path]: path for path in reversed(files) if path in checksums}
