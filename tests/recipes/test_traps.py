"""The faults and quirks of single releases, on stand-ins."""

import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import stand_ins
from doc_examples import DOCS, python_blocks
from stand_ins import onset_errors_s, write, write_audio, write_rows

import scoreaudio
from scoreaudio import data_manifests, recipes
from scoreaudio.catalog.release_tracks import RecipeOptions, dataset_tracks
from scoreaudio.catalog.releases import read_release, whole_work
from scoreaudio.errors import DatasetError, TableError
from scoreaudio.manifest import read_manifest
from scoreaudio.recipes import _annotations, bsd, war
from scoreaudio.shard import read_shard


def built(name, stand_in, tmp_path, **options):
    summary = scoreaudio.build(name, stand_in.root, out=tmp_path / "out", features=False, jobs=1, **options)
    assert not summary.failed
    return read_shard(tmp_path / "out" / f"{stand_in.id}.h5")


def track_of(name, stand_in, **options):
    return next(t for t in dataset_tracks(name, stand_in.root, RecipeOptions(**options)) if t.id == stand_in.id)


def ids_in(name, split, part):
    return {track.id for track in read_release(name).bare_tracks(split) if track.split == part}


def test_swd_carries_the_transposition_chords_and_the_first_annotators_keys(tmp_path):
    shard = built("swd", stand_ins.swd(tmp_path, "Schubert_D911-22", "SC06"), tmp_path, labels="published")
    assert shard.alignment.transposition == -3
    assert shard.chords["label"].tolist() == [b"A#:maj/D", b"F:7"]
    assert shard.keys["label"].tolist() == [b"A#:maj"]
    assert "BY-NC-ND" in shard.licence
    assert [repair.split()[0] for repair in shard.alignment.repairs] == ["Keys", "Wrote"]


@pytest.mark.parametrize(("labels", "source"), [(None, "aligned"), ("aligned", "aligned"), ("published", "measures")])
def test_swd_never_uses_the_published_notes_of_song_8(tmp_path, labels, source):
    track = track_of("swd", stand_ins.swd(tmp_path, "Schubert_D911-08"), labels=labels)
    assert (track.label_source, track.notes, track.transposition) == (source, None, -3)
    assert "beat late" in track.repairs[0]


def test_swd_splits_have_the_published_sizes():
    sizes = {
        name: Counter(track.split for track in read_release("swd").bare_tracks(name))
        for name in (None, "version", "neither")
    }
    assert sizes[None] == {"train": 13 * 9, "validation": 3 * 9, "test": 8 * 9}
    assert sizes["version"] == {"train": 5 * 24, "validation": 2 * 24, "test": 2 * 24}
    assert sizes["neither"] == {"train": 65, "validation": 6, "test": 16, "unused": 129}


def test_a_commercial_performance_in_the_audio_folder_is_an_own_copy(tmp_path):
    assert not track_of("swd", stand_ins.swd(tmp_path, version="HU33")).own_copy
    assert track_of("swd", stand_ins.swd(tmp_path, version="FI55")).own_copy


def test_an_own_copy_of_something_else_is_refused(tmp_path):
    stand_in = stand_ins.swd(tmp_path, version="FI55")
    write_audio(stand_in.audio, stand_ins.played(seed=5))
    scoreaudio.build("swd", tmp_path, out=tmp_path / "out", labels="published", jobs=1)
    (failed,) = (row for row in read_manifest(tmp_path / "out") if row.status != "skipped")
    assert failed.status == "failed"
    assert stand_in.audio.name in failed.message


def test_a_missing_score_gives_published_labels_by_default_and_a_failure_if_aligned_ones_are_asked_for(tmp_path):
    stand_in = stand_ins.war(tmp_path)
    shutil.rmtree(tmp_path / "01_RawData/score_midi")
    shard = built("war", stand_in, tmp_path)
    assert shard.label_source == "published"
    assert "without the score file" in shard.alignment.repairs[0]

    scoreaudio.build("war", tmp_path, out=tmp_path / "out", labels="aligned", jobs=1)
    assert "Wagner_WWV086B-3.mid" in next(r.message for r in read_manifest(tmp_path / "out") if r.status == "failed")


def test_bsd_tests_on_two_performances_and_keeps_chords_and_keys(tmp_path):
    assert {id.rpartition("_")[2] for id in ids_in("bsd", None, "test")} == {"AS35", "FG58"}
    stand_in = stand_ins.bsd(tmp_path)
    from_key_file = built("bsd", stand_in, tmp_path, labels="published")
    assert from_key_file.chords["label"].tolist() == [b"F:min", b"B:(bb3,b5,bb7)/Db"]
    shutil.rmtree(stand_in.root / "2_Annotations/ann_audio_localkey")
    assert built("bsd", stand_in, tmp_path, labels="published").keys.tolist() == from_key_file.keys.tolist()


def test_bsd_drops_an_end_row_that_precedes_the_last_bar(tmp_path):
    stand_in = stand_ins.bsd(tmp_path, "Beethoven_Op026-01", "WK64")
    *bars, (_, end) = stand_ins.measure_rows(stand_in.notes)
    path = stand_in.root / f"2_Annotations/ann_audio_measure/{stand_in.id}.csv"
    write_rows(path, "time;measure", [*bars, (bars[-1][0] - 0.5, end)])
    shard = built("bsd", stand_in, tmp_path)
    assert onset_errors_s(stand_in.notes, shard.alignment.notes).max() < 0.1
    for found in shard.alignment, built("bsd", stand_in, tmp_path, labels="published").alignment:
        assert sum("row dropped" in repair for repair in found.repairs) == 1


def reverse_last_row(path):
    *rows, last = path.read_text().splitlines()
    separator = ";" if ";" in last else ","
    start, _, *rest = last.split(separator)
    end = int(start) - 9000 if separator == "," else float(start) - 0.25
    path.write_text("\n".join([*rows, separator.join([start, str(end), *rest])]))


@pytest.mark.parametrize(("name", "kinds"), [("swd", 3), ("bsd", 3), ("war", 1), ("mun", 1)])
def test_rows_that_end_before_they_start_are_mended_and_listed(tmp_path, name, kinds):
    stand_in = getattr(stand_ins, name)(tmp_path / "data")
    sound = built(name, stand_in, tmp_path, labels="published").alignment.notes
    for pattern in ("ann_audio_note", "ann_audio_chord", "ann_audio_localkey*", "test_labels"):
        for path in stand_in.root.glob(f"**/{pattern}/*.csv"):
            reverse_last_row(path)
    shard = built(name, stand_in, tmp_path, labels="published")
    assert sum("ended before" in repair for repair in shard.alignment.repairs) == kinds
    assert set(shard.alignment.notes[["start", "pitch"]].tolist()) == set(sound[["start", "pitch"]].tolist())
    assert all((rows["end"] > rows["start"]).all() for rows in (shard.alignment.notes, shard.chords, shard.keys))


def test_a_reversed_note_keeps_its_onset_and_a_reversed_span_lasts_until_the_next(tmp_path):
    rows = [(0, 1, 60), (1, 3, 62), (3, 9, 64), (9, 7, 65)]
    notes = _annotations.read_tidy_notes(write_rows(tmp_path / "notes.csv", "start;end;pitch", rows))
    assert notes.value[["start", "end"]].tolist() == [(0, 1), (1, 3), (3, 9), (9, 11)]

    rows = [(0, 2, "C"), (2, 0.4, "D"), (4, 6, "E"), (6, 8, "F"), (8, 7.5, "G"), (7.5, 7, "A")]
    keys = _annotations.read_keys(write_rows(tmp_path / "keys.csv", "start;end;key", rows))
    assert keys.value.tolist() == [(0, 2, b"C"), (2, 4, b"D"), (4, 6, b"E"), (6, 8, b"F")]
    assert [repair.endswith("dropped.") for repair in keys.repairs] == [False, True, True]


def test_a_release_with_durations_for_ends_is_refused(tmp_path):
    path = write_rows(tmp_path / "notes.csv", "start;end;pitch", [(start_s, 0.5, 60) for start_s in range(9)])
    with pytest.raises(TableError, match=r"notes\.csv:3: end .* before start"):
        _annotations.read_tidy_notes(path)


EDIT_COLUMNS = "modification;start;end;insert_point;silence_duration"


def test_bsd_undoes_each_kind_of_edit(tmp_path):
    edits = [("copy", 0, 10, 10, ""), ("cut", 20, 25, "", ""), ("silence", "", "", 30, 2)]
    edits = write_rows(tmp_path / "edits.csv", EDIT_COLUMNS, edits)
    edited = [(1, 2, 60), (11, 12, 61), (21, 22, 62), (29, 31, 63), (31, 32, 64), (38, 39, 65)]
    found = bsd.read_unedited_notes(write_rows(tmp_path / "notes.csv", "start;end;pitch", edited), edits)
    on_cd = [(1, 2, 60), (11, 12, 62), (19, 20, 63), (26, 27, 64), (31, 32, 65)]
    assert found.notes[["start", "end", "pitch"]].tolist() == on_cd
    assert found.masked[["start", "end"]].tolist() == [(20, 25)]
    keys = bsd.read_unedited_keys(write_rows(tmp_path / "keys.csv", "start;end;localkey", [(21, 33, "C:maj")]), edits)
    assert keys.value[["start", "end"]].tolist() == [(11, 20), (25, 28)]

    with pytest.raises(TableError, match=r"edits\.csv:2: the modification 'fade'"):
        bsd.read_unedited_keys(tmp_path / "keys.csv", write_rows(edits, EDIT_COLUMNS, [("fade", 1, 2, "", "")]))


def test_bsd_labels_an_unedited_cd(tmp_path):
    stand_in = stand_ins.bsd(tmp_path, version="AB96")
    cut_s = stand_ins.bar_times_s(stand_in.notes)[4]
    on_cd = stand_in.notes.copy()
    for name in ("end", "start"):
        on_cd[name][on_cd["start"] >= cut_s] += 3
    edits = stand_in.root / f"2_Annotations/ann_audio_modifications/{stand_in.id}.csv"
    write_rows(edits, EDIT_COLUMNS, [("cut", cut_s, cut_s + 3, "", "")])
    own_copies = {stand_in.id: [write_audio(tmp_path / "cd.flac", on_cd)]}

    assert track_of("bsd", stand_in, own_copies=own_copies).score.parent.name == "score_xml_repetitions"
    shard = built("bsd", stand_in, tmp_path, own_copies=own_copies, labels="published")
    assert onset_errors_s(on_cd, shard.alignment.notes).max() < 0.05
    assert shard.alignment.masked["start"] == pytest.approx([cut_s], abs=0.05)
    assert shard.chords["start"][-1] == pytest.approx(cut_s + 3, abs=0.05)


def test_war_trains_pitch_classes_only_and_records_its_repairs(tmp_path):
    assert {id.rpartition("_")[0] for id in ids_in("war", None, "test")} == {"Wagner_WWV086B-1"}
    shard = built("war", stand_ins.war(tmp_path), tmp_path, labels="published")
    assert shard.targets == ("pitch_class",)
    assert "+0.20 s" in shard.alignment.repairs[0]
    assert "listed twice" in shard.alignment.repairs[1]


def test_war_uses_furtwanglers_walkure_notes_only_if_they_are_not_the_other_performances(tmp_path):
    stand_in = stand_ins.war(tmp_path, version="Furtwangler1953")
    assert track_of("war", stand_in, labels="published").notes is None
    twin = stand_ins.war(tmp_path)
    track = track_of("war", stand_in, labels="published")
    assert (track.notes, track.label_source) == (None, "measures")
    assert "KeilberthFurtw1952" in track.repairs[0]

    write_rows(tmp_path / f"02_Annotations/ann_audio_note/{twin.id}.csv", "start;end;pitch", [(0, 1, 60)])
    assert track_of("war", stand_in, labels="published").label_source == "published"


def test_war_leaves_notes_that_fit_in_place_and_refuses_those_of_another_performance(tmp_path):
    notes = stand_ins.played()
    path = write_rows(tmp_path / "notes.csv", "start;end;pitch;pitchclass", stand_ins.note_rows(notes))
    measures = write_rows(tmp_path / "bars.csv", "start;measure", stand_ins.measure_rows(notes))
    assert war.read_fitted_notes(path, measures).repairs == ()

    write_rows(measures, "start;measure", stand_ins.measure_rows(stand_ins.played(seed=1)))
    with pytest.raises(DatasetError, match=r"notes\.csv.*bars\.csv"):
        war.read_fitted_notes(path, measures)


def test_mun_names_instruments_and_finds_training_tracks(tmp_path):
    shard = built("mun", stand_ins.mun(tmp_path, "2422", "train"), tmp_path)
    assert set(shard.alignment.notes["instrument"].tolist()) == {b"violin", b"cello"}
    assert shard.split == "train"


def test_mun_keeps_the_published_sets_and_leaves_their_other_movements_out():
    assert ids_in("mun", None, "test") == set("1759 1819 2106 2191 2298 2303 2382 2416 2556 2628".split())  # noqa: SIM905
    assert [len(ids_in("mun", "mun-10FULL", part)) for part in ("test", "validation")] == [36, 27]
    tracks = {track.id: track for track in read_release("mun").bare_tracks()}
    assert tracks["2335"].work == tracks["2341"].work
    assert (tracks["2335"].split, tracks["2341"].split, tracks["1757"].split) == ("unused", "validation", "unused")
    assert tracks["1757"].repairs == ("Left out of the train set: Schubert_D958 is in the test set.",)


def test_work_ids_hold_across_datasets():
    works = {release.name: {t.id: t for t in release.bare_tracks()} for release in scoreaudio.datasets()}
    tempest = {"bsd": "Beethoven_Op031No2-01_AS35", "mun": "2388", "smd": "Beethoven_Op031No2-01_002_20090916-SMD"}
    assert {works[name][id].work for name, id in tempest.items()} == {"Beethoven_Op031No2-01"}
    assert works["mun"]["2603"].work == works["bsd"]["Beethoven_Op081a-01_AS35"].work
    assert works["mun"]["2209"].work == works["smd"]["Bach_BWV849-02_001_20090916-SMD"].work
    held_out = {whole_work(track.work) for track in works.pop("smd").values() if track.split != "train"}
    assert not held_out & {whole_work(track.work) for tracks in works.values() for track in tracks.values()}


def test_smd_holds_notes_under_the_pedal_unless_told_not_to(tmp_path):
    stand_in = stand_ins.smd(tmp_path)
    released = built("smd", stand_in, tmp_path, pedal=False).alignment
    assert released.repairs == (f"Dropped {len(stand_in.notes)} notes that were listed twice.",)
    assert np.sort(released.notes["end"]) == pytest.approx(np.sort(stand_in.notes["end"]), abs=1e-3)

    held = built("smd", stand_in, tmp_path).alignment.notes
    assert (held["end"] >= released.notes["end"]).all()
    assert np.count_nonzero(np.isclose(held["end"], 4)) > 3


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("smd", RecipeOptions(labels="aligned"), "no aligned labels"),
        ("swd", RecipeOptions(pedal=True), "does not record the sustain pedal"),
        ("maestro", RecipeOptions(), "the datasets are bsd, mun, smd, swd, war"),
    ],
)
def test_impossible_choices_are_refused(tmp_path, name, options, cause):
    with pytest.raises(DatasetError, match=cause):
        dataset_tracks(name, tmp_path, options)


def test_the_manuals_sixth_dataset_builds(tmp_path, monkeypatch):
    (recipe,) = python_blocks("datasets")
    manifest = (DOCS / "datasets.md").read_text(encoding="utf-8").partition("```toml\n")[2].partition("```")[0]
    assert len((manifest + recipe).splitlines()) < 50
    for package, name, text in (recipes, "chorales.py", recipe), (data_manifests, "chorales.toml", manifest):
        folder = write(tmp_path / package.__name__ / name, text).parent
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "chorales/scores/Bach_BWV255.mid", stand_ins.notes_midi(stand_ins.written()))
    write_audio(tmp_path / "chorales/audio/Bach_BWV255_quartet.flac", stand_ins.played())
    try:
        scoreaudio.build("chorales", "chorales", out="out")
    finally:
        sys.modules.pop("scoreaudio.recipes.chorales", None)

    shard = read_shard(tmp_path / "out/Bach_BWV255_quartet.h5")
    assert (shard.dataset, shard.split, shard.label_source) == ("chorales", "test", "aligned")
    assert onset_errors_s(stand_ins.played(), shard.alignment.notes).max() < 0.1
