"""A transfer at another speed stays on one side, in `build`, `verify` and the reader, and beside shards of format 1."""

import shutil
from pathlib import Path

import pytest
import soundfile
import soxr
from small_corpus import make_pair, ready_row, write_pairs, written_notes
from tiny_datasets import track, write_dataset

from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.building import build, state, verify
from scoreaudio.fingerprint import MATCHING_VERSION, fingerprint
from scoreaudio.manifest import read_manifest, write_manifest
from scoreaudio.reader import Windows
from scoreaudio.timebase import RATE_HZ

FORMAT_1 = Path(__file__).with_name("format_1")  # one test track, `old`, whose recording is `performance(1)`


def performance(seed):
    return synthesize(with_rubato(written_notes(1, 20), seed))


def at_speed(samples, speed):
    return soxr.resample(samples, RATE_HZ * speed, RATE_HZ)


def training_ids(source):
    return [stored.id for stored in Windows(source).tracks]


@pytest.fixture
def pairs(tmp_path):
    """Write `a`, `b`, and `copy`, which is `a` 3% faster. The function writes their table, with the given splits."""
    notes = make_pair(tmp_path, "a", 0, seconds=12)
    make_pair(tmp_path, "b", 1)
    soundfile.write(tmp_path / "copy.wav", at_speed(soundfile.read(tmp_path / "a.wav")[0], 1.03), RATE_HZ)
    notes["start"] /= 1.03
    notes["end"] /= 1.03
    write_notes(notes, tmp_path / "copy.csv")
    names = "a", "b", "copy"
    return lambda **splits: write_pairs(tmp_path / "pairs.csv", [ready_row(n, split=splits.get(n, "")) for n in names])


def test_a_build_puts_a_faster_copy_with_its_original(pairs, tmp_path):
    a, b, copy = build(pairs(), out=tmp_path / "out", jobs=1).rows
    assert [row.status for row in (a, b, copy)] == ["ok"] * 3
    assert a.split == copy.split != b.split
    assert verify(tmp_path / "out").faults == ()


def test_a_faster_copy_across_given_splits_is_reported_and_not_trained_on(pairs, tmp_path):
    leak = "a (test) and copy (train) hold the same recording"
    assert leak in build(pairs(a="test", b="train", copy="train"), out=tmp_path / "out", jobs=1).warnings
    assert verify(tmp_path / "out").faults == (f"{tmp_path / 'out'}: {leak}",)
    assert training_ids(tmp_path / "out") == ["b"]


def test_a_folder_that_an_earlier_matching_searched_is_searched_again_without_a_rebuild(pairs, tmp_path, monkeypatch):
    table = pairs()
    with monkeypatch.context() as earlier:
        earlier.setattr(state, "MATCHING_VERSION", MATCHING_VERSION - 1)
        earlier.setattr(state, "copies_to_join", lambda *_: [])
        a, _, copy = build(table, out=tmp_path / "out", jobs=1).rows
    assert a.split != copy.split
    again = build(table, out=tmp_path / "out", jobs=1)
    a, _, copy = again.rows
    assert (a.split, again.built) == (copy.split, ())


@pytest.mark.parametrize("speed", [1.0, 1.001, 0.96])
def test_a_shard_of_format_1_guards_against_new_copies_in_its_own_folder_and_in_another(tmp_path, speed):
    recordings = {"copy": at_speed(performance(1), speed), "other": performance(2)}
    prints = {name: fingerprint(Recording.from_samples(samples, RATE_HZ)) for name, samples in recordings.items()}
    out = write_dataset(tmp_path, [track(name, seconds=22, fingerprint=prints[name]) for name in prints])
    assert training_ids(out) == ["copy", "other"]
    assert training_ids([out, FORMAT_1]) == ["other"]

    shutil.copy(FORMAT_1 / "old.h5", out)
    write_manifest(out, [*read_manifest(out), *read_manifest(FORMAT_1)])
    assert training_ids(out) == ["other"]
    assert verify(out).faults == (f"{out}: old (test) and copy (train) hold the same recording",)
