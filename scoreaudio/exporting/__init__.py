"""A built dataset as FLAC and MIDI files, for trainers that have their own loader."""

from scoreaudio.exporting.run import Export, export

__all__ = ["Export", "export"]
