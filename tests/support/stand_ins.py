"""One short made-up piece, laid out as each release lays out its files, with each release's decoys beside it."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py
import mido
import numpy as np
import soundfile

from scoreaudio.annotations.midi_files import to_pretty_midi
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.records import make_notes
from scoreaudio.timebase import RATE_HZ

BARS = 8
BAR_S = 2.0


@dataclass(frozen=True)
class StandIn:
    root: Path
    id: str
    notes: np.ndarray  # as they sound in the audio
    audio: Path


@cache
def written(seed=0):
    """A bass note for each bar under a melody in quarters, at 120 quarters a minute."""
    random = np.random.default_rng(seed)
    melody = 60 + np.cumsum(random.integers(1, 12, 4 * BARS)) % 19
    bass = 43 + np.cumsum(random.integers(1, 12, BARS)) % 12
    start_s = np.r_[np.arange(4 * BARS) * BAR_S / 4, np.arange(BARS) * BAR_S]
    length_s = np.r_[np.full(4 * BARS, BAR_S / 4), np.full(BARS, BAR_S)]
    return np.sort(make_notes(start_s, start_s + length_s, np.r_[melody, bass]), order=["start", "pitch"])


def played(transposition=0, seed=0):
    notes = with_rubato(written(seed), seed)
    notes["pitch"] += transposition
    for name in ("start", "end"):
        notes[name] = notes[name].round(3)
    return notes


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_rows(path, header, rows, separator=";"):
    return write(path, "\r\n".join([header, *(separator.join(map(str, row)) for row in rows)]))


def write_audio(path, notes, lead_in_s=0.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.r_[np.zeros(round(lead_in_s * RATE_HZ)), synthesize(notes)]
    soundfile.write(path, 0.5 * samples / np.abs(samples).max(), RATE_HZ)
    return path


def bar_times_s(notes):
    return [*notes["start"][written()["start"] % BAR_S == 0][::2], notes["end"].max()]


def measure_rows(notes):
    return zip(bar_times_s(notes), [*range(1, BARS + 1), BARS + 0.999], strict=True)


def note_rows(notes, *more):
    return [(start, end, pitch, pitch % 12, *more) for start, end, pitch in notes[["start", "end", "pitch"]].tolist()]


def musicxml(notes):
    def note(row, quarters):
        name = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")[row["pitch"] % 12]
        pitch = f"<step>{name[0]}</step><alter>{len(name) - 1}</alter><octave>{row['pitch'] // 12 - 1}</octave>"
        return f"<note><pitch>{pitch}</pitch><duration>{quarters}</duration><voice>{quarters}</voice></note>"

    metre = "<attributes><divisions>1</divisions><time><beats>4</beats><beat-type>4</beat-type></time></attributes>"
    bars = [
        f'<measure number="{number}">{metre * (number == 1)}{"".join(note(row, 1) for row in bar[1:])}'
        f"<backup><duration>4</duration></backup>{note(bar[0], 4)}</measure>"
        for number, bar in enumerate(notes.reshape(BARS, 5), 1)
    ]
    parts = '<part-list><score-part id="P1"><part-name>Piano</part-name></score-part></part-list>'
    return f'<?xml version="1.0"?><score-partwise>{parts}<part id="P1">{"".join(bars)}</part></score-partwise>'


def notes_midi(notes):
    to_pretty_midi(notes).write(buffer := io.BytesIO())
    return buffer.getvalue()


def swd(root, work="Schubert_D911-18", version="HU33"):
    id, notes, annotations = f"{work}_{version}", played(-3), root / "02_Annotations"
    first_s, middle_s, last_s = bar_times_s(notes)[::4]
    write(root / f"01_RawData/score_midi/{work}.mid", notes_midi(written()))
    write(root / f"01_RawData/score_musicxml/{work}.xml", musicxml(written(1)))
    write_rows(annotations / "ann_score_globalkey.csv", "WorkID;key", [(f'"{work}"', '"Db:maj"')])
    write_rows(annotations / "ann_audio_globalkey.csv", "WorkID;PerformanceID;key", [(work, version, '"A#:maj"')])
    write_rows(annotations / f"ann_audio_measure/{id}.csv", "start;measure", measure_rows(notes))
    header = "start;end;pitch;pitchclass;instrument"
    write_rows(annotations / f"ann_audio_note/{id}.csv", header, note_rows(notes, '"piano"'))
    chords = [(first_s, middle_s, '"A#/D"', '"A#:(3,5)/D"'), (middle_s, last_s, '"F:7"', '"F:(3,5,b7)"')]
    write_rows(annotations / f"ann_audio_chord/{id}.csv", "start;end;shorthand;extended", chords)
    for annotator, key in enumerate(["A#:maj", "G#:maj", "F#:maj"], 1):
        path = annotations / f"ann_audio_localkey-ann{annotator}/{id}.csv"
        write_rows(path, "start;end;key", [(first_s, last_s, key)])
    write_audio(root / f"03_ExtraMaterial/HU33_originalShort_musopen/{id}.wav", played(seed=1))
    return StandIn(root, id, notes, write_audio(root / f"01_RawData/audio_wav/{id}.wav", notes))


def bsd(root, work="Beethoven_Op002No1-01", version="FG58"):
    root = root / "Beethoven_Piano_Sonata_Dataset_v2"
    id, notes, annotations = f"{work}_{version}", played(), root / "2_Annotations"
    first_s, middle_s, last_s = bar_times_s(notes)[::4]
    write(root / f"0_RawData/score_xml_unfolded/{work}.xml", musicxml(written()))
    write(root / f"0_RawData/score_xml_repetitions/{work}.xml", musicxml(written(1)))
    rows = [(f"{time_s:07.3f}", f"{number:07.3f}") for time_s, number in measure_rows(notes)]
    write_rows(annotations / f"ann_audio_measure/{id}.csv", "time;measure", rows)
    header = "start;end;start_meas;end_meas;pitch;pitchname;timesig;articulation;duration"
    rows = [(start, end, 1, 2, pitch, "C4", "4/4", "", end - start) for start, end, pitch, _ in note_rows(notes)]
    write_rows(annotations / f"ann_audio_note/{id}.csv", header, rows)
    chords = [(first_s, middle_s, "F:min", "F:min"), (middle_s, last_s, "B:(bb3, b5, bb7)/Db", "F:min")]
    write_rows(annotations / f"ann_audio_chord/{id}.csv", "start;end;shorthand;localkey", chords)
    write_rows(annotations / f"ann_audio_localkey/{id}.csv", "start;end;localkey", [(first_s, last_s, "F:min")])
    write_audio(root / f"0_RawData/audio_ripped/{version}/{id}.wav", played(seed=1))
    return StandIn(root, id, notes, write_audio(root / f"1_Audio/{id}.wav", notes))


def war(root, work="Wagner_WWV086B-3", version="KeilberthFurtw1952"):
    id, notes = f"{work}_{version}", played()
    write(root / f"01_RawData/score_midi/{work}.mid", notes_midi(written()))
    write_rows(root / f"02_Annotations/ann_audio_measure/{id}.csv", "start;measure", measure_rows(notes))
    early = [(round(start - 0.2, 3), round(end - 0.2, 3), *rest) for start, end, *rest in note_rows(notes)]
    write_rows(root / f"02_Annotations/ann_audio_note/{id}.csv", "start;end;pitch;pitchclass", [*early, early[3]])
    return StandIn(root, id, notes, write_audio(root / f"01_RawData/audio_wav/{id}.wav", notes))


def mun(root, id="2303", part="test"):
    notes = played()
    (root / "musicnet/test_labels").mkdir(parents=True, exist_ok=True)
    rows = [
        (round(start * 44100), round(end * 44100), 41 if pitch >= 60 else 43, pitch, 0.0, 0.5, "Eighth")
        for start, end, pitch, _ in note_rows(notes)
    ]
    header = "start_time,end_time,instrument,note,start_beat,end_beat,note_value"
    write_rows(root / f"musicnet/{part}_labels/{id}.csv", header, rows, ",")
    return StandIn(root, id, notes, write_audio(root / f"musicnet/{part}_data/{id}.wav", notes))


def smd(root, id="Bach_BWV849-01_001_20090916-SMD"):
    """Every note is there twice, and the pedal is down from 1 s to 4 s."""
    notes = played()
    path = write(root / f"midi/{id}.mid", notes_midi(np.repeat(notes, 2)))
    midi = mido.MidiFile(path)
    ticks_per_s = 2 * midi.ticks_per_beat
    midi.add_track().extend(
        mido.Message(
            "control_change", channel=channel, control=64, value=value, time=wait_s * ticks_per_s * (not channel)
        )
        for value, wait_s in [(90, 1), (30, 3)]
        for channel in (0, 1)
    )
    midi.save(path)
    write_audio(root / f"midi_wav_22050_mono/{id}.wav", played(seed=1))
    return StandIn(root, id, notes, write_audio(root / f"wav_44100_stereo/{id}.wav", notes))


def arrays(out, id, names=("pitch", "pitch_class", "valid")):
    with h5py.File(out / f"{id}.h5") as file:
        return {name: file[name][:] for name in names}


def onset_errors_s(truth, notes):
    """For each true note, how far the nearest label of its pitch starts from it."""
    distances_s = np.abs(truth["start"][:, None] - notes["start"])
    return np.where(truth["pitch"][:, None] == notes["pitch"], distances_s, np.inf).min(axis=1)
