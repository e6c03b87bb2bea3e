"""`build` obeys corrections, and `verify`, `publish` and the reader know of them."""

import csv
import io
import zipfile

import numpy as np
import pytest
import soundfile
from made_up import write_score
from small_corpus import arrays

from scoreaudio import build, publish, verify
from scoreaudio.building import decisions
from scoreaudio.errors import DatasetError
from scoreaudio.reader import Corpus


def change_audio(path, change):
    samples, rate_hz = soundfile.read(path, dtype="int16")
    soundfile.write(path, change(samples), rate_hz)


def test_only_the_corrected_track_is_redone_and_deleting_the_rows_undoes_it(reviewed):
    before, time_s = arrays(reviewed.out), round(reviewed.bar_s(2, 2) + 0.25, 3)
    reviewed.write(f"bar;{time_s};;2;2", "exclude;30;35;;", "keep;32;33;;")
    typed = reviewed.file().read_bytes()
    summary = reviewed.build()
    assert summary.built == ("plain",)
    assert {row.id: row.review for row in summary.rows if row.review} == {"plain": "corrected"}
    assert reviewed.bar_s(2, 2) == time_s
    assert not reviewed.valid(30, 31.99).any() and reviewed.valid(32, 33).all() and not reviewed.valid(33.01, 35).any()
    assert reviewed.valid(35.01, 99).all()
    assert not reviewed.build().built and not verify(reviewed.out).faults
    assert reviewed.file().read_bytes() == typed

    reviewed.file().unlink()
    assert reviewed.row().review == ""
    assert arrays(reviewed.out) == before


def test_keep_lifts_the_aligners_mask_and_exclude_may_reach_past_the_end(reviewed):
    start_s, end_s, _ = reviewed.labels("other").masked[0]
    reviewed.write(f"keep;{start_s:.1f};{end_s:.1f};;", "exclude;35;9999;;", track_id="other")
    reviewed.build()
    assert reviewed.valid(round(start_s, 1), round(end_s, 1), "other").all()
    assert not reviewed.valid(35, 9999, "other").any()


def test_accepting_computes_nothing_and_lapses_when_the_labels_change(reviewed):
    reviewed.write("accept;;;;")
    assert not reviewed.build().built
    assert reviewed.row().review == "accepted"

    reviewed.write("accept;;;;", "keep;3;4;;")  # which were valid anyway
    assert reviewed.row().review == "accepted"
    reviewed.write("accept;;;;", "exclude;3;4;;")
    assert reviewed.row().review == "corrected"
    reviewed.write("accept;;;;")
    assert reviewed.row().review == "accepted"

    score = reviewed.folder / "plain.krn"
    score.write_text(score.read_text().replace("\t4g\n", "\t4a\n", 1))
    assert "no longer accepted, since the labels have changed: plain" in reviewed.build().warnings
    assert reviewed.row().review == ""
    assert reviewed.saved() == ["accept;;;;"]
    reviewed.write("accept;;;;", "accept;;;;")
    assert reviewed.row().review == "accepted"


def test_an_idle_build_opens_no_accepted_shard(reviewed, monkeypatch):
    reviewed.write("exclude;3;4;;", "accept;;;;")
    reviewed.build()
    monkeypatch.delattr(decisions, "read_shard")
    assert reviewed.row().review == "accepted"


def test_an_acceptance_that_no_build_has_seen_is_for_the_shard_that_was_there(reviewed):
    reviewed.write("accept;;;;")
    change_audio(reviewed.folder / "plain.wav", lambda samples: np.r_[samples[:9000] * 0, samples])
    assert "no longer accepted, since the labels have changed: plain" in reviewed.build().warnings
    assert reviewed.row().review == ""


def test_corrections_and_an_acceptance_may_be_typed_together(reviewed):
    reviewed.write(f"bar;{reviewed.bar_s(9) + 0.1};;9;", "accept;;;;")
    assert reviewed.row().review == "accepted"


def test_a_rejected_track_leaves_and_can_come_back(reviewed):
    reviewed.write("reject;;;;")
    row = reviewed.row()
    assert (row.status, row.review) == ("skipped", "rejected")
    assert not (reviewed.out / "plain.h5").exists()
    reviewed.write("reject;;;;", "accept;;;;")
    assert not reviewed.build().built
    assert (reviewed.row().status, reviewed.row().review) == ("ok", "accepted")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["bar;5;;99;"], "3: the track has no bar 99; its bars are 1 to 20"),
        (["exclude;500;600;;"], "3: start is 500 s, but the track ends at"),
        (["bar;20;;8;", "bar;19;;9;"], "4: bar 9 cannot start at 19 s, since bar 8 comes before it"),
        (["bar;soon;;8;"], "3: start is 'soon'"),
    ],
)
def test_a_row_that_cannot_apply_fails_its_track_alone(reviewed, rows, cause):
    reviewed.write("keep;1;2;;", *rows)
    (failed,) = reviewed.build().failed
    assert failed.id == "plain" and f"{reviewed.file()}:{cause}" in failed.message
    assert reviewed.saved() == ["keep;1;2;;", *rows]


@pytest.mark.parametrize("built_between", [True, False])
def test_times_do_not_carry_over_to_other_audio(reviewed, built_between):
    reviewed.write("exclude;3;4;;")
    if built_between:
        reviewed.build()
    change_audio(reviewed.folder / "plain.wav", lambda samples: np.r_[samples[:22050] * 0, samples])
    for _ in range(2):
        assert f"{reviewed.file()}:2: the audio has changed" in reviewed.row().message
    reviewed.write("exclude;4;5;;")
    assert reviewed.row().status == "ok"
    assert not reviewed.valid(4, 5).any()


def test_new_tags_are_no_other_audio(reviewed):
    reviewed.write("exclude;3;4;;", "accept;;;;")
    reviewed.build()
    samples, rate_hz = soundfile.read(path := reviewed.folder / "plain.wav", dtype="int16")
    with soundfile.SoundFile(path, "w", rate_hz, 1) as file:
        file.title = "A new title"
        file.write(samples)
    assert reviewed.build().built == ("plain",)
    assert reviewed.row().review == "accepted"


def test_a_bar_correction_outlives_an_edit_of_the_score(reviewed):
    reviewed.write(f"bar;{(time_s := round(reviewed.bar_s(9) + 0.2, 2))};;9;")
    reviewed.build()
    write_score(reviewed.folder / "plain.krn", 21, 0, {5: ":|!"})
    assert reviewed.build().built == ("plain",)
    assert reviewed.bar_s(9) == time_s


def test_a_file_for_no_track_is_named(reviewed):
    reviewed.write("reject;;;;", track_id="plian")
    assert reviewed.build().warnings == (f"{reviewed.file('plian')}: is not used, since no track has the id 'plian'",)


@pytest.mark.parametrize("name", ["plain.txt", "plain.csv.txt", "plain.xlsx"])
def test_a_table_under_another_ending_is_named(reviewed, name):
    reviewed.write("reject;;;;")
    path = reviewed.file().rename(reviewed.file().with_name(name))
    assert reviewed.build().warnings == (f"{path}: is not used; save it as plain.csv",)


@pytest.mark.parametrize("row", ["exclude;3;4;;", "reject;;;;"])
def test_nothing_passes_off_a_dataset_that_lacks_its_corrections(reviewed, row, caplog):
    reviewed.write(row)
    message = f"{reviewed.file()}: has changed since the build; build again"
    assert verify(reviewed.out).faults == (message,)
    with pytest.raises(DatasetError, match="has changed since the build"):
        publish(reviewed.out, reviewed.folder / "labels.zip")
    Corpus.open(reviewed.out)
    assert "count only once it is built again: plain.csv" in caplog.text


def test_a_zip_carries_the_results_and_who_checked_what(reviewed):
    reviewed.write(f"bar;{reviewed.bar_s(9) + 0.2};;9;", "exclude;3;4;;", "accept;;;;")
    reviewed.write("keep;18;22;;", track_id="other")
    reviews = {row.id: row.review for row in reviewed.build().rows}
    publish(reviewed.out, path := reviewed.folder / "labels.zip")
    with zipfile.ZipFile(path) as file:
        table = csv.DictReader(io.StringIO(file.read("tracks.csv").decode()))
        assert {row["id"]: row["review"] for row in table} == reviews
        assert "A person accepted 1 of them, and corrected 1 more." in file.read("README.md").decode()

    again = build(path, reviewed.folder, out=(out := reviewed.folder / "again"), features=False, jobs=1)
    assert {row.id: row.review for row in again.rows} == reviews
    assert arrays(out).items() <= arrays(reviewed.out).items()

    change_audio(reviewed.folder / "plain.wav", lambda samples: np.r_[samples[:9000] * 0, samples])
    again = build(path, reviewed.folder, out=out, features=False, jobs=1)
    assert [(row.status, row.review) for row in again.rows if row.id == "plain"] == [("ok", "")]
