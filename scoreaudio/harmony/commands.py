"""`scoreaudio chords`: labels for a recording, or the table of recalls for a built dataset."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from scoreaudio.audio import open_recording
from scoreaudio.errors import ScoreAudioError, check_suffix
from scoreaudio.harmony.dataset import ChordDataset
from scoreaudio.harmony.evaluation import ChordTable, recalls, usable_features
from scoreaudio.harmony.features import FEATURES, SIGNAL_FEATURES
from scoreaudio.harmony.folds import FOLD_SCHEMES
from scoreaudio.harmony.labelling import LABEL_SUFFIXES, label_recording, write_labels
from scoreaudio.harmony.vocabulary import VOCABULARIES
from scoreaudio.manifest import MANIFEST_NAME
from scoreaudio.training.builtin import BUILTIN

Names = str | Sequence[str] | None


def chords(
    source: Path | str,
    out: Path | str | None = None,
    *,
    vocabulary: Names = None,
    features: Names = None,
    train: Path | str | None = None,
    run: Path | str | None = None,
    split: str | None = None,
    audio: Path | str | None = None,
) -> np.ndarray | ChordTable:
    """Label a recording (giving `SPAN` rows), or measure chord-symbol recall on a built dataset (a `ChordTable`).

    `train` is a built dataset to learn the chords from, `run` gives the CNN features (by default "builtin"), and
    `audio` is searched for recordings that have moved. `vocabulary` and `features` take one name or several.
    A recording gets MajMin and CNN by default, and a dataset gets all that it can give.
    """
    source = Path(source)
    out_path, audio_folder = (None if path is None else Path(path) for path in (out, audio))
    run_path = Path(run or BUILTIN)
    vocabularies = [VOCABULARIES[name] for name in _chosen("vocabulary", vocabulary, VOCABULARIES)]
    kinds = _chosen("features", features, FEATURES)
    splits = _chosen("split", split, FOLD_SCHEMES)
    if len(splits) > 1:
        raise ScoreAudioError(f"one split is tested at a time; choose {' or '.join(splits)}")
    if split and (train or not source.is_dir()):
        raise ScoreAudioError("a split divides a dataset that is tested against itself; leave it out here")
    check_suffix(out, [".csv"] if source.is_dir() else LABEL_SUFFIXES)
    if out_path and out_path.name == MANIFEST_NAME and out_path.exists():
        raise ScoreAudioError(f"{out_path}: is a dataset's manifest; choose another name")
    training = None if train is None else ChordDataset(Path(train), run_path, audio_folder)

    if source.is_dir():
        dataset, notes = ChordDataset(source, run_path, audio_folder), list[str]()
        if not kinds:
            kinds, notes = usable_features(list(FEATURES), [dataset, training] if training else [dataset])
        rows = recalls(dataset, kinds, vocabularies or list(VOCABULARIES.values()), next(iter(splits), None), training)
        table = ChordTable(tuple(rows), tuple(notes))
        if out_path:
            table.write_csv(out_path)
        return table

    kind = kinds[0] if kinds else "cnn"
    if len(vocabularies) > 1 or len(kinds) > 1 or kind not in ("cnn", *SIGNAL_FEATURES):
        raise ScoreAudioError(
            f"{source}: a recording takes one vocabulary, and one of cnn, {', '.join(SIGNAL_FEATURES)}"
        )
    with open_recording(source) as recording:
        spans = label_recording(recording, kind, (vocabularies or [VOCABULARIES["majmin"]])[0], training, run_path)
    if out_path:
        write_labels(spans, out_path, source.stem)
    return spans


def _chosen(what: str, given: Names, known: Collection[str]) -> list[str]:
    """Names in any letter case, as a list or with commas between them."""
    names = ",".join([given] if isinstance(given, str) else given or ()).lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in known]:
        raise ScoreAudioError(f"unknown {what} {unknown[0]!r}; choose from {', '.join(known)}")
    return list(dict.fromkeys(names))
