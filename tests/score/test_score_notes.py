"""Small scores give the right notes."""

import itertools

import mido
import numpy as np
import pytest
from score_cases import FORMS, KERN, MEI, MUSICXML, PITCH_OF, all_cases, form_files, metre, off, on, pedal
from small_scores import direction, form_as_musicxml, kern, mei, mei_measure, mei_note, midi, musicxml, words

import scoreaudio
from scoreaudio.errors import ScoreError
from scoreaudio.score import GRACE, ORNAMENT, read_score
from scoreaudio.score.signs import Mark, Sign, sign_in_words

LETTER_OF = {pitch: letter for letter, pitch in PITCH_OF.items()}


@pytest.fixture
def read(tmp_path):
    def read(content, name="score.musicxml", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_score(tmp_path / name, **options)

    return read


def played(score):
    return score.play(score.bar_order())


def letters(score, order):
    return "".join(LETTER_OF[pitch] for pitch in score.play(order).notes["pitch"])


def ways_through(score):
    """Every string of bars that the shortcuts allow."""

    def onward(place):
        if place == len(score.route):
            return {()}
        steps = [place + 1, *(b for a, b in score.shortcuts if a == place)]
        return {(score.route[place], *rest) for step in steps for rest in onward(step)}

    return {letters(score, order) for order in onward(0)}


@pytest.mark.parametrize(
    ("suffix", "content", "right"), [pytest.param(*case[1:], id=case[0] + case[1]) for case in all_cases()]
)
def test_right_notes(tmp_path, suffix, content, right):
    path = tmp_path / f"score{suffix}"
    path.write_bytes(content)
    found = sorted(scoreaudio.notes(path)[["start", "pitch", "end"]].tolist())
    assert np.round(found, 5).tolist() == np.round(right, 5).tolist()


@pytest.mark.parametrize("coda_bar", [3, 4])
def test_music21_signs_that_follow_their_bars_notes(read, coda_bar):
    segno, coda = direction("<segno/>"), direction("<coda/>")
    bars = ["C4:4", f"D4:4 {segno}", f"E4:4 {coda}", f"F4:4 {words('Dal Segno al Coda')}", "G4:4"]
    bars[coda_bar] += f" {coda}"
    score = read(musicxml(bars, software="music21 v.10.5.3"))
    assert letters(score, score.bar_order()) == "CDEFDEG"


def test_a_table_that_starts_before_zero_is_shifted_whole(read):
    notes = played(read("start,end,pitch\n-1,1,60\n0,1,62\n3,4,64\n", "notes.csv")).notes
    assert notes[["start", "end"]].tolist() == [(0, 2), (1, 2), (4, 5)]


@pytest.mark.parametrize("name", FORMS)
def test_all_repeats_or_none(read, name):
    form, written, fullest, shortest = FORMS[name]
    for file, content in form_files(form).items():
        score = read(content, file)
        assert score.bar_order("all") == score.route
        assert letters(score, score.route) == fullest, file
        assert letters(score, score.bar_order("none")) == shortest, file
        assert {written, fullest, shortest} <= ways_through(score)
        assert all(b > a + 1 for a, b in score.shortcuts)


def test_each_repeat_can_be_left_out_on_its_own(read):
    score = read(form_as_musicxml("|: A [1 B :| ] [2 C ] |: D :| fine |: E :| dc_al_fine"))
    first, second = ["ABAC", "AC"], ["DD", "D"]
    returns = ["", *map("".join, itertools.product(first, second))]
    assert ways_through(score) == set(map("".join, itertools.product(first, second, ["EE", "E"], returns)))


def test_any_number_of_verses(read):
    assert ways_through(read(form_as_musicxml("|: A [1-3 B :| ] [4 C ]"))) == {"AB" * n + "AC" for n in range(4)}


@pytest.mark.parametrize(
    ("expansion", "ways"),
    [
        ("A,A1,A,A2,B", {"CDCEF", "CEF"}),
        ("A,A1,A,A1,A,A2", {"CDCDCE", "CDCE", "CE"}),
        ("A,A,B,B,A", {"CCFFC", "CFFC", "CCFC", "CFC", "CCFF", "CFF", "CCF", "CF"}),
        ("A,B,A,Coda", {"CFCG", "CFG"}),
    ],
)
def test_repeats_of_an_expansion_list_can_be_left_out(read, expansion, ways):
    text = f"*>[{expansion}];*>A;=1;1c;=2;*>A1;1d;=3;*>A2;1e;=4;*>B;1f;=5;*>Coda;1g;=="
    assert ways_through(read(kern(text), "a.krn")) == ways


def test_answers_for_each_repeat(read):
    score = read(form_as_musicxml("A :| fine |: B :| dc_al_fine"))
    assert letters(score, score.bar_order("no,yes,yes,no")) == "ABBA"
    assert letters(score, score.bar_order("Yes, no, no")) == "AAB"
    with pytest.raises(ScoreError, match=r"score\.musicxml.*gives 2 answers.*needs 4"):
        score.bar_order("yes,no")
    with pytest.raises(ScoreError, match="written, all, none"):
        score.bar_order("twice")


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("Menuetto da Capo", Sign(Mark.DA_CAPO)),
        ("M.D.C.", Sign(Mark.DA_CAPO)),
        ("D. C.\nal Fine", Sign(Mark.DA_CAPO, until=Mark.FINE)),
        ("Dal Segno al \U0001d10c", Sign(Mark.DAL_SEGNO, until=Mark.CODA)),
        ("(FINE)", Sign(Mark.FINE)),
        ("al Coda", Sign(Mark.TO_CODA)),
        ("Finale. Presto", None),
        ("piano sin al fine", None),
        ("m.d. con forza", None),
        ("m.d. sopra", None),
        ("senza da capo", None),
    ],
)
def test_words(text, sign):
    assert sign_in_words(text) == sign


GRACES = {
    "a.musicxml": musicxml(["D4:0 C4:2 F4:0 +A4:0 G4:0 E4:2 B4:0", "C5:4"]),
    "a.krn": kern("*M4/4;=1;8dq;2c;8fq 8aq;gq;2e;bq;=2;1cc"),
    "a.mei": mei(
        mei_measure(
            mei_note("D4", 8, 'grace="acc"')
            + mei_note("C4", 2)
            + f'<graceGrp><chord dur="8">{mei_note("F4")}{mei_note("A4")}</chord>{mei_note("G4")}</graceGrp>'
            + mei_note("E4", 2)
            + mei_note("B4", 8, 'grace="unacc"')
        ),
        mei_measure(mei_note("C5", 1)),
    ),
}


@pytest.mark.parametrize("name", GRACES)
def test_grace_notes_come_before_their_main_note(read, name):
    score = played(read(GRACES[name], name))
    assert score.notes["pitch"].tolist() == [62, 60, 65, 69, 67, 64, 71, 72]
    assert score.notes["start"] == pytest.approx([0, 0.02, 0.88, 0.88, 0.94, 1, 1.94, 2])
    assert score.notes["end"] == pytest.approx([0.02, 1, 0.94, 0.94, 1, 2, 2, 4])
    assert (score.flags == GRACE).tolist() == [True, False, True, True, True, False, True, False]
    assert score.notes["measure"].tolist() == [1] * 7 + [2]


def test_a_run_of_grace_notes_stays_behind_the_note_before(read):
    notes = played(read(musicxml(["C4:.5 D4:0 E4:0 F4:0 G4:0 A4:0 B4:0 C5:3.5"]))).notes
    assert notes["pitch"].tolist() == [60, 62, 64, 65, 67, 69, 71, 72]


def test_only_the_further_notes_of_free_ornaments_are_flagged(read):
    assert played(read(MUSICXML["trill in a key"][0])).flags.tolist() == [0, *[ORNAMENT] * 4, 0]
    assert played(read(kern("4c@32@;4d@8@"), "a.krn")).flags.tolist() == [0, *[ORNAMENT] * 7, 0, 0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.musicxml",
            musicxml(
                ["C4:1", 'D4:3 <barline location="middle"><repeat direction="backward"/></barline> E4:1', "F4:3"],
                first=0,
            ),
        ),
        ("a.krn", kern("*M4/4;4c;=1;2.d;=:|!;4e;=2;2.f;==")),
        (
            "a.mei",
            mei(
                mei_measure(mei_note("C4"), n=0),
                mei_measure(mei_note("D4", 2, 'dots="1"'), n=1, attributes='right="rptend"'),
                mei_measure(mei_note("E4"), attributes='metcon="false"'),
                mei_measure(mei_note("F4", 2, 'dots="1"'), n=2),
            ),
        ),
    ],
    ids=["musicxml", "kern", "mei"],
)
def test_measure_beat_and_pass(read, name, content):
    score = played(read(content, name))
    places = [(0, 4, 1), (1, 1, 1), (0, 4, 2), (1, 1, 2), (1, 4, 1), (2, 1, 1)]
    assert score.notes[["measure", "beat", "repeat_pass"]].tolist() == places
    assert read(content, name).written_bars["fill"].tolist() == [0.25, 0.75] * 2
    assert score.bars[["start", "end"]].tolist() == list(itertools.pairwise([0, 0.5, 2, 2.5, 4, 4.5, 6]))


def test_a_split_bar_written_with_signatures_of_its_own(read):
    def bar(beats):
        return f"<attributes><time><beats>{beats}</beats><beat-type>4</beat-type></time></attributes> C4:{beats}"

    score = read(musicxml([*map(bar, [4, 4, 4, 3, 1, 4, 4, 4, 2, 2, 4, 4, 4, 3, 3, 3])]))
    assert score.written_bars["fill"].tolist() == [1, 1, 1, 0.75, 0.25, 1, 1, 1, 0.5, 0.5, 1, 1, 1, 1, 1, 1]
    assert played(score).notes["beat"][[3, 4, 8, 9]].tolist() == [1, 4, 1, 3]


def test_instruments(read):
    def names(*file):
        return played(read(*file)).notes["instrument"].tolist()

    assert names(musicxml(["C4:4"], ["D4:4"])) == [b"Part 0", b"Part 1"]
    assert names(kern('*Ivioln & *I"Flöte;4c & 4d'), "a.krn") == [b"violin", "Flöte".encode()]
    assert names(mei(mei_measure(mei_note("C4")), staff='label="Oboe"'), "a.mei") == [b"Oboe"]
    named = [(0, mido.MetaMessage("track_name", name="Voice ")), on(0), off(9)]
    unnamed = [(0, mido.Message("program_change", channel=1, program=71)), on(0, 62, 1), off(9, 62, 1)]
    assert names(midi(named, unnamed), "a.mid") == [b"Voice", b"clarinet"]


def test_a_part_that_leaves_out_bars_keeps_its_place(read):
    text = musicxml(["C4:4", "", "E4:4"], ["C3:4", "D3:4", "E3:4"]).replace('<measure number="2"></measure>', "")
    assert played(read(text)).notes[["start", "pitch"]].tolist() == [(0, 48), (0, 60), (2, 50), (4, 52), (4, 64)]


def test_timewise_musicxml(read):
    note = "<note><pitch><step>{}</step><octave>4</octave></pitch><duration>4</duration></note>".format
    bars = [f'<measure><part id="a">{note(a)}</part><part id="b">{note(b)}</part></measure>' for a, b in ("CE", "DF")]
    notes = played(read(f"<score-timewise>{''.join(bars)}</score-timewise>")).notes
    assert notes[["start", "pitch", "measure"]].tolist() == [(0, 60, 1), (0, 64, 1), (2, 62, 2), (2, 65, 2)]


def test_small_notes_of_a_keyboard_in_mei_are_played(read):
    text = MEI["cue and unpitched notes"][0].replace("<staffGrp>", '<staffGrp symbol="brace">')
    notes = played(read(text.replace("</staffGrp>", '<staffDef n="2"/></staffGrp>'), "a.mei")).notes
    assert notes["pitch"].tolist() == [76, 60]


def test_pedal_holds_a_note_until_it_is_lifted_or_the_key_is_struck_again(read):
    keys = [on(0), on(0, 64), off(480), off(480, 64), on(960), off(1440), on(2400, 67), off(2880, 67)]
    score = read(midi(keys, [pedal(10, 90), pedal(1920, 30), pedal(2880, 127), pedal(3840, 0)]), "a.mid", pedal=True)
    assert played(score).notes[["start", "end", "pitch"]].tolist() == [(0, 1, 60), (0, 2, 64), (1, 2, 60), (2.5, 3, 67)]


def test_short_midi_bars_are_pickups_and_inserted_beats(read):
    metres = [metre(0, 1, 4), metre(480, 3, 4), metre(7 * 480, 1, 4), metre(8 * 480, 3, 4)]
    score = read(midi(metres, [on(0), off(480), on(13 * 480), off(14 * 480)]), "a.mid")
    assert score.written_bars["fill"] == pytest.approx([1 / 3, 1, 1, 1 / 3, 1, 1], abs=1e-5)
    assert played(score).notes[["measure", "beat"]].tolist() == [(0, 3), (5, 3)]


def test_any_order_of_bars_can_be_played(read):
    score = read(midi([on(0), off(2400), on(3840, 62), off(4320, 62)]), "a.mid")
    assert score.play([2, 0, 2]).notes[["start", "end", "pitch"]].tolist() == [(0, 0.5, 62), (2, 4, 60), (4, 4.5, 62)]
    assert len(score.play([]).notes) == 0
    tied = read(KERN["tie across voices"][0], "a.krn")
    assert tied.play([2, 1, 2]).notes[["start", "end"]].tolist() == [(0, 2), (2, 6)]
