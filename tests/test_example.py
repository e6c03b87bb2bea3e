import re
import socket

import numpy as np
import pytest
from click.testing import CliRunner
from doc_examples import python_blocks
from PIL import Image
from reviewed_corpus import one_track

from scoreaudio import demo, verify
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import read_manifest


def test_the_demo_runs_offline_twice_and_the_manuals_example_runs_on_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo used the network"))
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    share, median_ms = map(float, re.search(r"([\d.]+)% of .* median error is (\d+) ms", result.stdout).groups())
    assert share > 90 and median_ms < 20
    rows = read_manifest("scoreaudio-demo")
    assert sorted(row.split for row in rows) == ["test", "train", "validation"]
    assert all(row.trust > 0.5 for row in rows)
    assert not verify("scoreaudio-demo").faults

    again = demo()
    assert np.mean(again.onset_errors_s <= 0.05) == pytest.approx(share / 100, abs=0.001)
    assert again.report.is_file() and Image.open(again.picture).width > 1000
    for block in python_blocks("review"):
        exec(block, {})
    assert (tmp_path / "chorale.png").is_file() and (tmp_path / "chorale.flac").is_file()


@pytest.mark.parametrize("name", ["labels.png", "input/pairs.csv", "input/mozart-k545.wav"])
def test_the_demo_leaves_a_users_files_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(DatasetError, match="choose another folder"):
        demo(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_the_demo_does_not_replace_another_dataset(tmp_path):
    out = one_track(tmp_path, features=False)
    with pytest.raises(DatasetError, match="holds another dataset"):
        demo(out)
    assert sorted(path.name for path in out.iterdir()) == ["a.h5", "manifest.csv"]
