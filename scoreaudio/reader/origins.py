"""Whether stored tracks hold the same recording, or the same work."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import h5py
import numpy as np

from scoreaudio.fingerprint import find_copies
from scoreaudio.track import work_key


@dataclass(frozen=True, eq=False)
class Origin:
    work: str
    audio_key: str  # the audio files' checksums and the part used; empty if unknown. Checkpoints store it.
    fingerprint: np.ndarray

    @classmethod
    def of_shard(cls, file: h5py.File) -> "Origin":
        checksums = json.loads(file.attrs["checksums"]).get("audio")
        audio_key = f"{checksums} {file.attrs['audio_start_s']} {file.attrs['audio_end_s']}" if checksums else ""
        return cls(file.attrs["work"], audio_key, file["fingerprint"][:])


def same_recordings(firsts: Sequence[Origin], seconds: Sequence[Origin]) -> set[tuple[int, int]]:
    """All `(i, j)` where `firsts[i]` and `seconds[j]` hold one recording, by checksum or by fingerprint."""
    with_key = defaultdict(list)
    for j, origin in enumerate(seconds):
        if origin.audio_key:
            with_key[origin.audio_key].append(j)
    pairs = {(i, j) for i, origin in enumerate(firsts) for j in with_key[origin.audio_key]}
    return pairs | find_copies([origin.fingerprint for origin in firsts], [origin.fingerprint for origin in seconds])


def copies_among(origins: Sequence[Origin], others: Sequence[Origin]) -> list[int]:
    """The indices of the `origins` that share a recording with any of the `others`."""
    return sorted({i for _, i in same_recordings(others, origins)})


def works_among(origins: Iterable[Origin], others: Iterable[Origin]) -> list[str]:
    """The works of the `origins` that any of the `others` has too."""
    keys = {work_key(other.work) for other in others if other.work}
    return [origin.work for origin in origins if work_key(origin.work) in keys]
