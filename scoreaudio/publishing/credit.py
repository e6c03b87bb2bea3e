"""Who published a zip, when and where. None of it comes from the clock or the machine, so the zip is reproducible."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass

from scoreaudio.catalog.releases import find_release
from scoreaudio.catalog.zips.layout import Entry
from scoreaudio.errors import DatasetError

_URL = re.compile(r"https?://[^\s()<>]*[^\s()<>.,;]")
_CREATIVE_COMMONS = re.compile(r"cc[ -]?(by(?:[ -]nc)?(?:[ -](?:sa|nd))?)[ -](\d\.\d)(?: international| unported)?")


@dataclass(frozen=True)
class Credit:
    """Each field is empty where it is not known."""

    name: str = ""
    url: str = ""
    creators: tuple[str, ...] = ()
    date: str = ""  # ISO 8601; from a release, the year alone

    def __post_init__(self) -> None:
        if self.url and not re.fullmatch(r"https?://\S+", self.url):
            raise DatasetError(f"the url must start with https:// or http:// and have no spaces, not {self.url!r}")
        try:
            sound = re.fullmatch(r"|[12]\d{3}", self.date) or str(datetime.date.fromisoformat(self.date)) == self.date
        except ValueError:
            sound = False
        if not sound:
            raise DatasetError(f"the date must be a day such as 2024-05-31, or a year, not {self.date!r}")

    @property
    def citation(self) -> str:
        """For a dataset that no paper describes."""
        parts = ", ".join(self.creators), self.name, self.date[:4], self.url
        return ". ".join(filter(None, parts))

    def completed(self, entries: Sequence[Entry]) -> "Credit":
        """With what is empty taken from the releases, if all tracks come from one or several."""
        datasets = sorted({entry.dataset or "scoreaudio" for entry in entries})
        found = [release for name in datasets if (release := find_release(name))]
        # A user's own corpus may bear a release's name, but not its citation.
        citations = tuple(release.citation for release in found)
        releases = found if all(entry.citation.startswith(citations) for entry in entries) else []
        return Credit(
            self.name or f"{'-'.join(datasets)}-annotations",
            self.url or (releases[0].url if len(releases) == 1 else ""),
            self.creators or tuple(dict.fromkeys(name for release in releases for name in release.creators)),
            self.date or str(max((release.year for release in releases), default=0) or ""),
        )


def licence_url(licence: str) -> str:
    """The address that `licence` gives, or that of the Creative Commons licence that it names, or else the text."""
    labels_licence = licence.partition("; audio:")[0].strip()
    if url := _URL.search(labels_licence):
        return url[0]
    if terms := _CREATIVE_COMMONS.fullmatch(labels_licence.lower()):
        return f"https://creativecommons.org/licenses/{terms[1].replace(' ', '-')}/{terms[2]}/"
    if re.fullmatch(r"cc[ -]?0(?:[ -]1\.0)?(?: universal)?", labels_licence.lower()):
        return "https://creativecommons.org/publicdomain/zero/1.0/"
    return licence
