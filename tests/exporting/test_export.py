import csv
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pretty_midi
import pytest
import soundfile
import soxr
from small_corpus import run
from sounding_datasets import sounding, with_audio
from tiny_datasets import track, write_dataset

from scoreaudio import export
from scoreaudio.errors import AudioError, DatasetError, ScoreAudioError
from scoreaudio.exporting.folder import ExportFolder, locked_export
from scoreaudio.shard import read_shard

TRACKS = [track("a", seconds=8, masked=[(2, 3), (2.5, 2.7), (3.5, 4)]), track("v", "validation"), track("t", "test")]


@pytest.fixture
def out(tmp_path):
    return sounding(tmp_path, [*TRACKS, track("spare", "unused")], rate_hz=44100)


@pytest.fixture
def to(tmp_path):
    return tmp_path / "export"


def table(folder):
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("[!.]*/*")}


def changed(out, name, **fields):
    shards = map(read_shard, sorted(out.glob("*.h5")))
    write_dataset(out, [replace(shard, **fields) if shard.id == name else shard for shard in shards], features=False)


@pytest.mark.parametrize("rate_hz", [None, 16000])
def test_files_hold_the_sound_and_the_notes_of_the_valid_stretches(out, to, rate_hz):
    assert run("export", out, "-o", to, *["--rate", rate_hz] * bool(rate_hz)).exit_code == 0
    rows = table(to / "train")
    assert [(row["id"], row["start_s"], row["end_s"]) for row in rows] == [("a", "0.0", "1.98"), ("a", "4.02", "8.0")]
    assert sorted(path.name for path in to.glob("[!.]*")) == ["test", "train", "validation"]
    whole = soxr.resample(soundfile.read(out.parent / "audio" / "a.wav")[0], 44100, rate_hz := rate_hz or 44100)
    for row in rows:
        start_s, end_s = float(row["start_s"]), float(row["end_s"])
        samples, found_hz = soundfile.read(to / "train" / row["file_name"])
        assert found_hz == rate_hz
        assert np.allclose(samples, whole[round(start_s * rate_hz) : round(end_s * rate_hz)], atol=1e-4)
        midi = pretty_midi.PrettyMIDI(str(to / "train" / row["midi"]))
        found = sorted((note.pitch, note.start, note.end) for part in midi.instruments for note in part.notes)
        notes = TRACKS[0].alignment.notes[["pitch", "start", "end"]].tolist()
        wanted = [
            (p, max(s, start_s) - start_s, min(e, end_s) - start_s) for p, s, e in notes if s < end_s and e > start_s
        ]
        assert np.allclose(found, sorted(wanted), atol=2e-4)


@pytest.mark.parametrize(("peak", "subtype"), [(3.0, "PCM_16"), (0.002, "PCM_24")])
def test_loud_audio_is_not_clipped_and_quiet_audio_keeps_its_detail(tmp_path, to, peak, subtype):
    sound = np.sin(np.arange(3 * 22050) / 9)
    soundfile.write(tmp_path / "a.wav", peak * sound, 22050, "FLOAT")
    export(write_dataset(tmp_path / "out", [with_audio(track("a"), tmp_path / "a.wav")], features=False), to)
    assert soundfile.info(to / "train/a_001.flac").subtype == subtype
    assert np.allclose(soundfile.read(to / "train/a_001.flac")[0] / min(peak, 1), sound, atol=2e-4)


@pytest.mark.parametrize("rate_hz", [0, 16000.5, 96001, 10**6, np.nan])
def test_a_rate_that_cannot_be_written_is_refused_and_costs_no_earlier_file(out, to, rate_hz):
    export(out, to)
    before = set(to.rglob("*"))
    with pytest.raises(ScoreAudioError, match="the nearest that can be written"):
        export(out, to, rate_hz=rate_hz)
    assert set(to.rglob("*")) == before


def test_a_recordings_own_rate_is_rounded_where_flac_cannot_hold_it(tmp_path, to):
    export(sounding(tmp_path, [track("a")], rate_hz=88112), to)
    assert soundfile.info(to / "train" / "a_001.flac").samplerate == 88110


def test_copies_of_held_out_recordings_and_unsure_octaves_stay_out(tmp_path, to, caplog):
    unfit = [replace(TRACKS[2], id="copy", split="train"), track("reduced", targets=("pitch_class",))]
    result = export(sounding(tmp_path, [*TRACKS, *unfit, track("masked", masked=[(0.5, 9)])]), to)
    assert {row["id"] for row in table(to / "train")} == {"a"}
    assert "held-out track: copy" in caplog.text and "target pitch: reduced" in caplog.text
    assert result.warnings == ("masked: left out, since it has no valid stretch of 1 s with a note",)


def test_corrections_must_have_been_built(reviewed, to):
    reviewed.write("exclude;3;4;;")
    with pytest.raises(DatasetError, match="has changed since the build; build again"):
        export(reviewed.out, to)
    assert not to.exists()


def test_a_rerun_writes_only_what_is_missing_or_cut_off(out, to, tmp_path):
    export(out, to)
    wanted, stamps = contents(to), {path: path.stat().st_mtime_ns for path in to.glob("validation/*")}
    assert export(out, to).written == ()
    (to / "train/a_002.mid").unlink()
    (to / "test/t_001.flac").write_bytes(wanted["test/t_001.flac"][:500])
    assert export(out, to).written == ("a", "t")
    assert contents(to) == wanted and stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert export(out, shutil.copytree(to, tmp_path / "copy", copy_function=shutil.copy)).written == ()


@pytest.mark.parametrize("files", [0, 3, 9])
def test_a_killed_export_is_finished_by_the_next(out, to, tmp_path, files):
    code = f"""
import os, pathlib, scoreaudio
replace, left = pathlib.Path.replace, iter(range({files + 1}))
pathlib.Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
scoreaudio.export({str(out)!r}, {str(to)!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert len(contents(to)) == files
    export(out, to), export(out, tmp_path / "unbroken")
    assert contents(to) == contents(tmp_path / "unbroken")
    assert {path.name for path in (to / ".scoreaudio").iterdir()} <= {"export.jsonl", "export.lock"}


@pytest.mark.parametrize(
    "fields", [{"split": "train"}, {"split": "unused"}, {"alignment": track("x", masked=[(1.2, 1.4)]).alignment}]
)
def test_after_a_change_the_folder_is_as_a_new_one_would_be(out, to, tmp_path, fields):
    export(out, to)
    (to / "train" / "mine.txt").write_text("mine")
    changed(out, "v", **fields)
    assert "a" not in export(out, to).written
    export(out, tmp_path / "new")
    assert contents(to) == contents(tmp_path / "new") | {"train/mine.txt": b"mine"}
    assert (to / "validation").exists() == (tmp_path / "new" / "validation").exists()


def test_a_moved_track_leaves_its_old_split_before_it_enters_the_new(out, to, monkeypatch):
    export(out, to)
    changed(out, "a", split="test")
    monkeypatch.delattr(ExportFolder, "place")
    with pytest.raises(AttributeError):
        export(out, to)
    assert not (to / "train").exists()


@pytest.mark.parametrize("name", ["train/a_001.flac", "test/metadata.csv"])
def test_a_file_of_somebody_elses_is_refused_before_any_work(out, to, name):
    (to / name).parent.mkdir(parents=True)
    (to / name).write_text("mine")
    with pytest.raises(DatasetError, match=f"{name}: is in the way, and was not written by an export"):
        export(out, to)
    assert contents(to) == {name: b"mine"}


@pytest.mark.parametrize("split", ["validation", "train"])
@pytest.mark.parametrize("size", [4, 4000])
def test_an_edited_file_is_neither_replaced_nor_removed(out, to, split, size):
    export(out, to)
    (edited := to / "validation/v_001.mid").write_bytes(b"x" * size)
    changed(out, "v", split=split)
    with pytest.raises(DatasetError, match=r"v_001\.mid: is in the way, and has been changed"):
        export(out, to)
    assert edited.read_bytes() == b"x" * size and not (to / "train/v_001.flac").exists()


def test_a_folder_that_is_in_use_or_holds_another_dataset_is_refused(out, to, tmp_path):
    with locked_export(to), pytest.raises(DatasetError, match="another export is writing"):
        export(out, to)
    export(out, to)
    with pytest.raises(DatasetError, match="holds an export of other tracks"):
        export(sounding(tmp_path / "other", [track("x")]), to)


def test_missing_audio_is_named_and_costs_only_its_track(out, to, tmp_path):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "audio" / "v.wav").rename(tmp_path / "shelf" / "other name.wav")
    result = run("export", out, "-o", to)
    assert result.exit_code == 1 and "v.wav: no longer there" in result.output
    assert len(table(to / "train")) == 2 and not (to / "validation").exists()
    assert export(out, to, audio=tmp_path / "shelf").written == ("v",)


def test_missing_audio_never_costs_an_earlier_export(out, to, tmp_path):
    export(out, to)
    before = contents(to)
    shutil.rmtree(tmp_path / "audio")
    assert not export(out, to).faults
    with pytest.raises(AudioError, match=r"a\.wav: no longer there"):
        export(out, to, rate_hz=16000)
    assert contents(to) == before


@pytest.mark.parametrize("lacking_bytes", [10, 20_000])
def test_a_full_disk_leaves_no_cut_off_file(out, to, tmp_path, lacking_bytes):
    export(out, tmp_path / "roomy")
    wanted = contents(tmp_path / "roomy")
    most = max(map(len, wanted.values())) - lacking_bytes
    code = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most}, {most}))"
    code += "; from scoreaudio.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "export", out, "-o", to], capture_output=True)
    assert done.returncode == 1 and done.stderr.endswith(b"could not be written; is the disk full?\n")
    assert contents(to).items() < wanted.items()
    export(out, to)
    assert contents(to) == wanted


def test_hugging_face_opens_it_whatever_the_names_and_columns(tmp_path, to, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    if int(datasets.__version__.partition(".")[0]) >= 4:
        pytest.importorskip("torchcodec")
    columns = ("composer", "year", "opus", "live", "midi", "score_file_name")
    rows = {
        ("=test [1] Dvořák", "train"): ('Dvořák, "A."', "1955", "10b", "true", "x", "a.pdf"),
        ("validation", "train"): ("Suk", "", "3", "False", "x", "b.pdf"),
        ("1759", "validation"): ("", "1981", "28", "", "x", "c.pdf"),
        ("train_1", "test"): ("N/A", "2001", "", "1", "x", "d.pdf"),
    }
    shards = [track(*name, columns=dict(zip(columns, cells, strict=True))) for name, cells in rows.items()]
    export(sounding(tmp_path, shards), to)
    loaded = datasets.load_dataset("audiofolder", data_dir=str(to), cache_dir=str(tmp_path / "cache"))
    assert loaded.num_rows == {"train": 2, "validation": 1, "test": 1}
    assert len(loaded["test"][0]["audio"]["array"]) == 3 * 22050
    train = loaded["train"].cast_column("audio", datasets.Audio(decode=False))
    assert (train[0]["composer"], train[0]["own_midi"], train[0]["start_s"]) == ('Dvořák, "A."', "x", 0)
    assert [split["year"][0] for split in loaded.values()] == [1955, 1981, 2001]
    for row in train:
        assert soundfile.info(row["audio"]["path"]).duration == 3
        assert pretty_midi.PrettyMIDI(str(to / "train" / row["midi"])).instruments
