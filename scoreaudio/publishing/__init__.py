"""A built dataset's annotations as a zip."""

from scoreaudio.publishing.writing import Publication, publish

__all__ = ["Publication", "publish"]
