"""The Python examples in the manual, for tests to run."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def python_blocks(page_name):
    """The code of each ```python block in `docs/<page_name>`, given with or without `.md`."""
    page = DOCS / f"{page_name.removesuffix('.md')}.md"
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks, f"{page} has no Python example"
    return blocks
