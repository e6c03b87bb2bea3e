"""The notes and signs on the staves of a stream."""

from itertools import chain, groupby

from music21 import bar, clef, expressions, instrument, key, layout, note, repeat, spanner, tempo
from music21.base import Music21Object
from music21.stream.enums import StaffType

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.markup import NOTE_VALUES, dotted, faults_in_bar
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.ornaments import stroke_quarters
from scoreaudio.score.printed_notes import Harmonic, Note, is_ossia
from scoreaudio.score.signs import JUMPS, Mark, Sign, sign_in_words
from scoreaudio.score.spelling import Accidentals
from scoreaudio.score.streams.layout import Placed, Staff, is_hidden, sounds

_REPEAT_SIGNS = {
    repeat.Segno: Sign(Mark.SEGNO),
    repeat.Fine: Sign(Mark.FINE),
    repeat.DaCapo: Sign(Mark.DA_CAPO),
    repeat.DaCapoAlFine: Sign(Mark.DA_CAPO, until=Mark.FINE),
    repeat.DaCapoAlCoda: Sign(Mark.DA_CAPO, until=Mark.CODA),
    repeat.DalSegno: Sign(Mark.DAL_SEGNO),
    repeat.DalSegnoAlFine: Sign(Mark.DAL_SEGNO, until=Mark.FINE),
    repeat.DalSegnoAlCoda: Sign(Mark.DAL_SEGNO, until=Mark.CODA),
}
_TRILL_SEMITONES = {expressions.HalfStepTrill: 1, expressions.WholeStepTrill: 2}


def read_staves(staves: list[Staff], notation: Notation) -> None:
    voices: dict[tuple[int, str], int] = {}
    readers = [_StaffReader(staff, notation, voices) for staff in staves if not _is_ossia(staff)]
    for reader in readers:
        reader.read()
    # A spanner may lie anywhere in the stream, and may be there twice.
    spanners = {id(each.element): each.element for staff in staves for each in staff.elements}
    for found in spanners.values():
        if isinstance(found, spanner.RepeatBracket):
            _add_ending(found, staves, notation)
        elif isinstance(found, spanner.Ottava | expressions.TremoloSpanner):
            for reader in readers:
                reader.apply(found)


def _is_ossia(staff: Staff) -> bool:
    types = (placed.element.staffType for placed in staff.elements if isinstance(placed.element, layout.StaffLayout))
    return StaffType.OSSIA in types or is_ossia(getattr(staff.source, "partName", None) or "")


def _add_ending(bracket: spanner.RepeatBracket, staves: list[Staff], notation: Notation) -> None:
    spanned = set(bracket.getSpannedElementIds())
    bars = [index for staff in staves for measure, index in staff.bars.items() if measure in spanned]
    bars = bars or [placed.bar for staff in staves for placed in staff.elements if id(placed.element) in spanned]
    if bars:
        notation.signs.append((min(bars), 0, Sign(Mark.ENDING_START, passes=tuple(filter(None, bracket.numberRange)))))
        notation.signs.append((max(bars), BAR_END, Sign(Mark.ENDING_STOP)))
    elif spanned and not any(staff.measures for staff in staves):
        raise Unreadable("flattening has parted its endings from their bars; give the stream with its measures")


class _StaffReader:
    def __init__(self, staff: Staff, notation: Notation, voices: dict[tuple[int, str], int]) -> None:
        self.staff, self.notation, self.voices = staff, notation, voices
        self.shift = 0  # semitones from written to sounding
        self.shifted_at: tuple[int, float] | None = None
        self.fifths = 0
        self.accidentals = Accidentals(0)
        self.is_percussion = self.has_jumped = False
        self.chords: dict[int, list[Note]] = {}  # by the id of a note or chord, in order of time

    def read(self) -> None:
        names, part = self.notation.instruments, self.staff.part
        names[part] = names[part] or _instrument_name(self.staff)
        for index, elements in groupby(self.staff.elements, key=lambda placed: placed.bar):
            self.accidentals = Accidentals(self.fifths)
            with faults_in_bar(self.notation.bars[index].measure, self.notation.instruments[self.staff.part]):
                for placed in elements:
                    if not sounds(placed.element):
                        self._other(*placed[:2], placed.element)
                    elif not self.is_percussion:
                        self._chord(placed)

    def _chord(self, placed: Placed) -> None:
        whole = placed.element
        heads = [head for head in getattr(whole, "notes", [whole]) if isinstance(head, note.Note)]  # not the unpitched
        voice = self.voices.setdefault((id(self.staff), placed.voice), len(self.voices))
        length = float(whole.duration.quarterLength)
        notes = self.chords[id(whole)] = []
        for head in heads:
            hidden = head.notehead == "none" or is_hidden(head) or is_hidden(whole)
            if hidden and head.hasVolumeInformation() and head.volume.velocity == 0:
                continue
            heard = Note(placed.bar, placed.quarters, length, round(head.pitch.ps) + self.shift, self.staff.part, voice)
            heard.in_chord, heard.hidden = bool(notes), hidden
            tie = head.tie.type if head.tie else None
            heard.tie_start, heard.tie_stop = tie in ("start", "continue"), tie in ("stop", "continue")
            heard.harmonic = Harmonic.TOUCHED if head.notehead == "diamond" else None
            self.accidentals.in_bar[head.pitch.step, head.pitch.implicitOctave] = round(head.pitch.alter)
            for ornament in whole.expressions:
                if isinstance(ornament, expressions.Tremolo):
                    _set_tremolo(heard, whole, ornament.numberOfMarks if ornament.measured else None)
                elif isinstance(ornament, expressions.Trill):
                    heard.trill_semitones, heard.shares_trill = self._trill_semitones(ornament, head), True
            notes.append(heard)
        self.notation.add_notes(notes)

    def _trill_semitones(self, trill: expressions.Trill, head: note.Note) -> int:
        if type(trill) is not expressions.Trill:
            return _TRILL_SEMITONES.get(type(trill), 0)
        upper_alter = round(trill.accidental.alter) if trill.accidental else None
        pitch = head.pitch
        return self.accidentals.trill_semitones(pitch.step, pitch.implicitOctave, round(pitch.alter), upper_alter)

    def _other(self, index: int, quarters: float, element: Music21Object) -> None:
        if isinstance(element, instrument.Instrument):
            self._instrument((index, quarters), element)
        elif isinstance(element, clef.Clef):
            self.is_percussion = isinstance(element, clef.PercussionClef)
        elif isinstance(element, key.KeySignature):
            self.fifths = element.sharps or 0
            self.accidentals = Accidentals(self.fifths)
        elif isinstance(element, tempo.MetronomeMark | tempo.MetricModulation):
            mark = element.newMetronome if isinstance(element, tempo.MetricModulation) else element
            if mark and (mark.numberSounding or mark.number):
                self.notation.tempos[index, quarters] = mark.getQuarterBPM() or 0
        elif sign := _sign(element):
            # To music21 a jump lands at the start of the sign's bar, even if the sign was appended after the notes.
            lands_here = sign.mark is Mark.SEGNO or (sign.mark is Mark.CODA and self.has_jumped)
            self.has_jumped |= sign.mark in JUMPS
            self.notation.signs.append((index, 0 if lands_here else quarters, sign))

    def _instrument(self, place: tuple[int, float], played: instrument.Instrument) -> None:
        """As for music21's `toSoundingPitch`, notes are transposed only if their stream says that they are written."""
        stated = self.staff.at_sounding_pitch
        if stated == "unknown":  # a flattened score forgets what its parts knew
            stated = all(getattr(site, "atSoundingPitch", True) for site in played.sites.get(excludeNone=True))
        shift = round(played.transposition.semitones) if played.transposition and not stated else 0
        if place == self.shifted_at and shift != self.shift and not self.staff.measures:
            raise ValueError("flattening has mixed parts of different transposition; call toSoundingPitch() before")
        self.shift, self.shifted_at = shift, place

    def apply(self, found: spanner.Ottava | expressions.TremoloSpanner) -> None:
        spanned = [each for each in found.getSpannedElements() if self.chords.get(id(each))]
        if isinstance(found, expressions.TremoloSpanner):
            for half, whole in enumerate(spanned if len(spanned) == 2 else (), 1):
                for heard in self.chords[id(whole)]:
                    heard.alternation = half
                    _set_tremolo(heard, whole, found.numberOfMarks)
        elif spanned and found.transposing:  # if not, its notes have their sounding pitch already
            ends = [(heard.bar, heard.onset) for whole in spanned for heard in self.chords[id(whole)]]
            first, last, semitones = min(ends), max(ends), found.interval().semitones
            for heard in chain.from_iterable(self.chords.values()):
                heard.pitch += semitones * (first <= (heard.bar, heard.onset) <= last)


def _instrument_name(staff: Staff) -> str:
    """That of the first one. A flattened score has those of all its parts together, and so none."""
    named = [
        ((placed.bar, placed.quarters), name)
        for placed in staff.elements
        if isinstance(placed.element, instrument.Instrument) and (name := placed.element.bestName())
    ]
    opening = {name for place, name in named if place == named[0][0]}
    return opening.pop() if len(opening) == 1 else ""


def _set_tremolo(heard: Note, whole: note.NotRest, slashes: int | None) -> None:
    value = NOTE_VALUES.get(whole.duration.type, heard.length)
    if slashes is not None and value:
        squeeze = min(1, heard.length * (2 if heard.alternation else 1) / dotted(value, whole.duration.dots))
        heard.stroke_quarters = squeeze * stroke_quarters(value, slashes)


def _sign(element: Music21Object) -> Sign | None:
    if isinstance(element, bar.Repeat):
        if element.direction == "start":
            return Sign(Mark.REPEAT_START)
        return Sign(Mark.REPEAT_END, passes=(element.times,) if element.times else ())
    if isinstance(element, bar.Barline):
        return Sign(Mark.FINAL_BAR_LINE) if element.type == "final" else None
    if isinstance(element, repeat.Coda):
        return sign_in_words(element.getText() or "") or Sign(Mark.CODA)
    if isinstance(element, repeat.RepeatExpression):
        if type(element) not in _REPEAT_SIGNS:
            raise ValueError(f"the jump {type(element).__name__} is not supported")
        return _REPEAT_SIGNS[type(element)]
    return sign_in_words(element.content or "") if isinstance(element, expressions.TextExpression) else None
