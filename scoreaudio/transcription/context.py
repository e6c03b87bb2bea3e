"""The second network: which notes sound, given what the detector hears in the seconds and the voices around them.

The detector sees 0.2 s to either side, so it loses a note as that fades, and finds notes in overtones.
"""

from typing import Any

import numpy as np

from scoreaudio.timebase import PITCH_COUNT
from scoreaudio.transcription.filter_bank import ROW_HEIGHT
from scoreaudio.transcription.layers import PITCHES
from scoreaudio.transcription.network import CHANCE, LOGIT, Heard
from scoreaudio.transcription.weights import shipped_weights

WIDTH = 24  # channels
STEP_FRAMES = 4  # it reads and answers for this many frames at once
INPUTS = 4 * STEP_FRAMES + 1

# Each layer reads the one before at these (step, semitone) offsets, and each channel's largest value of any pitch.
TAPS = (
    ((0, -1), (0, 0), (0, 1)),
    ((-1, 0), (0, 0), (1, 0)),
    tuple((0, row) for row in (-19, -12, 0, 12, 19)),
    ((-2, 0), (0, 0), (2, 0)),
    ((-4, 0), (0, 0), (4, 0)),
    tuple((0, row) for row in (-2, -1, 1, 2)),
    ((-8, 0), (0, 0), (8, 0)),
    ((-16, 0), (0, 0), (16, 0)),
    ((-3, 0), (0, 0), (3, 0), (0, -12), (0, 12)),
    ((-1, 0), (0, 0), (1, 0)),
)
_REACH_STEPS = sum(max(step for step, _ in taps) for taps in TAPS)
_BLOCK_STEPS = 256


def sounding(heard: Heard) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each pitch (frames, 72) and each pitch class (frames, 12) sounds, as float32."""
    weights = shipped_weights("transcription/context.npz")
    pitch, pitch_class = list[np.ndarray](), list[np.ndarray]()
    for first in range(0, heard.frames, STEP_FRAMES * _BLOCK_STEPS):
        start = max(first - STEP_FRAMES * _REACH_STEPS, 0)
        stop = min(first + STEP_FRAMES * (_BLOCK_STEPS + _REACH_STEPS), heard.frames + -heard.frames % STEP_FRAMES)
        frames = np.arange(start, stop)
        both = np.dstack([logits.take(frames, axis=0, mode="clip") for logits in (heard.onset, heard.sound)])
        for blocks, logits in zip((pitch, pitch_class), forward(inputs_of(both[None]), weights, np), strict=True):
            blocks.append(0.5 + 0.5 * np.tanh(logits[0, first - start :][: STEP_FRAMES * _BLOCK_STEPS] / 2))
    return np.concatenate(pitch)[: heard.frames], np.concatenate(pitch_class)[: heard.frames]


def inputs_of(heard: np.ndarray) -> np.ndarray:
    """(clips, steps, PITCHES, INPUTS) from the detector's bytes, (clips, frames, PITCHES, onset and sound)."""
    steps = heard.view(np.uint8).reshape(len(heard), -1, STEP_FRAMES, PITCHES, 2).swapaxes(2, 3)
    steps = steps.reshape(*steps.shape[:3], -1)
    height = np.broadcast_to(ROW_HEIGHT[:PITCHES, None], (*steps.shape[:3], 1))
    return np.concatenate([3 * CHANCE[steps], LOGIT.clip(-9)[steps] / 4 + 1.5, height], axis=-1)


def forward(cells: Any, weights: dict[str, Any], arrays: Any) -> tuple[Any, Any]:
    """The log odds of pitches and pitch classes, (clips, frames, 72 or 12). `arrays` is numpy, or torch to train."""

    def dense(name: str, inputs: Any) -> Any:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ weights[name] + weights[f"{name}_bias"]
        return flat.reshape(*inputs.shape[:-1], -1)

    def in_frames(steps: Any) -> Any:
        return steps.swapaxes(2, 3).reshape(len(steps), -1, steps.shape[2])

    for depth, taps in enumerate(TAPS):
        # In two rounds, since numpy is slow to reduce short rows.
        largest = arrays.amax(arrays.amax(cells.reshape(*cells.shape[:2], 10, -1, cells.shape[-1]), 2), 2)
        shared = dense(f"any{depth}", largest) + weights[f"near{depth}_bias"]
        change = arrays.tile(shared[:, :, None], (PITCHES, 1))
        for weight, (step, row) in zip(weights[f"near{depth}"].reshape(len(taps), -1, WIDTH), taps, strict=True):
            read = (cells.reshape(-1, len(weight)) @ weight).reshape(change.shape)
            change[:, _inside(-step), _inside(-row)] += read[:, _inside(step), _inside(row)]
        cells = cells + change.clip(0) if depth else change.clip(0)
    cells = cells[:, :, :PITCH_COUNT]
    octaves = dense("octave", cells).clip(0).reshape(*cells.shape[:2], -1, 12, WIDTH)
    classes = arrays.concatenate([arrays.amax(octaves, 2), octaves.mean(2)], -1)
    return in_frames(dense("pitch", cells)), in_frames(dense("pitch_class", dense("class", classes).clip(0)))


def _inside(offset: int) -> slice:
    """The places that lie `offset` further along than others."""
    return slice(offset, None) if offset >= 0 else slice(offset)
