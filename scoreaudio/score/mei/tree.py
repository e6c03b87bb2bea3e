"""Making the tree plain: copies written out, one reading of each variant, and no deletions or ossias."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_NOTES, Unreadable, check_limit
from scoreaudio.score.mei.places import applies_to, later_beat

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
ABOUT_THE_MUSIC = ("meiHead", "front", "back")  # these may quote some of it
_VARIANTS = {"app", "rdgGrp", "choice"}
_PREFERRED = {"lem", "corr", "reg", "expan"}
_EDITORIAL = {"abbr", "add", "damage", "orig", "rdg", "restore", "sic", "subst", "supplied", "unclear"}
_WRAPPERS = {"ossia", *_VARIANTS, *_PREFERRED, *_EDITORIAL}
_SILENT = {"del", "oStaff", "oLayer"}
_WORDS = {"dir", "tempo", "reh", "repeatMark", "label"}
_MUSIC = {"mdiv", "score", "parts", "part", "section", "ending", "measure", "staff", "layer", "beam", "tuplet"}
_MUSIC |= {"graceGrp", "bTrem", "fTrem", "chord", "note", "rest", "space"}
_POINTERS = ("startid", "endid", "plist")


class Ids(dict[str, Element]):
    """Elements by `xml:id`, also those of the readings that were not chosen."""

    def target(self, element: Element, attribute: str) -> Element | None:
        return self.get(_name(element.get(attribute, "")))

    def listed(self, element: Element) -> list[Element | None]:
        return [self.get(_name(pointer)) for pointer in element.get("plist", "").split()]


def normalise(root: Element) -> Ids:
    """Changes the tree in place."""
    normaliser = _Normaliser(root)
    normaliser.clean(root)
    return normaliser.ids


def refuse_if_music(element: Element) -> None:
    """For an element that the reader does not know in its place, and would pass over."""
    if element.tag in ("gap", "include") or (element.tag not in ("div", "annot") and _holds_music(element)):
        raise ValueError(f"<{element.tag}> is not supported here")


def _holds_music(element: Element) -> bool:
    return any(inner.tag in _MUSIC for inner in element.iter())


def _name(pointer: str) -> str:
    return pointer.strip().lstrip("#")


class _Normaliser:
    def __init__(self, root: Element) -> None:
        self.ids = Ids((name, element) for element in root.iter() if (name := element.get(XML_ID)))
        self.spans_from: dict[Element | None, list[Element]] = defaultdict(list)  # by first note, or staff and layer
        for measure in root.iter("measure"):
            for span in (*measure.iter("tie"), *measure.iter("tupletSpan")):
                for home in [self.ids.target(span, "startid")] if "startid" in span.attrib else _homes(span, measure):
                    self.spans_from[home].append(span)
        self.unfinished: set[Element] = set()
        self.copied_elements = 0
        self.measure = "1"

    def clean(self, element: Element, in_words: bool = False) -> None:
        """Doing it twice does no harm, so an original is simply cleaned whenever it is copied."""
        tag = element.tag
        if tag in ABOUT_THE_MUSIC:
            return
        if tag == "measure":
            self.measure = element.get("n", self.measure)[:20]
        if "copyof" in element.attrib:
            self._fill(element, "copyof")
        elif "sameas" in element.attrib and tag in _MUSIC:
            self._share(element)
        if tag in _WRAPPERS:
            element[:] = _chosen(element)
        in_words = in_words or tag in _WORDS
        is_marked_up = False
        for child in element:
            if child.tag in _SILENT:
                is_marked_up = True
            elif len(child) or child.tag in _WRAPPERS or "copyof" in child.attrib or "sameas" in child.attrib:
                self.clean(child, in_words)
                is_marked_up |= child.tag in _WRAPPERS
        if is_marked_up and in_words:  # unwrapping would lose the text
            for child in element.iterfind("del"):
                child.text, child[:] = None, []
        elif is_marked_up:
            kept = (child for child in element if child.tag not in _SILENT)
            element[:] = [inner for child in kept for inner in (child if child.tag in _WRAPPERS else [child])]

    def _share(self, element: Element) -> None:
        """Notes that two layers share take time in both. Marked as hidden, the second of each pair sounds no more."""
        original = self.ids.target(element, "sameas")
        if original is not None and original.get("visible") != "false":
            element.set("visible", "false")
        if _is_written_out(element) or (original is None and "dur" in element.attrib):
            del element.attrib["sameas"]
        else:
            self._fill(element, "sameas")

    def _fill(self, copy: Element, attribute: str) -> None:
        """The copy's own attributes overrule the original's, and music of its own is all that it holds."""
        original, where = self.ids.target(copy, attribute), f"bar {self.measure}: <{copy.tag}>"
        if copy in self.unfinished:
            raise Unreadable(f"{where} is one of some elements that copy themselves")
        if original is None and copy.tag in _MUSIC and not _is_written_out(copy):
            raise Unreadable(f"{where} copies {copy.attrib[attribute][:40]!r}, which is not in the file")
        if original is not None and not any(map(_holds_music, copy)):
            measure = self.measure
            self.unfinished.add(copy)
            self.clean(original)
            self.unfinished.remove(copy)
            self.measure = measure
            not_copied = (XML_ID, "n") if copy.tag == "measure" else (XML_ID,)
            copy.attrib = {key: value for key, value in original.items() if key not in not_copied} | copy.attrib
            copy.text = copy.text or original.text
            copy[:0] = self._copied_content(original)
        del copy.attrib[attribute]

    def _copied_content(self, original: Element) -> list[Element]:
        """With new ids, and with the ties and tuplets that lie within it but are written outside."""
        inside = set(original.iter())
        self.copied_elements += len(inside)
        check_limit(self.copied_elements, MAX_NOTES, "copied elements")
        new_ids = {name: f"{name}/{self.copied_elements}" for element in inside if (name := element.get(XML_ID))}
        begun = dict.fromkeys(span for element in original.iter() for span in self.spans_from.get(element, ()))
        spans = [
            _moved(span, original) for span in begun if span not in inside and self._ends_in(span, original, inside)
        ]
        self.copied_elements += len(spans)
        return [self._copied(child, new_ids) for child in (*original, *spans)]

    def _ends_in(self, span: Element, original: Element, inside: set[Element]) -> bool:
        if "endid" in span.attrib:
            return self.ids.target(span, "endid") in inside and original.tag not in ("chord", "note")
        return original.tag in ("staff", "layer") and not later_beat(span)[0]

    def _copied(self, original: Element, new_ids: dict[str, str]) -> Element:
        copy = Element(original.tag, original.attrib)
        copy.text, copy.tail = original.text, original.tail
        if name := new_ids.get(copy.attrib.pop(XML_ID, "")):
            copy.set(XML_ID, name)
            self.ids[name] = copy
        for attribute in _POINTERS:
            pointers = copy.attrib.pop(attribute, "").split()
            if pointers and (inward := [new_ids[name] for name in map(_name, pointers) if name in new_ids]):
                copy.set(attribute, " ".join(inward))
        copy.extend([self._copied(child, new_ids) for child in original])
        return copy


def _homes(span: Element, measure: Element) -> Iterator[Element]:
    """The staves and layers of a span that is given by beats."""
    for position, staff in enumerate(measure.iter("staff"), 1):
        if applies_to(span, "staff", staff.get("n", str(position))):
            yield staff
            for index, layer in enumerate(staff.iter("layer"), 1):
                if applies_to(span, "layer", layer.get("n", str(index))):
                    yield layer


def _moved(span: Element, original: Element) -> Element:
    """The span for a copy of `original`, which may lie in another staff or layer."""
    moved = Element(span.tag, span.attrib)
    moved.attrib.pop("staff", None)
    if original.tag != "staff" and not moved.attrib.pop("layer", None) and span.tag == "tupletSpan":
        moved.set("layer", "")  # it still names none, since it may have been meant for another
    return moved


def _is_written_out(element: Element) -> bool:
    own = "pname" if element.tag == "note" else "dur" if element.tag in ("rest", "space") else ""
    return own in element.attrib or any(map(_holds_music, element))


def _chosen(wrapper: Element) -> list[Element]:
    children = list(wrapper)
    if wrapper.tag in _VARIANTS:
        readings = [child for child in children if child.tag != "annot"]
        preferred = [child for child in readings if child.tag in _PREFERRED]
        grouped = [child for child in readings if child.tag == "rdgGrp" and child.find(".//lem") is not None]
        return (preferred or grouped or readings)[:1]
    if wrapper.tag == "restore":
        for struck_out in wrapper.iterfind("del"):
            struck_out.tag = "add"
    if wrapper.tag == "ossia" and not any(child.tag in _SILENT for child in children):
        # MEI 3 has one tag for both, and gives the regular staff its number.
        numbered = {child.get("n"): child for child in reversed(children) if "n" in child.attrib}
        return [child for child in children if child is numbered.get(child.get("n"))] or children[:1]
    return children
