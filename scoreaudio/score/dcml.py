"""The note tables of the DCML corpora, which count in bars and fractions of a whole note instead of seconds.

They hold no tempo and no repeat signs, so the piece is played straight through, with the last of each set of endings.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.score.limits import MAX_BARS
from scoreaudio.score.notation import Notation
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.timing import Metre
from scoreaudio.tables import Table, decode_text, read_table

_HEAD_BYTES = 16_384
_HEADER = re.compile(r"^(?!.*\bstart)(?=.*\bmidi\b)(?=.*\b(mc|mn|quarterbeats)\b)", re.IGNORECASE | re.MULTILINE)
# `mc` counts the bars as they are stored, and `mn` is their printed number.
_COLUMNS = ["mc", ("mc_onset", "onset", "mn_onset"), "midi"]
# Quarters from the beginning. Plain `quarterbeats` is empty in the endings that it passes over.
_POSITIONS = ("quarterbeats_playthrough", "quarterbeats", "quarterbeats_all_endings")
_TREMOLO = re.compile(r"[\d/]+_[rc](8|16|32|64)_([012])")
_LONGEST_QUARTERS = 1e7


@dataclass
class _Bar:
    count: int  # its `mc`
    measure: int
    metre: Metre
    ending: int  # 0 outside the endings
    start_quarters: float  # NaN if the table does not say
    offset_quarters: float  # from the downbeat, in a pickup or the second half of a split bar
    notes: list[Note] = field(default_factory=list)

    @property
    def filled_quarters(self) -> float:
        return max(note.onset + note.length for note in self.notes)


def is_dcml_table(path: Path) -> bool:
    with path.open("rb") as file:
        head = decode_text(file.read(_HEAD_BYTES)) or ""
    return any(_HEADER.match(line) for line in head.splitlines())


def read_dcml_table(path: Path) -> Notation:
    table = read_table(path, _COLUMNS)
    if not len(table):
        raise TableError(f"{path}: the table has no notes")
    for name in ("piece", "fname"):
        pieces = np.array(table.text(name))
        table.require(pieces == pieces[0], lambda _: "a second piece begins here; give each piece a table of its own")
    bars = _bars(table)
    # The table lacks the 8va lines. With a part for each staff, the aligner can mend what it hears an octave away.
    notation = Notation(instruments=[""] * (1 + max(note.part for bar in bars for note in bar.notes)))
    left_out = set() if "mc_playthrough" in table else _earlier_endings(bars)
    if table.find(*_POSITIONS):  # they may run on past the endings that are left out, as if those were not there
        bars = [bar for bar in bars if bar.count not in left_out or not np.isnan(bar.start_quarters)]
    for bar, following in zip_longest(bars, bars[1:]):
        if bar.count not in left_out:
            _add_bar(notation, bar, following)
    return notation


def _bars(table: Table) -> list[_Bar]:
    """Those in which a note begins, in order."""
    counts = table.integers(table.find("mc_playthrough") or "mc", within=(0, MAX_BARS))
    measures = table.integers("mn", within=(0, 10**6)) if "mn" in table else counts
    endings = table.integers("volta", 0, within=(0, 100))
    onsets = 4 * _fractions(table, "mc_onset")
    offsets = 4 * _fractions(table, "mn_onset") - onsets if "mn_onset" in table else np.full(len(table), np.nan)
    starts = np.full(len(table), np.nan)
    if position := table.find(*_POSITIONS):
        starts = _fractions(table, position, may_be_empty=True) - onsets
        table.require(np.isfinite(starts) | (endings > 0), lambda _: f"{position} is empty")
    signatures = table.text("timesig")
    bars: dict[int, _Bar] = {}
    for row, note in _notes(table, counts, onsets):
        if note.bar not in bars:
            metre = Metre.parse(*(signatures[row] or "4/4").partition("/")[::2])
            if metre is None:
                raise table.error(row, f"timesig is {signatures[row][:40]!r}, which is not a time signature")
            bars[note.bar] = _Bar(note.bar, int(measures[row]), metre, endings[row], starts[row], offsets[row])
        bars[note.bar].notes.append(note)
    return [bars[count] for count in sorted(bars)]


def _notes(table: Table, counts: np.ndarray, onsets: np.ndarray) -> list[tuple[int, Note]]:
    """Each with its row, and with its `mc` for a bar. Grace notes come in the order in which they are played."""
    if "duration" not in table and "duration_qb" not in table:
        raise TableError(f"{table.path}: no column named 'duration' or 'duration_qb'")
    lengths = 4 * _fractions(table, "duration") if "duration" in table else _fractions(table, "duration_qb")
    values = 4 * _fractions(table, "nominal_duration") if "nominal_duration" in table else lengths
    voices = 100 * table.integers("staff", 1, within=(0, 10**4)) + table.integers("voice", 1, within=(0, 99))
    ties = table.integers("tied", 2, within=(-1, 2))  # 1 begins a chain, 0 continues it and -1 ends it
    chords = table.integers("chord_id", -1)
    graces, tremolos = table.text("gracenote"), table.text("tremolo")
    columns = counts, onsets, lengths, table.integers("midi", within=(0, 127)), voices, ties
    notes = [
        Note(count, round(onset, 7), 0 if grace else length, pitch, voice // 100, voice, tie in (0, 1), tie in (-1, 0))
        for count, onset, length, pitch, voice, tie, grace in zip(*(c.tolist() for c in columns), graces, strict=True)
    ]
    main_quarters = {(note.bar, note.voice, note.onset): note.length for note in notes if note.length}
    trailing = np.array([grace.endswith("after") for grace in graces])
    for row in np.flatnonzero(trailing).tolist():
        note = notes[row]
        note.onset = round(note.onset + main_quarters.get((note.bar, note.voice, note.onset), 0), 7)
    for row in np.flatnonzero(tremolos).tolist():
        if not (found := _TREMOLO.fullmatch(tremolos[row])):
            raise table.error(row, f"tremolo is {tremolos[row][:40]!r}, which is not supported")
        _add_tremolo(notes[row], values[row], slashes=int(found[1]).bit_length() - 3, alternation=int(found[2]))
    # MuseScore stores the grace notes after a note backwards, and the chords are numbered as it stores them.
    order = np.lexsort((np.where(trailing, -chords, chords), ~trailing)).tolist()
    for before, row in pairwise(order):
        notes[row].in_chord = chords[row] == chords[before] >= 0
    return [(row, notes[row]) for row in order]


def _add_tremolo(note: Note, value_quarters: float, slashes: int, alternation: int) -> None:
    """Both chords of an alternation are listed with the onset and the length of the whole."""
    if note.length and value_quarters:
        dots = next((dotted for dotted in (1.5, 1.75) if np.isclose(note.length / value_quarters, dotted)), 1)
        note.stroke_quarters = stroke_quarters(value_quarters, slashes) * note.length / value_quarters / dots
        note.alternation = alternation
        note.length /= 2 if alternation else 1
        note.onset += note.length * (alternation == 2)


def _fractions(table: Table, name: str, may_be_empty: bool = False) -> np.ndarray:
    """A column whose cells are fractions such as "3/8", or plain numbers. Empty ones give NaN."""
    cells = table.text(name)
    written = {cell: re.fullmatch(r"(\d{1,12}) ?/ ?([1-9]\d{0,11})", cell) for cell in set(cells)}
    fractions = {cell: int(found[1]) / int(found[2]) for cell, found in written.items() if found}
    values = np.array([fractions.get(cell, np.nan) for cell in cells])
    values = np.where(np.isnan(values), table.numbers_or_nan(name), values)
    table.require(
        ((values >= 0) & (values < _LONGEST_QUARTERS)) | (may_be_empty & (np.array(cells) == "")),
        lambda row: f"{name} is {cells[row][:40]!r}, not a fraction such as 3/8 (spreadsheets turn those into dates)",
    )
    return values


def _earlier_endings(bars: list[_Bar]) -> set[int]:
    """The `mc` of the bars in endings that another one follows. No bar is left out unless one takes its place."""
    earlier = set()
    for following, bar in pairwise(reversed(bars)):
        # Some tables give all endings the same number. Then only the bar numbers show where the next one begins.
        begins_again = following.measure < bar.measure + (following.offset_quarters == 0)
        if 0 < bar.ending < following.ending or (
            0 < bar.ending == following.ending and (following.count in earlier or begins_again)
        ):
            earlier.add(bar.count)
    return earlier


def _add_bar(notation: Notation, bar: _Bar, following: _Bar | None) -> None:
    """And the bars after it in which no note begins, since those have no rows."""
    full = bar.metre.bar_quarters
    silent = max(min(following.count - bar.count, following.measure - bar.measure) - 1, 0) if following else 0
    span = following.start_quarters - bar.start_quarters if following else np.nan
    length = _usual_quarters(notation, bar, following)
    if span > 0:
        length = min(length, span) if silent else span
        silent *= span - length > 1e-6
    index = len(notation.bars)
    for later, quarters in enumerate(
        [length] + [(span - length) / silent if span > 0 else full for _ in range(silent)]
    ):
        added = notation.add_bar(str(bar.measure + later))
        added.metre, added.filled_quarters = bar.metre, quarters
    notation.add_notes([note.moved_to(index) for note in bar.notes])


def _usual_quarters(notation: Notation, bar: _Bar, following: _Bar | None) -> float:
    """A bar's length by its metre, its notes and its neighbours, for where the table does not give it."""
    full = bar.metre.bar_quarters
    if following and following.measure == bar.measure and following.ending == bar.ending:
        return max(bar.filled_quarters, np.nan_to_num(following.offset_quarters - bar.offset_quarters))
    if bar.offset_quarters > 0:
        full -= bar.offset_quarters
    elif notation.bars and notation.bars[-1].measure == bar.measure:
        full -= notation.bars[-1].filled_quarters
    elif bar.measure == 0:
        full = 0
    return max(bar.filled_quarters, full)
