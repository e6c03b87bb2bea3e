import contextlib
import tracemalloc

import av
import librosa
import numpy as np
import pytest
import soundfile
import soxr

from scoreaudio.audio import Recording, open_recording, probe_duration_s
from scoreaudio.audio import recording as audio
from scoreaudio.errors import AudioError

pytestmark = pytest.mark.filterwarnings("error::av.error.UnusedOptionWarning", "error:.*cctx:DeprecationWarning")

RATE = 22050


def sweep(rate=RATE, seconds=3.0):
    time = np.arange(int(rate * seconds) + 1) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 900 * time / seconds) * time) * np.hanning(len(time))).astype(np.float32)


def load(paths, *part):
    with open_recording(paths, *part) as recording:
        return recording.read(0, recording.sample_count)


def error_of(samples, reference):
    return np.linalg.norm(samples[: len(reference)] - reference) / np.linalg.norm(reference)


def encode(path, samples, rate, codec, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


def write(path, samples, rate=RATE, subtype=None):
    soundfile.write(path, samples, rate, subtype)
    return path


@pytest.mark.parametrize("channels", [1, 2, 6, 8, 10])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_pcm_equals_librosa(tmp_path, subtype, channels):
    path = write(tmp_path / "Für Elise: 1 [a].WAV", np.outer(sweep(), np.linspace(1, 0.2, channels)), RATE, subtype)
    np.testing.assert_allclose(load(path), librosa.load(path)[0], rtol=0, atol=0 if channels <= 2 else 1e-7)


@pytest.mark.parametrize("rate", [8000, 16000, 32000, 44100, 48000, 96000])
@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff"])
def test_other_rates_equal_librosa(tmp_path, rate, suffix):
    path = write(tmp_path / f"a.{suffix}", sweep(rate), rate, "PCM_24")
    np.testing.assert_allclose(load(path), librosa.load(path)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", 44100),
        ("a.mp3", None, 22050),  # below 32 kHz, FFmpeg 9 writes a delay that every decoder finds 529 samples short
        ("a.m4a", "aac", 44100),
        ("a.m4a", "alac", 44100),
        ("a.opus", "libopus", 48000),
        ("a.ogg", None, 44100),
        ("a.mp3", None, 44100),
    ],
)
def test_lossy_files_keep_their_timing(tmp_path, name, codec, rate):
    path = encode(tmp_path / name, sweep(rate), rate, codec) if codec else write(tmp_path / name, sweep(rate), rate)
    samples = load(path)
    assert error_of(samples, sweep()[:-1]) < 0.08  # one sample's shift gives 0.3
    assert abs(len(samples) - len(sweep())) <= (512 if codec == "aac" else 1)
    assert probe_duration_s(path) == pytest.approx(3, abs=0.1)


def test_mp3_without_a_header_is_not_taken_for_cut_off(tmp_path):
    assert len(load(encode(tmp_path / "a.mp3", sweep(), RATE, "libmp3lame", write_xing="0"))) >= len(sweep())


def test_wav_written_to_a_pipe_is_not_taken_for_cut_off(tmp_path):
    data = bytearray(write(tmp_path / "a.wav", sweep()).read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    assert len(load(tmp_path / "a.wav")) == len(sweep())


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.7), (0, 1, -1, 1)])
def test_inverted_channel_gives_the_clean_result(tmp_path, gains):
    inverted = write(tmp_path / "a.wav", np.outer(sweep(44100), gains), 44100, "FLOAT")
    clean = write(tmp_path / "b.wav", np.outer(sweep(44100), np.abs(gains)), 44100, "FLOAT")
    np.testing.assert_array_equal(load(inverted), load(clean))


@pytest.mark.parametrize("scale", [1e-9, 32768, 1e30])
def test_float_audio_at_any_scale_gets_a_usual_level(tmp_path, scale):
    samples = load(write(tmp_path / "a.wav", sweep() * np.float32(scale), RATE, "FLOAT"))
    assert 0.5 <= np.abs(samples).max() <= 1
    assert error_of(samples / samples.max(), sweep() / sweep().max()) < 1e-6


@pytest.mark.parametrize(("name", "rate"), [("a.wav", RATE), ("a.wav", 48000), ("a.flac", 44100), ("a.mp3", 44100)])
def test_a_part_is_a_slice_of_the_whole(tmp_path, name, rate):
    path = write(tmp_path / name, sweep(rate, 12), rate)
    whole = load([path, path])
    for start_s, end_s in [(0.5, 2), (7.3, 9), (10, 15), (17.25, None)]:
        expected = whole[round(start_s * RATE) : end_s and end_s * RATE]
        np.testing.assert_allclose(load([path, path], start_s, end_s), expected, atol=1e-5)


def test_files_play_back_to_back_and_one_may_be_silent(tmp_path):
    paths = [write(tmp_path / "1.wav", np.zeros(RATE)), write(tmp_path / "2.flac", sweep(44100), 44100)]
    np.testing.assert_array_equal(load(paths), np.r_[np.zeros(RATE), load(paths[1])])
    assert probe_duration_s(paths) == pytest.approx(4, abs=1e-3)


def test_reading_outside_gives_zeros():
    recording = Recording.from_samples([1, 2, 3], RATE)
    assert recording.read(-2, 5).tolist() == [0, 0, 1, 2, 3, 0, 0]
    assert recording.read(7, 9).tolist() == recording.read(-9, -7).tolist() == [0, 0]


def test_long_recordings_leave_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "_MEMORY_BYTES", 1 << 20)
    samples = soxr.resample(sweep(), 1, 60)
    path = write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    tracemalloc.start()
    with open_recording(path) as recording:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(recording.read(3_000_000, 3_000_100), samples[3_000_000:3_000_100])
    assert peak < samples.nbytes / 4


@pytest.mark.parametrize("name", ["a.wav", "a.rf64", "a.flac", "a.ogg", "a.mp3", "a.aiff", "a.m4a", "streamed.m4a"])
def test_cut_off_files_are_refused(tmp_path, name):
    samples = np.random.default_rng(0).normal(0, 0.1, 5 * RATE).astype(np.float32)
    path = tmp_path / name
    if path.suffix == ".m4a":
        encode(path, samples, RATE, "aac", movflags="faststart" if "streamed" in name else "0")
    else:
        write(path, samples)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(AudioError, match=f"{name}: is cut off"):
        load(path)


@pytest.mark.parametrize(
    ("samples", "subtype", "cause"),
    [
        (np.zeros(0), None, "empty"),
        (np.zeros((RATE, 2)), "FLOAT", "silent"),
        (np.full(RATE, -1 / 32768), None, "silent"),
        (np.resize([1, 0, -1], RATE) / 32768, None, "silent"),
        (np.r_[sweep(), np.nan, sweep()], "FLOAT", "NaN or infinite, first at 3.0 s"),
        (np.outer(np.r_[np.inf, sweep()], [1, -1]), "FLOAT", "NaN or infinite"),
    ],
)
@pytest.mark.parametrize("rate", [RATE, 44100])
@pytest.mark.filterwarnings("error")
def test_audio_without_usable_sound_is_refused(tmp_path, samples, subtype, cause, rate):
    with pytest.raises(AudioError, match=f"a.wav: .*{cause}"):
        load(write(tmp_path / "a.wav", samples.repeat(rate // RATE, axis=0), rate, subtype))


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3"])
def test_a_hole_is_refused_but_trailing_bytes_are_not(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", np.random.default_rng(0).normal(0, 0.1, 10 * RATE))
    sound, samples = path.read_bytes(), load(path)
    path.write_bytes(sound + bytes(3000))
    np.testing.assert_array_equal(load(path), samples)
    path.write_bytes(sound[:20_000] + bytes(3000) + sound[23_000:])
    with pytest.raises(AudioError, match="damaged"):
        load(path)


def test_files_that_are_not_audio_are_refused(tmp_path):
    write(tmp_path / "real.wav", sweep())
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("start;measure\n" * 500)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile real.wav\n")
    causes = {"absent.wav": "no such file", "empty.wav": "empty", "text.mp3": "audio", "list.wav": "not audio"}
    for name, cause in causes.items():
        with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
            load(tmp_path / name)


@pytest.mark.parametrize(("part", "cause"), [((5, None), "start"), ((1, 9), "end"), ((2, 1), "before"), ((-1, 1), "0")])
def test_a_part_outside_the_recording_is_refused(tmp_path, part, cause):
    with pytest.raises(AudioError, match=f"a.wav: .*{cause}"):
        load(write(tmp_path / "a.wav", sweep()), *part)


def test_the_length_limit_applies_to_the_part_that_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_DURATION_S", 2)
    path = write(tmp_path / "a.wav", sweep())
    assert len(load(path, 1, 2)) == RATE
    with pytest.raises(AudioError, match="longer than the limit"):
        load(path)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_damaged_files_give_finite_samples_or_an_audio_error(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", sweep(seconds=0.5))
    sound, random = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(60):
        damaged = sound.copy()
        damaged[random.integers(0, random.choice([60, len(sound)]), 3)] = random.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        with contextlib.suppress(AudioError):
            assert np.isfinite(load(path)).all()


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff"])
def test_tags_in_another_encoding_do_not_matter(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        file.artist = "Dvorak"
        file.write(np.sin(np.arange(RATE) / 10) / 2)
    clean = load(path)
    assert b"Dvorak" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Dvorak", "Dvořák".encode("cp1250")))
    assert np.array_equal(load(path), clean)


@pytest.mark.parametrize("rate", [8000, RATE, 44100, 48000])
def test_samples_at_any_rate_give_what_their_file_gives(tmp_path, rate):
    recording = Recording.from_samples(sweep(rate), rate)
    from_file = load(write(tmp_path / "a.wav", sweep(rate), rate, "FLOAT"))
    np.testing.assert_allclose(recording.read(0, recording.sample_count), from_file, atol=1e-6)


def test_samples_need_a_rate_in_hertz():
    with pytest.raises(AudioError, match=r"take: its sample rate of 44\.1 Hz"):
        Recording.from_samples(sweep(), 44.1, "take")
