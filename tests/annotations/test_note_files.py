import subprocess
import sys

import numpy as np
import pytest

import scoreaudio
from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.building import job
from scoreaudio.errors import ScoreAudioError, TableError
from scoreaudio.records import make_notes
from scoreaudio.shard import read_shard
from scoreaudio.tables.notes import notes_csv, read_csv_notes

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
    assert read_csv_notes("n.csv", data=notes_csv(notes, exact=True).encode()).tobytes() == notes.tobytes()


def test_rounding_keeps_lengths_positive(tmp_path):
    write_notes(make_notes([1], [1.00001], [60]), tmp_path / "n.csv")
    assert read_notes(tmp_path / "n.csv")["end"] > 1


@pytest.mark.parametrize("suffix", [".jams", ".MID"])
def test_an_export_is_read_back_with_its_times_pitches_and_instruments(tmp_path, suffix):
    write_notes(NOTES[:5], tmp_path / f"n{suffix}")
    found = read_notes(tmp_path / f"n{suffix}")
    fields = ["start", "end", "pitch", "instrument"]
    assert found[fields].tolist() == NOTES[fields][:5].tolist()
    assert (found["measure"] == -1).all() and np.isnan(found["beat"]).all()
    np.testing.assert_array_equal(found["confidence"], NOTES["confidence"][:5] if suffix == ".jams" else np.nan)


def test_csv_output_loads_neither_jams_nor_pretty_midi(score, tmp_path):
    code = "import sys, scoreaudio; scoreaudio.notes(*sys.argv[1:]); print({'jams', 'pretty_midi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, score.name, tmp_path / "n.csv"], text=True) == "set()\n"


@pytest.mark.parametrize("suffix", [".jams", ".mid"])
def test_a_table_of_pairs_takes_an_export_as_notes(tmp_path, monkeypatch, suffix):
    write_notes(NOTES[:5], tmp_path / f"n{suffix}")
    (tmp_path / "pairs.csv").write_text(f"id,audio,notes\na,,n{suffix}\n")

    def build():
        return scoreaudio.build(tmp_path / "pairs.csv", out=tmp_path / "out", features=False, jobs=1)

    assert build().built == ("a",)
    assert read_shard(tmp_path / "out/a.h5").alignment.notes["instrument"].tolist() == NOTES["instrument"][:5].tolist()
    monkeypatch.setattr(job, "READER_VERSION", job.READER_VERSION + 1)
    assert bool(build().built) == (suffix == ".mid")


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ScoreAudioError, match=r"n\.txt.*\.jams"):
        write_notes(NOTES, tmp_path / "n.txt")
    assert not list(tmp_path.iterdir())


def test_durations_and_unsorted_rows():
    notes = read_csv_notes("n.csv", data=b"Start;Duration;Pitch\n003.0;000.5;64\n002.5;000.0;68\n")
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
        read_csv_notes("n.csv", data=content.encode())
