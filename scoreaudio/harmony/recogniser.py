"""Fitting the HMM and choosing its settings, for several folds at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from tqdm import tqdm

from scoreaudio.harmony import hmm
from scoreaudio.harmony.features import BINARY_FEATURES, FEATURES
from scoreaudio.harmony.folds import Fold
from scoreaudio.harmony.vocabulary import Vocabulary

COMPRESSIONS = (0.0, 1.0, 10.0, 100.0)
FILTER_FRAMES = (1, 3, 5, 9, 15)
# Neighbouring frames are far from independent, so the useful probabilities are tiny.
CHANGE_PROBABILITIES = (1e-1, 1e-3, 1e-6, 1e-10, 1e-15, 1e-22, 1e-32)


@dataclass(frozen=True)
class Recogniser:
    vocabulary: Vocabulary
    settings: hmm.Settings
    weights: np.ndarray

    def states(self, chroma: np.ndarray) -> np.ndarray:
        features = hmm.prepared(chroma, self.settings.compression, self.settings.filter_frames)
        return hmm.decode(hmm.log_emissions(features, self.weights), self.settings.change_probability)


def tuned_recognisers(
    kind: str, chroma: Sequence[np.ndarray], truth: Sequence[np.ndarray], vocabulary: Vocabulary, folds: Sequence[Fold]
) -> list[Recogniser]:
    """For each fold, the recogniser fitted to its training tracks that does best on its validation tracks."""
    # Compression only scales binary features, which normalising undoes.
    grid = list(product((0.0,) if kind in BINARY_FEATURES else COMPRESSIONS, FILTER_FRAMES))
    training = {i for fold in folds for i in fold.train}
    used = training.union(*(fold.validation for fold in folds))
    best: dict[int, tuple[int, Recogniser]] = {}
    for compression, filter_frames in tqdm(grid, f"{FEATURES[kind]}, {vocabulary.name}", leave=False, disable=None):
        features = {i: hmm.prepared(chroma[i], compression, filter_frames) for i in used}
        moments = {i: hmm.moments(features[i], truth[i], vocabulary) for i in training}
        for number, fold in enumerate(folds):
            weights = hmm.emission_weights(vocabulary, np.sum([moments[i] for i in fold.train], axis=0))
            hits = np.zeros(len(CHANGE_PROBABILITIES), int)
            for i in fold.validation:
                emissions = hmm.log_emissions(features[i], weights)
                hits += [np.count_nonzero(hmm.decode(emissions, change) == truth[i]) for change in CHANGE_PROBABILITIES]
            if number not in best or hits.max() > best[number][0]:
                settings = hmm.Settings(compression, filter_frames, CHANGE_PROBABILITIES[hits.argmax()])
                best[number] = hits.max(), Recogniser(vocabulary, settings, weights)
    return [recogniser for _, recogniser in best.values()]
