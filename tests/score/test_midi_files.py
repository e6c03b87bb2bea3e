"""MIDI as sequencers write it: bends, tunings, drum parts, ports, mode messages and flaws in the bytes.

A track is written as "tick:bytes", in hexadecimal with dots between bytes. A quarter has 100 ticks and lasts 0.5 s.
"""

import random
import re
import struct

import numpy as np
import pytest

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score

GM_RESET, GS_RESET, XG_RESET = "f0.7e.7f.09.01.f7", "f0.41.10.42.12.40.00.7f.00.41.f7", "f0.43.10.4c.00.00.7e.00.f7"


def track(text, after=b""):
    body, now = b"", 0
    for word in text.split():
        tick, _, event = word.partition(":")
        wait, now, data = int(tick) - now, int(tick), bytes.fromhex(event.replace(".", ""))
        head = {0xF0: 1, 0xF7: 1, 0xFF: 2}.get(data[0])
        counted = data[:head] + bytes([len(data) - head]) + data[head:] if head else data
        body += bytes([0x80 | wait >> 7] * (wait > 127) + [wait & 127]) + counted
    body += b"\0\xff\x2f\0" + after
    return b"MTrk" + struct.pack(">I", len(body)) + body


def smf(*tracks):
    chunks = [track(text) if isinstance(text, str) else text for text in tracks]
    return b"MThd" + struct.pack(">IHHH", 6, 1, len(chunks), 100) + b"".join(chunks)


def note(start, end, channel=0, key=60):
    return f" {start}:9{channel:x}.{key:02x}.50 {end}:8{channel:x}.{key:02x}.00 "


def parameter(number, value, tick=0):
    return f" {tick}:b0.65.00 {tick}:b0.64.{number:02x} {tick}:b0.06.{value:02x} "


def gs(address_and_values, device="10", tick=0):
    checksum = -sum(bytes.fromhex(address_and_values.replace(".", ""))) % 128
    return f" {tick}:f0.41.{device}.42.12.{address_and_values}.{checksum:02x}.f7 "


def bank(number, program=0, channel=1, tick=0):
    return f" {tick}:b{channel:x}.00.{number:02x} {tick}:c{channel:x}.{program:02x} "


def read(folder, content, pedal=False):
    (folder / "a.mid").write_bytes(content)
    score = read_score(folder / "a.mid", pedal=pedal)
    return score.play(score.route).notes


def spelled(notes):
    return " ".join(
        f"{pitch}@{start * 200:.0f}-{end * 200:.0f}" for start, end, pitch in notes[["start", "end", "pitch"]].tolist()
    )


ONE, TWO = note(0, 100), note(0, 100) + note(100, 200)
TUNE = note(0, 100, key=72)  # stays pitched beside a channel of drums
UP, DOWN, CENTRE = "e0.7f.7f", "e0.00.00", "e0.00.40"


def vibrato(centre, depth):
    return " ".join(f"{tick}:e0.00.{round(centre + depth * np.cos(tick / 4)):02x}" for tick in range(100))


CASES = {
    "bend from a later track": ([TWO, f"100:{UP}"], "60@0-100 62@100-200"),
    "bend for another channel": ([ONE, "0:e1.00.00"], "60@0-100"),
    "bend after the note at its tick": ([f"0:90.3c.50 0:{DOWN} 100:{CENTRE} 100:80.3c.00"], "58@0-100"),
    "bend just after the press, and ended early": ([ONE, f"8:{DOWN} 95:{CENTRE}"], "58@0-100"),
    "bend left over from the note before": ([TWO, f"0:{UP} 104:{CENTRE}"], "62@0-100 60@100-200"),
    "bend a little off a semitone": ([ONE, "0:e0.70.5f"], "61@0-100"),
    "temperament": ([TWO, "0:e0.00.4d 100:e0.00.33"], "60@0-100 60@100-200"),
    "quarter-tone": ([ONE, "0:e0.00.50"], "60@0-100"),
    "wide vibrato": ([ONE, vibrato(64, 50)], "60@0-100"),
    "vibrato above the note": ([ONE, vibrato(84, 20)], "60@0-100"),
    "vibrato on a bend": ([ONE, vibrato(96, 12)], "61@0-100"),
    "range from another track": ([f"0:{DOWN}" + ONE, parameter(0, 7)], "53@0-100"),
    "range changes under a bend": ([f"0:{UP}" + TWO, parameter(0, 5, 100)], "62@0-100 65@100-200"),
    "range with cents": ([ONE, parameter(0, 2) + f"0:b0.26.5f 0:{UP}"], "63@0-100"),
    "range chosen low byte first": ([ONE, f"0:b0.64.00 0:b0.65.00 0:b0.06.04 0:{UP}"], "64@0-100"),
    "data after the null parameter": ([ONE, parameter(0, 3) + f"0:b0.65.7f 0:b0.64.7f 0:b0.06.0c 0:{UP}"], "63@0-100"),
    "data for an unregistered one": ([ONE, parameter(0, 3) + f"0:b0.63.00 0:b0.62.00 0:b0.06.0c 0:{UP}"], "63@0-100"),
    "data for another registered one": ([ONE, parameter(5, 12) + f"0:{UP}"], "62@0-100"),
    "data for no parameter": ([ONE, f"0:b0.06.0c 0:{UP}"], "62@0-100"),
    "reset of controllers": ([TWO, parameter(2, 65) + f"0:{UP} 100:b0.79.00 100:b0.06.00"], "63@0-100 61@100-200"),
    "coarse tuning spares a sounding note": ([TWO, parameter(2, 52, 10)], "60@0-100 48@100-200"),
    "coarse tuning, stepped": ([TWO, parameter(2, 64) + "0:b0.60.00 100:b0.61.00"], "61@0-100 60@100-200"),
    "fine tuning and temperament": ([ONE, parameter(1, 40) + "0:e0.00.38"], "60@0-100"),
    "fine tuning by a semitone": ([ONE, parameter(1, 0)], "59@0-100"),
    "master coarse tuning adds": ([ONE, parameter(2, 66) + "0:f0.7f.03.04.04.00.3b.f7"], "57@0-100"),
    "GS key shifts and range": (
        [ONE, gs("40.00.05.41") + gs("40.11.16.4c") + gs("40.21.10.43") + f"0:{UP}"],
        "76@0-100",
    ),
    "GS master tune": ([ONE, gs("40.00.00.00.00.01.08")], "59@0-100"),
    "XG key shifts": ([ONE, "0:f0.43.10.4c.00.00.06.3f.f7 0:f0.43.12.4c.08.00.08.34.f7"], "47@0-100"),
    "temperament by tuning message": ([ONE, "0:f0.7f.7f.08.02.00.01.3c.3b.70.00.f7"], "60@0-100"),
    **{
        f"{name} reset": ([TWO, parameter(2, 70) + f"0:{UP} 100:{reset}"], "68@0-100 60@100-200")
        for name, reset in {"GM": GM_RESET, "GS": GS_RESET, "XG": XG_RESET}.items()
    },
    "reset in a later track at the same tick": ([f"0:{UP}" + ONE, f"0:{GM_RESET}"], "62@0-100"),
    **{f"drum bank {number}": ([TUNE, note(0, 9, 1), bank(number)], "72@0-100") for number in (120, 126, 127)},
    "bank without a program change": ([note(0, 9, 1), "0:c1.00 0:b1.00.7f"], "60@0-9"),
    "bank's low byte": ([note(0, 9, 1), "0:b1.20.7f 0:c1.00"], "60@0-9"),
    "drums, then melodic again": ([note(0, 9, 1) + note(50, 60, 1), bank(127) + bank(0, tick=50)], "60@50-60"),
    "any XG kit after a reset": ([TUNE, f"0:{XG_RESET}" + bank(127, 80) + note(0, 9, 1)], "72@0-100"),
    "MT-32 sounds in GS": ([f"0:{GS_RESET}" + bank(127) + note(0, 9, 1)], "60@0-9"),
    "MT-32 sounds with no reset": ([bank(127) + bank(127, 73, 2) + note(0, 9, 1)], "60@0-9"),
    "channel 10 with bank 0": ([TUNE, bank(0, channel=9) + note(0, 9, 9)], "72@0-100"),
    "channel 10 with bank 0 in XG": ([f"0:{XG_RESET}" + bank(0, channel=9) + note(0, 9, 9)], "60@0-9"),
    "channel 10 with bank 121": ([bank(121, channel=9) + note(0, 9, 9)], "60@0-9"),
    "GS channel 10 melodic": ([note(0, 9, 9), gs("40.10.15.00", device="7f")], "60@0-9"),
    "GS drums on 2 and 16": (
        [TUNE, note(0, 9, 1) + note(9, 20, 15), gs("40.12.15.01") + gs("40.1f.15.02")],
        "72@0-100",
    ),
    "GS drums keep to bank 0": ([TUNE, gs("40.12.15.01") + bank(0, 8) + note(0, 9, 1)], "72@0-100"),
    "GS drums among other settings": ([TUNE, gs("40.12.14.01.01.40") + note(0, 9, 1)], "72@0-100"),
    "GS drums until a reset": ([note(0, 9, 1) + note(50, 60, 1), gs("40.12.15.01") + f"40:{GS_RESET}"], "60@50-60"),
    "GS drums on channel 10 as well": ([note(0, 9, 9), TUNE, gs("40.1a.02.09") + gs("40.1a.15.02")], "72@0-100"),
    "GS drum part on another channel": ([note(0, 9, 3), TUNE, gs("40.14.02.10") + gs("40.10.02.03")], "72@0-100"),
    "GS message in packets": ([TUNE, "0:f0.41.10.42.12 5:f7.40.12.15.01.18.f7" + note(9, 20, 1)], "72@0-100"),
    "XG part mode": (
        [note(0, 9, 2) + note(9, 20, 9), "0:f0.43.1f.4c.08.02.07.02.f7 0:f0.43.10.4c.08.09.07.00.f7"],
        "60@9-20",
    ),
    "ports have their own channels": (["0:ff.21.00" + ONE, f"0:{UP} 0:ff.21.01" + ONE], "60@0-100 62@0-100"),
    "ports by name": (["0:ff.09.41" + ONE, f"0:ff.09.42 0:{UP}" + ONE], "60@0-100 62@0-100"),
    "setup track with no port": ([f"0:{UP}", "0:ff.21.01" + ONE], "62@0-100"),
    "drums on a second port": ([TUNE + "100:ff.21.01" + note(100, 109, 9)], "72@0-100"),
    "XG part on a second port": ([TUNE + "100:f0.43.10.4c.08.10.07.01.f7", "0:ff.21.01" + note(100, 109)], "72@0-100"),
    **{
        f"controller {number} ends notes": (
            ["0:90.3c.50" + note(200, 300), f"100:b0.{number:02x}.00"],
            "60@0-100 60@200-300",
        )
        for number in (120, 123, 124, 125, 126, 127)
    },
    "local control does not": ([ONE, "50:b0.7a.00 50:b1.7b.00"], "60@0-100"),
    "all notes off at a press": ([TWO, "0:b0.7b.00 100:b0.7b.00"], "60@0-100 60@100-200"),
    "release after all notes off": ([note(0, 100) + note(150, 200), "50:b0.7b.00"], "60@0-50 60@150-200"),
    "running status after other events": (["0:90.3c.50 0:ff.01.41 0:f0.7d.f7 0:f8 100:3c.00"], "60@0-100"),
    "velocity past 127": (["0:90.3c.c8 100:80.3c.00"], "60@0-100"),
    "bytes after the end of a track": ([track(ONE, after=b"\0\x90\x40\x50\0\0\0"), TUNE], "60@0-100 72@0-100"),
}
PEDALLED = {
    "all notes off waits for the pedal": ("100:b0.7b.00", "60@0-300"),
    "all sound off does not": ("100:b0.78.00", "60@0-100"),
    "all sound off after the release": ("100:80.3c.00 150:b0.78.00", "60@0-150"),
    "reset of controllers lifts it": ("100:80.3c.00 200:b0.79.00", "60@0-200"),
    "a bend under the pedal comes too late": (f"50:80.3c.00 60:{UP}", "60@0-300"),
}


def sequenced_cases():
    """For the benchmark of other libraries, in the form of `score_cases.all_cases`."""
    for name, (tracks, right) in CASES.items():
        notes = [map(int, re.split("[@-]", word)) for word in right.split()]
        yield name, ".mid", smf(*tracks), sorted([start / 200, pitch, end / 200] for pitch, start, end in notes)


@pytest.mark.parametrize("name", CASES)
def test_the_notes_that_sound(tmp_path, name):
    tracks, right = CASES[name]
    assert spelled(read(tmp_path, smf(*tracks))) == right


@pytest.mark.parametrize("name", PEDALLED)
def test_the_notes_under_the_pedal(tmp_path, name):
    events, right = PEDALLED[name]
    assert spelled(read(tmp_path, smf(f"0:90.3c.50 {events}", "0:b0.40.7f 300:b0.40.00"), pedal=True)) == right


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_track_names_keep_their_accents(tmp_path, encoding):
    notes = read(tmp_path, smf(f"0:ff.03.{'Flûte'.encode(encoding).hex()}" + ONE))
    assert notes["instrument"][0].decode() == "Flûte"


def test_a_name_that_three_programs_share_is_a_title(tmp_path):
    named = f"0:ff.03.{b'Requiem'.hex()}"
    tracks = [f"{named} 0:c{i}.{program:02x} 0:9{i}.4{i}.50 100:8{i}.4{i}.00" for i, program in enumerate((40, 42, 73))]
    assert read(tmp_path, smf(*tracks))["instrument"].tolist() == [b"violin", b"cello", b"flute"]
    assert read(tmp_path, smf(*tracks[:2]))["instrument"].tolist() == [b"Requiem"] * 2


def test_tracks_that_the_header_does_not_count_are_read(tmp_path):
    assert spelled(read(tmp_path, smf(ONE) + track(TUNE) + b"\x1a\x1a")) == "60@0-100 72@0-100"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (smf(note(0, 900), "400:f0.7f.7f.08.02.00.01.3c.3e.00.00.f7"), "bar 2: a MIDI Tuning Standard .* key 60"),
        (smf(note(0, 900), "800:f7.90.40.50"), "bar 3: a channel message inside an escape"),
        (smf(parameter(2, 127) + note(400, 500, key=100)), "bar 2: pitch 163"),
        (smf("0:3c.50"), "track 1 has data with no status"),
        (smf(ONE, "0:f4"), "track 2 has the undefined status F4"),
        (smf(ONE + "100:b0.90.c0 " * 9), "track 1 has garbled events"),
        (smf(ONE, TUNE)[: -len(track(TUNE))], "cut off"),
        (smf(TWO)[:-8], "cut off in track 1"),
    ],
)
def test_refusals_name_the_place(tmp_path, content, cause):
    with pytest.raises(ScoreError, match=rf"a\.mid: .*{cause}"):
        read(tmp_path, content)


def test_damaged_bytes_give_sound_notes_or_a_refusal(tmp_path):
    rng = random.Random(0)
    files = [smf(*tracks) for tracks, _ in CASES.values()]
    refused = 0
    for _ in range(3000):
        data = bytearray(rng.choice(files))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([1, 1, 1, 0, 2])] = [rng.choice([0, 0x7F, 0xF0, 0xFF, rng.randrange(256)])]
        try:
            notes = read(tmp_path, data, pedal=rng.random() < 0.5)
        except ScoreError:
            refused += 1
        else:
            assert (notes["end"] > notes["start"]).all() and np.isfinite(notes["end"]).all()
    assert 0 < refused < 3000
