"""Whether scores that are a little wrong are mended, masked or refused. A case needs `audio.*` and `score.*`.

The aligner's notes for the unchanged score stand in for the truth. Only the first 80 s of each recording are used.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import derived_cases as derive
import numpy as np

from scoreaudio import ScoreAudioError
from scoreaudio.alignment import AlignSettings
from scoreaudio.alignment.aligner import follow
from scoreaudio.alignment.listening import listen
from scoreaudio.audio import Recording, open_recording
from scoreaudio.score import read_score

MAJOR, MINOR = [0, 0, 2, 4, 4, 5, 7, 7, 9, 11], [0, 0, 2, 3, 3, 5, 7, 7, 8, 11]


def moved(notes, by, part=None):
    notes = notes.copy()
    notes["pitch"] = (notes["pitch"] + by).clip(0, 127)
    if part is not None:
        notes["part"] = part
    return notes


def line_of_chord_notes(notes, own):
    """The intervals that make a part a new line: its tune backwards, bent to the pitch classes that sound."""
    intervals = []
    for note, wanted in zip(notes[own], notes["pitch"][own][::-1], strict=True):
        chord = notes["pitch"][(notes["start"] <= note["start"]) & (note["start"] <= notes["end"] - 1e-3)]
        intervals.append(wanted - note["pitch"] + min((chord - wanted + 6) % 12 - 6, key=abs, default=0))
    return np.array(intervals)


def faults(score, clean, rng):
    """Names, the wrong score's notes, and the transposition to give."""
    notes, heard = score.written_notes, np.bincount(clean.notes["pitch"] % 12, minlength=12)
    yield "transposition an octave off", notes, clean.transposition + rng.choice([-12, 12])
    key = np.argmax([heard[(np.array(scale) + tonic) % 12].sum() for scale in (MAJOR, MINOR) for tonic in range(12)])
    degree = (notes["pitch"] + clean.transposition - key) % 12
    yield "other mode", moved(notes, -1 * np.isin(degree, [4, 9]) if key < 12 else np.isin(degree, [3, 8])), None
    bars = np.unique(clean.notes["measure"])
    lost = np.isin(score.written_bars["measure"][notes["bar"]], bars[len(bars) // 2 :][: max(1, len(bars) // 10)])
    yield "rests for some bars", notes[~lost], None
    yield "key switches", np.r_[notes, moved(notes[::25], rng.integers(12, 20) - notes["pitch"][::25])], None

    part = np.unique(notes[["part", "instrument"]], return_inverse=True)[1]
    played = np.isin(score.written_bars["measure"][notes["bar"]], bars)
    size, own = "up to 5" if part.max() < 5 else "more", part == rng.choice(part)
    if part.max():
        yield f"a part of {size} an octave off", moved(notes, own * rng.choice([-12, 12])), None
        scale = np.flatnonzero(np.isin(np.arange(144) % 12, np.argsort(-np.bincount(notes["pitch"] % 12))[:7]))
        thirds = scale[np.searchsorted(scale, notes["pitch"][own]) + 2] - notes["pitch"][own]
        yield f"a tacet part beside {size}", np.r_[notes, moved(notes[own], thirds, part=-1)], None
        if (own & played).any():
            late = own & (notes["start"] > np.median(notes["start"][own & played]))
            yield f"a part of {size} an octave low from half way", moved(notes, -12 * late), None
            tacet = np.r_[moved(notes[late], 0, part=-1), moved(notes[late], thirds[late[own]])]
            yield f"a part of {size} tacet from half way", np.r_[notes[~late], tacet], None
        yield f"a tacet octave beside {size}", np.r_[notes, moved(notes[own], 12, part=-1)], None
        yield f"a tacet line beside {size}", np.r_[notes, moved(notes[own], line_of_chord_notes(notes, own), -1)], None
    if part.max() in (3, 4):  # not one with most of the notes, which is a reduction and stays usable
        yield "one part of four or five", notes[part == np.abs(np.bincount(part) / len(part) - 0.25).argmin()], None


def share_wrong(found, clean):
    """Of the notes that begin in valid frames, found or true, those that the other side lacks. Over all true notes."""
    wrong = 0
    for notes, others in (found.notes, clean.notes), (clean.notes, found.notes):
        far = derive.nearest_s(notes, others) > 0.3
        wrong += np.count_nonzero(far & ~derive.masked_at(found, notes["start"] + 0.1))
    return wrong / len(clean.notes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, rows = np.random.default_rng(args.seed), defaultdict(list)
    for audio in sorted(audio for root in args.roots for audio in root.rglob("audio.*")):
        with open_recording(audio) as recording:
            samples = recording.read(0, min(recording.sample_count, 80 * derive.RATE))
        score, listening = read_score(min(audio.parent.glob("score.*"))), listen(Recording.from_samples(samples, 22050))
        try:
            clean = follow(score, listening, None, AlignSettings())
        except ScoreAudioError:
            continue
        for repair in (repair for repair in clean.repairs if repair.startswith("The notes of")):
            print(f"{audio.parent.name}, with the right score: {repair}")
        for name, notes, transposition in faults(score, clean, rng):
            wrong = replace(score, written_notes=notes[np.argsort(notes["bar"], kind="stable")])
            try:
                share = share_wrong(follow(wrong, listening, None, AlignSettings(transposition=transposition)), clean)
            except ScoreAudioError:
                share = np.nan
            rows[name].append(share)
    for name, shares in sorted(rows.items()):
        counts = np.isnan(shares).sum(), (np.array(shares) <= 0.03).sum(), (np.array(shares) > 0.03).sum()
        print(f"{name:46}", "refused {:3}  mended or masked {:3}  over 3% of the notes wrong {:3}".format(*counts))


if __name__ == "__main__":
    main()
