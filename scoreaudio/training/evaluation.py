"""Measure a run on built datasets."""

import json
import logging
from dataclasses import asdict, astuple, dataclass
from functools import cache, partial
from pathlib import Path

from tqdm import tqdm

from scoreaudio.errors import DatasetError, check_suffix
from scoreaudio.files import written_whole
from scoreaudio.reader.corpus import Corpus, Folders, listed_once, warn_of_shared_works
from scoreaudio.reader.origins import copies_among
from scoreaudio.shard import read_shard
from scoreaudio.shard.audio_finder import AudioFinder, check_length
from scoreaudio.shard.hdf5 import frame_arrays
from scoreaudio.tables.printing import lined_up
from scoreaudio.timebase import frame_times_s
from scoreaudio.training.builtin import Builtin
from scoreaudio.training.metrics import ActivationHistogram, Metrics
from scoreaudio.training.runs import load_model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    run: Path
    split: str
    target: str
    tracks: dict[str, Metrics]
    overall: Metrics  # of all frames together

    def __str__(self) -> str:
        rows = [(name, *astuple(metrics)) for name, metrics in [*self.tracks.items(), ("overall", self.overall)]]
        return lined_up(("track", "frames", "precision", "recall", "F", "cosine", "AP"), rows)

    def as_json(self) -> str:
        return json.dumps({**asdict(self), "run": str(self.run)}, indent=2)


def evaluate(
    run: Path | str,
    source: Corpus | Folders,
    out: Path | str | None = None,
    *,
    split: str = "test",
    target: str | None = None,
    audio: Path | str | None = None,
    device: str = "auto",
) -> Evaluation:
    """Frame-wise measures on the valid frames of a split. `out` gets them as JSON.

    `run` may be "builtin", for either `target`. It hears the recordings, which are also sought in the folder `audio`.
    """
    check_suffix(out, [".json"])
    model, corpus = load_model(run, device, target), Corpus.open(source)
    tracks = corpus.select(split, model.settings.target, audio=isinstance(model, Builtin))
    seen = [tracks[i] for i in copies_among([track.origin for track in tracks], model.trained_on)]
    if seen and split != "train":
        names = listed_once(track.id for track in seen)
        if split == "all":
            _log.warning("The run was trained on these recordings, which flatters it: %s", names)
        elif len(seen) == len(tracks):
            raise DatasetError(f"{run}: was trained on every {split} recording of {corpus.name} ({names})")
        else:
            _log.warning("Left out, since the run was trained on these recordings: %s", names)
            tracks = [track for track in tracks if track not in seen]
    if split == "test":
        warn_of_shared_works([track.origin for track in tracks], model.trained_on)

    overall, each = ActivationHistogram(), {}
    finder_in = cache(partial(AudioFinder, audio_folder=None if audio is None else Path(audio)))
    for track in tqdm(tracks, unit="track", disable=None, leave=False):
        if isinstance(model, Builtin):
            shard = read_shard(track.path)  # which may have no features, and then no frames that `track` can read
            with finder_in(track.path.parent).open(shard) as recording:
                check_length(recording, shard.duration_s, len(shard.audio))
                activations = model.recording_activations(recording, frame_times_s(shard.frames, shard.hop_samples))
            frames = frame_arrays(shard)
        else:
            frames = {name: track.read(name) for name in ("valid", model.settings.target)}
            activations = model.shard_activations(track)
        valid = frames["valid"] > 0
        pair = activations[valid], frames[model.settings.target][valid]
        name = track.id if len(corpus.folders) == 1 else str(track.path.with_suffix(""))
        each[name] = ActivationHistogram().add(*pair).metrics()
        overall.add(*pair)
    evaluation = Evaluation(Path(run), split, model.settings.target, each, overall.metrics())
    if out is not None:
        with written_whole(Path(out)) as unfinished:
            unfinished.write_text(evaluation.as_json() + "\n", encoding="utf-8")
    return evaluation
