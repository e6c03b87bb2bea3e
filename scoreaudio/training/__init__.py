"""Train, evaluate and apply the paper's networks. See docs/training.md. PyTorch is imported on first use."""

from scoreaudio.training.evaluation import Evaluation, evaluate
from scoreaudio.training.prediction import predict
from scoreaudio.training.runs import Outcome, load_model, train
from scoreaudio.training.settings import Settings

__all__ = ["Evaluation", "Outcome", "Settings", "evaluate", "load_model", "predict", "train"]
