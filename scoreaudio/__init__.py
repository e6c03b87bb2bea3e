"""Turn score and recording pairs of classical music into training data.

Each command has a function of the same name here. They load on first use, so that importing the package is instant
and the reader needs nothing but numpy and h5py.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "ScoreAudioError": "errors",
    "align": "one_pair",
    "build": "building",
    "chords": "harmony",
    "chroma": "transcription.activations",
    "datasets": "catalog",
    "demo": "example",
    "download": "catalog.downloads",
    "evaluate": "training",
    "experiment": "experiments",
    "export": "exporting",
    "notes": "annotations.note_files",
    "pair": "pairing",
    "predict": "training",
    "publish": "publishing",
    "report": "review",
    "train": "training",
    "verify": "building",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "review":  # a package, since it has more than `serve`
        return import_module("scoreaudio.review")
    if name not in _HOMES:
        raise AttributeError(f"module 'scoreaudio' has no attribute {name!r}")
    return getattr(import_module(f"scoreaudio.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
