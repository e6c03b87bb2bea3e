import os
from pathlib import Path

import pytest
from made_up import perform, write_score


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


@pytest.fixture(scope="session")
def score(tmp_path_factory):
    return write_score(tmp_path_factory.mktemp("score") / "piece.krn")


@pytest.fixture(scope="session")
def truth(score):
    return perform(score)


@pytest.fixture(scope="session")
def other_music(tmp_path_factory):
    return perform(write_score(tmp_path_factory.mktemp("other") / "other.krn", bars=5, seed=9))


@pytest.fixture(scope="session")
def _corrected_corpus(tmp_path_factory):
    from corrected_corpus import Corpus

    return Corpus.made(tmp_path_factory.mktemp("corrected"))


@pytest.fixture
def reviewed(_corrected_corpus, tmp_path):
    """A built `corrected_corpus.Corpus` of the test's own."""
    return _corrected_corpus.copy(tmp_path)
