"""MuseScore's own files, of versions 2, 3 and 4. Pitches in them are at concert pitch, and bars have stated lengths."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.markup import faults_in_bar, first_number, growing_xml
from scoreaudio.score.musescore.bars import Bars
from scoreaudio.score.musescore.directions import Directions
from scoreaudio.score.musescore.staff import Staff, define_staves
from scoreaudio.score.musescore.timeline import Timeline
from scoreaudio.score.notation import Notation


def read_musescore(text: str, stated_version: str) -> Notation:
    """`stated_version` is that of the format, such as "3.02"."""
    version = first_number(stated_version) or 0
    if not 2 <= version < 5:
        raise Unreadable(
            f"MuseScore's format {stated_version[:20]!r} is not read, only versions 2 to 4; "
            "open the file in MuseScore and save it again, or export MusicXML"
        )
    notation = Notation()
    bars, directions = Bars(notation), Directions(notation)
    staves: list[Staff] = []
    timelines: list[Timeline] = []
    bar = 0
    for score, index, element in _staff_contents(text):
        if index >= len(timelines):
            staves = staves or define_staves(score, notation)
            if index >= len(staves):
                raise Unreadable(f"staff {index + 1} belongs to no <Part>")
            with faults_in_bar(bars.number(0)):
                timelines += [
                    Timeline(bars, score.findtext("Division"), version) for _ in staves[len(timelines) : index + 1]
                ]
            bar = 0
        if element.find("multiMeasureRest") is not None:
            continue  # the bars that it stands for are stored as well
        if element.tag == "Measure":
            with faults_in_bar(bars.number(bar), notation.instruments[staves[index].part]):
                bars.enter(bar, element)
                events = timelines[index].read_bar(bar, element)
                directions.read_bar(bar, element, events)
                staves[index].read_bar(bar, element, events)
            bar += 1
        if index == 0:
            bars.read_breaks(element)
    for staff, timeline in zip(staves, timelines, strict=False):
        lines = timeline.lines()
        directions.read_endings(lines)
        staff.add_notes(lines)
    directions.add_jumps()
    return notation


def _staff_contents(text: str) -> Iterator[tuple[Element, int, Element]]:
    """The main score, a staff's index, and each bar or frame of that staff, which is then dropped from the tree."""
    finished_staves = 0
    for root, finished in growing_xml(text):
        score = root.find("Score")
        if score is None:
            continue
        for excerpt in score.iterfind("Score"):
            excerpt.clear()  # a part for one player, which repeats the score's notes
        for staff in score.findall("Staff"):
            is_open = not finished and staff is score[-1]
            complete = staff[: len(staff) - is_open]
            del staff[: len(complete)]
            yield from ((score, finished_staves, element) for element in complete)
            if not is_open:
                score.remove(staff)
                finished_staves += 1
