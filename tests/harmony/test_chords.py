from dataclasses import replace

import jams
import mir_eval
import numpy as np
import pytest
import soundfile
from chorded_corpus import RATE_HZ, add_track, dataset, notes_of, random_chords, spans_of
from click.testing import CliRunner
from doc_examples import python_blocks
from PIL import Image

from scoreaudio import chords
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.experiments.chord_figures import chord_figure
from scoreaudio.harmony import has_chords
from scoreaudio.harmony.dataset import ChordDataset
from scoreaudio.harmony.folds import fold_across, folds_within
from scoreaudio.manifest import read_manifest, write_manifest
from scoreaudio.tables import read_table
from scoreaudio.tables.spans import read_spans

CADENCE = ["N", "C:maj", "A:min", "D:min", "G:maj", "C:maj"]


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("heard"), audio=True, dataset="one")


def recording(path, labels):
    spans = spans_of(labels)
    soundfile.write(path, synthesize(notes_of(spans), spans["end"][-1]), RATE_HZ)
    return path


def test_a_recording_is_labelled_with_no_options(tmp_path):
    result = CliRunner().invoke(main, ["chords", str(recording(tmp_path / "a.flac", CADENCE))])
    starts, _, labels = zip(*(line.split("\t") for line in result.stdout.splitlines()), strict=True)
    assert list(labels) == CADENCE
    assert np.array(starts, float) == pytest.approx(1.5 * np.arange(6), abs=0.16)


@pytest.mark.parametrize("features", ["cnn", "cqt"])
def test_chords_beyond_the_vocabulary_are_simplified_as_annotations_are(tmp_path, features):
    spans = chords(recording(tmp_path / "a.flac", ["C:maj", "B:dim", "G:7", "F#:hdim7"]), features=features)
    assert np.char.decode(spans["label"]).tolist() == ["C:maj", "B:min", "G:maj", "F#:min"]


def test_label_files_open_in_mir_eval_in_jams_and_in_a_build(tmp_path):
    labels = ["C:maj", "B:dim7", "G:7", "Eb:aug"]
    expected = ["C:maj", "D:dim7", "G:7", "Eb:aug"]
    audio = recording(tmp_path / "a.wav", labels)
    for name in ("a.lab", "a.JAMS", "a.csv"):
        chords(audio, tmp_path / name, vocabulary="Sevenths")
    intervals, found = mir_eval.io.load_labeled_intervals(str(tmp_path / "a.lab"))
    assert (found, intervals[-1, 1]) == (expected, 6)
    document = jams.load(str(tmp_path / "a.JAMS"), validate=True, fmt="jams")
    assert [row.value for row in document.annotations["chord", 0].data] == expected
    assert np.char.decode(read_spans(tmp_path / "a.csv")["label"]).tolist() == expected


def test_training_teaches_the_datasets_way_of_naming_chords(tmp_path):
    rows = []
    for seed, work in enumerate("ab"):
        played = random_chords(seed)
        named = played.copy()
        named["label"] = [label[:-3] + (b"maj" if label.endswith(b"min") else b"min") for label in played["label"]]
        rows.append(add_track(tmp_path, work, "x", named, played, audio=True))
    write_manifest(tmp_path, rows)
    spans = chords(recording(tmp_path / "new.wav", ["C:maj", "F#:min"]), train=tmp_path)
    assert spans["label"].tolist() == [b"C:min", b"F#:maj"]


def test_every_kind_of_feature_recognises_block_chords(heard, tmp_path):
    table = chords(heard, tmp_path / "table.csv", vocabulary="majmin")
    assert [row.features for row in table.rows] == ["CNN", "CQT", "STFT", "IIR", "Score", "Chord"]
    assert all(row.recall > 0.9 and row.training == "song split" and row.tracks == 3 for row in table.rows)
    assert read_table(tmp_path / "table.csv").numbers("recall").tolist() == [row.recall for row in table.rows]


@pytest.mark.parametrize(
    ("vocabulary", "compare"),
    [("majmin", mir_eval.chord.majmin), ("triads", mir_eval.chord.triads), ("sevenths", mir_eval.chord.tetrads)],
)
def test_recall_equals_mir_evals(tmp_path, vocabulary, compare):
    """The test track plays other chords than its annotation names. They are recognised, and so count as errors."""
    played = spans_of(["C:maj", "A:min", "D:min", "G:maj", "E:min", "F:maj"], 3)
    annotated = spans_of(["C:maj", "C:maj", "A:min", "X", "D:min", "G:maj/3", "G:min", "E:min", "F:maj"], 2)
    rows = [add_track(tmp_path, split, "x", random_chords(0, 40), split=split) for split in ("train", "validation")]
    write_manifest(tmp_path, [*rows, add_track(tmp_path, "test", "x", annotated, played, split="test")])
    [row] = chords(tmp_path, features="score", vocabulary=vocabulary, split="built").rows

    sides = [(np.c_[s["start"], s["end"]], np.char.decode(s["label"]).tolist()) for s in (annotated, played)]
    intervals, reference, estimate = mir_eval.util.merge_labeled_intervals(*sides[0], *sides[1])
    expected = mir_eval.chord.weighted_accuracy(compare(reference, estimate), np.diff(intervals)[:, 0])
    assert 0.5 < expected < 0.8 and row.recall == pytest.approx(expected, abs=0.02)
    assert row.scored_seconds == 16


def test_the_neither_split_tests_each_track_once_on_unseen_works_and_performances(tmp_path):
    corpus = ChordDataset(dataset(tmp_path, "abcdefg", "wxyz"))
    split, folds = folds_within(corpus, None)
    assert split == "neither" and sorted(i for fold in folds for i in fold.test) == list(range(28))
    for fold in folds:
        assert fold.train and fold.validation and not set(fold.train) & set(fold.validation)
        for name in ("work", "version"):
            values = [getattr(track.shard, name) for track in corpus.tracks]
            assert not {values[i] for i in fold.test} & {values[i] for i in fold.train + fold.validation}


def test_a_copy_of_a_test_recording_under_another_name_does_not_train(tmp_path):
    rows = [add_track(tmp_path, work, "x", random_chords(0, 20), audio=True) for work in "ab"]
    write_manifest(tmp_path, rows + [add_track(tmp_path, work, "x", random_chords(1)) for work in "cdef"])
    for fold in folds_within(ChordDataset(tmp_path), None)[1]:
        assert not ({0, 1} & set(fold.test) and {0, 1} & {*fold.train, *fold.validation})


def test_a_work_in_both_datasets_is_only_tested(tmp_path):
    test, train = ChordDataset(dataset(tmp_path / "1", "ae")), ChordDataset(dataset(tmp_path / "2", "Écd"))
    fold, tracks = fold_across(train, test), test.tracks + train.tracks
    assert sorted(tracks[i].shard.work for i in fold.train + fold.validation) == ["c", "d"]
    with pytest.raises(DatasetError, match="fewer than two works"):
        fold_across(test, test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "cqt"}, "no CQT features, since 3 of the 3 tracks have no audio"),
        ({"features": "cnn"}, "no CNN features, since 3 of the 3 tracks have no audio"),
        ({"features": "score,mfcc"}, "unknown features 'mfcc'"),
        ({"split": "song,built"}, "one split is tested at a time"),
        ({"split": "neither"}, "each in two performances"),
        ({"split": "built"}, "no track with chords is in the validation split"),
        ({"out": "table.lab"}, r"must end in \.csv"),
    ],
)
def test_what_cannot_be_done_is_named(tmp_path, options, message):
    with pytest.raises(ScoreAudioError, match=message):
        chords(dataset(tmp_path), **options)


def test_a_bad_label_is_named_with_its_shard_and_time(tmp_path):
    write_manifest(tmp_path, [add_track(tmp_path, "a", "x", spans_of(["C:maj", "Am"]), spans_of(["C:maj"]))])
    with pytest.raises(DatasetError, match=r"a_x\.h5: the chord at 1\.50 s: 'Am' is not a chord"):
        chords(tmp_path)


def test_figures_hold_what_can_be_computed_and_name_the_rest(heard, tmp_path):
    other, plain = dataset(tmp_path / "two", "def", audio=True), dataset(tmp_path / "plain")
    write_manifest(plain, [replace(row, status="failed") for row in read_manifest(plain)])
    assert has_chords(other) and not has_chords(plain)

    table = chord_figure(6, [heard, other, plain], tmp_path)
    expected = [("one", "song split"), ("one", "two"), ("two", "song split"), ("two", "one")]
    assert [(row.dataset, row.training) for row in table.rows[::3]] == expected
    assert "No CNN features for one, since no training run was named." in str(table)
    assert "The test sets differ" in (tmp_path / "figure6.txt").read_text()
    assert len(read_table(tmp_path / "figure6.csv")) == 12 and Image.open(tmp_path / "figure6.png").width > 500
    with pytest.raises(DatasetError, match="needs chord annotations"):
        chord_figure(5, [plain], tmp_path)


def test_cnn_features_label_a_recording_but_never_test_one_that_the_network_has_heard(heard, tmp_path):
    pytest.importorskip("torch")
    from scoreaudio.reader import StoredTrack
    from scoreaudio.training import Settings
    from scoreaudio.training.model import Model
    from scoreaudio.training.networks import make_network

    settings = Settings()
    Model(settings, make_network(settings), (StoredTrack.open(heard / "b_x.h5").origin,)).save(tmp_path)
    with pytest.raises(DatasetError, match="trained on the recording of b_x"):
        chords(heard, features="cnn", run=tmp_path)
    assert chords(recording(tmp_path / "a.wav", ["C:maj"]), run=tmp_path)["end"][-1] == 1.5


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recording(tmp_path / "song.flac", CADENCE)
    dataset(tmp_path / "out", versions="xy")
    for block in python_blocks("chords"):
        exec(block, {})
    assert "A:min" in (printed := capsys.readouterr().out) and "neither split" in printed


def test_the_table_does_not_replace_a_manifest(tmp_path):
    with pytest.raises(ScoreAudioError, match="is a dataset's manifest"):
        chords(dataset(tmp_path), tmp_path / "manifest.csv")
    assert len(read_manifest(tmp_path)) == 3
