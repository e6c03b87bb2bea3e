"""Learning curves and activations as pictures."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.files import private_temporary_folder, written_whole
from scoreaudio.labels import PITCH_CLASS_NAMES
from scoreaudio.tables import write_table
from scoreaudio.timebase import LOWEST_PITCH, RATE_HZ
from scoreaudio.training.schedule import Point

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVES_NAMES = ("curves.csv", "curves.png")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
_MOST_COLUMNS = 4000


def write_curves(run: Path, history: Sequence[Point]) -> None:
    table, picture = (run / name for name in CURVES_NAMES)
    write_table(table, Point._fields, history)
    columns = dict(zip(Point._fields, np.array(history, float).T, strict=True))
    minutes = columns["seconds"] / 60
    with saved_figure(picture, 9, 3.5) as figure:
        loss, f_measure = figure.subplots(1, 2)
        loss.plot(minutes, columns["training_loss"], ".-", label="training")
        loss.plot(minutes, columns["validation_loss"], ".-", label="validation")
        loss.set(xlabel="minutes", ylabel="binary cross-entropy")
        loss.legend()
        f_measure.plot(minutes, columns["validation_f_measure"], ".-", color="C1")
        f_measure.set(xlabel="minutes", ylabel="validation F")


def write_activations(path: Path, activations: np.ndarray, hop_samples: int, title: str) -> None:
    frames, rows = activations.shape
    columns = np.maximum.reduceat(activations, np.arange(0, frames, -(-frames // _MOST_COLUMNS)))
    extent = (-0.5 * hop_samples / RATE_HZ, (frames - 0.5) * hop_samples / RATE_HZ, -0.5, rows - 0.5)
    with saved_figure(path, 14, 3.5 if rows == 12 else 6) as figure:
        axes = figure.subplots()
        image = axes.imshow(
            columns.T, "gray_r", aspect="auto", interpolation="nearest", vmin=0, vmax=1, origin="lower", extent=extent
        )
        if rows == 12:
            axes.set_yticks(range(rows), PITCH_CLASS_NAMES)
        else:
            axes.set_yticks(range(0, rows, 12), [f"C{(LOWEST_PITCH + row) // 12 - 1}" for row in range(0, rows, 12)])
        axes.set_xlabel("seconds")
        axes.set_title(title, parse_math=False)
        figure.colorbar(image, label="activation", pad=0.01)


@contextmanager
def saved_figure(path: Path, width_inches: float, height_inches: float) -> Iterator["Figure"]:
    if "MPLCONFIGDIR" not in os.environ and not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111
        # Or else matplotlib warns, and searches for its fonts anew in each run.
        os.environ["MPLCONFIGDIR"] = private_temporary_folder("matplotlib")
    from matplotlib.figure import Figure

    figure = Figure((width_inches, height_inches), layout="constrained")
    yield figure
    with written_whole(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
