"""Apply a run, or the shipped model, to a recording."""

from pathlib import Path

import numpy as np

from scoreaudio.errors import check_suffix
from scoreaudio.files import written_whole
from scoreaudio.training.figures import PICTURE_SUFFIXES, write_activations
from scoreaudio.training.runs import load_model


def predict(
    run: Path | str,
    audio: Path | str,
    out: Path | str | None = None,
    *,
    target: str | None = None,
    picture: Path | str | None = None,
    device: str = "auto",
) -> np.ndarray:
    """Activations from 0 to 1, float32: (frames, 12) from C to B, or (frames, 72) from MIDI 24.

    `run` may be "builtin", whose `target` is "pitch_class" or "pitch". The frames are those of the shards that the
    run learnt from. `out` gets them as .npy.
    """
    from scoreaudio.audio import open_recording

    check_suffix(out, [".npy"])
    check_suffix(picture, PICTURE_SUFFIXES)
    model = load_model(run, device, target)
    with open_recording(Path(audio)) as recording:
        activations = model.recording_activations(recording)
    if out is not None:
        with written_whole(Path(out)) as partial, partial.open("wb") as file:
            np.save(file, activations)
    if picture is not None:
        write_activations(Path(picture), activations, model.settings.hop_samples, Path(audio).name)
    return activations
