"""Start, resume and load runs."""

import logging
import math
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoreaudio.errors import DatasetError, ScoreAudioError, counted
from scoreaudio.reader.corpus import Corpus, Folders
from scoreaudio.reader.tracks import check_target
from scoreaudio.timebase import HOP_SAMPLES
from scoreaudio.training.builtin import Builtin, is_builtin
from scoreaudio.training.schedule import MOST_EPOCHS, TimeLimit
from scoreaudio.training.settings import Settings, model_name

if TYPE_CHECKING:
    from scoreaudio.training.model import Model

_GPU_WORKERS = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A run as it stands. Counts include what was done before resuming."""

    run: Path
    settings: Settings
    tracks: int
    steps: int
    seconds: float
    validation_loss: float  # of the model that is kept
    validation_f_measure: float
    stopped_because: str

    def __str__(self) -> str:
        return (
            f"Trained {self.settings.model} on {counted(self.tracks, 'track')}: {counted(self.steps, 'step')} in "
            f"{self.seconds / 60:.1f} minutes, until {self.stopped_because}.\n"
            f"Kept the model with validation loss {self.validation_loss:.4f} and F {self.validation_f_measure:.3f}. "
            f"It is in {self.run}, with the learning curves."
        )


def train(
    source: Corpus | Folders,
    run: Path | str,
    *,
    minutes: float | None = None,
    epochs: int = MOST_EPOCHS,
    device: str = "auto",
    workers: int | None = None,
    **chosen: Any,
) -> Outcome:
    """Train on the built datasets in `source`, or go on if the folder `run` holds a run already.

    `minutes` limits this whole call. `chosen` are fields of `Settings`; those left out or `None` take the model's
    defaults, or the values that the run began with.
    """
    limit, run = TimeLimit(minutes), Path(run)
    if minutes is not None and not 0 < minutes < math.inf:
        raise ScoreAudioError(f"the time limit must be above 0 minutes, not {minutes}")
    require_torch()
    corpus = Corpus.open(source)
    from scoreaudio.training.model import choose_device
    from scoreaudio.training.trainer import Trainer

    settings = _settings(corpus, run, {name: value for name, value in chosen.items() if value is not None})
    trainer = Trainer(corpus, run, settings, choose_device(device), limit)
    if workers is None:
        workers = 0 if trainer.device.type == "cpu" else _GPU_WORKERS
    reason = trainer.fit(epochs, workers)
    if limit.elapsed_s > limit.limit_s:
        _log.warning(
            "The time limit was too short to start, take one step and save: that took %.0f s.", limit.elapsed_s
        )
    progress = trainer.progress
    return Outcome(run, settings, len(trainer.training.tracks), progress.step, progress.seconds, *trainer.best, reason)


def load_model(run: Path | str, device: str = "auto", target: str | None = None) -> "Model | Builtin":
    """The model that a run kept, or for "builtin" the shipped one. Only that has both targets to choose from."""
    if target:
        check_target(target)
    if is_builtin(run):
        return Builtin(Settings(target=target or Settings.target))
    require_torch()
    from scoreaudio.training.model import Model, choose_device

    model = Model.load(Path(run), choose_device(device))
    if target not in (None, model.settings.target):
        raise DatasetError(f"{run}: has learnt the target {model.settings.target}, and cannot give {target}")
    return model


def require_torch() -> None:
    if missing := [name for name in ("torch", "safetensors") if find_spec(name) is None]:
        raise ScoreAudioError(
            f"this needs {' and '.join(missing)}; install scoreaudio with its `train` extra, as in "
            "pip install '.[train]'"
        )


def _settings(corpus: Corpus, run: Path, chosen: dict[str, Any]) -> Settings:
    from scoreaudio.training.checkpoints import MODEL_NAME, STATE_NAME, open_checkpoint
    from scoreaudio.training.figures import CURVES_NAMES

    hops = {track.hop_samples for track in corpus.tracks if track.split in ("train", "validation") and track.offsets}
    if len(hops) > 1:
        raise DatasetError(f"{corpus.name}: tracks with different hops ({sorted(hops)}) cannot be mixed")
    chosen["hop_samples"] = hops.pop() if hops else HOP_SAMPLES
    if "model" in chosen:
        chosen["model"] = model_name(chosen["model"])
    if not (run / STATE_NAME).exists():
        if taken := [name for name in (MODEL_NAME, *CURVES_NAMES) if (run / name).exists()]:
            raise DatasetError(f"{run}: holds {taken[0]} but no {STATE_NAME} to resume from; choose a new folder")
        return Settings.for_model(**chosen)
    with open_checkpoint(run / STATE_NAME) as (header, _):
        settings = Settings(**header["settings"])
    for name, value in chosen.items():
        if (before := asdict(settings)[name]) != value:
            raise DatasetError(f"{run}: began with {name} {before}, not {value}; choose a new folder for a new run")
    return settings
