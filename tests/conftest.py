import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder with `datasets/`, `bench/` and `paper/`. Tests that use it are skipped without it."""
    folder = os.environ.get("SCOREAUDIO_TEST_DATA")
    if not folder:
        pytest.skip("SCOREAUDIO_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCOREAUDIO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
