"""What a build tells its user, while it runs and when it ends."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scoreaudio.errors import counted, listed
from scoreaudio.manifest import MANIFEST_NAME, ManifestRow
from scoreaudio.track import SPLITS

NO_AUDIO = "no audio"
_MOST_IDS_NAMED = 5


@dataclass(frozen=True)
class BuildSummary:
    out: Path
    rows: tuple[ManifestRow, ...]  # as in the manifest
    built: tuple[str, ...]  # ids of the tracks that were computed in this run
    set_aside: tuple[str, ...]  # ids whose earlier shard is now `<id>.h5.stale`
    warnings: tuple[str, ...]
    elapsed_s: float

    @property
    def failed(self) -> list[ManifestRow]:
        return [row for row in self.rows if row.status == "failed"]

    def failure_messages(self) -> list[str]:
        return failures_by_cause(self.rows)

    def __str__(self) -> str:
        ok = [row for row in self.rows if row.status == "ok"]
        done = [f"Built {counted(len(self.built), 'track')} in {self.elapsed_s:.1f} s"]
        done += [f"{len(ok) - len(self.built)} up to date"] * (len(ok) > len(self.built))
        done += [f"{len(self.failed)} failed"] * bool(self.failed)
        lines = [", ".join(done) + "."]
        if skipped := Counter(row.message for row in self.rows if row.status == "skipped"):
            reasons = (reason if len(skipped) == 1 else f"{count}: {reason}" for reason, count in skipped.items())
            lines.append(f"Skipped {counted(skipped.total(), 'track')} ({'; '.join(reasons)}).")
        if NO_AUDIO in skipped and not ok:
            lines.append("No audio was found. With --no-features, labels that need none are built.")
        if self.set_aside:
            lines.append(f"Renamed {counted(len(self.set_aside), 'shard')} of an earlier build to *.h5.stale.")
        if ok:
            splits = Counter(row.split for row in ok)
            parts = ", ".join(f"{splits[name]} {name}" for name in dict.fromkeys([*SPLITS, *splits]))
            lines.append(f"{self.out} holds {duration_text(sum(row.seconds or 0 for row in ok))}: {parts}.")
        if judged := [row for row in ok if row.trust is not None]:
            worst = min(judged, key=lambda row: row.trust or 0)
            bar = "" if worst.worst_bar is None else f", worst in bar {worst.worst_bar} at {worst.worst_bar_s:.1f} s"
            lines.append(f"Lowest trust: {worst.trust:.2f} for {worst.id}{bar}.")
        lines.append(f"All tracks are listed in {self.out / MANIFEST_NAME}.")
        return "\n".join(lines)


def failures_by_cause(rows: Iterable[ManifestRow]) -> list[str]:
    """One line for each cause, with the ids of the tracks that it stopped."""
    ids_by_cause = defaultdict(list)
    for row in rows:
        if row.status == "failed":
            ids_by_cause[row.message].append(row.id)
    return [f"{listed(ids, _MOST_IDS_NAMED)}: {cause}" for cause, ids in ids_by_cause.items()]


def leaks(copies: Iterable[tuple[str, str]], splits: Mapping[str, str]) -> list[str]:
    """One line for each track that has a copy of its recording in another split."""
    crossing = {first: second for first, second in copies if splits[first] != splits[second]}
    return [f"{a} ({splits[a]}) and {b} ({splits[b]}) hold the same recording" for a, b in crossing.items()]


@contextmanager
def progress_bar(title: str, total: float, unit: str) -> Iterator[Callable[[float], object]]:
    """A function that advances a bar, which shows only on a terminal and only if the work takes a while."""
    if not (total and sys.stderr and sys.stderr.isatty()):
        yield lambda _amount: None
        return
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # no thread, since workers are forked while the bar shows

    with Bar(desc=title, total=total, unit=unit, unit_scale=unit == "B", delay=0.5, leave=False) as bar:
        yield bar.update


def duration_text(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
