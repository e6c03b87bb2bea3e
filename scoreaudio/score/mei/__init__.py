"""MEI in common notation, versions 3 to 5.

`tree` first resolves copies and variant readings, so that the rest reads plain elements. `bars` then walks each score
or part: `layers` lists a bar's events, `rhythm` times them, `pitches` makes notes, and `spans` ties and shifts those.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.mei.bars import BarReader
from scoreaudio.score.mei.expansions import apply_expansions
from scoreaudio.score.mei.staves import Staves, label_of
from scoreaudio.score.mei.tree import ABOUT_THE_MUSIC, Ids, normalise, refuse_if_music
from scoreaudio.score.notation import Notation
from scoreaudio.score.signs import JUMPS, Mark

_FOLDERS = ("mei", "music", "group", "body", "mdiv")


def read_mei(root: Element) -> Notation:
    notation = Notation()
    staves = Staves(notation.instruments)
    try:
        ids = normalise(root)
        for parts in _movements(root):
            staves = _read_movement(parts, notation, ids, staves)
    except RecursionError:
        raise Unreadable("its elements are nested too deeply") from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    return notation


def _movements(folder: Element) -> Iterator[list[Element]]:
    """Each movement's <score>, or its <part>s if that has no notes: with both, the music is there twice."""
    if folder.find("score//note") is not None or folder.find("parts/part") is None:
        yield from ([score] for score in folder.iterfind("score"))
    else:
        yield folder.findall("parts/part")
    for child in folder:
        if child.tag in _FOLDERS:
            yield from _movements(child)
        elif child.tag not in ("score", "parts", *ABOUT_THE_MUSIC) and child.find(".//layer") is not None:
            raise ValueError(f"music in <{child.tag}> is not supported")
        elif child.tag in ("include", "gap"):
            refuse_if_music(child)


def _read_movement(parts: list[Element], notation: Notation, ids: Ids, staves: Staves) -> Staves:
    """Returns the staves as they are at the end, which serve a next movement that defines none."""
    first_bar, first_sign = len(notation.bars), len(notation.signs)
    readers = []
    for part in parts:
        if part.tag == "part" or part.find(".//staffDef") is not None:
            staves = staves.afresh(label_of(part) if part.tag == "part" else "")
        readers.append(BarReader(part, notation, ids, staves, first_bar))
        readers[-1].read()
    if len(notation.bars) == first_bar:
        return staves
    notation.movement_starts.add(first_bar)
    marks = {sign.mark for _, _, sign in notation.signs[first_sign:]}
    _check_in_step([reader.measures for reader in readers], repeated=bool(marks & {Mark.REPEAT_END, *JUMPS}))
    # Converters write expansions that go wrong at a D.C. or D.S., so there the printed signs count.
    if marks.isdisjoint(JUMPS):
        for part in parts:
            if apply_expansions(part, notation, ids, first_bar):
                break
    return staves


def _check_in_step(parts: list[list[int]], repeated: bool) -> None:
    """A part may stop early. But if it starts late, or another writes a repeat out, their bars do not match."""
    longest = max(parts, key=len)
    for measures in parts:
        if 0 < len(measures) < len(longest) and (repeated or measures != longest[: len(measures)]):
            raise ValueError(f"bar {measures[-1]}: a <part> ends after {len(measures)} bars of {len(longest)}")
