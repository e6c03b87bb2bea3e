"""MuseScore files of each version: their notes, their ways through the bars, and those that are refused."""

import random
import re

import pytest
from musescore_files import (
    HIDDEN,
    MUTED,
    TIE,
    TIED,
    ending,
    jump,
    line,
    marker,
    metre,
    mscx,
    part,
    section_break,
    tuplet,
)
from zips import zipped

from scoreaudio.errors import ScoreError
from scoreaudio.score import GRACE, ORNAMENT, markup, read_score

OTTAVA = "<subtype>8va</subtype>"
LOCAL = "<stretchN>3</stretchN><stretchD>2</stretchD>"
TRILL = "<Articulation><subtype>ornamentTrill</subtype></Articulation>"
TABLATURE = '<StaffType group="tablature"/>'
START, END = "<startRepeat/>", "<endRepeat>2</endRepeat>"
HALVED = "<duration>1/4</duration>"
SECOND = "<track>1</track>"


def read(folder, content, name="a.mscx"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_score(folder / name)


def played(folder, content, name="a.mscx"):
    score = read(folder, content, name)
    return score.play(score.bar_order())


def old_tuplet(name, within=""):
    return f'<Tuplet id="{name}">{within}<normalNotes>2</normalNotes><actualNotes>3</actualNotes></Tuplet>'


# Each note is "pitch@onset-end" in quarters, at 120 a minute.
NOTES = {
    "dots, rests and chords": (mscx(["60:4.. r:16 62+65:2"]), "60@0-1.75 62@2-4 65@2-4"),
    "nested tuplets": (
        mscx([tuplet(3, 2, f"60:4 {tuplet(5, 4, '61:16 r:4')} 62:4") + " 63:2"]),
        "60@0-0.67 61@0.67-0.8 62@1.33-2 63@2-4",
    ),
    "a pickup and a late voice": (
        mscx(['len="1/8"<irregular>1</irregular>|55:8', "60:1 & <location><fractions>3/4</fractions></location> 52:4"]),
        "55@0-0.5 60@0.5-4.5 52@3.5-4.5",
    ),
    "a bar lasts as stated, however empty": (mscx(['len="5/4"|60:4', "62:4"]), "60@0-1 62@5-6"),
    "a tie in part of a chord": (mscx([f"60{{{TIE}}}+64:2 60{{{TIED}}}+64:2"]), "60@0-4 64@0-2 64@2-4"),
    "a tie into both endings": (
        mscx(
            [
                f"60{{{TIE}}}:1",
                f"{END}|{ending(1)} 60{{{TIED}}}:1",
                ending(2)
                + " 60{<PartialTie><partialSpannerDirection>incoming</partialSpannerDirection></PartialTie>}:2",
            ],
            version="4.50",
        ),
        "60@0-8 60@8-14",
    ),
    "a muted double carries a tie": (
        mscx([f"60:2 r:2 & 60{{{MUTED}{HIDDEN}{TIE}}}:2 60{{{TIED}}}:2"]),
        "60@0-4",
    ),
    "muted notes are silent, small and hidden ones are not": (
        mscx([f"60{{{MUTED}}}+62:4 64{{<small>1</small>}}:4 65{{{HIDDEN}}}:4 67{{<small>1</small>{MUTED}}}:4"]),
        "62@0-1 64@1-2 65@2-3",
    ),
    "the mixer silences only what is hidden too": (
        mscx([f"60:2 62{{{HIDDEN}}}:2"], parts=part(staves="<Staff><playbackVoice1>0</playbackVoice1></Staff>")),
        "60@0-2",
    ),
    "an ottava covers all voices of its own staff, up to its end": (
        mscx(
            ["60:2 62:2 & 50:2 " + line("Ottava", "<subtype>15mb</subtype>", 1, "-1/4") + " 52:2", "64:4 65:4"],
            ["40:2 41:2"],
        ),
        "40@0-2 50@0-2 60@0-2 28@2-4 38@2-4 41@2-4 40@4-5 65@5-6",
    ),
    "a tie out of an ottava": (
        mscx([line("Ottava", OTTAVA, 0, "1/2") + f" 60{{{TIE}}}:2 60{{{TIED}}}:4 60:4"]),
        "72@0-3 60@3-4",
    ),
    "a transposing instrument": (
        mscx(["58{<tpc2>14</tpc2>}:1"], parts=part(instrument="<transposeChromatic>-2</transposeChromatic>")),
        "58@0-4",
    ),
    "a note across staves": (mscx(["60:2 48:2{<staffMove>1</staffMove>}"], ["r:1"]), "60@0-2 48@2-4"),
    "chord symbols": (mscx(["<Harmony><root>14</root><name>m7</name></Harmony> 60:1"]), "60@0-4"),
    "a tremolo": (
        mscx(["60+64:4{<TremoloSingleChord><subtype>r8</subtype></TremoloSingleChord>}"], version="4.40"),
        "60@0-0.5 64@0-0.5 60@0.5-1 64@0.5-1",
    ),
    "a tremolo between two chords": (
        mscx([f"60:2{{{HALVED}<Tremolo><subtype>c8</subtype></Tremolo>}} 67:2{{{HALVED}}} 62:2"]),
        "60@0-0.5 67@0.5-1 60@1-1.5 67@1.5-2 62@2-4",
    ),
    "a harmonic": (mscx(["55+60{<head>diamond</head>}:1"], parts=part("Violin")), "79@0-4"),
    "a repeated bar": (
        mscx(["60:2 62:2", "<RepeatMeasure/>", "<RepeatMeasure/>"]),
        "60@0-2 62@2-4 60@4-6 62@6-8 60@8-10 62@10-12",
    ),
    "four repeated bars, with the sign in the second": (
        mscx(
            ["60:1", "61:1", "62:1", "63:1"]
            + [
                f"<measureRepeatCount>{count}</measureRepeatCount>|"
                + ("<MeasureRepeat><subtype>4</subtype></MeasureRepeat>" if count == 2 else "r:1")
                for count in (1, 2, 3, 4)
            ],
            version="4.10",
        ),
        "60@0-4 61@4-8 62@8-12 63@12-16 60@16-20 61@20-24 62@24-28 63@28-32",
    ),
    "a rest of several bars is stored twice": (
        mscx(["r:1", 'len="8/4"<multiMeasureRest>2</multiMeasureRest>|r:1', "r:1", "60:1"]),
        "60@8-12",
    ),
    "a local time signature": (
        mscx([metre(6, 8, LOCAL) + " 60:4. 62:4.", "64:2."], [metre(2, 4) + " 48:4 50:4", "52:2"]),
        "48@0-1 60@0-1 50@1-2 62@1-2 52@2-4 64@2-4",
    ),
    "a time signature at a bar's end only warns": (
        mscx([f"{metre(2, 4)} 60:2 {metre(6, 8, LOCAL)}", "62:4 64:4"]),
        "60@0-2 62@2-3 64@3-4",
    ),
    "but from 4.5 on it may be the next bar's": (
        mscx(
            [f"{metre(2, 4)} 60:2 {metre(3, 4)}", f"62:2. {metre(1, 4, '<isCourtesy>1</isCourtesy>')}", "r:4", "64:4"],
            version="4.60",
        ),
        "60@0-2 62@2-5 64@8-9",
    ),
    "percussion": (
        mscx(
            ["38:1", "38:1"],
            ["60:1", "<InstrumentChange><Instrument><useDrumset>1</useDrumset></Instrument></InstrumentChange> 42:1"],
            parts=part("Drum", '<Staff><StaffType group="percussion"/></Staff>') + part("Timpani"),
        ),
        "60@0-4",
    ),
    "staves linked by number": (
        mscx(
            ["60:1"],
            [line("Ottava", OTTAVA, 1) + " 60:1"],
            parts=part(staves=f"<Staff><linkedTo>2</linkedTo>{TABLATURE}</Staff><Staff><linkedTo>1</linkedTo></Staff>"),
        ),
        "72@0-4",
    ),
    "staves linked by id": (
        mscx(
            ["60:1"],
            ["60:1"],
            ["48:1"],
            parts=part(staves="<Staff><eid>B_B</eid></Staff><Staff><linkedTo>B_B</linkedTo></Staff><Staff/>"),
            version="4.60",
        ),
        "48@0-4 60@0-4",
    ),
    "a part within the score": (
        mscx(["60:1"], after=re.search("<Score>.*</Score>", mscx(["60:1"] * 400))[0]),
        "60@0-4",
    ),
    "version 2: tracks, ticks and ties": (
        mscx(
            [
                f'len="1/4"<irregular/>|{metre(2, 4)} 60{{<Tie id="2"/>}}:4',
                f'60{{<endSpanner id="2"/>}}:2 <tick>960</tick> 53:4{{{SECOND}}}',
                '<Rest><durationType>measure</durationType><duration z="2" n="4"/></Rest>',
                "62:2",
            ],
            version="2.06",
        ),
        "60@0-3 53@2-3 62@5-7",
    ),
    "version 2: tuplets by id": (
        mscx(
            [
                f"{old_tuplet(1)} 60:2{{<Tuplet>1</Tuplet>}} {old_tuplet(2, '<Tuplet>1</Tuplet>')} "
                "62:4{<Tuplet>2</Tuplet>} r:8{<Tuplet>2</Tuplet>} 64:2"
            ],
            version="2.06",
        ),
        "60@0-1.33 62@1.33-1.78 64@2-4",
    ),
    "version 2: lines by id": (
        mscx(
            [
                f'60:2 <Ottava id="4">{OTTAVA}</Ottava> 62:2',
                f'{END}|<Volta id="5"><beginText><size>9</size><text>1.</text></beginText><endings>1</endings></Volta>'
                ' 64:2 <endSpanner id="4"/> 65:2',
                '<endSpanner id="5"/><Volta id="6"><endings>2</endings></Volta> 67:1 <endSpanner id="6"/>',
            ],
            version="2.06",
        ),
        "60@0-2 74@2-4 76@4-6 65@6-8 60@8-10 74@10-12 67@12-16",
    ),
    "tempo changes": (
        mscx(
            [
                "<Tempo><tempo>1</tempo></Tempo> 60:2 <Tempo><tempo>4</tempo></Tempo> 62:2",
                "<Tempo><tempo>2</tempo><type>tempoPrimo</type></Tempo> 64:4",
            ],
            version="4.40",
        ),
        "60@0-4 62@4-5 64@5-7",
    ),
}


@pytest.mark.parametrize("name", NOTES)
def test_notes(tmp_path, name):
    content, expected = NOTES[name]
    notes = played(tmp_path, content).notes[["pitch", "start", "end"]].tolist()
    assert " ".join(f"{pitch}@{round(2 * start, 2):g}-{round(2 * end, 2):g}" for pitch, start, end in notes) == expected


def form(*bars):
    """Bar `n` holds pitch 60 + `n`. A bar's own elements come first, and after a `|` those of its voice."""
    return mscx([f"{bar if '|' in bar else bar + '|'} {60 + index}:1" for index, bar in enumerate(bars, 1)])


def words(text):
    return f"|<StaffText><text>{text}</text></StaffText>"


ORDERS = {
    "three passes": (form("", START, "<endRepeat>3</endRepeat>", ""), "1 2 3 2 3 2 3 4"),
    "an ending of two bars for two passes": (
        form("", "|" + ending("1, 2", 2), "<endRepeat>3</endRepeat>", "|" + ending(3), ""),
        "1 2 3 1 2 3 1 4 5",
    ),
    "more verses printed than set up": (
        form("", f"{END}|" + ending(1, label="1.-3."), "|" + ending(2, label="4.")),
        "1 2 1 2 1 2 1 3",
    ),
    "endings that take turns": (form("", f"{END}|" + ending("1, 3"), f"{END}|" + ending("2, 4")), "1 2 1 3 1 2 1 3"),
    "and lead on to further bars": (
        form("", f"{END}|" + ending("1, 3"), f"{END}|" + ending("2, 4"), ""),
        "1 2 1 3 1 2 1 3 1 4",
    ),
    "D.C. al Fine": (form(END, marker("fine"), jump("start", "fine")), "1 1 2 3 1 2"),
    "with its repeats": (
        form(marker("coda"), END, jump("start", "coda", "codab", "<playRepeats>1</playRepeats>"), marker("codab")),
        "1 2 1 2 3 1 2 1 4",
    ),
    "labels of the user's own": (
        form(
            marker("a"), marker("segno"), marker("b"), marker("coda"), jump("a", "b", "c"), marker("codab"), marker("c")
        ),
        "1 2 3 4 5 1 2 3 7",
    ),
    "a plain D.S. passes the exit of another jump": (
        form("", marker("segno") + marker("fine"), jump("segno"), jump("start", "fine")),
        "1 2 3 2 3 4 1 2",
    ),
    "a jump inside a repeat": (form(marker("segno"), START + jump("segno"), END), "1 2 3 2 1 2 3"),
    "a jump in words": (form("", words("<b>Fine</b>"), words("Da capo")), "1 2 3 1 2"),
    "words beside a real jump": (form("", words("D.C."), jump("start")), "1 2 3 1 2 3"),
    "nothing leads back over a section break": (form(section_break(), "", END, jump("start")), "1 2 3 2 3 4 2 3 4"),
    "a coda after a section break": (
        form(marker("coda"), jump("start", "coda", "codab") + section_break(), marker("codab")),
        "1 2 1 3",
    ),
}


@pytest.mark.parametrize("name", ORDERS)
def test_order_of_bars(tmp_path, name):
    content, expected = ORDERS[name]
    assert " ".join(map(str, played(tmp_path, content).notes["pitch"] - 60)) == expected


def test_a_part_called_ossia_is_silent(tmp_path):
    content = mscx(["60:1"], ["67:1"], parts=part() + part("Ossia più facile"))
    assert played(tmp_path, content).notes["pitch"].tolist() == [60]


def test_bars_of_next_to_no_length_keep_their_order(tmp_path):
    score = read(tmp_path, form("|" + metre(4, 999_999_999), "", jump("start")))
    assert score.bar_order() == (0, 1, 2, 0, 1, 2)


def test_bar_numbers_and_movements(tmp_path):
    pickup = 'len="1/4"<irregular>1</irregular>|60:4'
    counted_on = section_break("<startWithMeasureOne>0</startWithMeasureOne>")
    bars = [pickup, 'len="3/4"|60:2.', pickup, "<noOffset>5</noOffset>|60:1", f"<VBox>{section_break()}</VBox>"]
    score = read(tmp_path, mscx([*bars, pickup, "60:1", f"{counted_on}|60:1", f"{section_break()}|60:1"]))
    notes = score.play(score.bar_order()).notes
    assert notes["measure"].tolist() == [0, 1, 1, 7, 0, 1, 2, 3]
    assert notes["beat"].tolist() == [4, 1, 4, 1, 4, 1, 1, 1]
    assert score.movements == [range(4), range(4, 7), range(7, 8)]


def test_instruments(tmp_path):
    parts = part("<b>Flûte</b> 1") + part("", "<Staff/><Staff/>")
    notes = played(tmp_path, mscx(["72:1"], ["60:1"], ["48:1"], parts=parts)).notes
    assert [name.decode() for name in notes["instrument"]] == ["Track", "Track", "Flûte 1"]


def test_grace_notes_before_and_after(tmp_path):
    after = "64:16{<grace16after/>} 63:16{<grace16after/>}"
    score = played(tmp_path, mscx([f"r:4 58+59:8{{<acciaccatura/>}} {after} 62:4 65:2"]))
    assert score.notes["pitch"].tolist() == [58, 59, 62, 63, 64, 65]
    assert score.notes["start"].tolist() == pytest.approx([0.44, 0.44, 0.5, 0.88, 0.94, 1])
    assert (score.flags == GRACE).tolist() == [True, True, False, True, True, False]


TRILLS = {
    "in the key": (f"<KeySig><accidental>1</accidental></KeySig> 64:1{{{TRILL}}}", {64, 66}),
    "after an accidental in another voice": (f"r:2 64:2{{{TRILL}}} & 66:4", {64, 66}),
    "on the top note": (f"60+64:1{{{TRILL}}}", {64, 65}),
    "in a written key": (f"<KeySig><concertKey>-2</concertKey></KeySig> 62{{<tpc2>18</tpc2>}}:1{{{TRILL}}}", {62, 63}),
    "with its interval": (
        "60:1{<Ornament><intervalAbove>second,minor</intervalAbove><subtype>ornamentTrill</subtype></Ornament>}",
        {60, 61},
    ),
    "a line with an accidental": (
        line("Trill", "<Accidental><subtype>accidentalFlat</subtype></Accidental>", 0, "1/2") + " 60:4 67:4 72:2",
        {60, 61, 67, 68},
    ),
}


@pytest.mark.parametrize("name", TRILLS)
def test_trills(tmp_path, name):
    bar, pitches = TRILLS[name]
    score = played(tmp_path, mscx([bar]))
    assert set(score.notes["pitch"][score.flags == ORNAMENT].tolist()) == pitches


LISTED = "<container><rootfiles>" + '<rootfile full-path="{}"/>' * 3 + "</rootfiles></container>"
ARCHIVES = {
    "listed last": {
        "old.mscx": mscx(["50:1"]),
        "Excerpts/0_Viola/0_Viola.mscx": mscx(["55:1"]),
        "score_style.mss": '<museScore version="4.20"><Style/></museScore>',
        "Trio für drei.mscx": mscx(["60:1"]),
        "META-INF/container.xml": LISTED.format(
            "score_style.mss", "Excerpts/0_Viola/0_Viola.mscx", "Trio für drei.mscx"
        ),
    },
    "not listed": {"chordlist.xml": "<museScore/>", "b.mscx": mscx(["60:1"])},
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_the_main_score_of_an_archive(tmp_path, name):
    assert played(tmp_path, zipped(ARCHIVES[name]), "A.MSCZ").notes["pitch"].tolist() == [60]


REFUSED = {
    "first.mscx": (mscx(["60:1"], version="1.14"), "format '1.14'.*save it again"),
    "future.mscx": (mscx(["60:1"], version="5.00"), "format '5.00'"),
    "bend.mscx": (mscx(["60:1", "60{<Bend/>}:1"]), "Piano, bar 2: <Bend> changes the notes"),
    "capo.mscx": (mscx(["<Capo><fretPosition>2</fretPosition></Capo> 60:1"]), "bar 1: <Capo>"),
    "unknown.mscx": (mscx(["60:1", "<Cluster><durationType>half</durationType></Cluster>"]), "bar 2: <Cluster>"),
    "ottava.mscx": (mscx(["60:1", line("Ottava", "<subtype>5ta</subtype>", 1) + " 60:1"]), "bar 2: an <Ottava>.*'5ta'"),
    "tremolo.mscx": (mscx(["60:1{<Tremolo><subtype>x</subtype></Tremolo>}"]), "bar 1: a <Tremolo>"),
    "forwards.mscx": (form("", jump("on"), "", marker("on")), "bar 2: a <Jump> forwards"),
    "coda.mscx": (form(marker("coda"), marker("on") + jump("start", "coda", "on")), "bar 2: a <Jump> whose coda"),
    "nested.mscx": (form("", "|" + ending("1, 2", 3), "|" + ending(2), END), "bar 3: a <Volta> inside another"),
    "ending.mscx": (
        form("", START, f"{END}{jump('start')}|" + ending("1, 2"), "|" + ending(3)),
        "bar 3: a D.C. or D.S. in a repeated ending",
    ),
    "segno.mscx": (form("", jump("segno")), "bar 2: D.S., but there is no segno"),
    "repeat.mscx": (mscx(["<RepeatMeasure/>", "60:1"]), "bar 1: <RepeatMeasure> has no bar"),
    "value.mscx": (mscx(["60:1"]).replace("whole", "long note"), "bar 1: <durationType> is 'long note'"),
    "length.mscx": (mscx(["60:1", 'len="3/0"|60:1']), "bar 2: the bar's length is '0'"),
    "staff.mscx": (mscx(["60:1"], ["48:1"], parts=part()), "staff 2 belongs to no <Part>"),
    "cut.mscx": (mscx(["60:1"])[:-30], "broken or cut off"),
    "cut.mscz": (zipped(ARCHIVES["not listed"])[:150], "archive is damaged"),
    "parts.mscz": (zipped({"Excerpts/a/a.mscx": mscx(["60:1"])}), "holds no MusicXML or MuseScore score"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(ScoreError, match=f"{name}.*{cause}"):
        read(tmp_path, content, name)


def test_an_archive_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(markup, "MAX_BYTES", 10_000)
    with pytest.raises(ScoreError, match="10,000 bytes when unpacked"):
        read(tmp_path, zipped({"a.mscx": mscx(["60:1"]) + " " * 10_000}), "a.mscz")


def test_damaged_values_are_read_soundly_or_refused(tmp_path):
    rng = random.Random(0)
    contents = [content for content, _ in [*NOTES.values(), *ORDERS.values()]]
    contents += [mscx([bar]) for bar, _ in TRILLS.values()]
    outcomes = set()
    for _ in range(600):
        pieces = re.split(r"(?<=[>\"/])([\w.-]+)(?=[<\"]|/\d)", rng.choice(contents))
        for _ in range(2):
            pieces[rng.randrange(1, len(pieces), 2)] = rng.choice(["0", "-1", "7", "999999999", "nan", "", "0.0001"])
        try:
            notes = played(tmp_path, "".join(pieces)).notes
        except ScoreError:
            outcomes.add("refused")
        else:
            assert (notes["end"] > notes["start"]).all() and (notes["start"] >= 0).all()
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
