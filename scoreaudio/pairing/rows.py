"""From what was found to the table's new rows, and to what is left over."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.pairing.findings import Finding, Findings, Span
from scoreaudio.pairing.memory import Memory
from scoreaudio.pairing.naming import UniqueNames, short_names
from scoreaudio.pairing.summary import PairingSummary
from scoreaudio.pairing.table import PairsTable, real
from scoreaudio.pairing.works import Works

_SAME_PLACE_S = 1.5  # in another encoding of a recording
_COVERED = 0.85  # a piece that earlier ones cover less has grown, as when a score with further movements comes


@dataclass(frozen=True)
class Folder:
    root: Path
    checksums: dict[Path, str]  # of the files that can be used


class Rows:
    def __init__(
        self,
        table: PairsTable,
        memory: Memory,
        scores: Folder,
        audio: Folder,
        found: Mapping[str, Findings],
        summary: PairingSummary,
    ) -> None:
        self._table, self._memory, self._scores, self._audio, self._summary = table, memory, scores, audio, summary
        self._found = {path: found[checksum] for path, checksum in audio.checksums.items()}
        self._paths = {checksum: path for path, checksum in reversed(scores.checksums.items())}
        self._real_checksums = {real(path): checksum for path, checksum in scores.checksums.items()}
        pieces = [piece for findings in found.values() for piece in findings.pieces]
        self._works = Works(table, memory.works, self._paths, pieces)
        self._rows_of: dict[Path, dict[int, Span]] = defaultdict(dict)  # before this run
        for index, row in enumerate(table.rows):
            for path in row.audio:
                self._rows_of[path][index] = row.span
            for checksum in filter(None, map(self._real_checksums.get, row.scores)):
                self._works.enter(index, checksum)
        for path, findings in self._found.items():
            for index, span in self._rows_of[real(path)].items():
                met = [piece for piece in findings.pieces if span.meets(piece.span)]
                if len(met) == 1 and not self._was_replaced(path):  # whatever score or notes its user gave the row
                    self._works.enter(index, met[0].score)

    def add_new(self) -> None:
        score_names = short_names(list(self._scores.checksums), self._scores.root)
        audio_names = short_names(list(self._audio.checksums), self._audio.root)
        ids, summary = UniqueNames(row.id for row in self._table.rows), self._summary
        for audio, piece in self._new_pieces():
            score = self._paths[piece.score]
            id = ids.new(audio_names[audio] + f"-{score_names[score]}" * (piece.span != Span()))
            work = self._works.name(piece.score, score_names[score])
            self._works.enter(len(self._table.rows), piece.score)
            self._table.add(id, score, audio, piece.span, work)
            summary.renamed += self._works.join(piece.score, work)
            summary.added.append(id)
        summary.rows = len(self._table.rows)
        used = {path for row in self._table.rows for path in row.scores}
        for path, checksum in self._scores.checksums.items():
            if real(path) in used:
                self._memory.note(path, checksum)
        for names in self._works.clashes():
            summary.warnings.append(f"the works {' and '.join(names)} share music: give them one name")
        for path in dict.fromkeys(path for row in self._table.rows for path in (*row.scores, *row.audio)):
            if not path.exists():
                summary.warnings.append(f"{path} is named in the table, but is not there")

    def list_leftovers(self) -> None:
        summary, editions = self._summary, self._works.editions
        used = {path for row in self._table.rows for path in row.scores}
        taken = {self._real_checksums[path] for path in used if path in self._real_checksums}
        heard = {piece.score for findings in self._found.values() for piece in findings.pieces}
        akin = {miss.score: audio for audio, findings in self._found.items() for miss in findings.near_misses}
        for path, checksum in self._scores.checksums.items():
            if real(path) in used:
                continue
            if instead := [self._paths[one] for one in editions[checksum] & taken if self._paths[one] != path]:
                summary.other_editions[path] = min(instead)
            elif editions[checksum] & heard:
                summary.without_recording[path] = "it is heard, but you have deleted or changed its row"
            elif checksum in akin:
                summary.without_recording[path] = f"{akin[checksum]} resembles it, but differs in too many notes"
            else:
                summary.without_recording[path] = "no recording plays it"
        for audio, findings in self._found.items():
            rows = self._rows_of[real(audio)]
            spans = [span for span in findings.unmatched if not any(map(span.meets, rows.values()))]
            if causes := [self._cause(span, findings) for span in spans]:
                summary.without_score[audio] = "; ".join(causes)
            elif not findings.pieces and not rows:
                summary.without_score[audio] = "no music is heard in it"

    def _new_pieces(self) -> Iterator[tuple[Path, Finding]]:
        """Those that have no row, and never had one."""
        warn = self._summary.warnings.append
        for audio, findings in self._found.items():
            rows, earlier = self._rows_of[real(audio)], self._memory.pieces(audio)
            if self._was_replaced(audio):
                if rows:
                    warn(f"{audio} holds other music than when it was paired, or elsewhere: delete its rows, and rerun")
                    continue
                earlier.clear()
            self._memory.note(audio, self._audio.checksums[audio])
            for piece in findings.pieces:
                known = [one.span for one in earlier if one.span.meets(piece.span)]
                has_row = any(map(piece.span.meets, rows.values()))
                if sum(map(piece.span.shared_s, known)) >= _COVERED * piece.span.length_s:
                    self._summary.deleted += not has_row
                elif known and has_row:
                    score = self._paths[piece.score]
                    warn(f"{audio} plays {score}{_where(piece.span)}, more than its rows have: delete them, and rerun")
                else:
                    earlier.append(Finding(piece.score, piece.span))
                    if not has_row:
                        yield audio, piece

    def _was_replaced(self, audio: Path) -> bool:
        """New tags or another encoding leave each piece in its place."""
        return self._memory.has_changed(audio, self._audio.checksums[audio]) and not all(
            any(self._is_same(earlier, piece) for piece in self._found[audio].pieces)
            for earlier in self._memory.pieces(audio)
        )

    def _is_same(self, earlier: Finding, piece: Finding) -> bool:
        edges_s = zip(earlier.span.edges_s, piece.span.edges_s, strict=True)
        in_place = all(math.isclose(*both, abs_tol=_SAME_PLACE_S) for both in edges_s)
        return in_place and earlier.score in self._works.editions[piece.score]

    def _cause(self, span: Span, findings: Findings) -> str:
        if miss := next((miss for miss in findings.near_misses if miss.span.meets(span)), None):
            return f"it resembles {self._paths[miss.score]}{_where(span)}, but differs in too many notes"
        return f"no score matches it{_where(span)}"


def _where(span: Span) -> str:
    return "" if span == Span() else f" from {_clock(span.start_s or 0)} to {_clock(span.end_s or 0)}"


def _clock(time_s: float) -> str:
    return f"{int(time_s // 60)}:{int(time_s % 60):02}"
