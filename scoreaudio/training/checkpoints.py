"""A run's files. They are safetensors with a JSON header, so opening one executes no code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

from scoreaudio.errors import DatasetError, check_format_version
from scoreaudio.files import written_whole
from scoreaudio.fingerprint import LANDMARK
from scoreaudio.reader.origins import Origin
from scoreaudio.training.settings import Settings

FORMAT_VERSION = 1
MODEL_NAME = "model.safetensors"  # the weights with the lowest validation loss
STATE_NAME = "state.safetensors"  # the latest weights, the optimiser and the history
_HEADER = "scoreaudio"


def write_checkpoint(path: Path, settings: Settings, tensors: Mapping[str, torch.Tensor], **facts: Any) -> None:
    header = json.dumps({"format_version": FORMAT_VERSION, "settings": asdict(settings), **facts})
    content = safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()}, {_HEADER: header})
    with written_whole(path) as partial:
        partial.write_bytes(content)


@contextmanager
def open_checkpoint(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, torch.Tensor]]]:
    """The header (empty if another program wrote the file) and the tensors. If they prove unusable, a clear error."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get(_HEADER, "{}"))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        check_format_version(path, header.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
        yield header, tensors
    except (safetensors.SafetensorError, LookupError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise DatasetError(f"{path}: damaged, or not a scoreaudio checkpoint ({cause})") from error


def section(tensors: Mapping[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def pack_origins(origins: Sequence[Origin]) -> tuple[list[tuple[str, str, int]], torch.Tensor]:
    """A list for the header, and all fingerprints as one tensor of bytes."""
    landmarks = np.concatenate([np.zeros(0, LANDMARK), *(origin.fingerprint for origin in origins)])
    rows = [(origin.work, origin.audio_key, len(origin.fingerprint)) for origin in origins]
    return rows, torch.from_numpy(landmarks.view(np.uint8))


def unpack_origins(rows: Sequence[tuple[str, str, int]], packed: torch.Tensor) -> tuple[Origin, ...]:
    landmarks = np.frombuffer(packed.numpy().tobytes(), LANDMARK)
    ends = np.cumsum([count for _, _, count in rows])
    return tuple(Origin(work, key, landmarks[end - n : end]) for (work, key, n), end in zip(rows, ends, strict=True))
