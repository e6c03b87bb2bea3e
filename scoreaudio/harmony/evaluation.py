"""Chord-symbol recall on built datasets."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import mode

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.harmony.dataset import ChordDataset
from scoreaudio.harmony.features import FEATURES
from scoreaudio.harmony.folds import fold_across, folds_within
from scoreaudio.harmony.recogniser import tuned_recognisers
from scoreaudio.harmony.vocabulary import UNSCORED, Vocabulary
from scoreaudio.reader.origins import same_recordings
from scoreaudio.tables import write_table
from scoreaudio.tables.printing import lined_up


@dataclass(frozen=True)
class ChordResult:
    dataset: str
    training: str  # a split of this dataset, or another dataset
    features: str
    vocabulary: str
    recall: float  # the share of the scored frames, of all test tracks together, that got the right chord
    tracks: int
    scored_seconds: float
    compression: float  # these three are the settings that most folds chose
    filter_frames: int
    change_probability: float


@dataclass(frozen=True)
class ChordTable:
    rows: tuple[ChordResult, ...]
    notes: tuple[str, ...] = ()

    def write_csv(self, path: Path) -> None:
        write_table(path, [column.name for column in fields(ChordResult)], map(astuple, self.rows))

    def __str__(self) -> str:
        recalls: dict[tuple[str, ...], list[str]] = {}
        for row in self.rows:
            names = (row.dataset, row.training, str(row.tracks), row.features)
            recalls.setdefault(names, []).append(f"{100 * row.recall:.1f}")
        columns = ["dataset", "training", "tracks", "features", *dict.fromkeys(row.vocabulary for row in self.rows)]
        table = lined_up(columns, [(*names, *cells) for names, cells in recalls.items()])
        return "\n".join(["Chord-symbol recall, in percent", table, *self.notes])


def usable_features(kinds: Sequence[str], datasets: Sequence[ChordDataset]) -> tuple[list[str], list[str]]:
    """Those of `kinds` that all the datasets can give, and notes on the others."""
    left_out: dict[str, list[str]] = {}
    for dataset in datasets:
        for kind in kinds:
            if lack := dataset.lack(kind):
                left_out.setdefault(f"{dataset.name}, since {lack}", []).append(FEATURES[kind])
    usable = [kind for kind in kinds if not any(FEATURES[kind] in names for names in left_out.values())]
    return usable, [f"No {' or '.join(names)} features for {cause}." for cause, names in left_out.items()]


def recalls(
    dataset: ChordDataset,
    kinds: Sequence[str],
    vocabularies: Sequence[Vocabulary],
    split: str | None = None,
    train: ChordDataset | None = None,
) -> Iterator[ChordResult]:
    """Test on `dataset`, with models from a `split` of its own tracks or else from the dataset `train`."""
    if train is None:
        split, folds = folds_within(dataset, split)
        datasets, training = [dataset], f"{split} split"
    else:
        datasets, training, folds = [dataset, train], train.name, [fold_across(train, dataset)]
    tested = [i for fold in folds for i in fold.test]
    if "cnn" in kinds:
        _refuse_heard(dataset, tested)
    for kind in kinds:
        chroma = [features for source in datasets for features in source.features(kind)]
        for vocabulary in vocabularies:
            truth = [track.states(vocabulary) for source in datasets for track in source.tracks]
            scored = sum(np.count_nonzero(truth[i] != UNSCORED) for i in tested)
            if not scored:
                raise DatasetError(f"{dataset.folder}: the test tracks' annotations hold no chord with a third")
            recognisers = tuned_recognisers(kind, chroma, truth, vocabulary, folds)
            hits = sum(
                np.count_nonzero(recogniser.states(chroma[i]) == truth[i])
                for recogniser, fold in zip(recognisers, folds, strict=True)
                for i in fold.test
            )
            settings = astuple(mode(recogniser.settings for recogniser in recognisers))
            names = (dataset.name, training, FEATURES[kind], vocabulary.name)
            yield ChordResult(*names, round(float(hits / scored), 4), len(tested), float(scored / 10), *settings)


def _refuse_heard(dataset: ChordDataset, tested: Sequence[int]) -> None:
    if heard := same_recordings([dataset.tracks[i].origin for i in tested], dataset.model.trained_on):
        track = dataset.tracks[tested[min(heard)[0]]]
        raise DatasetError(
            f"{dataset.run}: was trained on the recording of {track.shard.id}, which is tested here; "
            "train the network on other datasets, or test with --split built"
        )
