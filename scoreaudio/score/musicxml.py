"""MusicXML, by part or by time."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import (
    NOTE_VALUES,
    dotted,
    faults_in_bar,
    first_number,
    growing_xml,
    number,
    without_namespaces,
)
from scoreaudio.score.notation import BAR_END, Notation
from scoreaudio.score.ornaments import share_tremolos, stroke_quarters
from scoreaudio.score.printed_notes import Note
from scoreaudio.score.signs import JUMPS, Mark, Sign, ending_passes, sign_in_words
from scoreaudio.score.spelling import Accidentals, midi_pitch
from scoreaudio.score.timing import Metre

_SOUND_MARKS = {
    "dacapo": Mark.DA_CAPO,
    "dalsegno": Mark.DAL_SEGNO,
    "tocoda": Mark.TO_CODA,
    "fine": Mark.FINE,
    "segno": Mark.SEGNO,
    "coda": Mark.CODA,
    "forward-repeat": Mark.REPEAT_START,
}
_ALTERS = {"flat-flat": -2, "flat": -1, "natural": 0, "sharp": 1, "double-sharp": 2, "sharp-sharp": 2}
_TRILL_STEPS = {"half": 1, "whole": 2}
# These programs do not tell cues from small notes that are played.
_SMALL_NOTES_AS_CUES = re.compile(r"Sibelius|MuseScore ([012]\.|3\.[0-5]\b)")


def read_musicxml(text: str) -> Notation:
    notation = Notation()
    labels = _fill(notation, text, {})
    all_labels = max(labels.values(), key=len, default=[])
    if any(len(own) < len(all_labels) for own in labels.values()):
        notation = Notation()
        for label in all_labels:
            notation.add_bar(label)
        _fill(notation, text, {part: _bars_of(own, all_labels) for part, own in labels.items()})
    return notation


def _fill(notation: Notation, text: str, bars_of_part: dict[str, list[int]]) -> dict[str, list[str | None]]:
    """Read each part's measures into the given bars, or else into one after the other. Returns their labels."""
    parts: dict[str, _Part] = {}
    labels: dict[str, list[str | None]] = defaultdict(list)
    voices: dict[tuple[int, str], int] = {}
    for root, part_id, label, measure in _measures(text):
        if part_id not in parts:
            listed = {entry.get("id"): entry for entry in root.iterfind("{*}part-list/{*}score-part")}
            software = " ".join(name.text or "" for name in root.iterfind("{*}identification/*/{*}software"))
            parts[part_id] = _Part(notation, without_namespaces(listed.get(part_id, Element(""))), voices, software)
        part, own = parts[part_id], labels[part_id]
        bar = bars_of_part[part_id][len(own)] if bars_of_part else len(own)
        own.append(label)
        if bar == len(notation.bars):
            notation.add_bar(label)
        with faults_in_bar(notation.bars[bar].measure, notation.instruments[part.index]):
            part.read_bar(bar, without_namespaces(measure))
    return labels


def _measures(text: str) -> Iterator[tuple[Element, str, str | None, Element]]:
    """The root, and the part's id, the label and the content of each measure, which is then dropped from the tree."""
    ids: dict[Element, str] = {}
    for root, finished in growing_xml(text):
        for outer in [child for child in root if child.tag.rpartition("}")[2] in ("part", "measure")]:
            is_open = not finished and outer is root[-1]
            complete = outer[: len(outer) - is_open]
            del outer[: len(complete)]
            if outer.tag.endswith("part"):
                if outer not in ids:
                    ids[outer] = f"#{len(ids)}" if outer.get("id", "") in ids.values() else outer.get("id", "")
                yield from ((root, ids[outer], measure.get("number"), measure) for measure in complete)
            else:
                yield from ((root, part.get("id", ""), outer.get("number"), part) for part in complete)
            if not is_open:
                root.remove(outer)


def _bars_of(labels: list[str | None], all_labels: list[str | None]) -> list[int]:
    """A part may leave out the bars in which it rests; its numbers then say where the others belong."""
    remaining = iter(enumerate(all_labels))
    found = [next((bar for bar, other in remaining if other == label), -1) for label in labels]
    return list(range(len(labels))) if -1 in found else found


class _Part:
    def __init__(self, notation: Notation, entry: Element, voices: dict[tuple[int, str], int], software: str) -> None:
        self.notation, self.voices = notation, voices
        self.cues_sound, self.from_sibelius = bool(_SMALL_NOTES_AS_CUES.search(software)), "Sibelius" in software
        self.from_music21 = "music21" in software
        self.first_jump_bar = math.inf  # of a D.C. or D.S.
        self.index = len(notation.instruments)
        notation.instruments.append(entry.findtext("part-name") or entry.findtext("*/instrument-name") or "")
        self.divisions = 1.0
        self.transpositions: dict[str | None, tuple[int, int]] = {}  # semitones and octaves, by staff or for all
        self.clefs: dict[str, tuple[str | None, int]] = {}  # sign and octaves, by staff
        self.shifts: dict[str, int | None] = {}  # semitones from written to sounding; None if the staff is not heard
        self.fifths = 0
        self.accidentals: dict[str, Accidentals] = {}  # by staff, in this bar
        self.repeated_bars = 0  # within a run of "repeat the bar" signs, how far back they refer
        self.notes_of_bar: dict[int, list[Note]] = {}
        self.bar = 0
        self.voice_name = "1"

    def read_bar(self, bar: int, measure: Element) -> None:
        self.bar = bar
        self.accidentals.clear()
        self.notes_of_bar[bar] = notes = []
        for place, length, element in self._in_time_order(measure):
            if element.tag == "note":
                if note := self._note(element, place, length):
                    notes.append(note)
            elif element.tag == "attributes":
                self._attributes(element)
            elif element.tag == "barline":
                self._barline(element, place)
            else:
                self._direction(element, place)
        share_tremolos(notes)
        if self.repeated_bars and not notes:
            notes += [note.moved_to(bar) for note in self.notes_of_bar.get(bar - self.repeated_bars, [])]
        self.notation.add_notes(notes)

    def _in_time_order(self, measure: Element) -> list[tuple[float, float, Element]]:
        """The place and length of each element in quarters. Also notes how far the bar is filled."""
        bar = self.notation.bars[self.bar]
        timed = []
        now = onset = rests_end = 0.0
        lead = measure
        for element in measure:
            tag = element.tag
            if tag == "note":
                length = 0.0 if element.find("grace") is not None else self._quarters(element)
                if element.find("chord") is None:
                    onset, now, lead = now, round(now + length, 9), element
                elif length and _printed_value(element) == _printed_value(lead) != (None, 0):
                    length = now - onset  # Sibelius leaves the dot out of the duration of a chord's further notes
                rest = element.find("rest")
                if rest is None:
                    timed.append((onset, length, element))
                    bar.filled_quarters = max(bar.filled_quarters, now)
                elif not onset and (rest.get("measure") == "yes" or self._looks_like_bar_rest(element, measure)):
                    bar.resting_quarters = max(bar.resting_quarters, now)
                else:
                    bar.padded_quarters = max(bar.padded_quarters, now)
                    rests_end = rests_end if element.get("print-object") == "no" else max(rests_end, now)
            elif tag == "backup":
                now = max(0.0, round(now - self._quarters(element), 9))
                now = now if now > 1e-6 else 0.0
            elif tag == "forward":
                now = round(now + self._quarters(element), 9)
                bar.padded_quarters = max(bar.padded_quarters, now)
            elif tag in ("attributes", "barline", "direction", "sound"):
                if tag == "attributes" and (divisions := element.findtext("divisions")):
                    self.divisions = number(divisions, "divisions", positive=True)
                timed.append((now, 0.0, element))
        bar.shared_rest_quarters = rests_end if self.index == 0 else min(bar.shared_rest_quarters, rests_end)
        return sorted(timed, key=lambda entry: entry[0])

    @staticmethod
    def _looks_like_bar_rest(rest: Element, measure: Element) -> bool:
        voice = rest.findtext("voice")
        if rest.findtext("type", "whole") != "whole":
            return False
        return sum(note.findtext("voice") == voice for note in measure.iterfind("note")) == 1

    def _quarters(self, element: Element) -> float:
        return number(element.findtext("duration"), f"the duration of a {element.tag}") / self.divisions

    def _note(self, element: Element, onset: float, length: float) -> Note | None:
        in_chord = element.find("chord") is not None
        self.voice_name = element.findtext("voice", self.voice_name if in_chord else "1")
        pitch = element.find("pitch")
        staff = element.findtext("staff", "1")
        shift = self._shift(staff)
        if pitch is None or shift is None:
            return None
        hidden = element.get("print-object") == "no" or element.findtext("notehead") == "none"
        if (element.find("cue") is not None and not self.cues_sound) or (
            hidden and first_number(element.get("dynamics")) == 0
        ):
            return None
        letter = pitch.findtext("step", "").strip().upper()
        octave = int(number(pitch.findtext("octave"), "an octave"))
        accidentals = self.accidentals.get(staff) or self.accidentals.setdefault(staff, Accidentals(self.fifths))
        alter = self._alter(element, pitch.findtext("alter"), accidentals.alter(letter, octave))
        accidentals.in_bar[letter, octave] = alter
        voice = self.voices.setdefault((self.index, self.voice_name), len(self.voices))
        note = Note(self.bar, onset, length, midi_pitch(letter, octave, alter) + shift, self.index, voice)
        note.in_chord, note.hidden = in_chord, hidden

        ties = element.findall("tie")
        for notations in element.findall("notations"):
            ties += notations.findall("tied")
            for ornaments in notations.findall("ornaments"):
                self._tremolo(note, element, ornaments.find("tremolo"))
                if (trill := ornaments.find("trill-mark")) is not None:
                    upper_alter = _ALTERS.get(ornaments.findtext("accidental-mark", "").strip())
                    note.trill_semitones = _TRILL_STEPS.get(trill.get("trill-step", "")) or (
                        accidentals.trill_semitones(letter, octave, alter, upper_alter)
                    )
        for tie in ties:
            note.tie_start |= tie.get("type") in ("start", "continue")
            note.tie_stop |= tie.get("type") in ("stop", "continue")
        return note

    def _alter(self, element: Element, stated: str | None, earlier_in_bar: int) -> int:
        if stated:
            return round(number(stated, "an alter", signed=True))
        if printed := element.findtext("accidental"):
            return _ALTERS.get(printed.strip(), 0)
        # Sibelius forgets a double sharp or flat for the rest of the bar.
        return earlier_in_bar if self.from_sibelius and abs(earlier_in_bar) == 2 else 0

    @staticmethod
    def _tremolo(note: Note, element: Element, tremolo: Element | None) -> None:
        if tremolo is None or tremolo.get("type") == "unmeasured":
            return
        note.alternation = {"start": 1, "stop": 2}.get(tremolo.get("type", ""), 0)
        value, dots = _printed_value(element)
        slashes = first_number(tremolo.text)
        # Tuplets shorten the strokes too. Each half of an alternation is printed with the length of both.
        printed = dotted(value, dots) if value else 0
        squeeze = min(1, note.length * (2 if note.alternation else 1) / printed) if printed else 1
        note.stroke_quarters = squeeze * stroke_quarters(value or note.length, 3 if slashes is None else int(slashes))

    def _shift(self, staff: str) -> int | None:
        if staff not in self.shifts:
            semitones, octaves = self.transpositions.get(staff) or self.transpositions.get(None, (0, 0))
            sign, clef_octaves = self.clefs.get(staff, (None, 0))
            doubles_a_staff = sign == "TAB" and any(other != "TAB" for other, _ in self.clefs.values())
            # Pitches under an octave clef are stored as they sound. Sibelius gives that octave a second time.
            given_twice = self.from_sibelius and octaves == clef_octaves and not semitones
            shift = semitones + 12 * (0 if given_twice else octaves)
            self.shifts[staff] = None if sign == "percussion" or doubles_a_staff else shift
        return self.shifts[staff]

    def _attributes(self, attributes: Element) -> None:
        def whole(parent: Element, name: str) -> int:
            return round(number(parent.findtext(name) or "0", name, signed=True))

        self.shifts.clear()
        for element in attributes:
            if element.tag == "transpose":
                if element.get("number") is None:
                    self.transpositions.clear()
                self.transpositions[element.get("number")] = (
                    whole(element, "chromatic"),
                    whole(element, "octave-change"),
                )
            elif element.tag == "clef":
                self.clefs[element.get("number", "1")] = element.findtext("sign"), whole(element, "clef-octave-change")
            elif element.tag == "key":
                self.fifths = whole(element, "fifths")
                self.accidentals.clear()
            elif element.tag == "time":
                pairs = zip(element.iterfind("beats"), element.iterfind("beat-type"), strict=False)
                metres = [Metre.parse(beats.text, unit.text) for beats, unit in pairs]
                if metres and all(metres):
                    quarters, beats = zip(*filter(None, metres), strict=True)
                    bar = self.notation.bars[self.bar]
                    bar.metre = bar.metre or Metre(sum(quarters), min(beats))
            elif (sign := element.find("measure-repeat")) is not None:
                self.repeated_bars = int(first_number(sign.text) or 1) if sign.get("type") == "start" else 0

    def _barline(self, barline: Element, place: float) -> None:
        location = barline.get("location")
        opening = {"left": 0, "right": BAR_END}.get(location or "", place)
        closing = opening if location else BAR_END
        for element in barline:
            if element.tag == "repeat" and element.get("direction") == "forward":
                self._sign(opening, Sign(Mark.REPEAT_START))
            elif element.tag == "repeat":
                times = first_number(element.get("times"))
                self._sign(closing, Sign(Mark.REPEAT_END, passes=(int(times),) if times else ()))
            elif element.tag == "ending" and element.get("type") == "start":
                passes = max(ending_passes(element.get("number", "")), ending_passes(element.text or ""), key=len)
                self._sign(opening, Sign(Mark.ENDING_START, passes=passes))
            elif element.tag == "ending":
                self._sign(closing, Sign(Mark.ENDING_STOP))
            elif element.tag == "bar-style" and element.text == "light-heavy":
                self._sign(closing, Sign(Mark.FINAL_BAR_LINE))
            elif element.tag in ("segno", "coda"):
                self._sign(opening, Sign(_SOUND_MARKS[element.tag]))

    def _direction(self, direction: Element, place: float) -> None:
        """What <sound> says for playback counts before what is printed."""
        sound = next(direction.iter("sound"), Element("sound"))
        if tempo := first_number(sound.get("tempo")):
            self.notation.tempos[self.bar, place] = tempo
        for metronome in direction.iter("metronome"):
            unit = NOTE_VALUES.get(metronome.findtext("beat-unit", ""))
            if unit and (rate := first_number(metronome.findtext("per-minute"))):
                quarters = dotted(unit, len(metronome.findall("beat-unit-dot")))
                self.notation.tempos.setdefault((self.bar, place), rate * quarters)

        shown = direction.findall("direction-type/*")
        texts = [element.text or "" if element.tag == "words" else _symbol(element) for element in shown]
        printed = next(filter(None, map(sign_in_words, [" ".join(texts), *texts])), None) if any(texts) else None
        heard = [(mark, name) for key, mark in _SOUND_MARKS.items() if (name := sound.get(key, "no")) != "no"]
        for mark, name in heard:
            until = printed.until if printed and mark in JUMPS else None
            self._sign(0 if mark in (Mark.SEGNO, Mark.CODA) else place, Sign(mark, name, until=until))
        if printed and (not heard or printed.mark in JUMPS):
            # To music21 a jump lands at the start of the sign's bar, even if the sign was appended after the notes.
            lands_here = printed.mark is Mark.SEGNO or (printed.mark is Mark.CODA and self.bar > self.first_jump_bar)
            self._sign(0 if self.from_music21 and lands_here else place, printed)

    def _sign(self, place: float, sign: Sign) -> None:
        if sign.mark in JUMPS:
            self.first_jump_bar = min(self.first_jump_bar, self.bar)
        self.notation.signs.append((self.bar, place, sign))


def _printed_value(note: Element) -> tuple[float | None, int]:
    """In quarters, and the number of dots."""
    return NOTE_VALUES.get(note.findtext("type", "")), len(note.findall("dot"))


def _symbol(element: Element) -> str:
    name = (element.text or "").strip() if element.tag in ("symbol", "rehearsal") else element.tag
    return name if name.lower() in ("segno", "coda", "trio") else ""
