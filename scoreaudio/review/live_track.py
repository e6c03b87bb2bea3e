"""One track under review: its shard, its recording, and its labels as the corrections make them at this moment."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock

from scoreaudio.audio import Recording
from scoreaudio.audio.seeking import SeekingRecording
from scoreaudio.corrections import Basis, Correction, CorrectionFile, Corrector, by_name, check_recording, review_of
from scoreaudio.errors import AudioError, DatasetError, ScoreAudioError
from scoreaudio.review.spectrogram import Spectrogram
from scoreaudio.shard import Shard, read_shard, read_uncorrected

_NO_NEWS = {("accept", "accepted"), ("reject", "rejected")}


@dataclass(frozen=True)
class View:
    shard: Shard  # with the labels that the next build will give it
    corrections: list[Correction]
    basis: Basis
    review: str
    fault: str = ""  # why the corrections cannot apply; the labels are then shown without them


class LiveTrack:
    def __init__(self, path: Path, find_audio: Callable[[Shard], list[Path]]) -> None:
        self._path, self.shard = path, read_shard(path)
        self._uncorrected = read_uncorrected(path, self.shard)
        self.recording: Recording | None = None
        self.audio_fault = ""
        try:
            self.recording = SeekingRecording(find_audio(self.shard), self.shard.audio_start_s, self.shard.sample_count)
        except AudioError as error:
            self.audio_fault = str(error)
        self._corrector, self._lock = Corrector(self._uncorrected, self.recording, self.shard.duration_s), Lock()
        self._shown: tuple[list[Correction], Shard] | None = None

    def warm_up(self) -> None:
        """Do ahead of time what the first jump and the first correction would wait for."""
        bars = self._uncorrected.bars[self._uncorrected.bars["measure"] >= 0]
        with suppress(ScoreAudioError):
            if self.recording:
                self.recording.read(self.shard.sample_count - 1, self.shard.sample_count)
            for start_s, _, measure, repeat_pass, _ in bars[:1].tolist():
                corrector = Corrector(self._uncorrected, self.recording, self.shard.duration_s)
                corrector.corrected([Correction("bar", max(start_s, 0), None, measure, repeat_pass)])

    @cached_property
    def spectrogram(self) -> Spectrogram | None:
        if self.shard.has_features:
            return Spectrogram.of_shard(self._path, self.shard)
        return Spectrogram.of_recording(self.recording, self.shard.alignment.tuning_cents) if self.recording else None

    def view(self, file: CorrectionFile) -> View:
        corrections: list[Correction] = []
        try:
            corrections, made_for = file.read(), file.made_for()
            basis = self._basis(corrections)
            check_recording(corrections, made_for, basis)
            return View(self._corrected(corrections), corrections, basis, review_of(corrections, made_for, basis))
        except ScoreAudioError as error:
            return View(self._corrected([]), corrections, self._basis([]), "", str(error))

    def snapped(self, tap: Correction) -> Correction:
        with self._lock:
            return self._corrector.snapped(tap)

    def add(self, file: CorrectionFile, new: Sequence[Correction], seen: Basis) -> Sequence[Correction]:
        """Save all of the corrections if they can apply, and return those saved. `seen` is what the page shows."""
        actions = {row.action for row in new}
        if "bar" in actions and self.shard.audio and not self.recording:  # the build would listen, and differ
            raise DatasetError(f"A bar line can be moved only with the recording at hand. {self.audio_fault}")
        with file.edited() as (corrections, made_for):
            basis = self._basis(corrections)
            vouches_for_other_labels = actions & {"accept", "keep"} and seen.labels != basis.labels
            if vouches_for_other_labels or not seen.has_recording_of(basis):
                raise DatasetError("The track has changed since this page showed it. Nothing was saved: listen again.")
            for name in made_for.keys() - by_name(corrections).keys():  # rows that an editor has deleted
                del made_for[name]
            if (*actions, review_of(corrections, made_for, basis)) in _NO_NEWS:
                return []
            corrections.extend(new)
            for name in by_name(corrections):  # with the rows that an editor has added
                made_for.setdefault(name, basis)
            if any(row.is_timed for row in new):
                check_recording(corrections, made_for, basis)
                self._corrected(corrections)
        return new

    def _basis(self, corrections: list[Correction]) -> Basis:
        return Basis.of(self.shard, self._uncorrected, corrections)

    def _corrected(self, corrections: list[Correction]) -> Shard:
        timed = [row for row in corrections if row.is_timed]
        with self._lock:
            if not self._shown or self._shown[0] != timed:
                self._shown = timed, replace(self.shard, alignment=self._corrector.corrected(timed))
            return self._shown[1]
