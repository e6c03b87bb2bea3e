"""A trained network, applied to whole tracks in bounded memory."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from scoreaudio.errors import DatasetError, ScoreAudioError
from scoreaudio.reader import StoredTrack, compress
from scoreaudio.reader.origins import Origin
from scoreaudio.timebase import HARMONICS, HCQT_BINS
from scoreaudio.training import checkpoints
from scoreaudio.training.networks import Network, Patchwise, from_keras, make_network
from scoreaudio.training.settings import Settings

if TYPE_CHECKING:
    from scoreaudio.audio import Recording

_BLOCK_FRAMES = 512
_PATCHES_AT_ONCE = 8


@dataclass(frozen=True)
class Model:
    settings: Settings
    network: Network
    trained_on: tuple[Origin, ...] = ()

    @classmethod
    def load(cls, run: Path, device: torch.device) -> "Model":
        """From a run's folder, its model file, or the authors' Basic network as safetensors in Keras's layout."""
        path = run / checkpoints.MODEL_NAME if run.is_dir() else run
        if not path.is_file():
            raise DatasetError(f"{run}: no trained model here; `scoreaudio train` writes {checkpoints.MODEL_NAME}")
        with checkpoints.open_checkpoint(path) as (header, tensors):
            if header:
                settings, weights = Settings(**header["settings"]), checkpoints.section(tensors, "network.")
                trained_on = checkpoints.unpack_origins(header["trained_on"], tensors["fingerprints"])
            else:
                settings, weights, trained_on = Settings(), from_keras(tensors), ()
            network = make_network(settings)
            network.load_state_dict(weights)
        return cls(settings, network.to(device).eval(), trained_on)

    def save(self, run: Path) -> None:
        rows, fingerprints = checkpoints.pack_origins(self.trained_on)
        tensors = {**self.network.state_dict(prefix="network."), "fingerprints": fingerprints}
        checkpoints.write_checkpoint(run / checkpoints.MODEL_NAME, self.settings, tensors, trained_on=rows)

    def shard_activations(self, shard: Path | StoredTrack) -> np.ndarray:
        track = shard if isinstance(shard, StoredTrack) else StoredTrack.open(shard)
        if track.hop_samples != self.settings.hop_samples:
            raise DatasetError(
                f"{track.path}: has a hop of {track.hop_samples} samples, and the model needs "
                f"{self.settings.hop_samples}; build with --hop {self.settings.hop_samples}"
            )
        starts = range(0, track.frames, _BLOCK_FRAMES)
        activations = self.activations(track.read("hcqt", at, min(at + _BLOCK_FRAMES, track.frames)) for at in starts)
        if np.isnan(activations).any():
            raise DatasetError(f"{track.path}: gives activations that are no numbers; run `scoreaudio verify`")
        return activations

    def recording_activations(self, recording: "Recording") -> np.ndarray:
        from scoreaudio.hcqt import hcqt_blocks
        from scoreaudio.tuning import estimate_tuning_cents

        return self.activations(hcqt_blocks(recording, estimate_tuning_cents(recording), self.settings.hop_samples))

    @torch.inference_mode()
    def activations(self, hcqt_blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Float32 (frames, 12 or 72) from 0 to 1, for consecutive blocks of linear magnitudes (frames, 216, 5)."""
        device = next(self.network.parameters()).device
        size = _PATCHES_AT_ONCE if isinstance(self.network, Patchwise) else _BLOCK_FRAMES
        excerpts = _overlapping(map(compress, hcqt_blocks), size, self.network.margin_frames)
        logits = [self.network(torch.from_numpy(excerpt)[None].to(device))[0].cpu() for excerpt in excerpts]
        return torch.cat(logits).sigmoid().numpy()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ScoreAudioError(f"the device {name!r} cannot be used ({cause})") from error


def _overlapping(blocks: Iterable[np.ndarray], size: int, margin: int) -> Iterator[np.ndarray]:
    """The frames again, `size` at a time, with `margin` more on either side and zeros beyond the ends."""
    pending = padding = np.zeros((margin, HCQT_BINS, HARMONICS), np.float32)
    for block in itertools.chain(blocks, [padding]):
        pending = np.concatenate([pending, block])
        while len(pending) >= size + 2 * margin:
            yield pending[: size + 2 * margin]
            pending = pending[size:]
    if len(pending) > 2 * margin:
        yield pending
