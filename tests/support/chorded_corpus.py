"""Built datasets of block chords, whose right labels are known."""

import numpy as np
import soundfile

from scoreaudio.alignment.result import Alignment
from scoreaudio.annotations.harte import parse_chord
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.files import sha256_of
from scoreaudio.fingerprint import fingerprint
from scoreaudio.harmony.vocabulary import VOCABULARIES
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.manifest import row_of, shard_path, write_manifest
from scoreaudio.records import SPAN, make_notes
from scoreaudio.shard import Shard, write_shard

RATE_HZ = 22050


def spans_of(labels, length_s=1.5):
    return np.array([(i * length_s, (i + 1) * length_s, label) for i, label in enumerate(labels)], SPAN)


def notes_of(spans):
    rows = [
        (start_s, end_s, pitch)
        for start_s, end_s, label in spans.tolist()
        if (chord := parse_chord(label.decode()))
        for pitch in [48 + chord.root, *(60 + pitch_class for pitch_class in chord.pitch_classes)]
    ]
    return make_notes(*zip(*rows, strict=True))


def random_chords(seed, count=8, vocabulary="majmin"):
    rng = np.random.default_rng(seed)
    return spans_of(rng.choice(VOCABULARIES[vocabulary].labels, count), rng.uniform(1.2, 1.8))


def add_track(out, work, version, chords, played=None, audio=False, **fields):
    """`played` are the chords that sound, if they are not the annotated `chords`."""
    notes, track_id, blocks = notes_of(chords if played is None else played), f"{work}_{version}", None
    sample_count = round((notes["end"].max() + 0.5) * RATE_HZ)
    if audio:
        samples, path = synthesize(notes, sample_count / RATE_HZ), out / f"{track_id}.wav"
        out.mkdir(exist_ok=True)
        soundfile.write(path, samples, RATE_HZ)
        recording = Recording.from_samples(samples, 22050)
        blocks = hcqt_blocks(recording, 0)
        fields |= {"audio": (str(path),), "checksums": {"audio": [sha256_of(path)]}}
        fields |= {"fingerprint": fingerprint(recording)}
    fields |= {"id": track_id, "work": work, "version": version, "chords": chords}
    shard = Shard(sample_count=sample_count, alignment=Alignment(notes), **fields)
    write_shard(shard_path(out, track_id), shard, blocks)
    return row_of(shard)


def dataset(out, works="abc", versions="x", **options):
    rows = [
        add_track(out, work, version, random_chords(ord(work) * 128 + ord(version)), **options)
        for work in works
        for version in versions
    ]
    write_manifest(out, rows)
    return out
