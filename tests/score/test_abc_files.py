"""ABC tunes. Unless a case says otherwise, a plain letter lasts a quarter, or 0.5 s."""

import random

import pytest

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score

LETTERS = dict(zip((60, 62, 64, 65, 67, 69, 71), "CDEFGAB", strict=True))


def tune(music, key="C", header="M:4/4\nL:1/4"):
    return f"X:1\nT:A tune\n{header}\nK:{key}\n{music}\n"


def read(folder, text):
    (folder / "a.abc").write_bytes(text.encode())
    return read_score(folder / "a.abc")


def notes(folder, text):
    score = read(folder, text)
    return score.play(score.bar_order()).notes


PITCHES = {
    "octaves": (tune("C, C c c' C,'"), [48, 60, 72, 84, 60]),
    "accidentals last for the bar": (
        tune("^F F f =F F _B | F B __B ^^F F"),
        [66, 66, 78, 65, 65, 70, 65, 71, 69, 67, 67],
    ),
    "and only their octave, if asked": (tune("%%propagate-accidentals octave\n^F f F"), [66, 77, 66]),
    "and in chords": (tune("[^FA] F ^C [CE]"), [66, 69, 66, 61, 61, 64]),
    "but not past a tie": (tune("^F4- | F2 F2"), [66, 65]),
    "minor": (tune("B E A", "Gm"), [70, 63, 69]),
    "modes": (tune("F C G [K:E Mixolydian] G D", "Edor"), [66, 61, 67, 68, 62]),
    "key with further accidentals": (tune("F B E", "D phr ^f"), [66, 70, 63]),
    "explicit key": (tune("F C B", "D exp _b"), [65, 60, 70]),
    "key with a clef": (tune("F [K:clef=bass] F [K:Bb bass] B", "G clef=treble"), [66, 66, 70]),
    "key on a line of its own": (tune("F |\nK:D\nF"), [65, 66]),
    "transposition": (tune("C [K:C clef=treble-8] C [K:C treble transpose=-2 octave=1] C"), [60, 48, 70]),
    "decorations and words": (tune('HC !fermata!D "Am"E ~F "^a b"G uA +p+B % c d\nw: a b c'), [*LETTERS]),
    "words as a decoration, and line breaks": (tune("!poco a poco!C ! D E ! F !con fuoco!G"), [60, 62, 64, 65, 67]),
    "drums": (tune("V:1\nC\nV:2 clef=perc\nD\nV:3\n%%MIDI channel 10\nE"), [60]),
}
TIMES = {
    "lengths": (tune("C2 C/ C// C3/4 C3/"), "0-2 2-2.5 2.5-2.75 2.75-3.5 3.5-5"),
    "default unit": (tune("C C", header="M:2/4") + "\n" + tune("C", header="M:6/8"), "0-0.25 0.25-0.5 0.5-1"),
    "broken rhythm": (tune("C>C C<<C"), "0-1.5 1.5-2 2-2.25 2.25-4"),
    "tuplets": (tune("(3:2:2C2C (2CC (5:4:1C5 C"), "0-1.33 1.33-2 2-3.5 3.5-5 5-9 9-10"),
    "rests": (tune("z x C y C | Z2 | C"), "2-3 3-4 12-13"),
    "chord lengths": (tune("[C2E2]3/2 C"), "0-3 0-3 3-4"),
    "ties": (tune("C-C-|C [C-E] [CE]- [CE]"), "0-3 3-6 3-4 4-6"),
    "grace notes": (tune("C>{D}C C"), "0-1.5 1.38-1.5 1.5-2 2-3"),
    "tempo": (tune("C3 [Q:1/2=120] C2", header='L:1/8\nQ:"Slow" 3/8=40'), "0-3 3-3.5"),
    "voices in turns": (tune("[V:S] C4 |\n[V:A] z2 E2 |\n[V:S] C4 |\n[V:A] E4 |"), "0-4 2-4 4-8 4-8"),
    "voices declared first": (tune("V:b\nC2\nV:a\nE", header="L:1/4\nV:a\nV:b"), "0-2 0-1"),
    "overlay": (tune("C2 C2 & E4 | C"), "0-2 0-4 2-4 4-5"),
}
FORMS = {
    "A |: B :| C": "ABBC",
    "A :: B :|: C :|": "AABBCC",
    "A :| B :|": "AABB",
    "A || B :|": "ABB",
    "|: A || B :|": "ABAB",
    "|: A || B [|]:|": "ABAB",
    "|:: A ::| B": "AAAB",
    "|: A |1 B :|2 C || D": "ABACD",
    "A [1 B | C :| [2 D |] E |1 F :|2 G |]": "ABCADEFEG",
    "|: A |[1,2 B :|[3 C |]": "ABABAC",
    "|: A |1 B :|2 C :|3 D |]": "ABACAD",
    "|: A |1 B :|2 C :|": "ABAC",
    "|: A |1 B :|2 C | D | E | F :|": "ABACDEFDEF",
    "A || B !fine! || C !D.C.! |]": "ABCAB",
    'A | S B "^To Coda" | C "^D.S. al Coda" || O D |]': "ABCBD",
}


@pytest.mark.parametrize("name", PITCHES)
def test_pitches(tmp_path, name):
    text, right = PITCHES[name]
    assert notes(tmp_path, text)["pitch"].tolist() == right


@pytest.mark.parametrize("name", TIMES)
def test_times(tmp_path, name):
    text, right = TIMES[name]
    rows = notes(tmp_path, text)[["start", "end"]].tolist()
    assert " ".join(f"{2 * start:.3g}-{2 * end:.3g}" for start, end in rows) == right


@pytest.mark.parametrize("music", FORMS)
def test_repeats(tmp_path, music):
    played = notes(tmp_path, tune(music, header="M:4/4\nL:1/1"))
    assert "".join(LETTERS[pitch] for pitch in played["pitch"]) == FORMS[music]


def test_parts_are_played_in_their_order_with_their_repeats(tmp_path):
    score = read(tmp_path, tune("G4|\nP:A\n|:C4:|\nP:B\nD4 !D.C.!|]", header="M:4/4\nL:1/4\nP:A(B)2A"))
    assert (score.bar_order(), score.bar_order("none")) == ((0, 1, 1, 2, 2, 1, 1), (0, 1, 2, 2, 1))
    assert len(score.movements) == 1


def test_bars_beats_and_names(tmp_path):
    played = notes(tmp_path, tune('V:1 name="Flûte"\nG | C3 | D2 || G | E3 |]', header="M:3/4\nL:1/4"))
    assert played[["measure", "beat"]].tolist() == [(0, 3), (1, 1), (2, 1), (2, 3), (3, 1)]
    assert played["instrument"][0].decode() == "Flûte"


def test_tunes_are_movements_under_the_file_header(tmp_path):
    text = "%abc-2.1\nL:1/1\n\n" + tune("F|G|", "D", "M:C") + "\nSome words.\n\n" + tune("F:|", "C", "M:C")
    score = read(tmp_path, text.replace("\n", "\r\n"))
    assert score.movements == [range(2), range(2, 3)]
    assert score.play(score.route).notes[["start", "pitch"]].tolist() == [(0, 66), (2, 67), (4, 65), (6, 65)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tune("C4 | ^/C"), r"line 6, bar 2: '\^/C' is not ABC"),
        (tune("C4 | !8va(!C"), r"bar 2: !8va\(! is not supported"),
        (tune("[CE | C"), r"bar 1: \[ is not closed"),
        (tune("C", "H dur"), "line 5: the key 'H dur'"),
        (tune("C", header="m: ~G3 = G{A}G{F}G"), "macros"),
        (tune("V:1 sound=_B\nC"), "sound="),
        (tune("C4|\n\nD4|E4|"), "line 8: this music belongs to no tune"),
        (tune("P:A\nC", header="P:AB"), "names B"),
        (tune("C", header="P:((A99)99)99"), "limit of 1,000 repeats"),
        (tune("z4"), "no pitched notes"),
    ],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(ScoreError, match=rf"a\.abc: .*{cause}"):
        read(tmp_path, text)


def test_damaged_tunes_give_sound_notes_or_a_refusal(tmp_path):
    rng = random.Random(0)
    texts = [text for text, _ in (*PITCHES.values(), *TIMES.values())] + [tune(music) for music in FORMS]
    texts += [tune("P:A\nC:|\nP:B\nD|", header="P:ABA")] * 5
    refused = 0
    for _ in range(600):
        text = list(rng.choice(texts))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(["", *"019/:|[]{}(<>&-\nCZ", "|1", ":|2", "\nP:B\n"])
        try:
            played = notes(tmp_path, "".join(text))
        except ScoreError:
            refused += 1
        else:
            assert (played["end"] > played["start"]).all()
    assert 0 < refused < 600
