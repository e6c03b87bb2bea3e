"""Chord and key annotations: stretches of time with a label."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scoreaudio.errors import TableError
from scoreaudio.records import SPAN
from scoreaudio.tables import Table, read_table

START = ("start", "start_time", "onset", "begin", "time")
END = ("end", "end_time", "offset", "stop")
CHORD_COLUMNS = ("shorthand", "chord")
KEY_COLUMNS = ("key", "localkey")
LATEST_S = 24 * 3600


def read_spans(path: Path, label_columns: Sequence[str] = CHORD_COLUMNS + KEY_COLUMNS) -> np.ndarray:
    """`SPAN` rows sorted by start, without exact duplicates or rows that have no label."""
    return np.unique(read_span_rows(path, label_columns))


def read_span_rows(path: Path, label_columns: Sequence[str], *, allow_reversed: bool = False) -> np.ndarray:
    """The `SPAN` rows that have a label, in the file's order. For `allow_reversed` see `read_times_s`.

    The label comes from the first of `label_columns` that the table has, or else from `label`. A file without a
    header (`.lab`, Audacity) has start, end and label in this order.
    """
    label = label_columns[0]
    table = read_table(path, [START, END, (*label_columns, "label")], headerless=lambda _: ("start", "end", label))
    start_s, end_s = read_times_s(table, allow_reversed)
    labels = [text.encode() for text in table.text(label)]
    if not any(labels):
        raise TableError(f"{path}: no row has a label")
    limit = SPAN["label"].itemsize
    table.require(np.array([len(text) <= limit for text in labels]), lambda _: f"the label is over {limit} bytes long")
    spans = np.zeros(len(table), SPAN)
    spans["start"], spans["end"], spans["label"] = start_s, end_s, labels
    return spans[spans["label"] != b""]


def read_times_s(table: Table, allow_reversed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The columns `start` and `end` (or else `duration`) of a table, checked for order.

    `allow_reversed` lets rows pass that end before they start, unless most do: the columns then mean something else.
    """
    start_s = table.numbers("start")
    end = table.find(*END)
    end_s = table.numbers(end) if end else start_s + table.numbers("duration")
    if not allow_reversed or np.count_nonzero(end_s < start_s) > max(1, len(table) / 2):
        table.require(end_s >= start_s, lambda row: f"end ({end_s[row]:g}) is before start ({start_s[row]:g})")
    plausible = np.maximum(abs(start_s), abs(end_s)) <= LATEST_S
    table.require(
        plausible, lambda row: f"{start_s[row]:g} to {end_s[row]:g} is beyond 24 hours; times must be seconds"
    )
    return start_s, end_s
