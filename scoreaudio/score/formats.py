"""The reader for each suffix. A reader is imported when it is first needed."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from scoreaudio.score.limits import MAX_BYTES, Unreadable, check_limit
from scoreaudio.score.model import Score

if TYPE_CHECKING:
    from scoreaudio.score.notation import Notation

READER_VERSION = 6  # raise it when any file reads differently: cached scores and built tracks are then redone


def _read_midi(path: Path, pedal: bool) -> Score:
    from scoreaudio.score.midi import read_midi

    return read_midi(path, pedal)


def _read_table(path: Path, pedal: bool) -> Score:
    from scoreaudio.score.table import read_note_table

    return read_note_table(path)


@dataclass(frozen=True)
class _Printed:
    """A format of printed music, as text that may be zipped. Parsing is slow, so its scores are cached."""

    reader: str  # "module:function" in this package, from the text to a `Notation` or a `Score`
    library: str = ""  # that does the parsing, so that a new version may read other notes

    def __call__(self, path: Path, pedal: bool) -> Score:
        from scoreaudio.score.cache import cached_score

        data, recipe = path.read_bytes(), f"{self.reader.partition(':')[2]}-{READER_VERSION}"
        if self.library:
            from importlib.metadata import version

            recipe += f"-{self.library}-{version(self.library)}"
        return cached_score(path, data, recipe, lambda: self._parse(data, str(path)))

    def _parse(self, data: bytes, name: str) -> Score:
        read = pkgutil.resolve_name(f"{__package__}.{self.reader}")(score_text(data))
        return replace(read, name=name) if isinstance(read, Score) else read.to_score(name)


_FORMATS: dict[str, Callable[[Path, bool], Score]] = {
    ".mid .midi .smf .kar .rmi": _read_midi,
    ".musicxml .xml .mxl .mei .mscz .mscx": _Printed("formats:read_xml"),
    ".krn .kern": _Printed("kern:read_kern"),
    ".abc": _Printed("abc:read_abc"),
    ".capx": _Printed("streams.capella:read_capella", library="music21"),
    ".md .musedata": _Printed("streams.musedata:read_musedata", library="music21"),
    ".nwctxt": _Printed("streams.noteworthy:read_noteworthy", library="music21"),
    ".csv .tsv .txt": _read_table,
}
_READERS = {suffix: reader for suffixes, reader in _FORMATS.items() for suffix in suffixes.split()}
SCORE_SUFFIXES = tuple(_READERS)


def read_file(path: Path, pedal: bool) -> Score:
    size, reader = path.stat().st_size, _READERS.get(path.suffix.lower())
    if reader is None:
        raise Unreadable(f"the suffix must name a score format: {', '.join(SCORE_SUFFIXES)}")
    if not size:
        raise Unreadable("the file is empty")
    check_limit(size, MAX_BYTES, "bytes")
    return reader(path, pedal)


def score_text(data: bytes) -> str:
    """A file's text, or that of the score in it if it is an archive."""
    from scoreaudio.score.markup import to_text, unpack_score

    return to_text(unpack_score(data) if data.startswith(b"PK") else data)


def read_xml(text: str) -> "Notation":
    """MusicXML and MEI share the suffix .xml, so the content tells the formats apart."""
    from scoreaudio.score import markup, mei, musescore, musicxml

    root, _ = next(markup.growing_xml(text))
    tag = root.tag.rpartition("}")[2]
    if tag in ("score-partwise", "score-timewise"):
        return musicxml.read_musicxml(text)
    if tag in ("mei", "music", "meiCorpus"):
        return mei.read_mei(markup.parse_xml(text))
    if tag == "museScore":
        return musescore.read_musescore(text, root.get("version", ""))
    raise Unreadable(f"neither MusicXML nor MEI nor MuseScore: the root element is <{tag[:40]}>")
