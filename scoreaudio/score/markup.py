"""What the readers of text formats share: unpacking, numbers, note values and naming the bar at fault."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_BYTES, Unreadable, check_limit
from scoreaudio.tables import decode_text

_NAMES = ["maxima", "long", "breve", "whole", "half", "quarter", "eighth", "16th", "32nd"]
_NAMES += ["64th", "128th", "256th", "512th", "1024th"]
NOTE_VALUES = {name: 32 / 2**halvings for halvings, name in enumerate(_NAMES)}  # in quarters
_MUSESCORE_MAIN = r"(?!Excerpts/|__MACOSX).*\.mscx"
_LARGEST_NUMBER = 1e12
_PIECE_CHARACTERS = 16_384


def dotted(quarters: float, dots: int) -> float:
    return quarters * (2 - 0.5**dots)


def number(text: str | None, what: str, *, signed: bool = False, positive: bool = False) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not (-_LARGEST_NUMBER if signed else 1e-9 if positive else 0) <= value < _LARGEST_NUMBER:
        raise ValueError(f"{what} is {'missing' if text is None else repr(text[:20])}")
    return value


def first_number(text: str | None) -> float | None:
    """The number in free text such as "ca. 60-66"."""
    found = re.search(r"\d{1,9}([.,]\d+)?", text or "")
    return float(found[0].replace(",", ".")) if found else None


def unsupported(what: str) -> ValueError:
    return ValueError(f"{what} changes the notes, and is not supported")


@contextmanager
def faults_in_bar(measure: int, part: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Unreadable(f"{part.strip() + ', ' if part.strip() else ''}bar {measure}: {error}") from None


def to_text(data: bytes) -> str:
    """Declarations are not trusted: editors change a file's encoding and leave them as they were."""
    text = decode_text(data)
    if text is None:
        raise Unreadable("it is not text, so the suffix is wrong or the file damaged")
    return text.lstrip("\ufeff")


def growing_xml(text: str) -> Iterator[tuple[Element, bool]]:
    """The root after each further piece of text, and whether it is finished.

    A caller can remove what it has read, since a whole tree takes 16 times the file's size. Until the end, every
    child but the last of its parent is complete. The parser loads nothing external and limits entities.
    """
    builder = ElementTree.TreeBuilder()
    holder = builder.start("holder", {})
    parser = ElementTree.XMLParser(target=builder)
    try:
        for start in range(len(text) - len(text.lstrip()), len(text), _PIECE_CHARACTERS):
            parser.feed(text[start : start + _PIECE_CHARACTERS])
            if len(holder):
                yield holder[0], False
        parser.close()
    except ElementTree.ParseError as error:
        raise Unreadable(f"the XML is broken or cut off ({error})") from None
    yield holder[0], True


def parse_xml(text: str) -> Element:
    *_, (root, _) = growing_xml(text)
    return without_namespaces(root)


def without_namespaces(root: Element) -> Element:
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root


def unpack_score(data: bytes) -> bytes:
    """The score that a compressed MusicXML or MuseScore file names as its main one."""

    def read(name: str) -> bytes:
        check_limit(archive.getinfo(name).file_size, MAX_BYTES, "bytes when unpacked")
        with archive.open(name) as member:
            return member.read(archive.getinfo(name).file_size + 1)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            listed = (
                parse_xml(to_text(read("META-INF/container.xml"))).iter("rootfile")
                if "META-INF/container.xml" in names
                else ()
            )
            scores = [name for entry in listed if (name := entry.get("full-path", "")) in names]
            scores += [name for name in names if re.fullmatch(r"(?!META-INF|__MACOSX).*\.(music)?xml", name, re.I)]
            if any(name.lower().endswith((".mscx", ".mss")) for name in names):
                # MuseScore lists its styles, pictures and the players' parts too.
                scores = [name for name in scores + names if re.fullmatch(_MUSESCORE_MAIN, name, re.I)]
            if not scores:
                raise Unreadable("the archive holds no MusicXML or MuseScore score")
            return read(scores[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise Unreadable(f"the archive is damaged ({error})") from None
