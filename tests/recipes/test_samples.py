"""The recipes on real files of the releases."""

import csv
from collections import Counter, defaultdict

import numpy as np
import pytest
from stand_ins import arrays

import scoreaudio
from scoreaudio.annotations.note_files import read_notes
from scoreaudio.catalog.release_tracks import RecipeOptions, dataset_tracks
from scoreaudio.catalog.releases import read_release
from scoreaudio.errors import DatasetError
from scoreaudio.labels import frame_labels
from scoreaudio.manifest import read_manifest
from scoreaudio.recipes.smd import read_performance
from scoreaudio.recipes.war import read_fitted_notes
from scoreaudio.shard import read_shard
from scoreaudio.tables.measures import read_measures


def shards_of(name, folder, out, **options):
    summary = scoreaudio.build(name, folder, out=out, features=False, jobs=1, **options)
    assert not summary.failed
    return {row.id: read_shard(out / f"{row.id}.h5") for row in read_manifest(out) if row.status == "ok"}


@pytest.fixture(scope="module")
def swd_out(tmp_path_factory):
    return tmp_path_factory.mktemp("swd")


@pytest.fixture(scope="module")
def swd(real_data, swd_out):
    return shards_of("swd", real_data / "datasets/swd", swd_out)


def test_swd_gives_all_tracks_with_chords_and_keys(swd):
    assert Counter(shard.label_source for shard in swd.values()) == {"published": 204, "measures": 9, "aligned": 3}
    assert all(len(shard.chords) and len(shard.keys) for shard in swd.values())
    assert all((shard.alignment.notes["end"] > shard.alignment.notes["start"]).all() for shard in swd.values())
    instruments = {name for shard in swd.values() for name in shard.alignment.notes["instrument"].tolist()}
    assert instruments == {b"voice", b"piano"}
    sung = [-2, -2, -3, -3, 0, -2, -2, -2, -2, -1, -2, 0, -3, -1, -1, -1, 0, 0, 0, -2, 0, -1, -2, -2]
    assert [shard.alignment.transposition for shard in swd.values() if shard.version == "HU33"] == sung
    assert swd["Schubert_D911-06_HU33"].keys["label"][0] == b"D:min"


def test_swd_published_frames_equal_the_authors(swd, swd_out, real_data):
    theirs = np.load(real_data / "paper/labels-D911-02_HU33.npz")
    ours = arrays(swd_out, "Schubert_D911-02_HU33")
    frames = len(ours["pitch"])
    assert np.array_equal(ours["pitch_class"], theirs["pitch_class"][:frames])
    assert not theirs["pitch"][frames:].any()
    # The authors' copy of the notes lacks the file's first row, a D4 from 0.28 s to 0.4325 s.
    differing = np.argwhere(ours["pitch"] != theirs["pitch"][:frames])
    assert differing.tolist() == [[frame, 62 - 24] for frame in range(17, 25)]


@pytest.mark.parametrize("version", read_release("swd").versions)
def test_swd_song_8_has_each_downbeat_on_its_bar_line(swd, real_data, version):
    import mido

    shard, folder = swd[f"Schubert_D911-08_{version}"], real_data / "datasets/swd"
    measures = read_measures(folder / f"02_Annotations/ann_audio_measure/{shard.id}.csv")
    struck = defaultdict(set)
    for track in mido.MidiFile(folder / "01_RawData/score_midi/Schubert_D911-08.mid").tracks:
        for tick, message in zip(np.cumsum([message.time for message in track]), track, strict=True):
            if message.type == "note_on" and message.velocity:
                struck[tick / 960].add(message.note + shard.alignment.transposition)
    notes = shard.alignment.notes
    for bar, time_s in enumerate(measures.time_s[:-1], 1):
        assert set(notes["pitch"][abs(notes["start"] - time_s) < 0.02]) == struck[3 * (bar - 1) + (bar >= 28)], bar


def test_bsd_unfolds_the_printed_score_to_the_annotated_bars(real_data, tmp_path):
    (shard,) = shards_of("bsd", real_data / "datasets/bpsd", tmp_path).values()
    assert (shard.id, shard.split) == ("Beethoven_Op002No1-01_FG58", "test")
    assert shard.chords[1].tolist() == (4.81, 6.811, b"C:7/E")
    assert shard.keys["label"][:2].tolist() == [b"F:min", b"Ab:maj"]
    notes = shard.alignment.notes
    # The theme opens with a C before bar 1, and again before bar 49 of the unfolded score.
    bar_49_s = read_measures(real_data / f"datasets/bpsd/2_Annotations/ann_audio_measure/{shard.id}.csv").time_s[49]
    assert notes[0][["start", "pitch"]].tolist() == pytest.approx((2.496, 60), abs=0.02)
    assert notes["pitch"][abs(notes["start"] - bar_49_s) < 0.02].tolist() == [65]


def test_war_moves_the_notes_onto_the_bars_and_skips_the_misfiled_ones(real_data):
    folder = real_data / "datasets/wrd"
    tracks = {t.id: t for t in dataset_tracks("war", folder, RecipeOptions(features=False)) if not t.skip_reason}
    assert [id for id in tracks if "086B" in id] == ["Wagner_WWV086B-3_KeilberthFurtw1952"]
    assert len(tracks) == 9

    path, measures = tracks["Wagner_WWV086B-3_KeilberthFurtw1952"].notes.files
    notes = read_fitted_notes(path, measures).value
    assert np.mean([abs(notes["start"] - s).min() < 0.051 for s in read_measures(measures).time_s]) > 0.9
    assert (notes["end"] > notes["start"]).all()
    with pytest.raises(DatasetError, match="another performance"):
        read_fitted_notes(path, measures.with_stem("Wagner_WWV086B-3_Furtwangler1953"))


def test_mun_reads_the_test_labels(real_data, tmp_path):
    shards = shards_of("mun", real_data / "datasets/musicnet", tmp_path)
    assert Counter(shard.split for shard in shards.values()) == {"test": 10}
    first = shards["2303"].alignment.notes[["start", "end", "pitch", "instrument"]][0]
    assert first.tolist() == (1502 / 44100, 54238 / 44100, 50, b"piano")
    assert set(shards["1819"].alignment.notes["instrument"].tolist()) == {b"horn", b"bassoon", b"clarinet"}


def test_mun_work_ids_tell_apart_what_the_metadata_does(real_data):
    works = {id: work for id, (work, _) in read_release("mun").entries().items()}
    with (real_data / "datasets/musicnet/musicnet_metadata.csv").open(encoding="utf-8") as file:
        pieces = {row["id"]: (row["composer"], row["catalog_name"], row["movement"][0]) for row in csv.DictReader(file)}
    assert works.keys() == pieces.keys()
    assert len(set(works.values())) == len(set(pieces.values())) == len({(works[id], pieces[id]) for id in works})


def test_smd_notes_equal_the_releases_own_tables(real_data):
    folder = real_data / "datasets/smd"
    tracks = dataset_tracks("smd", folder, RecipeOptions(features=False, pedal=False))
    assert sorted(track.id for track in tracks) == sorted(path.stem for path in folder.glob("midi/*.mid"))
    for track in tracks:
        if any(name in track.id for name in ("BWV849-01", "WoO080", "Leggierezza")):
            notes = track.notes.function(*track.notes.files, **track.notes.options).value
            rows = np.unique(
                np.loadtxt(folder / f"csv/{track.id}.csv", delimiter=";", skiprows=1, usecols=(2, 0, 1)), axis=0
            )
            ours = np.sort(notes, order=["pitch", "start"])
            assert ours["pitch"].tolist() == rows[:, 0].tolist()
            assert ours["start"] == pytest.approx(rows[:, 1], abs=0.002)
            assert ours["end"] == pytest.approx(rows[:, 1] + rows[:, 2], abs=0.002)


@pytest.mark.parametrize("work", ["Chopin_Op028-04", "Chopin_Op028-11"])
def test_smd_pedalled_labels_have_the_higher_f_measure_against_written_lengths(real_data, work):
    written = read_notes(real_data / "bench/cases/disklavier" / work / "truth.csv")
    (midi,) = (real_data / "datasets/smd/midi").glob(f"{work}_*.mid")
    frames = round(written["end"].max() * 57)
    truth = frame_labels(written, frames)[0]
    rolls = (frame_labels(read_performance(midi, pedal).value, frames)[0] for pedal in (False, True))
    released_f, held_f = (2 * (roll & truth).sum() / (roll.sum() + truth.sum()) for roll in rolls)
    assert held_f > released_f
