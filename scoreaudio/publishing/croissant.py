"""The zip's metadata in Croissant 1.0, which dataset search engines and loaders read."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from scoreaudio.catalog.zips.layout import JAMS, TRACK_TABLE, Kind
from scoreaudio.publishing.credit import Credit, licence_url

_TERMS = """citeAs column containedIn equivalentProperty extract field fileProperty fileObject fileSet format
includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate
separator source subField transform"""
_CONTEXT = {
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
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


def croissant_text(
    credit: Credit,
    summary: str,
    licences: Iterable[str],
    citations: Sequence[str],
    kinds: Sequence[Kind],
    columns: Sequence[tuple[str, str, str]],
    table: str,
) -> str:
    """`kinds` are the folders that the zip has, and `columns` and `table` are those of its track table and its text."""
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
        for kind in kinds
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
        for column, data_type, meaning in columns
    ]
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": credit.name,
        "description": summary,
        "version": "1.0.0",
        "license": sorted(set(map(licence_url, licences))),
        "url": credit.url,
        "creator": [{"@type": "sc:Person", "name": name} for name in credit.creators],
        "datePublished": credit.date,
        "citeAs": "\n\n".join(citations) or credit.citation,
        "distribution": [track_file, *folders],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "tracks", "name": "tracks", "field": fields}],
    }
    return json.dumps({key: value for key, value in metadata.items() if value}, indent=1, ensure_ascii=False) + "\n"
