"""The paper's experiments, which join the trainer and the chord recogniser."""

from scoreaudio.experiments.paper import experiment

__all__ = ["experiment"]
