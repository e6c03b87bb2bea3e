"""Fetch one file of known size and checksum over HTTP, going on where an earlier attempt stopped."""

import hashlib
import time
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import requests
import urllib3
from tqdm import tqdm

from scoreaudio.catalog.releases import Download
from scoreaudio.errors import DatasetError

RETRY_PAUSES_S = (0, 1, 2, 5, 15, 30)  # before each attempt, counted anew whenever the file has grown
_TIMEOUT_S = 60
_LONGEST_ASKED_PAUSE_S = 120
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_BAD_ADDRESS = (requests.exceptions.MissingSchema, requests.exceptions.InvalidSchema, requests.exceptions.InvalidURL)


def fetch(download: Download, path: Path) -> None:
    """Complete `path`, which may hold the file's beginning. Wrong bytes are thrown away and fetched once more."""
    for _ in range(2):
        _complete(download, path)
        if (md5 := md5_of(path)) == download.md5:
            return
        size_bytes = path.stat().st_size
        path.unlink()
    raise DatasetError(
        f"{download.url}: wrong checksum, twice: got {size_bytes:,} bytes with md5 {md5}, "
        f"in place of {download.size_bytes:,} with {download.md5}"
    )


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _complete(download: Download, path: Path) -> None:
    path.touch()
    furthest_bytes, failures = path.stat().st_size, 0
    with tqdm(desc=download.name, total=download.size_bytes, unit="B", unit_scale=True, disable=None) as bar:
        while path.stat().st_size < download.size_bytes:
            time.sleep(RETRY_PAUSES_S[failures])
            try:
                if _append(download, path, bar):
                    return
                cause = "the connection was cut"
            except _BAD_ADDRESS as error:
                raise DatasetError(f"{download.url}: is not an http or https address") from error
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                cause = str(error)
            size_bytes = path.stat().st_size
            failures = 0 if size_bytes > furthest_bytes else failures + 1
            furthest_bytes = max(furthest_bytes, size_bytes)
            if failures == len(RETRY_PAUSES_S):
                raise DatasetError(
                    f"{download.url}: gave up at {size_bytes:,} of {download.size_bytes:,} bytes ({cause}). "
                    "The same command goes on from there"
                )


def _append(download: Download, path: Path, bar: tqdm) -> bool:
    """Make one request for the rest. True if the server has shown that it has no more to give."""
    have_bytes = path.stat().st_size
    # Zenodo is reported to turn away the user agent that requests sends by default.
    headers = {"User-Agent": f"scoreaudio/{version('scoreaudio')}", "Accept-Encoding": "identity"}
    if have_bytes:
        headers["Range"] = f"bytes={have_bytes}-"
    with requests.get(download.url, headers=headers, stream=True, timeout=_TIMEOUT_S) as response:
        status = response.status_code
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True
        if 400 <= status < 500 and status not in _PASSING:
            raise DatasetError(f"{download.url}: the server answers {status} {response.reason}")
        if not response.ok and (asked_s := response.headers.get("Retry-After", "")).isdecimal():
            time.sleep(min(int(asked_s), _LONGEST_ASKED_PAUSE_S))
        response.raise_for_status()
        resumed = status == HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if resumed else "wb") as file:
            bar.n = file.tell()
            # `read1` hands over what has come, so a cut loses nothing.
            while file.tell() <= download.size_bytes and (block := response.raw.read1(1 << 20)):
                bar.update(file.write(block))
        return not resumed and response.headers.get("Content-Length") == str(path.stat().st_size)
