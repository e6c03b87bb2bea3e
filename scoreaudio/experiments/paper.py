"""The paper's experiments, on whichever datasets are built."""

import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoreaudio.errors import DatasetError
from scoreaudio.reader.corpus import Corpus, Folders
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.tables import write_table
from scoreaudio.timebase import HOP_SAMPLES
from scoreaudio.training.evaluation import evaluate, text_table
from scoreaudio.training.figures import write_bars
from scoreaudio.training.runs import train
from scoreaudio.training.schedule import MOST_EPOCHS
from scoreaudio.training.settings import ARCHITECTURES, model_name

if TYPE_CHECKING:
    from scoreaudio.harmony import ChordTable

EXPERIMENTS = ("ablations", "figure3", "figure4", "figure5", "figure6", "figure7")
SLOW_HOP_SAMPLES = 2176  # 10.1 frames a second

# Section 4: each variant's hop and settings, with the F and the cosine similarity that the text gives.
_ABLATIONS: dict[str, tuple[int, dict[str, int], float, float | None]] = {
    "baseline": (HOP_SAMPLES, {}, 0.832, 0.836),
    "rate 10.1 Hz": (SLOW_HOP_SAMPLES, {}, 0.820, 0.833),
    "context 51": (HOP_SAMPLES, {"context": 51}, 0.827, None),
    "context 25": (HOP_SAMPLES, {"context": 25}, 0.823, None),
    "prefilter 9": (HOP_SAMPLES, {"prefilter": 9}, 0.835, None),
    "prefilter 5": (HOP_SAMPLES, {"prefilter": 5}, 0.824, None),
}
_MIX = ("bsd", "mun", "war")
_MIX_FOR_CHORDS_OF = {"bsd": ("mun", "smd", "war")}
_COLUMNS = ("run", "trained_on", "tested_on", "frames", "precision", "recall", "f", "cosine", "ap")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultTable:
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    notes: list[str]  # where this differs from the paper's experiment

    def __str__(self) -> str:
        return "\n".join([text_table(self.columns, self.rows), *self.notes])


@dataclass(frozen=True, eq=False)
class _Built:
    """One built dataset."""

    name: str
    folder: Path
    tracks: tuple[StoredTrack, ...]

    def has(self, split: str, hop_samples: int = HOP_SAMPLES) -> bool:
        return any(t.split == split and t.offsets and t.hop_samples == hop_samples for t in self.tracks)


@dataclass
class _Lab:
    """Trains and tests the runs of one experiment."""

    datasets: list[_Built]
    out: Path
    options: dict[str, Any]  # for `train`
    notes: list[str] = field(default_factory=list)

    def having(self, split: str, hop_samples: int = HOP_SAMPLES) -> list[_Built]:
        return [dataset for dataset in self.datasets if dataset.has(split, hop_samples)]

    def train(self, model: str, parts: Sequence[_Built], unseen: Iterable[StoredTrack] = (), **variant: int) -> Path:
        """Train on equal parts of some datasets, unless an earlier call has done just that."""
        label = "-".join([model, _names(parts), *(f"{key}{value}" for key, value in variant.items())])
        run = self.out / "runs" / label
        tested = [track for dataset in self.datasets for track in dataset.tracks if track.split == "test"]
        options = {**self.options, **variant, "model": model, "mix": len(parts) > 1}
        marker, budget = run / "finished.json", json.dumps({key: options[key] for key in ("minutes", "epochs")})
        if marker.exists() and marker.read_text() == budget:
            options["epochs"] = 0  # still checks that the settings and the tracks are the same
        _log.info("%s", train(_corpus(parts, [*tested, *unseen]), run, **options))
        marker.write_text(budget)
        return run

    def test(self, label: str, run: Path, parts: Sequence[_Built], tested: Sequence[_Built]) -> tuple[Any, ...]:
        measures = evaluate(run, _corpus(tested), device=self.options["device"]).overall
        return label, _names(parts), _names(tested), *astuple(measures)

    def mix(self, wanted: Sequence[str] = _MIX, without: str = "swd") -> list[_Built]:
        """The datasets of the paper's Mix that can be trained on or, if there are none, all others that can."""
        others = [dataset for dataset in self.having("train") if dataset.name != without]
        return [dataset for dataset in others if dataset.name in wanted] or others


def experiment(
    name: str,
    source: Corpus | Folders,
    out: Path | str,
    *,
    models: Sequence[str] = (),
    minutes: float | None = None,
    epochs: int = MOST_EPOCHS,
    device: str = "auto",
    **chosen: Any,
) -> "ResultTable | ChordTable":
    """Run one of `EXPERIMENTS`, and write `<name>.csv`, `<name>.png` and its runs into the folder `out`.

    `models` stand in for the paper's networks. The other options go to `train`, so the limits are for each run.
    """
    if name not in EXPERIMENTS:
        raise DatasetError(f"unknown experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    models = [model_name(model) for model in models]
    if len(models) > 1 and name != "figure4":
        raise DatasetError(f"{name} trains one kind of network; only figure4 compares several")
    corpus = Corpus.open(source)
    lab = _Lab(_datasets(corpus), Path(out), {**chosen, "minutes": minutes, "epochs": epochs, "device": device})
    if name in ("figure5", "figure6", "figure7"):
        return _chords(lab, int(name[-1]), models[0] if models else "Wide")
    for split in "train", "test":
        if not lab.having(split):
            raise DatasetError(f"{corpus.name}: {name} needs {split} tracks with features at the usual hop")
    if minutes is not None or epochs < MOST_EPOCHS:
        lab.notes.append("Training was limited; the paper trains until the validation loss stops falling.")
    if name == "ablations":
        table = _ablations(lab, models[0] if models else "Basic")
    elif name == "figure3":
        table = _training_sets(lab, models[0] if models else "Basic")
    else:
        table = _architectures(lab, models or [model for model, shape in ARCHITECTURES.items() if shape.patchwise])
    _write(table, lab.out / name)
    return table


def _ablations(lab: _Lab, model: str) -> ResultTable:
    names = {dataset.name for dataset in lab.having("train") if dataset.has("test")}
    if not names:
        raise DatasetError("the ablations need a dataset that has both training and test tracks")
    names = names & {"swd"} or names
    rows = []
    for label, (hop_samples, variant, *paper) in _ABLATIONS.items():
        parts = [d for d in lab.having("train", hop_samples) if d.name.partition("@")[0] in names]
        if len(parts) == len(names):
            rows.append((*lab.test(label, lab.train(model, parts, (), **variant), parts, parts), *paper))
        else:
            lab.notes.append(f"Left out {label}: it needs the same tracks built with --hop {hop_samples} as well.")
    lab.notes.append("The paper's figures are for Basic on all of SWD, trained on seven versions and tested on two.")
    return ResultTable((*_COLUMNS, "paper_f", "paper_cosine"), rows, lab.notes)


def _training_sets(lab: _Lab, model: str) -> ResultTable:
    mix = _mix_or_all(lab)
    sets = {dataset.name: [dataset] for dataset in lab.having("train") if dataset in mix or dataset.name != "swd"}
    if len(mix) > 1:
        sets["Mix"] = mix
    runs = {label: lab.train(model, parts) for label, parts in sets.items()}
    rows = [lab.test(label, runs[label], sets[label], [tested]) for label in sets for tested in lab.having("test")]
    return ResultTable(_COLUMNS, rows, lab.notes)


def _architectures(lab: _Lab, models: Sequence[str]) -> ResultTable:
    mix = _mix_or_all(lab)
    runs = {model: lab.train(model, mix) for model in models}
    rows = [lab.test(model, run, mix, [tested]) for model, run in runs.items() for tested in lab.having("test")]
    return ResultTable(_COLUMNS, rows, lab.notes)


def _chords(lab: _Lab, number: int, model: str) -> "ChordTable":
    from scoreaudio.experiments.chord_figures import chord_figure
    from scoreaudio.harmony import has_chords

    runs = {}
    for dataset in lab.datasets:
        if has_chords(dataset.folder) and any(t.offsets and t.hop_samples == HOP_SAMPLES for t in dataset.tracks):
            parts = lab.mix(_MIX_FOR_CHORDS_OF.get(dataset.name, _MIX), without=dataset.name)
            if parts:
                runs[dataset.folder] = lab.train(model, parts, unseen=dataset.tracks)
    return chord_figure(number, [dataset.folder for dataset in lab.datasets], lab.out, runs)


def _mix_or_all(lab: _Lab) -> list[_Built]:
    mix = lab.mix() or lab.having("train")
    if _names(mix) != "+".join(_MIX):
        lab.notes.append(f"The paper's Mix is {'+'.join(_MIX)}; here it is {_names(mix)}.")
    return mix


def _datasets(corpus: Corpus) -> list[_Built]:
    """Each folder under its dataset's name or, for pairs, its own. An unusual hop is part of the name."""
    datasets: dict[str, _Built] = {}
    for folder in corpus.folders:
        tracks = tuple(track for track in corpus.tracks if track.path.parent == folder.absolute())
        if not tracks:
            raise DatasetError(f"{folder}: has no finished track")
        name = Path(tracks[0].dataset).name or folder.resolve().name
        if tracks[0].hop_samples != HOP_SAMPLES:
            ids = {track.id for track in tracks}
            twin = (t for t in corpus.tracks if t.id in ids and t.hop_samples == HOP_SAMPLES and not t.dataset)
            name = next((t.path.parent.resolve().name for t in twin), name) + f"@{tracks[0].hop_samples}"
        if name in datasets:
            raise DatasetError(f"{datasets[name].folder} and {folder} are both called {name}; give one of them")
        datasets[name] = _Built(name, folder, tracks)
    return list(datasets.values())


def _corpus(parts: Sequence[_Built], held_out: Sequence[StoredTrack] = ()) -> Corpus:
    tracks = tuple(track for part in sorted(parts, key=lambda part: part.name) for track in part.tracks)
    return Corpus(tuple(part.folder for part in parts), tracks, tuple(held_out))


def _names(parts: Sequence[_Built]) -> str:
    return "+".join(sorted(part.name for part in parts))


def _write(table: ResultTable, stem: Path) -> None:
    write_table(stem.with_suffix(".csv"), table.columns, table.rows)
    panels: dict[str, dict[str, dict[str, float]]] = {"F": {}, "cosine similarity": {}}
    for row in (dict(zip(table.columns, row, strict=True)) for row in table.rows):
        for series, column in zip(panels.values(), ("f", "cosine"), strict=True):
            if "paper_f" not in row:
                series.setdefault(row["run"], {})[f"tested on {row['tested_on']}"] = row[column]
                continue
            series.setdefault("this run", {})[row["run"]] = row[column]
            if row[f"paper_{column}"] is not None:
                series.setdefault("the paper, on SWD", {})[row["run"]] = row[f"paper_{column}"]
    write_bars(stem.with_suffix(".png"), panels)
