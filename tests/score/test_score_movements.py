"""Movements are found in a file, and each is unfolded by itself."""

import pytest
from score_cases import whole_notes
from score_reading import assert_notes, score_of
from small_scores import attributes, direction, kern, musicxml, words

from scoreaudio.errors import ScoreError

AGAIN = '<barline><repeat direction="backward"/></barline>'
OPEN = '<barline location="left"><repeat direction="forward"/></barline>'
FINAL = "<barline><bar-style>light-heavy</bar-style></barline>"
THREE_FOUR = attributes("<time><beats>3</beats><beat-type>4</beat-type></time>")


def numbers_by_movement(text):
    score = score_of(text)
    return [score.written_bars["measure"][movement].tolist() for movement in score.movements]


@pytest.mark.parametrize(
    ("label", "before", "opening"),
    [
        ("0", "", ""),
        ("X1", "", ""),
        ("", "", ""),
        ('3" implicit="yes', "", ""),
        ("3", FINAL, ""),
        ("3", "", attributes("<time><beats>2</beats><beat-type>2</beat-type></time>")),
    ],
)
def test_a_repeat_goes_back_to_its_movements_pickup(label, before, opening):
    bars = ["C4:4", f"D4:4 {before}", f"{opening} E4:1", "F4:4", f"G4:3 {AGAIN}"]
    text = musicxml(bars, numbers=[1, 2, label, 1, 2])
    assert numbers_by_movement(text) == [[1, 2], [0, 1, 2]]
    assert_notes(text, "60@0-4 62@4-8 64@8-9 65@9-13 67@13-16 64@16-17 65@17-21 67@21-24")
    score = score_of(text)
    assert score.play([2]).notes["beat"][0] > 2


@pytest.mark.parametrize(
    ("bars", "numbers", "movements"),
    [
        (["C4:4", "C4:4", "C4:1", "C4:4"], [1, 2, 1, 2], [[1, 2], [1, 2]]),
        (["C4:1", "C4:4", "C4:3", "C4:4", "C4:4"], [0, 1, 2, 1, 2], [[0, 1, 2], [1, 2]]),
        (["C4:4", f"C4:3 {AGAIN}", f"C4:1 {FINAL}", "C4:4"], [1, 2, "X1", 1], [[1, 2, 2], [1]]),
        (["C4:4", f"C4:4 {AGAIN}", "C4:3", f"{THREE_FOUR} C4:3", "C4:3", "C4:3"], [1, 2, 3, 1, 2, 3], [[1, 2, 3]] * 2),
        (["C4:4", "C4:4", "C4:1", f"{THREE_FOUR} C4:3", "C4:3", "C4:3"], [1, 2, "X", 1, 2, 3], [[1, 2], [0, 1, 2, 3]]),
        ([f"C4:3 {AGAIN}", "C4:1", "C4:4"], [1, 0, 2], [[1, 0, 2]]),
        (["C4:4", f"C4:4 {AGAIN}", "C4:4"], [1, 2, 0], [[1, 2, 0]]),
        (["C4:4"] * 4, [1, 2, 1, 3], [[1, 2, 1, 3]]),
    ],
    ids=[
        "pickup as bar 1",
        "short last bar",
        "split last bar",
        "new metre",
        "metre after the pickup",
        "half as 0",
        "ending as 0",
        "stray 1",
    ],
)
def test_where_movements_begin(bars, numbers, movements):
    assert numbers_by_movement(musicxml(bars, numbers=numbers)) == movements


@pytest.mark.parametrize(
    ("signs", "played", "count"),
    [
        ([OPEN, "", "", AGAIN], "CDEFEF", 2),
        (["", "", words("Fine"), words("D.C. al Fine")], "CDEFE", 2),
        (["", "", "", words("D.C.")], "CDEFEF", 2),
        (["", words("Fine"), "", words("D.C. al Fine")], "CDEFCD", 1),
        (["", FINAL, words("Trio"), words("Menuetto D.C.")], "CDEFCD", 1),
        (["", direction("<segno/>") + words("Fine"), "", words("D.S. al Fine")], "CDEFD", 1),
        ([words("Fine"), words("D.C. al Fine"), "", words("D.C.")], "CDCEFEF", 2),
    ],
)
def test_only_a_trio_leads_back_over_new_numbers(signs, played, count):
    text = musicxml([f"{sign} {letter}4:4" for sign, letter in zip(signs, "CDEF", strict=True)], numbers=[1, 2, 1, 2])
    assert_notes(text, whole_notes(played))
    assert len(score_of(text).movements) == count


LISTED = kern("*>[A,A,B];*>norep[A,B];*>A;*M4/4;=1;1c;=2:|!;*>B;1d;==")
ENDINGS = kern("*>A;*M4/4;=1;1e;=2;*>A1;1f;=3:|!;*>A2;1g;==")
KERN = {
    "a list each": (LISTED + kern("*>norep[B,A];*>[B,A,B];*>A;=1;1e;=2;*>B;1f;=="), "CCDFEF"),
    "a list, then signs": (LISTED + kern("*>A;=1;1e;=2;*>B;1f;=:|!"), "CCDEFEF"),
    "signs, then a list": (kern("*>A;=1;1e;=2;*>B;1f;=:|!") + LISTED, "EFEFCCD"),
    "endings by name in each": (ENDINGS + LISTED + ENDINGS, "EFEGCCDEFEG"),
    "no bar lines at the join": (kern("1c") + "!!!OMV: 2\n" + kern("1d;=:|!"), "CDD"),
    "numbered on": (kern("=1;1c;=2") + kern("=2;1d;=3:|!"), "CDD"),
    "other spines": (LISTED + "**text\t**kern\n*>[A,A]\t*>[A,A]\n*>A\t*>A\nla\t1e\n*-\t*-\n", "CCDEE"),
    "nothing but words between": (LISTED + "**text\nla\n*-\n" + LISTED + "**text\nla\n*-\n", "CCDCCD"),
    "a trio after a list": (LISTED + kern("!LO:TX:t=Trio;=1;1e;=2;1f;!LO:TX:t=D.C.;=="), "CCDEFEF"),
    "two lists in one stretch": (kern("*>[A,A];*>A;=1;1c;=2;1d;==;*>[A,B,A];*>A;=1;1e;=2;*>B;1f;=="), "CDCDEFE"),
    "a list after its sections": (kern("*>A;=1;1c;=2;*>B;1d;==;*>[B,A]"), "DC"),
    "an empty last section": (kern("*>[A,A,B];*>A;=1;1c;*>B;=="), "CC"),
    "a list over new numbers": (kern("*>[A,B,A];*>A;=1;1c;=2;1d;==;*>B;=1;1e;=2;1f;=="), "CDEFCD"),
}


@pytest.mark.parametrize("name", KERN)
def test_kern_movements(name):
    text, played = KERN[name]
    assert_notes(text, whole_notes(played))


def test_each_kern_movement_has_its_own_spines_numbers_and_tempo():
    text = kern("*M2/4;*MM60;=1;2c;=2;4d") + kern("*M3/4 & *M3/4;4C & 4e;=1 & =1;2D & 2f;=:|! & =:|!")
    assert numbers_by_movement(text) == [[1, 2], [0, 1]]
    assert_notes(text, "60@0-4 62@4-6 48@6-7 64@6-7 50@7-9 65@7-9 48@9-10 64@9-10 50@10-12 65@10-12")


def test_a_list_cannot_name_a_section_of_another_movement():
    with pytest.raises(ScoreError, match="section 'B'"):
        score_of(LISTED + kern("*>[A,B];*>A;=1;1e;=="))
