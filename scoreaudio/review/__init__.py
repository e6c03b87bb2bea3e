"""Ways to see and hear whether labels are right: pages for a dataset, a picture and a sonification for one pair."""

from typing import Any

from scoreaudio.review.picture import check_picture_path, write_picture
from scoreaudio.review.reporting import Report, report
from scoreaudio.review.sonification import check_sonification_path, write_sonification

__all__ = [
    "Report",
    "check_picture_path",
    "check_sonification_path",
    "report",
    "serve",
    "write_picture",
    "write_sonification",
]


def __getattr__(name: str) -> Any:
    """The server loads on first use, so that a picture need not wait for it."""
    if name != "serve":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from scoreaudio.review.serving import serve

    return serve
