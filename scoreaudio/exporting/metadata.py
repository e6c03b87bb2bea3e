"""Each split's `metadata.csv`, such that Hugging Face's `datasets` opens them together."""

import re
from collections.abc import Mapping, Sequence

from scoreaudio.exporting.stretches import Stretch
from scoreaudio.shard import Shard
from scoreaudio.tables import table_text
from scoreaudio.track import column_names, free_names

METADATA_NAME = "metadata.csv"
_COLUMNS = ("file_name", "midi", "id", "start_s", "end_s", "work", "version", "licence", "citation")
# What pandas takes for no value, and for each type but text. `datasets` reads this many rows at a time with it.
_MISSING = re.compile(r"|#N/A(?: N/A)?|#NA|-?1\.#(?:IND|QNAN)|-?NaN|-?nan|<NA>|N/A|NA|NULL|None|n/a|null")
_WHOLE = re.compile(r"[+-]?\d+", re.ASCII)
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.IGNORECASE)
_TRUTH = re.compile("true|false", re.IGNORECASE)
_CHUNK_ROWS = 10_000

Row = dict[str, str]


def rows_of(shard: Shard, stretches: Sequence[Stretch]) -> list[Row]:
    # `datasets` takes any column that ends so for the path of more audio.
    own = {re.sub(r"file_names?$", r"\g<0>_text", name): cell for name, cell in shard.columns.items()}
    own = {stored: own[name] for name, stored in free_names(own, _COLUMNS).items()}
    terms = shard.work, shard.version, shard.licence, " ".join(shard.citation.split())
    rows = []
    for stretch in stretches:
        names = (path.rpartition("/")[2] for path in (stretch.flac, stretch.midi))
        cells = *names, shard.id, str(stretch.start_s), str(round(stretch.end_s, 6)), *terms
        rows.append(dict(zip(_COLUMNS, cells, strict=True)) | own)
    return rows


def metadata_texts(rows: Mapping[str, Sequence[Row]]) -> dict[str, str]:
    """By path within the export, from the rows of each split."""
    names = column_names(row for split in rows.values() for row in split)
    tables = {split: [dict.fromkeys(names, "") | row for row in own] for split, own in rows.items() if own}
    chunks = [table[at : at + _CHUNK_ROWS] for table in tables.values() for at in range(0, len(table), _CHUNK_ROWS)]
    for name in names:
        _give_one_type(name, chunks)
    return {f"{split}/{METADATA_NAME}": table_text(names, map(dict.values, table)) for split, table in tables.items()}


def _give_one_type(name: str, chunks: Sequence[Sequence[Row]]) -> None:
    """`datasets` guesses a column's type in each split, and refuses them all if the guesses differ."""
    types = [_guessed_type([row[name] for row in chunk]) for chunk in chunks]
    common = str if len(set(types)) > 1 and set(types) != {int, float} else float if float in types else types[0]
    for row in (row for chunk, guess in zip(chunks, types, strict=True) if guess is not common for row in chunk):
        if common is float:
            row[name] += ".0"
        else:
            row[name] = f"'{row[name]}" if row[name] else " "


def _guessed_type(cells: Sequence[str]) -> type:
    values = [cell for cell in cells if not _MISSING.fullmatch(cell)]
    if all(map(_WHOLE.fullmatch, cells)):
        return int
    if all(map(_NUMBER.fullmatch, values)):
        return float
    return bool if all(map(_TRUTH.fullmatch, values)) else str
