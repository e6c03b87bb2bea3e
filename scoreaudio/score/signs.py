"""The signs that steer a performer through a score, and the words that stand for them."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Mark(Enum):
    REPEAT_START = auto()
    REPEAT_END = auto()
    ENDING_START = auto()
    ENDING_STOP = auto()
    FINAL_BAR_LINE = auto()
    SECTION = auto()  # the start of a stretch that an expansion list names
    SEGNO = auto()
    CODA = auto()
    TRIO = auto()
    TO_CODA = auto()
    FINE = auto()
    DA_CAPO = auto()
    DAL_SEGNO = auto()


class Sign(NamedTuple):
    mark: Mark
    name: str = ""  # tells sections, segnos and codas apart
    passes: tuple[int, ...] = ()  # that take an ending; for a repeat's end, their number
    until: Mark | None = None  # FINE or CODA, if a D.C. or D.S. says so
    # For formats in which a D.C. or D.S. names its Fine or "to coda", and its coda. With "" it takes an unnamed one.
    exit_name: str | None = None
    coda_name: str = ""
    with_repeats: bool = False  # the score asks for all repeats after this D.C. or D.S., or for this repeat after any


PlacedSign = tuple[int, float, Sign]  # after the index of its bar, and quarters into that
JUMPS = (Mark.DA_CAPO, Mark.DAL_SEGNO)

# Unicode, SMuFL, and the letters under which the music fonts of Finale and Sibelius keep these signs.
_SEGNO = "\U0001d10b\ue047"
_CODA = "\U0001d10c\ue048\ue049øþﬁ"
_PAIRED_DANCES = "m[ei]nuet+o?|gavott[ea]|bourr[eé]e|passepied|rigaudon"  # the second of the two serves as a trio
_WORDS = {
    Mark.DA_CAPO: r"(?<!senza )(\bd\. ?c\b|\bdc al\b|^dc$|\bda ?capo\b|[\U0001d10a\ue046])",
    Mark.DAL_SEGNO: rf"\bd\. ?s\b|\bds al\b|^ds$|\bdal ?(segno\b|[{_SEGNO}])|[\U0001d109\ue045]",
    Mark.TO_CODA: rf"^\W*(to|al|alla|zur|à la) (the )?(coda\b|[{_CODA}])",
    Mark.FINE: r"^\W*(il )?(fine|fin)\W*$",
    Mark.SEGNO: rf"^([{_SEGNO}%$]|segno)$",
    Mark.CODA: rf"^([{_CODA}]|[\W{_CODA}]*coda[\W{_CODA}]*)$",
    Mark.TRIO: rf"^\W*((trio|alternativo)( ?[i12]+)?|({_PAIRED_DANCES}) (ii|2))\W*$",
}


def sign_in_words(text: str) -> Sign | None:
    """The instruction in a direction such as "Menuetto D.C. al Fine", if there is one."""
    text = " ".join(text.lower().split())
    mark = next((mark for mark, pattern in _WORDS.items() if re.search(pattern, text)), None)
    if mark in JUMPS:
        until = Mark.FINE if re.search(r"\bfine?\b", text) else None
        return Sign(mark, until=until or (Mark.CODA if re.search(f"coda|[{_CODA}]", text) else None))
    return Sign(mark) if mark else None


def ending_passes(text: str) -> tuple[int, ...]:
    """The passes in a label such as "1, 2" or "1.-3."."""
    spans = re.findall(r"(\d{1,3})\.?(?:\s*[-\u2013]\s*(\d{1,3}))?", text)
    return tuple(number for first, last in spans for number in range(int(first), int(last or first) + 1))
