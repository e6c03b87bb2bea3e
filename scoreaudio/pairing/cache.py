"""What pairing has learnt about files, by their checksums. It may be lost or read-only, which only costs time."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.alignment.result import METHOD_VERSION
from scoreaudio.files import cache_folder, written_whole
from scoreaudio.score import READER_VERSION

PAIRING_VERSION = 7  # raise it whenever the same files would give other lines, sketches or findings


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()


class Cache:
    def __init__(self) -> None:
        self.folder = cache_folder("pairing") / f"{PAIRING_VERSION}-{METHOD_VERSION}-{READER_VERSION}"

    def path(self, kind: str, key: str) -> Path:
        return self.folder / f"{key}.{kind}"

    def read(self, kind: str, key: str) -> Any:
        """A JSON value, or None."""
        with suppress(OSError, ValueError):
            return json.loads(self.path(kind, key).read_bytes())

    def write(self, kind: str, key: str, value: Any) -> None:
        with suppress(OSError), written_whole(self.path(kind, key)) as partial:
            partial.write_text(json.dumps(value))

    def read_arrays(self, kind: str, key: str, *names: str) -> dict[str, np.ndarray]:
        """Those of these names, or all; none if the entry is not there."""
        try:
            with self.path(kind, key).open("rb") as file, np.load(file) as stored:
                return {name: stored[name] for name in names or stored}
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return {}

    def write_arrays(self, kind: str, key: str, arrays: dict[str, Any]) -> None:
        with suppress(OSError), written_whole(self.path(kind, key)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)
