"""A part of a compressed file is found by seeking, and equals that part of the whole."""

from contextlib import closing

import av
import numpy as np
import pytest
import soundfile

from scoreaudio.audio import decoding, open_recording
from scoreaudio.errors import AudioError
from scoreaudio.timebase import RATE_HZ

SECONDS = 14
NO_TAG = {"id3v2_version": "0"}
NO_HEADER = NO_TAG | {"write_xing": "0"}


@pytest.fixture(autouse=True)
def always_seek(monkeypatch):
    monkeypatch.setattr(decoding, "_WORTH_COUNTING_S", 0)


def music(rate):
    """Notes with sharp attacks, so that encoders vary their block sizes and bit rates."""
    time = np.arange(SECONDS * rate + 77) / rate
    pitch_hz = np.random.default_rng(0).uniform(200, 1500, 3 * SECONDS + 1)[(3 * time).astype(int)]
    return (0.5 * np.sin(2 * np.pi * pitch_hz * time) * np.exp(-4 * (3 * time % 1))).astype(np.float32)


def encode(path, codec="libmp3lame", rate=44100, bit_rate=64_000, muxing=None):
    if codec is None:  # libsndfile writes Vorbis, and MP3 with a variable bit rate
        soundfile.write(path, music(rate), rate)
        return path
    with av.open(path, "w", container_options=muxing or {}) as container:
        # Noise that an AAC decoder makes up is random, and so depends on where it started.
        stream = container.add_stream(codec, rate, {"aac_pns": "0"} if codec == "aac" else {}, layout="mono")
        stream.cctx.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(music(rate)[None], format="flt", layout="mono")
        frame.rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


def load(paths, *part):
    with open_recording(paths, *part) as recording:
        return recording.read(0, recording.sample_count)


def seekable_s(path):
    with closing(decoding.AudioFile(path)) as file:
        return file.seekable_s(1000)


def assert_parts_equal_the_whole(paths):
    whole = load(paths)
    for start_s in np.arange(2.3, len(whole) / RATE_HZ - 1, 2.9):
        np.testing.assert_allclose(load(paths, start_s), whole[round(start_s * RATE_HZ) :], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp3", {}),
        ("a.mp3", {"codec": None}),
        ("a.mp3", {"muxing": NO_HEADER}),
        ("a.mp3", {"rate": 24000, "bit_rate": 8000}),  # the longest reach of the bit reservoir
        ("a.ogg", {"codec": None}),
        ("a.opus", {"codec": "libopus", "rate": 48000}),
        ("a.opus", {"codec": "libopus", "rate": 48000, "bit_rate": 12_000}),
        ("a.m4a", {"codec": "aac"}),
        ("a.m4a", {"codec": "alac"}),
    ],
)
def test_parts_equal_the_whole_also_across_files(tmp_path, name, options):
    path = encode(tmp_path / name, **options)
    assert seekable_s(path) > SECONDS / 2
    assert_parts_equal_the_whole([path, path])


def test_a_picture_in_the_tag_does_not_count(tmp_path):
    path = encode(tmp_path / "a.mp3", muxing=NO_TAG)
    sound = path.read_bytes()
    picture = b"\0image/jpeg\0\3\0\xff\xd8\xff\xe0" + sound[:9000]  # full of what looks like frames
    frame = b"APIC" + len(picture).to_bytes(4) + b"\0\0" + picture
    path.write_bytes(b"ID3\3\0\0" + bytes([0, 0, *divmod(len(frame), 128)]) + frame + sound + b"TAG" + bytes(125))
    assert seekable_s(path) > SECONDS / 2
    assert_parts_equal_the_whole(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp3", {"muxing": NO_TAG}),
        ("a.mp3", {"muxing": NO_HEADER}),
        ("a.opus", {"codec": "libopus", "rate": 48000}),
        ("a.ogg", {"codec": None}),
    ],
)
def test_files_that_were_joined_byte_by_byte(tmp_path, name, options):
    path = tmp_path / name
    path.write_bytes(b"".join(encode(path, **options).read_bytes() for _ in range(2)))
    assert_parts_equal_the_whole(path)


@pytest.mark.parametrize(("name", "codec"), [("a.opus", "libopus"), ("a.m4a", "aac")])
def test_timestamps_that_drift_are_not_believed(tmp_path, name, codec):
    with av.open(encode(tmp_path / f"clean-{name}", codec, 48000)) as clean, av.open(tmp_path / name, "w") as drifting:
        stream = drifting.add_stream_from_template(clean.streams[0])
        for count, packet in enumerate(packet for packet in clean.demux() if packet.size):
            packet.pts = packet.dts = packet.pts + count // 50 * 100
            packet.stream = stream
            drifting.mux(packet)
    assert seekable_s(tmp_path / name) > SECONDS / 2
    assert_parts_equal_the_whole(tmp_path / name)


def test_a_hole_before_the_part_is_refused_also_in_a_file_that_was_whole(tmp_path):
    path = encode(tmp_path / "a.mp3")
    assert len(load(path, 11, 12)) == RATE_HZ
    sound = path.read_bytes()
    path.write_bytes(sound[:20_000] + b"junk" * 750 + sound[23_000:])
    with pytest.raises(AudioError, match=r"a\.mp3: is cut off or damaged at 2\.\d s"):
        load(path, 11, 12)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_a_part_that_reaches_a_cut_is_refused(tmp_path, name):
    path = encode(tmp_path / name, None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(AudioError, match="is cut off"):
        load(path, 9, 13)
