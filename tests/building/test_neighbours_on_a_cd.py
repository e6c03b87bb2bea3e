"""The pieces before and after a track do not colour its tuning."""

import numpy as np
import pytest
import soundfile
from small_corpus import write_pairs, written_notes

from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.building import build
from scoreaudio.timebase import RATE_HZ

START_S, END_S, CENTS = 15, 27, -20


@pytest.fixture(scope="module")
def tuning_of(tmp_path_factory):
    folder, notes = tmp_path_factory.mktemp("cd"), written_notes(0, END_S - START_S)
    neighbour = synthesize(written_notes(1, START_S), START_S, tuning_cents=25)
    soundfile.write(folder / "cd.flac", np.r_[neighbour, synthesize(notes, END_S - START_S, CENTS), neighbour], RATE_HZ)
    write_notes(notes, folder / "piece.mid")
    notes["start"] += START_S
    notes["end"] += START_S
    write_notes(notes, folder / "piece.csv")

    def built(role, spare_s, **options):
        row = {role: "piece.mid" if role == "score" else "piece.csv", "audio": "cd.flac"}
        pairs = write_pairs(folder / "pairs.csv", [row | {"start": START_S - spare_s, "end": END_S + spare_s}])
        return build(pairs, out=folder / "out", features=False, **options).rows[0].tuning_cents

    return built


@pytest.mark.parametrize("role", ["score", "notes"])
def test_nothing_outside_start_and_end_decides_the_tuning(tuning_of, role):
    assert tuning_of(role, 0) == pytest.approx(CENTS, abs=2)


@pytest.mark.parametrize("spare_s", [5, 15])
@pytest.mark.parametrize(
    ("role", "options"), [("score", {}), ("notes", {}), ("notes", {"check": False}), ("notes", {"labels": "aligned"})]
)
def test_within_them_only_the_labelled_music_does(tuning_of, role, options, spare_s):
    assert tuning_of(role, spare_s, **options) == pytest.approx(CENTS, abs=2)
