import gc
import itertools
import subprocess
import sys
import weakref

import h5py
import numpy as np
import pytest
from doc_examples import python_blocks
from tiny_datasets import three_splits, track, write_dataset

from scoreaudio.errors import DatasetError
from scoreaudio.reader import Augmentation, Excerpts, Windows, compress
from scoreaudio.reader.order import Permutation
from scoreaudio.reader.ranks import Share


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    tracks = [track("a", masked=[(1, 2)]), track("b", seconds=0.5), track("t", "test", masked=[(0.3, 0.4), (0.5, 2.5)])]
    return write_dataset(tmp_path_factory.mktemp("out"), tracks)


def stored(out, name, array):
    with h5py.File(out / f"{name}.h5") as file:
        return file[array][:]


def places(reader):
    return [(reader.tracks[i].id, int(f)) for batch in reader for i, f in zip(batch.track, batch.frame, strict=True)]


@pytest.mark.parametrize(("target", "most_maps"), [("pitch", 0), ("pitch_class", 1000)])
def test_windows_hold_the_padded_compressed_frames_and_the_middle_label(out, target, most_maps, monkeypatch):
    monkeypatch.setattr("scoreaudio.reader.tracks._most_maps", lambda: most_maps)
    reader = Windows(out, target=target)
    hcqt = {name: np.pad(stored(out, name, "hcqt").astype("f4"), [(37, 37), (0, 0), (0, 0)]) for name in "ab"}
    labels = {name: stored(out, name, target) for name in "ab"}
    for batch in reader:
        for window, label, _, i, frame in zip(*batch, strict=True):
            name = reader.tracks[i].id
            assert np.abs(window - np.log(1 + 10 * hcqt[name][frame : frame + 75])).max() < 1e-6
            assert np.array_equal(label, labels[name][frame])


def test_an_epoch_has_each_valid_training_frame_once(out):
    valid = [(name, frame) for name in "ab" for frame in np.flatnonzero(stored(out, name, "valid"))]
    assert 100 < len(valid) < 173
    assert sorted(places(Windows(out, context=1))) == valid


def test_the_order_follows_seed_and_epoch(out):
    reader = Windows(out, context=1)
    first = places(reader)
    assert first == places(Windows(out, context=1)) != sorted(first)
    assert first != places(Windows(out, context=1, seed=1))
    reader.set_epoch(1)
    assert first != places(reader)


@pytest.mark.parametrize("size", [1, 2, 5, 64, 65, 1000])
def test_permutations_are_one_to_one(size):
    order = Permutation(size, [size])
    assert sorted(order[i] for i in range(size)) == list(range(size))


def test_neighbours_in_a_permutation_are_unrelated():
    order = Permutation(30_000_000, [0])
    values = np.array([order[i] for i in range(4000)])
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.06
    assert np.histogram(values, 10, (0, 3e7))[0].min() > 330


def test_excerpts_in_order_cover_each_valid_frame_once(out):
    frames = []
    for batch in Excerpts(out, split="test", frames=40, context=5, compress=False):
        for hcqt, labels, valid, _, start in zip(*batch, strict=True):
            own = start + np.flatnonzero(valid)
            assert len(own)
            assert np.array_equal(hcqt[2:-2][valid], stored(out, "t", "hcqt")[own])
            assert np.array_equal(labels[valid], stored(out, "t", "pitch_class")[own])
            frames += own.tolist()
    assert frames == np.flatnonzero(stored(out, "t", "valid")).tolist()


def test_shuffled_excerpts_move_and_keep_the_mask(out):
    reader, starts = Excerpts(out, frames=64, context=1), set()
    for epoch in range(5):
        reader.set_epoch(epoch)
        for _, _, valid, i, start in zip(*reader[0], strict=True):
            assert np.array_equal(valid, np.pad(stored(out, reader.tracks[i].id, "valid"), (0, 64))[start:][:64])
            starts.add(start)
    assert len(starts) > 5


@pytest.mark.parametrize("training", [True, False])
def test_shares_of_any_size_have_equal_steps_and_lose_nothing_that_fits(training):
    for examples, size, ranks in itertools.product(range(1, 40), range(1, 6), range(1, 5)):
        shares = [Share(examples, size, rank, ranks, training) for rank in range(ranks)]
        batches = [share.batch(i)[2] for share in shares for i in range(len(share))]
        assert all(1 <= len(batch) <= size for batch in batches)
        seen, fits = [position for batch in batches for position in batch], size > 1 and examples >= ranks
        if fits or not training:
            assert seen == list(range(examples))
        if fits or training:
            assert len(set(map(len, shares))) == 1
            assert len(set(seen)) == len(seen) > examples - ranks


def test_ranks_get_shares_that_do_not_overlap(out, monkeypatch):
    shares = [places(Windows(out, context=1, rank=rank, world_size=7)) for rank in range(7)]
    whole = places(Windows(out, context=1))
    assert [place for share in shares for place in share] == whole
    tested = [places(Windows(out, split="test", context=1, rank=rank, world_size=7)) for rank in range(7)]
    assert [place for share in tested for place in share] == places(Windows(out, split="test", context=1))
    monkeypatch.setenv("WORLD_SIZE", "7")
    assert places(Windows(out, context=1)) == whole
    monkeypatch.setenv("RANK", "3")
    assert places(Windows(out, context=1)) == shares[3]
    assert places(Windows(out, context=1, world_size=1)) == whole


def test_mix_gives_each_rank_equal_parts_and_samples_anew(tmp_path):
    folders = [write_dataset(tmp_path / name, [track(name, seconds=s)]) for name, s in [("long", 6), ("short", 1)]]
    reader = Windows(folders, mix=True, context=1, rank=1, world_size=2)
    first = places(reader)
    assert [name for name, _ in first].count("long") == len(first) // 2 == 29
    reader.set_epoch(1)
    assert {place for place in first if place[0] == "long"} - set(places(reader))
    assert len(places(Windows(folders, context=1))) == 345 + 58


def test_transposition_moves_features_and_labels_together(out):
    options = {"context": 1, "batch_size": 100, "compress": False, "augmentation": Augmentation(semitones=5)}
    pitch, classes = Windows(out, target="pitch", **options)[0], Windows(out, **options)[0]
    plain = Windows(out, context=1, batch_size=100)[0]
    assert np.array_equal(pitch.hcqt[:, 0, 1::3, 0] > 0.5, pitch.labels)
    assert np.array_equal(classes.labels, pitch.labels.reshape(-1, 6, 12).max(axis=1))
    pairs = zip(plain.labels, classes.labels, strict=True)
    shifts = [[k for k in range(-5, 6) if np.array_equal(np.roll(before, k), after)] for before, after in pairs]
    assert {fits[0] for fits in shifts} == set(range(-5, 6))


def test_mistuning_moves_the_peaks_within_their_semitones():
    hcqt, pitch = np.zeros((200, 1, 216, 5), "f2"), np.ones((200, 1, 72), "u1")
    hcqt[:, :, 100] = 1
    changed, labels = Augmentation(tuning_cents=40).apply(hcqt, pitch, np.random.default_rng(0))
    cents = (changed[:, 0, :, 0] @ np.arange(216) - 100) * 100 / 3
    assert -40 < cents.min() < -35 and 35 < cents.max() < 40
    assert np.array_equal(labels, pitch)


def test_the_equaliser_treats_a_frequency_alike_in_all_harmonics():
    ones = np.ones((4, 1, 216, 5), "f2")
    changed, _ = Augmentation(gain_db=6, colour_db=6).apply(ones, np.ones((4, 72)), np.random.default_rng(0))
    assert np.allclose(changed[..., 36:, 0], changed[..., :-36, 1])
    assert 3 < np.abs(20 * np.log10(changed)).max() <= 12


@pytest.mark.parametrize(("frames", "labelled", "hop_samples"), [(140, 100, 384), (1, 1, 384), (33, 21, 2176)])
def test_added_voices_sound_where_their_labels_say(frames, labelled, hop_samples):
    silence, no_notes = np.zeros((30, frames, 216, 5), "f2"), np.zeros((30, labelled, 72), "u1")
    hcqt, labels = Augmentation(voices_share=1).apply(silence, no_notes, np.random.default_rng(0), hop_samples)
    middle = hcqt[:, (frames - labelled) // 2 :][:, :labelled]
    semitones = middle[..., 0].reshape(30, labelled, 72, 3).max(axis=3)
    assert 0.5 < labels.sum(axis=2).mean() < 3
    assert np.quantile(semitones[labels > 0], 0.02) > 1e-3
    alone = labels.sum(axis=2) == 1
    lowest_heard = (semitones > 0.7 * (semitones * labels).max(axis=2, keepdims=True)).argmax(axis=2)
    assert np.mean(lowest_heard[alone] == labels.argmax(axis=2)[alone]) > 0.7
    assert np.allclose(middle[..., 36:, 0], middle[..., :-36, 1])


def test_compression_is_the_same_for_both_precisions():
    halves = np.array([0, 1e-4, 0.3, 500], "f2")
    assert np.array_equal(compress(halves), compress(halves.astype("f4")))


@pytest.mark.parametrize(
    "options", [{"context": 74}, {"batch_size": 0}, {"rank": 2, "world_size": 2}, {"split": "dev"}]
)
def test_bad_options_are_refused(out, options):
    with pytest.raises(DatasetError):
        Windows(out, **options)


def test_a_shard_that_is_rebuilt_meanwhile_is_noticed(tmp_path):
    reader = Windows(write_dataset(tmp_path, [track("a")]))
    write_dataset(tmp_path, [track("a", seconds=2)])
    with pytest.raises(DatasetError, match=r"a\.h5: was rebuilt"):
        reader[0]


def test_only_numpy_and_h5py_are_needed_and_few_open_files(tmp_path):
    write_dataset(tmp_path, [track(f"t{i}", seconds=0.3) for i in range(40)])
    code = f"""
import resource, sys, h5py, numpy
before = set(sys.modules)
resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
from scoreaudio.reader import Windows
assert len({{int(i) for batch in Windows({str(tmp_path)!r}, context=1) for i in batch.track}}) == 40
new = {{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names
print(*sorted(name for name in new if "cython" not in name))
"""
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert set(printed.split()) - {"h5py", "numpy"} == {"scoreaudio"}


@pytest.mark.parametrize(("method", "workers"), [("fork", 2), ("spawn", 1)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_dataloader_workers_give_the_same_batches(out, method, workers):
    torch = pytest.importorskip("torch")
    reader = Windows(out, context=3, augmentation=Augmentation(semitones=2))
    reader.set_epoch(3)
    expected = list(reader)
    loader = torch.utils.data.DataLoader(reader, batch_size=None, num_workers=workers, multiprocessing_context=method)
    for batch, wanted in zip(loader, expected, strict=True):
        assert np.array_equal(batch.hcqt.numpy(), wanted.hcqt)
        assert np.array_equal(batch.labels.numpy(), wanted.labels)


def test_looking_for_a_sampler_keeps_no_caller_alive(out):
    """A loader that is left to the garbage collector cannot stop its workers."""
    torch = pytest.importorskip("torch")

    def caller():
        loader = np.zeros(1)
        torch.utils.data.DistributedSampler(reader, num_replicas=2, rank=0)
        len(reader)
        return weakref.ref(loader)

    reader = Windows(out)
    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    three_splits(tmp_path / "out", columns={"composer": "Bach", "year": "1955", "performer": "Tureck"})
    three_splits(tmp_path / "other")
    names = {}
    for block in python_blocks("reader"):
        if "Clips" not in block:
            exec(block, names)
    assert names["loss"].item() < 0.69
    assert names["batch"].hcqt.shape[1:] == (330, 216, 5)
