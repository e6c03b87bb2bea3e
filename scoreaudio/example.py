"""The demo: the whole job on scores that come with music21, played by a synthesiser whose timing is known."""

import io
import os
import shlex
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile

from scoreaudio.audio import open_recording
from scoreaudio.audio.synthesis import synthesize, with_rubato
from scoreaudio.building import build
from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole
from scoreaudio.manifest import MANIFEST_NAME, read_manifest, shard_path
from scoreaudio.review import report, write_picture
from scoreaudio.score import read_score
from scoreaudio.shard import read_shard
from scoreaudio.tables import table_text
from scoreaudio.timebase import RATE_HZ

# Track ids, and their scores in music21's corpus. The picture shows the first.
_PIECES = {
    "mozart-k545": "mozart/k545/movement1_exposition.mxl",
    "bach-bwv66.6": "bach/bwv66.6.mxl",
    "bach-bwv269": "bach/bwv269.mxl",
}
_PAIRS = table_text(["score", "audio", "work"], [[f"{name}.mxl", f"{name}.wav", name] for name in _PIECES]).encode()
_NOISE_LEVEL = 0.002


@dataclass(frozen=True)
class Demo:
    pairs: Path
    shards: tuple[Path, ...]
    picture: Path
    report: Path
    onset_errors_s: np.ndarray  # for each note played, the distance to the nearest label of its pitch

    def __str__(self) -> str:
        errors_ms = 1000 * self.onset_errors_s
        return (
            f"Aligned {len(self.shards)} scores to performances synthesised with rubato.\n"
            f"{np.mean(errors_ms <= 50):.1%} of the {len(errors_ms)} notes played have a label within 50 ms; "
            f"the median error is {np.median(errors_ms):.0f} ms.\n"
            f"  input    {self.pairs}\n"
            f"  shards   {self.shards[0].with_name('*.h5')}\n"
            f"  picture  {self.picture}\n"
            f"  report   {self.report}\n"
            f"To hear and mend any bar: scoreaudio review {shlex.quote(str(self.shards[0].parent))}"
        )


def demo(out: Path | str = "scoreaudio-demo") -> Demo:
    """Make three score and recording pairs in the folder `out`, build them, and compare the labels with the truth."""
    out = Path(out)
    pairs, picture = out / "input" / "pairs.csv", out / "labels.png"
    _refuse_others_files(pairs, picture)
    _write(pairs, _PAIRS)
    played = {name: _perform(name, pairs.parent, seed) for seed, name in enumerate(_PIECES)}

    # One process, so that the aligner is compiled once on the first run.
    for row in build(pairs, out=out, jobs=1).rows:
        if row.status != "ok":
            raise DatasetError(f"{row.id}: {row.message}")
    alignments = {name: read_shard(shard_path(out, name)).alignment for name in _PIECES}

    shown = next(iter(_PIECES))
    with open_recording(pairs.with_name(f"{shown}.wav")) as recording:
        write_picture(alignments[shown], recording, picture)
    errors_s = np.concatenate([_onset_errors_s(played[name], alignments[name].notes) for name in _PIECES])
    return Demo(pairs, tuple(shard_path(out, name) for name in _PIECES), picture, report(out).index, errors_s)


def _refuse_others_files(pairs: Path, picture: Path) -> None:
    """The demo's own table of pairs marks the folder as its own, and is the first thing that it writes."""
    out = picture.parent
    if (out / MANIFEST_NAME).exists() and {row.id for row in read_manifest(out)} - set(_PIECES):
        raise DatasetError(f"{out}: holds another dataset; choose another folder with -o")
    if not (pairs.is_file() and pairs.read_bytes() == _PAIRS):
        for path in filter(os.path.lexists, (pairs.parent, picture)):
            raise DatasetError(
                f"{path}: is not as the demo wrote it, and so is left alone; choose another folder with -o"
            )


def _perform(name: str, folder: Path, seed: int) -> np.ndarray:
    """Write the score and a recording of it, and return the notes as they were played."""
    music21 = find_spec("music21")  # importing it takes longer than finding it
    assert music21 and music21.origin
    score_path = folder / f"{name}.mxl"
    _write(score_path, (Path(music21.origin).with_name("corpus") / _PIECES[name]).read_bytes())
    score = read_score(score_path)
    notes = with_rubato(score.play(score.bar_order()).notes, seed)
    samples = synthesize(notes)
    samples += _NOISE_LEVEL * np.random.default_rng(seed).standard_normal(len(samples), np.float32)
    soundfile.write(wav := io.BytesIO(), samples, RATE_HZ, format="WAV")
    _write(folder / f"{name}.wav", wav.getvalue())
    return notes


def _write(path: Path, content: bytes) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(content)


def _onset_errors_s(played: np.ndarray, labels: np.ndarray) -> np.ndarray:
    distances_s = np.abs(played["start"][:, None] - labels["start"])
    return distances_s.min(axis=1, where=played["pitch"][:, None] == labels["pitch"], initial=np.inf)
