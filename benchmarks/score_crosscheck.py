"""Read music21's corpus and the scores in a data folder, and compare the notes with a second reader's.

    python benchmarks/score_crosscheck.py DATA [--list]

Printed scores are compared with partitura, bar by bar as printed and in quarters. Where the two differ, music21 gives
a third opinion. Their results are kept in --cache. Printed scores with a MIDI twin are also compared with that.
Needs partitura and music21.
"""

import argparse
import hashlib
import json
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import music21
import numpy as np
import partitura

from scoreaudio.errors import ScoreError
from scoreaudio.score import GRACE, ORNAMENT, read_score
from scoreaudio.score.formats import read_xml, score_text
from scoreaudio.score.kern import read_kern

SUFFIXES = (".xml", ".musicxml", ".mxl", ".krn", ".mei")
SLACK_QUARTERS = 0.03
MOST_NOTES_FOR_MUSIC21 = 5000  # longer scores can take it minutes

Rows = list[tuple[int, float, float]]  # pitch, onset and length in quarters, without grace notes


def our_rows(path: Path) -> Rows:
    """With trills and tremolos left as printed, since the other readers do not play them."""
    notation = (read_kern if path.suffix == ".krn" else read_xml)(score_text(path.read_bytes()))
    notation.tempos = {(0, 0): 60}
    for note in notation.notes:
        note.trill_semitones = note.stroke_quarters = 0
    notation.notes = [note for note in notation.notes if note.length]
    score = notation.to_score(str(path))
    notes = score.play(range(len(score.written_bars))).notes
    return [(pitch, start, end - start) for pitch, start, end in notes[["pitch", "start", "end"]].tolist()]


def partitura_rows(path: Path) -> Rows:
    notes = partitura.load_score(str(path)).note_array()
    return notes[notes["duration_quarter"] > 0][["pitch", "onset_quarter", "duration_quarter"]].tolist()


def music21_rows(path: Path) -> Rows:
    score = music21.converter.parse(path, forceSource=True, storePickle=False).toSoundingPitch().stripTies()
    notes = [note for note in score.flatten().notes if note.quarterLength]
    return [(pitch.midi, float(note.offset), float(note.quarterLength)) for note in notes for pitch in note.pitches]


def remembered(reader, path: Path, cache: Path) -> dict:
    entry = cache / f"{reader.__name__}-{hashlib.sha256(path.read_bytes()).hexdigest()}.json"
    if not entry.exists():
        started = time.process_time()
        try:
            rows = reader(path)
        except Exception:  # whatever the library raises counts as its refusal
            rows = []
        entry.write_text(json.dumps({"rows": rows, "cpu_s": time.process_time() - started}))
    return json.loads(entry.read_text())


def difference(ours: Rows, theirs: Rows) -> str:
    if not theirs:
        return "it cannot read the file"
    if len(ours) != len(theirs):
        return "it has more notes" if len(theirs) > len(ours) else "it has fewer notes"
    a, b = (np.array(sorted((p, round(t, 2), round(d, 2)) for p, t, d in rows)) for rows in (ours, theirs))
    if (a[:, 0] != b[:, 0]).any():
        return "other pitches"
    if np.ptp(a[:, 1] - b[:, 1]) > SLACK_QUARTERS:
        return "other onsets"
    return "other lengths" if np.abs(a[:, 2] - b[:, 2]).max() > SLACK_QUARTERS else "same notes"


def against_libraries(paths: list[Path], cache: Path, listing: bool) -> None:
    files = defaultdict(list)
    our_s = their_s = 0.0
    for path in paths:
        started = time.process_time()
        try:
            ours = our_rows(path)
        except ScoreError as error:
            files[f"refused by scoreaudio: {error}", ""].append(path)
            continue
        our_s += time.process_time() - started
        second = remembered(partitura_rows, path, cache)
        their_s += second["cpu_s"]
        kind, third = difference(ours, second["rows"]), ""
        if kind != "same notes" and len(ours) > MOST_NOTES_FOR_MUSIC21:
            third = "too long to ask music21"
        elif kind != "same notes":
            agrees = difference(ours, remembered(music21_rows, path, cache)["rows"]) == "same notes"
            third = "music21 agrees with scoreaudio" if agrees else "music21 differs too"
        files[f"{'kern' if path.suffix == '.krn' else 'MusicXML'}, partitura: {kind}", third].append(path)
    for (kind, third), members in sorted(files.items()):
        print(f"{len(members):5}  {kind}  {third}")
        if listing and not kind.endswith("same notes"):
            print(*(f"         {path}" for path in members), sep="\n")
    print(f"{len(paths)} files; CPU time: scoreaudio {our_s:.0f} s, partitura {their_s:.0f} s")


def against_twins(paths: list[Path], listing: bool) -> None:
    """Counts of each pitch, since the twins have a tempo of their own."""
    totals = Counter()
    for path in paths:
        twins = [path.with_suffix(".mid"), path.parent.parent / "score_midi" / f"{path.stem}.mid"]
        for twin in filter(Path.exists, twins):
            score, midi = read_score(path), read_score(twin)
            theirs = midi.play(midi.route).notes
            ways = [score.play(score.bar_order(repeats)) for repeats in ("written", "none")]
            played = min(ways, key=lambda way: abs(len(way.notes) - len(theirs)))
            pitches = Counter(theirs["pitch"].tolist())
            firm = played.notes[played.flags & (GRACE | ORNAMENT) == 0]
            counts = {
                "files": 1,
                "notes in the twins": len(theirs),
                "only in the twins": (pitches - Counter(played.notes["pitch"].tolist())).total(),
                "only in print": (
                    Counter(pitch for pitch, _ in set(firm[["pitch", "start"]].tolist())) - pitches
                ).total(),
                "unisons": len(firm) - len(set(firm[["pitch", "start"]].tolist())),
            }
            totals.update(counts)
            if listing:
                print(f"         {path}  {counts}")
    print("MIDI twins:", ", ".join(f"{count} {name}" for name, count in totals.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "scoreaudio" / "crosscheck")
    parser.add_argument("--list", action="store_true", help="name the files that differ")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    args.cache.mkdir(parents=True, exist_ok=True)
    corpus, own = (
        sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)
        for folder in (Path(music21.__file__).parent / "corpus", args.data)
    )
    against_libraries(corpus + own, args.cache, args.list)
    against_twins(own, args.list)


if __name__ == "__main__":
    main()
