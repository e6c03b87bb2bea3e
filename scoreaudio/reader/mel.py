"""Log-mel spectra by librosa, centred on the frames of the labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scoreaudio.errors import DatasetError


class LogMel:
    def __init__(self, options: Mapping[str, Any], rate_hz: int, hop_samples: float, frames: int) -> None:
        """`options` are keywords of `librosa.feature.melspectrogram`."""
        from librosa import ParameterError

        if not isinstance(options, Mapping):
            raise DatasetError(f"mel={options!r} must be None or librosa's keywords, such as {{'n_mels': 229}} or {{}}")
        self._options, self._rate_hz = {"n_fft": 2048, **options}, rate_hz
        self._starts = np.round(np.arange(frames) * hop_samples).astype(np.int64)
        try:
            self.lead_samples = self._options["n_fft"] // 2  # before the first frame's centre
            self.sample_count = int(self._starts[-1]) + self._options["n_fft"]
            self(np.zeros((1, self.sample_count), np.float32))
        except (TypeError, ValueError, ParameterError) as error:
            raise DatasetError(f"mel={dict(options)} cannot be used; rate and hop are the clips' ({error})") from error

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(clips, frames, bands) in decibels, from (clips, `sample_count`)."""
        import librosa

        # librosa takes only a whole hop, so it gets the frames' windows laid end to end.
        size = self._options["n_fft"]
        windows = np.lib.stride_tricks.sliding_window_view(samples, size, axis=1)[:, self._starts]
        power = librosa.feature.melspectrogram(
            y=windows.reshape(-1), sr=self._rate_hz, hop_length=size, center=False, **self._options
        )
        decibels = librosa.power_to_db(power, top_db=None).T
        return np.ascontiguousarray(decibels, np.float32).reshape(*windows.shape[:2], -1)
