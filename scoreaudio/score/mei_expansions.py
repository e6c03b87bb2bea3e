"""MEI's <expansion> lists, which may be nested and may name sections at any depth."""

from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_REPEATS, check_limit
from scoreaudio.score.notation import Notation
from scoreaudio.score.signs import Mark, Sign


def apply_expansions(
    notation: Notation, expansions: dict[Element, Element], bars_of: dict[Element, range], by_id: dict[str, Element]
) -> None:
    """Cut the bars into sections wherever an <expansion> refers to them, and list those in playing order."""
    lists = {}
    for section, expansion in expansions.items():
        listed = [by_id.get(name.lstrip("#")) for name in expansion.get("plist", "").split()]
        if listed and all(entry in bars_of for entry in listed):
            lists[bars_of[section]] = [bars_of[entry] for entry in listed if entry is not None]
    stretches = [range(len(notation.bars))]
    for whole in sorted(lists, key=len, reverse=True):  # outer lists first
        unfolded = []
        for bars in stretches:
            inside = bars.start <= whole.start and whole.stop <= bars.stop
            unfolded += (
                [range(bars.start, whole.start), *lists[whole], range(whole.stop, bars.stop)] if inside else [bars]
            )
        stretches = [bars for bars in unfolded if bars]
        check_limit(len(stretches), MAX_REPEATS, "repeats")
    cuts = sorted({0, *(edge for bars in stretches for edge in (bars.start, bars.stop))} - {len(notation.bars)})
    if lists:
        notation.signs += [(bar, 0, Sign(Mark.SECTION, f"from bar {bar}.")) for bar in cuts]
        notation.expansions[0] = [f"from bar {bar}." for bars in stretches for bar in cuts if bar in bars]
