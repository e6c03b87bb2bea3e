"""The tables and plots of the paper's figures 5 to 7."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from scoreaudio.errors import DatasetError
from scoreaudio.experiments.results import Panels, write_results
from scoreaudio.harmony.dataset import ChordDataset, has_chords
from scoreaudio.harmony.evaluation import ChordResult, ChordTable, recalls, usable_features
from scoreaudio.harmony.vocabulary import VOCABULARIES

# Each figure's features, and what the paper's text says of it. The text gives no numbers.
_FIGURES = {
    5: (
        ("cqt", "stft", "iir", "cnn", "score"),
        "CNN beats CQT, STFT and IIR on SWD and BSD, and almost reaches Score.",
    ),
    6: (("cqt", "cnn"), "training on the other dataset clearly harms CQT on SWD, and hardly harms CNN."),
    7: (("cnn", "score", "chord"), "Chord lies far above Score and CNN on SWD and BSD."),
}


def chord_figure(
    number: int, folders: Sequence[Path], out: Path, runs: Mapping[Path, Path] | None = None
) -> ChordTable:
    """Write `figure<number>.csv`, `.txt` and `.png` into `out`, from those built `folders` that have chords.

    `runs` names, for a folder, the training run that gives its CNN features. What cannot be computed from these
    datasets is left out, and named in the table's notes.
    """
    wanted, finding = _FIGURES[number]
    datasets = [ChordDataset(folder, (runs or {}).get(folder)) for folder in folders if has_chords(folder)]
    if not datasets:
        raise DatasetError(f"figure {number} needs chord annotations, and {', '.join(map(str, folders))} has none")
    if len({dataset.name for dataset in datasets}) < len(datasets):
        for dataset in datasets:
            dataset.name = str(dataset.folder)

    rows: list[ChordResult] = []
    notes: list[str] = []
    for dataset in datasets:
        for train in [None, *(other for other in datasets if number == 6 and other is not dataset)]:
            kinds, left_out = usable_features(wanted, [dataset, train] if train else [dataset])
            notes += left_out
            rows += recalls(dataset, kinds, list(VOCABULARIES.values()), train=train) if kinds else []
    notes = list(dict.fromkeys(notes))
    if not rows:
        raise DatasetError(f"nothing of figure {number} can be computed. {' '.join(notes)}")
    if number == 6 and len(datasets) == 1:
        notes.append("No cross-dataset rows, since only one dataset has chords.")
    notes.append(f"The paper's text gives no numbers. It finds that {finding}")
    notes.append(
        "The test sets differ: the paper tests on all of SWD and of its own BSD, and this on the tracks given."
    )
    table = ChordTable(tuple(rows), tuple(notes))

    panels: Panels = {}
    for row in rows:
        series = f"{row.features}, {row.training}" if number == 6 else row.features
        panels.setdefault(f"recall on {row.dataset}", {}).setdefault(series, {})[row.vocabulary] = row.recall
    write_results(out / f"figure{number}", table, panels)
    return table
