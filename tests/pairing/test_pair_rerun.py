"""A later run must neither double nor lose a row, nor let shared music go by two works."""

import shutil

import numpy as np
import pytest
from made_up import later, perform, silence, write_score
from shelves import Shelves

from scoreaudio.annotations.note_files import write_notes
from scoreaudio.catalog.splits import assign_splits


@pytest.fixture
def shelves(tmp_path):
    return Shelves(tmp_path)


def write_edition(path, *scores, shift=0):
    """The scores in one MIDI file, as its movements."""
    notes = np.concatenate([later(one.play(one.bar_order()).notes, 25 * place) for place, one in enumerate(scores)])
    notes["pitch"] += shift
    write_notes(notes, path)


def works(shelves):
    return [track.work for track in shelves.tracks()]


def test_the_row_of_a_deleted_copy_does_not_go_to_the_other_copy(shelves):
    shelves.add("a", 1)
    shutil.copy(shelves.audio / "take-a.wav", shelves.audio / "copy.wav")
    shelves.pair()
    saved = shelves.table.read_text()
    (shelves.audio / "copy.wav").unlink()
    assert "copy.wav is named in the table" in shelves.pair().warnings[0]
    assert shelves.table.read_text() == saved


def test_copies_that_are_moved_keep_a_row_each(shelves):
    shelves.add("a", 1)
    shutil.copy(shelves.audio / "take-a.wav", shelves.audio / "copy.wav")
    shelves.pair()
    saved = shelves.table.read_text()
    shelves.audio = shelves.audio.rename(shelves.audio.with_name("discs"))
    shelves.pair()
    assert shelves.table.read_text() == saved.replace("audio/", "discs/")


def test_files_that_the_user_named_are_followed_too(shelves):
    shelves.add("a", 1)
    shelves.add("b", 2)
    shelves.score("mine.krn", 3)
    saved = "score,audio\n./scores/mine.krn,audio/take-a.wav|audio/take-b.wav\n"
    shelves.table.write_text(saved)
    shelves.pair()
    shelves.scores = shelves.scores.rename(shelves.scores.with_name("notes"))
    (shelves.audio / "take-b.wav").rename(shelves.audio / "2.wav")
    shelves.pair()
    assert shelves.table.read_text() == "score,audio\nnotes/mine.krn,audio/take-a.wav|audio/2.wav\n"


def test_a_disc_that_is_ripped_again_in_another_order_is_named_but_not_one_with_the_same(shelves):
    one, two = (perform(shelves.score(f"{seed}.krn", seed)) for seed in (1, 2))
    shelves.record("disc.wav", one, silence(1), two)
    shelves.pair()
    saved = shelves.table.read_text()
    shelves.record("disc.wav", one, silence(1.1), two)
    assert shelves.pair().warnings == []
    shelves.record("disc.wav", two, silence(1), one)
    assert "disc.wav holds other music" in shelves.pair().warnings[0]
    assert shelves.table.read_text() == saved
    shelves.table.write_text(saved.splitlines(keepends=True)[0])
    assert shelves.pair().added == ["disc-2", "disc-1"]


def test_an_edition_from_another_folder_of_scores_shares_the_work(shelves, tmp_path):
    score = shelves.score("low.krn", 1)
    shelves.record("a.wav", perform(score))
    shelves.pair()
    (tmp_path / "more").mkdir()
    more = Shelves(tmp_path / "more")
    more.table = shelves.table
    write_edition(more.scores / "high.mid", score, shift=3)
    more.record("b.wav", perform(score, shift=3, seed=2))
    more.pair()
    assert (more.pairs()[1], works(more)) == (("high.mid", "b.wav"), ["low", "low"])


def test_a_row_without_a_work_gets_that_of_another_edition(shelves):
    score = shelves.score("low.krn", 1)
    write_edition(shelves.scores / "high.mid", score, shift=3)
    shelves.record("a.wav", perform(score))
    shelves.record("b.wav", perform(score, shift=3, seed=2))
    shelves.table.write_text("score,audio\nscores/low.krn,audio/a.wav\n")
    shelves.pair()
    assert [(track.work, track.split) for track in assign_splits(shelves.tracks())] == [("high", "train")] * 2


@pytest.mark.parametrize(
    ("names", "expected"), [("12", "111"), ("1B", "BBB"), ("AB", "ABA")], ids=["made up", "one chosen", "both chosen"]
)
def test_a_recording_of_two_movements_joins_their_works_unless_the_user_named_both(shelves, names, expected):
    movements = [shelves.score(f"{seed}.krn", seed) for seed in (1, 2)]
    for number, movement in enumerate(movements):
        shelves.record(f"{number}.wav", perform(movement))
    shelves.pair()
    shelves.table.write_text(
        shelves.table.read_text().replace(",1\n", f",{names[0]}\n").replace(",2\n", f",{names[1]}\n")
    )
    write_edition(shelves.scores / "sonata.mid", *movements)
    shelves.record("both.wav", *(perform(movement, seed=2) for movement in movements))
    summary = shelves.pair()
    assert (works(shelves), bool(summary.warnings)) == (list(expected), len(set(expected)) > 1)


def test_movements_that_a_new_score_adds_to_a_row_are_named(shelves, tmp_path):
    movements = shelves.score("first.krn", 1), write_score(tmp_path / "second.krn", seed=2)
    shelves.record("disc.wav", *map(perform, movements))
    shelves.pair()
    write_edition(shelves.scores / "sonata.mid", *movements)
    assert "sonata.mid, more than its rows have" in shelves.pair().warnings[0]
    shelves.table.write_text(shelves.table.read_text().splitlines(keepends=True)[0])
    assert (shelves.pair().warnings, shelves.pairs()) == ([], [("sonata.mid", "disc.wav")])
