"""The note tables of the DCML corpora, with each generation of their columns."""

import pytest

from scoreaudio.errors import ScoreAudioError
from scoreaudio.score import GRACE, read_score

# A pickup, a tie, a bar with no rows, two endings, and a last bar that a repeat sign splits.
TABLE = """\
mc mn quarterbeats quarterbeats_all_endings duration_qb volta mc_onset mn_onset timesig staff voice duration tied midi
1 0 0 0 1.0 - 0 1/2 3/4 1 1 1/4 1 67
2 1 1 1 2.0 - 0 0 3/4 1 1 1/2 -1 67
2 1 10/3 10/3 0.3333333 - 7/12 7/12 3/4 2 1 1/12 - 48
4 3 - 7 3.0 1 0 0 3/4 1 1 3/4 - 69
5 3 7 10 1.0 2 0 0 3/4 1 1 1/4 - 71
6 4 10 13 2.0 - 0 0 3/4 1 1 1/2 - 72
7 4 12 15 1.0 - 0 1/2 3/4 1 1 1/4 - 74
8 5 13 16 3.0 - 0 0 3/4 1 1 3/4 - 76
"""
NOTES = [
    (67, 0, 3, 0, 3),
    (48, 3.33, 3.67, 1, 3.33),
    (71, 7, 8, 3, 1),
    (72, 10, 12, 4, 1),
    (74, 12, 13, 4, 3),
    (76, 13, 16, 5, 1),
]


def played(folder, text, without=()):
    rows = [row.split(" ") for row in text.splitlines()]
    kept = [index for index, name in enumerate(rows[0]) if name not in without]
    path = folder / "piece.notes.tsv"
    path.write_text("".join("\t".join("" if row[i] == "-" else row[i] for i in kept) + "\n" for row in rows))
    score = read_score(path)
    return score.play(score.bar_order())


def in_quarters(notes):
    rows = notes[["pitch", "start", "end", "measure", "beat"]].tolist()
    return [
        (pitch, round(2 * start, 2), round(2 * end, 2), bar, round(beat, 2)) for pitch, start, end, bar, beat in rows
    ]


@pytest.mark.parametrize(
    "without",
    [
        (),
        ("quarterbeats_all_endings", "duration"),
        ("quarterbeats",),
        ("quarterbeats", "quarterbeats_all_endings", "duration_qb"),
        ("quarterbeats", "quarterbeats_all_endings", "duration_qb", "mn_onset"),
    ],
)
def test_each_set_of_columns_gives_the_same_notes(tmp_path, without):
    text = TABLE.replace("mc_onset", "onset") if "mn_onset" in without else TABLE
    assert in_quarters(played(tmp_path, text, without).notes) == NOTES


def test_an_unfolded_table_keeps_all_endings(tmp_path):
    text = "mc mn mc_playthrough volta mc_onset timesig duration midi\n"
    text += "1 1 1 - 0 2/4 1/2 60\n2 2 2 1 0 2/4 1/2 62\n1 1 3 - 0 2/4 1/2 60\n3 2 4 2 0 2/4 1/2 64"
    notes = played(tmp_path, text).notes
    assert notes[["pitch", "start", "measure"]].tolist() == [(60, 0, 1), (62, 1, 2), (60, 2, 1), (64, 3, 2)]


@pytest.mark.parametrize(
    ("endings", "pitches"),
    [
        ("2 2 - 1|3 3 - 1|4 2 - 1|5 3 2 -", [1, 4, 5]),  # the bar numbers show where the second begins
        ("2 2 - 1|3 3 - 1|4 4 2 -", [1, 2, 3, 4]),  # nothing does
        ("2 2 - 1|3 2 2 2|4 2 - 3|5 3 4 -", [1, 4, 5]),  # quarterbeats counts the second, but the third leads on
    ],
)
def test_a_bar_is_left_out_only_for_a_later_ending(tmp_path, endings, pitches):
    rows = [f"{row} 0 0 2/4 1/2 {row[0]}" for row in ["1 1 0 -", *endings.split("|")]]
    notes = played(
        tmp_path, "\n".join(["mc mn quarterbeats volta mc_onset mn_onset timesig duration midi", *rows])
    ).notes
    assert notes[["pitch", "start"]].tolist() == [(pitch, bar) for bar, pitch in enumerate(pitches)]


def test_grace_notes_come_in_playing_order(tmp_path):
    text = "mc mc_onset duration gracenote midi chord_id\n"
    text += "1 1/4 0 grace16 59 1\n1 1/4 0 grace16 64 0\n1 1/4 0 grace16 67 0\n"
    text += "1 1/4 0 grace16after 62 2\n1 1/4 0 grace16after 61 3\n1 1/4 1/4 - 60 4"
    score = played(tmp_path, text)
    assert score.notes["pitch"].tolist() == [64, 67, 59, 60, 61, 62]
    assert score.notes["start"].tolist() == pytest.approx([0.38, 0.38, 0.44, 0.5, 0.88, 0.94])
    assert (score.flags == GRACE).sum() == 5


def test_tremolos_are_played(tmp_path):
    text = "mc mc_onset duration nominal_duration tremolo midi\n"
    text += "1 0 3/8 1/4 3/8_r8_0 60\n1 1/2 1/2 1/2 1/4_c8_1 48\n1 1/2 1/2 1/2 1/4_c8_2 55"
    notes = played(tmp_path, text).notes
    assert notes["pitch"].tolist() == [60, 60, 60, 48, 55, 48, 55]
    assert notes["start"].tolist() == [0, 0.25, 0.5, 1, 1.25, 1.5, 1.75]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("1/12", "01-Dec"), ":4: duration is '01-Dec'.*spreadsheets"),
        (TABLE.replace("3/4 1 1 1/4 1", "04-Mar 1 1 1/4 1"), ":2: timesig is '04-Mar'"),
        (TABLE.replace("8 5 13", "8 5 -"), ":9: quarterbeats is empty"),
        ("piece mc mc_onset duration midi\na 1 0 1 60\nb 1 0 1 62", ":3: a second piece"),
        ("mc mc_onset midi\n1 0 60", "no column named 'duration'"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(ScoreAudioError, match=f"piece.notes.tsv.*{cause}"):
        played(tmp_path, text)


def test_each_staff_is_a_part_so_that_its_octave_can_be_mended(tmp_path):
    played(tmp_path, TABLE)
    notes = read_score(tmp_path / "piece.notes.tsv").written_notes
    assert notes["pitch"][notes["part"] != notes["part"][0]].tolist() == [48]
