"""Small built datasets with known labels, confidences and faults."""

import numpy as np
import soundfile

from scoreaudio.alignment.result import Alignment
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.files import sha256_of
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.manifest import row_of, shard_path, write_manifest
from scoreaudio.records import BAR, make_notes
from scoreaudio.shard import Shard, write_shard

RATE_HZ = 22050
PITCHES = (60, 64, 67, 72)


def arpeggios(bar_count=10, worst_bar=7, trust=0.9, **fields):
    """Bars of 2 s, numbered from 1, each with four notes. One of them is doubtful."""
    bars = np.zeros(bar_count, BAR)
    bars["start"], bars["measure"], bars["repeat_pass"] = 2 * np.arange(bar_count), np.arange(bar_count) + 1, 1
    bars["end"], bars["confidence"] = bars["start"] + 2, np.where(bars["measure"] == worst_bar, 0.1, 0.9)
    start_s = np.arange(4 * bar_count) / 2
    notes = make_notes(start_s, start_s + 0.4, np.tile(PITCHES, bar_count), confidence=bars["confidence"].repeat(4))
    return Alignment(notes, bars, trust=trust, **fields)


def add_track(out, track_id, alignment, audio=None, features=True, lead_in_s=0, **fields):
    """Write a shard and, if `audio` is a path, its recording. Returns its manifest row."""
    samples = synthesize(alignment.notes, alignment.notes["end"].max() + 0.1)
    if audio:
        audio.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(audio, np.r_[np.zeros(round(lead_in_s * RATE_HZ)), samples], RATE_HZ)
        fields |= {"audio": (str(audio),), "checksums": {"audio": [sha256_of(audio)]}, "audio_start_s": lead_in_s}
    shard = Shard(id=track_id, sample_count=len(samples), alignment=alignment, **fields)
    blocks = hcqt_blocks(Recording.from_samples(samples, 22050), 0, shard.hop_samples) if features else None
    write_shard(shard_path(out, track_id), shard, blocks)
    return row_of(shard)


def one_track(folder, **options):
    """`folder/out` with the track "a", whose recording is `folder/audio/a.wav`."""
    out = folder / "out"
    write_manifest(out, [add_track(out, "a", arpeggios(), folder / "audio" / "a.wav", **options)])
    return out


def loudest_pitch(samples):
    spectrum = np.abs(np.fft.rfft(samples, RATE_HZ))
    return round(69 + 12 * np.log2(spectrum.argmax() / 440))
