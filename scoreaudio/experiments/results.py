"""An experiment's files: its table as CSV, the same as printed with its notes, and a bar chart."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scoreaudio.files import written_whole
from scoreaudio.harmony import ChordTable
from scoreaudio.tables import write_table
from scoreaudio.tables.printing import lined_up
from scoreaudio.training.figures import saved_figure

Panels = dict[str, dict[str, dict[str, float]]]  # by measure, series and group
_CAPTION_COLUMNS = 150


@dataclass(frozen=True)
class ResultTable:
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    notes: list[str]  # where this differs from the paper's experiment

    def write_csv(self, path: Path) -> None:
        write_table(path, self.columns, self.rows)

    def __str__(self) -> str:
        return "\n".join([lined_up(self.columns, self.rows), *self.notes])


def write_results(stem: Path, table: ResultTable | ChordTable, panels: Panels) -> None:
    table.write_csv(stem.with_suffix(".csv"))
    with written_whole(stem.with_suffix(".txt")) as partial:
        partial.write_text(f"{table}\n", encoding="utf-8")
    _write_bar_chart(stem.with_suffix(".png"), panels, table.notes)


def _write_bar_chart(path: Path, panels: Panels, notes: Sequence[str]) -> None:
    caption = [line for note in notes for line in textwrap.wrap(note, _CAPTION_COLUMNS)]
    with saved_figure(path, 10, 3.2 * len(panels) + 0.15 * len(caption)) as figure:
        figure.supxlabel("\n".join(caption), x=0.01, ha="left", fontsize=8, parse_math=False)
        for row, (measure, series) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(len(panels), 1, row)
            groups = list(dict.fromkeys(group for values in series.values() for group in values))
            width = 0.8 / len(series)
            for i, (name, values) in enumerate(series.items()):
                places = [groups.index(group) - 0.4 + (i + 0.5) * width for group in values]
                axes.bar_label(axes.bar(places, list(values.values()), width, label=name), fmt="%.3f", fontsize=7)
            axes.set_xticks(range(len(groups)), groups, parse_math=False)
            axes.set(ylabel=measure, ylim=(0, 1.08))
            for text in axes.legend(loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
                text.set_parse_math(False)
