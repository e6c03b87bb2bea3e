"""Scores in any format, as one table of notes."""

from pathlib import Path

from scoreaudio.errors import ScoreError
from scoreaudio.score.limits import Unreadable
from scoreaudio.score.model import GRACE, ORNAMENT, PlayedScore, Score

__all__ = ["GRACE", "ORNAMENT", "READER_VERSION", "PlayedScore", "Score", "read_score"]

READER_VERSION = 1


def read_score(path: str | Path, *, pedal: bool = False) -> Score:
    from scoreaudio.score.midi import read_midi

    try:
        return read_midi(Path(path), pedal)
    except Unreadable as error:
        raise ScoreError(f"{path}: {error}") from None
