"""Render further cases for accuracy.py: quartets, winds, orchestra, choir, songs and worn piano discs.

The music is from music21's corpus and SWD, the timing is random, and fluidsynth plays it with the sound fonts given.
Use fonts that the note detector was not trained on.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pretty_midi
import soundfile
from music21 import corpus

sys.path.append(str(Path(__file__).parents[1] / "models"))

from rooms import recorded, wander

from scoreaudio.annotations.note_files import write_notes
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ

LENGTH_S = 75
QUARTETS = (
    "haydn/opus74no1/movement1.mxl",
    "mozart/k155/movement2.mxl",
    "beethoven/opus59no1/movement3.mxl",
    "mozart/k458/movement1.mxl",
    "schumann_robert/opus41no1/movement3.mxl",
    "beethoven/opus18no1/movement2.krn",
)
CHORALES = ("bach/bwv66.6.mxl", "bach/bwv7.7.mxl", "bach/bwv26.6.mxl", "bach/bwv244.62.mxl")
SONGS = (1, 4, 7, 11, 13, 20)
# For each part from the top down, the programs that play it, each with its octave shift.
BANDS = {
    "strings": [[(40, 0)], [(40, 0)], [(41, 0)], [(42, 0)]],
    "winds": [[(73, 0)], [(68, 0)], [(71, 0)], [(70, 0)]],
    "orchestra": [[(48, 0), (73, 1)], [(48, 0), (68, 0)], [(48, 0), (60, 0)], [(48, 0), (43, -1), (70, 0)]],
    "choir": [[(52, 0)]] * 4,
    "lied": [[(53, 0)], [(0, 0)]],
    "shellac": [[(0, 0)]] * 4,
}


def render(source, band, font, folder, rng, old):
    score = read_score(source)
    played = score.play(score.bar_order("none"))
    notes = played.notes[(played.notes["start"] < LENGTH_S) & (played.flags == 0)]
    notes["end"] = notes["end"].clip(None, LENGTH_S + 1)
    grid_s = np.arange(0, LENGTH_S + 3, 0.25)
    stretch = rng.normal(0, 0.2) + 0.15 * wander(rng, len(grid_s), 12) + rng.normal(0, 0.08, len(grid_s))
    stretch += (rng.random(len(grid_s)) < 0.015) * rng.uniform(0.5, 1.8, len(grid_s))
    time_s = 0.7 + np.cumsum(0.25 * np.exp(stretch))

    parts = sorted(set(notes["instrument"]), key=lambda name: -notes["pitch"][notes["instrument"] == name].mean())
    parts.sort(key=lambda name: b"oice" not in name)
    midi, truth = pretty_midi.PrettyMIDI(resolution=960), []
    for rank, name in enumerate(parts):
        part, players = notes[notes["instrument"] == name], band[min(rank, len(band) - 1)]
        piano = players[0][0] == 0
        own_s = (0.005 if piano else 0.025) * wander(rng, len(grid_s), 2)
        start_s = np.interp(part["start"], grid_s, time_s + own_s) + rng.normal(0, 0.012, len(part))
        end_s = np.maximum(np.interp(part["end"], grid_s, time_s), start_s + 0.05)
        velocity = (
            75 + 14 * np.interp(start_s, time_s, wander(rng, len(time_s), 16)) + rng.normal(0, 7, len(part))
        ).clip(25, 120)
        truth.append(np.c_[start_s, end_s, part["pitch"], np.ones(len(part))])
        for program, octave in players:
            track = pretty_midi.Instrument(program)
            track.control_changes.append(pretty_midi.ControlChange(1, 0 if piano else int(rng.integers(20, 127)), 0))
            for start, end, pitch, force in zip(start_s, end_s, part["pitch"], velocity, strict=True):
                track.notes.append(
                    pretty_midi.Note(int(force), int(pitch) + 12 * octave, start, max(start + 0.04, end - 0.05))
                )
            midi.instruments.append(track)
    with tempfile.TemporaryDirectory() as tmp:
        midi.write(f"{tmp}/in.mid")
        options = ["-niq", "-R0", "-C0", f"-r{RATE_HZ}", "-Ofloat", "-F", f"{tmp}/out.wav"]
        subprocess.run(["fluidsynth", *options, font, f"{tmp}/in.mid"], check=True, capture_output=True)
        dry = soundfile.read(f"{tmp}/out.wav", dtype="float32")[0].mean(axis=1)
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / "audio.flac", recorded(rng, dry, old), RATE_HZ)
    write_notes(notes, folder / "score.mid")
    np.savetxt(folder / "truth.csv", np.concatenate(truth), "%g", ";", header="start;end;pitch;timed", comments="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swd", type=Path, help="the SWD release")
    parser.add_argument("fonts", type=Path, nargs="+")
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    quartets, chorales = ([Path(corpus.__file__).parent / name for name in names] for names in (QUARTETS, CHORALES))
    songs = [args.swd / f"01_RawData/score_midi/Schubert_D911-{number:02}.mid" for number in SONGS]
    for name, band in BANDS.items():
        for number, source in enumerate({"choir": chorales, "lied": songs}.get(name, quartets)):
            font, old = args.fonts[(number + args.seed) % len(args.fonts)], name == "shellac" or number % 3 == 2
            render(source, band, font, args.out / name / f"{name}-{args.seed}-{number}", rng, old)


if __name__ == "__main__":
    main()
