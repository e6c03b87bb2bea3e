"""Choosing the reader for a printed format."""

from scoreaudio.score.kern import read_kern
from scoreaudio.score.limits import Unreadable
from scoreaudio.score.markup import growing_xml, parse_xml, to_text, unpack_score
from scoreaudio.score.mei import read_mei
from scoreaudio.score.musescore import read_musescore
from scoreaudio.score.musicxml import read_musicxml
from scoreaudio.score.notation import Notation


def read_notation(data: bytes, is_kern: bool) -> Notation:
    """MusicXML and MEI share the suffix .xml, so the content tells them apart."""
    if is_kern:
        return read_kern(to_text(data))
    text = to_text(unpack_score(data) if data.startswith(b"PK") else data)
    root, _ = next(growing_xml(text))
    kind = root.tag.rpartition("}")[2]
    if kind in ("score-partwise", "score-timewise"):
        return read_musicxml(text)
    if kind in ("mei", "music", "meiCorpus"):
        return read_mei(parse_xml(text))
    if kind == "museScore":
        return read_musescore(text, root.get("version", ""))
    raise Unreadable(f"neither MusicXML nor MEI nor MuseScore: the root element is <{kind[:40]}>")
