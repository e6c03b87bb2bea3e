"""The paper's procedure, run through synctoolbox: chroma and onset features, multiscale DTW, bars as hard anchors."""

import contextlib
import io
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from scoreaudio.audio import Recording
from scoreaudio.errors import AlignmentError, ScoreAudioError
from scoreaudio.timebase import RATE_HZ

_FEATURE_RATE_HZ = 50
_STEP_WEIGHTS = (1.5, 1.5, 2.0)
_MAX_MATRIX_CELLS = 10**6
_ANCHOR_GAP_S = 0.2  # synctoolbox needs some frames between two anchors, and between an anchor and either end
_SHORTEST_S = 1.0
_PIANO_RANGE = (21, 108)  # that of its filter bank


def align_with_synctoolbox(
    notes: np.ndarray, recording: Recording, anchors_s: np.ndarray | None, transposition: int, tuning_cents: float
) -> Callable[[np.ndarray], np.ndarray]:
    """The map from score seconds to seconds of the recording, which never decreases.

    `notes` are `NOTE` rows in score seconds, untransposed. `anchors_s` has a row (score seconds, audio seconds) for
    each annotated bar. The whole recording is held in memory, and all of it is taken to be this score.
    """
    if find_spec("synctoolbox") is None:
        raise ScoreAudioError('the synctoolbox method needs its extra: pip install "scoreaudio[synctoolbox]"')
    from synctoolbox.dtw.mrmsdtw import sync_via_mrmsdtw_with_anchors
    from synctoolbox.dtw.utils import make_path_strictly_monotonic

    pitch = notes["pitch"] + transposition
    heard = (pitch >= _PIANO_RANGE[0]) & (pitch <= _PIANO_RANGE[1])
    anchors_s = _rising(np.zeros((0, 2)) if anchors_s is None else np.asarray(anchors_s, np.float64))
    stretch = _stretch(anchors_s, recording.duration_s / notes["end"].max())
    start_s, end_s = stretch(notes["start"][heard]), stretch(notes["end"][heard])
    common_s = min(recording.duration_s, end_s.max(initial=0))
    if common_s < _SHORTEST_S:
        raise AlignmentError(f"{recording.name}: synctoolbox needs at least {_SHORTEST_S:g} s of audio and of notes")

    with contextlib.redirect_stdout(io.StringIO()):
        audio_chroma, audio_onsets = _audio_features(recording, tuning_cents)
        score_chroma, score_onsets = _score_features(start_s, end_s, pitch[heard])
        path = sync_via_mrmsdtw_with_anchors(
            f_chroma1=audio_chroma,
            f_onset1=audio_onsets,
            f_chroma2=score_chroma,
            f_onset2=score_onsets,
            input_feature_rate=_FEATURE_RATE_HZ,
            step_weights=np.array(_STEP_WEIGHTS),
            threshold_rec=_MAX_MATRIX_CELLS,
            anchor_pairs=_anchor_pairs(anchors_s[:, 1], common_s),
        )
    audio_s, stretched_s = make_path_strictly_monotonic(path) / _FEATURE_RATE_HZ
    return lambda score_s: np.interp(stretch(score_s), stretched_s, audio_s)


def _rising(anchors_s: np.ndarray) -> np.ndarray:
    """The anchors that lie after all earlier ones, in the score and in the recording."""
    latest = np.maximum.accumulate(np.vstack([[-np.inf, -np.inf], anchors_s]))[:-1]
    return anchors_s[(anchors_s > latest).all(axis=1)]


def _stretch(anchors_s: np.ndarray, overall: float) -> Callable[[np.ndarray], np.ndarray]:
    """Lays the score over the recording: bar by bar, and at the mean tempo beyond the anchors."""
    if len(anchors_s) < 2:
        return lambda score_s: np.asarray(score_s) * overall
    written_s, played_s = anchors_s.T
    slope = np.ptp(played_s) / np.ptp(written_s)

    def stretch(score_s: np.ndarray) -> np.ndarray:
        beyond_s = score_s - np.clip(score_s, written_s[0], written_s[-1])
        return np.maximum(np.interp(score_s, written_s, played_s) + slope * beyond_s, 0)

    return stretch


def _anchor_pairs(played_s: np.ndarray, common_s: float) -> list[tuple[float, float]] | None:
    """After `_stretch`, an anchor has the same time on both sides."""
    usable = (np.diff(played_s, prepend=0) > _ANCHOR_GAP_S) & (played_s < common_s - _ANCHOR_GAP_S)
    times_s = played_s[usable & (played_s > _ANCHOR_GAP_S)].tolist()
    return [(time_s, time_s) for time_s in times_s] if len(played_s) > 1 and times_s else None


def _audio_features(recording: Recording, tuning_cents: float) -> tuple[np.ndarray, np.ndarray]:
    from synctoolbox.feature.pitch import audio_to_pitch_features
    from synctoolbox.feature.pitch_onset import audio_to_pitch_onset_features

    samples, cents = recording.read(0, recording.sample_count), round(tuning_cents)
    return _chroma_and_onsets(
        audio_to_pitch_features(samples, RATE_HZ, feature_rate=_FEATURE_RATE_HZ, tuning_offset=cents),
        audio_to_pitch_onset_features(samples, RATE_HZ, tuning_offset=cents),
    )


def _score_features(start_s: np.ndarray, end_s: np.ndarray, pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import pandas
    from synctoolbox.feature.csv_tools import df_to_pitch_features, df_to_pitch_onset_features

    columns = {"start": start_s, "duration": end_s - start_s, "pitch": pitch.astype(int)}
    table = pandas.DataFrame({**columns, "velocity": 72, "instrument": "piano"})
    return _chroma_and_onsets(
        df_to_pitch_features(table, feature_rate=_FEATURE_RATE_HZ), df_to_pitch_onset_features(table)
    )


def _chroma_and_onsets(pitch_energy: np.ndarray, pitch_onsets: dict) -> tuple[np.ndarray, np.ndarray]:
    from synctoolbox.feature.chroma import pitch_to_chroma, quantize_chroma
    from synctoolbox.feature.dlnco import pitch_onset_features_to_DLNCO

    chroma = quantize_chroma(pitch_to_chroma(pitch_energy))
    onsets = pitch_onset_features_to_DLNCO(
        pitch_onsets, feature_rate=_FEATURE_RATE_HZ, feature_sequence_length=chroma.shape[1]
    )
    return chroma, onsets
