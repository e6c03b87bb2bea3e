import pytest
from made_up import perform, write_score


@pytest.fixture(scope="session")
def score(tmp_path_factory):
    return write_score(tmp_path_factory.mktemp("score") / "piece.krn")


@pytest.fixture(scope="session")
def truth(score):
    return perform(score)


@pytest.fixture(scope="session")
def other_music(tmp_path_factory):
    return perform(write_score(tmp_path_factory.mktemp("other") / "other.krn", bars=5, seed=9))
