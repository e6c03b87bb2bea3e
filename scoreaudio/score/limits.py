"""Bounds far above real music, so that a damaged or hostile file is refused before it uses up time or memory."""

from scoreaudio.errors import ScoreError

MAX_BYTES = 256 * 2**20  # also for the unpacked score in an .mxl
MAX_MIDI_BYTES = 8 * 2**20
MAX_MUSIC21_BYTES = 16 * 2**20  # in the formats that music21 parses
MAX_NOTES = 1_000_000  # with every repeat played
MAX_BARS = 100_000  # likewise
MAX_PASSES = 100  # through one repeat
MAX_REPEATS = 1000
MAX_HOURS = 24


class Unreadable(ScoreError):
    """A fault in a score's content. `read_score` puts the file's name in front."""


def check_limit(amount: float, limit: int, unit: str) -> None:
    if not amount <= limit:  # written so that NaN fails too
        raise Unreadable(f"it exceeds the limit of {limit:,} {unit}")
