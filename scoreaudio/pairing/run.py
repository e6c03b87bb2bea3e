"""Pairing from start to end: list the files, read the scores, search the recordings, and extend the table."""

import os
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
from scoreaudio.pairing.memory import Memory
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
    table = PairsTable(out)  # one that cannot be extended is refused before the work
    summary, cache, processes = PairingSummary(out), Cache(), process_count(jobs)
    score_files = _files(scores, SCORE_SUFFIXES, "scores", summary)
    score_files += _scores_from_elsewhere(table, score_files)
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

    summary.copies = _copies(audio_folder.checksums, inputs)

    table = PairsTable(out)  # anew, since its user may have edited it meanwhile
    memory = Memory(out, anew=table.is_new)
    summary.moved = table.move(memory.follow_moves(checksums, {path for row in table.rows for path in row.audio}))
    rows = Rows(table, memory, score_folder, audio_folder, found, summary)
    rows.add_new()
    rows.list_leftovers()
    table.save()
    memory.save()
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


def _scores_from_elsewhere(table: PairsTable, score_files: list[Path]) -> list[Path]:
    """Those that only the table names. A new recording may play one of them, and must then share its work."""
    named = {path for row in table.rows for path in row.scores if path.suffix.lower() in SCORE_SUFFIXES}
    return sorted(filter(os.path.isfile, named - set(map(real, score_files))))


def _copies(recordings: Mapping[Path, str], inputs: Inputs) -> list[tuple[Path, Path]]:
    firsts = _by_checksum(list(recordings), recordings)
    copies = [(firsts[checksum], path) for path, checksum in recordings.items() if firsts[checksum] != path]
    copies += [(firsts[one], firsts[other]) for one, other in inputs.copies(list(firsts))]
    return sorted((min(both), max(both)) for both in copies)


def _by_checksum(files: list[Path], checksums: Mapping[Path, str]) -> dict[str, Path]:
    """Of files with the same content, the first stands for all."""
    return {checksums[path]: path for path in reversed(files) if path in checksums}
