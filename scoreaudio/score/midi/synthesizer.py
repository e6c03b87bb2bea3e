"""What a General MIDI, GS or XG synthesizer makes of the messages between the notes: drums, tuning and pedal."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scoreaudio.score.midi.decoding import BEND, CONTROLLER, EXCLUSIVE, PROGRAM

BANK = 0
_DATA_ENTRY, _FINE_DATA_ENTRY, _SUSTAIN, _INCREMENT, _DECREMENT = 6, 38, 64, 96, 97
_UNREGISTERED_LOW, _UNREGISTERED_HIGH, _REGISTERED_LOW, _REGISTERED_HIGH = 98, 99, 100, 101
_ALL_SOUND_OFF, _RESET_CONTROLLERS, _ALL_NOTES_OFF = 120, 121, 123  # the mode messages after 123 end the notes too
_HEEDED = {BANK, _DATA_ENTRY, _FINE_DATA_ENTRY, _SUSTAIN, *range(_INCREMENT, 102), 120, 121, *range(123, 128)}
_BEND_RANGE, _FINE_TUNING, _COARSE_TUNING, _NO_PARAMETER = (0, 0), (0, 1), (0, 2), (127, 127)
_CENTRE, _FINE_CENTRE = 64, 8192  # of 7 and of 14 bits
_PEDAL_DOWN = 64

_DRUM_CHANNEL = 9
_GM2_DRUM_BANK, _GM2_MELODIC_BANK, _XG_DRUM_BANKS = 120, 121, (126, 127)
_XG_KITS = (0, 1, 8, 16, 24, 25, 32, 40, 48)  # the programs that every XG device has in bank 127

# The dot after a maker's number stands for any device.
_RESETS = {
    "GM": re.compile(rb"\xf0\x7e.\x09[\x01\x03]", re.DOTALL),
    "GS": re.compile(rb"\xf0\x41.\x42\x12(\x40\x00\x7f\x00|\x00\x00\x7f)", re.DOTALL),
    "XG": re.compile(rb"\xf0\x43.\x4c\x00\x00[\x7e\x7f]", re.DOTALL),
}
_MASTER_TUNING = re.compile(rb"\xf0\x7f.\x04([\x03\x04])(.)(.)\xf7", re.DOTALL)
_GS_SETTINGS = re.compile(rb"\xf0\x41.\x42\x12([\x40\x50])(.)(.)(.+).\xf7", re.DOTALL)
_XG_SETTINGS = re.compile(rb"\xf0\x43[\x10-\x1f]\x4c([\x00\x08])(.)(.)(.+)\xf7", re.DOTALL)
_SOME_KEYS_TUNED = re.compile(rb"\xf0[\x7e\x7f].\x08(?:\x02|\x07.)..((?:....)+)\xf7", re.DOTALL)
_ALL_KEYS_TUNED = re.compile(rb"\xf0\x7e.\x08(?:\x01|\x04.).{17}(.{384})", re.DOTALL)
_GS_PARTS = (9, *range(9), *range(10, 16))  # by block
_GS_PART_SETTINGS = {(1, 0x02): "channel", (1, 0x15): "drums", (1, 0x16): "key shift", (2, 0x10): "bend range"}
_XG_PART_SETTINGS = {1: "bank", 3: "program", 4: "channel", 7: "drums", 8: "key shift", 0x23: "bend range"}


class Message(NamedTuple):
    time: float  # in ticks or seconds
    track: int
    channel: int  # counted on through the ports
    kind: int
    first: int = 0  # the data bytes
    second: int = 0
    exclusive: bytes = b""  # a system exclusive message, with its first and last byte


class Sound(NamedTuple):
    """What a key would give. Tuning and bend are rounded apart, lest a temperament straddle two semitones."""

    drums: bool
    tuning_semitones: int
    bend_semitones: int


@dataclass
class Channel:
    """The history of one channel. Lists are in order of time."""

    sounds: dict[float, Sound]  # from each time on, with all that is sent at that very time
    pedal_moves: list[tuple[float, bool]] = field(default_factory=list)
    keys_released: list[float] = field(default_factory=list)  # all at once
    silenced: list[float] = field(default_factory=list)  # whatever the pedal does


@dataclass
class _Part:
    """One of a synthesizer's 16 players, each of which listens to a channel."""

    channel: int
    drums: bool
    drums_by_default: bool  # with a bank that does not say
    bank: int | None = None
    bend: int = 0
    key_shift: int = 0
    registered: bool = True
    parameter: tuple[int, int] = _NO_PARAMETER
    values: dict[tuple[int, int], int] = field(
        default_factory=lambda: {_BEND_RANGE: 2 << 7, _FINE_TUNING: _FINE_CENTRE, _COARSE_TUNING: _FINE_CENTRE}
    )

    def control(self, controller: int, value: int) -> None:
        if controller == BANK:
            self.bank = value
        elif controller == _RESET_CONTROLLERS:
            self.bend, self.parameter = 0, _NO_PARAMETER
        elif controller in (_UNREGISTERED_LOW, _UNREGISTERED_HIGH):
            self.registered = False
        elif controller in (_REGISTERED_LOW, _REGISTERED_HIGH):
            high, low = self.parameter
            self.registered, self.parameter = True, (high, value) if controller == _REGISTERED_LOW else (value, low)
        elif self.registered and self.parameter in self.values:
            before, step = self.values[self.parameter], 128 if self.parameter == _COARSE_TUNING else 1
            entered = {
                _DATA_ENTRY: value << 7,
                _FINE_DATA_ENTRY: before & ~127 | value,
                _INCREMENT: before + step,
                _DECREMENT: max(before - step, 0),
            }
            self.values[self.parameter] = entered.get(controller, before)

    def choose_program(self, standards: set[str]) -> None:
        """Only now does a bank take effect. In GS, the banks of XG's drums hold the melodic sounds of the MT-32."""
        is_gs, is_xg = standards == {"GS"}, standards == {"XG"}
        if self.bank == _GM2_DRUM_BANK or (self.bank in _XG_DRUM_BANKS and not is_gs):
            self.drums = True
        elif self.bank is not None:
            self.drums = self.drums_by_default and self.bank != _GM2_MELODIC_BANK and not is_xg

    def sound(self, master_coarse: int, master_fine: float) -> Sound:
        range_semitones, range_cents = divmod(self.values[_BEND_RANGE], 128)
        coarse = master_coarse + self.key_shift + (self.values[_COARSE_TUNING] >> 7) - _CENTRE
        fine = master_fine + self.values[_FINE_TUNING] / _FINE_CENTRE - 1
        bend = self.bend / _FINE_CENTRE * (range_semitones + range_cents / 100)
        return Sound(self.drums, coarse + _nearest(fine), _nearest(bend))


def _nearest(semitones: float) -> int:
    """A quarter-tone stays with its key, even if it is a cent too wide."""
    return int(semitones + math.copysign(0.49, semitones))


class Synthesizer:
    """Listens to one port. `channels` has the 16 histories, and `unsupported` the time and name of other events."""

    def __init__(self, standards: set[str]) -> None:
        self.standards = standards  # "GS", "XG", both or neither
        self.unsupported: list[tuple[float, str]] = []
        self.channels = [Channel({-math.inf: Sound(number == _DRUM_CHANNEL, 0, 0)}) for number in range(16)]
        self._reset()

    def _reset(self) -> None:
        self.parts = [_Part(number, number == _DRUM_CHANNEL, number == _DRUM_CHANNEL) for number in range(16)]
        self.listeners = [[part] for part in self.parts]
        self.master_coarse, self.master_fine = 0, 0.0  # in semitones

    def receive(self, time: float, number: int, kind: int, first: int, second: int) -> None:
        channel = self.channels[number]
        if kind == CONTROLLER and first in (_SUSTAIN, _RESET_CONTROLLERS):
            channel.pedal_moves.append((time, first == _SUSTAIN and second >= _PEDAL_DOWN))
            if first == _SUSTAIN:
                return
        elif kind == CONTROLLER and (first == _ALL_SOUND_OFF or first >= _ALL_NOTES_OFF):
            channel.keys_released.append(time)
            if first == _ALL_SOUND_OFF:
                channel.silenced.append(time)
        for part in self.listeners[number]:
            if kind == BEND:
                part.bend = (second << 7 | first) - _FINE_CENTRE
            elif kind == PROGRAM:
                part.choose_program(self.standards)
            else:
                part.control(first, second)
        self._record_sound(time, number)

    def _record_sound(self, time: float, number: int) -> None:
        parts = self.listeners[number]
        part = parts[0] if len(parts) == 1 else min(parts, key=lambda part: part.drums)
        sound, sounds = part.sound(self.master_coarse, self.master_fine), self.channels[number].sounds
        if sound != next(reversed(sounds.values())):
            sounds[time] = sound

    def receive_exclusive(self, time: float, message: bytes) -> None:
        if _reset_in(message):
            self._reset()
            for channel in self.channels:
                channel.pedal_moves.append((time, False))
        elif found := _MASTER_TUNING.match(message):
            kind, low, high = b"".join(found.groups())
            if kind == 4:
                self.master_coarse = high - _CENTRE
            else:
                self.master_fine = (high << 7 | low) / _FINE_CENTRE - 1
        elif found := _GS_SETTINGS.match(message):
            group, block = divmod(found[2][0], 16)
            if group == block == 0:
                self._set_master(found[3][0], found[4], key_shift_address=5)
            for address, value in enumerate(found[4], found[3][0]):
                self._set_part(self.parts[_GS_PARTS[block]], _GS_PART_SETTINGS.get((group, address)), value)
        elif (found := _XG_SETTINGS.match(message)) and found[1] + found[2] == b"\0\0":
            self._set_master(found[3][0], found[4], key_shift_address=6)
        elif found and found[1] != b"\0":
            for address, value in enumerate(found[4], found[3][0]):
                self._set_part(self.parts[found[2][0] % 16], _XG_PART_SETTINGS.get(address), value)
        else:
            if fault := _unsupported(message):
                self.unsupported.append((time, fault))
            return
        for number in range(16):
            self._record_sound(time, number)

    def _set_master(self, address: int, values: bytes, key_shift_address: int) -> None:
        if address == 0 and len(values) >= 4:  # half a byte in each, in tenths of a cent
            tuning = sum((nibble & 15) << 4 * place for place, nibble in enumerate(values[3::-1]))
            self.master_fine = max(-1, min((tuning - 1024) / 1000, 1))
        if 0 <= key_shift_address - address < len(values):
            self.master_coarse = values[key_shift_address - address] - _CENTRE

    def _set_part(self, part: _Part, setting: str | None, value: int) -> None:
        if setting == "drums":
            part.drums, part.drums_by_default, part.bank = value > 0, value > 0, None
        elif setting == "key shift":
            part.key_shift = value - _CENTRE
        elif setting == "bend range":
            part.values[_BEND_RANGE] = (value - _CENTRE) << 7
        elif setting == "bank":
            part.bank = value
        elif setting == "program":
            part.choose_program({"XG"})
        elif setting == "channel":  # one that no part listens to keeps its notes, like a part that is turned down
            part.channel = value
            self.listeners = [
                sorted((part for part in self.parts if part.channel == number), key=lambda part: part is not own)
                or [own]
                for number, own in enumerate(self.parts)
            ]


def synthesizers_after(messages: Iterable[Message]) -> dict[int, Synthesizer]:
    """Each port's synthesizer after these messages, which come track by track."""
    heeded = [message for message in messages if message.kind != CONTROLLER or message.first in _HEEDED]
    # Tracks have no order among themselves, and a reset is never meant to undo what another sets up with it.
    resets = {
        (message.time, message.track)
        for message in heeded
        if message.kind == EXCLUSIVE and _reset_in(message.exclusive)
    }
    heeded.sort(key=lambda message: (message.time, (message.time, message.track) not in resets))
    standards = _standards(heeded)
    ports: dict[int, Synthesizer] = defaultdict(lambda: Synthesizer(standards))
    for time, _, channel, kind, first, second, exclusive in heeded:
        if kind == EXCLUSIVE:
            ports[_addressed_port(exclusive, channel // 16)].receive_exclusive(time, exclusive)
        else:
            ports[channel // 16].receive(time, channel % 16, kind, first, second)
    return ports


def _standards(messages: list[Message]) -> set[str]:
    """Those that the file resets. Many files for GS send no reset, but choose programs that XG has no drums for."""
    resets = {_reset_in(message.exclusive) or "" for message in messages if message.kind == EXCLUSIVE}
    if named := resets & {"GS", "XG"}:
        return named
    banks = {}
    for _, _, channel, kind, first, second, _ in messages:
        if kind == CONTROLLER and first == BANK:
            banks[channel] = second
        elif kind == PROGRAM and banks.get(channel) == 127 and first not in _XG_KITS and channel % 16 != _DRUM_CHANNEL:
            return {"GS"}
    return set()


def _reset_in(message: bytes) -> str | None:
    return next((standard for standard, pattern in _RESETS.items() if pattern.match(message)), None)


def _addressed_port(message: bytes, port: int) -> int:
    """A device with several ports takes settings for all its parts through any of them."""
    if found := _GS_SETTINGS.match(message):
        return port ^ (found[1] == b"\x50")
    found = _XG_SETTINGS.match(message)
    return (found and found[2][0] // 16) or port


def _unsupported(message: bytes) -> str | None:
    if b"\x80" <= message[:1] < b"\xf0":
        return "a channel message inside an escape (F7) event"
    tunings: list[tuple[int, bytes]] = []
    if found := _SOME_KEYS_TUNED.match(message):
        tunings = [(found[1][at], found[1][at + 1 : at + 4]) for at in range(0, len(found[1]), 4)]
    elif found := _ALL_KEYS_TUNED.match(message):
        tunings = [(key, found[1][3 * key : 3 * key + 3]) for key in range(128)]
    for key, tuning in tunings:
        if tuning != b"\x7f\x7f\x7f" and _nearest(tuning[0] + tuning[1] / 128 - key):  # 7F 7F 7F: no change
            return f"a MIDI Tuning Standard message that gives key {key} another pitch"
    return None
