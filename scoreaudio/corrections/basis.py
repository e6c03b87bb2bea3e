"""What a person had before them when they made a correction. It holds only as long as that does."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.corrections.applying import REALIGNING_VERSION, masks_after
from scoreaudio.corrections.rows import Correction, by_name, is_rejected
from scoreaudio.shard import Shard


class Basis(NamedTuple):
    """Three digests. The first two are empty for a track without audio."""

    files: str
    sound: str  # the same after a change of tags, or of one lossless format for another
    labels: str

    @classmethod
    def of(cls, shard: Shard, uncorrected: Alignment, corrections: Sequence[Correction]) -> Self:
        bars = [str(row) for row in corrections if row.action == "bar"]
        masked = np.sort(masks_after(uncorrected.masked, corrections, shard.duration_s))
        times_s = (table[edge].round(4) for table in (uncorrected.notes, masked) for edge in ("start", "end"))
        labels = _digest(*times_s, uncorrected.notes["pitch"], bars and [REALIGNING_VERSION, *bars])
        if not shard.audio:
            return cls("", "", labels)
        files = _digest(shard.checksums.get("audio"), float(shard.audio_start_s))
        return cls(files, _digest(shard.fingerprint, shard.sample_count), labels)

    def has_recording_of(self, other: "Basis") -> bool:
        return not (self.files and other.files) or self.files == other.files or self.sound == other.sound


def check_recording(corrections: Iterable[Correction], made_for: Mapping[str, Basis], now: Basis) -> None:
    for name, row in by_name(corrections).items():
        if row.is_timed and not made_for.get(name, now).has_recording_of(now):
            raise row.error(
                "the audio has changed since this correction was made, so its times may be wrong; delete the row or, "
                "if all times still hold, the .json file beside it"
            )


def review_of(corrections: Sequence[Correction], made_for: Mapping[str, Basis], now: Basis) -> str:
    """The manifest's `review`."""
    if is_rejected(corrections):
        return "rejected"
    accepted = [made_for.get(name, now) for name, row in by_name(corrections).items() if row.action == "accept"]
    if accepted and accepted[-1].labels == now.labels and accepted[-1].has_recording_of(now):
        return "accepted"
    return "corrected" if any(row.is_timed for row in corrections) else ""


def _digest(*parts: object) -> str:
    chunks = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"".join(chunks)).hexdigest()[:32]
