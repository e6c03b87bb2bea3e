"""Small scores for each kind of silent fault, with the right notes. benchmarks/score_libraries.py uses them too.

Right notes are written `pitch@start-end`, in quarters at 120 a minute.
"""

from fractions import Fraction

import mido
from small_scores import (
    attributes,
    back,
    direction,
    form_as_kern,
    form_as_mei,
    form_as_musicxml,
    kern,
    mei,
    mei_measure,
    mei_note,
    midi,
    musicxml,
    words,
)

PITCH_OF = dict(zip("CDEFGAB", (60, 62, 64, 65, 67, 69, 71), strict=True))

# name: the form, then the bars played as written, with all repeats, and with none
FORMS = {
    "plain repeat": ("A |: B C :| D", "ABCBCD", "ABCBCD", "ABCD"),
    "implied start": ("A B :| C", "ABABC", "ABABC", "ABC"),
    "two implied starts": ("A :| B C :| D", "AABCBCD", "AABCBCD", "ABCD"),
    "start without an end": ("|: A |: B :| C", "ABBC", "ABBC", "ABC"),
    "three times": ("|: A :|x3 B", "AAAB", "AAAB", "AB"),
    "nested": ("|: A |: B :| C :| D", "ABBCABBCD", "ABBCABBCD", "ABCD"),
    "nested from one place": ("A |: B :| |: C |: D :| E :|", "ABBCDDECDDE", "ABBCDDECDDE", "ABCDE"),
    "second movement": ("A || B :| C", "ABBC", "ABBC", "ABC"),
    "endings": ("|: A [1 B :| ] [2 C ] D", "ABACD", "ABACD", "ACD"),
    "long endings": ("A [1 B C :| ] [2 D E ] F :|", "ABCADEFF", "ABCADEFF", "ADEF"),
    "first ending alone": ("|: A [1 B :| ] C", "ABAC", "ABAC", "AC"),
    "short bracket": ("|: A [1 B ] C :| [2 D ]", "ABCAD", "ABCAD", "AD"),
    "ending for two passes": ("|: A [1,2 B :| ] [3 C ]", "ABABAC", "ABABAC", "AC"),
    "ending for a range": ("|: A [1-3 B :| ] [4 C ]", "ABABABAC", "ABABABAC", "AC"),
    "alternating endings": ("|: A [1,3 B :| ] [2 C :| ] [4 D ] E", "ABACABADE", "ABACABADE", "ADE"),
    "endings inside a repeat": ("|: A |: B [1 C :| ] [2 D ] E :|", "ABCBDEABCBDE", "ABCBDEABCBDE", "ABDE"),
    "repeat inside endings": ("|: A |: B :| C [1 D :| ] [2 E ]", "ABBCDABBCE", "ABBCDABBCE", "ABCE"),
    "ending with a wrong number": ("|: A [1 B :| ] [1 C ] D", "ABACD", "ABACD", "ACD"),
    "two sets of endings": ("A [1 B :| ] [2 C ] |: D [1 E :| ] [2 F ]", "ABACDEDF", "ABACDEDF", "ACDF"),
    "da capo": ("A B dc", "ABAB", "ABAB", "AB"),
    "da capo al fine": ("A B fine C dc_al_fine", "ABCAB", "ABCAB", "ABC"),
    "dal segno al fine": ("A segno B fine C ds_al_fine", "ABCB", "ABCB", "ABC"),
    "da capo al coda": ("A tocoda B dc_al_coda coda C", "ABAC", "ABAC", "ABC"),
    "dal segno al coda": ("A segno B tocoda C ds_al_coda coda D E", "ABCBDE", "ABCBDE", "ABCDE"),
    "minuet": ("A :| |: B :| fine |: C :| dc_al_fine", "AABBCCAB", "AABBCCAABB", "ABC"),
    "minuet without a fine": ("A :| |: B :| trio C :| dc D", "AABBCCABD", "AABBCCAABBD", "ABCD"),
    "trio without an opening sign": ("A :| B C trio D :| E", "AABCDDE", "AABCDDE", "ABCDE"),
    "trio with a pickup": ("A :| B trio C :| D", "AABCBCD", "AABCBCD", "ABCD"),
    "short bracket that takes turns": ("A [1,3 B :| ] [2,4 C ] D :|", "ABACDABACD", "ABACDABACD", "ACD"),
    "segno in the first ending": ("A [1 B segno C :| ] [2 D fine ] E ds_al_fine", "ABCADECAD", "ABCADECABCAD", "ADE"),
    "two trios": ("A fine B dc_al_fine C dc_al_fine", "ABACA", "ABACA", "ABC"),
    "fine in the second ending": ("|: A [1 B :| ] [2 C fine ] D dc_al_fine", "ABACDAC", "ABACDABAC", "ACD"),
    "fine in the first ending": ("|: A [1 B :| fine ] [2 C ] D dc_al_fine", "ABACDAB", "ABACDAB", "ACD"),
    "coda after endings": ("|: A [1 B :| ] [2 C ] D tocoda E dc_al_coda coda F", "ABACDEACDF", "ABACDEABACDF", "ACDEF"),
    "coda before endings": ("|: A tocoda [1 B :| ] [2 C ] D dc_al_coda coda E", "ABACDAE", "ABACDAE", "ACDE"),
    "segno in a repeat": ("|: A segno B :| C fine D ds_al_fine", "ABABCDBC", "ABABCDBABC", "ABCD"),
    "third ending after da capo": ("|: A [1 B :| ] [2 C dc ] [3 D ]", "ABACAD", "ABACABAD", "ACD"),
    "da capo in the last ending": ("A fine |: B [1 C :| ] [2 D dc_al_fine ]", "ABCBDA", "ABCBDA", "ABD"),
    "repeat in the coda": ("A tocoda B dc_al_coda coda |: C :| D", "ABACCD", "ABACCD", "ABCD"),
}


def form_files(form):
    """The form in each notation that can express it, by file name."""
    files = {"words.musicxml": form_as_musicxml(form), "sound.musicxml": form_as_musicxml(form, sound=True)}
    if ":|x" not in form:
        files["form.mei"] = form_as_mei(form)
        if "[" not in form:
            files["form.krn"] = form_as_kern(form)
    return files


def whole_notes(letters):
    return " ".join(f"{PITCH_OF[letter]}@{4 * bar}-{4 * bar + 4}" for bar, letter in enumerate(letters))


def right_notes(text):
    """Sorted (start, pitch, end) in seconds."""
    rows = []
    for token in text.split():
        pitch, span = token.split("@")
        start, end = (float(Fraction(time)) / 2 for time in span.split("-"))
        rows.append((start, int(pitch), end))
    return sorted(rows)


def _transpose(chromatic, octaves=0, staff=""):
    steps = f"<diatonic>{round(chromatic * 7 / 12)}</diatonic><chromatic>{chromatic}</chromatic>"
    return attributes(f"<transpose {staff}>{steps}<octave-change>{octaves}</octave-change></transpose>")


def _ornament(content, value=""):
    return f"{{{f'<type>{value}</type>' * bool(value)}<notations><ornaments>{content}</ornaments></notations>}}"


def _ending(number, bar, repeat=""):
    return (
        f'<barline location="left"><ending number="{number}" type="start"/></barline> {bar} '
        f'<barline location="right"><ending number="{number}" type="stop"/>{repeat}</barline>'
    )


_BACK = '<repeat direction="backward"/>'
_V1, _V2 = "{<voice>1</voice>}", "{<voice>2</voice>}"
_HIDDEN = '{print-object="no"|<voice>2</voice>}'
_TENOR_CLEF = attributes("<clef><sign>G</sign><line>2</line><clef-octave-change>-1</clef-octave-change></clef>")
_DRUM = "<note><unpitched><display-step>C</display-step><display-octave>5</display-octave></unpitched>"
_TRIPLET = "{<type>eighth</type><time-modification><actual-notes>3</actual-notes><normal-notes>2</normal-notes></time-modification>}"  # noqa: E501

MUSICXML = {
    "repeat inside a bar": (
        musicxml(["C4:4", f'D4:2 <barline location="middle">{_BACK}</barline> E4:2']),
        "60@0-4 62@4-6 60@6-10 62@10-12 64@12-14",
    ),
    "bar split by a repeat sign": (
        musicxml(["C4:1", f"D4:3 <barline>{_BACK}</barline>", "E4:1", "F4:4"], first=0),
        "60@0-1 62@1-4 60@4-5 62@5-8 64@8-9 65@9-13",
    ),
    "two coda symbols": (
        musicxml([f"C4:4 {direction('<coda/>')}", f"D4:4 {words('D.C. al Coda')}", f"{direction('<coda/>')} E4:4"]),
        whole_notes("CDCE"),
    ),
    "signs in one part only": (
        musicxml(["C4:4", "D4:4"], [f"E4:4 <barline>{_BACK}</barline>", "F4:4"]),
        "60@0-4 64@0-4 60@4-8 64@4-8 62@8-12 65@8-12",
    ),
    "tie in part of a chord": (musicxml(["C4:2~ +E4:2 ~C4:2 +E4:2"]), "60@0-4 64@0-2 64@2-4"),
    "tie over three bars": (musicxml(["C4:4~", "~C4:4~", "~C4:2 C4:2"]), "60@0-10 60@10-12"),
    "tie across voices": (
        musicxml([f"E4:4{_V1} {back(4)} C4:4~{_V2}", f"~C4:4{_V1} {back(4)} G3:4{_V2}"]),
        "64@0-4 60@0-8 55@4-8",
    ),
    "tie beside a unison": (
        musicxml([f"C4:4~{_V1} {back(4)} C4:2{_V2} C4:2{_V2}", f"~C4:4{_V1}"]),
        "60@0-8 60@0-2 60@2-4",
    ),
    "tie to another spelling": (musicxml(["C#4:4~", "~Db4:4"]), "61@0-8"),
    "tie from an arpeggio": (musicxml(["C4:1~ E4:1~ ~C4:2 +~E4:2"]), "60@0-4 64@1-4"),
    "tie into both endings": (
        musicxml(["C4:4~", _ending(1, "~C4:2 D4:2", _BACK), _ending(2, "~C4:4")]),
        "60@0-6 62@6-8 60@8-16",
    ),
    "tie into the first ending only": (
        musicxml(["C4:4~", _ending(1, "~C4:4", _BACK), _ending(2, "C4:4")]),
        "60@0-8 60@8-12 60@12-16",
    ),
    "tie back to the start": (
        musicxml([f"~C4:2 D4:1 C4:1~ <barline>{_BACK}</barline>", "C4:4"]),
        "60@0-2 62@2-3 60@3-6 62@6-7 60@7-8 60@8-12",
    ),
    "tie that leads nowhere": (musicxml(["C4:2~ D4:2", "C4:4"]), "60@0-2 62@2-4 60@4-8"),
    "tie without a marked end": (musicxml(["C4:4~", "C4:2 C4:2"]), "60@0-6 60@6-8"),
    "change of transposition": (
        musicxml([f"{_transpose(-2)} D4:4", f"D4:2 {_transpose(-3)} D4:2", f"{_transpose(0)} D4:4"]),
        "60@0-4 60@4-6 59@6-8 62@8-12",
    ),
    "octave transposition": (musicxml([f"{_transpose(-2, -1)} D4:4"], ["D4:4"]), "48@0-4 62@0-4"),
    "transposition of one staff": (
        musicxml([_transpose(0, -1, 'number="2"') + f" C4:4{_V1} {back(4)} D4:4{{<voice>2</voice><staff>2</staff>}}"]),
        "60@0-4 50@0-4",
    ),
    "octave clef": (musicxml([f"{_TENOR_CLEF} C4:4"]), "60@0-4"),
    "octave clef and octave transposition": (musicxml([f"{_TENOR_CLEF}{_transpose(0, -1)} C4:4"]), "48@0-4"),
    "octave clef given twice": (musicxml([f"{_TENOR_CLEF}{_transpose(0, -1)} C4:4"], software="Sibelius 8"), "60@0-4"),
    "8va sign": (musicxml([direction('<octave-shift type="down" size="8"/>') + " C6:4"]), "84@0-4"),
    "unpitched percussion": (musicxml([f"{_DRUM}<duration>240</duration></note> C4:2"]), "60@2-4"),
    "percussion clef": (musicxml([attributes("<clef><sign>percussion</sign></clef>") + " C5:4"], ["C4:4"]), "60@0-4"),
    "cue notes": (musicxml(["E5:2{<cue/>} C4:2"]), "60@2-4"),
    "small notes": (musicxml(['E5:2{<type size="cue">half</type>} C4:2']), "76@0-2 60@2-4"),
    "small notes written as cues": (musicxml(["E5:2{<cue/>} C4:2"], software="MuseScore 2.3.2"), "76@0-2 60@2-4"),
    "hidden note": (musicxml([f"C4:4{_V1} {back(4)} E4:4{_HIDDEN}"]), "60@0-4 64@0-4"),
    "hidden and muted note": (musicxml(['E4:2{print-object="no" dynamics="0"|} C4:2']), "60@2-4"),
    "hidden double with a tie": (
        musicxml([f"C4:2{_V1} D4:2{_V1} {back(4)} C4:4~{_HIDDEN}", f"~C4:4{_V1}"]),
        "60@0-8 62@2-4",
    ),
    "tremolo on a chord": (
        musicxml([f"C4:1{_ornament('<tremolo>1</tremolo>', 'quarter')} +E4:1 D4:3"]),
        "60@0-.5 64@0-.5 60@.5-1 64@.5-1 62@1-4",
    ),
    "tremolo on an eighth": (
        musicxml([f"C4:.5{_ornament('<tremolo>1</tremolo>', 'eighth')} D4:3.5"]),
        "60@0-.25 60@.25-.5 62@.5-4",
    ),
    "tremolo between two notes": (
        musicxml(
            [
                "C4:1"
                + _ornament('<tremolo type="start">1</tremolo>', "half")
                + " E4:1"
                + _ornament('<tremolo type="stop">1</tremolo>', "half")
                + " D4:2"
            ]
        ),
        "60@0-.5 64@.5-1 60@1-1.5 64@1.5-2 62@2-4",
    ),
    "trill in a key": (
        musicxml([f"E4:1{_ornament('<trill-mark/>')} D4:3"], fifths=1),
        "64@0-.2 66@.2-.4 64@.4-.6 66@.6-.8 64@.8-1 62@1-4",
    ),
    "trill with an accidental": (
        musicxml([f"A4:.6{_ornament('<trill-mark/><accidental-mark>flat</accidental-mark>')} D4:3.4"]),
        "69@0-.2 70@.2-.4 69@.4-.6 62@.6-4",
    ),
    "trill over a tie": (
        musicxml([f"C4:.6~{_ornament('<trill-mark/>')} ~C4:.6 r:2.8"]),
        "60@0-.2 62@.2-.4 60@.4-.8 62@.8-1 60@1-1.2",
    ),
    "trill written out in hidden notes": (
        musicxml([f"C4:4{_ornament('<trill-mark/>')} {back(4)} D4:2{_HIDDEN} B3:2{_HIDDEN}"]),
        "60@0-4 62@0-2 59@2-4",
    ),
    "tuplets": (
        musicxml([f"C4:1/3{_TRIPLET} D4:1/3{_TRIPLET} E4:1/3{_TRIPLET} F4:3"]),
        "60@0-1/3 62@1/3-2/3 64@2/3-1 65@1-4",
    ),
    "over-full bar in one part": (
        musicxml(["C4:4 D4:1", "E4:4"], ["C3:4", "E3:4"]),
        "60@0-4 62@4-5 64@5-9 48@0-4 52@5-9",
    ),
    "dot left out of a chord's duration": (
        musicxml(["C4:3{<type>half</type><dot/>} +E4:2{<type>half</type><dot/>} +G4:1{<type>quarter</type>} r:1"]),
        "60@0-3 64@0-3 67@0-1",
    ),
    "da capo printed a bar early": (
        musicxml([f"C4:4 {words('Fine')}", *["D4:4"] * 6, f"E4:4 {words('Menuetto da capo')}", "F4:4"]),
        whole_notes("CDDDDDDEFC"),
    ),
    "double sharp that the exporter forgets": (
        musicxml(["F#4:2 F4:1 F4:1{<accidental>natural</accidental>}"], software="Sibelius 8").replace(
            "<alter>1", "<alter>2"
        ),
        "67@0-2 67@2-3 65@3-4",
    ),
    "over-full bar that ends with a rest": (musicxml(["C4:4 r:1", "D4:4"]), "60@0-4 62@5-9"),
    "spare rest in one part": (musicxml(["C4:4", "D4:4"], ["r:4 r:4", "D3:4"]), "60@0-4 62@4-8 50@4-8"),
    "accidental that is only printed": (musicxml(["F4:4{<accidental>sharp</accidental>}"]), "66@0-4"),
    "short voice": (musicxml([f"C4:4{_V1} {back(4)} E4:1{_V2}", "D4:4"]), "60@0-4 64@0-1 62@4-8"),
    "empty bar": (musicxml(["C4:4", "", "D4:4"]), "60@0-4 62@8-12"),
    "pickup numbered 0": (musicxml(["C4:1", "D4:4"], first=0), "60@0-1 62@1-5"),
    "pickup numbered 1 over a whole rest": (musicxml(["C4:1", "D4:4"], ["r:4", "D3:4"]), "60@0-1 62@1-5 50@1-5"),
    "tempo changes": (
        musicxml([f"{words('Lento', sound='tempo=' + chr(34) + '60' + chr(34))} C4:2 <sound tempo='120'/> D4:2"]),
        "60@0-4 62@4-6",
    ),
    "dotted metronome mark": (
        musicxml(
            [
                direction(
                    "<metronome><beat-unit>quarter</beat-unit><beat-unit-dot/><per-minute>c.40</per-minute></metronome>"
                )
                + " C4:3"
            ],
            metre="6/8",
        ),
        "60@0-6",
    ),
    "tempo returns with the repeat": (
        musicxml(["C4:4", f"<sound tempo='60'/> D4:4 <barline>{_BACK}</barline>"]),
        "60@0-4 62@4-12 60@12-16 62@16-24",
    ),
    "repeat-the-bar sign": (
        musicxml(
            ["C4:4", attributes('<measure-style><measure-repeat type="start">1</measure-repeat></measure-style>')]
        ),
        "60@0-4 60@4-8",
    ),
}

KERN = {
    "endings without an expansion list": (
        kern("*>A;*M4/4;=1;1c;=2;*>A1;1d;=3:|!;*>A2;1e;=4;*>B;1f;=="),
        whole_notes("CDCEF"),
    ),
    "numbered sections that are no endings": (
        kern("*>A1;*M4/4;=1;1c;=2:|!|:;*>A2;1d;==:|!"),
        whole_notes("CCDD"),
    ),
    "whole last bar without a terminator": ("**kern\n*M2/4\n=1\n4c\n4d\n", "60@0-1 62@1-2"),
    "expansion list": (
        kern("*>[A,A1,A,A2,B];*>norep[A,A2,B];*>A;*M4/4;=1;1c;=2;*>A1;1d;=3:|!;*>A2;1e;=4;*>B;1f;=="),
        whole_notes("CDCEF"),
    ),
    "expansion list with a da capo": (
        kern("*>[A,A,B,B,A];*>A;*M4/4;=1;1c;=2:|!|:;*>B;1d;==:|!"),
        whole_notes("CCDDC"),
    ),
    "section that starts inside a bar": (
        kern("*>[A,A,B];*>A;*M4/4;=1;2.c;*>B;4d;=2;1e;=="),
        "60@0-3 60@3-6 62@6-7 64@7-11",
    ),
    "repeat inside a bar": (
        kern("*M4/4;4c;=1;2.d;=:|!|:;4e;=2;2.f;==:|!"),
        "60@0-1 62@1-4 60@4-5 62@5-8 64@8-9 65@9-12 64@12-13 65@13-16",
    ),
    "spines split and join": (
        kern("*M4/4 & *M4/4;=1 & =1;1C & 4c;* & *^;. & 2e & 4d;. & . & 4f;* & *v & *v;. & 4g;=2 & =2;1D & 1a"),
        "48@0-4 60@0-1 64@1-3 62@1-2 65@2-3 67@3-4 50@4-8 69@4-8",
    ),
    "spines exchanged, beside dynamics": (
        "**kern\t**dynam\n2c\tf\n*x\t*x\nff\t2d\n*-\t*-\n",
        "60@0-2 62@2-4",
    ),
    "tie in part of a chord": (kern("*M4/4;=1;[2c 2e;2c] 2e"), "60@0-4 64@0-2 64@2-4"),
    "tie across voices": (kern("*M4/4;=1;*^;1e & [1c;*v & *v;=2;1c_;=3;1c]"), "64@0-4 60@0-12"),
    "tie into both endings": (
        kern("*>[A,A1,A,A2];*>A;*M4/4;=1;[1c;=2;*>A1;2c];2d;=3:|!;*>A2;1c];=="),
        "60@0-6 62@6-8 60@8-16",
    ),
    "sounding pitch": (kern("*Iclars;*ITrd1c2;*clefGv2;*k[f#];*M4/4;=1;2f;*8va;2BB-"), "65@0-2 46@2-4"),
    "unpitched percussion": (kern("*clefX & *clefG2;*M4/4 & *M4/4;=1 & =1;1e & 2r;. & 2c"), "60@2-4"),
    "placed rest": (kern("*M4/4;=1;2rcc;2c"), "60@2-4"),
    "tuplets and long notes": (
        kern("*M4/4;=1;12c;12d;12e;2.f;=2;3%2g;3a;=3;0b"),
        "60@0-1/3 62@1/3-2/3 64@2/3-1 65@1-4 67@4-20/3 69@20/3-8 71@8-16",
    ),
    "tempo": (kern("*M4/4;*MM60;=1;2c;*MM120;2d"), "60@0-4 62@4-6"),
    "trill": (kern("*M4/4;=1;4ct;2.d"), "60@0-.2 61@.2-.4 60@.4-.6 61@.6-.8 60@.8-1 62@1-4"),
    "tremolos": (kern("*M4/4;=1;4c@8@;4r;4e@@8@@;4g@@8@@"), "60@0-.5 60@.5-1 64@2-2.5 67@2.5-3 64@3-3.5 67@3.5-4"),
    "over-full bar": (kern("*M2/4;=1;2c;4d;=2;2e"), "60@0-2 62@2-3 64@3-5"),
}

_C, _D, _E = (mei_note(name, 1) for name in ("C4", "D4", "E4"))

MEI = {
    "expansion list": (
        mei(
            '<expansion plist="#a #b #a"/>',
            f'<section xml:id="a">{mei_measure(_C)}</section><section xml:id="b">{mei_measure(_D)}</section>',
        ),
        whole_notes("CDC"),
    ),
    "repeat inside a bar": (
        mei(mei_measure(mei_note("C4", 2) + '<barLine form="rptend"/>' + mei_note("D4", 2))),
        "60@0-2 60@2-4 62@4-6",
    ),
    "key and accidentals": (
        mei(
            mei_measure(
                mei_note("F4") + mei_note("C4", 4, 'accid="s"') + mei_note("C4") + mei_note("F4", 4, 'accid="n"')
            ),
            mei_measure(mei_note("C4", 2) + '<note pname="b" oct="4" dur="2"><accid accid.ges="f"/></note>'),
            score='keysig="1s"',
        ),
        "66@0-1 61@1-2 61@2-3 65@3-4 60@4-6 70@6-8",
    ),
    "tie with an accidental": (
        mei(
            mei_measure(mei_note("C4", 1, 'xml:id="a" accid="s"'), controls='<tie startid="#a" endid="#b"/>'),
            mei_measure(mei_note("C4", 2, 'xml:id="b"') + mei_note("C4", 2)),
        ),
        "61@0-6 60@6-8",
    ),
    "tie in part of a chord": (
        mei(
            mei_measure(
                "".join(
                    f'<chord dur="2"><note pname="c" oct="4" tie="{tie}"/><note pname="e" oct="4"/></chord>'
                    for tie in "it"
                )
            )
        ),
        "60@0-4 64@0-2 64@2-4",
    ),
    "tie across voices": (
        mei(mei_measure(_E, mei_note("C4", 1, 'tie="i"')), mei_measure(mei_note("C4", 1, 'tie="t"'))),
        "64@0-4 60@0-8",
    ),
    "change of transposition": (
        mei(
            mei_measure(_D),
            '<staffDef n="1" trans.semi="-14"/>',
            mei_measure(_D),
            staff='trans.semi="-2" trans.diat="-1"',
        ),
        "60@0-4 48@4-8",
    ),
    "8va sign": (
        mei(
            mei_measure(
                mei_note("C5") + mei_note("D5", 4, 'oct.ges="6"') + mei_note("E5", 2),
                controls='<octave staff="1" dis="8" dis.place="above" tstamp="1" tstamp2="0m+2"/>',
            )
        ),
        "84@0-1 86@1-2 76@2-4",
    ),
    "cue and unpitched notes": (
        mei(mei_measure(mei_note("E5", 4, 'cue="true"') + '<note loc="4" dur="4"/>' + mei_note("C4", 2))),
        "60@2-4",
    ),
    "tuplets": (
        mei(
            mei_measure(
                f'<tuplet num="3" numbase="2"><beam>{mei_note("C4", 8)}{mei_note("D4")}</beam></tuplet>'
                + mei_note("E4", 8, 'xml:id="a"')
                + mei_note("F4", 4, 'xml:id="b"')
                + mei_note("G4", 2),
                controls='<tupletSpan num="3" numbase="2" startid="#a" endid="#b"/>',
            )
        ),
        "60@0-1/3 62@1/3-1 64@1-4/3 65@4/3-2 67@2-4",
    ),
    "tremolos": (
        mei(
            mei_measure(
                f'<bTrem unitdur="8">{mei_note("C4")}</bTrem><rest dur="4"/>'
                f'<fTrem beams="1">{mei_note("E4", 2)}{mei_note("G4", 2)}</fTrem>'
            )
        ),
        "60@0-.5 60@.5-1 64@2-2.5 67@2.5-3 64@3-3.5 67@3.5-4",
    ),
    "trill": (
        mei(
            mei_measure(
                mei_note("E4", 4, 'xml:id="a"') + mei_note("D4", 2, 'dots="1"'), controls='<trill startid="#a"/>'
            )
        ),
        "64@0-.2 65@.2-.4 64@.4-.6 65@.6-.8 64@.8-1 62@1-4",
    ),
    "rests and repeat-the-bar signs": (
        mei(*map(mei_measure, [_C, "<mRpt/>", "<mRest/>", '<multiRest num="2"/>', mei_note("D4", 2) + "<halfmRpt/>"])),
        "60@0-4 60@4-8 62@20-22 62@22-24",
    ),
    "tuplet given only in ticks": (
        mei(mei_measure(mei_note("C4", 2, 'dur.ppq="4"') + mei_note("D4", 1, 'dur.ppq="8"')), staff='ppq="3"'),
        "60@0-4/3 62@4/3-4",
    ),
    "variant readings": (mei(mei_measure(f"<app><rdg>{_D}</rdg><lem>{_C}</lem></app>")), "60@0-4"),
    "pickup and tempo": (
        mei(mei_measure(mei_note("C4"), "<mRest/>", n=0), mei_measure(_D, controls='<tempo mm="30" mm.unit="2"/>')),
        "60@0-1 62@1-9",
    ),
}


def on(tick, pitch=60, channel=0):
    return tick, mido.Message("note_on", note=pitch, channel=channel)


def off(tick, pitch=60, channel=0):
    return tick, mido.Message("note_off", note=pitch, channel=channel)


def pedal(tick, value):
    return tick, mido.Message("control_change", control=64, value=value)


def tempo(tick, per_minute):
    return tick, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(per_minute))


def metre(tick, count, unit):
    return tick, mido.MetaMessage("time_signature", numerator=count, denominator=unit)


_ONE_NOTE = midi([(0, mido.MetaMessage("key_signature", key="C")), on(0), off(480)])

MIDI = {
    "tempo on any track": (midi([on(0), off(960)], [tempo(0, 60), tempo(480, 120)]), "60@0-3"),
    "very fine resolution": (midi([on(0), off(400 * 30000)], division=30000), "60@0-400"),
    "SMPTE resolution": (midi([tempo(0, 60), on(500), off(1500)], division=-25 * 256 + 40), "60@1-3"),
    "overlapping notes of one pitch": (midi([on(0), on(480), off(960), off(1440)]), "60@0-2 60@1-3"),
    "struck again before the release": (midi([on(0), on(480), off(480), off(960)]), "60@0-1 60@1-2"),
    "one release for two strikes": (midi([on(0), on(480), off(960), on(4800), off(5280)]), "60@0-2 60@1-2 60@10-11"),
    "spare release": (midi([off(0), on(0), off(480), off(480), on(480), off(960)]), "60@0-1 60@1-2"),
    "spare release and an overlap": (midi([off(0), on(480), on(960), off(1440), off(1920)]), "60@1-3 60@2-4"),
    "never released": (midi([on(0), on(480, 62), off(960, 62)]), "60@0-2 62@1-2"),
    "no length": (midi([on(0), off(0), on(480), off(960)]), "60@0-.06 60@1-2"),
    "drum channel": (midi([on(0, 38, 9), on(0), off(480, 38, 9), off(480)]), "60@0-1"),
    "pedal is left out": (midi([pedal(0, 127), on(0), off(480), on(960), off(1440), pedal(1920, 0)]), "60@0-1 60@2-3"),
    "tracks in sequence": (midi([on(0), off(480)], [on(0, 62), off(480, 62)], kind=2), "60@0-1 62@1-2"),
    "impossible key signature": (_ONE_NOTE.replace(b"\xff\x59\x02\0\0", b"\xff\x59\x02\x0c\xff"), "60@0-1"),
    "unknown chunk": (_ONE_NOTE.replace(b"MTrk", b"XFIH\0\0\0\2hiMTrk"), "60@0-1"),
}


def all_cases():
    """(name, suffix, content, right notes) for every case."""
    tables = {".musicxml": MUSICXML, ".krn": KERN, ".mei": MEI, ".mid": MIDI}
    cases = [(name, suffix, *case) for suffix, table in tables.items() for name, case in table.items()]
    for name, (form, written, *_) in FORMS.items():
        for file, content in form_files(form).items():
            kind, suffix = file.split(".")
            cases.append((f"{name} ({kind})", f".{suffix}", content, whole_notes(written)))
    return [
        (name, suffix, content.encode() if isinstance(content, str) else content, right_notes(right))
        for name, suffix, content, right in cases
    ]
