"""Standard MIDI files. mido decodes the events; notes, seconds and bars are worked out here."""

import io
import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import mido
import numpy as np

from scoreaudio.records import NOTE, fit_text
from scoreaudio.score.general_midi import PROGRAM_NAMES
from scoreaudio.score.limits import MAX_BARS, MAX_MIDI_BYTES, Unreadable, check_limit
from scoreaudio.score.model import SHORTEST_NOTE_S, WRITTEN_BAR, WRITTEN_NOTE, Score
from scoreaudio.score.timing import DEFAULT_QUARTERS_PER_MINUTE, Metre, felt_metres, integrate

_KEY_SIGNATURE = re.compile(rb"(\xff\x59\x02)..", re.DOTALL)
_DRUM_CHANNEL = 9
_SUSTAIN_CONTROLLER = 64
_PEDAL_DOWN = 64
_SLACK_QUARTERS = 1e-6


@dataclass
class _Events:
    """What matters in a file, by tick. Keys are (track, channel, pitch)."""

    presses: dict[tuple[int, int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    releases: dict[tuple[int, int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    pedals: dict[int, list[tuple[int, bool]]] = field(default_factory=lambda: defaultdict(list))  # by channel
    programs: dict[tuple[int | None, int], int] = field(default_factory=dict)  # by track or None, and channel
    track_names: dict[int, str] = field(default_factory=dict)
    quarter_s: dict[float, float] = field(default_factory=lambda: {0: 60 / DEFAULT_QUARTERS_PER_MINUTE})
    metres: dict[int, Metre] = field(default_factory=lambda: {0: Metre.of(4, 4)})
    last_tick: int = 0


def read_midi(path: Path, pedal: bool = False) -> Score:
    """With `pedal`, a note lasts until the sustain pedal is lifted or its key is struck again."""
    file = _decode(path)
    events = _collect(file)
    instruments = _instruments(events, named_tracks=file.type != 0)
    rows = []
    for key, presses in events.presses.items():
        track, channel, pitch = key
        releases = _pair(presses, events.releases[key], events.last_tick)
        rows += [(press, release, pitch, channel, track) for press, release in zip(presses, releases, strict=True)]
    if not rows:
        raise Unreadable("it holds no pitched notes")
    rows.sort()
    table = np.array(rows, np.float64)
    if pedal:
        _sustain(table, events)

    quarters_per_tick, quarter_s = _clock(file.ticks_per_beat, events.quarter_s)
    start_quarters, end_quarters = integrate(quarters_per_tick, table[:, :2].T)
    metre_starts = integrate(quarters_per_tick, sorted(events.metres)).tolist()
    metres = dict(zip(metre_starts, (events.metres[tick] for tick in sorted(events.metres)), strict=True))
    edges, full_quarters, beat_quarters = _bar_lines(metres, start_quarters[-1], end_quarters.max())

    bars = np.zeros(len(edges) - 1, WRITTEN_BAR)
    edges_s = integrate(quarter_s, edges)
    bars["start"], bars["end"], bars["fill"] = edges_s[:-1], edges_s[1:], (np.diff(edges) / full_quarters).round(6)
    pickup = len(bars) > 1 and bars["fill"][0] < 1
    bars["measure"] = np.arange(len(bars)) + (not pickup)
    downbeats = edges[:-1].copy()
    downbeats[0] = edges[1] - full_quarters[0] if pickup else 0

    notes = np.zeros(len(table), WRITTEN_NOTE)
    notes["bar"] = bar = np.searchsorted(edges[1:-1], start_quarters + _SLACK_QUARTERS)
    notes["start"], notes["end"] = integrate(quarter_s, np.stack([start_quarters, end_quarters]))
    notes["end"][table[:, 0] == table[:, 1]] += SHORTEST_NOTE_S
    notes["pitch"] = table[:, 2]
    notes["beat"] = 1 + (start_quarters - downbeats[bar]) / beat_quarters[bar]
    notes["instrument"] = [instruments[track, channel] for _, _, _, channel, track in rows]
    return Score(str(path), notes, bars, tuple(range(len(bars))))


def _decode(path: Path) -> mido.MidiFile:
    check_limit(path.stat().st_size, MAX_MIDI_BYTES, "bytes for MIDI")
    data = _known_chunks(path.read_bytes())
    try:
        try:
            return mido.MidiFile(file=io.BytesIO(data), clip=True)
        except mido.KeySignatureError:  # sequencers do write such keys, and no note depends on them
            return mido.MidiFile(file=io.BytesIO(_KEY_SIGNATURE.sub(rb"\1\0\0", data)), clip=True)
    except EOFError:
        raise Unreadable("the MIDI data is cut off") from None
    except (OSError, ValueError, LookupError, TypeError, mido.KeySignatureError) as error:
        raise Unreadable(f"not a valid MIDI file ({error})") from None


def _known_chunks(data: bytes) -> bytes:
    """Without a RIFF wrapper and manufacturers' chunks, which the standard says to skip and mido refuses."""
    start, chunks = data.find(b"MThd", 0, 1024), []
    if start < 0:
        raise Unreadable("not a valid MIDI file (it has no MThd header)")
    while start < len(data):
        end = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        if data.startswith((b"MThd", b"MTrk"), start):
            chunks.append(data[start:end])
        start = end
    return b"".join(chunks)


def _collect(file: mido.MidiFile) -> _Events:
    events = _Events()
    for track, messages in enumerate(file.tracks):
        tick = events.last_tick if file.type == 2 else 0  # type 2 plays its tracks one after the other
        for message in messages:
            tick += message.time
            kind = message.type
            if kind in ("note_on", "note_off"):
                if message.channel != _DRUM_CHANNEL:
                    ticks = events.presses if kind == "note_on" and message.velocity else events.releases
                    ticks[track, message.channel, message.note].append(tick)
            elif kind == "control_change" and message.control == _SUSTAIN_CONTROLLER:
                events.pedals[message.channel].append((tick, message.value >= _PEDAL_DOWN))
            elif kind == "set_tempo" and message.tempo:
                events.quarter_s[tick] = message.tempo / 1e6
            elif kind == "time_signature" and message.numerator and message.denominator <= 256:
                events.metres[tick] = Metre.of(message.numerator, message.denominator)
            elif kind == "program_change":
                events.programs.setdefault((track, message.channel), message.program)
                events.programs.setdefault((None, message.channel), message.program)
            elif kind == "track_name":
                events.track_names.setdefault(track, message.name.strip("\0 \t\r\n"))
        events.last_tick = max(events.last_tick, tick)
    return events


def _instruments(events: _Events, named_tracks: bool) -> dict[tuple[int, int], bytes]:
    """The track's name, or else the program's. The only track of a type 0 file bears the title instead."""
    names = {}
    for track, channel in {key[:2] for key in events.presses}:
        program = events.programs.get((track, channel), events.programs.get((None, channel), 0))
        name = events.track_names.get(track) if named_tracks else None
        names[track, channel] = fit_text(name or PROGRAM_NAMES[program], NOTE["instrument"])
    return names


def _pair(presses: list[int], releases: list[int], last_tick: int) -> list[int]:
    """The release of each press of one key: first in, first out."""
    if len(presses) == len(releases) and all(map(int.__le__, presses, releases)):
        return releases
    if len(releases) > len(presses):  # pass over those that come while the key is up
        remaining = iter(releases)
        paired = [next((release for release in remaining if release > press), 0) for press in presses]
        if all(paired):
            return paired
    # Releases are missing, so counting them off would shift every later note.
    releases = [*releases, last_tick]
    return [releases[min(bisect_right(releases, press), len(releases) - 1)] for press in presses]


def _sustain(table: np.ndarray, events: _Events) -> None:
    """Lengthen the rows (press, release, pitch, channel, track), which are sorted by press."""
    strikes = defaultdict(list)
    for press, _, pitch, channel, _ in table.tolist():
        strikes[channel, pitch].append(press)
    for channel, moves in events.pedals.items():
        moves.sort(key=lambda move: move[0])
        ticks = [tick for tick, _ in moves]
        lifts = [tick for tick, down in moves if not down] + [events.last_tick]
        for row in np.flatnonzero(table[:, 3] == channel).tolist():
            press, release, pitch = table[row, :3].tolist()
            latest = bisect_left(ticks, release) - 1  # a pedal that goes down with the release comes too late
            if latest >= 0 and moves[latest][1]:
                again = strikes[channel, pitch]
                following = bisect_right(again, press)
                until = min([lifts[bisect_left(lifts, release)], *again[following : following + 1]])
                table[row, 1] = max(release, until)


def _clock(division: int, quarter_s: dict[float, float]) -> tuple[dict[float, float], dict[float, float]]:
    """Quarters per tick from each tick on, and seconds per quarter from each quarter on."""
    if division == 0 or (division < 0 and division & 0xFF == 0):
        raise Unreadable("its header gives a resolution of 0 ticks")
    if division > 0:
        quarters_per_tick: dict[float, float] = {0: 1 / division}
    else:  # SMPTE: ticks divide video frames, and the tempo only places the bar lines
        frames_per_s = -(division >> 8)
        ticks_per_s = (30000 / 1001 if frames_per_s == 29 else frames_per_s) * (division & 0xFF)
        quarters_per_tick = {tick: 1 / (ticks_per_s * seconds) for tick, seconds in quarter_s.items()}
    changes = integrate(quarters_per_tick, list(quarter_s)).tolist()
    return quarters_per_tick, dict(zip(changes, quarter_s.values(), strict=True))


def _bar_lines(metres: dict[float, Metre], last_start: float, last_end: float) -> tuple[np.ndarray, ...]:
    """Bar edges, and each bar's full length and beat, all in quarters."""
    end = max(last_end - _SLACK_QUARTERS, last_start + 2 * _SLACK_QUARTERS)
    starts = [start for start in metres if start < end]
    stops = [start - _SLACK_QUARTERS for start in starts[1:]] + [end]
    counts = [
        max(1, math.ceil((stop - start) / metres[start].bar_quarters))
        for start, stop in zip(starts, stops, strict=True)
    ]
    check_limit(sum(counts), MAX_BARS, "bars")

    lines = [(start, bar) for start, count in zip(starts, counts, strict=True) for bar in range(count)]
    edges = [start + bar * metres[start].bar_quarters for start, bar in lines]
    edges.append(edges[-1] + metres[starts[-1]].bar_quarters)
    return np.array(edges), *np.array(felt_metres([metres[start] for start, _ in lines])).T
