"""The instruments of notes as General MIDI programs, so that `Vl. I` and `Violino` are one."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from scoreaudio.errors import DatasetError

UNKNOWN = -1


def programs_of(notes: np.ndarray) -> np.ndarray:
    return np.array([_program(name) for name in notes["instrument"].tolist()], np.int64)


def named_programs(instruments: Sequence[str]) -> list[int]:
    programs = [_program(str(name).encode()) for name in instruments]
    if isinstance(instruments, str) or UNKNOWN in programs or len(set(programs)) < len(programs):
        raise DatasetError(f"instruments={instruments!r} must be a list of different ones, such as ['piano', 'cello']")
    return programs


@cache
def _program(name: bytes) -> int:
    from scoreaudio.score.general_midi import program_of

    program = program_of(name.decode(errors="replace"))
    return UNKNOWN if program is None else program
