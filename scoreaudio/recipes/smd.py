"""Saarland Music Data: a Disklavier's MIDI, in time with the recording."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scoreaudio.annotations.midi_files import read_midi_notes
from scoreaudio.catalog import RecipeOptions
from scoreaudio.recipes._annotations import tidied
from scoreaudio.track import Reader, Repaired, Track


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    for track in tracks:
        midi = root / "midi" / f"{track.id}.mid"
        yield replace(track, notes=Reader(read_performance, (midi,), {"pedal": options.pedal is not False}))


def read_performance(path: Path, pedal: bool) -> Repaired:
    notes = read_midi_notes(path, pedal=pedal)
    notes["instrument"] = "piano"  # the tracks bear the names of files and ports
    return tidied(notes)
