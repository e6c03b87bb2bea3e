import numpy as np
import pytest

from scoreaudio.alignment import synctoolbox
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import ScoreAudioError
from scoreaudio.records import make_notes

WRITTEN_S = np.arange(25) * 0.5
PLAYED_S = 0.5 + 1.2 * WRITTEN_S + 0.5 * np.sin(WRITTEN_S / 2)
PITCH = 55 + np.arange(24) * 7 % 17
NOTES = make_notes(WRITTEN_S[:-1], WRITTEN_S[1:], PITCH)


@pytest.mark.parametrize("anchors_s", [None, np.c_[WRITTEN_S, PLAYED_S][[0, 4, 8, 8, 12, 20, 24]]])
def test_follows_a_transposed_performance(anchors_s):
    pytest.importorskip("synctoolbox")
    recording = Recording.from_samples(synthesize(make_notes(PLAYED_S[:-1], PLAYED_S[1:], PITCH - 2)), 22050)
    warp = synctoolbox.align_with_synctoolbox(NOTES, recording, anchors_s, -2, 0.0)
    assert np.abs(warp(WRITTEN_S) - PLAYED_S)[1:-1].max() < 0.1
    assert (np.diff(warp(np.linspace(-1, 14, 500))) >= 0).all()


def test_names_the_missing_extra(monkeypatch):
    monkeypatch.setattr(synctoolbox, "find_spec", lambda name: None)
    with pytest.raises(ScoreAudioError, match=r"scoreaudio\[synctoolbox\]"):
        synctoolbox.align_with_synctoolbox(NOTES, Recording.from_samples([0.0], 22050), None, 0, 0.0)
