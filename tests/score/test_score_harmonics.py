"""String harmonics give the one note that sounds."""

import pytest
from score_reading import assert_notes, score_of
from small_scores import back, musicxml

from scoreaudio.errors import ScoreError

DIAMOND = '{<notehead filled="no">diamond</notehead>}'
BASE, TOUCH, SOUND = (
    f"{{<notations><technical><harmonic><artificial/><{role}-pitch/></harmonic></technical></notations>}}"
    for role in ("base", "touching", "sounding")
)
CIRCLE = "{<notations><technical><harmonic><natural/></harmonic></technical></notations>}"
TREMOLO = "{<type>quarter</type><notations><ornaments><tremolo>1</tremolo></ornaments></notations>}"

CHORDS = {
    "fourth": (f"B3:4 +E4:4{DIAMOND}", "83@0-4"),
    "diamond written first": (f"E4:4{DIAMOND} +B3:4", "83@0-4"),
    "fifth": (f"B3:4 +F#4:4{DIAMOND}", "78@0-4"),
    "major third": (f"C4:4 +E4:4{DIAMOND}", "88@0-4"),
    "sounding note printed": (f"B3:4 +E4:4{DIAMOND} +B5:4", "83@0-4"),
    "sounding note printed short": (f"B3:4 +E4:4{DIAMOND} +B5:1", "83@0-4"),
    "sounding note as a cue": (f"B3:4 +E4:4{DIAMOND} +B5:4{{<cue/>}}", "83@0-4"),
    "sounding note in another voice": (f"B3:4 +E4:4{DIAMOND} {back(4)} B5:4{{<voice>2</voice>}}", "83@0-4"),
    "double stop": (f"A3:4 +D4:4{DIAMOND} +E4:4 +A4:4{DIAMOND}", "81@0-4 88@0-4"),
    "double stop with one sounding note": (f"A3:4 +D4:4{DIAMOND} +E4:4 +A4:4{DIAMOND} +E6:4", "81@0-4 88@0-4"),
    "beside an open string": (f"G3:4 +E4:4 +A4:4{DIAMOND}", "55@0-4 88@0-4"),
    "another voice a fourth below": (f"D5:4{DIAMOND} {back(4)} A4:4{{<voice>2</voice>}}", "69@0-4 74@0-4"),
    "tie on the stopped note": (f"B3:2~ +E4:2{DIAMOND} ~B3:2 +E4:2{DIAMOND}", "83@0-4"),
    "tie on the diamond": (f"B3:2 +E4:2~{DIAMOND} B3:2 +~E4:2{DIAMOND}", "83@0-4"),
    "tie from a printed sounding note": (f"B3:2~ +E4:2~{DIAMOND} +B5:2 ~B3:2 +~E4:2{DIAMOND}", "83@0-4"),
    "tremolo": (f"B3:1{TREMOLO} +E4:1{DIAMOND} r:3", "83@0-.5 83@.5-1"),
    "grace notes": (
        f"r:2 E4:0{DIAMOND} +B3:0 F4:0{DIAMOND} +C4:0 G4:2",
        "83@1.76-1.88 84@1.88-2 67@2-4",
    ),
    "grace note before a diamond": (f"r:2 B3:0 E4:0{DIAMOND} G4:2", "59@1.76-1.88 64@1.88-2 67@2-4"),
    "natural, on a string that is not given": (f"D5:2{DIAMOND} A5:2{CIRCLE}", "74@0-2 81@2-4"),
    "natural, with its sounding note": (f"D5:4{DIAMOND} +A6:4", "93@0-4"),
    "marked fourth and fifth": (f"C4:2{BASE} +F4:2{TOUCH} C4:2{BASE} +G4:2{TOUCH}", "84@0-2 79@2-4"),
    "marked sounding pitch overrules": (f"C4:4{BASE} +F4:4{TOUCH} +C7:4{SOUND}", "96@0-4"),
    "base and sounding pitch": (f"C4:4{BASE} +C6:4{SOUND}", "84@0-4"),
    "touching and sounding pitch": (f"F4:4{TOUCH} +C6:4{SOUND}", "84@0-4"),
    "far node of an open string": (f"G3:4{BASE} +D5:4{TOUCH}", "74@0-4"),
    "marked double stop": (
        f"A3:4{BASE} +D4:4{TOUCH} +E4:4{BASE} +A4:4{TOUCH} +E6:4{SOUND}",
        "81@0-4 88@0-4",
    ),
    "marked, beside a plain note": (f"G3:4 +A3:4{BASE} +D4:4{TOUCH} +A5:4{SOUND}", "55@0-4 81@0-4"),
}


@pytest.mark.parametrize("name", CHORDS)
def test_the_note_that_sounds(name):
    bar, right = CHORDS[name]
    assert_notes(musicxml([bar]), right)


@pytest.mark.parametrize(
    ("names", "right"),
    [
        *(([name], "83@0-4") for name in ("Violoncelle", "Vl. II", "Guitar", "Contrabass", "")),
        *(([name], "59@0-4 64@0-4") for name in ("Piano", "Orgel", "Tenor", "Alto")),
        (["Alto", "Violon"], "83@0-4"),
        (["Piano", "Violin"], "59@0-4 64@0-4"),
    ],
)
def test_a_diamond_is_a_harmonic_only_on_strings(names, right):
    assert_notes(musicxml([f"B3:4 +E4:4{DIAMOND}"], *[["r:4"]] * (len(names) - 1), names=names), right)


def test_marked_harmonics_hold_on_any_instrument():
    assert_notes(musicxml([f"C4:4{BASE} +G5:4{SOUND}"], names=["Flute"]), "79@0-4")


def test_a_touch_on_no_node_is_refused():
    with pytest.raises(ScoreError, match=r"bar 2: a harmonic .* no node"):
        score_of(musicxml(["C4:4", f"C4:4{BASE} +F#4:4{TOUCH}"]))
