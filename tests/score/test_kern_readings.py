"""Of kern's strophes only the main reading sounds, and what cannot be read is refused."""

import pytest
from score_reading import assert_notes, score_of
from small_scores import kern

from scoreaudio.errors import ScoreError


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("*strophe;*^;{}", "*S/fin & *S/fin;*v & *v;*S-"),
        ("*^;*strophe & *strophe;{}", "*Xstrophe & *Xstrophe;*v & *v"),
        ("*^;{}", "*v & *v"),
    ],
)
@pytest.mark.parametrize(
    ("labels", "pitch"),
    [
        ("*S/sic & *S/ossia", 62),
        ("*S/ossia & *S/sic", 64),
        ("*S/ossia & *", 64),
        ("*S/Ossia & *;* & *S/Peters", 64),
        ("*S/Henle & *S/Peters", 62),
        ("*S/variant & *S/Henle", 64),
        ("*S/Peters & *S/original", 64),
        ("*S/10 & *S/9", 64),
        ("*>S/ossia & *>S/main", 64),
    ],
)
def test_only_the_main_strophe_sounds(opening, closing, labels, pitch):
    text = kern(f"4c;{opening.format(labels)};4d & 4e;{closing};*^;2f & 2a")
    assert_notes(text, f"60@0-1 {pitch}@1-2 65@2-4 69@2-4")


CASES = {
    "voices inside strophes": (
        kern("*strophe;*^;*S/sic & *S/ossia;*^ & *^;2c & 2e & 2d & 2f;*v & *v & * & *;* & *v & *v;2g & 2a"),
        "60@0-2 64@0-2 67@2-4",
    ),
    "a strophe in one of two voices": (
        kern("*^;* & *strophe;* & *^;* & *S/1 & *S/2;1c & 1e & 1g"),
        "60@0-4 64@0-4",
    ),
    "three strophes": (kern("*strophe;*^;* & *^;*S/2 & *S/1 & *S/3;1c & 1e & 1g"), "64@0-4"),
    "strophes inside an ossia": (
        kern(
            "*strophe;*^;*S/sic & *S/ossia;4c & 4d;* & *strophe;* & *^;* & *S/1 & *S/2;4c & 4e & 4f;"
            "* & *S/fin & *S/fin;* & *v & *v;* & *S-;2c & 2g"
        ),
        "60@0-1 60@1-2 60@2-4",
    ),
    "both staves keep to one edition": (
        kern("*^ & *^;*S/Henle & *S/Peters & *S/Peters & *S/Henle;1C & 1D & 1d & 1c"),
        "48@0-4 60@0-4",
    ),
    "an ossia in a spine of its own": (kern("* & *S/ossia;* & *MM30;=1 & =1;1c & 1d;=2 & =2;1e & 1f"), "60@0-4 64@4-8"),
    "a tie through a strophe": (kern("[4c;*^;*S/ossia & *S/sic;4d & 4c_;*v & *v;2c]"), "60@0-4"),
    "verses in the words": ("**kern\t**text\n*\t*^\n*\t*S/1\t*S/2\n1c\tla\t=lu\n*-\t*-\t*-\n", "60@0-4"),
    "signs that only shape the print": (
        kern("*rscale:2;*rep;*coll8ba;*cue;*tremolo;4C 4CC;*Xrep;*Xcoll8ba;*rscale:1;2.d"),
        "36@0-1 48@0-1 62@1-4",
    ),
    "the whole piece in another key": (kern("*Trd1c2 & *Trd1c2;1D & 1d"), "50@0-4 62@0-4"),
    "repeats that are written out already": (
        kern("*thru;*>A;=1;1c;=2;1d;=:|!;*>A;=1;1c;=2;1d;=:|!"),
        "60@0-4 62@4-8 60@8-12 62@12-16",
    ),
    "a segno by the name of its symbol": (
        kern("=1;1c;=2;!LO:TX:a:t=[segno];1d;!LO:TX:a:t=Dal Segno.;=="),
        "60@0-4 62@4-8 62@8-12",
    ),
    "a repeat sign in one spine": ("**recip\t**kern\n1\t1c\n=\t=:|!\n*-\t*-\n", "60@0-4 60@4-8"),
}


@pytest.mark.parametrize("name", CASES)
def test_right_notes_of_kern(name):
    assert_notes(*CASES[name])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("**kern\t**mens\n1c\tsd\n*-\t*-\n", r"line 1: \*\*mens"),
        (kern("* & *Trd1c2;1c & 1d"), r"line 2: \*Tr in only some spines"),
        (kern("2c & 2d;2c & =2"), "line 3: .*different bar lines"),
        (kern("2c & 2d;=2 & 2d"), "line 3: .*different bar lines"),
    ],
)
def test_kern_that_is_not_supported_is_refused(text, cause):
    with pytest.raises(ScoreError, match=cause):
        score_of(text)
