"""music21's streams, and the formats that music21 parses for us.

A stream fills the shared model directly. Exporting it as MusicXML would pad short bars and split over-full ones.
"""

from dataclasses import replace

from music21 import stream

from scoreaudio.score.limits import Unreadable
from scoreaudio.score.model import Score, joined
from scoreaudio.score.streams.layout import lay_out
from scoreaudio.score.streams.staff import read_staves


def as_stream(source: object) -> stream.Stream | None:
    """A selection such as `part.flatten().notes` counts as one too."""
    if isinstance(source, stream.iterator.StreamIterator):
        return source.stream()
    return source if isinstance(source, stream.Stream) else None


def stream_name(music: stream.Stream) -> str:
    title = music.metadata.bestTitle if music.metadata else None
    return f"the music21 {type(music).__name__}" + (f" {title!r}" if title else "")


def read_stream(music: stream.Stream, name: str) -> Score:
    """The scores of an `Opus` are movements. `music` is left as it is."""
    movements = list(music.scores) if isinstance(music, stream.Opus) else [music]
    if not movements:
        raise Unreadable("it holds no pitched notes")
    scores = []
    for movement in movements:
        notation, staves = lay_out(movement)
        read_staves(staves, notation)
        scores.append(notation.to_score(name))
    return replace(joined(scores), name=name)
