"""What pairing tells its user."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from scoreaudio.errors import counted


@dataclass
class PairingSummary:
    out: Path
    rows: int = 0  # in the table
    added: list[str] = field(default_factory=list)  # ids
    deleted: int = 0  # pieces whose rows the user has deleted
    moved: int = 0  # rows that followed a file
    renamed: int = 0  # rows that took the `work` of others
    # Each with the cause:
    without_score: dict[Path, str] = field(default_factory=dict)  # recordings, or stretches of them
    without_recording: dict[Path, str] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    other_editions: dict[Path, Path] = field(default_factory=dict)  # each with the score that was taken instead
    copies: list[tuple[Path, Path]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    elapsed_s: float = 0.0

    def __str__(self) -> str:
        sections = {
            "Scores without a recording": _by_cause(self.without_recording),
            "Other editions": [f"{path}: {taken} was taken instead" for path, taken in self.other_editions.items()],
            "Recordings without a score": _by_cause(self.without_score),
            "Unreadable files": _by_cause(self.unreadable),
            "Copies of one recording": [f"{first} and {second}" for first, second in self.copies],
            "To check": self.warnings,
        }
        lines = [
            line for title, items in sections.items() if items for line in (f"{title}:", *(f"  {i}" for i in items))
        ]
        lines.append(f"Added {counted(len(self.added), 'row')} in {self.elapsed_s:.1f} s; {self.out} has {self.rows}.")
        if self.moved:
            lines.append(f"Changed the paths in {counted(self.moved, 'row')} whose files have moved.")
        if self.renamed:
            lines.append(f"Changed the work in {counted(self.renamed, 'row')} whose music a new row shares.")
        if self.deleted:
            lines.append(f"Left out {counted(self.deleted, 'row')} that you deleted.")
        if self.rows:
            lines.append(f"Next: scoreaudio build {self.out} -o OUT")
        return "\n".join(lines).encode(errors="backslashreplace").decode()


def _by_cause(causes: dict[Path, str]) -> list[str]:
    """A line for each file, those of the commonest cause first: the rare ones are the news, and stay on the screen."""
    lines = defaultdict(list)
    for path, cause in sorted(causes.items()):
        lines[cause].append(f"{path}: {cause}")
    return [line for alike in sorted(lines.values(), key=len, reverse=True) for line in alike]
