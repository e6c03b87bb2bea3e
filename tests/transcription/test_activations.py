"""The shipped model, as a function and in the commands that take a run."""

import subprocess
import sys

import librosa
import numpy as np
import pytest
import soundfile
import soxr
from doc_examples import python_blocks
from made_up import recording_of
from PIL import Image
from small_corpus import make_corpus, run

import scoreaudio
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import ScoreAudioError
from scoreaudio.labels import frame_labels
from scoreaudio.transcription import context
from scoreaudio.transcription.network import hear


def f_measure(chances, labels):
    return 2 * ((chances > 0.5) & (labels > 0)).sum() / ((chances > 0.5).sum() + labels.sum())


@pytest.fixture(scope="module")
def take(tmp_path_factory, truth):
    path = tmp_path_factory.mktemp("take") / "take.flac"
    soundfile.write(path, synthesize(truth, tuning_cents=30), 22050)
    return path


def test_it_finds_the_notes_of_a_recording_that_is_out_of_tune(take, truth):
    frames = 1 + soundfile.info(take).frames // 384
    for target, labels in zip(("pitch", "pitch_class"), frame_labels(truth, frames), strict=True):
        chances = scoreaudio.predict("builtin", take, target=target)
        assert (chances.shape, chances.dtype) == (labels.shape, np.float32)
        assert 0 <= chances.min() < chances.max() <= 1 and f_measure(chances, labels) > 0.9


def test_the_command_draws_a_picture_without_torch(take, tmp_path):
    code = (
        "import sys; sys.modules['torch'] = sys.modules['safetensors'] = None; from scoreaudio.cli import main; main()"
    )
    arguments = ["predict", "builtin", take, "-o", tmp_path / "a.npy", "--picture", tmp_path / "a.png"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert np.load(tmp_path / "a.npy").shape[1] == 12
    assert Image.open(tmp_path / "a.png").width > 1000


@pytest.mark.parametrize("frames", [1, 5, 1023, 1300])
def test_blocks_leave_no_seams(truth, frames, monkeypatch):
    whole = hear(recording_of(truth), 0.0)
    heard = type(whole)(whole.onset[:frames], whole.sound[:frames], whole.power[:frames])
    monkeypatch.setattr(context, "_BLOCK_STEPS", 10**6)
    at_once = context.sounding(heard)
    monkeypatch.setattr(context, "_BLOCK_STEPS", 50)
    for chances, wanted in zip(context.sounding(heard), at_once, strict=True):
        assert len(chances) == frames and np.abs(chances - wanted).max() < 1e-4


@pytest.mark.filterwarnings("ignore:n_fft")
@pytest.mark.parametrize(("rate_hz", "hop"), [(22050, 512), (44100, 2048), (16000, 160)])
def test_chroma_has_librosas_frames(truth, rate_hz, hop):
    samples = soxr.resample(synthesize(truth, 5), 22050, rate_hz)
    chroma = scoreaudio.chroma(y=samples, sr=rate_hz, hop_length=hop)
    assert chroma.shape == librosa.feature.chroma_cqt(y=samples, sr=rate_hz, hop_length=hop, tuning=0).shape
    assert f_measure(chroma.T, frame_labels(truth, chroma.shape[1], hop * 22050 / rate_hz)[1]) > 0.9


def test_chroma_of_channels_silence_and_bad_shapes(truth):
    stereo = np.array([samples := synthesize(truth, 3), 0 * samples])
    chroma = scoreaudio.chroma(stereo)
    assert np.array_equal(chroma[0], scoreaudio.chroma(samples)) and chroma[1].max() < 0.5
    assert scoreaudio.chroma(samples, norm=np.inf).max(axis=0) == pytest.approx(1)
    assert scoreaudio.chroma(samples[:10]).shape == (12, 1)
    for wrong in stereo.T, samples[:0]:
        with pytest.raises(ScoreAudioError, match="samples along the last axis"):
            scoreaudio.chroma(wrong)


@pytest.mark.parametrize("options", [{}, {"hop_samples": 1024}, {"features": False}])
def test_evaluate_hears_a_datasets_audio(tmp_path, options):
    scoreaudio.build(make_corpus(tmp_path / "in"), out=tmp_path / "out", jobs=1, **options)
    evaluation = scoreaudio.evaluate("builtin", tmp_path / "out", split="all", target="pitch")
    assert evaluation.target == "pitch" and len(evaluation.tracks) == 3 and evaluation.overall.f_measure > 0.85
    (tmp_path / "in").rename(tmp_path / "moved")
    assert "no longer there" in run("evaluate", "builtin", tmp_path / "out").output
    assert run("evaluate", "builtin", tmp_path / "out", "--audio", tmp_path / "moved").exit_code == 0


def test_the_manuals_example(take, monkeypatch):
    monkeypatch.chdir(take.parent)
    for block in python_blocks("builtin"):
        exec(block, names := {})
    assert names["chroma"].shape[0] == 12 and names["pitches"].shape[1] == 72
