import re
from pathlib import Path

import numpy as np
import pytest
from made_up import bar_starts_s, later, perform, recording_of, share_found, share_masked, write_score

from scoreaudio.alignment import Alignment, align_score
from scoreaudio.alignment.guidance import _still_masked
from scoreaudio.audio import Recording, open_recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import AlignmentError
from scoreaudio.records import BAR, SPAN
from scoreaudio.score import read_score
from scoreaudio.tables.measures import Measures, read_measures
from scoreaudio.timebase import RATE_HZ


def measures(time_s, number):
    return Measures(Path("bars.csv"), np.array(time_s, float), np.array(number, float))


@pytest.mark.parametrize("rows", [[6], [0], [3, 9], [9, 10, 11]])
def test_a_few_right_rows_are_taken_without_a_word(score, truth, rows):
    found = align_score(score, recording_of(truth), measures(bar_starts_s(truth)[rows], np.add(rows, 1)))

    assert share_found(truth, found.notes) > 0.97
    assert not found.repairs


def test_a_few_rows_are_numbered_as_printed_in_any_pass(tmp_path):
    score = write_score(tmp_path / "repeat.krn", 8, barlines={7: ":|!"})
    played = perform(score)
    found = align_score(score, recording_of(played), measures(bar_starts_s(played)[[4, 7, 13]], [5, 2, 8]))

    assert (found.bar_runs(), found.repairs) == ([(1, 6), (1, 8)], ())


def test_a_few_rows_that_count_through_a_repeat_are_read_so_with_a_note(tmp_path):
    score = write_score(tmp_path / "repeat.krn", 8, barlines={7: ":|!"})
    played = perform(score)
    found = align_score(score, recording_of(played), measures(bar_starts_s(played)[[4, 8, 12]], [5, 9, 13]))

    assert found.repairs == ("bars.csv: its bar 9 is taken for the score's bar 3.",)


@pytest.mark.parametrize("number", [3, 11])
@pytest.mark.parametrize("rows", [1, 4])
def test_rows_decide_between_equal_passages(tmp_path, number, rows):
    path = tmp_path / "twice.krn"
    write_score(path, 8)
    lines = path.read_text().splitlines()
    again = [re.sub(r"=(\d+)", lambda bar: f"={int(bar[1]) + 8}", line) for line in lines[2:]]
    path.write_text("\n".join([*lines[:-2], *again]))
    excerpt = perform(read_score(path), range(1, 6))
    found = align_score(
        path, recording_of(excerpt), measures(bar_starts_s(excerpt)[1 : 1 + rows], range(number, number + rows))
    )

    assert (found.bar_runs(), found.repairs) == ([(number - 1, number + 3)], ())


@pytest.mark.parametrize("rows", [[5], range(12)], ids=["alone", "among all"])
@pytest.mark.parametrize("error_s", [0.4, -1.2])
def test_a_row_that_the_audio_overrules_is_named(score, truth, rows, error_s):
    true_s = bar_starts_s(truth)
    time_s = true_s + error_s * (np.arange(12) == 5)
    found = align_score(score, recording_of(truth), measures(time_s[rows], np.add(rows, 1)))

    assert share_found(truth, found.notes) > 0.97
    assert found.repairs == (
        f"bars.csv: the audio overrules bar 6 at {time_s[5]:.2f} s (heard at {found.bars['start'][5]:.2f} s); "
        "a `bar` correction would bind.",
    )


@pytest.mark.parametrize(
    ("time_s", "number", "cause"),
    [
        ([5], [40], r"piece\.krn has no bar 40"),
        ([3, 6], [9, 11], r"the recording contradicts bar 9 at 3\.00 s \(heard at 1\d\.\d\d s\)"),
    ],
)
def test_a_few_rows_that_cannot_be_meant_are_refused_with_the_cause(score, truth, time_s, number, cause):
    with pytest.raises(AlignmentError, match=rf"bars\.csv: .*{cause}"):
        align_score(score, recording_of(truth), measures(time_s, number))


def test_rows_of_another_edition_are_refused_in_an_excerpt_too(tmp_path):
    score = write_score(tmp_path / "long.krn", 30)
    excerpt = perform(score, range(12))
    with pytest.raises(AlignmentError, match="another edition"):
        align_score(score, recording_of(excerpt), measures(np.delete(bar_starts_s(excerpt), 8), range(1, 12)))


def test_rows_outside_an_excerpt_are_said_to_be_unused(score, truth):
    found = align_score(score, recording_of(truth), measures([-40, -38], [3, 4]))

    assert "count from the file's start" in found.repairs[0]


@pytest.mark.parametrize("replaces", [True, False], ids=["in place of bars", "between bars"])
def test_other_music_stays_masked(tmp_path, replaces):
    score = write_score(tmp_path / "long.krn", 24)
    played = perform(score)
    time_s = bar_starts_s(played)
    first_s, last_s = time_s[[9, 14]]
    other = later(perform(write_score(tmp_path / "other.krn", 8, seed=10)), first_s - 0.5)
    rest = played[played["measure"] > (14 if replaces else 9)]
    if not replaces:
        rest, time_s[9:] = later(rest, last_s - first_s), time_s[9:] + last_s - first_s
    recording = recording_of(np.r_[played[played["measure"] <= 9], other[other["end"] <= last_s], rest])
    without, with_file = (align_score(score, recording, rows) for rows in (None, measures(time_s, range(1, 25))))

    assert share_masked(with_file, first_s, last_s) > max(0.7, share_masked(without, first_s, last_s) - 0.03)


def test_only_sure_bars_lift_a_mask(truth):
    bars = np.array([(2 * bar, 2 * bar + 2, bar, 1, sure) for bar, sure in enumerate([0.2, 0.9, 0.4, 0.3, 0.9])], BAR)
    free = Alignment(truth, masked=np.array([(2, 9, "not in the score")], SPAN))
    guided = Alignment(truth, bars, np.array([(5, 7, "does not match the score")], SPAN))

    assert _still_masked(guided, free).masked[["start", "end"]].tolist() == [(4, 5), (5, 7), (7, 8)]


def test_a_file_may_count_through_movements_that_an_excerpt_lacks(tmp_path):
    paths = [tmp_path / f"{seed}.krn" for seed in range(3)]
    for seed, path in enumerate(paths):
        write_score(path, 12, seed)
    played = perform(score := read_score(paths))
    time_s = bar_starts_s(played)
    first, last = (time_s[[15, 22]] * RATE_HZ).astype(int)
    excerpt = Recording.from_samples(synthesize(played)[first:last], RATE_HZ)
    found = align_score(score, excerpt, measures(time_s - first / RATE_HZ, range(1, 37)))

    assert found.bar_runs()[0][0] == 4
    assert not [repair for repair in found.repairs if "bars.csv" in repair]


@pytest.mark.parametrize("song", ["18", "19", "22"])
def test_published_files_are_not_overruled(real_data, song):
    swd, name = real_data / "datasets/swd", f"Schubert_D911-{song}"
    with open_recording(swd / f"01_RawData/audio_wav/{name}_HU33.wav") as recording:
        rows = read_measures(swd / f"02_Annotations/ann_audio_measure/{name}_HU33.csv")
        found = align_score(swd / f"01_RawData/score_midi/{name}.mid", recording, rows)

    assert not [repair for repair in found.repairs if "overrules" in repair]
