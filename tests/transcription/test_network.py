from importlib.resources import files

import numpy as np
import pytest
from made_up import recording_of

from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.transcription import filter_bank
from scoreaudio.transcription.layers import PITCHES, REACH_FRAMES, TAPS
from scoreaudio.transcription.network import LOGIT_STEP, check_range, hear


def plain_network(cells):
    with files("scoreaudio.transcription").joinpath("network.npz").open("rb") as file:
        stored = dict(np.load(file))
    for depth, taps in enumerate(TAPS):
        padded, rows = np.pad(cells, ((8, 8), (40, 40), (0, 0))), PITCHES if depth else filter_bank.ROWS
        inputs = np.concatenate([padded[8 + t :][: len(cells), 40 + r :][:, :rows] for t, r in taps], axis=2)
        out = np.maximum(inputs @ stored[f"weights{depth}"] + stored[f"bias{depth}"], 0)
        cells = out + cells if depth >= 2 else out
    return cells @ stored["head_weights"] + stored["head_bias"]


def test_the_compiled_network_equals_its_plain_definition(truth):
    recording = recording_of(truth)
    heard = hear(recording, 7.0)
    levels = filter_bank.reference_levels(heard.power)
    features = filter_bank.log_magnitudes(
        recording, 7.0, levels, -REACH_FRAMES, heard.frames // filter_bank.STRIDE_FRAMES + 2
    )
    wanted = plain_network(filter_bank.as_cells(features))[REACH_FRAMES:][: heard.frames].clip(
        -127 * LOGIT_STEP, 127 * LOGIT_STEP
    )

    assert np.abs(np.stack([heard.onset, heard.sound], axis=2) * LOGIT_STEP - wanted).max() < LOGIT_STEP


def test_the_recording_level_does_not_matter(truth):
    samples = synthesize(truth)
    loud, quiet = (hear(Recording.from_samples(gain * samples, 22050), 0.0) for gain in (4, 0.001))

    assert np.abs(loud.onset.astype(int) - quiet.onset).max() <= 1


@pytest.mark.parametrize(
    ("weights", "bias", "fault"),
    [
        ([8.0], 0, "a weight"),
        ([-9.0], 0, "a weight"),
        ([np.nan], 0, "a weight"),
        ([-6] * 6 + [6], 0, "a sum"),
        ([1], 1000, "a sum"),
    ],
)
def test_weights_that_would_wrap_around_are_refused(weights, bias, fault):
    check_range(np.array([[7.9], [-7.9], [7.9], [-7.9]]), np.zeros(1), 1)
    with pytest.raises(OverflowError, match=fault):
        check_range(np.array(weights, float)[:, None], np.array([bias]), 1)
