"""What was found in one recording. Scores go by their checksums, so that this holds wherever the files lie."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A stretch of a recording; by default all of it."""

    start_s: float | None = None
    end_s: float | None = None

    @property
    def edges_s(self) -> tuple[float, float]:
        return self.start_s or 0, self.end_s or math.inf

    @property
    def length_s(self) -> float:
        return self.edges_s[1] - self.edges_s[0]

    def shared_s(self, other: "Span") -> float:
        starts_s, ends_s = zip(self.edges_s, other.edges_s, strict=True)
        return max(min(ends_s) - max(starts_s), 0)

    def meets(self, other: "Span") -> bool:
        """Whether they share most of the shorter one."""
        return 0 < self.shared_s(other) >= min(self.length_s, other.length_s) / 2


class Finding(NamedTuple):
    score: str
    span: Span
    editions: tuple[str, ...] = ()  # other scores of the same piece


@dataclass
class Findings:
    pieces: list[Finding] = field(default_factory=list)
    near_misses: list[Finding] = field(default_factory=list)  # scores that are akin to what is played
    unmatched: list[Span] = field(default_factory=list)  # music that is none of the pieces

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Findings":
        pieces, near_misses = (
            [Finding(score, Span(*span), tuple(editions)) for score, span, editions in stored[name]]
            for name in ("pieces", "near_misses")
        )
        return cls(pieces, near_misses, [Span(*span) for span in stored["unmatched"]])
