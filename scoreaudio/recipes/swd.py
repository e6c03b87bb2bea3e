"""Schubert Winterreise Dataset.

Scores are the MIDI files, since the MusicXML has the voice in the wrong octave. Chords and keys are the audio
annotations, which are in the key that was sung; the score annotations of two songs are a tone too high.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from scoreaudio.annotations.harte import pitch_class
from scoreaudio.catalog import RecipeOptions
from scoreaudio.recipes._annotations import read_chords, read_keys, read_tidy_notes
from scoreaudio.score import Score, read_score
from scoreaudio.tables import read_table
from scoreaudio.track import Reader, Track

_LATE_NOTES = "Schubert_D911-08"
_LOW_KEYS = "Keys are those of annotator 1; annotators 2 and 3 are two and four semitones low in this song."
_REPAIRS = {
    "Schubert_D911-06": (_LOW_KEYS,),
    _LATE_NOTES: ("The published notes are a beat late from bar 28, and are not used.",),
    "Schubert_D911-22": (_LOW_KEYS,),
}


def describe(tracks: list[Track], root: Path, options: RecipeOptions) -> Iterator[Track]:
    annotations = root / "02_Annotations"
    written = _tonics(annotations / "ann_score_globalkey.csv", "WorkID")
    sung = _tonics(annotations / "ann_audio_globalkey.csv", "WorkID", "PerformanceID")
    for track in tracks:
        name = f"{track.id}.csv"
        notes = Reader(read_tidy_notes, (annotations / "ann_audio_note" / name,))
        known = track.id in sung and track.work in written
        yield replace(
            track,
            score=Reader(read_song, (root / "01_RawData" / "score_midi" / f"{track.work}.mid",)),
            notes=None if track.work == _LATE_NOTES else notes,
            measures=annotations / "ann_audio_measure" / name,
            chords=Reader(read_chords, (annotations / "ann_audio_chord" / name,)),
            keys=Reader(read_keys, (annotations / "ann_audio_localkey-ann1" / name,)),
            transposition=(sung[track.id] - written[track.work] + 6) % 12 - 6 if known else None,
            repairs=track.repairs + _REPAIRS.get(track.work, ()),
        )


def read_song(path: Path) -> Score:
    """With the instruments' names as in the published notes: `voice` and `piano`."""
    score = read_score(path)
    notes = score.written_notes.copy()
    notes["instrument"] = np.char.lower(notes["instrument"])
    return replace(score, written_notes=notes)


def _tonics(path: Path, *id_columns: str) -> dict[str, int]:
    """The tonic of each global key in semitones above C, by work or track id."""
    table = read_table(path, [*id_columns, "key"])
    tonics = {}
    for row, (key, *id_parts) in enumerate(zip(*map(table.text, ("key", *id_columns)), strict=True)):
        if not (tonic := re.match(r"([A-G][#b]*)(:|$)", key)):
            raise table.error(row, f"{key!r} is not a key, such as Eb:maj")
        tonics["_".join(id_parts)] = pitch_class(tonic[1])
    return tonics
