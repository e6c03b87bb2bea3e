"""CPU time to read MIDI files into notes, beside three libraries.

    python benchmarks/midi_speed.py FILE ...

The best of five runs. mido only decodes the events. Needs mido, pretty_midi and symusic.
"""

import argparse
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import mido
import pretty_midi
import symusic

from scoreaudio.score import read_score

READERS = {
    "scoreaudio": read_score,
    "mido": mido.MidiFile,
    "pretty_midi": pretty_midi.PrettyMIDI,
    "symusic": lambda path: symusic.Score(path).to("second"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    warnings.simplefilter("ignore")
    for path in parser.parse_args().files:
        notes = read_score(path).written_notes
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB, {len(notes)} notes, {notes['end'].max():.0f} s")
        for name, read in READERS.items():
            best_s = min(timeit.repeat(partial(read, str(path)), timer=time.process_time, number=1, repeat=5))
            print(f"    {name:12} {1000 * best_s:7.1f} ms")


if __name__ == "__main__":
    main()
