"""The bars that all staves share: their numbers, lengths and metres, and the sections that they form."""

from xml.etree.ElementTree import Element

from scoreaudio.score.markup import number
from scoreaudio.score.musescore.values import fraction_quarters, integer, is_off, is_on
from scoreaudio.score.notation import Notation
from scoreaudio.score.timing import Metre


class Bars:
    """The first staff sets them out, and the others follow."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.edges_quarters = [0.0]
        self.counted = 0  # the number of the latest bar
        self.full_quarters = 4.0

    def number(self, bar: int) -> int:
        """For messages, also about the bar that is yet to be entered."""
        return self.notation.bars[bar].measure if bar < len(self.notation.bars) else self.counted + 1

    def length_quarters(self, bar: int) -> float:
        return self.edges_quarters[bar + 1] - self.edges_quarters[bar]

    def enter(self, bar: int, measure: Element) -> None:
        if bar < len(self.notation.bars):
            return
        # A bar that is left out of the count has the number of the one before, so a pickup is bar 0.
        self.counted += integer(measure, "noOffset", 0) + (not is_on(measure, "irregular"))
        self.notation.add_bar(str(max(self.counted, 0)))
        self.edges_quarters.append(0)
        self._set_length(measure)

    def set_metre(self, bar: int, measure: Element, signature: Element) -> float:
        """Returns how many of a staff's written quarters fit into one of the score's; 1 unless the metre is local."""
        count, unit, stretched, plain = (
            number(signature.findtext(tag, default), f"<{tag}>", positive=True)
            for tag, default in (("sigN", None), ("sigD", None), ("stretchN", "1"), ("stretchD", "1"))
        )
        stretch = stretched / plain
        own = self.notation.bars[bar]
        if own.metre is None and bar == len(self.notation.bars) - 1:
            self.full_quarters = 4 * count / unit / stretch
            self._set_length(measure)
        if own.metre is None or stretch == 1:
            own.metre = Metre.of(count, unit * stretch)
        return stretch

    def read_breaks(self, element: Element) -> None:
        """A section break, on a bar or on a frame after it, ends a movement."""
        for layout_break in element.iterfind("LayoutBreak"):
            if layout_break.findtext("subtype") == "section" and self.notation.bars:
                self.notation.movement_starts.add(len(self.notation.bars))
                self.counted *= is_off(layout_break, "startWithMeasureOne")

    def _set_length(self, measure: Element) -> None:
        stated = measure.get("len")
        length = fraction_quarters(stated, "the bar's length") if stated else self.full_quarters
        self.notation.bars[-1].filled_quarters = length
        self.edges_quarters[-1] = self.edges_quarters[-2] + length
