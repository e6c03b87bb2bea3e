"""What a run trains, and how. Stored in its checkpoints."""

from dataclasses import dataclass
from typing import Any

from scoreaudio.errors import DatasetError
from scoreaudio.reader.tracks import check_target
from scoreaudio.timebase import HOP_SAMPLES


@dataclass(frozen=True)
class Architecture:
    channels: tuple[int, int, int, int] = (20, 20, 10, 1)  # the paper's N0 to N3
    inception_sizes: tuple[int, ...] = ()
    depth: int = 1  # prefilters in a row
    residual: bool = False
    patchwise: bool = True
    learning_rate: float = 5e-3  # for the paper's networks, that of the authors' training scripts


DEFAULT_MODEL = "Convolutional"
ARCHITECTURES = {
    DEFAULT_MODEL: Architecture(patchwise=False, learning_rate=3e-3),
    "Basic": Architecture(),
    "BasicLast10": Architecture((20, 20, 10, 10)),
    "Wide": Architecture((100, 100, 50, 5), learning_rate=1e-3),
    "WideInception": Architecture((100, 100, 50, 5), inception_sizes=(3, 9, 15, 27), learning_rate=1e-3),
    "Deep": Architecture(depth=5, learning_rate=1e-4),
    "DeepResNet": Architecture(depth=5, residual=True, learning_rate=1e-4),
}
_CONVOLUTIONAL_DEFAULTS = {"augment": True, "batch_size": 2, "excerpt_frames": 96}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults here are those of the paper's Basic; `for_model` has each model's own."""

    model: str = "Basic"
    target: str = "pitch_class"
    hop_samples: int = HOP_SAMPLES
    context: int = 75  # frames
    prefilter: int = 15  # bins, and frames at the usual hop
    mix: bool = False
    augment: bool = False
    seed: int = 0
    learning_rate: float = Architecture.learning_rate
    batch_size: int = 25
    excerpt_frames: int = 1  # labelled frames in each example
    epoch_steps: int = 4000

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", model_name(self.model))
        check_target(self.target)
        for name, largest in ("context", 1001), ("prefilter", 101):
            if getattr(self, name) not in range(1, largest + 1, 2):
                raise DatasetError(f"the {name} must be an odd number up to {largest}, not {getattr(self, name)}")
        for name in "hop_samples", "learning_rate", "batch_size", "excerpt_frames", "epoch_steps":
            if not getattr(self, name) > 0:
                raise DatasetError(f"{name} must be above 0, not {getattr(self, name)}")
        if ARCHITECTURES[self.model].inception_sizes and self.prefilter != Settings.prefilter:
            raise DatasetError(f"{self.model} has prefilters of four fixed sizes, so their size cannot be set")

    @classmethod
    def for_model(cls, model: str = DEFAULT_MODEL, hop_samples: int = HOP_SAMPLES, **chosen: Any) -> "Settings":
        """A model's defaults, with the context kept at the paper's 1.3 seconds, overridden by what is `chosen`."""
        model = model_name(model)
        defaults: dict[str, Any] = {
            "context": _frames_like(cls.context, hop_samples),
            "learning_rate": ARCHITECTURES[model].learning_rate,
        }
        if model == DEFAULT_MODEL:
            defaults |= _CONVOLUTIONAL_DEFAULTS
        return cls(model=model, hop_samples=hop_samples, **(defaults | chosen))

    def frames_like(self, frames: int) -> int:
        """The odd number of frames that lasts about as long as `frames` do at the usual hop."""
        return _frames_like(frames, self.hop_samples)


def model_name(typed: str) -> str:
    """The model's name as the paper writes it, whatever its case and hyphens."""
    plain = typed.replace("-", "").replace("_", "").lower()
    for name in ARCHITECTURES:
        if name.lower() == plain:
            return name
    raise DatasetError(f"unknown model {typed!r}; choose from {', '.join(ARCHITECTURES)}")


def _frames_like(frames: int, hop_samples: int) -> int:
    return frames * HOP_SAMPLES // hop_samples // 2 * 2 + 1
