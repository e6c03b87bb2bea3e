"""Score-to-audio alignment. The aligner loads on first use, so that reading an `Alignment` needs no numba."""

from importlib import import_module
from typing import TYPE_CHECKING

from scoreaudio.alignment.result import Alignment, AlignSettings

__all__ = ["AlignSettings", "Alignment", "align_by_measures", "align_score", "find_offset_s", "refine_notes"]

if TYPE_CHECKING:
    from scoreaudio.alignment.aligner import align_score
    from scoreaudio.alignment.copies import find_offset_s
    from scoreaudio.alignment.refitting import refine_notes
    from scoreaudio.alignment.warping import align_by_measures
else:
    _HOMES = {
        "align_by_measures": "warping",
        "align_score": "aligner",
        "find_offset_s": "copies",
        "refine_notes": "refitting",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
