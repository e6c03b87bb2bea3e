"""Choose tracks by their columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from unicodedata import normalize

from scoreaudio.errors import DatasetError, listed
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.track import column_name, column_names

Where = Mapping[str, object]
"""For each column a value, several values, or a function that takes the cell's text and says whether it will do."""


def matching(tracks: list[StoredTrack], where: Where, corpus: Sequence[StoredTrack], name: str) -> list[StoredTrack]:
    """Those of the `tracks` that meet every condition. `corpus` has all tracks, and `name` is for messages."""
    known = column_names(track.columns for track in corpus)
    for given, wanted in where.items():
        if (column := column_name(given)) not in known:
            raise DatasetError(f"{name}: no track has a column {given!r}; there are {', '.join(known)}")
        cells, will_do = [track.columns.get(column, "") for track in tracks], _test_for(wanted)
        tracks = [track for track, cell in zip(tracks, cells, strict=True) if will_do(cell)]
        if not tracks:
            present = listed(sorted(set(map(repr, cells))), most=8)
            raise DatasetError(f"{name}: no track is left by where={dict(where)}; the {column} is {present}")
    return tracks


def _test_for(wanted: object) -> Callable[[str], object]:
    if callable(wanted):
        return wanted
    values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    texts = {normalize("NFKC", str(value)) for value in values}  # tables may have no-break spaces and loose accents
    return lambda cell: normalize("NFKC", cell) in texts
