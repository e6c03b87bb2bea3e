"""Standard MIDI Files: from bytes to events, to strokes of keys, to the notes that sound, in bars."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from scoreaudio.score.general_midi import PROGRAM_NAMES
from scoreaudio.score.limits import MAX_MIDI_BYTES, Unreadable, check_limit
from scoreaudio.score.midi.bars import in_bars
from scoreaudio.score.midi.decoding import decode
from scoreaudio.score.midi.keys import STROKE, pair_releases, sounding_strokes
from scoreaudio.score.midi.sequence import Sequence
from scoreaudio.score.midi.synthesizer import Synthesizer, synthesizers_after
from scoreaudio.score.model import Score
from scoreaudio.score.timing import integrate


def read_midi(path: Path, pedal: bool = False) -> Score:
    """With `pedal`, a note lasts until the sustain pedal is lifted or its key is struck again."""
    check_limit(path.stat().st_size, MAX_MIDI_BYTES, "bytes for MIDI")
    file = decode(path.read_bytes())
    sequence = Sequence.of(file)
    ports = synthesizers_after(sequence.messages)
    strokes = sounding_strokes(_strokes(sequence, ports), ports, pedal, sequence.last_tick)

    quarters_per_tick, quarter_s = _clock(file.division, sequence.quarter_s)
    quarters = integrate(quarters_per_tick, np.stack([strokes["press"], strokes["release"]]))
    metre_ticks = sorted(sequence.metres)
    metre_starts = integrate(quarters_per_tick, metre_ticks).tolist()
    metres = {start: sequence.metres[tick] for start, tick in zip(metre_starts, metre_ticks, strict=True)}
    instruments = _instruments(sequence, named_tracks=file.kind != 0)
    score = in_bars(str(path), strokes, quarters, integrate(quarter_s, quarters), instruments, metres, quarter_s)

    for tick, event in sorted(fault for port in ports.values() for fault in port.unsupported)[:1]:
        time_s = integrate(quarter_s, integrate(quarters_per_tick, [tick]))[0]
        bar = score.written_bars[score.written_bars["start"] <= time_s + 1e-9][-1]
        raise Unreadable(f"bar {bar['measure']}: {event} is not supported")
    return score


def _strokes(sequence: Sequence, ports: Mapping[int, Synthesizer]) -> np.ndarray:
    strokes = np.zeros(sum(map(len, sequence.presses.values())), STROKE)
    start = 0
    for key, presses in sequence.presses.items():
        own = strokes[start : start + len(presses)]
        _, channel, _ = key
        own["track"], own["channel"], own["pitch"] = key
        all_released = ports[channel // 16].channels[channel % 16].keys_released
        own["press"] = presses
        own["release"] = pair_releases(presses, sequence.releases[key], all_released, sequence.last_tick)
        start += len(presses)
    return strokes


def _instruments(sequence: Sequence, named_tracks: bool) -> dict[tuple[int, int], str]:
    """The track's name, or else the program's. A name that many programs share is the title, as in a type 0 file."""
    programs, programs_by_name = {}, defaultdict(set)
    for track, channel in {key[:2] for key in sequence.presses}:
        programs[track, channel] = sequence.programs.get((track, channel), sequence.programs.get((None, channel), 0))
        programs_by_name[sequence.track_names.get(track)].add(programs[track, channel])
    names = {track: name for track, name in sequence.track_names.items() if len(programs_by_name[name]) < 3}
    return {key: (named_tracks and names.get(key[0])) or PROGRAM_NAMES[program] for key, program in programs.items()}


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
