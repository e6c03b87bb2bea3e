"""How many recordings `pair` finds among many scores, how many rows are wrong, and how long it takes beside `build`.

A case is a folder with `score.*` and `audio.*` or `performance.mid`. The cases are paired as they are, joined into
discs, and with their own scores left out. `--scale` times the work again with so many times the scores and recordings.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import cases
import numpy as np
import soundfile
import soxr

from scoreaudio import ScoreAudioError
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio import open_recording, probe_duration_s
from scoreaudio.catalog.pairs import read_pairs
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ

PIECES_ON_A_DISC = 12
EDITION_SHARE = 2 / 3


def command(*arguments):
    """Run it on one core, and return its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-m", "scoreaudio", *arguments, "-j1"], stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        print(f"{arguments[0]} failed")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def paired(scores, audio):
    """The rows, and the CPU seconds for them."""
    table = audio.with_name(f"{scores.name}-{audio.name}.csv")
    table.unlink(missing_ok=True)
    seconds = command("pair", scores, audio, "-o", table)
    return read_pairs(table) if table.read_text().count("\n") > 1 else [], seconds


@cache
def progressions(path):
    """Each three successive chords of a score, apart from their key."""
    score = read_score(path)
    played = score.play(score.bar_order("all"))
    notes = played.notes[played.flags == 0]
    chords = np.split(notes["pitch"].tolist(), np.flatnonzero(np.diff(notes["start"]) > 0.03) + 1)
    return {
        tuple(frozenset((chord - three[0].min()) % 12) for chord in three)
        for three in zip(chords, chords[1:], chords[2:], strict=False)
    }


def is_right(score, case):
    """Its own score, or another edition by a test that needs no audio. Others are printed, to be looked at."""
    ours, theirs = progressions(score.resolve()), progressions(score_of(case))
    shared = len(ours & theirs) / min(len(ours), len(theirs))
    if shared < EDITION_SHARE:
        print(f"  {case.name} was given {score.resolve()}, which shares {shared:.0%} of its progressions")
    return shared >= EDITION_SHARE


def score_of(case):
    return min(case.glob("score.*"), key=lambda path: path.suffix == ".mid")


def linked(folder, files):
    folder.mkdir()
    for number, path in enumerate(files):
        (folder / f"{number:05}{path.suffix}").symlink_to(path.resolve())
    return folder


def samples_of(path, speed=1.0):
    with open_recording(path) as recording:
        return soxr.resample(recording.read(0, recording.sample_count), RATE_HZ * speed, RATE_HZ)


def singles(found, scores, audio):
    rows, _ = paired(scores, audio)
    right = [int(row.audio[0].stem) for row in rows if is_right(row.score, found[int(row.audio[0].stem)])]
    long = np.array([probe_duration_s(cases.audio_of(case)) >= 60 for case in found])
    whole = np.isin(np.arange(len(found)), right)
    for name, group in ("of a minute or more", long), ("shorter", ~long):
        missed = ", ".join(found[number].name for number in np.flatnonzero(group & ~whole))
        print(f"recordings {name}: found {whole[group].sum()} of {group.sum()}. Missed: {missed}")
    parts = ", ".join(found[int(row.audio[0].stem)].name for row in rows if row.end_s)
    print(f"wrong rows: {len(rows) - len(right)} of {len(rows)}. Rows for a part of their file: {parts}")


def absent(found, others, audio):
    rows, _ = paired(linked(audio.with_name("others"), others), audio)
    wrong = sum(not is_right(row.score, found[int(row.audio[0].stem)]) for row in rows)
    print(f"without their own scores: {len(rows) - wrong} rows for other editions, and {wrong} wrong ones")


def music_span_s(case, samples, speed):
    """What lies within 25 dB of the loud passages, but not outside the true notes where those are known."""
    power = samples[: len(samples) // 2205 * 2205].reshape(-1, 2205).var(axis=1)
    span_s = np.flatnonzero(power > np.percentile(power, 95) / 300)[[0, -1]] / 10 + [0.1, 0]
    if (case / "truth.csv").exists():
        notes_s = cases.read_columns(case / "truth.csv", "start", "end") / speed
        return span_s.clip(notes_s.min(), notes_s.max())
    return span_s


def discs(found, scores, rng):
    """Each piece at another speed, and so in another key and tuning. Gaps are 1 to 4 s, and a third have noise."""
    (folder := scores.with_name("discs")).mkdir()
    pieces = []  # disc, case, and the seconds at which its file begins, its music begins and ends, and its file ends
    for disc, numbers in enumerate(np.array_split(rng.permutation(len(found)), -(-len(found) // PIECES_ON_A_DISC))):
        with soundfile.SoundFile(folder / f"{disc}.flac", "w", RATE_HZ, 1) as file:
            for case in (found[number] for number in [*numbers, numbers[-1]]):
                samples = samples_of(cases.audio_of(case), speed := 2 ** (rng.uniform(-1, 1) / 12))
                samples *= rng.uniform(0.3, 0.9) / np.abs(samples).max()
                music_s = music_span_s(case, samples, speed)
                pieces.append((disc, case, *(file.frames / RATE_HZ + np.r_[0, music_s, len(samples) / RATE_HZ])))
                file.write(samples)
                file.write(rng.normal(0, rng.choice([1e-4, 1e-4, 0.05]), int(rng.uniform(1, 4) * RATE_HZ)))
    rows, seconds = paired(scores, folder)
    hits, wrong, cut, overlong = set(), 0, 0, 0
    for row in rows:
        start_s, end_s = row.start_s or 0, row.end_s or np.inf
        mates = [piece for piece in pieces if piece[0] == int(row.audio[0].stem)]
        shared_s = np.array([min(end_s, piece[4]) - max(start_s, piece[3]) for piece in mates])
        _, case, _, first_s, last_s, _ = piece = mates[shared_s.argmax()]
        wrong += not is_right(row.score, case)
        hits.add(piece)
        lost_s, foreign_s = np.array([start_s - first_s, last_s - end_s]), np.sort(shared_s)[-2]
        cut, overlong = cut + (lost_s.max() > 0.5), overlong + (foreign_s > 0.5)
        if max(*lost_s, foreign_s) > 0.5:
            print(f"  {case.name}: lacks {lost_s.clip(0).round(1)} s, and has {max(foreign_s, 0):.1f} s of a neighbour")
    long = {piece for piece in pieces if piece[5] - piece[2] >= 60}
    print(f"on discs: found {len(hits & long)} of {len(long)} long pieces", end=" ")
    print(f"and {len(hits - long)} of {len(pieces) - len(long)} shorter ones. Missed:", end=" ")
    print(", ".join(piece[1].name for piece in pieces if piece not in hits))
    print(f"of {len(rows)} rows, {wrong} wrong, {cut} lack over 0.5 s, and {overlong} have so much of a neighbour")
    built_s = command("build", folder.with_name("scores-discs.csv"), "-o", folder.with_name("out-discs"))
    print(f"CPU seconds: pair {seconds:.1f}, build {built_s:.1f}")


def timed(scores, audio):
    shutil.rmtree(Path(os.environ["SCOREAUDIO_CACHE"], "pairing"), ignore_errors=True)
    first_s = paired(scores, linked(audio.with_name(f"first-{audio.name}"), [min(audio.iterdir())]))[1]
    rows, pair_s = paired(scores, audio)
    table = audio.with_name(f"{scores.name}-{audio.name}.csv")
    idle_s, build_s = command("pair", scores, audio, "-o", table), command("build", table, "-o", table.with_suffix(""))
    shutil.rmtree(table.with_suffix(""))
    print(f"{len(list(scores.iterdir()))} scores, {len(list(audio.iterdir()))} recordings, {len(rows)} rows.", end=" ")
    print(f"CPU seconds: scores {first_s:.1f}, pair {pair_s:.1f}, again {idle_s:.1f}, build {build_s:.1f}")


def multiplied(scores, audio, times, rng):
    """Further scores are others backwards, upside down or in another mode. Further recordings have other speeds."""
    more_scores, more_audio = (
        linked(one.with_name(f"more-{one.name}"), sorted(one.iterdir())) for one in (scores, audio)
    )
    for path in sorted(scores.iterdir()):
        score = read_score(path)
        for number in range(1, times):
            notes = score.play(score.bar_order("none")).notes
            if number % 2:
                notes["start"], notes["end"] = notes["end"].max() - notes["end"], notes["end"].max() - notes["start"]
            pitch = notes["pitch"] if number % 4 == 1 else 127 - notes["pitch"]
            notes["pitch"] = (pitch + rng.integers(0, 2, 12)[pitch % 12] * (number > 3)).clip(0, 127)
            write_notes(np.sort(notes, order="start"), more_scores / f"{path.stem}-{number}.mid")
    for path in sorted(audio.iterdir()):
        for number in range(1, times):
            samples = samples_of(path, 2 ** (rng.uniform(-2, 2) / 12))
            soundfile.write(more_audio / f"{path.stem}-{number}.flac", samples / np.abs(samples).max(), RATE_HZ)
    return more_scores, more_audio


def is_score(path):
    try:
        return bool(read_score(path))
    except ScoreAudioError:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", type=Path, help="a folder of further scores")
    parser.add_argument("roots", type=Path, nargs="+", help="folders of cases")
    parser.add_argument("--parts", nargs="*", default=["singles", "absent", "discs"])
    parser.add_argument("--scale", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    found, rng = (
        sorted({path.parent for root in args.roots for path in root.rglob("score.*")}),
        np.random.default_rng(args.seed),
    )
    with tempfile.TemporaryDirectory() as name:
        os.environ.setdefault("SCOREAUDIO_CACHE", f"{name}/cache")
        others = list(filter(is_score, sorted(args.others.rglob("*.*"))))
        scores = linked(Path(name, "scores"), [*others, *map(score_of, found)])
        audio = linked(Path(name, "audio"), map(cases.audio_of, found))
        if "singles" in args.parts:
            singles(found, scores, audio)
        if "absent" in args.parts:
            absent(found, others, audio)
        if "discs" in args.parts:
            discs(found, scores, rng)
        if args.scale:
            timed(scores, audio)
            timed(*multiplied(scores, audio, args.scale, rng))


if __name__ == "__main__":
    main()
