import mido
import numpy as np
import pytest
from pretty_midi import PrettyMIDI

from scoreaudio.alignment.result import Alignment
from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.records import make_notes
from scoreaudio.score.general_midi import PROGRAM_NAMES


def written(notes, folder):
    write_notes(notes, folder / "n.mid")
    return str(folder / "n.mid")


def test_each_part_has_its_name_and_program(tmp_path):
    names = ["Flöte", "P1", "Violino II", "Vl. I"]
    notes = make_notes([0] * 4, [1] * 4, 60, instrument=[name.encode() for name in names])
    for midi in Alignment(notes).to_pretty_midi(), PrettyMIDI(written(notes, tmp_path)):
        assert [(part.name, part.program) for part in midi.instruments] == list(
            zip(names, [73, 0, 40, 40], strict=True)
        )


def test_names_in_any_script_are_kept(tmp_path):
    names = ["Clarinet in B♭", "Скрипка", "箏"]
    path = written(make_notes([0, 1, 2], [1, 2, 3], 60, instrument=[name.encode() for name in names]), tmp_path)
    assert [part.name for part in PrettyMIDI(path, charset="utf-8").instruments] == names
    assert [name.decode() for name in read_notes(path)["instrument"]] == names


@pytest.mark.parametrize(
    ("last_s", "tolerance_s"), [(900.1234, 1e-9), *((s + 0.1234, s / 1.9e7) for s in (4e3, 9e3, 11e3))]
)
def test_overlapping_notes_keep_their_times_however_long_the_piece(tmp_path, last_s, tolerance_s):
    times_s = [(0, 3), (0.5001, 1), (0.5001, 1), (1, 2.5), (3, 4), (last_s, last_s + 1)]
    parts = PrettyMIDI(written(make_notes(*np.transpose(times_s), 60), tmp_path)).instruments
    found_s = sorted((note.start, note.end) for part in parts for note in part.notes)
    np.testing.assert_allclose(found_s, times_s, rtol=0, atol=tolerance_s)


def test_the_tempo_is_exact_at_every_resolution(tmp_path):
    for end_s in range(1000, 40_000, 200):
        messages = mido.MidiFile(written(make_notes([0], [end_s], 60), tmp_path)).tracks[0]
        assert [message.tempo for message in messages if message.type == "set_tempo"] == [500_000]


def test_a_note_of_no_length_still_sounds(tmp_path):
    [part] = PrettyMIDI(written(make_notes([1], [1], 60), tmp_path)).instruments
    assert part.notes[0].end == pytest.approx(1.0001)


@pytest.mark.parametrize(("programs", "parts"), [(13, 31), (1, 16), (20, 20)])
def test_an_orchestra_keeps_its_parts_and_a_channel_has_one_program_where_that_can_be(tmp_path, programs, parts):
    names = [f"{PROGRAM_NAMES[64 + index % programs]} {index}" for index in range(parts)]
    path = written(make_notes(np.arange(parts), parts, 60, instrument=names), tmp_path)
    assert read_notes(path)["instrument"].astype(str).tolist() == names
    assert {(part.name, part.program, part.is_drum) for part in PrettyMIDI(path).instruments} == {
        (name, 64 + index % programs, False) for index, name in enumerate(names)
    }
    changes = {(m.channel, m.program) for track in mido.MidiFile(path).tracks for m in track if hasattr(m, "program")}
    assert len(changes) == max(15, programs)
