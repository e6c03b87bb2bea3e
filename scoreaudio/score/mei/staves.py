"""What <scoreDef> and <staffDef> say of each staff: its instrument, key, metre, transposition and defaults."""

import itertools
import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import first_number, number
from scoreaudio.score.spelling import Accidentals
from scoreaudio.score.timing import Metre

_ALTERS = {"n": 0, "s": 1, "f": -1, "ss": 2, "x": 2, "ff": -2, "ns": 1, "nf": -1, "xs": 3, "sx": 3, "ts": 3, "tf": -3}
_SYMBOL_METRES = {"common": Metre.of(4, 4), "cut": Metre.of(2, 2)}
_CLEF_LINES = {"F": 4, "C": 3}
_DEFAULTS = ("dur.default", "num.default", "numbase.default", "oct.default", "octave.default", "ppq")


@dataclass
class Voice:
    """A layer through all its bars, and what one note hands on to the next."""

    number: int
    value: float | None = None
    octave: str | None = None


@dataclass
class Staff:
    part: int
    accidentals: Accidentals = field(default_factory=lambda: Accidentals(0))
    shared: bool = False  # one of a keyboard's or harp's staves
    semitones: int = 0
    clef: tuple[str, int] = ("G", 2)  # its shape and line
    notation_type: str = "cmn"
    metre: Metre | None = None  # if it has its own
    defaults: dict[str, str] = field(default_factory=dict)
    layer_defaults: dict[str, dict[str, str]] = field(default_factory=dict)
    voices: dict[str, Voice] = field(default_factory=dict)  # by layer

    def set_clef(self, shape: str | None, line: str | None) -> None:
        if shape:
            self.clef = shape, int(first_number(line) or _CLEF_LINES.get(shape, 2))

    def set_key(self, signature: Element) -> None:
        """From a <keySig> or a definition."""
        fifths = next(filter(None, map(signature.get, ("sig", "keysig", "key.sig"))), "").strip()
        mixed = signature.get("sig.mixed") or signature.get("key.sig.mixed", "")
        listed = [(self._letter(sign), sign.get("accid")) for sign in signature.iterfind("keyAccid")]
        if listed := listed or re.findall(r"([a-g])\d(\w+)", mixed):
            self.accidentals.key = {letter.upper(): alter_of(accidental) or 0 for letter, accidental in listed}
        elif fifths == "mixed" and signature.find("keySig") is None:
            raise ValueError(f"the mixed key signature of a <{signature.tag}> lists no accidentals")
        elif fifths:
            self.accidentals.set_key(int(first_number(fifths) or 0) * (-1 if fifths.endswith("f") else 1))

    def _letter(self, sign: Element) -> str:
        """Its `loc` counts steps from the bottom line."""
        if letter := sign.get("pname"):
            return letter
        shape, line = self.clef
        steps = int(number(sign.get("loc"), "the pname or loc of a <keyAccid>", signed=True)) - 2 * (line - 1)
        return "ABCDEFG"[(ord(shape[0]) - ord("A") + steps) % 7]


class Staves:
    """Those of one score or part, by their `n`."""

    def __init__(self, instruments: list[str], label: str = "") -> None:
        self.instruments, self.label = instruments, label
        self.by_name: dict[str, Staff] = {}
        self.unnamed = Staff(-1)  # what the score says, for staves that come later
        self.metres = [Metre.of(4, 4)]  # several if they alternate, with the current one first
        self.voice_numbers = itertools.count()

    def afresh(self, label: str) -> "Staves":
        """For the next score or part, in which only the metre goes on. `label` names staves that have no name."""
        staves = Staves(self.instruments, label)
        staves.metres, staves.voice_numbers = self.metres, self.voice_numbers
        return staves

    def __getitem__(self, name: str) -> Staff:
        if name not in self.by_name:
            like = self.unnamed
            staff = self.by_name[name] = Staff(len(self.instruments), semitones=like.semitones)
            staff.accidentals.key, staff.defaults = like.accidentals.key, like.defaults
            self.instruments.append(self.label)
        return self.by_name[name]

    def voice(self, staff: str, layer: str) -> Voice:
        voices = self[staff].voices
        if layer not in voices:
            voices[layer] = Voice(next(self.voice_numbers))
        return voices[layer]

    def metre_of(self, name: str) -> Metre:
        """A staff may count the same bar in other beats, as 6/8 does against 3/4."""
        own = self[name].metre
        return own if own and own.bar_quarters == self.metres[0].bar_quarters else self.metres[0]

    def set_metre(self, signature: Element, staves: list[Staff]) -> None:
        """From a <meterSig>, a <meterSigGrp> or a definition."""
        if metres := _metres(signature):
            self.metres = metres
            for staff in staves:
                staff.metre = metres[0]

    def next_bar(self) -> None:
        self.metres = self.metres[1:] + self.metres[:1]

    def define(self, definition: Element) -> None:
        """A <scoreDef> speaks for all staves, and the <staffDef>s in it for one."""
        is_staff = definition.tag == "staffDef"
        staves = [self[definition.get("n", "1")]] if is_staff else [self.unnamed, *self.by_name.values()]
        self.set_metre(definition, staves)
        for staff in staves:
            _define_staff(staff, definition)
        if is_staff:
            self._name(staves[0], label_of(definition))
            return
        for position, staff_definition in enumerate(definition.iter("staffDef"), 1):
            staff_definition.attrib.setdefault("n", str(position))
            self.define(staff_definition)
        for group in definition.iter("staffGrp"):
            self._join(group)

    def _name(self, staff: Staff, label: str) -> None:
        if label and self.instruments[staff.part] == self.label:
            self.instruments[staff.part] = label

    def _join(self, group: Element) -> None:
        """Staves with no names of their own are one instrument's."""
        members = [self[member.attrib["n"]] for member in group.iterfind("staffDef")]
        names = {self.instruments[member.part] for member in members[1:]}
        braced = group.get("symbol") == "brace" or group.find("grpSym[@symbol='brace']") is not None
        if names == {self.label} and (braced or label_of(group) or len(members) == 2):
            part = members[0].part
            self.instruments[part] = label_of(group) or self.instruments[part]
            for member in members:
                member.part, member.shared = part, braced or bool(label_of(group))


def label_of(element: Element) -> str:
    label = element.find("label")
    return element.get("label", "") if label is None else "".join(label.itertext())


def alter_of(accidental: str | None) -> int | None:
    """In semitones."""
    if accidental and accidental not in _ALTERS:
        raise ValueError(f"the accidental {accidental[:20]!r} of an <accid> is not supported")
    return _ALTERS.get(accidental or "")


def _define_staff(staff: Staff, definition: Element) -> None:
    staff.set_clef(_clef(definition, "shape"), _clef(definition, "line"))
    for signature in (definition, *definition.iterfind("keySig")):
        staff.set_key(signature)
    if semitones := definition.get("trans.semi"):
        staff.semitones = round(number(semitones, "trans.semi", signed=True))
    elif first_number(definition.get("trans.diat")):
        raise ValueError(f"a <{definition.tag}> has trans.diat but no trans.semi")
    if _clef(definition, "dis.place") == "below" and staff.semitones == -12:
        staff.semitones = 0  # the octave clef's own octave, given a second time
    staff.notation_type = definition.get("notationtype", staff.notation_type)
    defaults = _defaults(definition)
    staff.defaults = staff.defaults | defaults
    for name, own in staff.layer_defaults.items():
        staff.layer_defaults[name] = own | defaults
    for position, layer in enumerate(definition.iterfind("layerDef"), 1):
        name = layer.get("n", str(position))
        staff.layer_defaults[name] = staff.layer_defaults.get(name, staff.defaults) | _defaults(layer)


def _defaults(definition: Element) -> dict[str, str]:
    return {name.replace("octave", "oct"): value for name in _DEFAULTS if (value := definition.get(name))}


def _clef(definition: Element, name: str) -> str | None:
    clef = definition.find("clef")
    return definition.get(f"clef.{name}") if clef is None else clef.get(name)


def _metres(signature: Element) -> list[Metre]:
    inner = [metre for child in signature if child.tag in ("meterSig", "meterSigGrp") for metre in _metres(child)]
    if not inner:
        prefix = "" if signature.tag == "meterSig" else "meter."
        count, unit, symbol = (signature.get(prefix + name, "") for name in ("count", "unit", "sym"))
        metre = Metre.parse(count, unit) or _SYMBOL_METRES.get(symbol)
        return [metre] if metre else []
    if signature.get("func") == "mixed":
        return [Metre(sum(metre.bar_quarters for metre in inner), min(metre.beat_quarters for metre in inner))]
    return inner[:1] if signature.get("func") == "interchanging" else inner
