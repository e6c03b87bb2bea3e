import csv

import numpy as np
import pytest
from click.testing import CliRunner
from tiny_datasets import three_splits, track, write_dataset

from scoreaudio import experiment
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError
from scoreaudio.records import SPAN
from scoreaudio.training import load_model

pytest.importorskip("torch")

BRIEF = {"epochs": 1, "epoch_steps": 1, "batch_size": 1}
TINY = {**BRIEF, "context": 1}


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    monkeypatch.setattr("scoreaudio.training.trainer.write_curves", lambda run, history: None)


def built(tmp_path, *names):
    return [three_splits(tmp_path / name, 0.25, dataset=name) for name in names]


def written(out, name):
    assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert "The test sets differ" in (out / f"{name}.txt").read_text()
    with (out / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def test_ablations_stand_beside_the_papers_figures(tmp_path):
    slow = three_splits(tmp_path / "slow", 0.5, dataset="swd", hop_samples=2176)
    folders = [*built(tmp_path, "swd", "mun"), slow]
    table = experiment("ablations", folders, tmp_path, models=["convolutional"], **BRIEF)
    assert "The test sets differ" in str(table)
    assert (tmp_path / "ablations.txt").read_text() == f"{table}\n"
    rows = written(tmp_path, "ablations")
    assert [row["paper_f"] for row in rows] == ["0.832", "0.82", "0.827", "0.823", "0.835", "0.824"]
    assert {(row["tested_on"][:3], row["paper_tested_on"]) for row in rows} == {("swd", "its own test set")}
    settings = [load_model(run).settings for run in (tmp_path / "runs").iterdir()]
    assert sorted((s.hop_samples, s.context, s.prefilter) for s in settings) == [
        *[(384, 25, 15), (384, 51, 15), (384, 75, 5), (384, 75, 9), (384, 75, 15), (2176, 13, 15)]
    ]


def test_figure_3_crosses_training_and_test_sets_and_keeps_its_runs(tmp_path):
    folders = built(tmp_path, "swd", "mun", "bsd")
    table = experiment("figure3", folders, tmp_path, minutes=5, **TINY)
    pairs = {(row["trained_on"], row["tested_on"]) for row in written(tmp_path, "figure3")}
    assert pairs == {(trained, tested) for trained in ("mun", "bsd", "bsd+mun") for tested in ("swd", "mun", "bsd")}
    assert "here it is bsd+mun" in str(table)
    assert load_model(tmp_path / "runs/Basic-bsd+mun").settings.mix
    assert experiment("figure3", folders, tmp_path, minutes=5, **TINY).rows == table.rows


def test_figure_4_trains_the_six_networks(tmp_path):
    experiment("figure4", built(tmp_path, "mun"), tmp_path, **TINY)
    runs = [row["run"] for row in written(tmp_path, "figure4")]
    assert runs == ["Basic", "BasicLast10", "Wide", "WideInception", "Deep", "DeepResNet"]


def test_another_datasets_test_recording_stays_out_of_training(tmp_path):
    same = {"checksums": {"audio": ["1f"]}, "seconds": 0.25}
    swd = write_dataset(tmp_path / "swd", [track("t", "test", dataset="swd", **same)])
    own = write_dataset(
        tmp_path / "own", [track("copy", **same), track("a", seconds=0.25), track("v", "validation", 0.25)]
    )
    experiment("figure3", [swd, own], tmp_path, **TINY)
    assert [origin.work for origin in load_model(tmp_path / "runs/Basic-own").trained_on] == ["a"]


def test_chord_features_come_from_a_network_that_never_saw_the_dataset(tmp_path):
    chords = np.array([(0, 1, b"C:maj"), (1, 2, b"A:min")], SPAN)
    songs = three_splits(tmp_path / "songs", 2, chords=chords)
    experiment("figure7", [songs, *built(tmp_path, "mun")], tmp_path, **TINY)
    assert {row["features"].lower() for row in written(tmp_path, "figure7")} == {"cnn", "score", "chord"}
    assert [run.name for run in (tmp_path / "runs").iterdir()] == ["Wide-mun"]


def test_experiments_that_cannot_run_say_why(tmp_path):
    out = write_dataset(tmp_path / "out", [track("t", "test")])
    with pytest.raises(DatasetError, match="figure4 needs train tracks"):
        experiment("figure4", out, tmp_path)
    result = CliRunner().invoke(main, ["experiment", "figure9", str(out), "-o", str(tmp_path)])
    assert (result.exit_code, "unknown experiment 'figure9'" in result.stderr) == (1, True)
