"""Chord labels for a recording that has no annotations."""

from pathlib import Path

import numpy as np

from scoreaudio.annotations.harte import parse_chord
from scoreaudio.audio import Recording
from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole
from scoreaudio.harmony import features, hmm
from scoreaudio.harmony.dataset import ChordDataset
from scoreaudio.harmony.folds import held_out
from scoreaudio.harmony.recogniser import tuned_recognisers
from scoreaudio.harmony.vocabulary import VOCABULARIES, Vocabulary
from scoreaudio.records import SPAN
from scoreaudio.tables import table_text
from scoreaudio.timebase import RATE_HZ
from scoreaudio.training import load_model
from scoreaudio.training.builtin import is_builtin
from scoreaudio.tuning import estimate_tuning_cents

LABEL_SUFFIXES = (".lab", ".jams", ".csv")
_TEMPLATE_SETTINGS = hmm.Settings(compression=1.0, filter_frames=3, change_probability=1e-6)
_RARITY, _RARE = {"maj": 0.0, "min": 0.0, "7": 1.0, "dim7": 1.0}, 2.0  # the price of a quality, for each frame
_ROOT_IN_BASS = 1.0
_SILENT_BELOW_DB = -50  # from the loudest frame
_SHORTEST_SILENCE_FRAMES = 5


def label_recording(
    recording: Recording, kind: str, vocabulary: Vocabulary, train: ChordDataset | None, run: Path
) -> np.ndarray:
    """`SPAN` rows that cover the recording, with `N` where it is silent. Without `train`, chords are templates."""
    if train:
        fold = held_out(train.tracks, range(len(train.tracks)), [])
        if not fold.train:
            raise DatasetError(f"{train.folder}: has chords for one work; it takes one to train and one to validate")
        truth = [track.states(vocabulary) for track in train.tracks]
        [recogniser] = tuned_recognisers(kind, train.features(kind), truth, vocabulary, [fold])

    bass = None
    if kind == "cnn":
        model = load_model(run, target="pitch" if is_builtin(run) else None)
        activations, grid = model.recording_activations(recording), (model.settings.hop_samples, recording.sample_count)
        chroma = features.network_features(activations, *grid)
        if model.settings.target == "pitch":
            bass = features.network_features(_as_lowest(activations), *grid)
    else:
        chroma = features.signal_features(kind, recording, estimate_tuning_cents(recording))

    states = recogniser.states(chroma) if train else _by_templates(chroma, bass, vocabulary)
    states = np.where(_silent_frames(recording), -1, states)
    changes = np.flatnonzero(np.diff(states)) + 1
    edges_s = np.r_[0, (changes - 0.5) * features.CHORD_HOP_SAMPLES / RATE_HZ, recording.duration_s]
    spans = np.zeros(len(changes) + 1, SPAN)
    spans["start"], spans["end"] = edges_s[:-1], edges_s[1:]
    spans["label"] = np.array([*vocabulary.labels, "N"])[states[np.r_[0, changes]]]
    return spans


def _as_lowest(pitch: np.ndarray) -> np.ndarray:
    """The probability that each pitch is the lowest that sounds."""
    return pitch * np.cumprod(np.pad(1 - pitch[:, :-1], ((0, 0), (1, 0)), constant_values=1), axis=1)


def _by_templates(chroma: np.ndarray, bass: np.ndarray | None, vocabulary: Vocabulary) -> np.ndarray:
    """All chords are listened for, and then simplified: a seventh chord fits the template of its triad badly."""
    richest, settings = VOCABULARIES["sevenths"], _TEMPLATE_SETTINGS
    # Templates know no noise floor, which would otherwise favour chords of four notes over those of three.
    above_floor = np.maximum(chroma - np.median(chroma, axis=1, keepdims=True), 0)
    prepared = hmm.prepared(above_floor, settings.compression, settings.filter_frames)
    emissions = hmm.log_emissions(prepared, hmm.emission_weights(richest))
    emissions -= [_RARITY.get(quality, _RARE) for quality, _ in richest.chords]
    if bass is not None:
        emissions += _ROOT_IN_BASS * bass[:, [root for _, root in richest.chords]]
        emissions *= (chroma.sum(axis=1, keepdims=True) / 3).clip(0, 1)  # fewer notes than a triad say less
    simplified = np.array([vocabulary.state_of(parse_chord(label)) for label in richest.labels])
    return simplified[hmm.decode(emissions, settings.change_probability)]


def lab_text(spans: np.ndarray) -> str:
    return "".join(f"{start_s:.3f}\t{end_s:.3f}\t{label.decode()}\n" for start_s, end_s, label in spans.tolist())


def write_labels(spans: np.ndarray, path: Path, title: str) -> None:
    """In the format that the suffix names, one of `LABEL_SUFFIXES`."""
    suffix, labels = path.suffix.lower(), np.char.decode(spans["label"]).tolist()
    if suffix == ".jams":
        from scoreaudio.annotations.jams_files import to_jams

        text = to_jams(chords=spans, title=title).dumps()
    elif suffix == ".csv":
        rows = zip(spans["start"].round(3).tolist(), spans["end"].round(3).tolist(), labels, strict=True)
        text = table_text(["start", "end", "chord"], rows, ";")
    else:
        text = lab_text(spans)
    with written_whole(path) as partial:
        partial.write_bytes(text.encode())


def _silent_frames(recording: Recording) -> np.ndarray:
    hop = features.CHORD_HOP_SAMPLES
    starts = np.arange(features.chord_frames(recording.sample_count)) * hop - hop // 2
    power = np.array([recording.read(start, start + hop).var() for start in starts.tolist()])
    silent = power < power.max() * 10 ** (_SILENT_BELOW_DB / 10)
    # A short rest belongs to the chord around it.
    for first, stop in np.flatnonzero(np.diff(np.r_[False, silent, False])).reshape(-1, 2):
        silent[first:stop] = stop - first >= _SHORTEST_SILENCE_FRAMES
    return silent
