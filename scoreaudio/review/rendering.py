"""The templates of the pages, which `report` writes and `review` serves."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2

from scoreaudio.review import panels
from scoreaudio.review.passages import DOUBTFUL_BELOW, clock


def render(template: str, values: Mapping[str, Any]) -> bytes:
    return _templates().get_template(template).render(values).encode(errors="replace")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, url=lambda name: quote(os.fsencode(name), safe=""))
    environment.globals.update(doubtful_below=DOUBTFUL_BELOW, panels=panels, live=False)
    return environment
