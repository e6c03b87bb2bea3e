"""Give the test suite's small scores to other libraries, and count how many each reads rightly.

    python benchmarks/score_libraries.py [--list]

Each library unfolds repeats, joins ties and transposes as its manual says. Times are compared in quarters for printed
formats, so cases about tempo are left out there, as are those whose right notes are this project's own choice.
Needs music21, partitura, pretty_midi, symusic and verovio, through which partitura reads MEI too.
"""

import argparse
import base64
import sys
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import music21
import numpy as np
import partitura
import pretty_midi
import symusic
import verovio

import scoreaudio

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "score"))
from score_cases import all_cases
from test_midi_files import sequenced_cases

OUR_CHOICES = ("trill", "tremolo", "hidden", "twice", "written as cues", "without a", "no length", "second movement")
ABOUT_TEMPO = ("tempo", "metronome")


def with_scoreaudio(path: Path) -> list:
    return scoreaudio.notes(path)[["start", "pitch", "end"]].tolist()


def with_music21(path: Path) -> list:
    score = music21.converter.parse(path, forceSource=True, storePickle=False)
    notes = score.toSoundingPitch().expandRepeats().stripTies().flatten().notes
    return [(n.offset / 2, pitch.midi, (n.offset + n.quarterLength) / 2) for n in notes for pitch in n.pitches]


def with_partitura(path: Path) -> list:
    notes = partitura.score.unfold_part_maximal(partitura.load_score(str(path)), ignore_leaps=False).note_array()
    onsets = notes["onset_quarter"] - min(notes["onset_quarter"].min(), 0)
    return list(zip(onsets / 2, notes["pitch"], (onsets + notes["duration_quarter"]) / 2, strict=True))


def with_pretty_midi(path: Path) -> list:
    tracks = pretty_midi.PrettyMIDI(str(path)).instruments
    return [(note.start, note.pitch, note.end) for track in tracks if not track.is_drum for note in track.notes]


def with_symusic(path: Path) -> list:
    tracks = symusic.Score(path).to("second").tracks
    return [(note.time, note.pitch, note.end) for track in tracks if not track.is_drum for note in track.notes]


def with_verovio(path: Path) -> list:
    """By way of the MIDI that it renders, and in a process of its own, since some scores crash it."""
    with ProcessPoolExecutor(1) as process:
        midi = symusic.Score.from_midi(process.submit(rendered_by_verovio, path).result())
    tick_s = 0.5 / midi.ticks_per_quarter  # it releases each note one tick early
    return [(n.time * tick_s, n.pitch, (n.end + 1) * tick_s) for track in midi.tracks for n in track.notes]


def rendered_by_verovio(path: Path) -> bytes:
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions({"breaks": "none", "mdivAll": True, "midiNoCue": True})
    if not toolkit.loadFile(str(path)):
        raise ValueError(path)
    return base64.b64decode(toolkit.renderToMIDI())


def outcome(reader, path: Path, right: list) -> str:
    try:
        found = sorted(np.array(reader(path), float).round(4).tolist())
    except Exception:  # whatever the library raises counts as its refusal
        return "refused"
    return "right" if len(found) == len(right) and np.allclose(found, right, atol=1e-3) else "silently wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--list", action="store_true", help="name the cases that are not read rightly")
    listing = parser.parse_args().list
    warnings.simplefilter("ignore")
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        for name, suffix, content, right in [*all_cases(), *sequenced_cases()]:
            is_midi = suffix == ".mid"
            if any(word in name for word in OUR_CHOICES + (() if is_midi else ABOUT_TEMPO)):
                continue
            path = Path(folder) / f"score{suffix}"
            path.write_bytes(content)
            others = (with_pretty_midi, with_symusic) if is_midi else (with_music21, with_partitura)
            for reader in (with_scoreaudio, *others, *([with_verovio] if suffix == ".mei" else [])):
                results[suffix, reader.__name__.removeprefix("with_")][outcome(reader, path, right)].append(name)
    for (suffix, reader), cases in sorted(results.items()):
        print(f"{suffix:10} {reader:12}", ", ".join(f"{len(names)} {kind}" for kind, names in sorted(cases.items())))
        for kind in ("silently wrong", "refused") if listing else ():
            print(f"    {kind}:", "; ".join(cases[kind]))


if __name__ == "__main__":
    main()
