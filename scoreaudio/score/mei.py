"""MEI in common notation."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.markup import dotted, faults_in_bar, first_number, number
from scoreaudio.score.mei_expansions import apply_expansions
from scoreaudio.score.mei_layers import XML_ID, Event, LayerReader, chosen_children, note_value
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import JUMPS, Mark, Sign, ending_passes, sign_in_words
from scoreaudio.score.spelling import Accidentals, midi_pitch
from scoreaudio.score.timing import Metre

_ALTERS = {"n": 0, "s": 1, "f": -1, "ss": 2, "x": 2, "ff": -2, "ns": 1, "nf": -1, "xs": 3, "sx": 3, "ts": 3, "tf": -3}
_BAR_LINES = {
    "rptstart": [Mark.REPEAT_START],
    "rptend": [Mark.REPEAT_END],
    "rptboth": [Mark.REPEAT_END, Mark.REPEAT_START],
    "end": [Mark.FINAL_BAR_LINE],
}
_REPEAT_MARKS = {
    "segno": Mark.SEGNO,
    "coda": Mark.CODA,
    "fine": Mark.FINE,
    "daCapo": Mark.DA_CAPO,
    "dalSegno": Mark.DAL_SEGNO,
}
_SYMBOL_METRES = {"common": Metre.of(4, 4), "cut": Metre.of(2, 2)}

_bar_of = attrgetter("bar")
_Place = tuple[int, float]


@dataclass
class _Staff:
    part: int
    accidentals: Accidentals
    shared: bool = False  # one of a keyboard's or harp's staves
    semitones: int = 0
    unpitched: bool = False


def read_mei(root: Element) -> Notation:
    reader = _Reader(root)
    for child in root:
        for score in child.iter("score") if child.tag != "meiHead" else ():
            reader.read_division(score)
    return reader.finish()


class _Reader:
    def __init__(self, root: Element) -> None:
        self.notation = Notation()
        self.by_id = {element.get(XML_ID, ""): element for element in root.iter() if XML_ID in element.attrib}
        self.layers = LayerReader(root, self.by_id)
        self.staves: dict[str, _Staff] = {}
        self.voices: dict[tuple[str, str], int] = {}
        self.metre = Metre.of(4, 4)
        self.fifths = 0
        self.opens_unnumbered = False  # a pickup often has no number
        self.tempo: float | None = None  # set between bars, for the next one
        self.waiting_signs: list[Sign] = []  # likewise
        self.places: dict[Element, _Place] = {}
        self.notes_of: dict[Element, list[Note]] = defaultdict(list)  # by <note> and by <chord>
        self.notes_by_voice: dict[tuple[int, int], list[Note]] = defaultdict(list)  # by bar and voice
        self.unshifted: dict[str, list[Note]] = defaultdict(list)  # by staff, notes that an 8va sign would move
        self.spelt: dict[Note, tuple[str, int, bool]] = {}  # letter, octave, and whether the accidental was given
        self.spans: list[tuple[int, Metre, Element]] = []  # ties and octave signs, which may point ahead
        self.bars_of: dict[Element, range] = {}  # by section and ending
        self.expansions: dict[Element, Element] = {}  # by the section that they unfold

    def read_division(self, division: Element, depth: int = 0) -> None:
        """A score, section or ending."""
        if depth > 100:
            raise Unreadable("its sections are nested too deeply")
        first_bar = len(self.notation.bars)
        for expansion in (division.findall("expansion") + division.findall("choice/*/expansion"))[:1]:
            self.expansions[division] = expansion  # by custom the first is the one with repeats
        for child in chosen_children(division):
            if child.tag == "measure":
                bar = self.notation.add_bar(child.get("n", "" if child.get("metcon") == "false" else None))
                if len(self.notation.bars) == 2 and self.opens_unnumbered:
                    self.notation.bars[0].measure = max(bar.measure - 1, 0)
                self.opens_unnumbered = "n" not in child.attrib
                with faults_in_bar(bar.measure):
                    self._measure(child)
            elif child.tag in ("scoreDef", "staffDef"):
                with faults_in_bar(self.notation.bars[-1].measure + 1 if self.notation.bars else 1):
                    self._definition(child)
            elif child.tag == "ending":
                passes = ending_passes(child.get("n", "")) or ending_passes(child.get("label", ""))
                self.waiting_signs.append(Sign(Mark.ENDING_START, passes=passes))
                self.read_division(child, depth + 1)
                self._sign(BAR_END, Sign(Mark.ENDING_STOP))
            elif child.tag == "section":
                self.read_division(child, depth + 1)
        self.bars_of[division] = range(first_bar, len(self.notation.bars))

    def finish(self) -> Notation:
        # Converters write expansions that go wrong at a D.C. or D.S., so there the printed signs count.
        if self.expansions and not any(sign.mark in JUMPS for _, _, sign in self.notation.signs):
            apply_expansions(self.notation, self.expansions, self.bars_of, self.by_id)
        for bar, metre, span in sorted(self.spans, key=lambda entry: entry[2].tag):
            with faults_in_bar(self.notation.bars[bar].measure):
                if span.tag == "octave":
                    self._octave(bar, metre, span)
                else:
                    self._tie(span)
        self._carry_accidentals_over_ties()
        return self.notation

    def _staff(self, name: str) -> _Staff:
        if name not in self.staves:
            self.staves[name] = _Staff(len(self.notation.instruments), Accidentals(self.fifths))
            self.notation.instruments.append("")
        return self.staves[name]

    def _definition(self, definition: Element) -> None:
        """A <scoreDef> speaks for all staves, and the <staffDef>s in it for one."""
        is_staff = definition.tag == "staffDef"
        staves = [self._staff(definition.get("n", "1"))] if is_staff else list(self.staves.values())
        count, unit = (_setting(definition, "meterSig", "meter", name) for name in ("count", "unit"))
        symbol = _setting(definition, "meterSig", "meter", "sym")
        self.metre = Metre.parse(count, unit) or _SYMBOL_METRES.get(symbol or "", self.metre)
        self.tempo = _tempo(definition) or self.tempo
        if key := _setting(definition, "keySig", "key", "sig") or definition.get("keysig"):
            self.fifths = self.fifths if is_staff else _fifths(key)
            for staff in staves:
                staff.accidentals.set_key(_fifths(key))
        if is_staff:
            (staff,) = staves
            if semitones := definition.get("trans.semi"):
                staff.semitones = round(number(semitones, "trans.semi", signed=True))
            if _setting(definition, "clef", "clef", "dis.place") == "below" and staff.semitones == -12:
                staff.semitones = 0  # the octave clef's own octave, given a second time
            if shape := _setting(definition, "clef", "clef", "shape"):
                staff.unpitched = shape == "perc"
            self.notation.instruments[staff.part] = self.notation.instruments[staff.part] or _label(definition)
            return
        for staff_definition in definition.iter("staffDef"):
            self._definition(staff_definition)
        for group in definition.iter("staffGrp"):
            members = [self._staff(member.get("n", "1")) for member in group.iterfind("staffDef")]
            names = {self.notation.instruments[member.part] for member in members[1:]}
            braced = group.get("symbol") == "brace" or group.find("grpSym[@symbol='brace']") is not None
            if names == {""} and (braced or _label(group) or len(members) == 2):
                part = members[0].part
                self.notation.instruments[part] = _label(group) or self.notation.instruments[part]
                for member in members:
                    member.part, member.shared = part, braced or bool(_label(group))

    def _measure(self, measure: Element) -> None:
        bar = len(self.notation.bars) - 1
        self.notation.signs += [(bar, 0, sign) for sign in self.waiting_signs]
        self.waiting_signs.clear()
        if self.tempo:
            self.notation.tempos[bar, 0], self.tempo = self.tempo, None
        self._bar_line(0, measure.get("left"))

        children = chosen_children(measure)
        trills = [child for child in children if child.tag == "trill"]
        resting_bars = 1
        for position, staff in enumerate((child for child in children if child.tag == "staff"), 1):
            name = staff.get("n", str(position))
            events: list[tuple[Event, int]] = []
            for index, layer in enumerate((child for child in chosen_children(staff) if child.tag == "layer"), 1):
                voice = self.voices.setdefault((name, layer.get("n", str(index))), len(self.voices))
                events += [(event, voice) for event in self.layers.read(layer, self.notation.bars[bar], self.metre)]
            self._staff(name).accidentals.in_bar.clear()
            for event, voice in sorted(events, key=lambda entry: entry[0].onset):
                self.places[event.element] = bar, event.onset
                self._event(event, name, voice, trills)
                if event.element.tag == "multiRest":
                    resting_bars = int(number(event.element.get("num", "1"), "the length of a rest"))
        self.notation.bars[bar].metre = self.metre
        for child in children:
            self._control(child, bar)
        for _ in range(resting_bars - 1):
            self.notation.add_bar(None)
        self._bar_line(BAR_END, measure.get("right"))

    def _trill(self, trills: list[Element], head: Element, event: Event, staff: str) -> Element | None:
        """A trill points to its note, or to a chord or a beat, where it means the last note listed."""
        for trill in trills:
            target = self._target(trill, "startid")
            beat = _beat_quarters(trill.get("tstamp"), self.metre)
            on_beat = target is None and staff in trill.get("staff", staff).split() and abs(beat - event.onset) < 0.02
            if target is head or ((on_beat or target is event.element) and head is [*event.element.iter("note")][-1]):
                return trill
        return None

    def _event(self, event: Event, staff_name: str, voice: int, trills: list[Element]) -> None:
        element, staff, bar = event.element, self._staff(staff_name), len(self.notation.bars) - 1
        if element.tag in ("note", "chord"):
            heads = list(element.iter("note"))
            for head in heads:
                self.places[head] = bar, event.onset
                trill = self._trill(trills, head, event, staff_name)
                if note := self._note(head, event, staff, voice, trill):
                    note.in_chord = head is not heads[0]
                    self.notes_of[head].append(note)
                    if head is not element:
                        self.notes_of[element].append(note)
                    if not {"oct.ges", "pnum"} & set(head.attrib):
                        self.unshifted[staff_name].append(note)
                    self._add([note])
        elif element.tag in ("mRpt", "mRpt2"):
            back = 1 + (element.tag == "mRpt2")
            self._add([note.moved_to(bar) for note in self.notes_by_voice[bar - back, voice]])
        elif element.tag in ("beatRpt", "halfmRpt"):
            earlier = self.notes_by_voice[bar, voice]
            since = event.onset - event.length - 1e-6
            self._add([note.moved_to(bar, event.length) for note in earlier if note.onset >= since])
        elif element.tag == "barLine":
            self._bar_line(event.onset, element.get("form"))
        elif element.tag == "keySig":
            staff.accidentals.set_key(_fifths(element.get("sig", "0")))
        elif element.tag == "meterSig":
            self.metre = Metre.parse(element.get("count"), element.get("unit")) or self.metre

    def _add(self, notes: list[Note]) -> None:
        self.notation.add_notes(notes)
        for note in notes:
            self.notes_by_voice[note.bar, note.voice].append(note)

    def _note(self, head: Element, event: Event, staff: _Staff, voice: int, trill: Element | None) -> Note | None:
        settings = {**event.element.attrib, **head.attrib}
        letter = (head.get("pname.ges") or head.get("pname", "")).upper()
        # A keyboard has nobody to take cues from: its small notes are played.
        cue = (settings.get("cue") == "true" or event.in_cue) and not staff.shared
        if staff.unpitched or cue or "sameas" in head.attrib or not (letter or "pnum" in settings):
            return None
        note = Note(len(self.notation.bars) - 1, event.onset, event.length, 0, staff.part, voice)
        if letter:
            octave = int(number(head.get("oct") or head.get("oct.ges"), "an octave"))
            written, sounding = (_alter(head, name) for name in ("accid", "accid.ges"))
            if written is not None:
                staff.accidentals.in_bar[letter, octave] = written
            alter = next(x for x in (sounding, written, staff.accidentals.alter(letter, octave)) if x is not None)
            heard_octave = int(number(head.get("oct.ges"), "an octave")) if "oct.ges" in head.attrib else octave
            note.pitch = midi_pitch(letter, heard_octave, alter) + staff.semitones
            self.spelt[note] = letter, octave, (written, sounding) != (None, None)
            if trill is not None:
                upper_alter = _ALTERS.get(trill.get("accidupper", ""))
                note.trill_semitones = staff.accidentals.trill_semitones(letter, octave, alter, upper_alter)
        else:
            note.pitch = int(number(settings["pnum"], "pnum"))
        ties = set(settings.get("tie", ""))
        note.tie_start, note.tie_stop = bool(ties & {"i", "m"}), bool(ties & {"m", "t"})
        note.hidden = settings.get("visible") == "false"
        note.stroke_quarters, note.alternation = event.stroke_quarters, event.alternation
        return note

    def _control(self, element: Element, bar: int) -> None:
        if element.tag in ("tie", "octave"):
            self.spans.append((bar, self.metre, element))
        elif element.tag in ("tempo", "dir", "repeatMark", "reh"):
            _, place = self._start(bar, self.metre, element)
            if tempo := _tempo(element):
                self.notation.tempos[bar, place] = tempo
            symbols = [symbol.get("glyph.name", "") for symbol in element.iter("symbol")]
            printed = sign_in_words(" ".join([*element.itertext(), *symbols]))
            if printed:
                self._sign(place, printed)
            elif mark := _REPEAT_MARKS.get(element.get("func", "")):
                self._sign(place, Sign(mark))

    def _target(self, element: Element, attribute: str) -> Element | None:
        return self.by_id.get(element.get(attribute, "").lstrip("#"))

    def _start(self, bar: int, metre: Metre, element: Element) -> _Place:
        target = self._target(element, "startid")
        return self.places[target] if target in self.places else (bar, _beat_quarters(element.get("tstamp"), metre))

    def _stop(self, bar: int, metre: Metre, element: Element) -> _Place:
        target = self._target(element, "endid")
        if target in self.places:
            return self.places[target]
        bars_later, _, beat = element.get("tstamp2", "").rpartition("m")
        return bar + int(first_number(bars_later) or 0), _beat_quarters(beat, metre) if beat else BAR_END

    def _octave(self, bar: int, metre: Metre, sign: Element) -> None:
        octaves = {"8": 1, "15": 2, "22": 3}.get(sign.get("dis", "8"), 1) * (
            -1 if sign.get("dis.place") == "below" else 1
        )
        (first_bar, first), (last_bar, last) = self._start(bar, metre, sign), self._stop(bar, metre, sign)
        start = self._target(sign, "startid")
        anchors = self.notes_of[start] if start is not None else []
        if start is not None and any("oct.ges" in element.attrib for element in start.iter()):
            return  # this file gives the sounding octaves itself
        for name, notes in self.unshifted.items():
            covered = notes[bisect_left(notes, first_bar, key=_bar_of) : bisect_right(notes, last_bar, key=_bar_of)]
            if name in sign.get("staff", "").split() or len(self.staves) == 1 or any(n in covered for n in anchors):
                for note in covered:
                    if (first_bar, first - 0.01) <= (note.bar, note.onset) <= (last_bar, last + 0.01):
                        note.pitch += 12 * octaves

    def _tie(self, tie: Element) -> None:
        first, second = (self._target(tie, name) for name in ("startid", "endid"))
        for note in self.notes_of[first] if first is not None else ():
            note.tie_start = True
        for note in self.notes_of[second] if second is not None else ():
            note.tie_stop = True

    def _carry_accidentals_over_ties(self) -> None:
        """An accidental is not printed again on a note that is tied over the bar line."""
        tied_pitches: dict[tuple[int, str, int], int] = {}
        for note, (letter, octave, given) in self.spelt.items():
            key = note.part, letter, octave
            if note.tie_stop and not given and abs(tied_pitches.get(key, note.pitch) - note.pitch) <= 2:
                note.pitch = tied_pitches.get(key, note.pitch)
            if note.tie_start:
                tied_pitches[key] = note.pitch

    def _bar_line(self, place: float, form: str | None) -> None:
        for mark in _BAR_LINES.get(form or "", ()):
            self._sign(place, Sign(mark))

    def _sign(self, place: float, sign: Sign) -> None:
        if self.notation.bars:
            self.notation.signs.append((len(self.notation.bars) - 1, place, sign))


def _setting(definition: Element, tag: str, prefix: str, name: str) -> str | None:
    """MEI gives these either as an attribute or as a child."""
    child = definition.find(tag)
    return definition.get(f"{prefix}.{name}") if child is None else child.get(name)


def _label(element: Element) -> str:
    label = element.find("label")
    return element.get("label", "") if label is None else "".join(label.itertext())


def _fifths(signature: str) -> int:
    return int(first_number(signature) or 0) * (-1 if signature.endswith("f") else 1)


def _alter(head: Element, attribute: str) -> int | None:
    return next(
        (_ALTERS.get(element.attrib[attribute]) for element in head.iter() if attribute in element.attrib), None
    )


def _beat_quarters(beat: str | None, metre: Metre) -> float:
    return max((first_number(beat) or 1) - 1, 0) * metre.beat_quarters


def _tempo(element: Element) -> float | None:
    """In quarters a minute."""
    if rate := first_number(element.get("midi.bpm")):
        return rate
    if microseconds := first_number(element.get("midi.mspb")):
        return 60e6 / microseconds
    if rate := first_number(element.get("mm")):
        return rate * dotted(note_value(element.get("mm.unit", "4")), int(first_number(element.get("mm.dots")) or 0))
    return None
