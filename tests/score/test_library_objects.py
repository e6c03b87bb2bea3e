"""music21's streams and pretty_midi's objects as scores."""

import copy
import subprocess
import sys

import music21
import pretty_midi
import pytest
from music21 import bar, chord, expressions, harmony, instrument, meter, note, repeat, spanner, stream, tempo
from score_cases import FORMS, MIDI
from small_scores import form_as_musicxml

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score


def played(source, *columns, **options):
    score = read_score(source, **options)
    notes = score.play(score.bar_order()).notes
    return notes[columns[0] if len(columns) == 1 else list(columns)].tolist()


def part(*names, quarters=4):
    """A measure for each note."""
    return stream.Part([stream.Measure([note.Note(name, quarterLength=quarters)]) for name in names])


def measures(music):
    return list(music.getElementsByClass(stream.Measure))


@pytest.mark.parametrize("name", ["bach/bwv66.6", "corelli/opus3no1/1grave", "schumann_robert/dichterliebe_no2"])
def test_a_parsed_piece_gives_the_notes_of_its_file(name):
    path = music21.corpus.getWork(name)
    music = music21.converter.parse(path, forceSource=True, storePickle=False)
    columns = "start", "end", "pitch", "measure", "beat", "instrument"
    assert sorted(played(music, *columns)) == sorted(played(path, *columns))


def test_repeats_given_in_a_file_survive_parsing(tmp_path):
    (path := tmp_path / "a.musicxml").write_text(form_as_musicxml(FORMS["minuet"][0]))
    assert read_score(music21.converter.parseData(path.read_text())).route == read_score(path).route


def test_notes_that_hang_over_a_bar_line_do_not_lengthen_the_bar():
    tiny = music21.converter.parse("tinyNotation: 2/4 c2. d2 r2 e4 f1 g4")
    assert played(tiny, "start", "end", "measure") == [(0, 1.5, 1), (1.5, 2.5, 2), (3.5, 4, 4), (4, 6, 5), (6, 6.5, 7)]
    held = stream.Stream()
    held.insert([0, note.Note("C3", quarterLength=7), 4, note.Note("E4")])
    assert played(held.makeMeasures(), "start", "end") == [(0, 3.5), (2, 2.5)]


def test_notes_added_to_a_full_measure_lengthen_it():
    music = part("C4", "D4")
    measures(music)[0].append(note.Note("E4"))
    assert played(music, "start", "end") == [(0, 2), (2, 2.5), (2.5, 4.5)]


def test_a_flattened_score_does_not_give_all_notes_to_its_first_instrument():
    music = stream.Score([stream.Part([player, note.Note()]) for player in (instrument.Oboe(), instrument.Viola())])
    assert played(music, "instrument") == [b"Oboe", b"Viola"]
    assert played(music.flatten(), "instrument") == [b"", b""]


def test_an_ossia_is_silent():
    regular, typed, named = part("C4"), part("D4"), part("E4")
    measures(typed)[0].insert(0, music21.layout.StaffLayout(staffType=stream.enums.StaffType.OSSIA))
    named.partName = "Ossia"
    assert played(stream.Score([regular, typed, named]), "pitch") == [60]


def test_a_trill_on_a_chord_is_for_its_top_note():
    trilled = chord.Chord("G4 C4")
    trilled.expressions.append(expressions.Trill())
    assert set(played(stream.Stream([trilled]), "pitch")) == {60, 67, 69}


def test_endings_and_jumps():
    music = part("C4", "D4", "E4", "F4", "G4")
    first, second, third, fourth, fifth = measures(music)
    second.rightBarline = bar.Repeat("end")
    music.insert([0, spanner.RepeatBracket(second, number=1), 0, spanner.RepeatBracket(third, number=2)])
    fourth.append(repeat.Fine())
    fifth.append(repeat.DaCapoAlFine())
    assert played(music, "measure") == [1, 2, 1, 3, 4, 5, 1, 3, 4]
    with pytest.raises(ScoreError, match="flattening has parted its endings"):
        read_score(music.flatten())
    first.append(repeat.AlSegno())
    with pytest.raises(ScoreError, match="music21 Part: bar 1: the jump AlSegno is not supported"):
        read_score(music)


@pytest.mark.parametrize(("at_sounding_pitch", "pitch"), [(False, 58), (True, 60), ("unknown", 60)])
def test_transposing_instruments_as_music21_sounds_them(at_sounding_pitch, pitch):
    clarinet = part("C4")
    clarinet.insert(0, instrument.Clarinet())
    clarinet.atSoundingPitch = at_sounding_pitch
    score = stream.Score([clarinet])
    assert score.toSoundingPitch()[note.Note].first().pitch.midi == pitch
    for music in (clarinet, score, score.flatten()):
        assert played(music, "pitch", "instrument") == [(pitch, b"Clarinet")]


def test_flattened_parts_of_different_transposition_are_refused():
    parts = [part("C4"), part("E4")]
    for each, player in zip(parts, (instrument.Horn(), instrument.Flute()), strict=True):
        each.insert(0, player)
        each.atSoundingPitch = False
    score = stream.Score(parts)
    assert played(score, "pitch") == [53, 64]
    with pytest.raises(ScoreError, match="toSoundingPitch"):
        read_score(score.flatten())


def test_a_flat_stream_keeps_its_offsets_and_gets_bars():
    music = stream.Stream([meter.TimeSignature("3/4"), tempo.MetronomeMark(number=30, referent=2)])
    music.insert([0, harmony.ChordSymbol("Am"), 0.37, note.Note("C4", quarterLength=4), 3, chord.Chord("E4 G4")])
    assert played(music, "start", "end", "pitch", "measure") == [(0.37, 4.37, 60, 1), (3, 4, 64, 2), (3, 4, 67, 2)]
    assert played(music.notes, "pitch") == [60, 64, 67]


def test_late_parts_and_a_tempo_on_the_score():
    score = stream.Score()
    score.insert([0, part("C4", "D4"), 4, part("E4", "F4"), 4, tempo.MetronomeMark(number=60)])
    assert played(score, "start", "pitch", "measure") == [(0, 60, 1), (2, 62, 2), (2, 64, 2), (6, 65, 3)]


def test_a_repeat_closes_the_whole_bar_even_if_its_staff_stops_short():
    short = part("E4", quarters=1)
    measures(short)[0].rightBarline = bar.Repeat("end")
    assert played(stream.Score([part("C4"), short]), "start", "pitch") == [(0, 60), (0, 64), (2, 60), (2, 64)]


def test_octave_lines_and_ornaments():
    music = part("C4", "D4", "E4", "F4", quarters=1)
    first, _, third, fourth = music[note.Note]
    music.insert(0, spanner.Ottava(first, third, transposing=True))
    fourth.expressions.append(expressions.Trill())
    assert played(music, "pitch") == [72, 74, 76, 65, 67, 65, 67, 65]


def test_an_opus_and_a_list_give_movements(tmp_path):
    opus = stream.Opus([stream.Score([part("C4", "D4")]), stream.Score([part("E4")])])
    (path := tmp_path / "a.mid").write_bytes(MIDI["drum channel"][0])
    score = read_score([opus, path, pretty_midi.PrettyMIDI(str(path))])
    assert score.movements == [range(2), range(2, 3), range(3, 4), range(4, 5)]


def test_the_stream_is_left_as_it_is():
    music = part("C4", "D4")
    music.insert(0, instrument.Clarinet())
    music.atSoundingPitch = False
    before = copy.deepcopy(music)
    read_score(music)
    assert music.atSoundingPitch is False
    assert [(repr(each), each.offset) for each in music.recurse()] == [
        (repr(each), each.offset) for each in before.recurse()
    ]


def midi_object(*notes, **options):
    midi = pretty_midi.PrettyMIDI(**options)
    midi.instruments.append(pretty_midi.Instrument(40))
    midi.instruments[0].notes = [pretty_midi.Note(80, pitch, start, end) for start, end, pitch in notes]
    return midi


def test_pretty_midi_notes_keep_their_exact_seconds():
    notes = [(0.123456, 9.7, 60), (1.5, 2.000001, 60), (4.5, 5, 64)]
    midi = midi_object(*notes, initial_tempo=60)
    midi.time_signature_changes += [pretty_midi.TimeSignature(1, 4, 0), pretty_midi.TimeSignature(3, 4, 1)]
    midi.instruments += [pretty_midi.Instrument(0, is_drum=True), pretty_midi.Instrument(0, name="Tenor")]
    for other in midi.instruments[1:]:
        other.notes.append(pretty_midi.Note(80, 50, 7, 8))
    assert played(midi, "start", "end", "pitch") == [*notes, (7, 8, 50)]
    assert played(midi, "measure", "instrument") == [(0, b"violin"), (1, b"violin"), (2, b"violin"), (3, b"Tenor")]


def test_pretty_midi_pedal_and_bends():
    midi = midi_object((0, 1, 60), (2, 3, 60))
    changes = [(64, 127, 0.5), (64, 0, 1.5), (101, 0, 0), (100, 0, 0), (6, 12, 0)]
    midi.instruments[0].control_changes = [pretty_midi.ControlChange(*change) for change in changes]
    midi.instruments[0].pitch_bends = [pretty_midi.PitchBend(100, 0), pretty_midi.PitchBend(-8192, 2)]
    assert played(midi, "end", "pitch", pedal=True) == [(1.5, 60), (3, 48)]
    assert played(midi, "end") == [1, 3]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "a score must be a path.*not NoneType"),
        (b"a.mid", "not bytes"),
        (note.Note(), "not Note"),
        (stream.Score(), "music21 Score: it holds no pitched notes"),
        (stream.Opus(), "no pitched notes"),
        (pretty_midi.PrettyMIDI(), "PrettyMIDI object: it holds no pitched notes"),
        (midi_object((-1, 1, 60)), "violin: no note can have pitch 60 from -1 to 1 s"),
        (midi_object((0, 1, 60.5)), "pitch 60.5"),
        (midi_object((0, 1e9, 60)), "limit of 24 hours"),
    ],
)
def test_refusals(source, cause):
    with pytest.raises(ScoreError, match=cause):
        read_score(source)


def test_a_path_imports_neither_library(tmp_path):
    (tmp_path / "a.mid").write_bytes(MIDI["drum channel"][0])
    (tmp_path / "a.abc").write_text("X:1\nK:C\nC")
    code = "import sys, scoreaudio.score as s; s.read_score(['a.mid', 'a.abc']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"music21", "pretty_midi", "mido", "numba"} & set(modules.stdout.split())
