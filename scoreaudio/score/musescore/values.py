"""How MuseScore writes numbers, switches, lengths and text."""

from xml.etree.ElementTree import Element

from scoreaudio.score.markup import NOTE_VALUES, number


def integer(parent: Element, tag: str, default: int | None = None) -> int:
    text = parent.findtext(tag)
    if text is None and default is not None:
        return default
    return round(number(text, f"<{tag}>", signed=True))


def is_on(parent: Element, tag: str) -> bool:
    """For a switch that is off unless stated. Version 2 states some by an empty element."""
    return parent.findtext(tag, "0").strip() not in ("0", "false")


def is_off(parent: Element, tag: str) -> bool:
    """For a switch that is on unless stated."""
    return parent.findtext(tag, "1").strip() in ("0", "false")


def fraction_quarters(text: str | None, what: str, *, signed: bool = False) -> float:
    """From a fraction of a whole note, such as "3/8"."""
    count, _, unit = (text or "").partition("/")
    return 4 * number(count, what, signed=signed) / number(unit or "1", what, positive=True)


def note_value_quarters(chord: Element) -> float:
    """The printed value of a chord or rest, without its dots."""
    name = chord.findtext("durationType", "").strip()
    if name not in NOTE_VALUES:
        raise ValueError(f"<durationType> is {name[:20]!r}")
    return NOTE_VALUES[name]


def plain_text(element: Element | None) -> str:
    """Without its formatting. Musical symbols appear by name, such as "segno"."""
    return "" if element is None else "".join(element.itertext()).strip()
