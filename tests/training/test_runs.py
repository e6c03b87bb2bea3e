import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from doc_examples import python_blocks
from tiny_datasets import three_splits, track, write_dataset

from scoreaudio import evaluate, predict, train
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError
from scoreaudio.training import Settings, load_model

torch = pytest.importorskip("torch")

SMALL = {"context": 5, "prefilter": 3, "batch_size": 2, "excerpt_frames": 16}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    tracks = [track("a", checksums={"audio": ["aa"]}), track("b"), track("v", "validation", 1)]
    return write_dataset(tmp_path_factory.mktemp("out"), [*tracks, track("t", "test", masked=[(0, 1)])])


@pytest.fixture(scope="module")
def run(out, tmp_path_factory):
    return train(out, tmp_path_factory.mktemp("run"), epochs=2, epoch_steps=40, **SMALL).run


@pytest.fixture
def no_curves(monkeypatch):
    monkeypatch.setattr("scoreaudio.training.trainer.write_curves", lambda run, history: None)


def test_a_run_learns_and_writes_its_curves(run, out):
    with (run / "curves.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["step"] for row in rows] == ["0", "40", "80"]
    assert float(rows[-1]["validation_loss"]) < float(rows[0]["validation_loss"]) / 2
    assert (run / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert evaluate(run, out).overall.f_measure > 0.9


def test_evaluate_prints_a_table_and_writes_json(run, out, tmp_path):
    lines = command("evaluate", run, out, "-o", tmp_path / "m.json").stdout.splitlines()
    saved = json.loads((tmp_path / "m.json").read_text())
    assert saved == json.loads(command("evaluate", run, out, "--json").stdout)
    assert list(saved["tracks"]) == ["t"]
    assert saved["overall"]["frames"] == 173 - 58  # without the masked second
    assert lines[-1].split() == ["overall", "115", *(f"{value:.3f}" for value in list(saved["overall"].values())[1:])]


def test_a_recording_that_was_trained_on_is_not_tested(run, tmp_path, caplog):
    again = track("again", "test", checksums={"audio": ["aa"]})
    with pytest.raises(DatasetError, match="was trained on every test recording"):
        evaluate(run, write_dataset(tmp_path, [again]))
    write_dataset(tmp_path, [again, track("new", "test"), track("cover", "test", work="(B)")])
    assert list(evaluate(run, tmp_path).tracks) == ["cover", "new"]
    assert "Works in both training and test data: (B)\n" in caplog.text


def test_predict_hears_a_tone_at_any_rate(run, tmp_path):
    time_s = np.arange(88200) / 44100
    soundfile.write(tmp_path / "e $.flac", 0.1 * np.sin(2 * np.pi * 329.63 * time_s), 44100)
    command("predict", run, tmp_path / "e $.flac", "-o", tmp_path / "a.NPY", "--picture", tmp_path / "a.png")
    activations = np.load(tmp_path / "a.NPY")
    assert (activations.shape, activations.dtype) == ((1 + 44100 // 384, 12), np.float32)
    assert activations.mean(axis=0).argmax() == 4
    assert (tmp_path / "a.png").stat().st_size > 5000


def test_predict_does_not_write_over_the_recording(run, tmp_path):
    (tmp_path / "a.wav").write_text("kept")
    result = command("predict", run, tmp_path / "a.wav", "-o", tmp_path / "a.wav")
    assert (result.exit_code, (tmp_path / "a.wav").read_text()) == (1, "kept")
    assert "must end in .npy" in result.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("options", [{"target": "pitch"}, {"model": "Basic", "excerpt_frames": 1, "seed": 7}])
def test_a_resumed_run_equals_an_unbroken_one(out, tmp_path, options, no_curves):
    from safetensors.torch import load_file

    options = {**SMALL, "epoch_steps": 4, **options}
    train(out, tmp_path / "unbroken", epochs=2, **options)
    train(out, tmp_path / "resumed", epochs=1, **options)
    assert train(out, tmp_path / "resumed", epochs=2, workers=1).steps == 8
    for name in "state.safetensors", "model.safetensors":
        unbroken, resumed = (load_file(tmp_path / folder / name) for folder in ("unbroken", "resumed"))
        assert all(torch.equal(unbroken[key], resumed[key]) for key in unbroken)


def test_the_seed_decides_the_dropout_also_after_resuming(out, tmp_path, monkeypatch, no_curves):
    from scoreaudio.training.networks import Patchwise

    forward, drawn = Patchwise.forward, []

    def watched_forward(network, hcqt):
        if network.training:
            drawn.append(tuple(network.dropout(torch.ones(200)).tolist()))
        return forward(network, hcqt)

    def masks(name, seed, *epochs):
        drawn.clear()
        for last in epochs:
            train(out, tmp_path / name, model="Basic", context=1, prefilter=1, epoch_steps=2, epochs=last, seed=seed)
        return list(drawn)

    monkeypatch.setattr(Patchwise, "forward", watched_forward)
    first, second = masks("first", 1, 2), masks("second", 2, 2)
    assert len({*first, *second}) == 8
    assert masks("resumed", 1, 1, 2) == first


def test_each_of_the_papers_models_has_its_authors_rate():
    rates = {0.005: ("Basic", "BasicLast10"), 0.001: ("Wide", "WideInception"), 0.0001: ("Deep", "DeepResNet")}
    for rate, models in rates.items():
        assert [Settings.for_model(model).learning_rate for model in models] == [rate, rate]
    assert Settings.for_model("Deep", learning_rate=0.5).learning_rate == 0.5


def falling_loss(monkeypatch, by):
    losses = (0.5 - by * i for i in range(1000))
    monkeypatch.setattr("scoreaudio.training.trainer.Trainer._validate", lambda *_: (next(losses), 0.0))


@pytest.mark.parametrize(("gain", "epochs"), [(1e-5, 9), (4e-5, 12), (2e-4, 12)])
def test_small_gains_count_once_they_add_up_to_the_least_gain(out, tmp_path, monkeypatch, no_curves, gain, epochs):
    falling_loss(monkeypatch, gain)
    outcome = train(out, tmp_path, model="Basic", context=1, prefilter=1, epoch_steps=1, epochs=12)
    assert outcome.steps == epochs
    assert outcome.validation_loss == pytest.approx(0.5 - epochs * gain)


def test_a_run_of_the_first_release_opens_and_goes_on_by_its_own_rules(tmp_path, monkeypatch, no_curves, caplog):
    run = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    heard = {"seconds": 1, "checksums": {"audio": ["aa"]}}
    out = write_dataset(tmp_path / "out", [track("a", work="Op. 2, No. 1", **heard), track("v", "validation", 1)])
    outcome = train(out, run, epochs=1)
    assert (outcome.steps, outcome.settings.learning_rate) == (3, 0.001)
    assert outcome.validation_loss == pytest.approx(0.684487, abs=1e-5)

    tests = [track("again", "test", **heard), track("cover", "test", 1, work="op2-no1")]
    assert list(evaluate(run, write_dataset(tmp_path / "tests", tests)).tracks) == ["cover"]
    assert "Works in both training and test data: op2-no1" in caplog.text

    falling_loss(monkeypatch, 1e-6)
    assert train(out, run, epochs=12).steps == 36


def test_a_time_limit_is_kept_and_the_rate_fades(out, tmp_path, monkeypatch, no_curves):
    from scoreaudio.training.networks import Convolutional

    clock, forward = SimpleNamespace(now_s=0), Convolutional.forward

    def slow_forward(network, hcqt):
        clock.now_s += 10 if network.training else 3
        return forward(network, hcqt)

    monkeypatch.setattr(Convolutional, "forward", slow_forward)
    monkeypatch.setattr("scoreaudio.training.schedule.time", SimpleNamespace(monotonic=lambda: clock.now_s))
    outcome = train(out, tmp_path, minutes=10, **SMALL)
    assert 560 < clock.now_s < 600
    assert outcome.steps > 45
    from scoreaudio.training.checkpoints import open_checkpoint

    with open_checkpoint(tmp_path / "state.safetensors") as (header, _):
        history = header["progress"]["history"]
    assert history[-1][0] == outcome.steps
    assert history[1][4] == outcome.settings.learning_rate > 10 * history[-1][4]


def test_training_stops_early_and_keeps_the_best_model(out, tmp_path, monkeypatch, no_curves):
    from scoreaudio.training.trainer import Trainer

    losses, weights = iter([0.9, 0.5, 0.3] + [0.4] * 20), []

    def validate(trainer, network):
        weights.append(network.chroma.weight.clone())
        return next(losses), 0.0

    monkeypatch.setattr(Trainer, "_validate", validate)
    outcome = train(out, tmp_path, epoch_steps=1, **SMALL)
    assert (outcome.steps, outcome.validation_loss) == (10, 0.3)
    assert torch.equal(load_model(tmp_path).network.chroma.weight, weights[2])


def test_works_are_set_aside_if_none_is_meant_for_validation(tmp_path, no_curves):
    out = write_dataset(tmp_path / "out", [track(name, seconds=1) for name in "abc"])
    assert train(out, tmp_path / "run", epochs=1, epoch_steps=1, **SMALL).tracks == 2


def test_a_work_under_two_spellings_is_not_divided_between_training_and_validation(tmp_path, no_curves):
    works = {"a": "Étude no. 1", "b": "etude_no1", "c": "Waltz, op. 2", "d": "WALTZ OP2"}
    out = write_dataset(tmp_path / "out", [track(name, seconds=1, work=work) for name, work in works.items()])
    run = train(out, tmp_path / "run", epochs=1, epoch_steps=1, **SMALL).run
    assert "".join(name for name in works if works[name] in [o.work for o in load_model(run).trained_on]) in (
        "ab",
        "cd",
    )


def test_a_run_goes_on_only_as_it_began(run, out, tmp_path):
    before = (run / "state.safetensors").read_bytes()
    assert (
        "began with model Convolutional, not DeepResNet"
        in command("train", out, "-o", run, "--model", "deep-resnet").stderr
    )
    assert "was trained on other tracks" in command("train", three_splits(tmp_path / "o"), "-o", run).stderr
    assert (run / "state.safetensors").read_bytes() == before


def test_a_model_without_its_state_is_not_overwritten(run, out, tmp_path):
    shutil.copy(run / "model.safetensors", tmp_path)
    assert "choose a new folder" in command("train", out, "-o", tmp_path).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "huge"], "unknown model 'huge'"),
        (["--context", 74], "odd number"),
        (["--minutes", "nan"], "above 0 minutes"),
        (["--device", "abacus"], "'abacus' cannot be used"),
    ],
)
def test_bad_options_leave_nothing_behind(out, tmp_path, options, cause):
    result = command("train", out, "-o", tmp_path / "run", *options)
    assert (result.exit_code, cause in result.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_unusable_checkpoints_are_refused(run, tmp_path):
    path, content = tmp_path / "model.safetensors", (run / "model.safetensors").read_bytes()
    with pytest.raises(DatasetError, match="no trained model here"):
        load_model(tmp_path)
    path.write_bytes(content.replace(b'format_version\\": 1', b'format_version\\": 2'))
    with pytest.raises(DatasetError, match="has format 2"):
        load_model(tmp_path)
    path.write_bytes(content[:-100])
    with pytest.raises(DatasetError, match="damaged"):
        load_model(tmp_path)
    torch.save(load_model(run).network, path)
    with pytest.raises(DatasetError, match="not a scoreaudio checkpoint"):
        load_model(tmp_path)


def test_shards_at_another_hop_are_refused(run, tmp_path):
    with pytest.raises(DatasetError, match="build with --hop 384"):
        evaluate(run, write_dataset(tmp_path, [track("t", "test", hop_samples=512)]))


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch, no_curves):
    monkeypatch.chdir(tmp_path)
    three_splits(tmp_path / "out")
    soundfile.write("song.flac", synthesize(track("song").alignment.notes, 2.0), 22050)
    monkeypatch.setattr("scoreaudio.training.schedule._LEAVING_S", 600)  # its ten minutes are up after one step
    names = {}
    for block in python_blocks("training"):
        exec(block, names)
    assert np.array_equal(names["activations"], predict("run", "song.flac"))
    assert names["activations"].shape == (115, 12)
