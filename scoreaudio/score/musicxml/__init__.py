"""MusicXML, by part or by time: its measures are handed to their parts, and the parts are put side by side."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import faults_in_bar, growing_xml, without_namespaces
from scoreaudio.score.musicxml.metres import MixedMetres
from scoreaudio.score.musicxml.part import Part
from scoreaudio.score.musicxml.passes import count_passes_by_bar
from scoreaudio.score.notation import Notation


def read_musicxml(text: str) -> Notation:
    """Most files are read once. Parts that leave out bars or differ in metre show only then, and need another round."""
    notation = Notation()
    parts, labels = _fill(notation, text, {})
    all_labels = max(labels.values(), key=len, default=[])
    bars_of_part = {part: _bars_of(own, all_labels) for part, own in labels.items()}
    if any(len(own) < len(all_labels) for own in labels.values()):
        notation = _empty_bars(all_labels)
        parts, _ = _fill(notation, text, bars_of_part)
    if (mixed := MixedMetres(notation, parts)).bars:
        bars = {part: iter(own) for part, own in bars_of_part.items()}
        mixed.compare((part, next(bars[part]), measure) for _, part, _, measure in _measures(text))
        notation = _empty_bars(all_labels)
        for bar, metre in mixed.metres.items():
            notation.bars[bar].metre = metre
        _fill(notation, text, bars_of_part, mixed)
    count_passes_by_bar(notation)
    return notation


def _empty_bars(labels: list[str | None]) -> Notation:
    notation = Notation()
    for label in labels:
        notation.add_bar(label)
    return notation


def _fill(
    notation: Notation, text: str, bars_of_part: dict[str, list[int]], mixed: MixedMetres | None = None
) -> tuple[dict[str, Part], dict[str, list[str | None]]]:
    """Read each part's measures into the given bars, or else into one after the other. Also returns their labels."""
    parts: dict[str, Part] = {}
    labels: dict[str, list[str | None]] = defaultdict(list)
    voices: dict[tuple[int, str], int] = {}
    implicit = set()
    for root, part_id, attributes, measure in _measures(text):
        if part_id not in parts:
            listed = {entry.get("id"): entry for entry in root.iterfind("{*}part-list/{*}score-part")}
            software = " ".join(name.text or "" for name in root.iterfind("{*}identification/*/{*}software"))
            parts[part_id] = Part(notation, without_namespaces(listed.get(part_id, Element(""))), voices, software)
        part, own = parts[part_id], labels[part_id]
        bar = bars_of_part[part_id][len(own)] if bars_of_part else len(own)
        own.append(attributes.get("number"))
        if bar == len(notation.bars):
            notation.add_bar(own[-1])
        if attributes.get("implicit") == "yes":
            implicit.add(bar)
        if mixed:
            mixed.rewrite(part_id, bar, measure)
        with faults_in_bar(notation.bars[bar].measure, part.name):
            if attributes.get("non-controlling") == "yes":
                raise ValueError("a non-controlling <measure>: parts with different bar lines are not supported")
            part.read_bar(bar, measure)

    for part in parts.values():
        with faults_in_bar(notation.bars[part.bar].measure, part.name):
            part.staves.check_written_out()
        part.trills.drop_open_lines()
        part.signs.place_tempos(part.bar_quarters)
    _uncount_pickups(notation, implicit)
    return parts, labels


def _uncount_pickups(notation: Notation, implicit: set[int]) -> None:
    """An implicit bar before a new bar 1 does not count, even if it is numbered on from the movement before."""
    bars = notation.bars
    for bar in implicit:
        if 0 < bar < len(bars) - 1 and bars[bar].measure > bars[bar + 1].measure == 1:
            bars[bar].measure = bars[bar - 1].measure


def _measures(text: str) -> Iterator[tuple[Element, str, dict[str, str], Element]]:
    """The root, and the part's id, the attributes and the content of each measure, which then leaves the tree."""
    ids: dict[Element, str] = {}
    for root, finished in growing_xml(text):
        for outer in [child for child in root if child.tag.rpartition("}")[2] in ("part", "measure")]:
            is_open = not finished and outer is root[-1]
            complete = list(map(without_namespaces, outer[: len(outer) - is_open]))
            del outer[: len(complete)]
            if outer.tag.endswith("part"):
                if outer not in ids:
                    ids[outer] = f"#{len(ids)}" if outer.get("id", "") in ids.values() else outer.get("id", "")
                yield from ((root, ids[outer], measure.attrib, measure) for measure in complete)
            else:
                yield from ((root, part.get("id", ""), outer.attrib, part) for part in complete)
            if not is_open:
                root.remove(outer)


def _bars_of(labels: list[str | None], all_labels: list[str | None]) -> list[int]:
    """A part may leave out the bars in which it rests; its numbers then say where the others belong."""
    remaining = iter(enumerate(all_labels))
    found = [next((bar for bar, other in remaining if other == label), -1) for label in labels]
    return list(range(len(labels))) if -1 in found else found
