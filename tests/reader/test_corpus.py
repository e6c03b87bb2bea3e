import numpy as np
import pytest
import soundfile
import soxr
from tiny_datasets import three_splits, track, write_dataset

from scoreaudio import build
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.errors import DatasetError
from scoreaudio.reader import Corpus, Windows


def ids(source, **options):
    return [track.id for track in Windows(source, **options).tracks]


def test_another_copy_of_a_test_recording_in_another_dataset_is_left_out(tmp_path, caplog):
    written = track("piece", seconds=20).alignment.notes[::2]
    performances = [with_rubato(written, seed) for seed in (1, 2)]
    for name, notes in zip(("first", "second"), performances, strict=True):
        write_notes(notes, tmp_path / f"{name}.csv")
        soundfile.write(tmp_path / f"{name}.wav", synthesize(notes), 22050)
    later = np.r_[np.zeros(7000), 0.4 * synthesize(performances[0])]
    soundfile.write(tmp_path / "copy.mp3", soxr.resample(later, 22050, 44100), 44100)
    tables = {
        "a": "first.csv,first.wav,test,Pièce 1",
        "b": "first.csv,copy.mp3,train,x\nsecond.csv,second.wav,train,piece1",
    }
    for name, rows in tables.items():
        (tmp_path / f"{name}.csv").write_text(f"notes,audio,split,work\n{rows}\n")
        assert not build(tmp_path / f"{name}.csv", out=tmp_path / name, jobs=1, check=False).failed

    assert ids(tmp_path / "b") == ["copy", "second"]
    assert ids([tmp_path / "a", tmp_path / "b"]) == ["second"]
    assert "the same recording as a held-out track: copy" in caplog.text
    assert "Works in both training and test data: piece1" in caplog.text


def test_a_recording_serves_only_its_most_held_out_split(tmp_path):
    same = {"checksums": {"audio": ["1f"]}}
    tracks = [track("a"), track("v", "validation"), track("unused", "unused"), track("t", "test", **same)]
    out = write_dataset(tmp_path, [*tracks, track("a2", **same), track("v2", "validation", **same)])
    assert [ids(out, split=split) for split in ("train", "validation", "test")] == [["a"], ["v"], ["t"]]


def test_a_piano_reduction_trains_pitch_classes_only(tmp_path):
    out = write_dataset(tmp_path, [track("full"), track("reduced", targets=("pitch_class",))])
    assert (ids(out), ids(out, target="pitch")) == (["full", "reduced"], ["full"])


def test_a_folder_given_twice_counts_once(tmp_path):
    out = three_splits(tmp_path / "out")
    assert len(Corpus.open([out, out / ".." / "out"]).tracks) == 4


def test_a_split_edited_in_the_manifest_alone_is_refused(tmp_path):
    manifest = three_splits(tmp_path / "out") / "manifest.csv"
    manifest.write_text(manifest.read_text().replace("train", "test", 1))
    with pytest.raises(DatasetError, match="puts outa in 'test', but its shard is in 'train'"):
        Corpus.open(manifest.parent)


@pytest.mark.parametrize(
    ("tracks", "features", "cause"),
    [
        ([track("t", "test")], True, "no track is in the split 'train' .splits with tracks: test"),
        ([track("a")], False, "built with --no-features: a"),
        ([track("a", masked=[(-1, 9)])], True, "too few valid frames"),
        ([track("a"), track("b", hop_samples=512)], True, "different hops"),
    ],
)
def test_datasets_that_cannot_train_say_why(tmp_path, tracks, features, cause):
    with pytest.raises(DatasetError, match=cause):
        Windows(write_dataset(tmp_path, tracks, features))


def test_a_cut_off_shard_is_named(tmp_path):
    shard = write_dataset(tmp_path, [track("a")]) / "a.h5"
    shard.write_bytes(shard.read_bytes()[:50_000])
    with pytest.raises(DatasetError, match=r"a\.h5: damaged"):
        Windows(tmp_path)
