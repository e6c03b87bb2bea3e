"""From a timed <note> to the note that sounds."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import dotted, first_number, number
from scoreaudio.score.mei.layers import Event, Layer, dots_of, note_value
from scoreaudio.score.mei.staves import Staff, alter_of
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.printed_notes import Harmonic, Note
from scoreaudio.score.spelling import Accidentals, midi_pitch

_OTHER_PITCHES = ("tab.fret", "tab.course", "tab.string", "pclass")


@dataclass(slots=True, eq=False)
class Head:
    """A note as it is printed, which ties, trills and octave signs go by."""

    note: Note
    layer: Layer
    staff: str  # on which it is printed, which need not be its layer's
    letter: str = ""
    octave: int = 0
    alter: int = 0
    has_accidental: bool = False
    has_sounding_octave: bool = True


def read_head(element: Element, event: Event, layer: Layer, bar: int, staff: Staff, shown_on: Staff) -> Head | None:
    """None if it is silent or has no pitch. Its accidental is noted for the later notes of the staff it is shown on."""
    settings = element.attrib if element is event.element else event.element.attrib | element.attrib
    # A keyboard has nobody to take cues from: its small notes are played.
    is_cue = (event.context.cue or settings.get("cue") == "true") and not staff.shared
    if staff.clef[0] == "perc" or is_cue:
        return None
    note = Note(bar, event.onset, _length(element, event), 0, staff.part, layer.voice.number)
    head = Head(note, layer, settings.get("staff", layer.staff))
    if ("pname" in settings or "pname.ges" in settings) and ("oct" in settings or "pnum" not in settings):
        _spell(head, element, staff.semitones, shown_on.accidentals)
    elif "pnum" in settings:
        note.pitch = int(number(settings["pnum"], "pnum"))
    elif other := next((name for name in _OTHER_PITCHES if name in settings), None):
        raise ValueError(f"a <note> with {other} and no pname is not supported")
    else:
        return None
    if ties := settings.get("tie"):
        note.tie_start, note.tie_stop = "i" in ties or "m" in ties, "m" in ties or "t" in ties
    note.hidden = event.context.hidden or settings.get("visible") == "false"
    note.harmonic = Harmonic.TOUCHED if settings.get("head.shape") == "diamond" else None
    if event.is_timed:
        note.stroke_quarters, note.alternation = _stroke_quarters(event), event.alternation
    return None if settings.get("vel") == "0" else head


def add_trill(head: Head, trill: Element, accidentals: Accidentals) -> None:
    if head.letter:
        upper_alter = alter_of(trill.get("accidupper") or trill.get("accidupper.ges"))
        head.note.trill_semitones = accidentals.trill_semitones(head.letter, head.octave, head.alter, upper_alter)


def _spell(head: Head, element: Element, semitones: int, accidentals: Accidentals) -> None:
    get = element.attrib.get
    letter = head.letter = (get("pname") or get("pname.ges", "")).upper()
    octave = head.octave = int(number(get("oct") or get("oct.ges"), "the octave of a <note>"))
    written, sounding = get("accid"), get("accid.ges")
    for accidental in element.findall("accid"):
        written, sounding = accidental.get("accid", written), accidental.get("accid.ges", sounding)
    heard_letter = get("pname.ges", letter).upper()
    heard_octave = int(number(get("oct.ges"), "the octave of a <note>")) if get("oct.ges") else octave
    if semitones and (heard_letter != letter or 12 * (heard_octave - octave) == semitones):
        semitones = 0  # the transposition is in the sounding pitch already
    alter = alter_of(sounding or written)
    if written:
        accidentals.in_bar[letter, octave] = (alter if not sounding else alter_of(written)) or 0
    if heard_letter != letter:
        alter = alter_of(sounding) or 0
    head.alter = accidentals.alter(letter, octave) if alter is None else alter
    head.has_accidental, head.has_sounding_octave = alter is not None, bool(get("oct.ges"))
    head.note.pitch = midi_pitch(heard_letter, heard_octave, head.alter) + semitones


def _length(element: Element, event: Event) -> float:
    """A note of a chord may have a value or dots of its own."""
    if element is event.element or not event.is_timed or not {"dur", "dots"} & element.attrib.keys():
        return event.length
    value = note_value(element.attrib["dur"]) if "dur" in element.attrib else event.value or 0
    if value == event.value and "dots" not in element.attrib:
        return event.length
    return dotted(value, dots_of(element)) * event.scale


def _stroke_quarters(event: Event) -> float:
    """Of a tremolo; 0 if there is none."""
    tremolo, stem = event.context.tremolo, event.get("stem.mod") or ""
    scale = event.scale * (2 if event.alternation else 1)
    if tremolo is not None:
        if unit := tremolo.get("unitdur", tremolo.get("measperf")):
            return note_value(unit) * scale
        if slashes := first_number(tremolo.get("beams", tremolo.get("slash"))):
            return stroke_quarters(1, int(slashes)) * scale
    if stem.endswith("slash"):
        return stroke_quarters(event.value or 1, int(first_number(stem) or 1)) * scale
    return 0 if tremolo is None else stroke_quarters(1, 3)
