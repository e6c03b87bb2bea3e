"""What `scoreaudio datasets` and `download` say about the releases."""

from collections.abc import Sequence

from scoreaudio.catalog.releases import Release


def overview(releases: Sequence[Release]) -> str:
    """A table with a line for each dataset."""
    rows: list[tuple[str, ...]] = [("name", "title", "tracks", "with audio", "download", "labels", "licence")]
    for release in releases:
        counts = map(str, _track_counts(release))
        licence = release.licence.partition(" (")[0]
        rows.append((release.name, release.title, *counts, release.size_text, release.labels[0], licence))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def description(release: Release) -> str:
    """What a user should know before downloading: size, terms, labels and splits."""
    lines = [
        f"{release.title} ({release.name})",
        f"Download: {release.size_text}",
        "Tracks:   {}, of which {} come with audio".format(*_track_counts(release)),
        f"Licence:  {release.licence}",
        *(f"          audio of {version}: {terms}" for version, terms in release.audio_licences.items()),
        f"Cite:     {release.citation}",
        f"Labels:   {', '.join(release.labels)} (the first is the default)",
        f"Splits:   {', '.join(release.splits)} (the first is the default)",
    ]
    return "\n".join(lines)


def _track_counts(release: Release) -> tuple[int, int]:
    versions = [version for _, version in release.entries().values()]
    return len(versions), sum(map(release.has_free_audio, versions))
