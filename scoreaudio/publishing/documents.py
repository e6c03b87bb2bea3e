"""The files in a published zip that describe it: the track table, README, licence and citations."""

from collections import Counter
from collections.abc import Sequence

from scoreaudio.catalog.zips.layout import CHECKSUMS, INDEX, TRACK_TABLE, Entry, Kind, track_columns
from scoreaudio.publishing.credit import Credit
from scoreaudio.publishing.croissant import croissant_text
from scoreaudio.tables import table_text
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ

NO_LICENCE = "No licence is stated"


def documents(credit: Credit, entries: Sequence[Entry], kinds: Sequence[Kind]) -> dict[str, str]:
    """The text of each file, by its name. `kinds` are the folders that the zip has."""
    columns = track_columns(entries)
    track_table = _track_table(entries, [name for name, _, _ in columns])
    citations = sorted({entry.citation for entry in entries} - {""})
    licences = [entry.licence or NO_LICENCE for entry in entries]
    return {
        TRACK_TABLE: track_table,
        "README.md": _readme(credit, entries, kinds),
        "LICENSE.txt": _licences(entries),
        "CITATIONS.txt": "\n\n".join(citations or ["The sources ask for no citation."]) + "\n",
        "croissant.json": croissant_text(credit, _summary(entries), licences, citations, kinds, columns, track_table),
    }


def _track_table(entries: Sequence[Entry], names: Sequence[str]) -> str:
    def row(entry: Entry) -> list[object]:
        cells = vars(entry) | {"seconds": entry.sample_count / RATE_HZ, "targets": " ".join(entry.targets)}
        return [round(cell, 4) if isinstance(cell, float) else cell for cell in map((cells | entry.columns).get, names)]

    return table_text(names, map(row, entries))


def _summary(entries: Sequence[Entry]) -> str:
    splits = ", ".join(f"{count} {split}" for split, count in sorted(Counter(e.split for e in entries).items()))
    hours = sum(entry.sample_count for entry in entries) / RATE_HZ / 3600
    reviews = Counter(entry.review for entry in entries)
    checked = f" A person accepted {reviews['accepted']} of them, and corrected {reviews['corrected']} more."
    summary = f"Note and pitch-class labels for recordings, without the audio: {hours:.2f} hours. Tracks: {splits}."
    return summary + checked * (reviews[""] < len(entries))


def _readme(credit: Credit, entries: Sequence[Entry], kinds: Sequence[Kind]) -> str:
    hop_samples = entries[0].hop_samples
    files = [
        *((f"{kind.folder}/", kind.meaning) for kind in kinds),
        (TRACK_TABLE, "A row for each track, with its split, its trust and whether a person checked it"),
        (INDEX, "The same for programs, with each track's repairs and the names and checksums of its audio"),
        ("LICENSE.txt, CITATIONS.txt", "The terms, and what to cite"),
        ("croissant.json", "Croissant metadata"),
        (CHECKSUMS, "For `sha256sum -c`"),
    ]
    lines = [
        f"# {credit.name}",
        "",
        _summary(entries),
        "",
        "To get frame labels and features, put your copies of the recordings into one folder, each named by its",
        "track's id, in any usual format. With scoreaudio installed, run:",
        "",
        "    scoreaudio build THIS_FILE.zip AUDIO_DIR -o OUT" + f" --hop {hop_samples}" * (hop_samples != HOP_SAMPLES),
        "",
        "| File | Content |",
        "|---|---|",
        *(f"| {path} | {meaning} |" for path, meaning in files),
        "",
        "The tables in 02_Annotations follow the Schubert Winterreise Dataset: UTF-8, `;` between fields, and seconds,",
        f"counted from the track's `audio_start_s` in {INDEX}. Frame i is centred on second",
        f"i * {hop_samples} / {RATE_HZ}. A note is active in the frames strictly between its start and end, or else in",
        "the frame nearest its middle.",
        "",
        f"| Column of {TRACK_TABLE} | Meaning |",
        "|---|---|",
        *(f"| {column} | {meaning} |" for column, _, meaning in track_columns(entries)),
    ]
    return "\n".join(lines) + "\n"


def _licences(entries: Sequence[Entry]) -> str:
    ids: dict[str, list[str]] = {}
    for entry in entries:
        ids.setdefault(entry.licence or NO_LICENCE, []).append(f"    {entry.id}\n")
    preamble = (
        "These annotations are derived from the sources in CITATIONS.txt, and keep their terms. They were changed\n"
        f"by alignment and by the repairs that {INDEX} lists. No audio is included.\n"
    )
    return "\n".join([preamble, *(f"{licence}\nfor the tracks\n{''.join(ids[licence])}" for licence in sorted(ids))])
