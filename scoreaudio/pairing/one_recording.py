"""The search of one recording, which is what a worker runs.

Each costly answer is kept with the recording. After scores are added, the search is made again from those answers, so
that it asks only the new questions and still ends as a first search would.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from scoreaudio.alignment.evidence import Chroma, heard_chroma
from scoreaudio.alignment.listening import Listening, listen
from scoreaudio.alignment.route import Route
from scoreaudio.audio import Recording, open_recording
from scoreaudio.building.one_track import Failure, failure_of
from scoreaudio.fingerprint import fingerprint
from scoreaudio.pairing.cache import Cache
from scoreaudio.pairing.choosing import Chooser
from scoreaudio.pairing.findings import Findings, Span
from scoreaudio.pairing.fit import Fit, fit_of
from scoreaudio.pairing.index import Index
from scoreaudio.pairing.sketch import Excerpt, Sketch, listen_in_sections, sketch_arrays
from scoreaudio.pairing.tracing import Performance, Trail, rejoined, trace, trails
from scoreaudio.score import read_score
from scoreaudio.timebase import RATE_HZ


@dataclass(frozen=True)
class Library:
    """The scores to search among."""

    index: Index
    paths: dict[str, Path]  # by checksum, in the index's order
    cache: Cache

    @cached_property
    def checksums(self) -> list[str]:
        return list(self.paths)

    def search(self, job: tuple[str, Path]) -> tuple[Findings, np.ndarray] | Failure:
        """The findings and the fingerprint of the recording with this checksum and path."""
        try:
            with ExitStack() as opened:
                return _Search(self, *job, opened).run()
        except Exception as error:
            return failure_of(error)


@lru_cache(maxsize=32)
def _route(path: Path, _checksum: str) -> Route:
    return Route(read_score(path))


class _Search:
    def __init__(self, library: Library, checksum: str, path: Path, opened: ExitStack) -> None:
        self._library, self._checksum, self._path, self._opened = library, checksum, path, opened
        self._answers: dict[str, Any] = library.cache.read("answers", checksum) or {}
        self._last_heard: dict[Span, Listening] = {}
        arrays = library.cache.read_arrays("sketch", checksum) or self._hear()
        self._sketch, self._landmarks = Sketch.from_arrays(arrays), arrays["landmarks"]

    def run(self) -> tuple[Findings, np.ndarray]:
        traced = [one for trail in trails(self._library.index, self._sketch) for one in self._trace(trail)]
        findings = Chooser(rejoined(traced), self._sketch.steps, self._fit).findings()
        self._library.cache.write("answers", self._checksum, self._answers)
        return findings, self._landmarks

    @cached_property
    def _recording(self) -> Recording:
        return self._opened.enter_context(open_recording(self._path))

    @cached_property
    def _chroma(self) -> Chroma:
        return heard_chroma(self._sketch.steps)

    def _hear(self) -> dict[str, np.ndarray]:
        listening, as_a_whole = listen_in_sections(self._recording)
        if as_a_whole:
            self._last_heard = {Span(): listening}
        arrays = {**sketch_arrays(listening), "landmarks": fingerprint(self._recording)}
        self._library.cache.write_arrays("sketch", self._checksum, arrays)
        return arrays

    def _answer(self, question: tuple, find: Callable[[], Any]) -> Any:
        if (key := repr(question)) not in self._answers:
            self._answers[key] = find()
        return self._answers[key]

    def _route(self, score: str) -> Route:
        return _route(self._library.paths[score], score)

    def _trace(self, trail: Trail) -> list[Performance]:
        score = self._library.checksums[trail.score]
        found = self._answer(
            (score, *trail[1:]), lambda: trace(trail, score, self._route(score), self._chroma, self._sketch.steps)
        )
        return [Performance(*one) for one in found]

    def _fit(self, score: str, span: Span) -> Fit | None:
        fit = self._answer((score, *span), lambda: fit_of(self._route(score), self._listening(span)))
        return Fit(*fit) if fit else None

    def _listening(self, span: Span) -> Listening:
        """The stretch as `build` will hear it."""
        if span not in self._last_heard:
            first, last = span.start_s or 0, span.end_s or self._recording.duration_s
            self._last_heard = {span: listen(Excerpt(self._recording, round(first * RATE_HZ), round(last * RATE_HZ)))}
        return self._last_heard[span]
