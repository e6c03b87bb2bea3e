"""The tables and plots of the paper's figures 5 to 7."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from scoreaudio.errors import DatasetError
from scoreaudio.harmony.corpus import Corpus, has_chords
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
    """Write `figure<number>.csv` and `.png` into `out`, from those built `folders` that have chords.

    `runs` names, for a folder, the training run that gives its CNN features. What cannot be computed from these
    datasets is left out, and named in the table's remarks.
    """
    from scoreaudio.training.figures import write_bars

    wanted, finding = _FIGURES[number]
    corpora = [Corpus(folder, (runs or {}).get(folder)) for folder in folders if has_chords(folder)]
    if not corpora:
        raise DatasetError(f"figure {number} needs chord annotations, and {', '.join(map(str, folders))} has none")
    if len({corpus.name for corpus in corpora}) < len(corpora):
        for corpus in corpora:
            corpus.name = str(corpus.folder)

    rows: list[ChordResult] = []
    remarks: list[str] = []
    for corpus in corpora:
        for train in [None, *(other for other in corpora if number == 6 and other is not corpus)]:
            kinds, left_out = usable_features(wanted, [corpus, train] if train else [corpus])
            remarks += left_out
            rows += recalls(corpus, kinds, list(VOCABULARIES.values()), train=train) if kinds else []
    remarks = list(dict.fromkeys(remarks))
    if not rows:
        raise DatasetError(f"nothing of figure {number} can be computed. {' '.join(remarks)}")
    if number == 6 and len(corpora) == 1:
        remarks.append("No cross-dataset rows, since only one dataset has chords.")
    table = ChordTable(tuple(rows), (*remarks, f"The paper's text gives no numbers. It finds that {finding}"))

    panels: dict[str, dict[str, dict[str, float]]] = {}
    for row in rows:
        series = f"{row.features}, {row.training}" if number == 6 else row.features
        panels.setdefault(f"recall on {row.dataset}", {}).setdefault(series, {})[row.vocabulary] = row.recall
    table.write_csv(out / f"figure{number}.csv")
    write_bars(out / f"figure{number}.png", panels)
    return table
