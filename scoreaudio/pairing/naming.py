"""Ids and names of works that a person can read, from the names of files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from scoreaudio.track import LONGEST_ID_BYTES, work_key

_LONGEST_NAME_BYTES = LONGEST_ID_BYTES // 2 - 10  # an id may be made of two


def short_names(paths: Sequence[Path], root: Path) -> dict[Path, str]:
    """Each file's stem, after as many of its folders as tell it from the others."""
    names: dict[Path, str] = {}
    below = {path: path.relative_to(root if path.is_relative_to(root) else path.parent) for path in paths}
    waiting = {path: name.with_suffix("").parts for path, name in below.items()}
    for depth in range(1, max(map(len, waiting.values()), default=0) + 1):
        # Files that differ only in their suffix are told apart by no folder.
        holders = Counter(work_key(" ".join(parts[-depth:])) for parts in set(waiting.values()))
        for path, parts in list(waiting.items()):
            if holders[work_key(" ".join(parts[-depth:]))] == 1 or len(parts) == depth:
                names[path] = _plain("-".join(waiting.pop(path)[-depth:]))
    return names


class UniqueNames:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(work_key, taken))

    def new(self, wanted: str) -> str:
        names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
        name = next(name for name in names if work_key(name) not in self._taken)
        self._taken.add(work_key(name))
        return name


def _plain(name: str) -> str:
    """Fit to name a file on any system."""
    name = re.sub(r'[\s_]*[\s<>:"/\\|?*,;][\s_]*', "_", unicodedata.normalize("NFC", name))
    name = re.sub("_*-_*", "-", name).encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore")
    return re.sub(r"^[\W_]+|[._-]+$", "", name) or "piece"
