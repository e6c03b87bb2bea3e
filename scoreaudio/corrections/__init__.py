"""A person's decisions on tracks: the files in `OUT/corrections`, and what they do to labels."""

from scoreaudio.corrections.applying import REALIGNING_VERSION, Corrector
from scoreaudio.corrections.basis import Basis, check_recording, review_of
from scoreaudio.corrections.rows import Correction, by_name, is_rejected, verdict_of
from scoreaudio.corrections.storage import CorrectionFile, correction_files, unbuilt_corrections, unused_files

__all__ = [
    "REALIGNING_VERSION",
    "Basis",
    "Correction",
    "CorrectionFile",
    "Corrector",
    "by_name",
    "check_recording",
    "correction_files",
    "is_rejected",
    "review_of",
    "unbuilt_corrections",
    "unused_files",
    "verdict_of",
]
