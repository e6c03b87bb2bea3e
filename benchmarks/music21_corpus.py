"""Check the readers of streams and of ABC on a seeded sample of music21's corpus.

    python benchmarks/music21_corpus.py streams [--list]
    python benchmarks/music21_corpus.py abc [--list]

streams: does a parsed piece give the notes and bar numbers of its file? Also by way of music21's MusicXML export.
abc: does a tune give the pitches and onsets that abc2midi (from abcmidi) plays? Also as music21 parses it. Tempos,
ornaments, grace notes and words are taken out first, since abc2midi performs them in its own way.
"""

import argparse
import random
import re
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import music21
import numpy as np
from music21.musicxml.m21ToXml import GeneralObjectExporter

from scoreaudio.errors import ScoreError
from scoreaudio.score import read_score

CORPUS = Path(music21.__file__).parent / "corpus"
LARGEST_BYTES = {".mxl": 40_000, ".krn": 40_000, ".xml": 600_000, ".musicxml": 600_000}
PIECES_PER_GROUP, TUNES_PER_GROUP = 5, 100
PERFORMED = re.compile(r'"[^"]*"|\{[^}]*\}|![^! |]*!|[~THSORM.]')

Case = tuple[str, np.ndarray, dict[str, Callable]]  # a name, the right rows, and each way to a score


def rows(source, columns: list[str]) -> np.ndarray:
    score = read_score(source)
    return np.array(sorted(np.round(score.play(score.bar_order()).notes[columns].tolist(), 4).tolist()))


def sampled(groups: dict, count: int) -> list:
    rng = random.Random(1)
    return [each for group in groups.values() for each in rng.sample(group, min(count, len(group)))]


def stream_cases(folder: Path, columns: list[str]) -> Iterator[Case]:
    def exported(music: music21.stream.Stream) -> Path:
        (folder / "a.musicxml").write_bytes(GeneralObjectExporter(music).parse())
        return folder / "a.musicxml"

    groups = defaultdict(list)
    for path in sorted(CORPUS.rglob("*")):
        if path.stat().st_size < LARGEST_BYTES.get(path.suffix, 0) and "drum" not in path.name:
            groups[path.relative_to(CORPUS).parts[0], path.suffix].append(path)
    for path in sampled(groups, PIECES_PER_GROUP):
        music = music21.converter.parse(path, forceSource=True, storePickle=False)
        ways = {"stream": lambda music=music: music, "export": lambda music=music: exported(music)}
        yield str(path.relative_to(CORPUS)), rows(path, columns), ways


def abc_cases(folder: Path, columns: list[str]) -> Iterator[Case]:
    groups = defaultdict(list)
    for path in sorted(CORPUS.glob("*/*.abc")):
        tunes = re.split(r"(?m)^(?=X:)", path.read_text("latin-1"))[1:]
        groups[path.parent].extend((f"{path.name} {tune.splitlines()[0]}", tune) for tune in tunes)
    abc, midi = folder / "a.abc", folder / "a.mid"
    for name, tune in sampled(groups, TUNES_PER_GROUP):
        lines = [line for line in tune.replace("-8va", "clef=treble-8").splitlines() if line[:2] not in ("Q:", "R:")]
        text = "\n".join(line if re.match(r"\w:|%|$", line) else PERFORMED.sub("", line) + " %" for line in lines)
        abc.write_text(text + "\n", "utf-8")
        midi.unlink(missing_ok=True)
        subprocess.run(["abc2midi", abc, "-o", midi], capture_output=True, check=False)
        try:
            right = rows(midi, columns)
        except ScoreError:
            continue
        ways = {"scoreaudio": lambda: abc, "music21": lambda: music21.converter.parse(abc, forceSource=True)}
        yield name, right, ways


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["streams", "abc"])
    parser.add_argument("--list", action="store_true", help="name the pieces that are not the same")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases, columns, slack_s = {
        "streams": (stream_cases, ["pitch", "start", "end", "measure"], 0.001),
        "abc": (abc_cases, ["pitch", "start"], 0.03),  # abc2midi spreads its chords
    }[options.check]
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        for name, right, ways in cases(Path(folder), columns):
            for way, source in ways.items():
                try:
                    found = rows(source(), columns)
                    same = found.shape == right.shape and np.allclose(found, right, rtol=0, atol=slack_s)
                    outcome = "same" if same else "different"
                except Exception:  # whatever music21 raises counts as its refusal
                    outcome = "refused"
                counts[way][outcome] += 1
                if options.list and outcome != "same":
                    print(f"{way}: {outcome}: {name}")
    for way, outcomes in counts.items():
        print(f"{way:12}", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))


if __name__ == "__main__":
    main()
