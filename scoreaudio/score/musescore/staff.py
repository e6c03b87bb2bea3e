"""The notes of one staff."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from scoreaudio.score.limits import MAX_NOTES, check_limit
from scoreaudio.score.markup import faults_in_bar, number, unsupported
from scoreaudio.score.musescore.timeline import BAR_REPEATS, VOICES, Event, Line, Place
from scoreaudio.score.musescore.trills import Spelling, trill_semitones, trill_sign
from scoreaudio.score.musescore.values import integer, is_off, is_on, note_value_quarters, plain_text
from scoreaudio.score.notation import Notation
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.printed_notes import Harmonic, Note, is_ossia

_OTTAVA_SEMITONES = {"8va": 12, "8vb": -12, "15ma": 24, "15mb": -24, "22ma": 36, "22mb": -36}
_OTTAVA_SEMITONES |= {str(code): shift for code, shift in enumerate(_OTTAVA_SEMITONES.values())}
_TREMOLOS = ("Tremolo", "TremoloSingleChord", "TremoloTwoChord")
_SLASHES = {"8": 1, "16": 2, "32": 3, "64": 4}
_DIAMONDS = ("diamond", "diamond-old", "2")  # version 2 numbers its note heads


def define_staves(score: Element, notation: Notation) -> list["Staff"]:
    """From top to bottom. Linked staves show the same notes, so only one sounds: if possible not the tablature."""
    staves: list[Staff] = []
    originals: dict[str | None, int] = {}  # by the names that links use
    linked = defaultdict(list)
    for part in score.iterfind("Part"):
        names = (part.find(path) for path in ("Instrument/longName", "trackName", "Instrument/trackName"))
        notation.instruments.append(next(filter(None, map(plain_text, names)), ""))
        for definition in part.iterfind("Staff"):
            original = originals.get(definition.findtext("linkedTo", ""), len(staves))
            originals[str(len(staves) + 1)] = originals[definition.findtext("eid")] = original
            staves.append(Staff(notation, len(staves), part, definition, is_on(score, "Style/concertPitch")))
            linked[original].append(staves[-1])
    for group in linked.values():
        for copy in sorted(group, key=lambda staff: staff.is_tablature)[1:]:
            copy.is_silent = True
    return staves


@dataclass(slots=True)
class _Head:
    """A note with what its place under an ottava or trill line, and at the end of a tie, may yet need."""

    place: Place  # for a grace note, that of its main note
    note: Note
    muted: bool
    stored_pitch: int
    tpc: int  # as it is printed
    fifths: int  # likewise
    trill: Element | None  # the sign on its chord


class Staff:
    def __init__(self, notation: Notation, index: int, part: Element, definition: Element, at_concert: bool) -> None:
        self.notation, self.index, self.part = notation, index, len(notation.instruments) - 1
        self.is_silent = is_ossia(notation.instruments[self.part])
        self.is_tablature = definition.find("StaffType[@group='tablature']") is not None
        self.is_unpitched = _is_percussion(definition) or is_on(part, "Instrument/useDrumset")
        self.is_hidden = is_off(part, "show") or is_off(definition, "isStaffVisible")
        is_muted = is_on(part, "Instrument/Channel/mute")
        self.off_in_mixer = [is_muted or is_off(definition, f"playbackVoice{voice + 1}") for voice in range(VOICES)]
        self.fifths, self.shown_at_concert, self.key_is_concert = 0, at_concert, at_concert
        self.heads: list[_Head] = []
        self.repeated_bars: dict[int, int] = {}  # from a bar with a repeat sign to the one it stands for
        self.alternating: dict[int, float] = {}  # by voice: the stroke of a tremolo that awaits its second chord

    def read_bar(self, bar: int, measure: Element, events: list[Event]) -> None:
        if self.is_silent:
            return
        if (change := measure.find("StaffTypeChange")) is not None:
            self.is_unpitched = _is_percussion(change)
        hidden = self.is_hidden or is_off(measure, "visible")
        for event in sorted(events, key=lambda event: event.onset):
            element = event.element
            if element.tag == "Chord":
                if not self.is_unpitched:
                    self._chord(bar, event, hidden)
            elif element.tag == "KeySig":
                stated = element.find("concertKey") is not None
                self.fifths = integer(element, "concertKey" if stated else "accidental", 0)
                self.key_is_concert = stated or self.shown_at_concert
            elif element.tag == "InstrumentChange":
                self.is_unpitched = is_on(element, "Instrument/useDrumset")
            elif element.tag in BAR_REPEATS:
                count = min(max(integer(element, "subtype", 1), 1), 4)
                first = bar + 1 - max(integer(measure, "measureRepeatCount", 1), 1)
                if first < count:
                    raise ValueError(f"<{element.tag}> has no bar to repeat")
                self.repeated_bars |= {later: later - count for later in range(first, first + count)}
            elif element.tag == "TremoloBar":
                raise unsupported("<TremoloBar>")
            elif _puts_on_capo(element):
                raise unsupported("<Capo>")
        check_limit(len(self.heads), MAX_NOTES, "notes")

    def add_notes(self, lines: list[Line]) -> None:
        """Once all bars are read, since a line may be stored after notes that it covers."""
        self._apply_trills([line for line in lines if line.element.tag == "Trill"])
        self._keep_tie_carriers()
        ottavas = [line for line in lines if line.element.tag == "Ottava" and not is_off(line.element, "play")]
        notes_of_bar = defaultdict(list)
        tied: dict[int, _Head] = {}
        for head in self.heads:
            note = head.note
            # A tie holds what was struck, even where it leads out of an ottava or into a muted note.
            before = tied.pop(head.stored_pitch, None) if note.tie_stop else None
            if before and not before.muted:
                note.pitch, head.muted = before.note.pitch, False
            elif ottavas and (ottava := _line_over(head, ottavas)) is not None:
                with self._faults(note.bar):
                    note.pitch += _ottava_semitones(ottava)
            if note.tie_start:
                tied[head.stored_pitch] = head
            if not head.muted:
                notes_of_bar[note.bar].append(note)
        for bar in sorted({*notes_of_bar, *self.repeated_bars}):
            if bar in self.repeated_bars and bar < len(self.notation.bars):
                notes_of_bar[bar] += [note.moved_to(bar) for note in notes_of_bar[self.repeated_bars[bar]]]
            self.notation.add_notes(notes_of_bar[bar])

    def _chord(self, bar: int, event: Event, hidden: bool) -> None:
        chord, voice, onset, length, _, lag = event
        if onset < 0:
            raise ValueError("a <Chord> lies before the bar")
        stroke, alternation = self._tremolo(event) if length else (0, 0)
        trill = trill_sign(chord)
        heads: list[_Head] = []
        for element in chord.iterfind("Note"):
            pitch = integer(element, "pitch")
            note = Note(bar, round(onset + lag, 7), length, pitch, self.part, self.index * VOICES + voice)
            note.stroke_quarters, note.alternation, note.hidden = stroke, alternation, hidden
            tpc = integer(element, "tpc", 14)
            printed_tpc = integer(element, "tpc2", tpc)
            fifths = self.fifths + (printed_tpc - tpc) * self.key_is_concert
            head = _Head((bar, onset), note, False, pitch, printed_tpc, fifths, trill)
            if len(element) > 2 or element.find("tpc") is None:
                _read_details(element, head)
            # Files are often saved with a printed voice switched off for proofreading, so that alone is no silence.
            head.muted |= note.hidden and self.off_in_mixer[voice]
            note.in_chord = any(not other.muted for other in heads)
            heads.append(head)
        self.heads += heads

    def _tremolo(self, event: Event) -> tuple[float, int]:
        """The length of a stroke in quarters, and which of two alternating chords this is."""
        if event.voice in self.alternating:
            return self.alternating.pop(event.voice), 2
        tremolo = next((child for child in event.element if child.tag in _TREMOLOS), None)
        if tremolo is None or (kind := tremolo.findtext("subtype", "")) == "buzzroll":
            return 0, 0
        if kind[:1] not in ("r", "c") or kind[1:] not in _SLASHES:
            raise unsupported(f"a <{tremolo.tag}> of the kind {kind[:20]!r}")
        stroke = event.scale * stroke_quarters(note_value_quarters(event.element), _SLASHES[kind[1:]])
        if kind[0] == "c":
            self.alternating[event.voice] = stroke
        return stroke, int(kind[0] == "c")

    def _keep_tie_carriers(self) -> None:
        """A muted double of a printed note carries its tie into another voice. As a hidden note it is merged later."""
        carriers = {(head.place, head.stored_pitch): head for head in self.heads if head.muted and head.note.tie_start}
        for head in self.heads if carriers else ():
            is_printed = head.note.length and not (head.muted or head.note.hidden)
            if is_printed and (carrier := carriers.get((head.place, head.stored_pitch))):
                carrier.muted, carrier.note.hidden = False, True

    def _apply_trills(self, lines: list[Line]) -> None:
        """A line trills each chord of its voice that it covers."""
        lines_of_voice = [[line for line in lines if line.voice == voice] for voice in range(VOICES)]
        for index, head in enumerate(self.heads):
            if not head.note.length:
                continue
            line = _line_over(head, lines_of_voice[head.note.voice % VOICES]) if lines else None
            if (trill := head.trill if line is None else line) is not None:
                first = bisect_left(self.heads, (head.note.bar, 0.0), key=lambda other: other.place)
                earlier = (Spelling.of(other.stored_pitch, other.tpc) for other in self.heads[first:index][-200:])
                with self._faults(head.note.bar):
                    spelling = Spelling.of(head.stored_pitch, head.tpc)
                    head.note.trill_semitones = trill_semitones(trill, spelling, head.fifths, earlier)
                head.note.shares_trill = True

    def _faults(self, bar: int) -> AbstractContextManager[None]:
        return faults_in_bar(self.notation.bars[bar].measure, self.notation.instruments[self.part])


def _read_details(element: Element, head: _Head) -> None:
    note = head.note
    for child in element:
        tag = child.get("type") if child.tag == "Spanner" else child.tag
        if tag == "Tie":
            note.tie_start |= child.tag == "Tie" or child.find("next") is not None
            note.tie_stop |= child.find("prev") is not None
        elif tag == "endSpanner":
            note.tie_stop = True
        elif tag == "PartialTie":  # across a repeat sign or a jump
            incoming = child.findtext("partialSpannerDirection") == "incoming"
            note.tie_stop |= incoming
            note.tie_start |= not incoming
        elif tag == "play":
            head.muted |= is_off(element, tag)
        elif tag == "dead":  # a damped string has no pitch
            head.muted |= is_on(element, tag)
        elif tag == "visible":
            note.hidden |= is_off(element, tag)
        elif tag == "head" and child.text in _DIAMONDS:
            note.harmonic = Harmonic.TOUCHED
        elif tag == "tuning":
            note.pitch += round(number(child.text, "<tuning>", signed=True) / 100)
        elif tag in ("Bend", "GuitarBend"):
            raise unsupported(f"<{tag}>")


def _line_over(head: _Head, lines: list[Line]) -> Element | None:
    """Of `lines`, which are sorted, the latest to start, if it reaches the note."""
    bar, onset = head.place
    place = bar, onset + 1e-6
    index = bisect_right(lines, place, key=lambda line: line.start) - 1
    return lines[index].element if index >= 0 and place < lines[index].stop else None


def _ottava_semitones(ottava: Element) -> int:
    kind = ottava.findtext("subtype", "8va").strip()
    if kind not in _OTTAVA_SEMITONES:
        raise unsupported(f"an <Ottava> of the kind {kind[:20]!r}")
    return _OTTAVA_SEMITONES[kind]


def _is_percussion(holder: Element) -> bool:
    return holder.find("StaffType[@group='percussion']") is not None


def _puts_on_capo(element: Element) -> bool:
    if element.tag == "Capo":
        return not is_off(element, "active") and integer(element, "fretPosition", 0) != 0
    capo = element.find("capo")  # a property of text in version 3, where the open string is fret 1
    return capo is not None and capo.get("fretId") not in ("0", "1")
