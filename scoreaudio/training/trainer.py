"""The training loop."""

import atexit
import hashlib
import itertools
import logging
import math
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from scoreaudio.building.interrupts import children_deaf_to_ctrl_c
from scoreaudio.catalog.splits import split_works
from scoreaudio.errors import DatasetError
from scoreaudio.reader import Augmentation, Batch, Corpus, Excerpts
from scoreaudio.track import spelled_alike
from scoreaudio.training import checkpoints
from scoreaudio.training.figures import write_curves
from scoreaudio.training.metrics import ActivationHistogram
from scoreaudio.training.model import Model
from scoreaudio.training.networks import Network, make_network
from scoreaudio.training.schedule import LEAST_GAIN, Point, Progress, TimeLimit
from scoreaudio.training.settings import Settings

AUGMENTATION = Augmentation(semitones=5, tuning_cents=25, gain_db=12, colour_db=9, voices_share=0.4)
_MOST_VALIDATION_BATCHES = 200
_SAVE_EVERY_S = 120
_SEED_STRIDE = 0x9E3779B9  # 2**32 over the golden ratio, whose multiples lie far apart

_log = logging.getLogger(__name__)


class Trainer:
    """One run, new or resumed from its folder."""

    def __init__(self, corpus: Corpus, run: Path, settings: Settings, device: torch.device, limit: TimeLimit) -> None:
        self.run, self.settings, self.device, self.limit = run, settings, device, limit
        torch.manual_seed(settings.seed)
        self.network = make_network(settings).to(device)
        self.optimiser = torch.optim.Adam(self.network.parameters(), settings.learning_rate, eps=1e-7)
        self.progress = Progress(settings.learning_rate, LEAST_GAIN)

        corpus, validation_split = _with_validation(corpus, settings.target)
        self.training = self._reader(corpus, "train", AUGMENTATION if settings.augment else None)
        self.validation = self._reader(corpus, validation_split, None)
        tracks = self.training.tracks
        self.model = Model(settings, self.network, tuple(track.origin for track in tracks))
        names = sorted(f"{track.id} {track.frames}" for track in tracks)
        self._tracks_digest = hashlib.sha256("\n".join(names).encode()).hexdigest()

        self.best: tuple[float, float] = (math.inf, 0.0)  # validation loss and F of the model that is kept
        self._validation_batches = 0
        self._losses: list[float] = []
        if (run / checkpoints.STATE_NAME).exists():
            self._resume()
        self._earlier_s = self.progress.seconds

    def fit(self, epochs: int, workers: int) -> str:
        """Train until a rule says to stop, and name the rule."""
        progress, limit = self.progress, self.limit
        self._measure_start()
        batches = _batches(self.training, progress.step, workers)
        first_step, checked_s, saved_s = progress.step, limit.elapsed_s, limit.elapsed_s
        with tqdm(unit="step", initial=progress.step, disable=None, leave=False) as bar:
            while not progress.converged and progress.epochs < epochs:
                if limit.left_s <= 0 and progress.step > first_step:
                    if self._losses:
                        self._check()
                    return "the time was up"
                began_s = limit.elapsed_s
                self._step(next(batches))
                now_s = limit.elapsed_s
                limit.step_s = now_s - began_s
                bar.update()
                check_is_due = now_s - checked_s > limit.check_every_s and limit.left_s > 2 * limit.check_s
                if check_is_due or progress.step % self.settings.epoch_steps == 0:
                    self._check()
                    checked_s = saved_s = limit.elapsed_s
                    bar.set_postfix(epoch=progress.epochs, validation_f=f"{self.best[1]:.3f}")
                elif now_s - saved_s > _SAVE_EVERY_S:
                    self._save()
                    saved_s = now_s
        return "the validation loss stopped falling" if progress.converged else f"epoch {progress.epochs} was the last"

    def _reader(self, corpus: Corpus, split: str, augmentation: Augmentation | None) -> Excerpts:
        settings = self.settings
        return Excerpts(
            corpus,
            split=split,
            target=settings.target,
            frames=settings.excerpt_frames,
            context=2 * self.network.margin_frames + 1,
            batch_size=settings.batch_size,
            shuffle=True,  # so that the first validation batches are a fair sample
            seed=settings.seed,
            mix=settings.mix,
            augmentation=augmentation,
            rank=0,
            world_size=1,
        )

    def _step(self, batch: Batch) -> None:
        # Dropout is seeded at each step, so that it is the same after resuming. The CPU's generator takes 32 bits.
        torch.manual_seed((self.settings.seed * _SEED_STRIDE + self.progress.step) % 2**32)
        self.optimiser.param_groups[0]["lr"] = self.progress.learning_rate * self.limit.rate_share()
        logits, labels = self._valid_frames(self.network.train(), batch)
        loss = functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / max(1, labels.numel())
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self._losses.append(loss.item())
        if not math.isfinite(self._losses[-1]):
            raise DatasetError(
                f"{self.run}: the loss is no number at step {self.progress.step}; "
                "check the shards with `scoreaudio verify`, or lower the learning rate"
            )
        self.progress.step += 1

    def _valid_frames(self, network: Network, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        hcqt, labels, valid = (torch.as_tensor(array, device=self.device) for array in batch[:3])
        return network(hcqt)[valid], labels[valid]

    @torch.inference_mode()
    def _validate(self, network: Network) -> tuple[float, float]:
        """Loss and F on a fixed sample. The first call settles its size, from the time that it takes."""
        until_s = math.inf if self._validation_batches else self.limit.elapsed_s + self.limit.validation_s
        pairs = []
        for batch in itertools.islice(self.validation, self._validation_batches or _MOST_VALIDATION_BATCHES):
            pairs.append(self._valid_frames(network.eval(), batch))
            if self.limit.elapsed_s > until_s:
                break
        self._validation_batches = len(pairs)
        logits, labels = (torch.cat(parts).cpu() for parts in zip(*pairs, strict=True))
        histogram = ActivationHistogram().add(logits.sigmoid().nan_to_num().numpy(), labels.numpy())
        return functional.binary_cross_entropy_with_logits(logits, labels).item(), histogram.metrics().f_measure

    def _measure_start(self) -> None:
        """Find the loss to beat, and how long a check takes."""
        began_s = self.limit.elapsed_s
        if (self.run / checkpoints.MODEL_NAME).exists():
            self.best = self._validate(Model.load(self.run, self.device).network)
        elif not self.progress.history:
            self._record(*self._validate(self.network))
        self._save()
        write_curves(self.run, self.progress.history)
        self.limit.check_s = self.limit.elapsed_s - began_s

    def _check(self) -> None:
        began_s = self.limit.elapsed_s
        result = self._validate(self.network)
        self._record(*result)
        if result[0] < self.best[0]:
            self.progress.add_gain(self.best[0] - result[0])
            self.best = result
            self.model.save(self.run)
        if self.progress.step % self.settings.epoch_steps == 0:
            self.progress.end_epoch()
        self._save()
        write_curves(self.run, self.progress.history)
        self.limit.check_s = self.limit.elapsed_s - began_s

    def _record(self, loss: float, f_measure: float) -> None:
        step, settings = self.progress.step, self.settings
        point = Point(
            step=step,
            epoch=step / settings.epoch_steps,
            seconds=round(self._earlier_s + self.limit.elapsed_s, 1),
            frames=step * settings.batch_size * settings.excerpt_frames,
            learning_rate=self.optimiser.param_groups[0]["lr"],
            training_loss=sum(self._losses) / len(self._losses) if self._losses else None,
            validation_loss=loss,
            validation_f_measure=f_measure,
        )
        self.progress.history.append(point)
        self._losses.clear()

    def _save(self) -> None:
        self.progress.seconds = self._earlier_s + self.limit.elapsed_s
        tensors = self.network.state_dict(prefix="network.")
        for name, parameter in self.network.named_parameters():
            tensors |= {f"adam.{name}.{key}": value for key, value in self.optimiser.state[parameter].items()}
        facts = {"progress": asdict(self.progress), "tracks_digest": self._tracks_digest}
        checkpoints.write_checkpoint(self.run / checkpoints.STATE_NAME, self.settings, tensors, **facts)

    def _resume(self) -> None:
        with checkpoints.open_checkpoint(self.run / checkpoints.STATE_NAME) as (header, tensors):
            if header["tracks_digest"] != self._tracks_digest:
                raise DatasetError(f"{self.run}: was trained on other tracks; give those, or choose a new folder")
            self.network.load_state_dict(checkpoints.section(tensors, "network."))
            moments = (checkpoints.section(tensors, f"adam.{name}.") for name, _ in self.network.named_parameters())
            state = {i: moment for i, moment in enumerate(moments) if moment}
            self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
            self.progress = Progress(**header["progress"])
            self.progress.history = [Point(*row) for row in self.progress.history]


class _BatchOfStep(Dataset):
    def __init__(self, reader: Excerpts) -> None:
        self._reader = reader

    def __getitem__(self, step: int) -> Batch:
        epoch, index = divmod(step, len(self._reader))
        self._reader.set_epoch(epoch)
        return self._reader[index]


def _batches(reader: Excerpts, first_step: int, workers: int) -> Iterator[Batch]:
    steps = range(first_step, sys.maxsize)
    loader = DataLoader(_BatchOfStep(reader), None, sampler=steps, num_workers=workers, worker_init_fn=_start_worker)
    with children_deaf_to_ctrl_c(multiprocessing.get_start_method()) if workers else nullcontext():
        batches = iter(loader)
    yield from batches


def _start_worker(_index: int) -> None:
    # End as a forked worker does. A spawned one would abort if Python shut down while a batch was being sent.
    atexit.register(os._exit, 0)


def _with_validation(corpus: Corpus, target: str) -> tuple[Corpus, str]:
    """The corpus and the split to validate on. Training works are set aside if no others can serve."""
    usable = [track for track in corpus.tracks if track.offsets and target in track.targets]
    if any(track.split == "validation" for track in usable):
        return corpus, "validation"
    training = [track for track in usable if track.split == "train"]
    works = dict(zip(training, spelled_alike([track.origin.work or track.id for track in training]), strict=True))
    splits = split_works(works.values(), present=["test"])
    validating = {track for track, work in works.items() if splits[work] == "validation"}
    if not validating:
        if works:
            _log.warning("There is one work to train on and none to validate on, so overfitting will go unseen.")
        return corpus, "train"
    _log.warning("No track is meant for validation, so %d of the training tracks serve for it.", len(validating))
    tracks = tuple(replace(track, split="validation") if track in validating else track for track in corpus.tracks)
    return replace(corpus, tracks=tracks), "validation"
