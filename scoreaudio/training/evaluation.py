"""Measure a run on built datasets."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from tqdm import tqdm

from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole
from scoreaudio.reader.corpus import Corpus, Folders, copies_among, listed_once, work_key
from scoreaudio.training.metrics import Measures, Tally
from scoreaudio.training.runs import load_model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    run: Path
    split: str
    target: str
    tracks: dict[str, Measures]
    overall: Measures  # of all frames together

    def __str__(self) -> str:
        rows = [(name, *astuple(measures)) for name, measures in [*self.tracks.items(), ("overall", self.overall)]]
        return text_table(("track", "frames", "precision", "recall", "F", "cosine", "AP"), rows)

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
    if out is not None and Path(out).suffix.lower() != ".json":
        raise DatasetError(f"{out}: the measures are written as JSON, so the name must end in .json")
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
        known = set(map(work_key, model.trained_on)) - {""}
        if works := listed_once(track.origin.work for track in tracks if work_key(track.origin) in known):
            _log.warning("Works in both training and test data: %s", works)

    overall, each = Tally(), {}
    for track in tqdm(tracks, unit="track", disable=None, leave=False):
        valid = track.read("valid") > 0
        pair = model.shard_activations(track)[valid], track.read(model.settings.target)[valid]
        name = track.id if len(corpus.folders) == 1 else str(track.path.with_suffix(""))
        each[name] = Tally().add(*pair).measures()
        overall.add(*pair)
    evaluation = Evaluation(Path(run), split, model.settings.target, each, overall.measures())
    if out is not None:
        with written_whole(Path(out)) as partial:
            partial.write_text(evaluation.as_json() + "\n", encoding="utf-8")
    return evaluation


def text_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns lined up: text to the left, numbers to the right."""
    cells = [[f"{c:.3f}" if isinstance(c, float) else "-" if c is None else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    sides = ["<" if isinstance(cell, str) else ">" for cell in rows[0]]
    lines = (zip(row, sides, widths, strict=True) for row in [names, *cells])
    return "\n".join("  ".join(f"{cell:{side}{width}}" for cell, side, width in line).rstrip() for line in lines)
