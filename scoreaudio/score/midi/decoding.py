"""The bytes of a Standard MIDI File, as tracks of events.

mido makes an object of every message, which takes ten times as long, and it refuses files that all players accept.
"""

import struct
from typing import NamedTuple

from scoreaudio.score.limits import Unreadable

NOTE_ON, KEY_PRESSURE, CONTROLLER, PROGRAM, BEND = 0x90, 0xA0, 0xB0, 0xC0, 0xE0  # plus the channel
EXCLUSIVE, ESCAPE, META = 0xF0, 0xF7, 0xFF

_END_OF_TRACK = 0x2F
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1, 0xF6: 0} | dict.fromkeys(range(0xF8, 0xFF), 0)
_SLIPS_ALLOWED = 4  # values past 127 are common, and meant as the most. Many show that the bytes are out of step
_CUT_OFF = "the MIDI data is cut off"

# Tick, status, two data bytes and further data. A meta event's type is its first data byte.
Event = tuple[int, int, int, int, bytes]


class MidiFile(NamedTuple):
    kind: int  # type 0, 1 or 2
    division: int  # ticks per quarter; negative for SMPTE time
    tracks: list[list[Event]]


def decode(data: bytes) -> MidiFile:
    """A RIFF wrapper, manufacturers' chunks and whatever follows the last track are passed over."""
    start = data.find(b"MThd", 0, 1024)
    if start < 0:
        raise Unreadable("not a valid MIDI file (it has no MThd header)")
    if len(data) < start + 14:
        raise Unreadable(_CUT_OFF)
    kind, track_count, division = struct.unpack_from(">HHh", data, start + 8)
    tracks: list[list[Event]] = []
    while len(tracks) < track_count or data.startswith(b"MTrk", start):
        if start + 8 > len(data):
            raise Unreadable(_CUT_OFF)
        stop = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        if data.startswith(b"MTrk", start):
            try:
                tracks.append(_track(data[start + 8 : stop], stop - start - 8))
            except IndexError:
                raise Unreadable(f"{_CUT_OFF} in track {len(tracks) + 1}") from None
            except ValueError as error:
                raise Unreadable(f"not a valid MIDI file (track {len(tracks) + 1} has {error})") from None
        start = stop
    return MidiFile(kind, division, tracks)


def _track(data: bytes, stated_bytes: int) -> list[Event]:
    events: list[Event] = []
    at = tick = running = oversized = 0
    while at < stated_bytes:
        wait, at = (data[at], at + 1) if data[at] < 0x80 else _variable_number(data, at)
        tick += wait
        status = data[at]
        if status >= 0x80:
            at += 1
        elif not (status := running):  # which outlasts meta and system exclusive events, as it does in players
            raise ValueError(f"data with no status at tick {tick}")

        if status < EXCLUSIVE:
            running = status
            first, second, at = (data[at], 0, at + 1) if PROGRAM <= status < BEND else (data[at], data[at + 1], at + 2)
            if first | second > 127:
                oversized += 1
                first, second = first if status < KEY_PRESSURE else min(first, 127), min(second, 127)
            events.append((tick, status, first, second, b""))
        elif status == META:
            if data[at] == _END_OF_TRACK:
                events.append((tick, META, _END_OF_TRACK, 0, b""))
                break
            kind, (content, at) = data[at], _counted_bytes(data, at + 1)
            events.append((tick, META, kind, 0, content))
        elif status in (EXCLUSIVE, ESCAPE):
            content, at = _counted_bytes(data, at)
            events.append((tick, status, 0, 0, content))
        elif status in _SYSTEM_DATA_BYTES:  # clocks and the like, left in by a recorder
            at += _SYSTEM_DATA_BYTES[status]
        else:
            raise ValueError(f"the undefined status {status:X} at tick {tick}")
    if oversized > _SLIPS_ALLOWED and oversized > len(events) / 10:
        raise ValueError("garbled events")
    return events


def _variable_number(data: bytes, start: int) -> tuple[int, int]:
    """Its value, and where the bytes after it begin."""
    value = 0
    for at in range(start, start + 5):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    raise ValueError("a number that does not end")


def _counted_bytes(data: bytes, at: int) -> tuple[bytes, int]:
    count, at = _variable_number(data, at)
    if at + count > len(data):
        raise IndexError
    return data[at : at + count], at + count
