"""Measure a run on built datasets."""

import json
import logging
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from tqdm import tqdm

from scoreaudio.errors import DatasetError, check_suffix
from scoreaudio.files import written_whole
from scoreaudio.reader.corpus import Corpus, Folders, listed_once, warn_of_shared_works
from scoreaudio.reader.origins import copies_among
from scoreaudio.tables.printing import lined_up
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
    device: str = "auto",
) -> Evaluation:
    """Frame-wise measures on the valid frames of a split. `out` gets them as JSON."""
    check_suffix(out, [".json"])
    model, corpus = load_model(run, device), Corpus.open(source)
    tracks = corpus.select(split, model.settings.target)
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
    for track in tqdm(tracks, unit="track", disable=None, leave=False):
        valid = track.read("valid") > 0
        pair = model.shard_activations(track)[valid], track.read(model.settings.target)[valid]
        name = track.id if len(corpus.folders) == 1 else str(track.path.with_suffix(""))
        each[name] = ActivationHistogram().add(*pair).metrics()
        overall.add(*pair)
    evaluation = Evaluation(Path(run), split, model.settings.target, each, overall.metrics())
    if out is not None:
        with written_whole(Path(out)) as partial:
            partial.write_text(evaluation.as_json() + "\n", encoding="utf-8")
    return evaluation
