"""Capella, MuseData and NoteWorthy files, above all where music21 alone would misread them."""

import importlib.metadata
import io
import tempfile
import zipfile

import pytest

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score


def head(name, base="1/4", length="", more="", alter=0):
    return (
        f'<chord><duration base="{base}" {length}>{more * more.startswith("<tuplet")}</duration>'
        f"<drawObjects><drawObj>{more}</drawObj></drawObjects>"
        f'<heads><head pitch="{name}"><alter step="{alter}"/></head></heads></chord>'
    )


def capella(*systems, sound="", tempo=120):
    """A system is a list of the voices on its only staff. Capella's middle C is C5."""
    music = "".join(
        f'<system tempo="{tempo}"><staves><staff layout="a" defaultTime="2/4"><voices>'
        + "".join(f"<voice><noteObjects>{voice}</noteObjects></voice>" for voice in voices)
        + "</voices></staff></staves></system>"
        for voices in systems
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(
            "score.xml",
            '<score xmlns="http://www.capella.de/CapXML/2.0"><layout><staves><staffLayout description="a">'
            f'<instrument name="Horn"/><sound {sound}/></staffLayout></staves></layout>'
            f"<systems>{music}</systems></score>",
        )
    return buffer.getvalue()


def musedata(*parts):
    opening = "\n\n\n01/01/01 A\nWK#:1 MV#:1\nSource\nWork\nMovement\nViola\n1 0\nGroup memberships: score\n"
    opening += "score: part 1 of 1\n$  K:0   Q:2   T:2/4   C:4\n"
    return "".join(opening + records.replace(";", "\n") + "\n/END\n" for records in parts).encode()


def noteworthy(*staves):
    opening = '|AddStaff|Name:"Alto";|Clef|Type:Treble;|TimeSig|Signature:2/4;'
    return ("!NoteWorthyComposer(2.0);" + ";".join(opening + staff for staff in staves)).replace(";", "\r\n").encode()


HALF = "|Note|Dur:Half|Pos:"
CASES = {
    "voices.capx": (
        capella([head("C5", "1/2"), head("E5") + head("F5", alter=1)], [head("G5")]),
        "60@0-2 64@0-1 66@1-2 67@2-3",
    ),
    "transposed.capx": (capella([head("C5")], sound='transpose="-7"', tempo=60), "53@0-2"),
    "rests.capx": (capella(['<rest><duration base="3"/></rest>' + head("C5", length='dots="1"')]), "60@6-7.5"),
    "duplet.capx": (capella([head("C5", more='<tuplet count="2" tripartite="true" prolong="true"/>')]), "60@0-1.5"),
    "endings.capx": (
        capella(
            [head("C5", "1/2") + head("D5", "1/2", more='<volta firstNumber="1"/>') + '<barline type="repEnd"/>'],
            [head("E5", "1/2", more='<volta firstNumber="2"/>')],
        ),
        "60@0-2 62@2-4 60@4-6 64@6-8",
    ),
    "parts.md": (musedata("measure 1;F##4   2;Bff4   2", "measure 1;irest  2;C4     2"), "67@0-1 60@1-2 69@1-2"),
    "voices.md": (
        musedata("measure 1;C4     4-;back   2;E4     2;measure 2;C4     2;gE4    6;D4     2"),
        "60@0-3 64@1-2 64@2.88-3 62@3-4",
    ),
    "repeat.musedata": (musedata("measure 1;C4     4; E4    4;mheavy2         :|"), "60@0-2 64@0-2 60@2-4 64@2-4"),
    "ties.nwctxt": (noteworthy(f"{HALF}#-6^;|Bar;{HALF}-6^;|Bar;|Chord|Dur:Half|Pos:-6,-4"), "61@0-6 64@4-6"),
    "bar rest.nwctxt": (noteworthy(f"|Rest|Dur:Whole;|Bar;{HALF}-6;|Bar", f"{HALF}0"), "71@0-2 60@2-4"),
    "muted.nwctxt": (noteworthy(f"|Tempo|Base:Half|Tempo:30;{HALF}0", f"|StaffProperties|Muted:Y;{HALF}1"), "71@0-4"),
    "transposed.nwctxt": (noteworthy(f"|StaffInstrument|Trans:-2;{HALF}0"), "69@0-2"),
    "endings.nwctxt": (
        noteworthy(
            f"|Bar|Style:MasterRepeatOpen;{HALF}-6;|Bar;|Ending|Endings:1,2;{HALF}-5;|Bar|Style:MasterRepeatClose;|Ending|Endings:3;{HALF}-4"
        ),
        "60@0-2 62@2-4 60@4-6 62@6-8 60@8-10 64@10-12",
    ),
    "jump.nwctxt": (noteworthy(f"{HALF}0;|Flow|Style:Fine;|Bar;{HALF}1;|Flow|Style:DCalFine"), "71@0-2 72@2-4 71@4-6"),
}
REFUSED = {
    "text.capx": (b"Dear reader", "XML is broken"),
    "cut.capx": (capella([head("C5")])[:99], "archive is damaged"),
    "pitch.capx": (capella([head("Q5")]), "music21 cannot read it as Capella"),
    "octave.capx": (capella([head("C5")], [head("C5", more="<octaveClef/>")]), "system 2: an octave line"),
    "README.md": (b"# Notes", "not MuseData"),
    "divisions.md": (musedata("measure 7;C4     4;$ Q:4;C4     4"), "bar 7: a change to Q:4"),
    "ending.md": (musedata("C4     4;measure 2       start-end1;C4     4"), "bar 2: an ending"),
    "metre.capx": (capella(['<timeSign time="99999999/4"/>' + head("C5")]), "more than 99 beats"),
    "metre.md": (musedata("C4     4").replace(b"T:2/4", b"T:99999999/4"), "more than 99 beats"),
    "metre.nwctxt": (noteworthy(f"|TimeSig|Signature:999/4;{HALF}0"), "more than 99 beats"),
    "text.nwctxt": (b"Dear reader", "not a NoteWorthy"),
    "chord.nwctxt": (noteworthy(f"{HALF}0;|Bar;|Chord|Dur:4th|Pos:1|Dur2:Half|Pos2:-3"), "bar 2: a chord with two"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_notes_in_quarters(tmp_path, name):
    content, right = CASES[name]
    (tmp_path / name).write_bytes(content)
    score = read_score(tmp_path / name)
    notes = score.play(score.bar_order()).notes[["start", "end", "pitch"]].tolist()
    assert " ".join(f"{pitch}@{2 * start:.3g}-{2 * end:.3g}" for start, end, pitch in notes) == right


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ScoreError, match=f"{name}: .*{cause}"):
        read_score(tmp_path / name)


def test_only_our_cache_is_written_and_it_knows_music21s_version(tmp_path, monkeypatch):
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (path := tmp_path / "a.capx").write_bytes(capella([head("C5") + "<barline/>" + head("D5")]))
    for version in ("98", "98", "99"):
        monkeypatch.setattr(importlib.metadata, "version", lambda _, version=version: version)
        assert read_score(path).written_bars["measure"].tolist() == [0, 1]
    assert len(list(tmp_path.rglob("*.npz"))) == 2
    assert {each.name for each in tmp_path.iterdir()} == {"a.capx", "cache"}
