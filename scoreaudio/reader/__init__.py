"""Batches from built datasets, for any trainer. Importing it loads only numpy and h5py. See docs/reader.md."""

from scoreaudio.reader.batches import Batch, Excerpts, Windows
from scoreaudio.reader.clips import ClipBatch, Clips
from scoreaudio.reader.corpus import Corpus
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.reader.transforms import Augmentation, compress

__all__ = ["Augmentation", "Batch", "ClipBatch", "Clips", "Corpus", "Excerpts", "StoredTrack", "Windows", "compress"]
