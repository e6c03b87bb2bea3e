import librosa
import mir_eval
import numpy as np
import pytest
from chorded_corpus import RATE_HZ, notes_of, random_chords
from scipy.stats import multivariate_normal

from scoreaudio.annotations.harte import parse_chord
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.errors import TableError
from scoreaudio.harmony import features, hmm
from scoreaudio.harmony.vocabulary import UNSCORED, VOCABULARIES
from scoreaudio.tables import read_table

MAJMIN, TRIADS, SEVENTHS = VOCABULARIES.values()


def simplified(label, vocabulary):
    state = vocabulary.state_of(parse_chord(label))
    return None if state == UNSCORED else vocabulary.labels[state]


def test_the_vocabularies_have_the_papers_sizes_and_no_two_chords_alike():
    assert [len(np.unique(vocabulary.templates, axis=0)) for vocabulary in VOCABULARIES.values()] == [24, 40, 91]
    assert [len(vocabulary.labels) for vocabulary in VOCABULARIES.values()] == [24, 40, 91]


@pytest.mark.parametrize("label", ["D", "Cb:min7/b3", "F##:dim7", "G:(3,5,b7,b9)", "A:min(*b3,9)", "Bb:9/5", "E:maj/2"])
def test_labels_have_the_pitch_classes_that_mir_eval_finds(label):
    root, semitones, _ = mir_eval.chord.encode(label, reduce_extended_chords=True)
    assert parse_chord(label).pitch_classes == np.flatnonzero(np.roll(semitones, root)).tolist()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("C#:7/G#", ["C#:maj", "C#:maj", "C#:7"]),
        ("F/A", ["F:maj"] * 3),
        ("B:(b3, b5, b7)/D", ["B:min", "B:dim", "B:hdim7"]),
        ("A#:dim7", ["Bb:min", "Bb:dim", "C#:dim7"]),
        ("E:aug", ["E:maj", "C:aug", "C:aug"]),
        ("G:(3,5,b7,b9)", ["G:maj", "G:maj", "G:7"]),
        ("D:minmaj7", ["D:min"] * 3),
        ("D:Min7", ["D:min", "D:min", "D:min7"]),
        ("E:(b9)", [None] * 3),
        ("C:sus4", [None] * 3),
        ("E:None", [None] * 3),
        ("N", [None] * 3),
    ],
)
def test_chords_are_simplified(label, expected):
    assert [simplified(label, vocabulary) for vocabulary in VOCABULARIES.values()] == expected


@pytest.mark.parametrize("label", ["H:maj", "C:major", "Am", "C:(14)", "C:maj/"])
def test_other_notations_are_refused(label):
    with pytest.raises(TableError, match="Harte"):
        parse_chord(label)


def test_majmin_agrees_with_the_column_that_swd_publishes(real_data):
    pairs = []
    for path in (real_data / "datasets/swd/02_Annotations/ann_audio_chord").glob("*_HU33.csv"):
        table = read_table(path)
        pairs += zip(table.text("shorthand"), table.text("majmin"), strict=True)
    same = [simplified(full, MAJMIN) == simplified(simple, MAJMIN) for full, simple in pairs]
    assert len(same) > 2000 and np.mean(same) > 0.99


def test_emissions_are_gaussians_averaged_over_all_roots():
    rng = np.random.default_rng(0)
    on_c = rng.normal(rng.random(12), 0.1, (200_000, 12)) @ (np.eye(12) + 0.2 * rng.random((12, 12)))
    roots = rng.choice([2, 9], len(on_c))
    frames = np.where(roots[:, None] == 2, np.roll(on_c, 2, axis=1), np.roll(on_c, 9, axis=1))
    weights = hmm.emission_weights(MAJMIN, hmm.moments(frames, 12 + roots, MAJMIN))
    gaussian = multivariate_normal(on_c.mean(axis=0), np.cov(on_c.T) + 0.3 * on_c.var(axis=0).mean() * np.eye(12))
    f_minor = hmm.log_emissions(np.roll(on_c[:50], 5, axis=1), weights)[:, MAJMIN.labels.index("F:min")]
    assert f_minor - 0.5 * (12 * np.log(2 * np.pi) - 1) == pytest.approx(gaussian.logpdf(on_c[:50]), abs=0.2)


def test_a_symmetric_chord_has_a_symmetric_model():
    frames = np.random.default_rng(0).random((500, 12))
    state = SEVENTHS.labels.index("D:dim7")
    weights = hmm.emission_weights(SEVENTHS, hmm.moments(frames, np.full(500, state), SEVENTHS))
    plain, shifted = (hmm.log_emissions(np.roll(frames, shift, axis=1), weights)[:, state] for shift in (0, 3))
    assert plain == pytest.approx(shifted, abs=0.01)


@pytest.mark.parametrize("change_probability", [0.3, 1e-3])
def test_decoding_finds_the_path_of_a_full_viterbi(change_probability):
    emissions = np.random.default_rng(1).normal(0, 4, (300, 24)).astype(np.float32)
    transitions = np.where(np.eye(24), 1 - change_probability, change_probability / 23)
    totals, sources = emissions[0].astype(float), []
    for frame in emissions[1:]:
        steps = totals[:, None] + np.log(transitions)
        sources.append(steps.argmax(axis=0))
        totals = steps.max(axis=0) + frame
    path = [totals.argmax()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    assert hmm.decode(emissions, change_probability).tolist() == path[::-1]


def test_features_computed_in_blocks_equal_librosas_on_the_whole(monkeypatch):
    monkeypatch.setattr(features, "_BLOCK_FRAMES", 25)
    samples = synthesize(notes_of(random_chords(0, 4)))
    ours = features.signal_features("stft", Recording.from_samples(samples, RATE_HZ), 20)
    theirs = librosa.feature.chroma_stft(y=samples, sr=RATE_HZ, n_fft=4096, hop_length=2205, tuning=0.2, norm=None).T
    assert np.abs(ours / ours.max() - theirs / theirs.max()).max() < 1e-4


@pytest.mark.parametrize("hop_samples", [384, 2176, 4096])
def test_resampling_keeps_times(hop_samples):
    seconds = np.arange(1 + 10 * RATE_HZ // hop_samples) * hop_samples / RATE_HZ
    resampled = features.network_features(np.tile(seconds[:, None], 72), hop_samples, 10 * RATE_HZ)
    assert resampled.shape == (101, 12)
    assert resampled[1:-2, 0] == pytest.approx(np.arange(1, 99) / 10, abs=hop_samples / RATE_HZ / 4)
