"""Shards and manifests: what is stored, and that every release opens format 1."""

import shutil
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from doc_examples import DOCS, python_blocks
from small_corpus import make_corpus, ready_row, run, write_pairs

from scoreaudio.alignment.result import Alignment
from scoreaudio.building import build, verify
from scoreaudio.errors import DatasetError
from scoreaudio.manifest import ManifestRow, read_manifest, row_of, write_manifest
from scoreaudio.records import BAR, SPAN, make_notes
from scoreaudio.shard import Shard, read_shard, write_shard

# Written by the first release from the two definitions below. Never write these files again.
FORMAT_1 = Path(__file__).parent / "format_1"
TINY = Shard(
    id="tiny",
    sample_count=2205,
    alignment=Alignment(
        notes=make_notes([0.01, 0.05], [0.05, 0.1], [60, 64], instrument=b"piano", measure=[1, 2], confidence=0.5),
        bars=np.array([(0.01, 0.05, 1, 1, 0.9), (0.05, 0.1, 2, 1, 0.25)], BAR),
        masked=np.array([(0.06, 0.09, "a cut"), (0.08, 0.2, "applause")], SPAN),
        transposition=-2,
        tuning_cents=12.5,
        trust=0.75,
        repairs=("bars.csv:3: row dropped",),
    ),
    work="Étude",
    split="test",
    label_source="aligned",
    targets=("pitch_class",),
    chords=np.array([(0.01, 0.1, "C:maj")], SPAN),
    audio=("/music/1.wav", "/music/2.wav"),
    audio_start_s=3.0,
    settings={"hop_samples": 384},
    checksums={"audio": ["ab", "cd"]},
    licence="CC0",
    has_features=True,
)
TINY_HCQT = np.linspace(0, 1, 6 * 216 * 5).reshape(6, 216, 5).astype(np.float16)


def plain(value):
    if isinstance(value, Shard | Alignment):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return (value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "out")


def test_format_1_opens():
    assert plain(read_shard(FORMAT_1 / "tiny.h5")) == plain(TINY)
    ok, skipped = read_manifest(FORMAT_1)
    assert (ok.id, ok.split, ok.seconds, ok.trust, ok.audio) == ("tiny", "test", 0.1, 0.75, "/music/1.wav|/music/2.wav")
    assert (ok.worst_bar, ok.worst_bar_s, ok.worst_bar_confidence, ok.masked_seconds) == (2, 0.05, 0.25, 0.04)
    assert (skipped.id, skipped.status, skipped.trust, skipped.message) == ("=absent", "skipped", None, "no audio")
    assert verify(FORMAT_1).faults == ()


def test_what_is_written_is_read_back_and_h5py_alone_finds_the_arrays(tmp_path):
    write_shard(tmp_path / "tiny.h5", TINY, [TINY_HCQT[:4], TINY_HCQT[4:]])
    assert plain(read_shard(tmp_path / "tiny.h5")) == plain(TINY)
    with h5py.File(tmp_path / "tiny.h5") as file:
        assert np.array_equal(np.memmap(file.filename, "f2", "r", file["hcqt"].id.get_offset(), (6, 216, 5)), TINY_HCQT)
        assert np.argwhere(file["pitch"]).tolist() == [[1, 36], [2, 36], [3, 40], [4, 40], [5, 40]]
        assert file["pitch_class"][:].argmax(axis=1).tolist() == [0, 0, 0, 4, 4, 4]
        assert file["valid"][:].tolist() == [1, 1, 1, 1, 0, 0]
        for name in [*file, *file.attrs, *(field.name for field in fields(ManifestRow))]:
            assert f"`{name}`" in (DOCS / "formats.md").read_text()


def test_a_shard_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(ValueError, match="4 frames"):
        write_shard(tmp_path / "tiny.h5", TINY, [TINY_HCQT[:4]])
    assert not list(tmp_path.iterdir())


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    rows = [replace(row_of(TINY), id="=1+1", work='@a,"b"', version="-x")]
    write_manifest(tmp_path, rows)
    assert (tmp_path / "manifest.csv").read_text().splitlines()[1].startswith("'=1+1,")
    assert read_manifest(tmp_path) == rows


def test_a_manifest_saved_again_by_a_spreadsheet_is_read(out):
    text = (out / "manifest.csv").read_text("utf-8").replace(",", ";").replace("0.", "0,").replace("12.5", "12,5")
    (out / "manifest.csv").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_manifest(out) == read_manifest(FORMAT_1)


def test_reading_needs_only_numpy_and_h5py():
    code = (
        "import sys, h5py; before = set(sys.modules); from scoreaudio import manifest, shard; "
        "manifest.read_manifest('.'); shard.read_shard('tiny.h5'); "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=FORMAT_1, text=True).split()
    assert set(imported) - {"numpy", "h5py"} == {"scoreaudio"}


def test_a_later_format_is_refused(out):
    with h5py.File(out / "tiny.h5", "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(DatasetError, match=r"tiny\.h5: has format 2.*upgrade"):
        read_shard(out / "tiny.h5")
    (out / "manifest.csv").write_text("track,format_version\nx,2\n")
    with pytest.raises(DatasetError, match=r"manifest\.csv: has format 2.*upgrade"):
        read_manifest(out)


def edit_shard(change):
    def damage(out):
        with h5py.File(out / "tiny.h5", "r+") as file:
            change(file)

    return damage


def edit_manifest(old, new):
    return lambda out: (out / "manifest.csv").write_bytes((out / "manifest.csv").read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda out: (out / "tiny.h5").unlink(), "tiny.h5: no such shard"),
        (lambda out: (out / "tiny.h5").write_bytes((out / "tiny.h5").read_bytes()[:9000]), "tiny.h5: damaged"),
        (edit_shard(lambda file: file["hcqt"].__setitem__((5, 5, 0), 9)), "`hcqt` has changed"),
        (edit_shard(lambda file: file["pitch"].__setitem__((0, 0), 1)), "`pitch` has changed"),
        (edit_shard(lambda file: file.pop("valid")), "tiny.h5: damaged"),
        (edit_shard(lambda file: file.attrs.modify("sample_count", 10**13)), "`pitch` has the shape"),
        (edit_manifest(b",test,", b",train,"), "its split is test, but the manifest says train"),
        (edit_manifest(b"skipped", b"failed"), "not built: =absent: no audio"),
        (edit_manifest(b"tiny,", b"../tiny,"), "manifest.csv:2: the id '../tiny' points outside"),
        (lambda out: (out / "manifest.csv").unlink(), "not a built dataset"),
    ],
)
def test_verify_names_the_damage(out, damage, message):
    assert run("verify", out).exit_code == 0
    damage(out)
    result = run("verify", out)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr


def test_verify_finds_a_recording_on_two_sides(tmp_path):
    make_corpus(tmp_path, "ab")
    rows = [
        ready_row("a", split="train"),
        ready_row("b", split="test"),
        ready_row("a", id="a2", split="test", start=0.3),
    ]
    assert build(write_pairs(tmp_path / "pairs.csv", rows), out=tmp_path / "out", jobs=1).warnings
    result = verify(tmp_path / "out")
    assert result.faults == (f"{tmp_path / 'out'}: a2 (test) and a (train) hold the same recording",)
    assert "1 work in more than one split" in result.warnings[0]


def test_the_manuals_example(out, monkeypatch, capsys):
    monkeypatch.chdir(out.parent)
    for block in python_blocks("formats"):
        exec(block, {})
    assert capsys.readouterr().out.splitlines() == ["tiny (4, 216, 5) (4, 12)", "tiny 0.75 2"]
