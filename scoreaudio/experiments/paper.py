"""The paper's experiments, on whichever datasets are built."""

import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from scoreaudio.errors import DatasetError
from scoreaudio.experiments.chord_figures import chord_figure
from scoreaudio.experiments.results import Panels, ResultTable, write_results
from scoreaudio.files import written_whole
from scoreaudio.harmony import ChordTable, has_chords
from scoreaudio.reader.corpus import Corpus, Folders
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.timebase import HOP_SAMPLES
from scoreaudio.training.evaluation import evaluate
from scoreaudio.training.runs import train
from scoreaudio.training.schedule import MOST_EPOCHS
from scoreaudio.training.settings import ARCHITECTURES, model_name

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
_OTHER_TEST_SETS = "The test sets differ from the paper's: these are the test splits of the folders given."

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Dataset:
    """One built dataset."""

    name: str
    folder: Path
    tracks: tuple[StoredTrack, ...]

    def has(self, split: str, hop_samples: int = HOP_SAMPLES) -> bool:
        return any(t.split == split and t.offsets and t.hop_samples == hop_samples for t in self.tracks)


@dataclass
class _Setup:
    """Trains and tests the runs of one experiment."""

    datasets: list[_Dataset]
    out: Path
    options: dict[str, Any]  # for `train`
    notes: list[str] = field(default_factory=list)

    def having(self, split: str, hop_samples: int = HOP_SAMPLES) -> list[_Dataset]:
        return [dataset for dataset in self.datasets if dataset.has(split, hop_samples)]

    def train(self, model: str, parts: Sequence[_Dataset], unseen: Iterable[StoredTrack] = (), **variant: int) -> Path:
        """Train on equal parts of some datasets, unless an earlier call has done just that."""
        label = "-".join([model, _names(parts), *(f"{key}{value}" for key, value in variant.items())])
        run = self.out / "runs" / label
        tested = [track for dataset in self.datasets for track in dataset.tracks if track.split == "test"]
        options = {**self.options, **variant, "model": model, "mix": len(parts) > 1}
        marker, budget = run / "finished.json", json.dumps({key: options[key] for key in ("minutes", "epochs")})
        if marker.exists() and marker.read_text() == budget:
            options["epochs"] = 0  # still checks that the settings and the tracks are the same
        _log.info("%s", train(_corpus(parts, [*tested, *unseen]), run, **options))
        with written_whole(marker) as partial:
            partial.write_text(budget)
        return run

    def test(self, label: str, run: Path, parts: Sequence[_Dataset], tested: Sequence[_Dataset]) -> tuple[Any, ...]:
        metrics = evaluate(run, _corpus(tested), device=self.options["device"]).overall
        return label, _names(parts), _names(tested), *astuple(metrics)

    def mix(self, wanted: Sequence[str] = _MIX, without: str = "swd") -> list[_Dataset]:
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
) -> ResultTable | ChordTable:
    """Run one of `EXPERIMENTS`, and write `<name>.csv`, `.txt`, `.png` and its runs into the folder `out`.

    `models` stand in for the paper's networks. The other options go to `train`, so the limits are for each run.
    """
    if name not in EXPERIMENTS:
        raise DatasetError(f"unknown experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    models = [model_name(model) for model in models]
    if len(models) > 1 and name != "figure4":
        raise DatasetError(f"{name} trains one kind of network; only figure4 compares several")
    corpus = Corpus.open(source)
    setup = _Setup(_datasets(corpus), Path(out), {**chosen, "minutes": minutes, "epochs": epochs, "device": device})
    if name in ("figure5", "figure6", "figure7"):
        return _chords(setup, int(name[-1]), models[0] if models else "Wide")
    for split in "train", "test":
        if not setup.having(split):
            raise DatasetError(f"{corpus.name}: {name} needs {split} tracks with features at the usual hop")
    if minutes is not None or epochs < MOST_EPOCHS:
        setup.notes.append("Training was limited; the paper trains until the validation loss stops falling.")
    if name == "ablations":
        table = _ablations(setup, models[0] if models else "Basic")
    elif name == "figure3":
        table = _training_sets(setup, models[0] if models else "Basic")
    else:
        table = _architectures(setup, models or [model for model, shape in ARCHITECTURES.items() if shape.patchwise])
    write_results(setup.out / name, table, _panels(table))
    return table


def _ablations(setup: _Setup, model: str) -> ResultTable:
    names = {dataset.name for dataset in setup.having("train") if dataset.has("test")}
    if not names:
        raise DatasetError("the ablations need a dataset that has both training and test tracks")
    names = names & {"swd"} or names
    rows = []
    for label, (hop_samples, variant, *paper) in _ABLATIONS.items():
        parts = [d for d in setup.having("train", hop_samples) if d.name.partition("@")[0] in names]
        if len(parts) == len(names):
            run = setup.train(model, parts, (), **variant)
            rows.append((*setup.test(label, run, parts, parts), *paper, "its own test set"))
        else:
            setup.notes.append(f"Left out {label}: it needs the same tracks built with --hop {hop_samples} as well.")
    setup.notes.append(
        "The test sets differ, so the figures cannot be compared: the paper's are for Basic, trained on seven whole "
        f"versions of SWD and tested on the other two, and these are for the test split of {'+'.join(sorted(names))}."
    )
    return ResultTable((*_COLUMNS, "paper_f", "paper_cosine", "paper_tested_on"), rows, setup.notes)


def _training_sets(setup: _Setup, model: str) -> ResultTable:
    mix = _mix_or_all(setup)
    sets = {dataset.name: [dataset] for dataset in setup.having("train") if dataset in mix or dataset.name != "swd"}
    if len(mix) > 1:
        sets["Mix"] = mix
    runs = {label: setup.train(model, parts) for label, parts in sets.items()}
    rows = [setup.test(label, runs[label], sets[label], [tested]) for label in sets for tested in setup.having("test")]
    return ResultTable(_COLUMNS, rows, [*setup.notes, _OTHER_TEST_SETS])


def _architectures(setup: _Setup, models: Sequence[str]) -> ResultTable:
    mix = _mix_or_all(setup)
    runs = {model: setup.train(model, mix) for model in models}
    rows = [setup.test(model, run, mix, [tested]) for model, run in runs.items() for tested in setup.having("test")]
    return ResultTable(_COLUMNS, rows, [*setup.notes, _OTHER_TEST_SETS])


def _chords(setup: _Setup, number: int, model: str) -> ChordTable:
    runs = {}
    for dataset in setup.datasets:
        if has_chords(dataset.folder) and any(t.offsets and t.hop_samples == HOP_SAMPLES for t in dataset.tracks):
            parts = setup.mix(_MIX_FOR_CHORDS_OF.get(dataset.name, _MIX), without=dataset.name)
            if parts:
                runs[dataset.folder] = setup.train(model, parts, unseen=dataset.tracks)
    return chord_figure(number, [dataset.folder for dataset in setup.datasets], setup.out, runs)


def _mix_or_all(setup: _Setup) -> list[_Dataset]:
    mix = setup.mix() or setup.having("train")
    if _names(mix) != "+".join(_MIX):
        setup.notes.append(f"The paper's Mix is {'+'.join(_MIX)}; here it is {_names(mix)}.")
    return mix


def _datasets(corpus: Corpus) -> list[_Dataset]:
    """Each folder under its dataset's name or, for pairs, its own. An unusual hop is part of the name."""
    datasets: dict[str, _Dataset] = {}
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
        datasets[name] = _Dataset(name, folder, tracks)
    return list(datasets.values())


def _corpus(parts: Sequence[_Dataset], held_out: Sequence[StoredTrack] = ()) -> Corpus:
    tracks = tuple(track for part in sorted(parts, key=lambda part: part.name) for track in part.tracks)
    return Corpus(tuple(part.folder for part in parts), tracks, tuple(held_out))


def _names(parts: Sequence[_Dataset]) -> str:
    return "+".join(sorted(part.name for part in parts))


def _panels(table: ResultTable) -> Panels:
    panels: Panels = {"F": {}, "cosine similarity": {}}
    for row in (dict(zip(table.columns, row, strict=True)) for row in table.rows):
        for series, column in zip(panels.values(), ("f", "cosine"), strict=True):
            if "paper_f" not in row:
                series.setdefault(row["run"], {})[f"tested on {row['tested_on']}"] = row[column]
                continue
            series.setdefault("this run", {})[row["run"]] = row[column]
            if row[f"paper_{column}"] is not None:
                series.setdefault("the paper, on its own test set", {})[row["run"]] = row[f"paper_{column}"]
    return panels
