"""The record beside each weight file: how it was made, and how good it is on made-up music that it has not met."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pretty_midi

from scoreaudio.files import sha256_of

PACKAGE = Path(__file__).parents[1] / "scoreaudio"
UNHEARD_FONT = Path(pretty_midi.__file__).with_name("TimGM6mb.sf2")
UNHEARD_SEED = 10**9  # beyond those of any training clip


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("fonts", type=Path, nargs="*", help="General MIDI sound fonts; with none, only measure")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def parser_for_fit(description, pieces):
    parser = parser_for(description)
    parser.add_argument("--cases", type=Path, nargs="*", default=[], help="folders of real cases, with right scores")
    parser.add_argument("--pieces", type=int, default=pieces)
    return parser


def cases_in(folders):
    return sorted({path.parent for folder in folders for path in folder.rglob("score.*")}, key=lambda case: case.name)


def cached(path, make_arrays):
    """The arrays in the .npz file at `path`, which is written if it is given and missing."""
    if path and path.exists():
        return np.load(path).values()
    arrays = list(make_arrays())
    if path:
        np.savez(path, *arrays)
    return arrays


def write_record(weights, args, options, quality):
    """Without fonts nothing was trained, and only the quality is renewed. `options` name the arguments that matter."""
    path = weights.with_suffix(".json")
    record = json.loads(path.read_text(encoding="utf-8"))
    if fonts := [font.name for font in args.fonts]:
        settings = [f"--{name} {getattr(args, name)}" for name in (*options, "seed")]
        command = " ".join(["python", f"models/{Path(sys.argv[0]).name}", *fonts, *settings])
        record = {"sha256": sha256_of(weights), "command": command, "seed": args.seed, "sound_fonts": fonts}
        if folders := getattr(args, "cases", None):
            record["command"] += " --cases CASES"
            record["cases"] = " ".join(case.name for case in cases_in(folders))
    record["quality"] = {
        name: value if isinstance(value, str) else round(float(value), 3) for name, value in quality.items()
    }
    path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    print(json.dumps(record["quality"], indent=2))


def average_precision(chance, truth):
    ranked = truth.ravel()[np.argsort(-chance.ravel(), kind="stable")]
    return (np.cumsum(ranked) / np.arange(1, len(ranked) + 1))[ranked].mean()
