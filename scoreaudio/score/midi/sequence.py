"""What matters in a MIDI file's tracks, by tick. Channels count on through the ports: the second has 16 to 31."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.midi.decoding import (
    BEND,
    CONTROLLER,
    ESCAPE,
    EXCLUSIVE,
    KEY_PRESSURE,
    META,
    NOTE_ON,
    PROGRAM,
    Event,
    MidiFile,
)
from scoreaudio.score.midi.synthesizer import Message
from scoreaudio.score.timing import DEFAULT_QUARTERS_PER_MINUTE, Metre

_TRACK_NAME, _DEVICE_NAME, _PORT, _TEMPO, _TIME_SIGNATURE = 0x03, 0x09, 0x21, 0x51, 0x58
_END_OF_EXCLUSIVE = b"\xf7"


@dataclass
class Sequence:
    """Keys are (track, channel, pitch)."""

    presses: dict[tuple[int, int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    releases: dict[tuple[int, int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    messages: list[Message] = field(default_factory=list)  # all else that a synthesizer acts on, track by track
    programs: dict[tuple[int | None, int], int] = field(default_factory=dict)  # by track or None, and channel
    track_names: dict[int, str] = field(default_factory=dict)
    quarter_s: dict[float, float] = field(default_factory=lambda: {0: 60 / DEFAULT_QUARTERS_PER_MINUTE})
    metres: dict[int, Metre] = field(default_factory=lambda: {0: Metre.of(4, 4)})
    last_tick: int = 0

    @classmethod
    def of(cls, file: MidiFile) -> "Sequence":
        sequence = cls()
        ports = _Ports(file.tracks)
        for track, events in enumerate(file.tracks):
            if file.kind == 2:  # its tracks play one after the other
                events = [(sequence.last_tick + event[0], *event[1:]) for event in events]
            sequence._add_track(track, events, ports)
            sequence.last_tick = max(sequence.last_tick, events[-1][0] if events else 0)
        return sequence

    def _add_track(self, track: int, events: list[Event], ports: "_Ports") -> None:
        first_channel = 16 * ports.opening[track]
        unsent = b""  # a system exclusive message may come in several packets
        for tick, status, first, second, data in events:
            kind, channel = status & 0xF0, first_channel + (status & 0x0F)
            if kind < KEY_PRESSURE:
                ticks = self.presses if kind == NOTE_ON and second else self.releases
                ticks[track, channel, first].append(tick)
            elif kind in (CONTROLLER, PROGRAM, BEND):
                self.messages.append(Message(tick, track, channel, kind, first, second))
                if kind == PROGRAM:
                    self.programs.setdefault((track, channel), first)
                    self.programs.setdefault((None, channel), first)
            elif status in (EXCLUSIVE, ESCAPE):
                unsent = b"\xf0" + data.removeprefix(b"\xf0") if status == EXCLUSIVE else unsent + data
                if unsent.endswith(_END_OF_EXCLUSIVE) or not unsent.startswith(b"\xf0"):
                    self.messages.append(Message(tick, track, first_channel, EXCLUSIVE, exclusive=unsent))
                    unsent = b""
            elif status == META and first == ports.kind:
                first_channel = 16 * ports.numbers[data]
            elif status == META:
                self._add_meta(track, tick, first, data)

    def _add_meta(self, track: int, tick: int, kind: int, data: bytes) -> None:
        if len(data) < {_TEMPO: 3, _TIME_SIGNATURE: 2}.get(kind, 0):
            raise Unreadable(f"not a valid MIDI file (track {track + 1} has a broken tempo or metre at tick {tick})")
        if kind == _TEMPO and any(data[:3]):
            self.quarter_s[tick] = int.from_bytes(data[:3]) / 1e6
        elif kind == _TIME_SIGNATURE and data[0] and data[1] <= 8:
            self.metres[tick] = Metre.of(data[0], 2 ** data[1])
        elif kind == _TRACK_NAME:
            self.track_names.setdefault(track, _track_name(data))


def _track_name(data: bytes) -> str:
    """The standard names no encoding. A name is too short to guess from, so what is not UTF-8 is Latin-1."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    return text.strip("\0 \t\r\n")


class _Ports:
    """The ports that tracks choose, by number or else by the name of a device."""

    def __init__(self, tracks: list[list[Event]]) -> None:
        chosen = [event for events in tracks for event in events if event[1] == META]
        self.kind = _PORT if any(event[2] == _PORT for event in chosen) else _DEVICE_NAME
        names = dict.fromkeys(event[4] for event in chosen if event[2] == self.kind)
        self.numbers = {name: sum(name[:1]) if self.kind == _PORT else place for place, name in enumerate(names)}
        stated = [self._before_the_notes(events) for events in tracks]
        # A track that sets up the others often names no port, while they all name one that need not be 0.
        played = [port or 0 for port, events in zip(stated, tracks, strict=True) if any(map(_is_note, events))]
        self.opening = [min(played, default=0) if port is None else port for port in stated]

    def _before_the_notes(self, events: list[Event]) -> int | None:
        opening = takewhile(lambda event: not _is_note(event), events)
        return next((self.numbers[event[4]] for event in opening if event[1:3] == (META, self.kind)), None)


def _is_note(event: Event) -> bool:
    return event[1] & 0xF0 == NOTE_ON
