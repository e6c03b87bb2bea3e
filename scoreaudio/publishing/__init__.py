"""A built dataset's annotations as a zip, and the way back from such a zip to tracks."""

from scoreaudio.publishing.reading import zip_tracks
from scoreaudio.publishing.writing import Publication, publish

__all__ = ["Publication", "publish", "zip_tracks"]
