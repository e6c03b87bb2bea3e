"""The instruments of notes as General MIDI programs, so that `Vl. I` and `Violino` are one."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from scoreaudio.errors import DatasetError

_UNKNOWN = -1


class Instruments:
    def __init__(self, wanted: Sequence[str], parts: Mapping[str, str]) -> None:
        """`parts` gives the instrument by a part's name, where that name does not tell or is wrong."""
        self.wanted = [_program(str(name).encode()) for name in wanted]
        if isinstance(wanted, str) or _UNKNOWN in self.wanted or len(set(self.wanted)) < len(wanted):
            raise DatasetError(f"instruments={wanted!r} must be a list of different ones, such as ['piano', 'cello']")
        self._given = {part.encode(): _program(str(name).encode()) for part, name in parts.items()}
        if _UNKNOWN in self._given.values():
            raise DatasetError(f"parts={parts!r} must give an instrument for each part, such as {{'Great': 'organ'}}")

    def programs_of(self, notes: np.ndarray) -> np.ndarray:
        """-1 where unknown."""
        return np.array([self._program_of(part) for part in notes["instrument"].tolist()], np.int64)

    def unknown_parts(self, notes: np.ndarray) -> list[str]:
        parts = set(notes["instrument"].tolist())
        return [part.decode(errors="replace") for part in parts if self._program_of(part) == _UNKNOWN]

    def _program_of(self, part: bytes) -> int:
        return self._given.get(part, _program(part))


@cache
def _program(name: bytes) -> int:
    from scoreaudio.score.general_midi import program_of

    program = program_of(name.decode(errors="replace"))
    return _UNKNOWN if program is None else program
