"""What ABC's fields say: metre, unit length, key, transposition, tempo and the order of parts."""

import re
from dataclasses import dataclass, field

from scoreaudio.score.limits import MAX_REPEATS, check_limit
from scoreaudio.score.spelling import Accidentals
from scoreaudio.score.timing import Metre

ALTERS = {"__": -2, "_": -1, "=": 0, "^": 1, "^^": 2}

_MODE_FIFTHS = {"maj": 0, "ion": 0, "mix": -1, "dor": -2, "min": -3, "m": -3, "aeo": -3, "phr": -4, "loc": -5, "lyd": 1}
_KEY = re.compile(r"([A-G])([#b]?)\s*((?i:maj|ion|mix|dor|min|aeo|phr|loc|lyd)[a-zA-Z]*|m\b)?(?![a-zA-Z])")
_PROPERTY = re.compile(r'(?:\b([a-z]+)\s*=\s*)?("[^"]*"|\S+)')
_CLEF = re.compile(r"(?:(treble|alto|tenor|bass|baritone|mezzo|soprano|perc|none|[CFGP])\d?)?(?:([-+])(8|15)(?:va)?)?")


@dataclass
class Settings:
    """Those of a file or a tune, of which each voice takes a copy."""

    signature: tuple[int, int] | None = None  # None for free metre
    unit_quarters: float | None = None
    key: dict[str, int] = field(default_factory=dict)  # alterations by letter
    shifts: dict[str, int] = field(default_factory=dict)  # semitones from written to sounding, by their cause
    accidentals_reach: str = "pitch"  # the letter in every octave; or "octave", or "not"
    symbols: dict[str, str] = field(default_factory=lambda: {"T": "trill", "S": "segno", "O": "coda"})
    name: str = ""
    drums: bool = False

    @property
    def metre(self) -> Metre | None:
        return Metre.of(*self.signature) if self.signature else None

    @property
    def unit(self) -> float:
        """In quarters."""
        return self.unit_quarters or (0.25 if self.metre and self.metre.bar_quarters < 3 else 0.5)

    def apply(self, name: str, text: str) -> None:
        if name == "M":
            self.signature = _signature(text)
        elif name == "L":
            if not (quarters := _quarters(text if "/" in text else f"{text}/1")):
                raise ValueError(f"the unit length {text[:20]!r} is not a fraction")
            self.unit_quarters = quarters
        elif name == "K":
            self._key(text)
        elif name == "V":
            self._properties(text)
        elif name == "U" and (found := re.match(r"(\S)\s*=\s*[!+\"]?([^!+\"]*)", text)):
            self.symbols[found[1]] = found[2]
        elif name == "I":
            self._instruction(*text.replace("=", " ").split())
        elif name == "m":
            raise ValueError("macros (m:) are not supported")

    def _key(self, text: str) -> None:
        if found := _KEY.match(text):
            fifths = "FCGDAEB".index(found[1]) - 1 + {"#": 7, "b": -7, "": 0}[found[2]]
            fifths += _MODE_FIFTHS[(found[3] or "maj")[:3].lower()]
            if abs(fifths) > 7:
                raise ValueError(f"the key {text[:20]!r} is not supported")
            self.key = Accidentals(fifths).key
        elif found := re.match(r"(H[Pp]|none|$)", text):
            self.key = Accidentals(2 if text.startswith("H") else 0).key  # the pipes have F and C sharp
        elif not (re.match(r"\w+\s*=|[=^_]|exp\b", text) or _CLEF.fullmatch(text.split()[0])):
            raise ValueError(f"the key {text[:20]!r} is not known")
        rest = text[found.end() :] if found else text
        for word in rest.split():
            if word == "exp":
                self.key = {}
            elif re.fullmatch(r"([=^_]+[a-gA-G])+", word):
                for sign, letter in re.findall(r"(\^\^|__|[=^_])([a-gA-G])", word):
                    self.key[letter.upper()] = ALTERS[sign]
        self._properties(rest)

    def _properties(self, text: str) -> None:
        for name, value in _PROPERTY.findall(text):
            if name in ("name", "nm"):
                self.name = value.strip('"').replace("\\n", " ")
            elif name in ("transpose", "t", "octave"):
                self.shifts[name[0]] = _semitones(value) * (12 if name == "octave" else 1)
            elif name in ("sound", "shift", "instrument"):
                raise ValueError(f"transposition by {name}= is not supported")
            elif name in ("clef", "") and (clef := _CLEF.fullmatch(value)):
                self.drums = clef[1] in ("perc", "P")
                self.shifts["clef"] = int(f"{clef[2]}1") * (12 if clef[3] == "8" else 24) if clef[2] else 0

    def _instruction(self, name: str = "", first: str = "", second: str = "", *_: str) -> None:
        if name == "propagate-accidentals":
            self.accidentals_reach = first
        elif name == "MIDI" and first in ("transpose", "rtranspose"):
            self.shifts["MIDI"] = _semitones(second) + self.shifts.get("MIDI", 0) * (first == "rtranspose")
        elif name == "MIDI" and first == "nobarlines":
            self.accidentals_reach = "not"
        elif name == "MIDI" and first == "channel":
            self.drums = second == "10"
        elif name in ("abc-include", "transpose"):
            raise ValueError(f"the instruction {name} is not supported")


def _semitones(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,2}", text):
        raise ValueError(f"the transposition {text[:20]!r} is not a number")
    return int(text)


def _signature(text: str) -> tuple[int, int] | None:
    if found := re.match(r"\(?(\d{1,3}(?:\s*\+\s*\d{1,3})*)\)?\s*/\s*([1-9]\d{0,2})", text):
        count = sum(map(int, found[1].split("+")))
        return (count, int(found[2])) if count else None
    return (2, 2) if text.startswith("C|") else (4, 4) if text.startswith("C") else None


def _quarters(text: str) -> float:
    return sum(4 * int(top) / int(bottom) for top, bottom in re.findall(r"(\d{1,4})\s*/\s*([1-9]\d{0,3})", text))


def quarters_per_minute(text: str, unit_quarters: float) -> float | None:
    """From "3/8=60". The older forms "120" and "C3=40" count unit lengths."""
    found = re.match(r"\s*(?:([^=]*)=)?\s*(\d{1,4}(?:\.\d+)?)(?![\d/])", re.sub(r'"[^"]*"', "", text))
    if not found:
        return None
    units = re.fullmatch(r"[CL](\d{1,2})\s*", found[1] or "")
    return float(found[2]) * (_quarters(found[1] or "") or unit_quarters * int(units[1] if units else 1))


def order_of_parts(text: str) -> str:
    """From "A(BC)2" to "ABCBC". Empty if the field is only a remark."""
    order = re.sub(r"[\s.]", "", text)
    while found := re.search(r"([A-Z])(\d{1,3})|\(([A-Z]*)\)(\d{0,3})", order):
        order = order[: found.start()] + (found[1] or found[3]) * int(found[2] or found[4] or 1) + order[found.end() :]
        check_limit(len(order), MAX_REPEATS, "repeats")
    return order if re.fullmatch("[A-Z]*", order) else ""
