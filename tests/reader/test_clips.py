"""The labels, order and options of `Clips`. test_samples_of_clips.py has its audio."""

import pickle

import h5py
import numpy as np
import pytest
import soundfile
from doc_examples import python_blocks
from sounding_datasets import sounding
from tiny_datasets import track, write_dataset

from scoreaudio.alignment.result import Alignment
from scoreaudio.errors import DatasetError
from scoreaudio.reader import Clips
from scoreaudio.records import make_notes


def played(name, *notes, seconds=3.0, **fields):
    start_s, end_s, pitch, *parts = zip(*notes, strict=True)
    notes = make_notes(start_s, end_s, pitch, instrument=parts[0] if parts else "")
    return track(name, seconds=seconds, alignment=Alignment(notes), **fields)


def joined(clips, field):
    return np.concatenate([row for batch in clips for row in getattr(batch, field)])


def marks(clips, field):
    return [(frame, clips.pitches[column]) for frame, column in np.argwhere(joined(clips, field)).tolist()]


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """Notes in no order, of all lengths from none to the whole track, many of them exactly on or between frames."""
    rng = np.random.default_rng(0)
    start_s = np.r_[0.01, rng.uniform(0, 9, 200), rng.integers(0, 1800, 200) / 200]
    end_s = start_s + np.r_[9.5, rng.choice([0, 0.004, 0.015, 0.2, 0.7], 400)]
    notes = make_notes(start_s, end_s, rng.integers(15, 115, 401))
    masked = track("a", masked=[(2.5, 3.004)]).alignment.masked
    shard = track("a", seconds=9.87, alignment=Alignment(notes, masked=masked))
    return sounding(tmp_path_factory.mktemp("busy"), [shard]), notes


def test_the_fields_have_their_shapes(busy):
    batch = Clips(busy[0], seconds=4, rate_hz=16000, frame_rate_hz=100, pitches=range(21, 109), batch_size=2)[0]
    assert (batch.audio.shape, batch.audio.dtype) == ((2, 64000), np.float32)
    assert batch.pitch.shape == batch.onset.shape == batch.offset.shape == (2, 400, 88)
    assert (batch.valid.shape, batch.track.shape, batch.start_s.shape) == ((2, 400), (2,), (2,))


def test_on_the_shards_grid_the_labels_are_the_shards(busy):
    clips = Clips(busy[0], split="all", seconds=0.7, rate_hz=22050, frame_rate_hz=22050 / 384, pitches=range(24, 96))
    with h5py.File(busy[0] / "a.h5") as file:
        for name in "pitch", "valid":
            assert np.array_equal(joined(clips, name)[: len(file[name])], file[name])
            assert not joined(clips, name)[len(file[name]) :].any()


@pytest.mark.parametrize(("rate_hz", "frame_rate_hz"), [(16000, 100), (22050, 100), (44100, 31.25), (8000, 3)])
def test_moved_clips_follow_the_rule_at_any_rate(busy, rate_hz, frame_rate_hz):
    out, notes = busy
    notes = notes[(notes["pitch"] >= 21) & (notes["pitch"] <= 108)]
    batch = Clips(out, seconds=2, rate_hz=rate_hz, frame_rate_hz=frame_rate_hz, seed=3)[0]
    assert np.allclose(batch.start_s * rate_hz, np.round(batch.start_s * rate_hz), rtol=0, atol=1e-6)
    for clip, start_s in enumerate(batch.start_s):
        times_s = start_s + np.arange(batch.valid.shape[1])[:, None] / frame_rate_hz
        keys, half_s = notes["pitch"][:, None] == np.arange(21, 109), 0.5 / frame_rate_hz
        for roll, when_s in (batch.onset, notes["start"]), (batch.offset, notes["end"]):
            surely, perhaps = (np.abs(times_s - when_s) < half_s + slack for slack in (-1e-9, 1e-9))
            assert (surely @ keys <= roll[clip]).all() and (roll[clip] <= perhaps @ keys).all()
        surely = (notes["start"] + 1e-9 < times_s) & (times_s < notes["end"] - 1e-9)
        perhaps = (notes["start"] - 1e-9 < times_s) & (times_s < notes["end"] + 1e-9)
        perhaps |= np.abs(times_s - (notes["start"] + notes["end"]) / 2) < half_s + 1e-9
        assert (surely @ keys <= batch.pitch[clip]).all() and (batch.pitch[clip] <= perhaps @ keys).all()


@pytest.mark.parametrize("field", ["pitch", "onset", "offset"])
def test_where_clips_are_cut_changes_no_label(busy, field):
    whole, short = (Clips(busy[0], split="all", seconds=seconds) for seconds in (10, 0.6))
    assert marks(short, field) == marks(whole, field)


def test_notes_over_an_edge_have_no_onset_or_offset_there(tmp_path):
    notes = (0, 0.5, 40), (0.803, 2.196, 21), (2.5, 3, 108)
    out = sounding(tmp_path, [played("whole", *notes), played("excerpt", *notes, audio_start_s=2, split="unused")])
    whole, excerpt = (Clips(out, split="all", seconds=1, where={"id": name}) for name in ("whole", "excerpt"))
    assert marks(whole, "onset") == [(0, 40), (80, 21), (250, 108)]
    assert marks(excerpt, "onset") == [(80, 21), (250, 108)]
    assert marks(Clips(out, seconds=4), "offset") == marks(whole, "offset") == [(50, 40), (220, 21)]
    assert whole[0].pitch[1, :, 0].all()


def test_masks_and_padding_are_not_valid_and_masked_clips_are_not_given(tmp_path):
    clips = Clips(sounding(tmp_path, [track("a", seconds=3.5, masked=[(0.9, 2.1)])]), seconds=1, shuffle=False)
    assert clips[0].start_s.tolist() == [0, 2, 3]
    assert np.flatnonzero(joined(clips, "valid")).tolist() == [*range(90), *range(111, 250)]
    assert not clips[0].audio[2, 8001:].any() and not clips[0].pitch[2, 50:].any()


def test_tracks_without_sure_octaves_give_pitch_classes_only(tmp_path):
    out = sounding(tmp_path, [track("full"), played("reduced", (1, 2, 62), (1, 2, 98), targets=("pitch_class",))])
    assert [one.id for one in Clips(out).tracks] == ["full"]
    batch = Clips(out, target="pitch_class", where={"id": "reduced"})[0]
    assert batch.pitch[0, 150].tolist() == [0, 0, 1, *[0] * 9]


def test_instrument_rolls_and_note_lists(tmp_path, caplog):
    duo = played("duo", (0.5, 1.5, 76, "Vl. I"), (1.2, 1.4, 48, "Violoncello"), (1.2, 2.5, 30, "Tuba"))
    out = sounding(tmp_path, [duo, played("unnamed", (0.5, 1, 60, "Staff 1"))])
    batch = Clips(out, seconds=1, shuffle=False, instruments=["cello", "violin"], notes=True)[0]
    assert "names no instrument: unnamed" in caplog.text
    assert np.argwhere(batch.instrument[1, 30]).tolist() == [[0, 48 - 21], [1, 76 - 21]]
    assert np.allclose(batch.notes[1], [[-0.5, 0.5, 76, 40], [0.2, 1.5, 30, 58], [0.2, 0.4, 48, 42]])


def test_parts_say_what_plays_where_the_score_does_not(tmp_path):
    out = sounding(tmp_path, [played("a", (0.5, 1, 60, "Great"), (0.5, 1, 72, "Piano"), (0.6, 1, 40, ""))])
    with pytest.raises(DatasetError, match=r"parts=, say what plays '',? (and )?'Great'"):
        Clips(out, instruments=["organ"])
    parts = {"Great": "organ", "": "organ", "Piano": "flute"}
    batch = Clips(out, instruments=["organ", "flute", "piano"], parts=parts, notes=True)[0]
    assert np.argwhere(batch.instrument[0, 70]).tolist() == [[0, 40 - 21], [0, 60 - 21], [1, 72 - 21]]
    assert batch.notes[0][:, 3].tolist() == [19, 73, 19]


def test_log_mel_is_that_of_the_whole_track_by_librosa(busy):
    import librosa

    samples, _ = soundfile.read(busy[0].parent / "audio" / "a.wav", dtype="float32")
    options = {"n_mels": 40, "n_fft": 1024, "fmin": 30}
    power = librosa.feature.melspectrogram(y=samples, sr=22050, hop_length=441, **options)
    clips = Clips(busy[0], split="all", seconds=2, rate_hz=22050, frame_rate_hz=50, mel=options)
    assert np.allclose(joined(clips, "mel")[: power.shape[1]], librosa.power_to_db(power, top_db=None).T, atol=0.01)


def test_ranks_epochs_and_held_out_recordings_are_as_for_any_reader(tmp_path):
    out = sounding(tmp_path, [track("a", seconds=6), played("copy", (1, 2, 60)), played("t", (1, 2, 60), split="test")])
    shares = [Clips(out, seconds=1, shuffle=False, rank=rank, world_size=2) for rank in (0, 1)]
    assert [one.id for one in shares[0].tracks] == ["a"]
    assert [share[0].start_s.tolist() for share in shares] == [[0, 1, 2], [3, 4, 5]]
    clips = Clips(out, seconds=1)
    first = clips[0].start_s.tolist()
    assert pickle.loads(pickle.dumps(clips))[0].start_s.tolist() == first
    clips.set_epoch(1)
    assert clips[0].start_s.tolist() != first


@pytest.mark.parametrize(
    "options",
    [
        *({name: value} for name in ("seconds", "rate_hz", "frame_rate_hz") for value in (0, -1, np.nan, 1e9)),
        *({"pitches": pitches} for pitches in ([], [60, 60], [128], [60.5])),
        *({"instruments": names} for names in ("piano", ["kazoophone"], ["Violin", "Violino"])),
        {"seconds": 0.001},
        {"rate_hz": 16000.5},
        {"mel": {"hop_length": 512}},
        {"mel": {"bands": 80}},
        {"mel": True},
        {"parts": {"Great": "kazoophone"}},
    ],
    ids=str,
)
def test_bad_options_are_refused(busy, options):
    with pytest.raises(DatasetError):
        Clips(busy[0], **options)


def test_labels_alone_cannot_give_clips(tmp_path):
    with pytest.raises(DatasetError, match="built without audio: a"):
        Clips(write_dataset(tmp_path, [track("a")], features=False))


def test_the_manuals_example_learns_onsets_of_unheard_music(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("lightning")
    monkeypatch.chdir(tmp_path)
    sounding(tmp_path, [track("a", seconds=120), track("t", "test", seconds=16)])
    torch.manual_seed(0)
    exec(next(block for block in python_blocks("reader") if "Clips" in block), names := {})
    batch = Clips("out", split="test", seconds=16, frame_rate_hz=50, mel={"n_mels": 229})[0]
    found = names["model"].cpu().eval()(torch.from_numpy(batch.mel)).detach().numpy()
    surest = np.argsort(found, axis=None)[-int(batch.onset.sum()) :]
    assert batch.onset.flat[surest].mean() > 0.5  # one in 900 by chance
