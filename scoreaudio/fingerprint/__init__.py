"""Recognise another copy of a recording: in another format, at another rate, gain or speed, filtered, or in part.

A fingerprint lists landmarks: the moments at which the loudness peaks, each with the strongest frequency there. Once
the speed is allowed for, copies have the same landmarks to a few milliseconds, which two performances do not.
"""

from scoreaudio.fingerprint.copies import MATCHING_VERSION, find_copies
from scoreaudio.fingerprint.landmarks import LANDMARK, fingerprint

__all__ = ["LANDMARK", "MATCHING_VERSION", "find_copies", "fingerprint"]
