"""Notes as MIDI whose seconds are those of a recording."""

from collections import defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.records import make_notes
from scoreaudio.score import read_score
from scoreaudio.score.general_midi import program_of
from scoreaudio.tables.notes import TICKS_PER_SECOND, instrument_names, ticks

if TYPE_CHECKING:
    from pretty_midi import Instrument, PrettyMIDI

_MOST_TICKS = 9_900_000  # pretty_midi takes a longer file for corrupt
_TEMPO = 120 - 1e-10  # it truncates the microseconds of a quarter, and exactly 120 can give 499,999
_VELOCITY = 80
_CHANNELS = 15  # without that of the drums


def read_midi_notes(path: Path, *, pedal: bool = False) -> np.ndarray:
    """`NOTE` rows sorted by start. They get no bars and beats, which are the recorder's clock and not the music's."""
    performance = read_score(path, pedal=pedal)
    notes = performance.play(performance.bar_order()).notes
    return make_notes(notes["start"], notes["end"], notes["pitch"], instrument=notes["instrument"])


def to_pretty_midi(notes: np.ndarray) -> "PrettyMIDI":
    """`NOTE` rows with a track for each instrument, under its name and program. An unknown one is a piano.

    A tick is 0.1 ms, or a ten-millionth of the length if that is more.
    MIDI cannot say which of two overlapping notes of one pitch ends, so the later one moves to a further track.
    """
    from pretty_midi import Instrument, Note, PrettyMIDI

    ticks_per_quarter = int(min(TICKS_PER_SECOND, _MOST_TICKS / notes["end"].max(initial=1)) / 2)
    ticks_per_s = 2 * ticks_per_quarter
    start, end = ticks(notes, ticks_per_s)
    end = np.maximum(end, start + 1)
    names = instrument_names(notes)

    tracks: dict[tuple[str, int], Instrument] = {}
    busy_until: dict[tuple[str, int], list[int]] = defaultdict(list)
    for on, off, pitch, name in sorted(zip(start.tolist(), end.tolist(), notes["pitch"].tolist(), names, strict=True)):
        layers = busy_until[name, pitch]
        layer = next((index for index, until in enumerate(layers) if until <= on), len(layers))
        layers[layer : layer + 1] = [off]
        if (name, layer) not in tracks:
            tracks[name, layer] = Instrument(program_of(name) or 0, name=name)
        tracks[name, layer].notes.append(Note(_VELOCITY, pitch, on / ticks_per_s, off / ticks_per_s))

    # MIDI names no encoding, and mido and pretty_midi take it for Latin-1.
    charset = "latin1" if max("".join(set(names)), default="") <= "\xff" else "utf-8"
    midi = PrettyMIDI(resolution=ticks_per_quarter, initial_tempo=_TEMPO, charset=charset)
    midi.instruments = _in_channel_order([tracks[key] for key in sorted(tracks)])
    return midi


def _in_channel_order(tracks: list["Instrument"]) -> list["Instrument"]:
    """pretty_midi deals the channels out in turn, and a synthesiser plays one program on each.

    So where tracks must share a channel, those of one program come 15 apart, with empty ones in the gaps.
    """
    from pretty_midi import Instrument

    programs = dict.fromkeys(track.program for track in tracks)
    if not len(programs) <= _CHANNELS < len(tracks):
        return tracks
    channels = [[track for track in tracks if track.program == program] for program in programs]
    while len(channels) < _CHANNELS:
        fullest = max(channels, key=len)
        channels.append(fullest[1::2])
        del fullest[1::2]
    dealt = [
        track or Instrument(channel[0].program)
        for turn in zip_longest(*channels)
        for track, channel in zip(turn, channels, strict=True)
    ]
    while not dealt[-1].notes:
        dealt.pop()
    return dealt
