"""Compare the notes of MuseScore files with those of their twins: MusicXML exports, or DCML's note tables.

    python benchmarks/musescore_twins.py FOLDER [--suffix .mscz] [--every N] [--list]

FOLDER is a copy of OpenScore's Lieder or StringQuartets, where NAME.mxl lies beside NAME.mscz or NAME.mscx, or of a
DCML corpus, with MS3/NAME.mscx and notes/NAME.notes.tsv. Each measure is the F of two multisets of notes:

    pitches   every note as `scoreaudio notes` gives it, with repeats and ornaments played
    printed   the pitches of each bar once, with ties joined, and without grace notes or the strokes of ornaments
    onsets    the same notes with their onsets in quarters
    lengths   and with their lengths
    bars      the same notes with their bar numbers

A note table has no repeat signs or trills, so it is only compared as printed, with the first endings left out.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from scoreaudio.errors import ScoreAudioError
from scoreaudio.score.dcml import read_dcml_table
from scoreaudio.score.formats import read_xml, score_text
from scoreaudio.score.notation import Notation
from scoreaudio.score.signs import JUMPS

GOOD_F = 0.98
STEPS_PER_QUARTER = 48
MEASURES = ("pitches", "printed", "onsets", "lengths", "bars")


def twins(folder: Path) -> Iterator[tuple[Path, Path]]:
    for path in sorted(folder.rglob("*.msc[xz]")):
        tables = (path.parent.parent / "notes" / f"{path.stem}{suffix}" for suffix in (".notes.tsv", ".tsv"))
        if twin := next(filter(Path.exists, [path.with_suffix(".mxl"), *tables]), None):
            yield path, twin


def notation_of(path: Path) -> Notation:
    return read_dcml_table(path) if path.suffix == ".tsv" else read_xml(score_text(path.read_bytes()))


def described(path: Path, straight: bool) -> tuple[dict[str, Counter], float, str]:
    """The notes for each measure, the CPU time that reading took, and the order of bars."""
    started = time.process_time()
    notation = notation_of(path)
    cpu_s = time.process_time() - started
    plain = as_printed(notation, straight).to_score(str(path))
    started = time.process_time()
    score = notation.to_score(str(path))
    cpu_s += time.process_time() - started
    notes = plain.play(plain.bar_order("none")).notes
    pitches = notes["pitch"].tolist()
    # Odd steps, so that no usual onset lies halfway between two of them.
    onsets, ends = ((notes[edge] * STEPS_PER_QUARTER + 0.013).round().tolist() for edge in ("start", "end"))
    order = score.bar_order()
    described = {
        "pitches": score.play(order).notes["pitch"].tolist(),
        "printed": pitches,
        "onsets": zip(pitches, onsets, strict=True),
        "lengths": zip(pitches, onsets, ends, strict=True),
        "bars": zip(pitches, notes["measure"].tolist(), strict=True),
    }
    return {name: Counter(rows) for name, rows in described.items()}, cpu_s, str(order)


def as_printed(notation: Notation, straight: bool) -> Notation:
    """A copy in which a quarter lasts a second. Only if it is to be played `straight` does it keep its endings."""
    notes = [replace(note, trill_semitones=0, stroke_quarters=0) for note in notation.notes if note.length]
    signs = [placed for placed in notation.signs if straight and placed[2].mark not in JUMPS]
    return replace(notation, notes=notes, tempos={(0, 0): 60}, signs=signs)


def f_measure(ours: Counter, theirs: Counter) -> float:
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    parser.add_argument("--suffix", default="", help="take only .mscx or .mscz files")
    parser.add_argument("--list", action="store_true", help="name the files that differ")
    args = parser.parse_args()
    results = defaultdict(list)
    totals = Counter()
    pairs = [pair for pair in twins(args.folder) if pair[0].name.endswith(args.suffix)][:: args.every]
    for path, twin in pairs:
        try:
            (ours, our_s, our_order), (theirs, their_s, their_order) = (
                described(one, twin.suffix == ".tsv") for one in (path, twin)
            )
        except ScoreAudioError as error:
            print(f"refused: {path} or its twin: {error}")
            continue
        own = {name: f_measure(ours[name], theirs[name]) for name in MEASURES[twin.suffix == ".tsv" :]}
        for name, value in own.items():
            results[name].append(value)
        same_order = our_order == their_order or twin.suffix == ".tsv"
        totals.update(our_s=our_s, their_s=their_s, other_order=int(not same_order), notes=ours["printed"].total())
        if args.list and (min(own.values()) < GOOD_F or not same_order):
            figures = " ".join(f"{name} {value:.3f}" for name, value in own.items())
            print(figures, "same order " if same_order else "other order", path, flush=True)
    print(f"{len(pairs)} pairs, {totals['notes']} notes; {totals['other_order']} have another order of bars")
    for name, values in results.items():
        good, same = (np.greater_equal(values, least).sum() for least in (GOOD_F, 1))
        print(f"{name:8} F >= {GOOD_F}: {good} ({good / len(pairs):.1%}); F = 1: {same}; mean {np.mean(values):.4f}")
    print(f"CPU time: MuseScore files {totals['our_s']:.1f} s, twins {totals['their_s']:.1f} s")


if __name__ == "__main__":
    main()
