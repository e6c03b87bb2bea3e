"""The report's folder, and the proof of which files in it are the report's own.

A page ends in a seal: a record for the next run, and a checksum over the page's name and content. A page that someone
has edited, copied or renamed no longer fits its seal, and is theirs. Pictures and clips have a digest in their names.
No list of files is kept apart from the files, so a run that is killed leaves nothing to repair.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole
from scoreaudio.review.rendering import render

_SEAL = b"<!-- scoreaudio report "
_MEDIA_NAME = re.compile(r"scoreaudio-[0-9a-f]{24}-\d+\.(jpg|flac)")


class Site:
    def __init__(self, out: Path) -> None:
        self.index = out / "report" / "index.html"
        self.tracks = self.index.with_name("tracks")
        self.media = self.index.with_name("media")

    def page_path(self, track_id: str) -> Path:
        return self.tracks / f"{track_id}.html"

    def media_path(self, key: str, number: int, suffix: str) -> Path:
        return self.media / f"scoreaudio-{key}-{number}{suffix}"

    def remove_stale(self, pages: Collection[Path], media_names: Collection[str]) -> None:
        """Delete what earlier runs wrote and this one does not use."""
        for path in self.tracks.glob("*.html"):
            if path not in pages and _sealed_record(path) is not None:
                path.unlink(missing_ok=True)
        for path in self.media.glob("scoreaudio-*"):
            if path.name not in media_names and _MEDIA_NAME.fullmatch(path.name):
                path.unlink(missing_ok=True)


def claim(page: Path) -> dict[str, Any]:
    """The record of a page that may be written, empty if there is no such page yet."""
    record = _sealed_record(page) if os.path.lexists(page) else {}
    if record is None:
        raise DatasetError(f"{page}: is not as the report wrote it, and so is left alone; move it away and run again")
    return record


def write_page(page: Path, template: str, values: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    sealed = render(template, values) + b"\n" + _SEAL + base64.b64encode(json.dumps(record).encode())
    with written_whole(page) as partial:
        partial.write_bytes(sealed + _closing(page, sealed))


def key_of(*facts: object) -> str:
    """A digest of what a page is made from, which includes the code and the templates that make it."""
    return hashlib.sha256(json.dumps([_design_digest(), *facts]).encode()).hexdigest()[:24]


def _closing(page: Path, sealed: bytes) -> bytes:
    return f" {hashlib.sha256(os.fsencode(page.name) + sealed).hexdigest()} -->\n".encode()


def _sealed_record(page: Path) -> dict[str, Any] | None:
    if page.is_symlink() or not page.is_file():
        return None
    content = page.read_bytes()
    sealed = content[: -len(_closing(page, b""))]
    if content != sealed + _closing(page, sealed):
        return None
    return json.loads(base64.b64decode(sealed.rpartition(_SEAL)[2]))


@cache
def _design_digest() -> str:
    sources = sorted([*Path(__file__).parent.glob("*.py"), *Path(__file__).parent.glob("pages/*")])
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
