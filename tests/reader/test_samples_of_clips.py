"""The audio of `Clips`: its samples, finding its files, and its cache."""

import os
import shutil
import sys
import time

import numpy as np
import pytest
import soundfile
import soxr
from sounding_datasets import sounding, with_audio
from tiny_datasets import track, write_dataset

from scoreaudio import audio, files
from scoreaudio.errors import AudioError
from scoreaudio.reader import Clips, sample_cache


def noise(path, seconds, rate_hz=44100, gains=(1, 0.5)):
    """Write a file, and return it as libsndfile decodes it."""
    sound = np.random.default_rng(list(path.name.encode())).normal(0, 0.1, round(seconds * rate_hz))
    soundfile.write(path, sound[:, None] * gains, rate_hz)
    return soundfile.read(path, dtype="float32")[0] @ np.sign(gains).astype(np.float32) / len(gains)


def assert_clips_are_slices(clips, whole):
    for batch in clips:
        for start_s, found in zip(batch.start_s, batch.audio, strict=True):
            wanted = np.r_[whole, np.zeros(len(found))][round(start_s * clips.rate_hz) :][: len(found)]
            assert np.abs(found - wanted).max() < 1e-4  # a slip of one sample gives 0.1


@pytest.fixture(params=["cached", "uncached"])
def cache(request, tmp_path):
    if request.param == "uncached":
        (tmp_path / "cache").touch()
    return tmp_path / "cache"


@pytest.mark.parametrize(("name", "rate_hz"), [("a.mp3", 16000), ("a.mp3", 44100), ("a.flac", 48000)])
def test_clips_are_slices_of_the_whole_file_at_its_full_bandwidth(tmp_path, name, rate_hz, cache):
    whole = soxr.resample(noise(tmp_path / name, 44), 44100, rate_hz)
    out = write_dataset(tmp_path / "out", [with_audio(track("a", seconds=44), tmp_path / name)], features=False)
    for shuffle in False, True:
        assert_clips_are_slices(Clips(out, seconds=7, rate_hz=rate_hz, shuffle=shuffle, cache=cache), whole)


def test_a_part_of_several_files_with_a_turned_channel(tmp_path, cache):
    first, second = noise(tmp_path / "1.wav", 5, gains=(1, -1)), noise(tmp_path / "2.flac", 6, 48000)
    whole = np.r_[soxr.resample(first, 44100, 32000), soxr.resample(second, 48000, 32000)]
    part = {"audio_start_s": 2.25, "audio_end_s": 9.5}
    shard = with_audio(track("a", seconds=7.25), tmp_path / "1.wav", tmp_path / "2.flac", **part)
    clips = Clips(write_dataset(tmp_path / "out", [shard], False), split="all", seconds=2, rate_hz=32000, cache=cache)
    assert_clips_are_slices(clips, whole[72_000:304_000])


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(tmp_path / "cache"))
    return sounding(tmp_path / "set", [track("a"), track("b")])


def test_a_second_reader_neither_decodes_nor_hashes_and_the_dataset_is_not_written_to(out, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_STEP_NS", 0)
    before, first = set(out.rglob("*")), Clips(out)[0]
    sample_cache._settled_sha256.cache_clear()
    monkeypatch.delattr(audio, "open_recording")
    monkeypatch.delattr(sample_cache, "sha256_of")
    assert np.array_equal(Clips(out)[0].audio, first.audio) and first.audio.any()
    assert set(out.rglob("*")) == before


def test_moved_and_renamed_audio_is_found_and_missing_audio_is_named(out, tmp_path):
    wanted = Clips(out)[0].audio
    (out.parent / "audio" / "a.wav").rename(out.parent / "audio" / "renamed.wav")
    assert np.array_equal(Clips(out, cache=tmp_path / "1")[0].audio, wanted)
    shutil.move(out.parent / "audio", tmp_path / "shelf" / "deep")
    with pytest.raises(AudioError, match=r"(?s)a\.wav: no longer there.*audio=.*b\.wav: no longer there"):
        Clips(out)
    assert np.array_equal(Clips(out, audio=tmp_path / "shelf", cache=tmp_path / "2")[0].audio, wanted)


def test_audio_that_changes_is_refused_and_never_cached(out, tmp_path):
    path, clips = out.parent / "audio" / "a.wav", Clips(out, where={"id": "a"})
    noise(path, 3)
    for use in lambda: clips[0], lambda: Clips(out):
        with pytest.raises(AudioError, match=r"a\.wav: has changed since the build"):
            use()
    assert not list(tmp_path.rglob("samples"))


def test_audio_that_decodes_to_another_length_than_in_the_build_is_refused(tmp_path):
    noise(tmp_path / "a.wav", 3.012)
    with pytest.raises(AudioError, match=r"a\.wav: now decodes to 3\.012 s"):
        Clips(write_dataset(tmp_path, [with_audio(track("a"), tmp_path / "a.wav")], features=False))[0]


def test_what_a_kill_or_a_clean_up_leaves_of_the_cache_is_made_anew(out, tmp_path):
    clips = Clips(out)
    wanted = clips[0].audio
    cut, killed = tmp_path.rglob("samples")
    cut.write_bytes(cut.read_bytes()[:1000])
    killed.rename(killed.with_name(f".1{files.PARTIAL_SUFFIX}"))
    assert np.array_equal(clips[0].audio, wanted)
    assert cut.stat().st_size == killed.stat().st_size and not list(tmp_path.rglob(f"*{files.PARTIAL_SUFFIX}"))
    shutil.rmtree(tmp_path / "cache")
    assert np.array_equal(clips[0].audio, wanted) and cut.exists()


def test_what_no_reader_has_opened_for_a_month_leaves_the_cache_when_it_grows(out, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_STEP_NS", 0)
    cache = tmp_path / "own"
    Clips(out, rate_hz=8000, cache=cache)[0]
    (users := cache / "8000-hz" / "takes").mkdir()
    for path in cache.rglob("*"):
        os.utime(path, (time.time() - 31 * 24 * 3600,) * 2)
    sample_cache._remove_unused_once.cache_clear()  # as in a new process
    sample_cache._settled_sha256.cache_clear()
    in_use = Clips(out, rate_hz=8000, where={"id": "a"}, cache=cache)
    Clips(out, rate_hz=4000, where={"id": "a"}, cache=cache)[0]
    assert [len(list(cache.glob(kind))) for kind in ("8000-hz/*/samples", "checksums/*")] == [1, 1] and users.exists()
    monkeypatch.delattr(audio, "open_recording")
    assert in_use[0].audio.any()


def test_the_cache_never_fills_its_disk(out, tmp_path, monkeypatch, caplog):
    wanted = Clips(out, cache=tmp_path / "roomy")[0].audio
    monkeypatch.setattr(sample_cache, "_SPARE_BYTES", shutil.disk_usage(tmp_path).total)
    assert np.allclose(Clips(out)[0].audio, wanted, atol=1e-6)
    assert caplog.text.count("nearly full") == 1 and not list((tmp_path / "cache").rglob("samples"))


@pytest.mark.parametrize("method", ["spawn", *["fork"] * (sys.platform == "linux")])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_workers_fill_one_cache_together(out, tmp_path, method):
    torch = pytest.importorskip("torch")
    options = {"seconds": 0.5, "batch_size": 2, "notes": True, "where": {"id": lambda _: True}}
    loader = torch.utils.data.DataLoader(Clips(out, **options), None, num_workers=2, multiprocessing_context=method)
    for batch, wanted in zip(loader, Clips(out, cache=tmp_path / "alone", **options), strict=True):
        assert np.array_equal(batch.audio.numpy(), wanted.audio) and np.array_equal(batch.onset.numpy(), wanted.onset)
        assert np.array_equal(batch.notes[0].numpy(), wanted.notes[0])
    assert len(list((tmp_path / "cache").rglob("samples"))) == 2
