"""The reader of waveforms with piano rolls, at any sample and frame rate."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scoreaudio.errors import AudioError, DatasetError
from scoreaudio.files import cache_folder
from scoreaudio.reader.corpus import Corpus, listed_once
from scoreaudio.reader.epochs import Reader
from scoreaudio.reader.instruments import Instruments
from scoreaudio.reader.mel import LogMel
from scoreaudio.reader.rolls import Rolls, TrackLabels
from scoreaudio.reader.samples import SampleSource, TrackSamples
from scoreaudio.reader.tracks import StoredTrack
from scoreaudio.shard import read_shard
from scoreaudio.timebase import Grid

_RATES_HZ = (1000, 192_000)
_LONGEST_S = 3600
_FAULTS_SHOWN = 5
_log = logging.getLogger(__name__)


class ClipBatch(NamedTuple):
    audio: np.ndarray  # float32, (clips, samples)
    pitch: np.ndarray  # float32, (clips, frames, pitches), like the next two
    onset: np.ndarray
    offset: np.ndarray
    valid: np.ndarray  # bool, (clips, frames)
    track: np.ndarray  # (clips,), indices into the reader's `tracks`
    start_s: np.ndarray  # (clips,), the time in the track of the first sample and the first frame
    instrument: np.ndarray | None = None  # float32, (clips, frames, instruments, pitches)
    notes: list[np.ndarray] | None = None  # float32, (notes, 4) for each clip: start, end, MIDI pitch and program
    mel: np.ndarray | None = None  # float32, (clips, frames, bands), in decibels


@dataclass(eq=False, kw_only=True)
class Clips(Reader[ClipBatch]):
    """Stretches of audio with their labels. Frame `i` of a clip is centred on `start_s + i / frame_rate_hz`.

    In order, they cover each valid frame once. Shuffled, each is also moved at random by up to half its length.
    """

    seconds: float = 10
    rate_hz: int = 16_000
    frame_rate_hz: float = 100
    pitches: Sequence[int] = range(21, 109)  # the MIDI number of each column
    target: str = "pitch"  # "pitch_class" folds the `pitches` into 12 columns from C
    batch_size: int = 8
    instruments: Sequence[str] = ()
    parts: Mapping[str, str] | None = None  # the instrument by a part's name, such as {"Great": "organ"}
    notes: bool = False
    mel: Mapping[str, Any] | None = None  # keywords of `librosa.feature.melspectrogram`
    audio: Path | str | None = None  # a folder to search for recordings that have moved
    cache: Path | str | None = None  # for decoded audio; None: in the user's cache folder

    def __post_init__(self) -> None:
        if not (_RATES_HZ[0] <= self.rate_hz <= _RATES_HZ[1] and self.rate_hz % 1 == 0):
            raise DatasetError(f"rate_hz must be a whole number within {_RATES_HZ}, not {self.rate_hz}")
        if not (0 < self.frame_rate_hz <= self.rate_hz and 0 < self.seconds <= _LONGEST_S):
            raise DatasetError(f"frame_rate_hz must be above 0 and up to rate_hz, and seconds up to {_LONGEST_S}")
        self.rate_hz, self.pitches = int(self.rate_hz), tuple(self.pitches)
        self._grid = Grid(self.rate_hz, round(self.rate_hz / self.frame_rate_hz, 9))
        self._columns = _columns_of(self.pitches, self.target)
        self._instruments = Instruments(self.instruments, self.parts or {})
        super().__post_init__()
        mel_grid = self.rate_hz, self._grid.hop_samples, self._labelled_frames()
        self._mel = None if self.mel is None else LogMel(self.mel, *mel_grid)

    def _labelled_frames(self) -> int:
        return round(self.seconds * self.frame_rate_hz)

    def _open(self, corpus: Corpus) -> list[StoredTrack]:
        audio_folder = None if self.audio is None else Path(self.audio)
        source = SampleSource(self.rate_hz, audio_folder, Path(self.cache or cache_folder("clips")))
        self._samples: list[TrackSamples] = []
        self._labels: list[TrackLabels] = []
        tracks, unnamed_ids, unknown_parts, faults = [], [], [], []
        for track in corpus.select(self.split, self.target, self.where, audio=True):
            shard = read_shard(track.path)
            if self._instruments.wanted and (parts := self._instruments.unknown_parts(shard.alignment.notes)):
                unnamed_ids.append(track.id)
                unknown_parts += parts
                continue
            try:
                self._samples.append(source.of(shard, track.path.parent))
            except AudioError as error:
                faults.append(str(error))
            self._labels.append(TrackLabels(track, shard))
            tracks.append(track)
        if faults:
            faults = list(dict.fromkeys(faults))  # tracks may share a file
            more = [f"and {len(faults) - _FAULTS_SHOWN} more"] if len(faults) > _FAULTS_SHOWN else []
            raise AudioError("\n".join(faults[:_FAULTS_SHOWN] + more))
        reason = (
            f"with a part that names no instrument: {listed_once(unnamed_ids)}. "
            f"With parts=, say what plays {listed_once(map(repr, unknown_parts))}"
        )
        if not tracks:
            raise DatasetError(f"{corpus.name}: no track of the split {self.split!r} can be used ({reason})")
        if unnamed_ids:
            _log.warning("Left out of the split %r, %s", self.split, reason)
        return tracks

    def _frame_count(self, track: int) -> int:
        return self._labels[track].frame_count(self._grid)

    def _valid(self, track: int) -> np.ndarray:
        return self._labels[track].valid(self._grid, range(self._frame_count(track)))

    def __getitem__(self, index: int) -> ClipBatch:
        tracks, first_frames = self._locate(index)
        firsts = np.round(first_frames * self._grid.hop_samples).astype(np.int64)
        shape = len(tracks), self._labelled_frames()
        width = 12 if self.target == "pitch_class" else len(self.pitches)
        instruments = len(self._instruments.wanted)
        batch = ClipBatch(
            self._read_audio(tracks, firsts, round(self.seconds * self.rate_hz)),
            *Rolls(*(np.zeros((*shape, width), np.float32) for _ in Rolls._fields)),
            valid=np.empty(shape, bool),
            track=tracks,
            start_s=firsts / self.rate_hz,
            instrument=np.zeros((*shape, instruments, width), np.float32) if instruments else None,
            notes=[] if self.notes else None,
        )
        for clip, (frame, first) in enumerate(zip(first_frames.tolist(), firsts.tolist(), strict=True)):
            # Where the hop is no whole number, the frames follow the clip to its nearest sample.
            grid = self._grid._replace(shift_samples=first - frame * self._grid.hop_samples)
            self._label(batch, clip, grid, range(frame, frame + shape[1]))
        if mel := self._mel:
            return batch._replace(mel=mel(self._read_audio(tracks, firsts - mel.lead_samples, mel.sample_count)))
        return batch

    def _read_audio(self, tracks: np.ndarray, firsts: np.ndarray, count: int) -> np.ndarray:
        audio = np.empty((len(tracks), count), np.float32)
        for track, first, samples in zip(tracks.tolist(), firsts.tolist(), audio, strict=True):
            self._samples[track].read_into(first, samples)
        return audio

    def _label(self, batch: ClipBatch, clip: int, grid: Grid, frames: range) -> None:
        labels = self._labels[batch.track[clip]]
        batch.valid[clip] = labels.valid(grid, frames)
        notes = labels.notes_near(grid, frames)
        notes = notes.compress(self._columns.take(notes["pitch"], mode="clip") >= 0)
        columns = self._columns.take(notes["pitch"], mode="clip")
        labels.mark(Rolls(batch.pitch[clip], batch.onset[clip], batch.offset[clip]), notes, columns, grid, frames)
        if batch.instrument is not None:
            programs = self._instruments.programs_of(notes)
            for i, program in enumerate(self._instruments.wanted):
                own = programs == program
                labels.mark_active(batch.instrument[clip, :, i], notes[own], columns[own], grid, frames)
        if batch.notes is not None:
            start_s, end_s = labels.onsets_and_offsets_s(notes) - batch.start_s[clip]
            rows = np.c_[start_s, end_s, notes["pitch"], self._instruments.programs_of(notes)]
            rows = rows[np.lexsort((notes["pitch"], start_s))].astype(np.float32)
            batch.notes.append(rows[(rows[:, 0] < self.seconds) & (rows[:, 1] > 0)])


def _columns_of(pitches: Sequence[int], target: str) -> np.ndarray:
    """For each MIDI number its column, or -1."""
    in_range = all(isinstance(pitch, Integral) and 0 <= pitch <= 127 for pitch in pitches)
    if not (in_range and 0 < len(set(pitches)) == len(pitches)):
        raise DatasetError("pitches must be different MIDI numbers from 0 to 127, such as range(21, 109)")
    columns = np.full(128, -1)
    columns[list(pitches)] = np.mod(pitches, 12) if target == "pitch_class" else np.arange(len(pitches))
    return columns
