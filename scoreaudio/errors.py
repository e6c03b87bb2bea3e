"""Errors for bad input. Each message names the file and the cause; any other exception is a bug."""


class ScoreAudioError(Exception):
    """Input or settings that cannot be used."""


class ScoreError(ScoreAudioError):
    """A score that cannot be read."""


class AudioError(ScoreAudioError):
    """A recording that cannot be read, or holds no sound."""


class TableError(ScoreAudioError):
    """A table (measures, notes, chords, pairs) that cannot be read."""


class AlignmentError(ScoreAudioError):
    """A score, recording or measure file that does not fit the others."""


class DatasetError(ScoreAudioError):
    """A release, build folder, shard, zip or checkpoint that cannot be used."""
