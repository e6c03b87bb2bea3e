"""From what was found to the table's new rows, with one work for all editions of a piece, and to what is left over."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.pairing.findings import Findings, Span
from scoreaudio.pairing.naming import UniqueNames, short_names
from scoreaudio.pairing.summary import PairingSummary
from scoreaudio.pairing.table import PairsTable, Row, real
from scoreaudio.track import work_key


@dataclass(frozen=True)
class Folder:
    root: Path
    checksums: dict[Path, str]  # of the files that can be used


class Rows:
    def __init__(self, table: PairsTable, scores: Folder, audio: Folder, found: Mapping[str, Findings]) -> None:
        self._table, self._scores, self._audio = table, scores, audio
        self._found = {path: found[checksum] for path, checksum in audio.checksums.items()}
        self._paths = {checksum: path for path, checksum in reversed(scores.checksums.items())}
        self._real_checksums = {real(path): checksum for path, checksum in scores.checksums.items()}
        self._rows = table.rows()
        self._rows_of: dict[Path, list[Row]] = defaultdict(list)
        for row in self._rows:
            for path in row.audio:
                self._rows_of[path].append(row)
        self._editions = {checksum: {checksum} for checksum in self._paths}  # each one's set holds all of its work
        for piece in (piece for findings in self._found.values() for piece in findings.pieces):
            work = set().union(*(self._editions[one] for one in (piece.score, *piece.editions)))
            self._editions |= dict.fromkeys(work, work)

    def add_new(self, summary: PairingSummary) -> None:
        """Add the pieces that have no row, and never had one."""
        score_names = short_names(list(self._scores.checksums), self._scores.root)
        audio_names = short_names(list(self._audio.checksums), self._audio.root)
        ids, new_works = UniqueNames(row.id for row in self._rows), UniqueNames(row.work for row in self._rows)
        works = self._named_works(summary)
        for audio, findings in self._found.items():
            checksum, own_rows = self._audio.checksums[audio], self._rows_of[real(audio)]
            played = {score for piece in findings.pieces for score in self._editions[piece.score]}
            if own_rows and self._table.was_replaced(audio, checksum, played):
                summary.warnings.append(
                    f"{audio} holds other music than when it was paired: delete its rows, and rerun"
                )
                continue
            for piece in findings.pieces:
                score = self._paths[piece.score]
                new = self._table.remember({audio: checksum, score: piece.score}, piece.span)
                if any(row.span.meets(piece.span) for row in own_rows):
                    continue
                if not new:
                    summary.deleted += 1
                    continue
                if (work := min(self._editions[piece.score])) not in works:
                    works[work] = new_works.new(score_names[score])
                id = ids.new(audio_names[audio] + f"-{score_names[score]}" * (piece.span != Span()))
                self._table.add(Row(id, (score,), (audio,), piece.span, works[work]))
                self._rows.append(Row(id, (real(score),), (real(audio),), piece.span, works[work]))
                summary.added.append(id)
        summary.rows = len(self._rows)
        for path in dict.fromkeys(path for row in self._rows for path in (*row.scores, *row.audio)):
            if not path.exists():
                summary.warnings.append(f"{path} is named in the table, but is not there")

    def list_leftovers(self, summary: PairingSummary) -> None:
        used = {path for row in self._rows for path in row.scores}
        taken = {self._real_checksums[path] for path in used if path in self._real_checksums}
        heard = {piece.score for findings in self._found.values() for piece in findings.pieces}
        akin = {miss.score: audio for audio, findings in self._found.items() for miss in findings.near_misses}
        for path, checksum in self._scores.checksums.items():
            if real(path) in used:
                continue
            if instead := [self._paths[one] for one in self._editions[checksum] & taken if self._paths[one] != path]:
                summary.other_editions[path] = min(instead)
            elif self._editions[checksum] & heard:
                summary.without_recording[path] = "it is heard, but you have deleted or changed its row"
            elif checksum in akin:
                summary.without_recording[path] = f"{akin[checksum]} resembles it, but differs in too many notes"
            else:
                summary.without_recording[path] = "no recording plays it"
        for audio, findings in self._found.items():
            own_rows = self._rows_of[real(audio)]
            spans = [span for span in findings.unmatched if not any(row.span.meets(span) for row in own_rows)]
            if causes := [self._cause(span, findings) for span in spans]:
                summary.without_score[audio] = "; ".join(causes)
            elif not findings.pieces and not own_rows:
                summary.without_score[audio] = "no music is heard in it"

    def _named_works(self, summary: PairingSummary) -> dict[str, str]:
        """The names that the table has, by the least checksum of each work's editions."""
        names: dict[str, list[str]] = defaultdict(list)
        for audio, findings in self._found.items():
            for piece in findings.pieces:
                rows = [row for row in self._rows_of[real(audio)] if row.span.meets(piece.span)]
                if len(findings.pieces) == 1:  # its row may have been given a score from elsewhere
                    names[min(self._editions[piece.score])] += [row.work for row in rows if row.work]
        for row in self._rows:
            for checksum in filter(None, map(self._real_checksums.get, row.scores if row.work else ())):
                names[min(self._editions[checksum])].append(row.work)
        for alike in names.values():
            if len(spelt := {work_key(name): name for name in alike}) > 1:
                summary.warnings.append(f"the works {' and '.join(spelt.values())} share music: give them one name")
        return {work: alike[0] for work, alike in names.items() if alike}

    def _cause(self, span: Span, findings: Findings) -> str:
        where = "" if span == Span() else f" from {_clock(span.start_s or 0)} to {_clock(span.end_s or 0)}"
        if miss := next((miss for miss in findings.near_misses if miss.span.meets(span)), None):
            return f"it resembles {self._paths[miss.score]}{where}, but differs in too many notes"
        return f"no score matches it{where}"


def _clock(time_s: float) -> str:
    return f"{int(time_s // 60)}:{int(time_s % 60):02}"
