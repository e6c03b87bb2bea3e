import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scoreaudio

USE_A_KERNEL = """
import numpy as np
from scoreaudio.hcqt.octave_filters import gather_magnitudes
out = np.zeros((1, 1), np.uint16)
gather_magnitudes(np.full((1, 1, 16), 4, np.float32), np.zeros(1, np.int64), out)
print(out.view(np.float16).item(), sum(gather_magnitudes.stats.cache_hits.values()), gather_magnitudes.stats.cache_path)
"""
DRAW_A_FIGURE = """
import logging, pathlib
from scoreaudio.training.figures import saved_figure
logging.getLogger("matplotlib.font_manager").disabled = True  # it speaks up if the machine is slow
with saved_figure(pathlib.Path("figure.png"), 2, 2) as figure:
    figure.suptitle("title")
"""


@pytest.fixture
def run_read_only(tmp_path):
    """Permissions do not bind root, so files stand wherever a cache folder would be made."""
    site = tmp_path / "site"
    shutil.copytree(Path(scoreaudio.__file__).parent, site / "scoreaudio", ignore=shutil.ignore_patterns("__pycache__"))
    for package in site.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    folders = {"HOME": tmp_path / "home" / "me", "TMPDIR": tmp_path / "tmp", "PYTHONPATH": site}
    usual = {name: value for name, value in os.environ.items() if not re.search("CACHE|CONFIG", name)}

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=usual | folders, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return (done.stdout + done.stderr).decode()

    return run


def test_the_demo_runs_with_a_read_only_installation_and_home(run_read_only, tmp_path):
    assert "Aligned 3 scores" in run_read_only("-m", "scoreaudio", "demo")
    assert list((tmp_path / "tmp").rglob("*.nbc"))


def test_figures_are_drawn_without_a_warning(run_read_only, tmp_path):
    pytest.importorskip("matplotlib")
    assert run_read_only("-c", DRAW_A_FIGURE) == ""
    assert (tmp_path / "figure.png").is_file()


def test_the_temporary_cache_serves_the_next_run_unless_others_may_write_to_it(run_read_only, tmp_path):
    value, hits, cache = run_read_only("-c", USE_A_KERNEL).split()
    assert (value, hits) == ("2.0", "0")
    assert run_read_only("-c", USE_A_KERNEL).split() == ["2.0", "1", cache]

    Path(cache).parent.chmod(0o777)
    value, hits, other_cache = run_read_only("-c", USE_A_KERNEL).split()
    assert (value, hits) == ("2.0", "0")
    assert other_cache != cache
