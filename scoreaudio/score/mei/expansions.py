"""<expansion> lists, which may be nested and may name sections at any depth."""

from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_REPEATS, check_limit
from scoreaudio.score.mei.tree import Ids
from scoreaudio.score.notation import Notation
from scoreaudio.score.signs import Mark, Sign


def apply_expansions(part: Element, notation: Notation, ids: Ids, first_bar: int) -> bool:
    """Cut the last movement into sections wherever a list refers to them, and put those in playing order.

    Returns whether its score or `part` has such a list.
    """
    lists = _lists(part, notation, ids, first_bar) if part.find(".//expansion") is not None else {}
    if not lists:
        return False
    stretches = [range(first_bar, len(notation.bars))]
    for whole in sorted(lists, key=len, reverse=True):  # outer lists first
        unfolded = []
        for bars in stretches:
            inside = bars.start <= whole.start and whole.stop <= bars.stop
            unfolded += (
                [range(bars.start, whole.start), *lists[whole], range(whole.stop, bars.stop)] if inside else [bars]
            )
        stretches = [bars for bars in unfolded if bars]
        check_limit(len(stretches), MAX_REPEATS, "repeats")
    cuts = sorted({first_bar, *(edge for bars in stretches for edge in (bars.start, bars.stop))} - {len(notation.bars)})
    notation.signs += [(bar, 0, Sign(Mark.SECTION, f"from bar {bar}.")) for bar in cuts]
    notation.expansions[first_bar] = [f"from bar {bar}." for bars in stretches for bar in cuts if bar in bars]
    return True


def _lists(part: Element, notation: Notation, ids: Ids, first_bar: int) -> dict[range, list[range]]:
    """The stretches that each list names, by the bars that it unfolds."""
    indices = {measure: bar for bar, measure in enumerate(part.iter("measure"), first_bar)}

    def bars_of(element: Element) -> range:
        bars = [indices[measure] for measure in element.iter("measure") if measure in indices]
        return range(bars[0], bars[-1] + 1) if bars else range(0)

    lists = {}
    for section in part.iter():
        expansion = section.find("expansion")  # by custom the first is the one with repeats
        if expansion is None:
            continue
        listed = ids.listed(expansion)
        stretches = [bars for entry in listed if entry is not None and (bars := bars_of(entry))]
        # A list may stand in a section of its own, beside those that it names.
        edges = [edge for bars in (bars_of(section), *stretches) if bars for edge in (bars.start, bars.stop)]
        if None in listed:
            measure = notation.bars[min(edges, default=first_bar)].measure
            raise ValueError(f"bar {measure}: an <expansion> names a section that is not in the file")
        if stretches:
            lists[range(min(edges), max(edges))] = stretches
    return lists
