"""A shorthand for writing small scores in each format.

Notes are `C4:1` (a pitch and a length in quarters), with `+` for a chord's further notes, `r` for a rest, and `~`
after or before for a tie's start or stop. Anything in angle brackets is passed through.
"""

import io
import re
from fractions import Fraction

import mido

DIVISIONS = 120
_NOTE = re.compile(r"(\+?)(~?)(r|([A-G])([#b]?)(\d)):([\d./]+)(~?)(?:\{(.*?)\})?(?=\s|$)")


def _xml_note(match):
    chord, stop, _, step, accidental, octave, quarters, start, extra = match.groups("")
    length = Fraction(quarters)
    attributes, _, children = extra.rpartition("|")
    alter = {"#": "<alter>1</alter>", "b": "<alter>-1</alter>", "": ""}[accidental]
    pitch = f"<pitch><step>{step}</step>{alter}<octave>{octave}</octave></pitch>" if step else "<rest/>"
    ties = '<tie type="stop"/>' * len(stop) + '<tie type="start"/>' * len(start)
    duration = f"<duration>{length * DIVISIONS}</duration>" if length else ""
    before = "<grace/>" * (not length) + "<cue/>" * ("<cue/>" in children) + "<chord/>" * len(chord)
    return f"<note {attributes}>{before}{pitch}{duration}{ties}{children.replace('<cue/>', '')}</note>"


def back(quarters):
    return f"<backup><duration>{quarters * DIVISIONS}</duration></backup>"


def direction(shown="", sound=""):
    return f"<direction><direction-type>{shown}</direction-type>{f'<sound {sound}/>' * bool(sound)}</direction>"


def words(text, sound=""):
    return direction(f"<words>{text}</words>", sound)


def attributes(content):
    return f"<attributes>{content}</attributes>"


def musicxml(*parts, metre="4/4", first=1, software="", fifths=0, names=None, numbers=None):
    """Each part is a list of bars. They are counted from `first`, unless `numbers` has a label for each."""
    names = names or [f"Part {n}" for n in range(len(parts))]
    numbers = numbers or range(first, first + max(map(len, parts)))
    beats, unit = metre.split("/")
    opening = (
        f"<attributes><divisions>{DIVISIONS}</divisions><key><fifths>{fifths}</fifths></key>"
        f"<time><beats>{beats}</beats><beat-type>{unit}</beat-type></time></attributes>"
    )
    listed = "".join(
        f'<score-part id="P{n}"><part-name>{name}</part-name></score-part>' for n, name in enumerate(names)
    )
    bodies = "".join(
        f'<part id="P{n}">'
        + "".join(
            f'<measure number="{numbers[k]}">{opening * (k == 0)}{_NOTE.sub(_xml_note, bar)}</measure>'
            for k, bar in enumerate(bars)
        )
        + "</part>"
        for n, bars in enumerate(parts)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<score-partwise version="4.0"><identification><encoding>'
        f"<software>{software}</software></encoding></identification><part-list>{listed}</part-list>{bodies}"
        "</score-partwise>"
    )


def kern(text):
    """Lines are separated by semicolons and fields by `&`."""
    lines = [line.strip().replace(" & ", "\t") for line in text.split(";")]
    width = lines[0].count("\t") + 1
    return "\n".join(["\t".join(["**kern"] * width), *lines, "\t".join(["*-"] * (lines[-1].count("\t") + 1))]) + "\n"


def mei_measure(*layers, n=None, attributes="", controls=""):
    content = "".join(f'<layer n="{k}">{layer}</layer>' for k, layer in enumerate(layers, 1))
    number = "" if n is None else f'n="{n}"'
    return f'<measure {number} {attributes}><staff n="1">{content}</staff>{controls}</measure>'


def mei_note(name, dur=4, more=""):
    return f'<note pname="{name[0].lower()}" oct="{name[1]}" dur="{dur}" {more}/>'


def mei(*content, staff="", score=""):
    return (
        '<mei xmlns="http://www.music-encoding.org/ns/mei" meiversion="5.0"><music><body><mdiv><score>'
        f'<scoreDef {score}><staffGrp><staffDef xml:id="P1" n="1" lines="5" clef.shape="G" clef.line="2" '
        f'meter.count="4" meter.unit="4" {staff}/></staffGrp></scoreDef>'
        f"<section>{''.join(content)}</section></score></mdiv></body></music></mei>"
    )


def midi(*tracks, division=480, kind=1):
    """Each track is a list of (tick, message)."""
    file = mido.MidiFile(ticks_per_beat=division, type=kind)
    for events in tracks:
        track, now = file.add_track(), 0
        for tick, message in events:
            track.append(message.copy(time=tick - now))
            now = tick
    buffer = io.BytesIO()
    file.save(file=buffer)
    return buffer.getvalue()


# A form has a whole note in each bar, named by its letter, between these signs:
#   |: :| :|x3   repeats        [1,2 ]   an ending        || a final bar line
#   segno coda (before a bar)   fine tocoda dc ds dc_al_fine ds_al_coda ... (after one)
_WORDS = {"fine": "Fine", "tocoda": "To Coda", "dc": "D.C.", "ds": "D.S.", "trio": "Trio"}
_SOUNDS = {"fine": 'fine="yes"', "tocoda": 'tocoda="c"', "dc": 'dacapo="yes"', "ds": 'dalsegno="s"'}


def _bars_of_form(form):
    bars, before = [], []
    for token in form.split():
        if token in "ABCDEFG":
            bars.append((before, token, []))
            before = []
        else:
            opens = token in ("|:", "segno", "coda", "trio") or token.startswith("[")
            (before if opens else bars[-1][2]).append(token)
    return bars


def _words_of(token):
    first, *rest = token.split("_")
    return " ".join([_WORDS[first], *(word if word == "al" else word.title() for word in rest)])


def form_as_musicxml(form, sound=False):
    """With `sound`, jumps are only playback attributes; without, only words and symbols."""
    bars, ending = [], ""
    for before, letter, after in _bars_of_form(form):
        left = right = inside = closing = ""
        for token in before:
            if token == "|:":
                left += '<repeat direction="forward"/>'
            elif token.startswith("["):
                ending = token[1:]
                left = f'<ending number="{ending}" type="start"/>' + left
            elif token == "trio":
                inside += words("Trio")
            else:
                inside += f'<sound {token}="{token[0]}"/>' if sound else direction(f"<{token}/>")
        for token in after:
            if token == "]":
                right = f'<ending number="{ending}" type="stop"/>' + right
            elif token == "||":
                right = "<bar-style>light-heavy</bar-style>" + right
            elif token.startswith(":|"):
                times = f'times="{token[3:]}"' if token[3:] else ""
                right += f'<repeat direction="backward" {times}/>'
            else:
                closing += f"<sound {_SOUNDS[token.split('_')[0]]}/>" if sound else words(_words_of(token))
        left = f'<barline location="left">{left}</barline>' * bool(left)
        right = f'<barline location="right">{right}</barline>' * bool(right)
        bars.append(f"{left}{inside} {letter}4:4 {closing}{right}")
    return musicxml(bars)


def form_as_mei(form):
    content = []
    for number, (before, letter, after) in enumerate(_bars_of_form(form), 1):
        sides = 'left="rptstart" ' * ("|:" in before) + 'right="rptend"' * (":|" in after)
        sides += 'right="end"' * ("||" in after)
        controls = "".join(f'<repeatMark func="{t}" tstamp="1"/>' for t in before if t in ("segno", "coda"))
        controls += '<dir tstamp="1">Trio</dir>' * ("trio" in before)
        controls += "".join(f'<dir tstamp="4">{_words_of(t)}</dir>' for t in after if t[0].isalpha())
        content += [f'<ending n="{token[1:]}">' for token in before if token.startswith("[")]
        content.append(mei_measure(mei_note(f"{letter}4", 1), n=number, attributes=sides, controls=controls))
        content += ["</ending>"] * ("]" in after)
    return mei(*content)


def form_as_kern(form):
    """kern has no signs for endings."""
    lines, closing = ["*M4/4"], ""
    for number, (before, letter, after) in enumerate(_bars_of_form(form), 1):
        lines.append(f"={number}{closing}{'!|:' * ('|:' in before)}")
        lines += [f"!LO:TX:a:t={token.title()}" for token in before if token.isalpha()]
        lines.append(f"1{letter.lower()}")
        lines += [f"!LO:TX:a:t={_words_of(token)}" for token in after if token[0].isalpha()]
        closing = ":|!" * (":|" in after) + "|!" * ("||" in after)
    return kern(";".join([*lines, f"={closing}"]))
