"""The files in a published zip that describe it: the track table, README, licence, citations and Croissant."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

from scoreaudio.catalog.zips.layout import CHECKSUMS, INDEX, JAMS, KINDS, TRACK_TABLE, Entry, Kind
from scoreaudio.tables import table_text
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ

NO_LICENCE = "No licence is stated"

# Name, Croissant type and meaning.
_COLUMNS = (
    ("id", "sc:Text", "The name of the track's files"),
    ("dataset", "sc:Text", "The dataset that it comes from"),
    ("work", "sc:Text", "The piece or movement"),
    ("version", "sc:Text", "The performance"),
    ("split", "sc:Text", "train, validation, test or unused"),
    ("seconds", "sc:Float", "Its length"),
    ("trust", "sc:Float", "0 to 1, higher is better; empty where the labels were not checked against audio"),
    ("label_source", "sc:Text", "aligned, refined, published, or stretched to the measures"),
    ("targets", "sc:Text", "What it may train: pitch, pitch_class or both"),
    ("transposition", "sc:Integer", "Semitones from score to recording; the labels name the pitch that sounds"),
    ("tuning_cents", "sc:Float", "From A = 440 Hz"),
)

_CROISSANT_TERMS = """citeAs column containedIn equivalentProperty extract field fileProperty fileObject fileSet format
includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate
separator source subField transform"""
_CROISSANT_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}


def documents(name: str, entries: Sequence[Entry], kinds: Sequence[Kind]) -> dict[str, str]:
    """The text of each file, by its name. `kinds` are the folders that the zip has."""
    track_table = _track_table(entries)
    citations = sorted({entry.citation for entry in entries} - {""})
    return {
        TRACK_TABLE: track_table,
        "README.md": _readme(name, entries, kinds),
        "LICENSE.txt": _licences(entries),
        "CITATIONS.txt": "\n\n".join(citations or ["The sources ask for no citation."]) + "\n",
        "croissant.json": _croissant(name, entries, kinds, citations, track_table),
    }


def _track_table(entries: Sequence[Entry]) -> str:
    def row(entry: Entry) -> list[object]:
        cells = vars(entry) | {"seconds": entry.sample_count / RATE_HZ, "targets": " ".join(entry.targets)}
        return [round(cell, 4) if isinstance(cell := cells[name], float) else cell for name, _, _ in _COLUMNS]

    return table_text([name for name, _, _ in _COLUMNS], map(row, entries))


def _summary(entries: Sequence[Entry]) -> str:
    splits = ", ".join(f"{count} {split}" for split, count in sorted(Counter(e.split for e in entries).items()))
    hours = sum(entry.sample_count for entry in entries) / RATE_HZ / 3600
    return f"Note and pitch-class labels for recordings, without the audio: {hours:.2f} hours. Tracks: {splits}."


def _readme(name: str, entries: Sequence[Entry], kinds: Sequence[Kind]) -> str:
    hop_samples = entries[0].hop_samples
    files = [
        *((f"{kind.folder}/", kind.meaning) for kind in KINDS if kind in kinds),
        (TRACK_TABLE, "A row for each track, with its split and trust"),
        (INDEX, "The same for programs, with each track's repairs and the names and checksums of its audio"),
        ("LICENSE.txt, CITATIONS.txt", "The terms, and what to cite"),
        ("croissant.json", "Croissant metadata"),
        (CHECKSUMS, "For `sha256sum -c`"),
    ]
    lines = [
        f"# {name}",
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
        *(f"| {column} | {meaning} |" for column, _, meaning in _COLUMNS),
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


def _croissant(name: str, entries: Sequence[Entry], kinds: Sequence[Kind], citations: list[str], table: str) -> str:
    track_file = {
        "@type": "cr:FileObject",
        "@id": TRACK_TABLE,
        "name": TRACK_TABLE,
        "contentUrl": TRACK_TABLE,
        "encodingFormat": "text/csv",
        "sha256": hashlib.sha256(table.encode()).hexdigest(),
    }
    folders = [
        {
            "@type": "cr:FileSet",
            "@id": kind.folder.rpartition("/")[2],
            "name": kind.folder.rpartition("/")[2],
            "description": kind.meaning,
            "encodingFormat": "application/json" if kind is JAMS else "text/csv",
            "includes": kind.member("*"),
        }
        for kind in KINDS
        if kind in kinds
    ]
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"tracks/{column}",
            "name": column,
            "description": meaning,
            "dataType": data_type,
            "source": {"fileObject": {"@id": TRACK_TABLE}, "extract": {"column": column}},
        }
        for column, data_type, meaning in _COLUMNS
    ]
    metadata = {
        "@context": _CROISSANT_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": name,
        "description": _summary(entries),
        "version": "1.0.0",
        "license": sorted({entry.licence or NO_LICENCE for entry in entries}),
        **({"citeAs": "\n\n".join(citations)} if citations else {}),
        "distribution": [track_file, *folders],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "tracks", "name": "tracks", "field": fields}],
    }
    return json.dumps(metadata, indent=1, ensure_ascii=False) + "\n"
