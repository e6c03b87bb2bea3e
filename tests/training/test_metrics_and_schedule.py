import subprocess
import sys

import numpy as np
import pytest

from scoreaudio.training.metrics import ActivationHistogram
from scoreaudio.training.schedule import Progress


def test_measures_of_a_small_example():
    activations = np.array([[0.9, 0.6, 0.0], [0.5, 0.1, 0.0], [0.0, 0.0, 0.2]])
    labels = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0]])
    histogram = ActivationHistogram().add(activations[:1], labels[:1]).add(activations[1:], labels[1:])
    measures = histogram.metrics()
    assert (measures.precision, measures.recall, measures.f_measure) == pytest.approx((1 / 2, 1 / 3, 2 / 5))
    assert measures.cosine_similarity == pytest.approx((0.9 / 1.17**0.5 + 0.6 / 0.52**0.5 + 0) / 3)
    assert measures.average_precision == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)
    assert histogram.curves()[2].max() == pytest.approx(6 / 8)


def test_average_precision_equals_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    activations = rng.random((3000, 12), "f4") ** 3
    labels = rng.random(activations.shape) < activations
    expected = metrics.average_precision_score(labels.ravel(), activations.ravel())
    assert ActivationHistogram().add(activations, labels).metrics().average_precision == pytest.approx(
        expected, abs=1e-4
    )


def test_no_frames_measure_zero():
    assert ActivationHistogram().add(np.zeros((0, 12)), np.zeros((0, 12))).metrics().f_measure == 0


def test_the_rate_falls_after_three_stale_epochs_and_training_stops_after_eight():
    progress, rates = Progress(1e-3), []
    while not progress.converged:
        progress.gained = progress.epochs in (0, 3, 10)
        progress.end_epoch()
        rates.append(progress.learning_rate)
    assert rates == pytest.approx([1e-3] * 6 + [2e-4] * 3 + [4e-5] * 4 + [8e-6] * 3 + [1.6e-6] * 3)
    progress.end_epoch()
    assert progress.learning_rate == 1e-6


def test_a_missing_extra_is_named(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from scoreaudio.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", code, "train", tmp_path, "-o", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.startswith("Error: this needs torch")
    assert "`train` extra" in result.stderr
