import jams
import numpy as np
import pretty_midi
import pytest

from scoreaudio.errors import ScoreAudioError, TableError
from scoreaudio.records import make_notes
from scoreaudio.tables.notes import notes_csv, read_notes, write_notes

NOTES = make_notes(
    [0, 0.5, 0.5, 1, 3, 9000.1234],
    [3, 1, 1, 2.5, 4, 9001],
    [60, 60, 60, 60, 60, 127],
    instrument=[b"piano", b"piano", b"piano", b"piano", "Flöte; 1".encode(), b"=voice"],
    measure=[0, 1, 1, -1, 2, 2000],
    beat=[4, 1.5, 1.5, np.nan, 1, 1],
    repeat_pass=[1, 1, 1, 1, 2, 1],
    confidence=[0.25, 1, 0, np.nan, 0.5, 0.5],
)


def test_csv_is_in_the_swd_dialect_and_keeps_every_field(tmp_path):
    write_notes(NOTES, tmp_path / "n.CSV")
    assert (tmp_path / "n.CSV").read_text("utf-8").startswith("start;end;pitch;pitchclass;instrument;")
    assert read_notes(tmp_path / "n.CSV").tobytes() == NOTES.tobytes()


def test_exact_csv_keeps_every_digit():
    notes = make_notes([1 / 3], [np.pi], [60], beat=4 / 3, confidence=1 / 7)
    assert read_notes("n.csv", data=notes_csv(notes, exact=True).encode()).tobytes() == notes.tobytes()


def test_rounding_keeps_lengths_positive(tmp_path):
    write_notes(make_notes([1], [1.00001], [60]), tmp_path / "n.csv")
    assert read_notes(tmp_path / "n.csv")["end"] > 1


def test_jams_is_valid(tmp_path):
    write_notes(NOTES, tmp_path / "n.jams", duration_s=9100)
    loaded = jams.load(str(tmp_path / "n.jams"), validate=True, strict=True)
    intervals, pitch = loaded.annotations["note_midi"][0].to_interval_values()
    np.testing.assert_allclose(intervals, np.c_[NOTES["start"], NOTES["end"]])
    assert (pitch, loaded.file_metadata.duration) == (NOTES["pitch"].tolist(), 9100)


@pytest.mark.parametrize("count", [5, 6])
def test_midi_keeps_overlapping_notes_and_their_times(tmp_path, count):
    write_notes(NOTES[:count], tmp_path / "n.mid")
    parts = pretty_midi.PrettyMIDI(str(tmp_path / "n.mid")).instruments
    found = sorted((note.start, note.end, note.pitch) for part in parts for note in part.notes)
    np.testing.assert_allclose(found, NOTES[["start", "end", "pitch"]][:count].tolist(), rtol=0, atol=1e-3)
    assert not any(part.is_drum for part in parts)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ScoreAudioError, match=r"n\.txt.*\.jams"):
        write_notes(NOTES, tmp_path / "n.txt")
    assert not list(tmp_path.iterdir())


def test_durations_and_unsorted_rows():
    notes = read_notes("n.csv", data=b"Start;Duration;Pitch\n003.0;000.5;64\n002.5;000.0;68\n")
    assert notes[["start", "end", "pitch"]].tolist() == [(2.5, 2.5, 68), (3, 3.5, 64)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("start;pitch\n0;60", "'end' or 'duration'"),
        ("start;end;pitch\n", "no notes"),
        ("start;end;pitch\n0;1;60\n2;1;60", ":3: end .* before start"),
        ("start;end;pitch\n0;1;440", ":2: pitch is 440"),
        ("start;end;pitch\n0;1;60.5", ":2: .*whole number"),
        ("start;end;pitch\n90078;124382;60", ":2: .*seconds"),
    ],
)
def test_bad_notes(content, message):
    with pytest.raises(TableError, match=message):
        read_notes("n.csv", data=content.encode())
