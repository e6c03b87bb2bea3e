"""Frame-wise measures, from counts that add up over tracks in constant memory."""

from dataclasses import dataclass, field

import numpy as np

_LEVELS = 2**16  # activations are ranked to this resolution


@dataclass(frozen=True)
class Metrics:
    frames: int
    precision: float
    recall: float
    f_measure: float
    cosine_similarity: float
    average_precision: float


@dataclass
class ActivationHistogram:
    """How many inactive and active labels got each level of activation."""

    counts: np.ndarray = field(default_factory=lambda: np.zeros((2, _LEVELS + 1), np.int64))
    cosine_sum: float = 0.0
    frames: int = 0

    def add(self, activations: np.ndarray, labels: np.ndarray) -> "ActivationHistogram":
        """Count activations from 0 to 1 against binary labels, both (frames, classes)."""
        activations, active = activations.astype(np.float32, copy=False), labels > 0
        cells = np.ceil(activations * _LEVELS).astype(np.int64) + active * (_LEVELS + 1)
        self.counts += np.bincount(cells.ravel(), minlength=self.counts.size).reshape(self.counts.shape)
        norms = np.linalg.norm(activations, axis=1) * np.sqrt(active.sum(axis=1))
        # A frame without notes scores 0, as in Keras, which the paper's figures come from.
        self.cosine_sum += float(np.sum((activations * active).sum(axis=1) / np.maximum(norms, 1e-12)))
        self.frames += len(labels)
        return self

    def metrics(self) -> Metrics:
        precision, recall, f_measure = self.curves()
        above = _LEVELS // 2 + 1  # the first level above 0.5
        return Metrics(
            frames=self.frames,
            precision=float(precision[above]),
            recall=float(recall[above]),
            f_measure=float(f_measure[above]),
            cosine_similarity=self.cosine_sum / max(1, self.frames),
            average_precision=float(np.sum(precision * self.counts[1]) / max(1, self.counts[1].sum())),
        )

    def curves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Precision, recall and F for each lowest level that counts as active."""
        false, true = np.cumsum(self.counts[:, ::-1], axis=1)[:, ::-1]
        found, wanted = true + false, true[0]
        return true / np.maximum(found, 1), true / max(wanted, 1), 2 * true / np.maximum(found + wanted, 1)
