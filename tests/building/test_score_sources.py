"""Scores that are not one file."""

import numpy as np
import pretty_midi
import pytest
from small_corpus import make_pair, write_pairs

import scoreaudio
from scoreaudio.errors import ScoreAudioError
from scoreaudio.shard import read_shard
from scoreaudio.track import Track


def notes_of(out, track_id):
    return read_shard(out / f"{track_id}.h5").alignment.notes


def test_a_work_may_come_as_several_files_and_stays_in_one_split(tmp_path):
    played = {name: make_pair(tmp_path, name, seed, seconds=12) for seed, name in enumerate("abcd")}
    scores = {"a": "a.mid", "b": "a.mid | b.mid", "c": "c.mid", "d": "d.mid"}
    pairs = write_pairs(tmp_path / "pairs.csv", [{"score": cell, "audio": f"{id}.wav"} for id, cell in scores.items()])
    a, b, c, d = scoreaudio.build(pairs, out=tmp_path / "out", jobs=1).rows

    assert (a.work, a.split) == (b.work, b.split)
    assert {b.split, c.split, d.split} == {"train", "validation", "test"}
    labels = notes_of(tmp_path / "out", "b")
    assert sorted(labels["pitch"]) == sorted(played["b"]["pitch"])
    assert set(labels["measure"]) == set(range(1, 7))

    (tmp_path / "b.mid").unlink()
    (failed,) = scoreaudio.build(pairs, out=tmp_path / "out", jobs=1).failed
    assert "b.mid: No such file" in failed.message


def test_a_librarys_object_is_built_and_redone_when_it_changes(tmp_path):
    played = make_pair(tmp_path, "a", 0, seconds=8)
    make_pair(tmp_path, "b", 1, seconds=8)
    first, second = (pretty_midi.PrettyMIDI(str(tmp_path / f"{name}.mid")) for name in "ab")

    def build():
        tracks = [
            Track(id=id, score=score, audio=(tmp_path / f"{id}.wav",))
            for id, score in zip("ab", (first, second), strict=True)
        ]
        return scoreaudio.build(tracks, out=tmp_path / "out", jobs=2).built

    assert sorted(build()) == ["a", "b"]
    assert sorted(notes_of(tmp_path / "out", "a")["pitch"]) == sorted(played["pitch"])
    assert build() == ()
    first.instruments[0].notes.pop()
    assert build() == ("a",)


def test_align_and_notes_take_them_too_and_spare_every_file(tmp_path):
    played = make_pair(tmp_path, "a", 0, seconds=8)
    make_pair(tmp_path, "b", 1, seconds=8)
    midi = pretty_midi.PrettyMIDI(str(tmp_path / "a.mid"))
    labels = scoreaudio.align(midi, tmp_path / "a.wav", tmp_path / "labels.csv").notes
    np.testing.assert_allclose(np.sort(labels["start"]), np.sort(played["start"]), atol=0.05)
    assert len(scoreaudio.notes([midi, tmp_path / "b.mid"], tmp_path / "labels.csv")) == 2 * len(played)

    with pytest.raises(ScoreAudioError, match="one of the inputs"):
        scoreaudio.align([midi, tmp_path / "b.mid"], tmp_path / "a.wav", tmp_path / "b.mid")
    with pytest.raises(ScoreAudioError, match="would overwrite the score"):
        scoreaudio.notes([midi, tmp_path / "b.mid"], tmp_path / "b.mid")
