"""MEI's many ways to spell the same notes, and what is refused. Right notes are `pitch@start-end`, in quarters."""

import re

import numpy as np
import pytest
from score_cases import right_notes

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score
from scoreaudio.score.mei import tree

_SHORTHAND = re.compile(r"(?<!\S)([a-gr_])(\d?)(?::(\d+)(\.?))?(?:\{(.*?)\})?(?!\S)")


def _element(match):
    letter, octave, value, dot, more = match.groups("")
    tag = {"r": "rest", "_": "space"}.get(letter, f"note pname='{letter}'")
    given = {"oct": octave, "dur": value, "dots": "1" * len(dot)}
    return f"<{tag} " + " ".join(f"{name}='{text}'" for name, text in given.items() if text) + f" {more}/>"


def layer(events, more="", tag="layer"):
    """Events are `c4:8.{attributes}` with any part left out, `r` for a rest and `_` for a space, or plain XML."""
    return f"<{tag} {more}>{_SHORTHAND.sub(_element, events)}</{tag}>"


def staff(*layers, more="", tag="staff"):
    content = "".join(one if one.startswith(("<layer", "<ossia")) else layer(one) for one in layers)
    return f"<{tag} {more}>{content}</{tag}>"


def bar(*staves, more="", controls=""):
    content = "".join(one if one.startswith(("<staff ", "<ossia")) else staff(one) for one in staves)
    return f"<measure {more}>{content}{controls}</measure>"


def score(*content, metre="2/4", staves=("",), more="", tag="score", label=""):
    count, unit = metre.split("/")
    definitions = "".join(f"<staffDef n='{n}' {own}/>" for n, own in enumerate(staves, 1))
    opening = (
        f"<scoreDef meter.count='{count}' meter.unit='{unit}' {more}><staffGrp>{definitions}</staffGrp></scoreDef>"
    )
    return f"<{tag} label='{label}'>{opening}<section>{''.join(content)}</section></{tag}>"


def parts(*each):
    return f"<parts>{''.join(each)}</parts>"


def part(*content, **options):
    return score(*content, tag="part", **options)


def span(ends, ratio="3:2"):
    count, base = ratio.split(":")
    return f"<tupletSpan num='{count}' numbase='{base}' {ends}/>"


def marked(events, level=1):
    first, *middle, last = events.split()
    roles = [(first, "i"), *((event, "m") for event in middle), (last, "t")]
    return " ".join(f"{event}{{tuplet='{role}{level}'}}" for event, role in roles) + " "


def even(pitches, start, end):
    edges = np.linspace(start, end, len(pitches) + 1)
    return " ".join(f"{pitch}@{a:.9f}-{b:.9f}" for pitch, a, b in zip(pitches, edges, edges[1:], strict=False)) + " "


@pytest.fixture
def read(tmp_path):
    def read(movements):
        divisions = "".join(f"<mdiv>{one}</mdiv>" for one in ([movements] if isinstance(movements, str) else movements))
        path = tmp_path / "score.mei"
        path.write_text(
            f"<mei xmlns='http://www.music-encoding.org/ns/mei'><music><body>{divisions}</body></music></mei>"
        )
        whole = read_score(path)
        return whole.play(whole.bar_order())

    return read


TWO = ("", "")
CDE = [60, 62, 64]
TRIPLET = even(CDE, 0, 1)
REPEAT = "right='rptend'"

OMITTED_VALUES = {
    "spaces share what is missing": (score(bar("_ c4:8 _ d4:4"), metre="3/4"), "60@.75-1.25 62@2-3"),
    "a space ignores the default": (score(bar("_ c4:8"), more="dur.default='16'"), "60@1.5-2"),
    "a space closes the bar": (score(bar("c4:4 _"), bar("d4:2")), "60@0-1 62@2-4"),
    "a space in a tuplet": (score(bar("<tuplet num='3' numbase='2'> _ c4:8 </tuplet> d4:4")), "60@2/3-1 62@1-2"),
    "a space in an upbeat": (score(bar(staff("e4:4", "_ c4:8")), bar("d4:2")), "64@0-1 60@.5-1 62@1-3"),
    "a space beside a short layer": (
        score(bar("d4:2"), bar(staff("e4:4", "_ c4:8"))),
        "62@0-2 64@2-3 60@3.5-4",
    ),
    "a rest alone fills the bar": (score(bar("c4:8 r:4."), bar("r"), bar("d4:2")), "60@0-.5 62@4-6"),
    "values from a rest and a chord": (
        score(bar("r:8 c4 <chord> d4:4 f4:4 </chord> e4 r"), metre="4/4"),
        "60@.5-1 62@1-2 65@1-2 64@2-3",
    ),
    "values and octaves stay in their layer": (
        score(bar(staff("c5:4 d", "e3:2")), bar(staff("f g", "a"))),
        "72@0-1 74@1-2 52@0-2 77@2-3 79@3-4 57@2-4",
    ),
    "dots are not carried": (score(bar("c4:4. d4 e4:8"), metre="3/4"), "60@0-1.5 62@1.5-2.5 64@2.5-3"),
    "unless that fills the bar": (score(bar("c4:4. d4"), metre="6/8"), "60@0-1.5 62@1.5-3"),
    "octaves within and after a chord": (
        score(bar("<chord dur='4'> c3 g e4 </chord> d")),
        "48@0-1 55@0-1 64@0-1 62@1-2",
    ),
    "defaults are for a bar's first": (
        score(bar("c d5:8 e"), bar("f g"), more="dur.default='4' oct.default='3'"),
        "48@0-1 74@1-1.5 76@1.5-2 53@2-3 55@3-4",
    ),
    "the latest default counts": (
        score(
            bar("c", "e f"),
            "<scoreDef dur.default='2' octave.default='5'/><staffDef n='2' oct.default='2'/>",
            bar("d", "g"),
            staves=("dur.default='2' oct.default='4'", "dur.default='4' oct.default='3'"),
        ),
        "60@0-2 52@0-1 53@1-2 74@2-4 43@2-4",
    ),
    "a layer's default": (
        score(
            "<staffDef n='1' dur.default='2'><layerDef n='2' dur.default='4'/></staffDef>", bar(staff("e4", "c4 d4"))
        ),
        "64@0-2 60@0-1 62@1-2",
    ),
    "a chord's notes with lengths of their own": (
        score(bar("<chord dur='4'> c4:2 e4 </chord> f4:4")),
        "60@0-2 64@0-1 65@1-2",
    ),
    "hidden notes with no value": (score(bar(staff("c4:2", "_ " + "d4{visible='false'} " * 9))), "60@0-2"),
    "a spare rest on one staff": (
        score(bar("c4:2 r:2", "e4:2"), bar("d4:2"), staves=TWO),
        "60@0-2 64@0-2 62@2-4",
    ),
    "ticks of MEI 3, by staff": (
        score(bar("c4:4{dur.ges='2p'} d4:2{dur.ges='4p'}", "e4:2{dur.ges='16p'}"), staves=("ppq='3'", "ppq='8'")),
        "60@0-2/3 62@2/3-2 64@0-2",
    ),
    "a beat instead of a space": (
        score(bar(staff("e4:2", "c4:8 d{tstamp='2'}", "g3:8{tstamp.ges='3p'}")), more="ppq='2'"),
        "64@0-2 60@0-.5 62@1-1.5 55@1.5-2",
    ),
    "an upbeat's beat is no gap": (score(bar("c4:4{tstamp='2'}"), bar("d4:2")), "60@0-1 62@1-3"),
    "ticks do not overrule a full bar": (score(bar("c4:4{dur.ppq='1'} d4:4"), more="ppq='2'"), "60@0-1 62@1-2"),
}

TUPLETS = {
    "a span that is given twice, in a short bar": (
        score(bar("c4:8 d e", controls=span("staff='1' tstamp='1' tstamp2='0m+1.67'") * 2)),
        TRIPLET,
    ),
    "marked quintuplet": (
        score(bar(marked("c4:16 d4:16 r:16 e4:16 f4:16") + "g4:4")),
        "60@0-.2 62@.2-.4 64@.6-.8 65@.8-1 67@1-2",
    ),
    "marked five for three": (score(bar(marked("c4:8 d e f g")), metre="3/8"), even([*CDE, 65, 67], 0, 1.5)),
    "marked duplet": (score(bar(marked("c4:8 d") + "e:4."), metre="6/8"), "60@0-.75 62@.75-1.5 64@1.5-3"),
    "marked four for five": (score(bar(marked("c4:8 d e f")), metre="5/8"), even([*CDE, 65], 0, 2.5)),
    "two marked kinds": (
        score(bar(marked("c4:8 d e") + marked("c:16 d e d c d e")), metre="5/8"),
        TRIPLET + even([*CDE, 62, *CDE], 1, 2.5),
    ),
    "marked on a chord or its notes": (
        score(bar("<chord dur='4' tuplet='i1'> c4 e </chord><chord dur='8'> d f{tuplet='t1'} </chord> g:4")),
        "60@0-2/3 64@0-2/3 62@2/3-1 65@2/3-1 67@1-2",
    ),
    "marked in two levels": (
        score(bar("g4:4{tuplet='i1'} g c:8{tuplet='m1 i2'} d e{tuplet='t2 t1'}")),
        "67@0-2/3 67@2/3-4/3 " + even(CDE, 4 / 3, 2),
    ),
    "marked upbeat": (score(bar(marked("c4:8 d e")), bar("f:2")), TRIPLET + "65@1-3"),
    "marked after a space": (score(bar("_ " + marked("c4:8 d e"))), even(CDE, 1, 2)),
    "given in all three ways": (
        score(
            bar(
                f"<tuplet num='3' numbase='2'> {marked('c4:8 d e')} </tuplet> f:4",
                controls=span("tstamp='1' tstamp2='0m+1.67'"),
            )
        ),
        TRIPLET + "65@1-2",
    ),
    "no numbase": (score(bar("<tuplet num='5'> c4:8 d e f g </tuplet>"), metre="3/8"), even([*CDE, 65, 67], 0, 1.5)),
    "a note value for numbase": (score(bar("<tuplet num='3' numbase='8'> c4:8 d e </tuplet> f:4")), TRIPLET + "65@1-2"),
    "beats in the metre's unit, on one staff": (
        score(
            bar("g4:2", "f4:4 c:8 d e", controls=span("staff='2' tstamp='1.5' tstamp2='1.833'")),
            metre="1/2",
            staves=TWO,
        ),
        "67@0-2 65@0-1 " + even(CDE, 1, 2),
    ),
    "beats, for the layer that needs them": (
        score(bar(staff("g4:8 g g g", "c4:8 d e f:4"), controls=span("staff='1' tstamp='1' tstamp2='0m+1.667'"))),
        even([67] * 4, 0, 2) + TRIPLET + "65@1-2",
    ),
    "beats, one for each layer": (
        score(
            bar(
                staff("c4:8 d e g:8 g", "a3:8 a c4 d e"),
                controls=span("tstamp='1' tstamp2='1.667'") + span("tstamp='2' tstamp2='2.667'"),
            )
        ),
        TRIPLET + even([67, 67], 1, 2) + even([57, 57], 0, 1) + even(CDE, 1, 2),
    ),
    "beats, for two layers": (
        score(bar(staff("c4:8 d e f:4", "g3:8 a:4 b"), controls=span("tstamp='1' tstamp2='1.667'"))),
        TRIPLET + "65@1-2 55@0-1/3 57@1/3-1 59@1-2",
    ),
    "beats after a space": (score(bar("_ c4:8 d e", controls=span("tstamp='2' tstamp2='2.667'"))), even(CDE, 1, 2)),
    "an id and a beat": (
        score(bar("c4:8{xml:id='x'} d e f:4", controls=span("startid='#x' tstamp2='0m+1.667'"))),
        TRIPLET + "65@1-2",
    ),
    "a beat and a length": (score(bar("c4:8 d e f:4", controls=span("tstamp='1' dur='4'"))), TRIPLET + "65@1-2"),
    "nested from one note": (
        score(
            bar(
                "c4:8{xml:id='x'} d e{xml:id='y'} f:4 <chord dur='4'> g{xml:id='z'} </chord>",
                controls=span("startid='#x' endid='#y'") + span("plist='#x #y #z'"),
            )
        ),
        even(CDE, 0, 2 / 3) + "65@2/3-4/3 67@4/3-2",
    ),
    "nested by beats": (
        score(bar("c4:8 d e f:4 g", controls=span("tstamp='1' tstamp2='2.333'") + span("tstamp='1' tstamp2='1.444'"))),
        even(CDE, 0, 2 / 3) + "65@2/3-4/3 67@4/3-2",
    ),
    "a span within an element": (
        score(
            bar(
                "<tuplet num='3' numbase='2'> c4:8{xml:id='x'} d e{xml:id='y'} f:4 g </tuplet>",
                controls=span("startid='#x' endid='#y'"),
            )
        ),
        even(CDE, 0, 2 / 3) + "65@2/3-4/3 67@4/3-2",
    ),
    "a span over the bar line": (
        score(
            bar("g4:4{xml:id='x'} c d", controls=span("startid='#x' endid='#y'")),
            bar("e:4{xml:id='y'} r:8 f:4"),
            bar("a:2"),
        ),
        "67@0-2/3 60@2/3-4/3 62@4/3-2 64@2-8/3 65@19/6-25/6 69@25/6-37/6",
    ),
}

TIES = {
    "beats in eighths, in part of a chord": (
        score(
            bar(
                "r:4. <chord dur='4' dots='1'> c4 f{accid='s'} </chord>",
                "f3:4. f",
                controls="<tie staff='1' tstamp='4' tstamp2='1m+1'/>",
            ),
            bar("<chord dur='2' dots='1'> d4 f </chord>", "f3:2."),
            metre="6/8",
            staves=TWO,
        ),
        "60@1.5-3 66@1.5-6 62@3-6 53@0-1.5 53@1.5-3 53@3-6",
    ),
    "a beat for either id": (
        score(
            bar(
                "c4:8 c{xml:id='x'} c c",
                controls="<tie tstamp='1' endid='#x'/><tie startid='#x' tstamp2='0m+2'/>",
            )
        ),
        "60@0-1.5 60@1.5-2",
    ),
    "one layer of two": (
        score(bar(staff("e4:4 e", "c4:4 c"), controls="<tie staff='1' layer='2' tstamp='1' tstamp2='2'/>")),
        "64@0-1 64@1-2 60@0-2",
    ),
    "into another metre": (
        score(
            bar("c4:2", controls="<tie tstamp='1' tstamp2='1m+2'/>"),
            "<scoreDef meter.count='3' meter.unit='8'/>",
            bar("r:8 c4:8 c"),
        ),
        "60@0-3 60@3-3.5",
    ),
    "an accidental over an open tie": (score(bar("f4:2{accid='s' tie='i'}"), bar("f4:4 f")), "66@0-3 65@3-4"),
}

COPIES = {
    "of a later copy, with a value of its own": (
        score(bar("<note copyof='#y' dur='4' dots='1'/><note xml:id='y' copyof='#x'/>"), bar("c4:8{xml:id='x'} r:4.")),
        "60@0-1.5 60@1.5-2 60@2-2.5",
    ),
    "of a note, in a chord": (
        score(bar("c4:4{xml:id='x'} <chord dur='4'><note copyof='#x'/> e4 </chord>")),
        "60@0-1 60@1-2 64@1-2",
    ),
    "of a bar with its tie and tuplet": (
        score(
            bar(
                "c4:8{xml:id='x'} d e{xml:id='y'} e:4{xml:id='z'}",
                more="xml:id='m'",
                controls=span("startid='#x' endid='#y'") + "<tie startid='#y' endid='#z'/>",
            ),
            "<measure copyof='#m'/>",
        ),
        "60@0-1/3 62@1/3-2/3 64@2/3-2 60@2-7/3 62@7/3-8/3 64@8/3-4",
    ),
    "of a beam whose tuplet is outside it": (
        score(
            bar(
                "<beam xml:id='b'> c4:8{xml:id='x'} d e{xml:id='y'} </beam><beam copyof='#b'/>",
                controls=span("startid='#x' endid='#y'"),
            )
        ),
        even(CDE * 2, 0, 2),
    ),
    "of a staff whose tuplet and tie are given by beats": (
        score(
            bar(
                staff("c4:8 d e e:4", more="n='1' xml:id='s'"),
                controls=span("staff='1' tstamp='1' tstamp2='0m+1.67'") + "<tie staff='1' tstamp='1.67' tstamp2='2'/>",
            ),
            bar("<staff n='2' copyof='#s'/>"),
            staves=TWO,
        ),
        "60@0-1/3 62@1/3-2/3 64@2/3-2 60@2-7/3 62@7/3-8/3 64@8/3-4",
    ),
    "of layers, of which one has a tuplet by beats": (
        score(
            bar(
                staff(layer("c3:4 d", "xml:id='x'"), layer("c4:4 d e", "xml:id='y'")),
                controls=span("staff='1' tstamp='1' tstamp2='0m+2.33'"),
            ),
            bar(staff("<layer copyof='#y'/>", "<layer copyof='#x'/>")),
        ),
        even([48, 50] * 2, 0, 4) + even(CDE * 2, 0, 4),
    ),
    "onto a transposing staff": (
        score(
            bar(staff("c4:2", more="n='1' xml:id='s'"), "<staff n='2' copyof='#s'/>"), staves=("", "trans.semi='-12'")
        ),
        "60@0-2 48@0-2",
    ),
    "of a section": (score(f"<section xml:id='s'>{bar('c4:2')}</section><section copyof='#s'/>"), "60@0-2 60@2-4"),
    "a note that two layers share": (
        score(bar(staff("c4:4{xml:id='x'} e", "<note sameas='#x'/> g3:4"))),
        "60@0-1 64@1-2 55@1-2",
    ),
}

READINGS = {
    "in a chord and in a note": (
        score(
            bar(
                "<chord dur='2'><del> d4 </del><subst><del> e4 </del><add> g4 </add></subst>"
                "<note pname='c' oct='4'><app><rdg><accid accid='f'/></rdg><lem/></app></note></chord>"
            )
        ),
        "67@0-2 60@0-2",
    ),
    "a lemma in a group": (
        score(bar("<app><rdg> d4:2 </rdg><rdgGrp><rdg> e4:2 </rdg><lem> c4:2 </lem></rdgGrp></app>")),
        "60@0-2",
    ),
    "a deletion that was undone": (score(bar("<restore><del> c4:2 </del></restore>")), "60@0-2"),
    "a rejected reading's tuplet": (
        score(
            bar(
                "<app><lem> c4:4 </lem><rdg> d4:8{xml:id='x'} e f{xml:id='y'} </rdg></app> g4:4",
                controls=span("tstamp='1' startid='#x' endid='#y'"),
            )
        ),
        "60@0-1 67@1-2",
    ),
    "in a definition": (
        score(
            "<staffDef n='1'><choice><sic><keySig sig='0'/></sic><corr><keySig sig='1s'/></corr></choice></staffDef>",
            bar("f4:2"),
        ),
        "66@0-2",
    ),
    "in words": (
        score(bar("c4:2", controls="<dir><supplied>Fine</supplied></dir>"), bar("d4:2", controls="<dir>D.C.</dir>")),
        "60@0-2 62@2-4 60@4-6",
    ),
    "ossia layer": (score(bar(staff(f"<ossia>{layer('d4:2', tag='oLayer')}{layer('c4:2')}</ossia>"))), "60@0-2"),
    "ossia of MEI 3": (score(bar("<ossia>" + staff("d4:2") + staff("c4:2", more="n='1'") + "</ossia>")), "60@0-2"),
}

PITCHES = {
    "listed key in a layer, for all its staff": (
        score(
            bar(staff("f4:4 g4", "<keySig><keyAccid pname='g' oct='5' accid='s'/></keySig> g3:2")),
            bar("g4:2"),
            more="keysig='1s'",
        ),
        "65@0-1 68@1-2 56@0-2 68@2-4",
    ),
    "listed key for the score": (
        score(
            "<scoreDef><keySig sig='mixed'><keyAccid pname='e' accid='f'/></keySig></scoreDef>", bar("e4:4 b", "e3:2")
        ),
        "63@0-1 71@1-2 51@0-2",
    ),
    "listed key by place on the staff": (
        score(bar("<keySig><keyAccid loc='2' accid='f'/></keySig> b2:4 g"), staves=("clef.shape='F' clef.line='4'",)),
        "46@0-1 43@1-2",
    ),
    "mixed key of MEI 3": (score(bar("b4:4 c"), more="key.sig='mixed' key.sig.mixed='b4f c5s'"), "70@0-1 61@1-2"),
    "a definition inside the bar": (
        score(bar(f"<staff n='1'><staffDef keysig='1f'/>{layer('b4:2')}</staff>")),
        "70@0-2",
    ),
    "an accidental on the other staff": (
        score(bar("f4:4{accid='s'} r", "r:4 f4{staff='1'}"), staves=TWO),
        "66@0-1 66@1-2",
    ),
    "sounding pitch given as well": (score(bar("d4:2{pname.ges='c'}"), staves=("trans.semi='-2'",)), "60@0-2"),
    "harmonic": (score(bar("<chord dur='2'> g3 c4{head.shape='diamond'} </chord>")), "79@0-2"),
    "8va sign of MEI 2": (
        score(bar("c4:2", controls="<octave dis='8' dis.place='above' tstamp='1' dur='1m+1'/>"), bar("d4:4 e")),
        "72@0-2 74@2-3 64@3-4",
    ),
    "coll' ottava": (
        score(bar("c3:4 d", controls="<octave coll='coll' dis='8' dis.place='below' tstamp='1' dur='4'/>")),
        "48@0-1 36@0-1 50@1-2",
    ),
}

ABBREVIATIONS = {
    "beat over the bar line": (
        score(bar("g4:4 c:8 d"), bar("<beatRpt/><beatRpt/>")),
        "67@0-1 " + even([60, 62] * 3, 1, 4),
    ),
    "after an upbeat": (score(bar("c4:4"), bar("<halfmRpt/> d4:4")), "60@0-1 60@1-2 62@2-3"),
    "after a repeated bar": (
        score(bar("c4:4 d"), bar("<mRpt/>"), bar("<halfmRpt/> r:4")),
        even([60, 62] * 2 + [62], 0, 5),
    ),
    "each layer its own": (
        score(bar(staff("r:4 e4", "r:4 c4")), bar(staff("r:2", "<beatRpt/> r:4"))),
        "64@1-2 60@1-2 60@2-3",
    ),
    "a beat of 6/8": (score(bar("c4:8 d e <beatRpt/>"), metre="6/8"), even(CDE * 2, 0, 3)),
    "under an 8va sign": (
        score(bar("c4:4 <beatRpt/>", controls="<octave dis='8' dis.place='above' tstamp='1' tstamp2='2'/>")),
        "72@0-1 72@1-2",
    ),
    **{
        f"two bars, {name}": (
            score(bar("c4:2"), bar("d4:2"), *map(bar, signs), bar("e4:2")),
            even([60, 62, *CDE], 0, 10),
        )
        for name, signs in {
            "in one measure": ["<mRpt2/>"],
            "then a blank": ["<multiRpt num='2'/>", "<mSpace/>"],
            "in both": ["<mRpt2/>", "<mRpt2/>"],
        }.items()
    },
    "a repeat sign after a long rest": (score(bar("c4:2"), bar("<multiRest num='2'/>", more=REPEAT)), "60@0-2 60@6-8"),
    "a rest in a mixed metre": (
        score(
            "<scoreDef><meterSigGrp func='mixed'><meterSig count='2' unit='4'/><meterSig count='3' unit='8'/>"
            "</meterSigGrp></scoreDef>",
            bar("<mRest/>"),
            bar("c4:4"),
        ),
        "60@3.5-4.5",
    ),
}


def listed(name, first, second):
    sections = f"<section xml:id='{name}1'>{bar(first)}</section><section xml:id='{name}2'>{bar(second)}</section>"
    return score(f"<expansion plist='#{name}1 #{name}2 #{name}1'/>{sections}")


STRUCTURE = {
    "parts with a long rest, a key and a repeat": (
        parts(
            part(bar("<multiRest num='2'/>"), bar("f4:2", more=REPEAT), more="keysig='1s'"),
            part(bar("f4:2"), bar("<mRest/>"), bar("d4:2", more=REPEAT), staves=("trans.semi='-2'",)),
        ),
        "63@0-2 66@4-6 60@4-6 63@6-8 66@10-12 60@10-12",
    ),
    "a part that stops early": (parts(part(bar("e4:2")), part(bar("c4:2"), bar("d4:2"))), "64@0-2 60@0-2 62@2-4"),
    "a score and its parts": (score(bar("c4:2")) + parts(part(bar("c4:2"))), "60@0-2"),
    "a repeat in a nested movement": (
        [score(bar("c4:2", more="n='1'")), "<mdiv>" + score(bar("d4:2", more=f"n='2' {REPEAT}")) + "</mdiv>"],
        "60@0-2 62@2-4 62@4-6",
    ),
    "a movement forgets key, clef and transposition": (
        [
            score(bar("f4:2", "c4:2"), staves=("keysig='1s' trans.semi='3'", "clef.shape='perc'")),
            score(bar("f4:2", "c4:2"), staves=TWO),
        ],
        "69@0-2 65@2-4 60@2-4",
    ),
    "a list for some movements": (
        [listed("x", "c4:2", "d4:2"), score(bar("e4:2", more=REPEAT)), listed("y", "f4:2", "g4:2")],
        even([60, 62, 60, 64, 64, 65, 67, 65], 0, 16),
    ),
}

CASES = OMITTED_VALUES | TUPLETS | TIES | COPIES | READINGS | PITCHES | ABBREVIATIONS | STRUCTURE


@pytest.mark.parametrize("name", CASES)
def test_right_notes(read, name):
    movements, right = CASES[name]
    found = read(movements).notes[["start", "pitch", "end"]].tolist()
    assert sorted(np.round(found, 4).tolist()) == sorted(np.round(right_notes(right), 4).tolist())


def test_each_movement_and_part_has_its_own_names_and_bar_numbers(read):
    first = score(bar("c4:2"), bar("d4:2"), staves=("label='Oboe'",))
    upbeat = "metcon='false'"
    horn, viola = (
        part(bar("e4:4", more=upbeat), bar("f4:2"), label="Horn"),
        part(bar("g4:4", more=upbeat), label="Viola"),
    )
    notes = np.sort(read([first, parts(horn, viola)]).notes, order="pitch")
    assert notes["instrument"].tolist() == [b"Oboe", b"Oboe", b"Horn", b"Horn", b"Viola"]
    assert notes["measure"].tolist() == [1, 2, 0, 1, 0]


def in_bar_7(*staves, **options):
    return score(bar("c4:2", more="n='6'"), bar(*staves, more="n='7'", **options))


REFUSED = {
    "<tabGrp>": in_bar_7("<tabGrp dur='2'><note tab.course='1' tab.fret='2'/></tabGrp>"),
    "<note> with tab.fret": in_bar_7("<note dur='2' tab.string='1' tab.fret='2'/>"),
    "<syllable>": in_bar_7("<syllable><neume><nc pname='c' oct='4'/></neume></syllable>"),
    "<proport>": in_bar_7("<beam><proport num='3' numbase='2'/> c4:4 </beam>"),
    "<gap>": in_bar_7("c4:4 <gap/>"),
    "<novelty>": in_bar_7("c4:2", controls=f"<novelty>{staff('d4:2')}</novelty>"),
    "<cpMark>": in_bar_7("<mSpace/>", controls="<cpMark tstamp='1' tstamp2='2' origin.tstamp='-1m+1'/>"),
    "'1qs' of an <accid>": in_bar_7("c4:2{accid='1qs'}"),
    "<keyAccid>": in_bar_7("<keySig><keyAccid x='3' y='1' accid='f'/></keySig> c4:2"),
    "<tupletSpan>": in_bar_7("c4:4 d e", controls=span("startid='#lost' endid='#gone'")),
    "<tupletSpan> cannot be found in one layer": score(
        bar("c3:8{xml:id='x'} d", "_:4 e4:8{xml:id='y'}", more="n='7'", controls=span("startid='#x' endid='#y'")),
        staves=TWO,
    ),
    "<beam> copies 'other.mei#x'": in_bar_7("<beam copyof='other.mei#x'/>"),
    "<note> is one of some elements that copy": in_bar_7(
        "<note xml:id='x' copyof='#y'/><note xml:id='y' copyof='#x'/>"
    ),
    "no <note> of a layer has a dur": in_bar_7("c d e"),
    "octave of a <note>": score(bar("c:2", more="n='7'")),
    "<mRpt> has nothing": score(bar("<mRpt/>", more="n='7'")),
    "<staff> in mensural": score(
        bar("<note pname='c' oct='4' dur='brevis'/>", more="n='7'"), staves=("notationtype='mensural'",)
    ),
    "<staff> outside": score(bar("c4:2", more="n='6'"), staff("d4:2")),
    "<expansion>": score("<expansion plist='#lost'/>", bar("c4:2", more="n='7'")),
    "<part> ends": parts(part(bar("c4:2", more="n='7'")), part(bar("c4:2", more="n='6'"), bar("d4:2"))),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_change_the_notes_is_refused_by_element_and_bar(read, cause):
    with pytest.raises(ScoreError, match=f"score.mei: bar 7: .*{re.escape(cause)}"):
        read(REFUSED[cause])


def test_copies_of_copies_are_limited(read, monkeypatch):
    monkeypatch.setattr(tree, "MAX_NOTES", 1000)
    doubling = "".join(
        f"<beam xml:id='b{n + 1}'><beam copyof='#b{n}'/><beam copyof='#b{n}'/></beam>" for n in range(60)
    )
    with pytest.raises(ScoreError, match="1,000 copied elements"):
        read(score(bar(f"<beam xml:id='b0'> c4:8 </beam>{doubling}")))


@pytest.mark.parametrize(
    ("events", "cause"),
    [("<beam>" * 5000 + "</beam>" * 5000, "too deeply"), ("<multiRest num='999999999'/>", "bars")],
    ids=["depth", "rest"],
)
def test_other_limits(read, events, cause):
    with pytest.raises(ScoreError, match=cause):
        read(score(bar(events)))
