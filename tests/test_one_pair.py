import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from doc_examples import python_blocks
from made_up import perform, share_found, write_score

import scoreaudio
from scoreaudio.annotations.note_files import read_notes_and_masks
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.cli import main
from scoreaudio.errors import ScoreError
from scoreaudio.tables.measures import read_measures
from scoreaudio.timebase import RATE_HZ


@pytest.fixture
def played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes = perform(write_score(tmp_path / "score.krn", 8, barlines={5: ":|!"}), shift=-2)
    soundfile.write("take.flac", synthesize(notes), RATE_HZ)
    return notes


def align(*options):
    return CliRunner().invoke(main, ["align", "score.krn", "take.flac", *options], catch_exceptions=False)


@pytest.mark.parametrize("name", ["notes.csv", "notes.mid"])
def test_it_writes_the_notes_and_says_what_it_found(played, name):
    result = align("-o", name)

    assert share_found(played, scoreaudio.notes(name)) > 0.97
    assert "Transposition -2" in result.stdout
    assert "Bars played: 1-4, 1-8" in result.stdout


def test_jams_has_the_masked_stretches(played):
    noise = np.random.default_rng(0).normal(0, 0.1, 6 * RATE_HZ)
    soundfile.write("take.flac", np.r_[synthesize(played), noise], RATE_HZ)
    masked = scoreaudio.align("score.krn", "take.flac", "notes.jams").masked

    _, written = read_notes_and_masks("notes.jams")
    assert len(masked) and written["label"].tolist() == masked["label"].tolist()
    assert written["start"] == pytest.approx(masked["start"], abs=1e-4)


def test_it_can_draw_and_sonify(played, tmp_path):
    align("-o", "notes.jams", "--picture", "labels.png", "--sonification", "check.wav")

    assert (tmp_path / "labels.png").read_bytes().startswith(b"\x89PNG")
    assert soundfile.info("check.wav").channels == 2


@pytest.mark.parametrize("name", ["bars.csv", "bars.txt"])
def test_bar_times_come_back_as_a_measure_file(played, name):
    assert f"Wrote notes.csv, {name}" in align("-o", "notes.csv", "--bars", name).stdout
    first, again = (scoreaudio.align("score.krn", "take.flac", measures=given) for given in (None, name))

    assert read_measures(name).time_s == pytest.approx(first.bars["start"], abs=1e-4)
    assert again.notes["start"] == pytest.approx(first.notes["start"], abs=0.01)
    assert (again.bar_runs(), again.repairs) == ([(1, 4), (1, 8)], ())


def test_bar_times_need_a_score_with_bars(played, tmp_path):
    (tmp_path / "plain.csv").write_text("start;end;pitch\n0;1;60\n1;2;62\n")
    with pytest.raises(ScoreError, match="has no bar numbers"):
        scoreaudio.align("plain.csv", "take.flac", bars="bars.txt")


def test_options_fix_its_choices(played):
    result = align("-o", "notes.csv", "--repeats", "yes", "--transposition", "-2", "--tuning", "10")

    assert "Transposition -2, tuning +10 cents" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "score.krn/notes.csv"], "score.krn: is a file, not a folder"),
        (["-o", "notes.pdf"], "notes.pdf"),
        (["-o", "notes.csv", "--picture", "labels.doc"], "labels.doc"),
        (["-o", "notes.csv", "--sonification", "take.flac"], "is one of the inputs"),
        (["-o", "notes.csv", "--bars", "bars.lab"], "bars.lab: the name must end in .csv or .txt"),
        (["-o", "notes.csv", "--bars", "notes.csv"], "is given for two outputs"),
        (["-o", "notes.csv", "--bars", "bars.csv", "--measures", "bars.csv"], "is one of the inputs"),
        (["-o", "notes.csv", "--tuning", "415"], "-50 to 50 cents"),
        (["-o", "notes.csv", "--transposition", "3"], "does not sound like"),
        (["-o", "notes.csv", "--measures", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(played, tmp_path, options, message):
    result = align(*options)

    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["score.krn", "take.flac"]


def test_the_synctoolbox_method_labels_the_same_bars(played):
    pytest.importorskip("synctoolbox")
    found = scoreaudio.align("score.krn", "take.flac", method="synctoolbox")

    assert found.bar_runs() == [(1, 4), (1, 8)]
    assert share_found(played, found.notes, 0.1) > 0.9


def test_the_manual_examples_run(played, tmp_path):
    (tmp_path / "pairs.csv").write_text("score,audio\nscore.krn,take.flac\n")
    names = {}
    for block in python_blocks("api"):
        exec(block, names)

    assert share_found(played, names["alignment"].notes) > 0.97
    assert names["summary"].built == ("take",)


@pytest.mark.parametrize(
    ("case", "most_missed"),
    [
        ("disklavier/Chopin_Op028-11", 0.02),
        ("ensemble/Bach10_05-DieNacht", 0.055),
        ("song/Schubert_D911-22_HU33", 0.045),
    ],
)
def test_real_recordings(real_data, case, most_missed):
    folder = real_data / "bench/cases" / case
    truth = np.genfromtxt(folder / "truth.csv", delimiter=";", names=True)
    found = scoreaudio.align(folder / "score.mid", folder / "audio.flac")

    assert 1 - share_found(truth[truth["timed"] == 1], found.notes, 0.1) <= most_missed
    assert found.trust > 0.8
