"""MusicXML's rarer elements give the right notes, or a refusal that names them."""

import pytest
from score_reading import assert_notes, score_of
from small_scores import attributes, back, direction, musicxml

from scoreaudio.errors import ScoreError
from scoreaudio.score import ORNAMENT

AGAIN = '<barline><repeat direction="backward"/></barline>'
THRICE = '<barline><repeat direction="backward" times="3"/></barline>'
AFTER_JUMP = ' after-jump="yes"/>'
LOWER = "{<voice>2</voice><staff>2</staff>}"
MUTED = '{print-object="no" dynamics="0.00"|<voice>2</voice>}'
QUINTUPLET = "<time-modification><actual-notes>5</actual-notes><normal-notes>4</normal-notes></time-modification>"
METRONOME = (
    "<direction-type><metronome><beat-unit>half</beat-unit><per-minute>30</per-minute></metronome></direction-type>"
)
SCORDATURA = direction('<scordatura><accord string="4"><tuning-step>A</tuning-step></accord></scordatura>')


def staff_type(kind, staff=""):
    return attributes(f"<staff-details {staff}><staff-type>{kind}</staff-type></staff-details>")


def transpose(double, chromatic=0, staff=""):
    return attributes(f"<transpose {staff}><chromatic>{chromatic}</chromatic>{double}</transpose>")


def style(sign, kind, staff=""):
    return attributes(f'<measure-style {staff}><{sign} type="{kind}"/></measure-style>')


def metre(count, unit):
    return attributes(f"<time><beats>{count}</beats><beat-type>{unit}</beat-type></time>")


def slower(offset="", inner=""):
    """Half the tempo. Offsets count 120 to the quarter."""
    return f'<direction>{offset}<sound tempo="60">{inner}</sound></direction>'


def ending(passes, bar, repeat=""):
    start, stop = (f'<barline><ending number="{passes}" type="{kind}"/></barline>' for kind in ("start", "stop"))
    return f"{start} {bar} {stop}{repeat}"


def only(passes):
    return f'{{time-only="{passes}"|}}'


def tie(kind, passes):
    return f'{{<tie type="{kind}" time-only="{passes}"/><notations><tied type="{kind}"/></notations>}}'


def negative(text):
    """Every duration of 7 quarters becomes one of minus a quarter."""
    return text.replace(">840<", ">-120<")


SECOND = 'number="2"'
CASES = {
    "ossia as a part": (musicxml([f"{staff_type('ossia')} E4:4", "F4:4"], ["C4:4", "D4:4"]), "60@0-4 62@4-8"),
    "ossia by its name": (musicxml(["C4:4"], ["E4:4"], names=["Piano", "Ossia più facile"]), "60@0-4"),
    "ossia for one bar": (
        musicxml(
            [f"{staff_type(kind, SECOND)} C4:4 {back(4)} E4:4{LOWER}" for kind in ("regular", "ossia", "regular")]
        ),
        "60@0-4 64@0-4 60@4-8 60@8-12 64@8-12",
    ),
    "ossia stays one when its lines change": (
        musicxml([staff_type("ossia") + attributes("<staff-details/>") + f" E4:4 {back(4)} C4:4{LOWER}"]),
        "60@0-4",
    ),
    "ossia that is too long": (musicxml(["C4:4", "D4:4"], [f"{staff_type('ossia')} E4:5", "r:4"]), "60@0-4 62@4-8"),
    **{
        f"{kind} staff": (musicxml([f"{staff_type(kind, SECOND)} C4:4 {back(4)} E4:4{LOWER}"]), "60@0-4")
        for kind in ("editorial", "alternate", "cue")
    },
    "doubling until the next transposition": (
        musicxml([transpose('<double above="yes"/>', -2) + " D4:4", transpose("", -2) + " D4:4"]),
        "60@0-4 72@0-4 60@4-8",
    ),
    "doubling of one staff, with a tie": (
        musicxml([transpose("<double/>", staff=SECOND) + f" E4:4 {back(4)} C3:2~{LOWER} ~C3:2{LOWER}"]),
        "64@0-4 48@0-4 36@0-4",
    ),
    "doubled grace note": (
        musicxml([transpose("<double/>") + " r:2 D4:0 C4:2"]),
        "62@1.88-2 50@1.88-2 60@2-4 48@2-4",
    ),
    "offset only for the print": (musicxml([slower("<offset>240</offset>") + " C4:2 D4:2"]), "60@0-4 62@4-8"),
    "offset backwards": (musicxml(["C4:2 D4:2 " + slower('<offset sound="yes">-240</offset>')]), "60@0-2 62@2-6"),
    "offset inside sound": (
        musicxml([slower('<offset sound="yes">120</offset>', "<offset>240</offset>") + " C4:2 D4:2"]),
        "60@0-2 62@2-6",
    ),
    "offset of a bare sound": (musicxml(['<sound tempo="60"><offset>240</offset></sound> C4:2 D4:2']), "60@0-2 62@2-6"),
    "offset of a metronome mark": (
        musicxml([f'<direction>{METRONOME}<offset sound="yes">240</offset></direction> C4:2 D4:2']),
        "60@0-2 62@2-6",
    ),
    "offset into the next bar": (
        musicxml([slower('<offset sound="yes">360</offset>') + " C4:1", "D4:2 E4:2"]),
        "60@0-1 62@1-3 64@3-7",
    ),
    "offset into the bar before": (
        musicxml(["C4:2 D4:2", slower('<offset sound="yes">-240</offset>') + " E4:4"]),
        "60@0-2 62@2-6 64@6-14",
    ),
    "tempo after a spare rest": (musicxml([f"C4:4 r:1 {slower()}", "D4:4"], ["C3:4", "r:4"]), "60@0-4 48@0-4 62@4-12"),
    "offset to before the beginning": (musicxml([slower('<offset sound="yes">-240</offset>') + " C4:4"]), "60@0-8"),
    "first and third time only": (
        musicxml([f"C4:2{only('1, 3')} D4:2 {THRICE}"]),
        "60@0-2 62@2-4 62@6-8 60@8-10 62@10-12",
    ),
    "passes are counted on into the endings": (
        musicxml(["r:4", ending("1,3", f"C4:4{only(3)}", AGAIN), ending(2, f"D4:4{only(2)} +E4:4{only(1)}", AGAIN)]),
        "62@12-16 60@20-24",
    ),
    "tied the second time only": (musicxml([f"C4:2{tie('start', 2)} ~C4:2 {AGAIN}"]), "60@0-2 60@2-4 60@4-8"),
    "tie's end for the first time only": (musicxml([f"C4:2~ C4:2{tie('stop', 1)} {AGAIN}"]), "60@0-4 60@4-6 60@6-8"),
    "tied into the second ending only": (
        musicxml([f"C4:4{tie('start', 2)}", ending(1, "C4:4", AGAIN), ending(2, f"C4:4{tie('stop', 2)}")]),
        "60@0-4 60@4-8 60@8-16",
    ),
    "hidden note for the other pass": (
        musicxml([f'C4:4{only(1)} {back(4)} C4:2{{print-object="no" time-only="2"|}} {AGAIN}']),
        "60@0-4 60@4-6",
    ),
    "coda on the stated pass": (
        musicxml(['C4:4 <sound tocoda="a" time-only="2"/>', 'D4:4 <sound dacapo="yes" time-only="1"/>', "E4:4"]),
        "60@0-4 62@4-8 60@8-12 64@12-16",
    ),
    "negative duration of a dotted chord": (
        negative(musicxml([f"C4:7{{<type>half</type><dot/>{QUINTUPLET}}} +E4:7{{<type>half</type><dot/>}} D4:1.6"])),
        "60@0-2.4 64@0-2.4 62@2.4-4",
    ),
    "negative duration of a rest": (negative(musicxml(["r:7{<type>half</type>} C4:2"])), "60@2-4"),
    **{
        f"backup by {quarters} after a negative duration": (
            negative(musicxml([f"C4:3 D4:7{{<type>quarter</type>}} {back(quarters)} E3:4{LOWER}"])),
            "60@0-3 62@3-4 52@0-4",
        )
        for quarters in (2, 4)
    },
    "negative forward": (
        negative(musicxml([f"C4:2 <forward><duration>840</duration></forward> E3:1{LOWER}", "D4:4"])),
        "60@0-2 52@1-2 62@2-6",
    ),
    "muted notes past the bar line": (
        musicxml([f"C4:4 {back(1)} D4:1{MUTED} E4:1{MUTED} +G4:1{MUTED}", "F4:4"]),
        "60@0-4 65@4-8",
    ),
    "muted notes past a pickup": (musicxml([f"C4:1 {back(1)} D4:2{MUTED}", "F4:4"]), "60@0-1 65@1-5"),
    "hidden cue past the bar line": (
        musicxml([f"C4:4 {back(4)} D4:5{{<cue/><notehead>none</notehead>}}", "F4:4"]),
        "60@0-4 65@4-8",
    ),
    "printed cue in a cadenza": (musicxml(["C4:4 D4:1{<cue/>}", "F4:4"]), "60@0-4 65@5-9"),
    "bar repeated on one staff": (
        musicxml([f"C4:4 {back(4)} C3:4{LOWER}", style("measure-repeat", "start", SECOND) + " D4:4"]),
        "60@0-4 48@0-4 62@4-8 48@4-8",
    ),
    "beats written out under their slashes": (
        musicxml([f"C4:1 r:1 {style('beat-repeat', 'start')} C4:1 r:1", f"{style('beat-repeat', 'stop')} r:4"]),
        "60@0-1 60@2-3",
    ),
    "two metres with the same bar lines": (musicxml(["C4:4"], [f"{metre(2, 2)} E4:4"]), "60@0-4 64@0-4"),
    "two metres with bars of other lengths": (
        musicxml(["C4:2 D4:2", "E4:4"], [f"{metre(12, 8)} C3:3 D3:3", "r:1.5 E3:1.5 r:3"]),
        "60@0-2 62@2-4 64@4-8 48@0-2 50@2-4 52@5-6",
    ),
    "MuseScore's rests and backups beside another metre": (
        musicxml([f"{metre(12, 8)} r:1 C4:4.5 {back(4)} r:2{LOWER} C3:2{LOWER}"], ["G2:4"], software="MuseScore 4.5"),
        "60@1-4 48@2-4 43@0-4",
    ),
    "repeats that are asked for after a jump": (
        musicxml(
            ['C4:4 <barline><repeat direction="backward" after-jump="yes"/></barline>', 'D4:4 <sound dacapo="yes"/>']
        ),
        "60@0-4 60@4-8 62@8-12 60@12-16 60@16-20 62@20-24",
    ),
    "and only those": (
        musicxml([f"C4:4 {AGAIN.replace('/>', AFTER_JUMP)}", f"D4:4 {AGAIN}", 'E4:4 <sound dacapo="yes"/>']),
        "60@0-4 60@4-8 62@8-12 62@12-16 64@16-20 60@20-24 60@24-28 62@28-32 64@32-36",
    ),
    "a tempo for a later pass": (musicxml([f'<sound tempo="90" time-only="2"/> C4:4 {AGAIN}']), "60@0-4 60@4-8"),
    "a metre for one staff": (
        musicxml([metre(2, 4).replace("<time>", f"<time {SECOND}>") + f" C4:4 {back(4)} C3:1{LOWER} D3:1{LOWER}"]),
        "60@0-4 48@0-2 50@2-4",
    ),
    "a change of metre that one part leaves out": (
        musicxml(["C4:4", f"{metre(3, 4)} D4:3"], ["C3:4", "D3:3"]),
        "60@0-4 62@4-7 48@0-4 50@4-7",
    ),
    "a guitar in another tuning": (musicxml([f"{SCORDATURA} D3:4"], names=["Guitar"]), "50@0-4"),
}


@pytest.mark.parametrize("name", CASES)
def test_right_notes_of_musicxml(name):
    assert_notes(*CASES[name])


def ornaments(*signs):
    """With "tr" for a trill's sign, and "start" and "stop" for the ends of a wavy line."""
    content = "".join("<trill-mark/>" if sign == "tr" else f'<wavy-line type="{sign}"/>' for sign in signs)
    return f"{{<notations><ornaments>{content}</ornaments></notations>}}"


TRILL, LINE, STOP = ornaments("tr"), ornaments("tr", "start"), ornaments("stop")
# The bars, the program that wrote them, and the pitches that are struck again and again.
TRILLS = {
    "the top note of a chord": ([f"C4:2{TRILL} +E4:2 +G4:2 C5:2"], "", {67, 69}),
    "a note with a sign of its own": ([f"C4:4 +E4:4{TRILL} +G4:4"], "", {64, 65}),
    "a double trill": ([f"C4:4{TRILL} +E4:4 +G4:4{TRILL}"], "", {60, 62, 67, 69}),
    "a line covers its voice": (
        [f"C4:4{LINE} {back(4)} C3:4{LOWER}", f"C4:2{STOP} +E4:2 A4:2"],
        "MuseScore 4.2",
        {60, 62, 64, 65},
    ),
    "a line up to the next note": ([f"C4:2{LINE} E4:2", f"A4:4{STOP}"], "Finale", {60, 62, 64, 65}),
    "a line on one note": ([f"C4:2{ornaments('tr', 'start', 'stop')} E4:2"], "", {60, 62}),
    "a line that never stops": ([f"C4:2{LINE} E4:2", "A4:4"], "", {60, 62}),
    "a line without a trill": ([f"C4:2{ornaments('start')} E4:2{STOP}"], "MuseScore 4.2", set()),
}


@pytest.mark.parametrize("name", TRILLS)
def test_the_notes_that_musicxml_trills(name):
    bars, software, pitches = TRILLS[name]
    notes = score_of(musicxml(bars, software=software)).written_notes
    assert set(notes["pitch"][notes["flags"] == ORNAMENT].tolist()) == pitches


REFUSED = {
    "<scordatura>": f"{SCORDATURA} C4:4",
    "<beat-repeat> in bar 2": f"C4:1 {style('beat-repeat', 'start')} r:2 {style('beat-repeat', 'stop')} C4:1",
    "<slash> in bar 2": f"{style('slash', 'start')} r:4",
    "slash as <notehead>": "B4:4{<notehead>slash</notehead>}",
    "<bend>": "C4:4{<notations><technical><bend><bend-alter>2</bend-alter></bend></technical></notations>}",
    "<sound dacapo> with time-only": 'C4:4 <sound dacapo="yes" time-only="1,2"/>',
    "<sound tocoda> with time-only": 'C4:4 <sound tocoda="a" time-only="1"/>',
    "time-only of a <note> is 'last'": f"C4:4{only('last')}",
    "negative <duration>": "C4:7",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_musicxml_that_is_not_supported_is_refused(cause):
    with pytest.raises(ScoreError, match=f"Part 0, bar 2: .*{cause}"):
        score_of(negative(musicxml(["C4:4", REFUSED[cause]])))


def test_parts_with_different_bar_lines_are_refused():
    with pytest.raises(ScoreError, match=r"bar 2: <time> differs"):
        score_of(musicxml(["C4:4"] * 4, ["E4:4", f"{metre(3, 4)} E4:3", "E4:3", "E4:3", "E4:3"]))
    with pytest.raises(ScoreError, match=r"bar 1: <time> differs"):
        score_of(musicxml(["C4:4", f"{metre(2, 4)} C4:2"], [f"{metre(2, 4)} E4:2", f"{metre(4, 4)} E4:4"]))
    with pytest.raises(ScoreError, match="bar 2: a non-controlling <measure>"):
        score_of(musicxml(["C4:4"] * 2, numbers=[1, '2" non-controlling="yes']))
