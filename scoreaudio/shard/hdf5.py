"""One track's HDF5 file. docs/formats.md gives the layout. Reading needs only numpy and h5py."""

import io
import json
import math
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from scoreaudio.alignment.result import Alignment, Itinerary
from scoreaudio.errors import DatasetError, check_format_version
from scoreaudio.files import written_whole
from scoreaudio.fingerprint import LANDMARK
from scoreaudio.records import SPAN
from scoreaudio.timebase import HARMONICS, HCQT_BINS, HOP_SAMPLES, PITCH_COUNT, RATE_HZ, frame_count
from scoreaudio.track import TARGETS

FORMAT_VERSION = 1
# One row of each array that has a row per frame.
FRAME_ROWS = {
    "pitch": np.dtype(("u1", (PITCH_COUNT,))),
    "pitch_class": np.dtype(("u1", (12,))),
    "valid": np.dtype("u1"),
    "hcqt": np.dtype(("f2", (HCQT_BINS, HARMONICS))),
}

_TEXTS = ("id", "dataset", "work", "version", "split", "label_source", "licence", "citation", "build_key")
_LABELS = ("notes", "bars", "masked")
_ITINERARY = ("notes", "flags", "bars", "heard_s")


@dataclass(frozen=True, kw_only=True)
class Shard:
    """Everything in a shard but the arrays that have a row per frame. Times count from `audio_start_s`."""

    id: str
    sample_count: int  # at 22050 Hz
    alignment: Alignment
    hop_samples: int = HOP_SAMPLES
    dataset: str = ""
    work: str = ""
    version: str = ""
    split: str = "train"
    label_source: str = "published"
    targets: tuple[str, ...] = TARGETS
    chords: np.ndarray = field(default_factory=lambda: np.zeros(0, SPAN))
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, SPAN))
    audio: tuple[str, ...] = ()  # absolute paths of files that play back to back
    audio_start_s: float = 0.0
    audio_end_s: float | None = None  # None: to the end
    fingerprint: np.ndarray = field(default_factory=lambda: np.zeros(0, LANDMARK))
    settings: Mapping[str, Any] = field(default_factory=dict)
    checksums: Mapping[str, list[str]] = field(default_factory=dict)  # SHA-256 of the files of "audio", "score", ...
    licence: str = ""
    citation: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's own
    build_key: str = ""  # digest of all that the arrays depend on
    has_features: bool = False  # whether there is `hcqt`; ignored when writing

    @property
    def frames(self) -> int:
        return frame_count(self.sample_count, self.hop_samples)

    @property
    def duration_s(self) -> float:
        return self.sample_count / RATE_HZ


@contextmanager
def open_shard(path: Path) -> Iterator[h5py.File]:
    """The file, open for reading, if its format is known. Damage found while it is open is a `DatasetError` too."""
    if not path.is_file():
        raise DatasetError(f"{path}: no such shard; build again")
    try:
        with h5py.File(path, "r", locking=False) as file:  # a shard never changes in place
            check_format_version(path, file.attrs["format_version"], FORMAT_VERSION)
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise DatasetError(f"{path}: damaged, or not a shard ({error}); build again") from error


def read_shard(path: Path | str, *, itinerary: bool = False) -> Shard:
    with open_shard(Path(path)) as file:
        attributes = dict(file.attrs)
        return Shard(
            **{name: attributes[name] for name in _TEXTS},
            sample_count=int(attributes["sample_count"]),
            hop_samples=int(attributes["hop_samples"]),
            alignment=Alignment(
                **{name: file[name][:] for name in _LABELS},
                transposition=int(attributes["transposition"]),
                tuning_cents=float(attributes["tuning_cents"]),
                trust=_unless_nan(attributes["trust"]),
                repairs=tuple(attributes["repairs"]),
                itinerary=_itinerary(file, "itinerary_heard_s") if itinerary else None,
            ),
            targets=tuple(attributes["targets"]),
            chords=file["chords"][:],
            keys=file["keys"][:],
            audio=tuple(attributes["audio"]),
            audio_start_s=float(attributes["audio_start_s"]),
            audio_end_s=_unless_nan(attributes["audio_end_s"]),
            fingerprint=file["fingerprint"][:],
            settings=json.loads(attributes["settings"]),
            checksums=json.loads(attributes["checksums"]),
            columns=own_columns(file),
            has_features="hcqt" in file,
        )


def own_columns(file: h5py.File) -> dict[str, str]:
    return json.loads(file.attrs.get("columns", "{}"))


def read_uncorrected(path: Path, shard: Shard) -> Alignment:
    """The shard's labels as they were before a person corrected them, with their itinerary if they have one."""
    labels = shard.alignment
    with open_shard(path) as file:
        if "uncorrected_notes" in file:
            notes, bars, masked = (file[f"uncorrected_{name}"][:] for name in _LABELS)
            trust = _unless_nan(file.attrs["uncorrected_trust"])
            labels = replace(labels, notes=notes, bars=bars, masked=masked, trust=trust)
        heard = "uncorrected_heard_s" if "uncorrected_heard_s" in file else "itinerary_heard_s"
        return replace(labels, itinerary=_itinerary(file, heard))


def _itinerary(file: h5py.File, heard: str) -> Itinerary | None:
    if "itinerary_notes" not in file:
        return None
    notes, flags, bars = (file[f"itinerary_{name}"][:] for name in _ITINERARY[:-1])
    return Itinerary(notes, flags, bars, file[heard][:])


def write_shard(
    path: Path, shard: Shard, hcqt_blocks: Iterable[np.ndarray] | None = None, uncorrected: Alignment | None = None
) -> None:
    """Write `shard` and the frame labels that follow from it, whole or not at all.

    `hcqt_blocks` are consecutive (frames, 216, 5) arrays that add up to `shard.frames`. `uncorrected` are the labels
    to which corrections were applied, if any were.
    """
    arrays = frame_arrays(shard) | {name: getattr(shard.alignment, name) for name in _LABELS}
    arrays |= {"chords": shard.chords, "keys": shard.keys, "fingerprint": shard.fingerprint}
    if uncorrected:
        arrays |= {f"uncorrected_{name}": getattr(uncorrected, name) for name in _LABELS}
    if first := (uncorrected or shard.alignment).itinerary:
        arrays |= {f"itinerary_{name}": getattr(shard.alignment.itinerary, name) for name in _ITINERARY}
        arrays |= {"uncorrected_heard_s": first.heard_s} if uncorrected else {}
    with written_whole(path) as partial, _FaultKeeper(partial, "w+") as disk, h5py.File(disk, "w") as file:
        _write_attributes(file, shard)
        if uncorrected:
            file.attrs["uncorrected_trust"] = math.nan if uncorrected.trust is None else uncorrected.trust
        for name, array in arrays.items():
            file.create_dataset(name, data=array).attrs["crc32"] = zlib.crc32(array.tobytes())
        if hcqt_blocks is not None:
            _write_hcqt(file, shard.frames, takewhile(lambda _: not disk.fault, hcqt_blocks))


def copy_shard(source: Path, target: Path, shard: Shard) -> None:
    """Copy the arrays of `source`, with the attributes of `shard`."""
    with written_whole(target) as partial:
        shutil.copyfile(source, partial)
        with _FaultKeeper(partial, "r+") as disk, h5py.File(disk, "r+") as file:
            _write_attributes(file, shard)


def frame_arrays(shard: Shard) -> dict[str, np.ndarray]:
    from scoreaudio.labels import frame_labels, valid_frames

    pitch, pitch_class = frame_labels(shard.alignment.notes, shard.frames, shard.hop_samples)
    valid = valid_frames(shard.alignment.masked, shard.frames, shard.hop_samples)
    return {"pitch": pitch, "pitch_class": pitch_class, "valid": valid}


def _write_attributes(file: h5py.File, shard: Shard) -> None:
    alignment = shard.alignment
    lists = {"targets": shard.targets, "audio": shard.audio, "repairs": alignment.repairs}
    file.attrs.update(
        {name: str(getattr(shard, name)) for name in _TEXTS},
        **{name: np.array(texts, h5py.string_dtype()) for name, texts in lists.items()},
        format_version=FORMAT_VERSION,
        sample_count=shard.sample_count,
        hop_samples=shard.hop_samples,
        transposition=alignment.transposition,
        tuning_cents=float(alignment.tuning_cents),
        trust=math.nan if alignment.trust is None else float(alignment.trust),
        audio_start_s=float(shard.audio_start_s),
        audio_end_s=math.nan if shard.audio_end_s is None else float(shard.audio_end_s),
        settings=json.dumps(shard.settings, sort_keys=True),
        checksums=json.dumps(shard.checksums, sort_keys=True),
        columns=json.dumps(dict(shard.columns)),
    )


def _write_hcqt(file: h5py.File, frames: int, blocks: Iterable[np.ndarray]) -> None:
    hcqt = file.create_dataset("hcqt", (frames, HCQT_BINS, HARMONICS), np.float16)
    written = crc32 = 0
    for block in blocks:
        halves = np.ascontiguousarray(block, np.float16)
        hcqt[written : written + len(halves)] = halves
        written, crc32 = written + len(halves), zlib.crc32(halves.data, crc32)
    if written != frames:
        raise ValueError(f"the HCQT has {written} frames, and the labels have {frames}")
    hcqt.attrs["crc32"] = crc32


class _FaultKeeper(io.FileIO):
    """A file that raises its first write error only at the end of its `with` block. HDF5 crashes on a full disk."""

    fault: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while len(rest) and not self.fault:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.fault = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.fault = self.fault or error
            return size or 0

    def __exit__(self, *exception: object) -> None:
        try:
            if self.fault:
                raise self.fault
            if not exception[0]:
                os.fsync(self.fileno())  # so that a shard is whole after a power cut too
                if hasattr(os, "posix_fadvise"):  # hours of features would only push other files out of memory
                    os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        finally:
            self.close()


def _unless_nan(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
