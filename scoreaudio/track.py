"""What a recipe says about one track. It describes files and choices, and reads nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import Any

SPLITS = ("train", "validation", "test")
TARGETS = ("pitch", "pitch_class")
ANNOTATION_ROLES = ("score", "notes", "measures", "chords", "keys")
LONGEST_ID_BYTES = 200


class LabelSource(StrEnum):
    ALIGNED = "aligned"  # `score` aligned to the audio, helped by `measures` if there are any
    PUBLISHED = "published"  # `notes` with their own times
    REFINED = "refined"  # `notes` made exact against the audio
    MEASURES = "measures"  # `score` stretched bar by bar to `measures`, without listening

    @property
    def needs_audio(self) -> bool:
        return self in (LabelSource.ALIGNED, LabelSource.REFINED)


@dataclass(frozen=True)
class Reader:
    """A file that needs more than the usual reading: `function(*files, **options)`, called when the track is built.

    `function` is defined at the top of a module, so that workers can import it, and reads no file but `files`.
    `options` are JSON values. The track is redone when the content of `files`, the function's name, `options` or
    `version` changes, so raise `version` with any change to what the function returns.
    """

    function: Callable[..., Any]
    files: tuple[Path, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    version: int = 1


@dataclass(frozen=True)
class Repaired:
    """What a `Reader` may return in place of a plain value, to have its repairs recorded in the shard."""

    value: Any
    repairs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Track:
    """One recording and the source of its labels.

    Annotations count seconds from the start of the first audio file. In the shard they count from `start_s`.
    """

    id: str  # the shard is `<id>.h5`
    dataset: str = ""
    work: str = ""  # the same for all performances of one piece, in any dataset
    version: str = ""  # the performance
    split: str = ""  # one of SPLITS, or "unused"; empty: chosen by work

    # Files that play back to back. With none, the track is skipped unless its labels are built alone and need no audio.
    audio: tuple[Path, ...] = ()
    start_s: float | None = None
    end_s: float | None = None
    times_from_start: bool = False  # the annotations count from `start_s` already
    own_copy: bool = False  # perhaps not the annotated copy: annotations are fitted to it, or it is refused
    annotated_sha256: tuple[str, ...] = ()  # an own copy with these checksums is the annotated one, and is not fitted
    sample_count: int | None = None  # length at 22050 Hz where there is no audio; by default the annotations' length

    label_source: LabelSource = LabelSource.ALIGNED
    score: Any = None  # a file, several for its movements, or whatever else `read_score` takes; a Reader gives that
    notes: Path | Reader | None = None  # a Reader gives NOTE rows, or an `Alignment` (with bars, masks and trust)
    as_released: bool = False  # `notes` are a release's: they get confidences and a trust, but no masks, and never fail
    measures: Path | Reader | None = None  # a Reader gives `Measures`
    chords: Path | Reader | None = None  # a Reader gives SPAN rows
    keys: Path | Reader | None = None  # a Reader gives SPAN rows
    transposition: int | None = None  # semitones from score to recording; only recorded where `notes` are used
    tuning_cents: float | None = None  # None: estimated from the audio
    repeats: str = "auto"  # or what `Score.bar_order` takes

    targets: tuple[str, ...] = TARGETS  # which labels may be trained on
    repairs: tuple[str, ...] = ()  # one sentence for each thing that the recipe mended
    licence: str = ""
    citation: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's own, such as "composer"
    review: str = ""  # the manifest's, where a person has checked these labels before they were published
    skip_reason: str = ""  # if given, the track is listed as skipped and not built


def input_files(track: Track) -> dict[str, tuple[Path, ...]]:
    """The files that the track's shard depends on, by their role."""
    files = {"audio": track.audio}
    for role in ANNOTATION_ROLES:
        if source := getattr(track, role):
            files[role] = files_of(source)
    return files


def files_of(source: object) -> tuple[Path, ...]:
    """The files behind one of a track's inputs. A score that is given as an object has none."""
    if isinstance(source, Reader):
        return source.files
    parts = source if isinstance(source, list | tuple) else (source,)
    return tuple(Path(part) for part in parts if isinstance(part, str | Path))


def work_key(name: str) -> str:
    """Equal for names of one work: those that differ only in letter case, accents, spaces and punctuation."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
    return " ".join(re.findall(r"\d+|[^\W\d_]+", plain)) or name


def spelled_alike(works: Sequence[str]) -> list[str]:
    """Each name replaced by the first, in sorted order, of those that name its work."""
    spellings = {work_key(name): name for name in sorted(works, reverse=True)}
    return [spellings[work_key(name)] for name in works]


def column_name(text: str) -> str:
    """The name under which a column of the user's own is stored: its words in lower case, joined by underscores."""
    letters = unicodedata.normalize("NFC", text.casefold())
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split())


def free_names(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Each name's `column_name`, with `own_` before it where a table would take it for another or for one `taken`."""

    def key(name: str) -> str:
        return re.sub(r"[\W_]", "", name)

    used, stored = {"", *map(key, taken)}, {}
    for name in dict.fromkeys(names):
        stored[name] = column_name(name)
        while key(stored[name]) in used:
            stored[name] = f"own_{stored[name]}"
        used.add(key(stored[name]))
    return stored


def column_names(rows: Iterable[Mapping[str, str]]) -> list[str]:
    """The names in any of these tracks' `columns`, in the order met."""
    return list(dict.fromkeys(name for columns in rows for name in columns))


def repeat_rule(text: str) -> str | None:
    """Which repeats to play, in one spelling: written, all, none, or answers such as yes,no. None if it is no rule."""
    rule = ",".join(re.findall(r"[^\s,;]+", text.lower()))
    return rule if re.fullmatch(r"written|all|none|(yes|no)(,(yes|no))*", rule) else None


def id_fault(track_id: str) -> str | None:
    """Why `track_id` cannot name a file inside the output folder, if it cannot."""
    if not track_id.strip(". "):
        return f"the id {track_id!r} is not a file name"
    if "/" in track_id or "\\" in track_id or PureWindowsPath(track_id).drive:
        return f"the id {track_id!r} points outside the output folder: it must be a plain file name"
    if re.search(r"^[.\s]|\s$|[\x00-\x1f\ud800-\udfff]", track_id):
        return f"the id {track_id!r} starts with a dot, has space around it, or has a character that cannot be stored"
    if len(track_id.encode()) > LONGEST_ID_BYTES:
        return f"the id {track_id[:40]!r}... is longer than {LONGEST_ID_BYTES} bytes"
    return None


def first_id_fault(ids: Iterable[str]) -> tuple[int, str] | None:
    """The index of the first id that is unusable or repeated, and why."""
    seen: dict[str, str] = {}
    for index, track_id in enumerate(ids):
        if fault := id_fault(track_id):
            return index, fault
        name = unicodedata.normalize("NFC", track_id).casefold()  # as some file systems compare names
        if name in seen:
            return index, f"the id {track_id!r} " + (
                "is repeated" if seen[name] == track_id else f"names the same file as {seen[name]!r} on some systems"
            )
        seen[name] = track_id
    return None
