"""The shipped model in the place of a run. It needs no torch, and hears the audio where a run reads the HCQT."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scoreaudio.reader.origins import Origin
from scoreaudio.training.settings import Settings

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

BUILTIN = Path("builtin")


def is_builtin(run: Path | str) -> bool:
    """A user's own run of that name comes first."""
    return Path(run) == BUILTIN and not BUILTIN.exists()


@dataclass(frozen=True)
class Builtin:
    settings: Settings  # of which only the target and the hop apply
    trained_on: tuple[Origin, ...] = ()  # made-up music alone

    def recording_activations(self, recording: "Recording", times_s: np.ndarray | None = None) -> np.ndarray:
        from scoreaudio.transcription.activations import activations

        return activations(recording, self.settings.target, times_s)
