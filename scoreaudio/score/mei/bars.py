"""Reading one <score> or <part> into a notation, bar by bar."""

from xml.etree.ElementTree import Element

from scoreaudio.score.markup import faults_in_bar, first_number
from scoreaudio.score.mei.abbreviations import (
    Repetition,
    check_written_out,
    repeated_notes,
    repetition,
    write_out_long_signs,
)
from scoreaudio.score.mei.directions import BAR_LINES, DIRECTIONS, sign_of, tempo_of
from scoreaudio.score.mei.layers import BEAT_REPEATS, Context, Event, Layer
from scoreaudio.score.mei.pitches import add_trill, read_head
from scoreaudio.score.mei.places import SAME_BEAT_QUARTERS, applies_to
from scoreaudio.score.mei.rhythm import record_fill, time_layers
from scoreaudio.score.mei.spans import ReadBar, Spans
from scoreaudio.score.mei.staves import Staves, alter_of
from scoreaudio.score.mei.tree import Ids, refuse_if_music
from scoreaudio.score.mei.tuplet_spans import TupletSpans
from scoreaudio.score.notation import BAR_END, Notation, bar_length
from scoreaudio.score.signs import Mark, Sign, ending_passes

_FOR_THE_STAFF = ("clef", "keySig")  # also for the notes that its other layers have at that time
_METRES = ("meterSig", "meterSigGrp")


class BarReader:
    """The parts of a movement are read one after the other into the same bars, from `first_bar` on."""

    def __init__(self, part: Element, notation: Notation, ids: Ids, staves: Staves, first_bar: int) -> None:
        write_out_long_signs(part)
        self.part, self.notation, self.ids, self.staves, self.first_bar = part, notation, ids, staves, first_bar
        self.bar = first_bar - 1
        self.measures: list[int] = []  # the printed numbers
        self.previous: Element | None = None  # the <measure> before
        self.first_note = len(notation.notes)
        self.layers_before: list[Layer] = []
        self.tuplet_spans, self.spans = TupletSpans(part, ids), Spans(ids)
        self.controls: list[tuple[int, Element]] = []  # with their bars; they may point ahead
        self.repetitions: list[Repetition] = []
        self.tempo: float | None = None  # set between bars, for the next one
        self.waiting_signs: list[Sign] = []  # likewise

    def read(self) -> None:
        self._division(self.part)
        self._apply(("tie", *DIRECTIONS))
        self.spans.carry_accidentals_over_ties()
        self._apply(("octave",))
        notes = self.notation.notes[self.first_note :]
        self.notation.add_notes(repeated_notes(self.repetitions, notes, self.spans.bars))

    def _division(self, division: Element) -> None:
        """A score, part, section or ending."""
        for child in division:
            if child.tag == "measure":
                self._count_bar(child)
                with faults_in_bar(self.measures[-1]):
                    self._measure(child)
                self.previous = child
            elif child.tag == "section":
                self._division(child)
            elif child.tag == "ending":
                passes = ending_passes(child.get("n", "")) or ending_passes(child.get("label", ""))
                self.waiting_signs.append(Sign(Mark.ENDING_START, passes=passes))
                self._division(child)
                if self.measures:
                    self.notation.signs.append((self.bar, BAR_END, Sign(Mark.ENDING_STOP)))
            else:
                with faults_in_bar(self.measures[-1] + 1 if self.measures else 1):
                    self._between_bars(child)

    def _between_bars(self, element: Element) -> None:
        if element.tag in ("scoreDef", "staffDef"):
            self._define(element)
        elif element.tag == "staff":
            kind = self.staves[element.get("n", "1")].notation_type[:20]
            raise ValueError(f"a <staff> outside a <measure> is not supported ({kind} notation)")
        else:
            refuse_if_music(element)

    def _define(self, definition: Element) -> None:
        self.staves.define(definition)
        for element in (definition, *definition.iter("staffDef")):
            self.tempo = tempo_of(element) or self.tempo

    def _count_bar(self, measure: Element) -> None:
        """Without a number, a short bar continues the one before, and an opening bar leads to the one after."""
        self.bar += 1
        stated = first_number(measure.get("n")) if measure.get("n", "").strip()[:1].isdigit() else None
        counts = "n" not in measure.attrib and measure.get("metcon") != "false"
        self.measures.append(int((self.measures[-1] if self.measures else 0) + counts if stated is None else stated))
        if len(self.measures) == 2 and self.previous is not None and "n" not in self.previous.attrib:
            self.measures[0] = max(self.measures[1] - 1, 0)
            if self.bar == len(self.notation.bars):
                self.notation.bars[-1].measure = self.measures[0]
        if self.bar == len(self.notation.bars):
            self.notation.add_bar(str(self.measures[-1]))

    def _measure(self, measure: Element) -> None:
        layers, controls = self._contents(measure)
        self.notation.signs += [(self.bar, 0, sign) for sign in self.waiting_signs]
        self.waiting_signs.clear()
        if self.tempo:
            self.notation.tempos[self.bar, 0], self.tempo = self.tempo, None
        self._bar_line(0, measure.get("left"))

        self._set_metres(layers, opening=True)
        time_layers(
            layers, controls, self.tuplet_spans, self.staves, len(self.measures) - 1, self._may_be_short(measure)
        )
        bar, metre = self.notation.bars[self.bar], self.staves.metres[0]
        record_fill(bar, layers, is_first_part=bar.metre is None)
        bar.metre = bar.metre or metre
        for layer in layers:
            layer.carry_octaves()
        quarters = bar_length(bar, metre)
        staff_metres = {layer.staff: self.staves.metre_of(layer.staff) for layer in layers}
        self.spans.bars[self.bar] = ReadBar(metre, staff_metres, quarters)

        for staff in self.staves.by_name.values():
            staff.accidentals.in_bar.clear()
        trills = [control for control in controls if control.tag == "trill"]
        events = [(event, layer) for layer in layers for event in layer.events]
        for event, layer in sorted(
            events, key=lambda entry: (entry[0].onset, entry[0].element.tag not in _FOR_THE_STAFF)
        ):
            self.spans.places[event.element] = self.bar, event.onset
            if event.heads:
                self._notes(event, layer, trills)
            else:
                self._sign_in_layer(event, layer)
        self._bar_line(BAR_END, measure.get("right"))
        self.staves.next_bar()
        self._set_metres(layers, opening=False)
        self.controls += [(self.bar, control) for control in controls]
        self.layers_before = layers

    def _contents(self, measure: Element) -> tuple[list[Layer], list[Element]]:
        """The layers, and the control elements from wherever they stand."""
        layers: list[Layer] = []
        controls: list[Element] = []
        position = 0
        for child in measure:
            if child.tag == "staff":
                position += 1
                definition = self.ids.target(child, "def")
                name = child.get("n", str(position) if definition is None else definition.get("n", str(position)))
                self._staff(child, name, layers, controls)
            elif child.tag in ("staffDef", "scoreDef"):
                self._define(child)
            else:
                controls.append(child)
        for control in controls:
            refuse_if_music(control)
            if control.tag == "cpMark":
                check_written_out(control, measure)
        return layers, controls

    def _staff(self, element: Element, name: str, layers: list[Layer], controls: list[Element]) -> None:
        staff, position, own_controls = self.staves[name], 0, []
        for child in element:
            if child.tag == "layer":
                if staff.notation_type.startswith(("mensural", "neume")):
                    raise ValueError(f"a <staff> in {staff.notation_type[:20]} notation is not supported")
                position += 1
                layer_name = child.get("n", str(position))
                voice = self.staves.voice(name, layer_name)
                layer = Layer(name, layer_name, voice, staff.layer_defaults.get(layer_name, staff.defaults))
                layer.collect(child, Context().within(child))
                layers.append(layer)
                for control in layer.controls:
                    control.attrib.setdefault("layer", layer_name)
                own_controls += layer.controls
            elif child.tag == "staffDef":
                child.attrib.setdefault("n", name)
                self._define(child)
            else:
                own_controls.append(child)
        for control in own_controls:
            control.attrib.setdefault("staff", name)
        controls += own_controls

    def _may_be_short(self, measure: Element) -> bool:
        """Upbeats, and the bars that complete them, lie at the edges of sections."""
        lines = (
            measure.get("left"),
            measure.get("right"),
            "first" if self.previous is None else self.previous.get("right"),
        )
        return measure.get("metcon", "false" if set(lines) - {None, "single"} else "true") == "false"

    def _set_metres(self, layers: list[Layer], opening: bool) -> None:
        """A signature before a layer's notes is this bar's, and a later one the next bar's."""
        for layer in layers:
            is_opening = True
            for event in layer.events:
                is_opening &= not event.is_timed
                if event.element.tag in _METRES and is_opening == opening:
                    self.staves.set_metre(event.element, [self.staves[layer.staff]])
                elif opening and not is_opening:
                    break

    def _notes(self, event: Event, layer: Layer, trills: list[Element]) -> None:
        staff = self.staves[layer.staff]
        for element in event.heads:
            shown_on = self.staves.by_name.get(element.get("staff") or event.element.get("staff", ""), staff)
            shown_on = shown_on if shown_on.part == staff.part else staff
            self.spans.places[element] = self.bar, event.onset
            if head := read_head(element, event, layer, self.bar, staff, shown_on):
                head.note.in_chord = element is not event.heads[0]
                self.spans.heads[element] = head
                self.spans.bars[self.bar].heads.append(head)
                self.notation.add_notes([head.note])
                for trill in trills:
                    if self._is_trilled(trill, element, event, layer):
                        add_trill(head, trill, shown_on.accidentals)

    def _is_trilled(self, trill: Element, element: Element, event: Event, layer: Layer) -> bool:
        """A trill points to its note, or to a chord or a beat, where it means the last note listed."""
        target = self.ids.target(trill, "startid")
        if target is not None:
            return target is element or (target is event.element and element is event.heads[-1])
        onset = self.spans.bars[self.bar].onset(trill.get("tstamp"), trill)
        on_beat = abs(onset - event.onset) < SAME_BEAT_QUARTERS and element is event.heads[-1]
        return on_beat and applies_to(trill, "staff", layer.staff) and applies_to(trill, "layer", layer.name)

    def _sign_in_layer(self, event: Event, layer: Layer) -> None:
        element, staff = event.element, self.staves[layer.staff]
        if element.tag in ("mRpt", *BEAT_REPEATS):
            if self.bar == self.first_bar and not event.onset:
                raise ValueError(f"a <{element.tag}> has nothing before it to repeat")
            self.repetitions.append(repetition(event, layer, self.bar, self.layers_before))
        elif element.tag == "barLine":
            self._bar_line(event.onset, element.get("form"))
        elif element.tag == "keySig":
            staff.set_key(element)
            staff.accidentals.in_bar.clear()
        elif element.tag == "clef":
            staff.set_clef(element.get("shape"), element.get("line"))
        elif element.tag == "accid":
            letter, octave = element.get("ploc"), first_number(element.get("oloc"))
            if not letter or octave is None:
                raise ValueError("an <accid> outside a note is not supported without ploc and oloc")
            staff.accidentals.in_bar[letter.upper(), int(octave)] = alter_of(element.get("accid")) or 0

    def _apply(self, tags: tuple[str, ...]) -> None:
        for bar, control in (entry for entry in self.controls if entry[1].tag in tags):
            with faults_in_bar(self.measures[bar - self.first_bar]):
                if control.tag == "tie":
                    self.spans.tie(control, bar)
                elif control.tag == "octave":
                    self.notation.add_notes(self.spans.shift_octave(control, bar))
                else:
                    place = self.spans.start(control, bar) or (bar, 0)
                    if tempo := tempo_of(control):
                        self.notation.tempos[place] = tempo
                    if sign := sign_of(control):
                        self.notation.signs.append((place[0], place[1], sign))

    def _bar_line(self, place: float, form: str | None) -> None:
        self.notation.signs += [(self.bar, place, Sign(mark)) for mark in BAR_LINES.get(form or "", ())]
