"""Seconds of audio that `Clips` gives for a second of CPU time, beside a plain loader of librosa and pretty_midi.

python benchmarks/clips_speed.py OUT    OUT is a built dataset. Its tracks that are one MP3 file are used.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import pretty_midi

from scoreaudio.manifest import read_manifest
from scoreaudio.reader import Clips
from scoreaudio.shard import read_shard

SECONDS, RATE_HZ, FRAME_RATE_HZ = 10, 16_000, 100


def speed(read: Callable[[int], int], for_s: float = 4) -> float:
    """`read` takes a step's number, and returns how many clips it gave."""
    read(0)
    clips, step, start_s = 0, 0, time.process_time()
    while (spent_s := time.process_time() - start_s) < for_s:
        step += 1
        clips += read(step)
    return clips * SECONDS / spent_s


def through(clips: Clips) -> Callable[[int], int]:
    def read(step: int) -> int:
        epoch, index = divmod(step, len(clips))
        if not index:
            clips.set_epoch(epoch)
        return len(clips[index].audio)

    return read


def plain_loader(clips: Clips, scratch: Path, parse_once: bool) -> Callable[[int], int]:
    """The same clips, with a pitch roll and onsets."""
    shards = [read_shard(track.path) for track in clips.tracks]
    for i, shard in enumerate(shards):
        shard.alignment.to_pretty_midi().write(str(scratch / f"{i}.mid"))
    parsed = [pretty_midi.PrettyMIDI(str(scratch / f"{i}.mid")) for i in range(len(shards) * parse_once)]
    places = [place for batch in clips for place in zip(batch.track, batch.start_s, strict=True)]

    def read(step: int) -> int:
        track, start_s = places[step % len(places)]
        shard = shards[track]
        librosa.load(shard.audio[0], sr=RATE_HZ, offset=shard.audio_start_s + start_s, duration=SECONDS)
        midi = parsed[track] if parse_once else pretty_midi.PrettyMIDI(str(scratch / f"{track}.mid"))
        pitch, onset = np.zeros((2, SECONDS * FRAME_RATE_HZ, 128), np.float32)
        for note in (note for part in midi.instruments for note in part.notes):
            if note.end > start_s and note.start < start_s + SECONDS:
                first, stop = (int((time_s - start_s) * FRAME_RATE_HZ) for time_s in (note.start, note.end))
                pitch[max(first, 0) : stop, note.pitch] = 1
                onset[max(first, 0), note.pitch] += first >= 0
        return 1

    return read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    rows = [row for row in read_manifest(out) if row.status == "ok" and "|" not in row.audio]
    rows = [row for row in rows if row.audio.lower().endswith(".mp3")]
    seconds = sum(row.seconds or 0 for row in rows)
    print(f"{len(rows)} MP3 files, {seconds / 60:.0f} minutes")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def reader(cache: str = "cache", **options: object) -> Clips:
            chosen = {"split": "all", "where": {"id": [row.id for row in rows]}, "shuffle": True}
            rates = {"seconds": SECONDS, "rate_hz": RATE_HZ, "frame_rate_hz": FRAME_RATE_HZ}
            return Clips(out, cache=scratch / cache, **chosen, **rates, **options)

        start_s = time.process_time()
        clips = reader()
        sum(1 for _ in clips)
        print(f"{seconds / (time.process_time() - start_s):8.0f}  Clips, the first pass")
        (scratch / "no folder").touch()
        uncached = reader("no folder")
        sum(1 for _ in uncached)
        loaders = {
            "Clips": through(clips),
            "Clips with 229 mel bands": through(reader(mel={"n_mels": 229})),
            "Clips without a cache": through(uncached),
            "librosa.load and pretty_midi": plain_loader(reader(), scratch, parse_once=False),
            "The same, with all MIDI files parsed beforehand": plain_loader(reader(), scratch, parse_once=True),
        }
        for name, read in loaders.items():
            print(f"{speed(read):8.0f}  {name}")


if __name__ == "__main__":
    main()
