"""Saarland Music Data: a Disklavier's MIDI, in time with the recording."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scoreaudio.catalog import RecipeOptions
from scoreaudio.recipes._annotations import tidied
from scoreaudio.records import make_notes
from scoreaudio.score import read_score
from scoreaudio.track import Reader, Repaired, Track


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    for track in tracks:
        midi = root / "midi" / f"{track.id}.mid"
        yield replace(track, notes=Reader(read_performance, (midi,), {"pedal": options.pedal is not False}))


def read_performance(path: Path, pedal: bool) -> Repaired:
    performance = read_score(path, pedal=pedal)
    notes = performance.play(performance.bar_order()).notes
    # The file's bars and beats are those of the recorder's clock, not of the music.
    return tidied(make_notes(notes["start"], notes["end"], notes["pitch"], instrument="piano"))
