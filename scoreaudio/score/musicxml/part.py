"""The notes of one MusicXML part, bar by bar."""

import re
from dataclasses import replace
from functools import partial
from operator import itemgetter
from xml.etree.ElementTree import Element

from scoreaudio.score.markup import first_number, number, unsupported
from scoreaudio.score.musicxml.ornaments import Trills, read_tremolo
from scoreaudio.score.musicxml.passes import listed_passes, tied_by_pass
from scoreaudio.score.musicxml.signs import PartSigns
from scoreaudio.score.musicxml.staves import Staves
from scoreaudio.score.musicxml.values import duration, integer, printed_alter, printed_quarters, printed_value
from scoreaudio.score.notation import Notation
from scoreaudio.score.ornaments import share_tremolos
from scoreaudio.score.printed_notes import Harmonic, Note
from scoreaudio.score.spelling import midi_pitch
from scoreaudio.score.timing import SLACK_QUARTERS, Metre

_HARMONICS = {"base-pitch": Harmonic.STOPPED, "touching-pitch": Harmonic.TOUCHED, "sounding-pitch": Harmonic.SOUNDING}
# These programs do not tell cues from small notes that are played.
_SMALL_NOTES_AS_CUES = re.compile(r"Sibelius|MuseScore ([012]\.|3\.[0-5]\b)")


class Part:
    def __init__(self, notation: Notation, entry: Element, voices: dict[tuple[int, str], int], software: str) -> None:
        self.notation, self.voices = notation, voices
        self.cues_sound, self.from_sibelius = bool(_SMALL_NOTES_AS_CUES.search(software)), "Sibelius" in software
        self.from_musescore = "MuseScore" in software
        self.index = len(notation.instruments)
        self.name = entry.findtext("part-name") or entry.findtext("*/instrument-name") or ""
        notation.instruments.append(self.name)
        self.staves = Staves(self.name, self.from_sibelius)
        self.signs = PartSigns(notation, self.name, "music21" in software)
        self.trills = Trills(self.from_musescore)
        self.divisions = 1.0
        self.metres: dict[str | None, Metre] = {}  # by staff, or for all
        self.metres_of_bar: dict[int, dict[str | None, Metre]] = {}
        self.divisions_of_bar: dict[int, float] = {}
        self.bar_quarters: dict[int, float] = {}  # how long each bar is in this part
        self.notes_of_bar: dict[int, list[tuple[str, Note]]] = {}  # each with its staff
        self.bar = 0
        self.voice_name = "1"

    def read_bar(self, index: int, measure: Element) -> None:
        self.bar = index
        bar, staves = self.notation.bars[index], self.staves
        staves.in_bar.clear()
        notes = self.notes_of_bar.setdefault(index, [])
        filled = rests_end = 0.0
        for place, length, end, element in self._in_time_order(measure):
            tag = element.tag
            if tag == "attributes":
                staves.read(element, bar.measure)
                self._metre(element)
            elif tag == "barline":
                self.signs.read_barline(element, index, place)
            elif tag in ("direction", "sound"):
                self.signs.read_direction(element, index, place, self.divisions)
            elif staves.is_alternative(staff := element.findtext("staff", "1")):
                bar.resting_quarters = max(bar.resting_quarters, end)
            elif tag == "forward":
                bar.padded_quarters = max(bar.padded_quarters, end)
            elif (rest := element.find("rest")) is None:
                if not self._read_note(element, staff, place, length):
                    bar.resting_quarters = max(bar.resting_quarters, end)
                elif end > filled:
                    filled = end
            elif not place and (rest.get("measure") == "yes" or _looks_like_bar_rest(element, measure)):
                bar.resting_quarters = max(bar.resting_quarters, end)
            else:
                bar.padded_quarters = max(bar.padded_quarters, end)
                rests_end = rests_end if element.get("print-object") == "no" else max(rests_end, end)
        bar.filled_quarters = max(bar.filled_quarters, filled)
        bar.shared_rest_quarters = rests_end if self.index == 0 else min(bar.shared_rest_quarters, rests_end)
        self.metres_of_bar[index], self.divisions_of_bar[index] = self.metres, self.divisions
        full = max(self.metres.values(), default=Metre.of(4, 4)).bar_quarters
        self.bar_quarters[index] = max(filled, min(bar.padded_quarters, full)) or full

        share_tremolos([note for _, note in notes])
        self._repeat_bars(notes)
        self.notation.add_notes([note for _, note in notes])

    def _in_time_order(self, measure: Element) -> list[tuple[float, float, float, Element]]:
        """The place and length of each element in quarters, and how far into the bar its voice has then got."""
        timed = []
        now = onset = mended = 0.0
        lead = measure
        for element in measure:
            tag = element.tag
            if tag == "note":
                length = stored = 0.0 if element.find("grace") is not None else self._quarters(element)
                if stored < 0:
                    length = printed_quarters(element)
                if element.find("chord") is None:
                    onset, now, lead = now, round(now + length, 9), element
                    mended += length - stored
                elif length and printed_value(element) == printed_value(lead) != (None, 0):
                    length = now - onset  # Sibelius leaves the dot out of the duration of a chord's further notes
                timed.append((onset, length, now, element))
            elif tag in ("backup", "forward"):
                step = self._quarters(element) * (-1 if tag == "backup" else 1)
                now = round(now + step, 9)
                # The way back to the bar's start may have been added up from a negative duration.
                if now < SLACK_QUARTERS or (step < 0 and abs(now - mended) < SLACK_QUARTERS):
                    now = mended = 0.0
                if tag == "forward" and step > 0:
                    timed.append((now - step, step, now, element))
            elif tag in ("attributes", "barline", "direction", "sound"):
                if tag == "attributes" and (divisions := element.findtext("divisions")):
                    self.divisions = number(divisions, "divisions", positive=True)
                timed.append((now, 0.0, now, element))
        return sorted(timed, key=itemgetter(0))

    def _quarters(self, element: Element) -> float:
        return duration(element.findtext("duration"), element.tag) / self.divisions

    def _metre(self, attributes: Element) -> None:
        for time in attributes.findall("time"):
            pairs = zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=False)
            metres = [Metre.parse(beats.text, unit.text) for beats, unit in pairs]
            if metres and all(metres):
                quarters, beats = zip(*filter(None, metres), strict=True)
                staff = time.get("number")
                metre = Metre(sum(quarters), min(beats))
                self.metres = (self.metres if staff else {}) | {staff: metre}
                bar = self.notation.bars[self.bar]
                bar.metre = bar.metre or metre

    def _repeat_bars(self, notes: list[tuple[str, Note]]) -> None:
        """Fill the staves that have a "repeat the bar" sign, unless the file has written the notes out."""
        for signed, bars_back in self.staves.repeated_bars.items():
            if bars_back and not any(signed in (None, staff) for staff, _ in notes):
                earlier = self.notes_of_bar.get(self.bar - bars_back, [])
                notes += [(staff, note.moved_to(self.bar)) for staff, note in earlier if signed in (None, staff)]

    def _read_note(self, element: Element, staff: str, onset: float, length: float) -> bool:
        """Adds what sounds of it to the bar's notes. False if it is neither seen nor heard."""
        in_chord = element.find("chord") is not None
        self.voice_name = element.findtext("voice", self.voice_name if in_chord else "1")
        if self.staves.bare_signs:
            self.staves.note_written(staff)
        head = element.findtext("notehead", "").strip()
        hidden = head == "none" or element.get("print-object") == "no"
        if (element.find("cue") is not None and not self.cues_sound) or (
            hidden and first_number(element.get("dynamics")) == 0
        ):
            return not hidden
        pitch, shifts = element.find("pitch"), self.staves.shifts(staff)
        if pitch is None or not shifts:
            return True
        if head == "slash":
            raise ValueError("a slash as <notehead> gives a rhythm, but not the pitches that are played")

        letter = pitch.findtext("step", "").strip().upper()
        octave = integer(pitch.findtext("octave"), "an octave")
        accidentals = self.staves.accidentals(staff)
        alter = self._alter(element, pitch.findtext("alter"), accidentals.alter(letter, octave))
        accidentals.in_bar[letter, octave] = alter
        voice = self.voices.setdefault((self.index, self.voice_name), len(self.voices))
        note = Note(self.bar, onset, length, midi_pitch(letter, octave, alter) + shifts[0], self.index, voice)
        note.in_chord, note.hidden = in_chord, hidden
        if head == "diamond":
            note.harmonic = Harmonic.TOUCHED
        if element.get("time-only"):
            note.passes = listed_passes(element)

        ties, ornaments = element.findall("tie"), []
        for notations in element.findall("notations"):
            ties += notations.findall("tied")
            ornaments += notations.findall("ornaments")
            for technical in notations.findall("technical"):
                for sign in technical.iter():
                    if sign.tag == "bend":
                        raise unsupported("<bend>")
                    note.harmonic = _HARMONICS.get(sign.tag, note.harmonic)
        for sign in ornaments:
            read_tremolo(note, element, sign.find("tremolo"))
        if ornaments or self.trills.lines or self.trills.of_chord:
            self.trills.read(note, ornaments, partial(accidentals.trill_semitones, letter, octave, alter))
        by_pass = False
        for tie in ties:
            note.tie_start |= tie.get("type") in ("start", "continue")
            note.tie_stop |= tie.get("type") in ("stop", "continue")
            by_pass |= tie.get("time-only") is not None

        notes = self.notes_of_bar[self.bar]
        for played in tied_by_pass(note, ties) if by_pass else (note,):
            notes.append((staff, played))
            for shift in shifts[1:]:
                voice = self.voices.setdefault((self.index, f"double of {self.voice_name}"), len(self.voices))
                notes.append((staff, replace(played, pitch=played.pitch + shift - shifts[0], voice=voice)))
        return True

    def _alter(self, element: Element, stated: str | None, earlier_in_bar: int) -> int:
        if stated:
            return integer(stated, "an alter")
        if printed := element.findtext("accidental"):
            return printed_alter(printed) or 0
        # Sibelius forgets a double sharp or flat for the rest of the bar.
        return earlier_in_bar if self.from_sibelius and abs(earlier_in_bar) == 2 else 0


def _looks_like_bar_rest(rest: Element, measure: Element) -> bool:
    voice = rest.findtext("voice")
    if rest.findtext("type", "whole") != "whole":
        return False
    return sum(note.findtext("voice") == voice for note in measure.findall("note")) == 1
