"""Chord-symbol recall on built datasets."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import mode

import numpy as np

from scoreaudio.errors import DatasetError
from scoreaudio.harmony.corpus import Corpus
from scoreaudio.harmony.features import FEATURES
from scoreaudio.harmony.folds import fold_across, folds_within
from scoreaudio.harmony.recogniser import tuned_recognisers
from scoreaudio.harmony.vocabulary import UNSCORED, Vocabulary
from scoreaudio.tables import write_table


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
    remarks: tuple[str, ...] = ()

    def write_csv(self, path: Path) -> None:
        write_table(path, [column.name for column in fields(ChordResult)], map(astuple, self.rows))

    def __str__(self) -> str:
        vocabularies = list(dict.fromkeys(row.vocabulary for row in self.rows))
        cells: dict[tuple[str, ...], list[str]] = {("dataset", "training", "tracks", "features"): vocabularies}
        for row in self.rows:
            names = (row.dataset, row.training, str(row.tracks), row.features)
            cells.setdefault(names, []).append(f"{100 * row.recall:.1f}")
        lines = [[*names, *recalls] for names, recalls in cells.items()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join(["Chord-symbol recall, in percent", *table, *self.remarks])


def usable_features(kinds: Sequence[str], corpora: Sequence[Corpus]) -> tuple[list[str], list[str]]:
    """Those of `kinds` that all the corpora can give, and remarks on the others."""
    left_out: dict[str, list[str]] = {}
    for corpus in corpora:
        for kind in kinds:
            if lack := corpus.lack(kind):
                left_out.setdefault(f"{corpus.name}, since {lack}", []).append(FEATURES[kind])
    usable = [kind for kind in kinds if not any(FEATURES[kind] in names for names in left_out.values())]
    return usable, [f"No {' or '.join(names)} features for {cause}." for cause, names in left_out.items()]


def recalls(
    corpus: Corpus,
    kinds: Sequence[str],
    vocabularies: Sequence[Vocabulary],
    split: str | None = None,
    train: Corpus | None = None,
) -> Iterator[ChordResult]:
    """Test on `corpus`, with models from a `split` of its own tracks or else from the corpus `train`."""
    if train is None:
        split, folds = folds_within(corpus, split)
        corpora, training = [corpus], f"{split} split"
    else:
        corpora, training, folds = [corpus, train], train.name, [fold_across(train, corpus)]
    tested = [i for fold in folds for i in fold.test]
    if "cnn" in kinds:
        _refuse_heard(corpus, tested)
    for kind in kinds:
        chroma = [features for source in corpora for features in source.features(kind)]
        for vocabulary in vocabularies:
            truth = [track.states(vocabulary) for source in corpora for track in source.tracks]
            scored = sum(np.count_nonzero(truth[i] != UNSCORED) for i in tested)
            if not scored:
                raise DatasetError(f"{corpus.folder}: the test tracks' annotations hold no chord with a third")
            recognisers = tuned_recognisers(kind, chroma, truth, vocabulary, folds)
            hits = sum(
                np.count_nonzero(recogniser.states(chroma[i]) == truth[i])
                for recogniser, fold in zip(recognisers, folds, strict=True)
                for i in fold.test
            )
            settings = astuple(mode(recogniser.settings for recogniser in recognisers))
            names = (corpus.name, training, FEATURES[kind], vocabulary.name)
            yield ChordResult(*names, round(float(hits / scored), 4), len(tested), float(scored / 10), *settings)


def _refuse_heard(corpus: Corpus, tested: Sequence[int]) -> None:
    for track in (corpus.tracks[i] for i in tested):
        if corpus.model.has_seen(track.path) == "recording":
            raise DatasetError(
                f"{corpus.run}: was trained on the recording of {track.shard.id}, which is tested here; "
                "train the network on other datasets, or test with --split built"
            )
