import numpy as np
import pytest

from scoreaudio.annotations.note_files import read_notes
from scoreaudio.audio import Recording
from scoreaudio.hcqt import hcqt
from scoreaudio.labels import frame_labels, valid_frames
from scoreaudio.records import SPAN, make_notes
from scoreaudio.tuning import estimate_tuning_cents

FRAME_S = 384 / 22050


@pytest.mark.parametrize("hop", [384, 2176])
@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_the_rule_note_by_note(seed, hop):
    random = np.random.default_rng(seed)
    times = np.arange(100) * hop / 22050
    start = np.r_[random.uniform(0, times[-1], 150), random.choice(times, 50)]
    notes = make_notes(start, start + random.choice([0, 0.004, 0.02, 0.5], 200), random.integers(15, 105, 200))
    expected = np.zeros((100, 128), np.uint8)
    for start_s, end_s, pitch in notes[["start", "end", "pitch"]].tolist():
        inside = (start_s < times) & (times < end_s)
        expected[inside if inside.any() else np.abs(times - (start_s + end_s) / 2).argmin(), pitch] = 1
    pitch, pitch_class = frame_labels(notes, 100, hop)
    np.testing.assert_array_equal(pitch, expected[:, 24:96], strict=True)
    np.testing.assert_array_equal(pitch_class, expected[:, 24:96].reshape(100, 6, 12).max(axis=1), strict=True)


def test_notes_outside_the_recording_leave_no_trace():
    assert not frame_labels(make_notes([-2, 5], [-1, 6], [60, 60]), 10)[0].any()


def test_masked_spans_include_their_ends():
    masked = np.array([(0, 1.5 * FRAME_S, b"applause"), (4.5 * FRAME_S, 99, b"speech")], SPAN)
    assert valid_frames(masked, 7).tolist() == [0, 0, 1, 1, 1, 0, 0]


def test_labels_equal_the_authors(real_data):
    published = np.load(real_data / "paper/labels-D911-02_HU33.npz")
    pitch, pitch_class = frame_labels(make_notes(*published["notes"].T), len(published["pitch"]))
    np.testing.assert_array_equal(pitch, published["pitch"])
    np.testing.assert_array_equal(pitch_class, published["pitch_class"])


def test_label_and_feature_lie_on_one_pitch():
    with Recording.from_samples(np.sin(2 * np.pi * 443 * np.arange(44100) / 22050), 22050) as recording:
        tuning_cents = estimate_tuning_cents(recording)
        features = hcqt(recording, tuning_cents)
    pitch, _ = frame_labels(make_notes([0.0], [2.0], [69]), len(features))
    assert round(tuning_cents) == 12
    assert features.shape == (115, 216, 5)
    assert features[50, :, 0].argmax() == 3 * pitch[50].argmax() + 1


def test_the_authors_labels_lack_only_the_releases_first_note(real_data):
    """Their own copy of the note table has no header, and their notebook takes its first row for one."""
    published = np.load(real_data / "paper/labels-D911-02_HU33.npz")
    notes = read_notes(real_data / "datasets/swd/02_Annotations/ann_audio_note/Schubert_D911-02_HU33.csv")
    np.testing.assert_array_equal(frame_labels(notes[1:], len(published["pitch"]))[0], published["pitch"])
