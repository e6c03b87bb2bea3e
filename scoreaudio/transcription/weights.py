"""The arrays of the small networks that ship with the package."""

from functools import cache
from importlib.resources import files

import numpy as np


@cache
def shipped_weights(path: str) -> dict[str, np.ndarray]:
    """From an .npz file, by its path within the package."""
    with files("scoreaudio").joinpath(path).open("rb") as file, np.load(file) as stored:
        return dict(stored)


def linear_layer(path: str, name: str, inputs: np.ndarray) -> np.ndarray:
    """One that is stored as torch names it."""
    return inputs @ shipped_weights(path)[f"{name}.weight"].T + shipped_weights(path)[f"{name}.bias"]
