import datetime
import hashlib
import io
import json
import random
import shutil
import zipfile
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import soundfile
import stand_ins
from click.testing import CliRunner
from stand_ins import arrays, write, write_audio
from zips import zipped

import scoreaudio
from scoreaudio.alignment.result import Alignment
from scoreaudio.audio.synthesis import with_rubato
from scoreaudio.catalog.zips import package
from scoreaudio.catalog.zips.tracks import zip_tracks
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError
from scoreaudio.labels import frame_labels
from scoreaudio.manifest import read_manifest
from scoreaudio.records import BAR, SPAN, make_notes
from scoreaudio.shard import read_shard
from scoreaudio.timebase import HOP_SAMPLES, RATE_HZ
from scoreaudio.track import LabelSource, Reader, Track

IDS = ("=Müller; take 1", "excerpt")


def awkward_alignment(path):
    """Times a hair's breadth from frame centres, which any rounding would move to other frames."""
    notes = with_rubato(stand_ins.written())
    notes["instrument"] = "=Flöte; I".encode()
    for name, direction in ("start", 0), ("end", 99):
        notes[name] = np.nextafter(np.round(notes[name] * RATE_HZ / HOP_SAMPLES) * HOP_SAMPLES / RATE_HZ, direction)
    masked = np.array([(notes["start"][5], notes["end"][9], b"cadenza")], SPAN)
    bars = np.array([(0.5, 2.5, 1, 1, 0.25), (2.5, 4.1, 1, 2, np.nan)], BAR)
    repairs = (f"{path.parent}/some folder/bars.csv:3: a bar of 3/4 was dropped",)
    return Alignment(notes, bars, masked, transposition=-2, trust=0.875, repairs=repairs)


def build_corpus(folder):
    audio = write_audio(folder / "private/one/audio.wav", stand_ins.played())
    concert = write_audio(folder / "private/two/audio.wav", stand_ins.played(seed=1))
    notes = stand_ins.note_rows(stand_ins.played(seed=1))
    tracks = [
        Track(
            id=IDS[0],
            audio=(audio,),
            label_source=LabelSource.PUBLISHED,
            notes=Reader(awkward_alignment, (audio,)),
            chords=write(folder / "chords.lab", "0 4 C:7/E\n4 9 N\n"),
            keys=write(folder / "keys.lab", "0 9 Eb:min\n"),
            split="test",
            targets=("pitch_class",),
            licence="CC0 1.0",
            citation="The made-up corpus, 2020",
        ),
        Track(
            id=IDS[1],
            audio=(concert,),
            start_s=2.0,
            end_s=14.0,
            label_source=LabelSource.PUBLISHED,
            notes=stand_ins.write_rows(folder / "notes.csv", "start;end;pitch;pitchclass", notes),
            split="train",
        ),
    ]
    assert not scoreaudio.build(tracks, out=folder / "out", jobs=1).failed
    return scoreaudio.publish(folder / "out", folder / "annotations.zip").path


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build_corpus(tmp_path_factory.mktemp("corpus"))


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def assert_same_labels(out, rebuilt, ids):
    assert [(row.id, row.message) for row in read_manifest(rebuilt) if row.status == "failed"] == []
    for id in ids:
        first, second = arrays(out, id), arrays(rebuilt, id)
        assert all(np.array_equal(first[name], second[name]) for name in first), id


def test_a_rebuild_gives_the_same_shards(published, tmp_path):
    out = published.parent / "out"
    result = CliRunner().invoke(main, ["build", str(published), str(published.parent), "-o", str(tmp_path), "--jobs=1"])
    assert result.exit_code == 0, result.output
    assert_same_labels(out, tmp_path, IDS)
    assert not arrays(tmp_path, IDS[0])["valid"].all()
    for id in IDS:
        first, second = read_shard(out / f"{id}.h5"), read_shard(tmp_path / f"{id}.h5")
        assert np.array_equal(arrays(out, id, ["hcqt"])["hcqt"], arrays(tmp_path, id, ["hcqt"])["hcqt"])
        for name in ("split", "work", "targets", "licence", "citation", "audio"):
            assert getattr(first, name) == getattr(second, name)
        for name in ("notes", "bars", "masked"):
            assert getattr(first.alignment, name).tobytes() == getattr(second.alignment, name).tobytes()
        assert (first.chords.tolist(), first.keys.tolist()) == (second.chords.tolist(), second.keys.tolist())
        assert (first.alignment.trust, first.alignment.transposition) == (
            second.alignment.trust,
            second.alignment.transposition,
        )


def test_the_same_audio_in_another_format_gives_the_same_labels(published, tmp_path):
    for id, folder in zip(IDS, ("one", "two"), strict=True):
        soundfile.write(tmp_path / f"{id}.FLAC", *soundfile.read(published.parent / "private" / folder / "audio.wav"))
    scoreaudio.build(published, tmp_path, out=tmp_path / "out", jobs=1)
    assert_same_labels(published.parent / "out", tmp_path / "out", IDS)


def test_a_copy_with_another_lead_in_is_fitted_and_another_recording_is_refused(published, tmp_path):
    write_audio(tmp_path / f"{IDS[0]}.wav", stand_ins.played(), lead_in_s=1.5)
    write_audio(tmp_path / f"{IDS[1]}.wav", stand_ins.played(seed=7))
    scoreaudio.build(published, tmp_path, out=tmp_path / "out", features=False, jobs=1)
    assert [row.status for row in read_manifest(tmp_path / "out")] == ["ok", "failed"]
    first, second = (read_shard(out / "out" / f"{IDS[0]}.h5").alignment for out in (published.parent, tmp_path))
    assert second.notes["start"] == pytest.approx(first.notes["start"] + 1.5, abs=0.04)
    assert second.masked["start"] == pytest.approx(first.masked["start"] + 1.5, abs=0.04)


def test_labels_alone_need_no_audio_even_from_a_zip_that_was_packed_again(published, tmp_path):
    again = write(tmp_path / "again.zip", zipped({f"folder/{name}": data for name, data in members(published).items()}))
    scoreaudio.build(again, out=tmp_path / "out", features=False, jobs=1)
    assert_same_labels(published.parent / "out", tmp_path / "out", IDS)


@pytest.mark.parametrize("name", [release.name for release in scoreaudio.datasets()])
def test_each_dataset_goes_round_from_its_own_folder_and_never_takes_a_decoy(name, tmp_path):
    stand_in = getattr(stand_ins, name)(tmp_path / "data")
    scoreaudio.build(name, tmp_path / "data", out=tmp_path / "out", features=False, jobs=1)
    path = scoreaudio.publish(tmp_path / "out", tmp_path / "annotations.zip").path
    scoreaudio.build(path, tmp_path / "data", out=tmp_path / "again", features=False, jobs=1)
    assert_same_labels(tmp_path / "out", tmp_path / "again", [stand_in.id])
    assert read_shard(tmp_path / "again" / f"{stand_in.id}.h5").audio == (str(stand_in.audio),)
    stand_in.audio.unlink()
    assert [track.audio for track in zip_tracks(path, tmp_path / "data")] == [()]


def test_the_bytes_do_not_depend_on_the_place_or_time(published, tmp_path):
    assert build_corpus(tmp_path).read_bytes() == published.read_bytes()
    assert {entry.date_time[0] for entry in zipfile.ZipFile(io.BytesIO(published.read_bytes())).infolist()} == {1980}


def test_it_has_checksums_terms_and_no_audio_or_paths(published):
    files = members(published)
    sums = {line[66:]: line[:64] for line in files.pop("SHA256SUMS").decode().splitlines()}
    assert sums == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {name.rpartition(".")[2] for name in files} == {"csv", "jams", "json", "md", "txt"}
    everything = b"".join(files.values()).decode()
    assert not any(part in everything for part in (published.parent.name, "private", "some folder"))
    assert '"bars.csv:3: a bar of 3/4 was dropped"' in everything
    assert b"CC0 1.0" in files["LICENSE.txt"] and b"No licence is stated" in files["LICENSE.txt"]
    assert files["CITATIONS.txt"] == b"The made-up corpus, 2020\n"
    assert files[f"02_Annotations/ann_audio_note/{IDS[1]}.csv"].startswith(b"start;end;pitch;pitchclass;instrument")
    assert b",test," in files["tracks.csv"] and b",0.875," in files["tracks.csv"]


def test_the_pitch_class_table_gives_the_pitch_class_frames(published):
    table = members(published)[f"02_Annotations/ann_audio_pitchclass/{IDS[0]}.csv"]
    start_s, end_s, pitch_class = np.loadtxt(io.BytesIO(table), delimiter=";", skiprows=1).T
    expected = arrays(published.parent / "out", IDS[0])["pitch_class"]
    assert len(start_s) < len(stand_ins.written())
    assert np.array_equal(frame_labels(make_notes(start_s, end_s, 60 + pitch_class), len(expected))[1], expected)


def test_jams_is_valid(published):
    import jams

    jam = jams.load(io.StringIO(members(published)[f"jams/{IDS[0]}.jams"].decode()), validate=True, strict=True)
    values = {annotation.namespace: [row.value for row in annotation.data] for annotation in jam.annotations}
    assert sorted(values.pop("note_midi")) == sorted(stand_ins.written()["pitch"].tolist())
    assert values == {"chord": ["C:7/3", "N"], "key_mode": ["Eb:minor"], "segment_open": ["cadenza"]}


def test_mlcroissant_accepts_the_metadata_and_reads_the_tracks(published, tmp_path):
    import mlcroissant

    shutil.unpack_archive(published, tmp_path)
    dataset = mlcroissant.Dataset(tmp_path / "croissant.json")
    assert not dataset.metadata.ctx.issues.errors
    records = list(dataset.records("tracks"))
    expected = [(b"test", 0.875), (b"train", read_manifest(published.parent / "out")[1].trust)]
    assert [(row["tracks/split"], row["tracks/trust"]) for row in records] == expected


def croissant_of(path, folder):
    import mlcroissant

    shutil.unpack_archive(path, folder)
    metadata = mlcroissant.Dataset(folder / "croissant.json").metadata
    assert not metadata.ctx.issues.warnings
    return metadata.url, [one.name for one in metadata.creators], str(metadata.date_published.date()), metadata.license


def test_the_options_complete_the_croissant_metadata(published, tmp_path):
    command = ["publish", str(published.parent / "out"), "-o", str(tmp_path / "a.zip"), "--licence", "CC-BY-NC-4.0"]
    assert "--url, --creator, --date" in CliRunner().invoke(main, command).output
    credit = ["--url", "https://example.org/a", "--creator", "A, B", "--creator", "Weiß", "--date", "2024-05-31"]
    assert "Croissant" not in CliRunner().invoke(main, command + credit).output
    licences = [f"https://creativecommons.org/{terms}/" for terms in ("licenses/by-nc/4.0", "publicdomain/zero/1.0")]
    assert croissant_of(tmp_path / "a.zip", tmp_path / "a") == (credit[1], ["A, B", "Weiß"], "2024-05-31", licences)

    options = {"url": credit[1], "creator": ["A, B", "Weiß"], "date": datetime.date(2024, 5, 31)}
    again = scoreaudio.publish(published.parent / "out", tmp_path / "b.zip", licence="CC-BY-NC-4.0", **options)
    assert again.path.read_bytes() == (tmp_path / "a.zip").read_bytes()


@pytest.mark.parametrize("release", scoreaudio.datasets(), ids=lambda release: release.name)
def test_a_release_brings_its_own_credit(release, tmp_path):
    getattr(stand_ins, release.name)(tmp_path / "data")
    scoreaudio.build(release.name, tmp_path / "data", out=tmp_path / "out", labels="published", features=False, jobs=1)
    path = scoreaudio.publish(tmp_path / "out", tmp_path / "a.zip").path
    url, creators, date, [licence] = croissant_of(path, tmp_path / "a")
    assert release.downloads[0].url.startswith(f"{url}/files/")
    assert creators and all(part in release.citation for part in (date[:4], *(name.split()[-1] for name in creators)))
    assert licence.startswith("https://creativecommons.org/licenses/by") and f"({licence})" in release.licence


def test_a_corpus_named_like_a_release_does_not_get_its_credit(tmp_path):
    notes = write(tmp_path / "notes.csv", "start;end;pitch\n0;1;60\n")
    track = Track(id="a", dataset="smd", label_source=LabelSource.PUBLISHED, notes=notes)
    scoreaudio.build([track], out=tmp_path / "out", features=False, jobs=1)
    path = scoreaudio.publish(tmp_path / "out", tmp_path / "a.zip", licence="Ask us", creator="Me", date="2020").path
    assert croissant_of(path, tmp_path / "a") == (None, ["Me"], "2020-01-01", ["Ask us"])


@pytest.mark.parametrize("options", [{"date": "31.5.2024"}, {"date": "2024-02-30"}, {"url": "example.org"}])
def test_a_bad_date_or_url_is_refused(published, tmp_path, options):
    with pytest.raises(DatasetError, match=f"the {next(iter(options))} must"):
        scoreaudio.publish(published.parent / "out", tmp_path / "a.zip", **options)


def test_a_zip_of_format_1_still_rebuilds_whole(tmp_path):
    """The zip and the shard that it was made from were written by release 0.1.0."""
    stored = Path(__file__).with_name("format_1")
    scoreaudio.build(stored / "tiny.zip", out=tmp_path, features=False, jobs=1)
    assert_same_labels(stored, tmp_path, ["tiny"])
    first, second = read_shard(stored / "tiny.h5"), read_shard(tmp_path / "tiny.h5")
    for name in ("dataset", "work", "version", "split", "targets", "licence", "citation", "sample_count"):
        assert getattr(first, name) == getattr(second, name)
    for name in ("transposition", "tuning_cents", "trust", "repairs"):
        assert getattr(first.alignment, name) == getattr(second.alignment, name)
    for rows_of in map(attrgetter, ("chords", "keys", "alignment.notes", "alignment.bars", "alignment.masked")):
        assert len(rows_of(first)) and rows_of(first).tobytes() == rows_of(second).tobytes()


def with_index(files, change):
    index = json.loads(files["scoreaudio.json"])
    change(index)
    return zipped({**files, "scoreaudio.json": json.dumps(index)})


NOTES = f"02_Annotations/ann_audio_note/{IDS[1]}.csv"
DAMAGE = {
    "damaged, or not an archive": lambda files: zipped(files)[:-100],
    "not an archive": lambda files: b"",
    "did not write it": lambda files: zipped({"README.txt": b"another zip"}),
    "excerpt.csv does not match its checksum": lambda files: zipped({**files, NOTES: files[NOTES] + b"1;2;60\n"}),
    "excerpt.csv is missing": lambda files: zipped({name: data for name, data in files.items() if name != NOTES}),
    "has format 2": lambda files: with_index(files, lambda index: index.update(format_version=2)),
    "outside the output folder": lambda files: with_index(files, lambda index: index["tracks"][0].update(id="../a")),
    "is repeated": lambda files: with_index(files, lambda index: index["tracks"][0].update(id=IDS[1])),
    "trust cannot be 'high'": lambda files: with_index(files, lambda index: index["tracks"][0].update(trust="high")),
    "length of excerpt": lambda files: with_index(files, lambda index: index["tracks"][1].update(sample_count=10**15)),
    "scoreaudio.json is damaged": lambda files: zipped({**files, "scoreaudio.json": b"[]"}),
    "more than the limit of 1 MiB": lambda files: zipped({**files, "zeros": bytes(1 << 20)}),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_zip_gets_one_message_and_leaves_no_output(published, tmp_path, monkeypatch, cause):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 1 << 20)
    path = write(tmp_path / "bad.zip", DAMAGE[cause](members(published)))
    result = CliRunner().invoke(main, ["build", str(path), str(published.parent), "-o", str(tmp_path / "out")])
    (message,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert "bad.zip" in message and cause in message
    assert not (tmp_path / "out").exists()


def test_a_changed_byte_is_refused_or_harmless(published, tmp_path):
    sound, draw, refused = published.read_bytes(), random.Random(0), 0
    expected = package.Package(published).entries
    for trial in range(300):
        data = bytearray(sound)
        # Half of them in the zip's directory, which no CRC covers.
        data[draw.randrange(len(data) - 1500 if trial % 2 else 0, len(data))] ^= 1 << draw.randrange(8)
        try:
            opened = package.Package(write(tmp_path / "changed.zip", bytes(data)))
            opened.verify()
        except DatasetError:
            refused += 1
        else:
            assert opened.entries == expected
    assert refused > 150


def test_publish_refuses_what_it_cannot_do_and_leaves_no_zip(published, tmp_path):
    out = shutil.copytree(published.parent / "out", tmp_path / "out")
    with pytest.raises(DatasetError, match=r"must end in \.zip"):
        scoreaudio.publish(out, out / "excerpt.h5")
    (out / "excerpt.h5").write_bytes(b"damaged")
    with pytest.raises(DatasetError, match=r"excerpt\.h5: damaged"):
        scoreaudio.publish(out, tmp_path / "annotations.zip")
    assert list(tmp_path.iterdir()) == [out]


def test_the_command_fills_in_only_missing_licences(published, tmp_path):
    command = ["publish", str(published.parent / "out"), "-o", str(tmp_path / "a.zip")]
    assert "Without a licence: 1" in CliRunner().invoke(main, command).output
    assert "Without" not in CliRunner().invoke(main, [*command, "--licence", "CC BY 4.0"]).output
    assert [track.licence for track in zip_tracks(tmp_path / "a.zip")] == ["CC0 1.0", "CC BY 4.0"]


def test_paths_may_be_relative_and_plain_text(published, tmp_path, monkeypatch):
    shutil.copytree(published.parent / "out", tmp_path / "out")
    shutil.copytree(published.parent / "private", tmp_path / "my_audio")
    monkeypatch.chdir(tmp_path)
    scoreaudio.publish("out", "annotations.zip", licence="CC BY 4.0")
    scoreaudio.build("annotations.zip", "my_audio", out="rebuilt")
    assert_same_labels(tmp_path / "out", tmp_path / "rebuilt", IDS)


def test_real_songs_go_round(real_data, tmp_path):
    folder = real_data / "datasets/swd"
    scoreaudio.build("swd", folder, out=tmp_path / "out", jobs=1)
    path = scoreaudio.publish(tmp_path / "out", tmp_path / "swd.zip").path
    scoreaudio.build(path, folder, out=tmp_path / "again", jobs=1)
    assert_same_labels(tmp_path / "out", tmp_path / "again", [f"Schubert_D911-{song}_HU33" for song in (18, 19, 22)])
