"""A shorthand for writing small MuseScore files.

`60:4` is a note with a MIDI pitch and a note value (4 is a quarter, and `4.` a dotted one), `60+64:4` has two notes and
`r:4` is a rest. Braces after a pitch hold more of the <Note>, and after the value more of the <Chord>. `&` begins the
next voice, and a bar's own elements stand before a `|`. Anything else is passed through.
"""

import re

_VALUES = {"1": "whole", "2": "half", "4": "quarter", "8": "eighth", "16": "16th"}
_TPC = (14, 21, 16, 11, 18, 13, 20, 15, 22, 17, 12, 19)
_CHORD = re.compile(r"(r|(?:\+?\d+(?:\{[^}]*\})?)+):(\d+)(\.*)(?:\{([^}]*)\})?")
TIE = '<Spanner type="Tie"><Tie/><next><location><fractions>1/4</fractions></location></next></Spanner>'
TIED = '<Spanner type="Tie"><prev><location><fractions>-1/4</fractions></location></prev></Spanner>'
MUTED, HIDDEN = "<play>0</play>", "<visible>0</visible>"


def _chord(match):
    pitches, value, dots, more = match.groups("")
    length = f"<dots>{len(dots)}</dots>" * bool(dots) + f"<durationType>{_VALUES[value]}</durationType>{more}"
    notes = "".join(
        f"<Note>{own}<pitch>{pitch}</pitch><tpc>{_TPC[int(pitch) % 12]}</tpc></Note>"
        for pitch, own in re.findall(r"(\d+)(?:\{([^}]*)\})?", pitches)
    )
    return f"<Chord>{length}{notes}</Chord>" if notes else f"<Rest>{length}</Rest>"


def _measure(bar, version):
    own, _, voices = _CHORD.sub(_chord, bar).rpartition("|")
    length, own = re.fullmatch(r'(len="[^"]*")?(.*)', own).groups("")
    if not version.startswith("2"):
        voices = "".join(f"<voice>{voice}</voice>" for voice in voices.split("&"))
    return bar if bar.startswith("<VBox") else f"<Measure {length}>{own}{voices}</Measure>"


def part(name="Piano", staves="<Staff/>", instrument=""):
    instrument = f"<Instrument><longName>{name}</longName>{instrument}</Instrument>"
    return f"<Part>{staves}<trackName>Track</trackName>{instrument}</Part>"


def mscx(*staves, parts=None, version="3.02", after=""):
    """Each staff is a list of bars. Without a time signature they are in 4/4."""
    bodies = "".join(
        f'<Staff id="{index}">{"".join(_measure(bar, version) for bar in bars)}</Staff>'
        for index, bars in enumerate(staves, 1)
    )
    parts = parts or part(staves="<Staff/>" * len(staves))
    score = f"<Score><Division>480</Division>{parts}{bodies}{after}</Score>"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<museScore version="{version}">{score}</museScore>'


def metre(count, unit, more=""):
    return f"<TimeSig><sigN>{count}</sigN><sigD>{unit}</sigD>{more}</TimeSig>"


def tuplet(written, played, content):
    ratio = f"<normalNotes>{played}</normalNotes><actualNotes>{written}</actualNotes>"
    return f"<Tuplet>{ratio}</Tuplet> {content} <endTuplet/>"


def line(kind, content, bars=0, fraction="0/1"):
    reach = f"<location><measures>{bars}</measures><fractions>{fraction}</fractions></location>"
    return f'<Spanner type="{kind}"><{kind}>{content}</{kind}><next>{reach}</next></Spanner>'


def ending(passes, bars=1, label=""):
    return line("Volta", f"<beginText>{label}</beginText><endings>{passes}</endings>", bars)


def marker(label):
    return f"<Marker><text>a sign</text><label>{label}</label></Marker>"


def jump(target, until="end", onward="", more=""):
    return (
        f"<Jump><jumpTo>{target}</jumpTo><playUntil>{until}</playUntil><continueAt>{onward}</continueAt>{more}</Jump>"
    )


def section_break(more=""):
    return f"<LayoutBreak><subtype>section</subtype>{more}</LayoutBreak>"
