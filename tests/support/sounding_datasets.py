"""Built datasets with audio, whose labels are given outright."""

from dataclasses import replace

import numpy as np
import soundfile
import soxr
from tiny_datasets import write_dataset

from scoreaudio.audio.synthesis import synthesize
from scoreaudio.files import sha256_of


def with_audio(shard, *files, **fields):
    checksums = {"audio": list(map(sha256_of, files))}
    return replace(shard, audio=tuple(map(str, files)), checksums=checksums, **fields)


def sounding(folder, shards, rate_hz=22050):
    """A dataset in `folder / "out"`, without features. Each shard's notes are played in `folder / "audio"`."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    built = []
    for shard in shards:
        samples = np.r_[synthesize(shard.alignment.notes), np.zeros(shard.sample_count)][: shard.sample_count]
        samples = np.r_[np.zeros(round(shard.audio_start_s * 22050)), samples]
        soundfile.write(path := folder / "audio" / f"{shard.id}.wav", soxr.resample(samples, 22050, rate_hz), rate_hz)
        built.append(with_audio(shard, path))
    return write_dataset(folder / "out", built, features=False)
