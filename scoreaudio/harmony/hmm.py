"""The chord recogniser: one Gaussian per chord quality, shifted to every root, and uniform transitions."""

from dataclasses import dataclass

import numpy as np

from scoreaudio.harmony.vocabulary import UNSCORED, Vocabulary
from scoreaudio.kernels import kernel

# This share of the mean variance is added to every variance. A rare quality comes from a few bars, however often they
# were recorded, and its covariance would fit those alone.
_RIDGE = 0.3
# Each Gaussian starts from this many frames of its chord's template, which stand in for a quality that is never seen.
_PRIOR_FRAMES = 20
_PRIOR_VARIANCE = 0.02
_BLOCK_FRAMES = 4096
_PAIRS = np.triu_indices(13)


@dataclass(frozen=True)
class Settings:
    """What is tuned on validation data."""

    compression: float  # gamma in log(1 + gamma x); 0 leaves the features linear
    filter_frames: int  # length of the moving average, odd
    change_probability: float  # 1 minus the self-transition probability, which is too close to 1 to be stored


def prepared(chroma: np.ndarray, compression: float, filter_frames: int) -> np.ndarray:
    """(frames, 12) features compressed, smoothed and scaled to unit length. Silent frames come out flat."""
    compressed = np.log1p(compression * chroma) if compression else chroma
    padded = np.pad(compressed, ((filter_frames // 2,) * 2, (0, 0)))
    smooth = sum((padded[shift : shift + len(chroma)] for shift in range(filter_frames)), np.float32(1e-6))
    return smooth / np.sqrt(np.einsum("ij,ij->i", smooth, smooth))[:, None]


def moments(features: np.ndarray, states: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(states, 13, 13): the sum of outer products of [features, 1] over each state's frames. Tracks' moments add up."""
    extended = _with_ones(features)
    sums = np.zeros((len(vocabulary.chords), 13, 13))
    for state in np.unique(states[states != UNSCORED]):
        frames = extended[states == state]
        sums[state] = frames.T @ frames
    return sums


def emission_weights(vocabulary: Vocabulary, sums: np.ndarray | None = None) -> np.ndarray:
    """Fit the Gaussians to summed `moments`; without any, they are the chords' templates.

    A Gaussian's log density is linear in the products of pairs of [features, 1]. The result holds those weights,
    (pairs, states), so that all emissions are one matrix product.
    """
    centres = _with_ones(vocabulary.templates / np.linalg.norm(vocabulary.templates, axis=1, keepdims=True))
    prior = centres[:, :, None] * centres[:, None, :] + np.diag([_PRIOR_VARIANCE] * 12 + [0])
    sums = np.zeros_like(prior) if sums is None else sums
    groups, on_c = [], []
    for quality in vocabulary.qualities:
        states = [state for state, chord in enumerate(vocabulary.chords) if chord[0] == quality]
        # A symmetric chord has fewer than 12 states, and each of them counts for several roots.
        seen = sum(_shifted(sums[states[root % len(states)]], -root) for root in range(12)) * len(states) / 12
        groups.append(states)
        on_c.append(seen + _PRIOR_FRAMES * prior[states[0]])
    scatter = sum(np.trace(part[:12, :12]) - part[12, :12] @ part[12, :12] / part[12, 12] for part in on_c)
    mean_variance = scatter / 12 / sum(part[12, 12] for part in on_c)
    forms = np.empty_like(prior)
    for states, part in zip(groups, on_c, strict=True):
        form = _log_density_form(part, _RIDGE * mean_variance)
        forms[states] = [_shifted(form, root) for root in range(len(states))]
    return (forms[:, *_PAIRS] * np.where(_PAIRS[0] == _PAIRS[1], 1, 2)).T.astype(np.float32)


def log_emissions(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(frames, states) log densities, up to a constant."""
    emissions = np.empty((len(features), weights.shape[1]), np.float32)
    for start in range(0, len(features), _BLOCK_FRAMES):
        block = _with_ones(features[start : start + _BLOCK_FRAMES]).T.astype(np.float32, order="C")
        emissions[start : start + _BLOCK_FRAMES] = (block[_PAIRS[0]] * block[_PAIRS[1]]).T @ weights
    return emissions


def decode(emissions: np.ndarray, change_probability: float) -> np.ndarray:
    """The likeliest state of each frame."""
    other_states = emissions.shape[1] - 1
    return _viterbi(emissions, max(0.0, float(np.log((1 - change_probability) * other_states / change_probability))))


def _with_ones(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.ones(len(features))])


def _shifted(matrix: np.ndarray, semitones: int) -> np.ndarray:
    order = np.append((np.arange(12) - semitones) % 12, 12)
    return matrix[order][:, order]


def _log_density_form(sums: np.ndarray, added_variance: float) -> np.ndarray:
    """The matrix Q for which [x, 1] Q [x, 1] is the log density at x of the Gaussian with these moments."""
    normalised = sums / sums[12, 12] + np.diag([added_variance] * 12 + [0])
    # The inverse of the second moments of [x, 1] gives the Mahalanobis distance plus 1; their determinant is the
    # covariance's.
    form = np.linalg.inv(normalised)
    form[12, 12] += np.linalg.slogdet(normalised)[1]
    return -form / 2


@kernel(nogil=True)
def _viterbi(emissions: np.ndarray, change_cost: float) -> np.ndarray:
    # With uniform transitions a state is reached from itself or from the best state, so the time is linear in states.
    frames, states = emissions.shape
    stayed = np.empty((frames, states), np.bool_)
    path = np.empty(frames, np.int64)
    totals = np.zeros(states)
    best = 0
    for frame in range(frames):
        changed = totals[best] - change_cost
        for state in range(states):
            stayed[frame, state] = totals[state] >= changed
            totals[state] = max(totals[state], changed) + emissions[frame, state]
        for state in range(states):
            if totals[state] > totals[best]:
                best = state
        path[frame] = best
    for frame in range(frames - 1, 0, -1):
        if stayed[frame, path[frame]]:
            path[frame - 1] = path[frame]
    return path
