from dataclasses import replace

import numpy as np
import pytest
import soundfile
from PIL import Image
from reviewed_corpus import RATE_HZ, arpeggios

from scoreaudio.alignment.result import Alignment
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import ScoreAudioError
from scoreaudio.records import BAR, SPAN, make_notes
from scoreaudio.review import panels, write_picture, write_sonification
from scoreaudio.review.canvas import BitmapCanvas
from scoreaudio.review.passages import tempo_curve, worst_passages


def recording_of(alignment):
    return Recording.from_samples(synthesize(alignment.notes), RATE_HZ)


def test_the_picture_draws_a_label_around_its_sound(tmp_path):
    alignment = Alignment(make_notes([1.0], [2.0], [69]))
    write_picture(alignment, Recording.from_samples(synthesize(alignment.notes, 4.0), RATE_HZ), tmp_path / "a.PNG")
    pixels = np.asarray(Image.open(tmp_path / "a.PNG")).astype(int)[40:]  # below the legend
    rows, columns = np.nonzero((pixels[..., 0] - pixels[..., 2] > 100) & (pixels[..., 1] > 150))
    seconds = (np.array([columns.min(), columns.max()]) - panels.AXIS_PX) / (1400 - panels.AXIS_PX) * 4
    assert seconds == pytest.approx([1, 2], abs=0.01)
    brightest = 20 + pixels[20:420, int(columns.mean()), 2].argmax()
    assert rows.min() < brightest < rows.max() <= rows.min() + 8


def test_the_picture_of_a_long_recording_is_no_taller_and_shows_the_worst_bar(tmp_path):
    alignment = arpeggios(300, worst_bar=280)
    write_picture(alignment, recording_of(alignment), tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    assert len(pixels) < 9 * panels.ROLL_PX
    assert (pixels[40:-300] == (0xFF, 0x4F, 0x8B)).all(axis=2).sum() > 100


def test_a_sonification_has_no_seams_and_does_not_clip(tmp_path):
    alignment = Alignment(make_notes([0.5, 9.0, 19.0], [25.0, 9.99, 21.0], [48, 60, 64]))
    samples = 30 * synthesize(alignment.notes)
    write_sonification(alignment, Recording.from_samples(samples, RATE_HZ), tmp_path / "a.wav")
    left, right = soundfile.read(tmp_path / "a.wav")[0].T
    assert np.abs(right - samples / 30).max() < 0.02
    assert np.corrcoef(left, samples)[0, 1] > 0.9999 and 0.1 < np.abs(left).max() < 1


@pytest.mark.parametrize("suffix", [".flac", ".OGG", ".mp3"])
def test_the_suffix_chooses_the_format_of_a_sonification(tmp_path, suffix):
    write_sonification(arpeggios(1), recording_of(arpeggios(1)), tmp_path / f"a{suffix}")
    info = soundfile.info(tmp_path / f"a{suffix}")
    assert (info.format, info.channels, info.samplerate) == (suffix[1:].upper(), 2, RATE_HZ)


@pytest.mark.parametrize("write", [write_picture, write_sonification])
def test_an_unknown_suffix_is_refused(tmp_path, write):
    with pytest.raises(ScoreAudioError, match=r"a\.txt: .* must end in"):
        write(arpeggios(1), recording_of(arpeggios(1)), tmp_path / "a.txt")
    assert not any(tmp_path.iterdir())


def test_a_pickup_and_a_bar_split_by_a_repeat_sign_make_no_peak_in_the_tempo():
    edges_s, numbers = [0, 0.5, 2.5, 4, 4.5, 8.5, 20], [0, 1, 2, 2, 3, 4]
    bars = np.array([(*edges_s[i : i + 2], number, 1, 1) for i, number in enumerate(numbers)], BAR)
    time_s, bars_per_minute = tempo_curve(Alignment(arpeggios(1).notes, bars))
    assert (time_s.tolist(), bars_per_minute.tolist()) == ([1.5, 3.5, 6.5], [30, 30, 15])


def test_the_worst_passages_are_of_different_places_with_or_without_bars():
    alignment = arpeggios(30, worst_bar=0)
    alignment.bars["confidence"][[10, 11, 29]] = 0.1, 0.2, 0.3
    alignment.notes["confidence"] = alignment.bars["confidence"].repeat(4)
    for labels, title in ((alignment, "Bar 11"), (replace(alignment, bars=alignment.bars[:0]), "Notes")):
        first, second = worst_passages(labels, 60, 2, 8)
        assert (first.title, first.start_s, second.start_s, second.end_s) == (title, 18, 52, 60)


def test_the_longest_mask_within_the_piece_is_heard_first():
    masked = np.array([(-1, 15, b"applause"), (30, 31, b"a cut"), (40, 50, b"a cadenza")], SPAN)
    passages = worst_passages(arpeggios(30, worst_bar=11, masked=masked), 60, 3, 8)
    assert [(passage.title, passage.focus_s) for passage in passages[:2]] == [("Masked", 40), ("Bar 11", 20)]


def test_one_weak_bar_among_thousands_shows_in_the_chart():
    alignment = arpeggios(5000, worst_bar=0)
    alignment.bars["confidence"][2500] = 0.6
    chart = panels.confidence_chart(lambda height: BitmapCanvas(1044, height), alignment, 10_000)
    at_three_quarters = np.asarray(chart.image())[46, panels.AXIS_PX :, 0]
    assert np.flatnonzero(at_three_quarters > 240).tolist() == [500, 501]
