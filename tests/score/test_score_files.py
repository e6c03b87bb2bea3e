"""Score files as people bring them, broken ones, the cache and the command."""

import pickle
import random
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from doc_examples import python_blocks
from score_cases import FORMS, KERN, MIDI, all_cases, metre, off, on
from small_scores import form_as_musicxml, kern, mei, mei_measure, mei_note, midi, musicxml
from zips import zipped

import scoreaudio
import scoreaudio.score
from scoreaudio.cli import main
from scoreaudio.errors import ScoreAudioError, ScoreError
from scoreaudio.score import formats, markup, read_score

MINUET = form_as_musicxml(FORMS["minuet"][0]).replace("Part 0", "Flûte à bec")
FUZZ_ROUNDS = 400
CONTAINER = '<container><rootfiles><rootfile full-path="music/main.xml"/></rootfiles></container>'


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


VARIANTS = {
    "ÉTUDE no 1.XML": MINUET,
    "utf16.xml": MINUET.replace("UTF-8", "UTF-16").encode("utf-16"),
    "utf16-big-endian.xml": MINUET.replace("UTF-8", "UTF-16").encode("utf-16-be"),
    "saved-as-utf16.xml": MINUET.encode("utf-16"),
    "saved-as-utf8.xml": MINUET.replace("UTF-8", "UTF-16"),
    "bom.xml": ("\r\n" + MINUET).encode("utf-8-sig"),
    "latin.xml": MINUET.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "listed.MXL": zipped({"a.xml": "<other/>", "META-INF/container.xml": CONTAINER, "music/main.xml": MINUET}),
    "unlisted.mxl": zipped({"__MACOSX/._a.musicxml": "junk", "a.musicxml": MINUET.encode("utf-16")}),
    "spread-out.xml": MINUET.replace("<note", " " * 9000 + "<note").replace("<part ", f"<!--{' ' * 20000}--><part "),
    "namespace.xml": MINUET.replace("<score-partwise", '<score-partwise xmlns="urn:example"'),
    "not-packed.mxl": MINUET,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name):
    clean = scoreaudio.notes(saved(tmp_path, "clean.musicxml", MINUET))
    assert scoreaudio.notes(saved(tmp_path, name, VARIANTS[name])).tobytes() == clean.tobytes()


def test_kern_from_another_system(tmp_path):
    text = "!!!COM: Dvořák\n\n" + KERN["spines split and join"][0]
    clean = scoreaudio.notes(saved(tmp_path, "a.krn", text))
    for content in (text.replace("\n", "\r\n").encode("cp1250"), text.encode("utf-16")):
        assert scoreaudio.notes(saved(tmp_path, "B.KRN", content)).tobytes() == clean.tobytes()


_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
_NESTED = "|: A " * 30 + "B :| " * 30
BROKEN = {
    "empty.mid": (b"", "empty"),
    "text.mid": (b"this is not music", "not a valid MIDI"),
    "cut.mid": (MIDI["drum channel"][0][:-9], "cut off"),
    "drums.mid": (midi([on(0, 38, 9), off(9, 38, 9)]), "no pitched notes"),
    "endless.mid": (midi([metre(0, 1, 128), on(0), off(2**27)], division=1), "limit of 100,000 bars"),
    "cut.xml": (MINUET[:600], "broken or cut off.*line 2"),
    "page.xml": ("<html/>", "neither MusicXML nor MEI"),
    "rests.xml": (musicxml(["r:4"]), "no pitched notes"),
    "duration.xml": (musicxml(["C4:4", "D4:1"]).replace(">120</dur", ">long</dur"), "Part 0, bar 2.*'long'"),
    "divisions.xml": (musicxml(["C4:4"]).replace(">120<", ">0<"), "bar 1: divisions is '0'"),
    "step.xml": (musicxml(["C4:4"]).replace(">C<", ">H<"), "bar 1: 'H' is not a note name"),
    "high.xml": (musicxml(["C4:4", "B9:4"]), "bar 2: pitch 131"),
    "segno.xml": (form_as_musicxml("A B ds"), "bar 2: D.S., but there is no segno"),
    "passes.xml": (form_as_musicxml("A :|x1000000"), "limit of 100 passes"),
    "nested.xml": (form_as_musicxml(_NESTED), "limit of"),
    "long.xml": (musicxml(["C4:1000000"]), "limit of 24 hours"),
    "entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{_ENTITIES}]><a>&e10;</a>', "XML is broken"),
    "cut.mxl": (VARIANTS["listed.MXL"][:200], "archive is damaged"),
    "pictures.mxl": (zipped({"a.png": ""}), "no MusicXML"),
    "prose.krn": ("Dear reader", r"no \*\*kern spine"),
    "fields.krn": (kern("4c & 4d;4e;4f & 4g"), "line 3: 1 fields, but 2 spines"),
    "spaces.krn": ("**kern  **kern\n4c  4d\n*-  *-\n", "line 1: spines must be separated by tabs"),
    "cut.krn": ("**kern\n=1\n4c\n4d\n", "cut off"),
    "section.krn": (kern("*>[A,B];*>A;1c"), "section 'B'"),
    "duration.mei": (mei(mei_measure(mei_note("C4", "x"), n=7)), "bar 7: a duration is 'x'"),
    "copy.mei": (mei(mei_measure('<beam xml:id="a"><beam copyof="#a"/></beam>')), "copy themselves"),
    "columns.csv": ("a;b\n1;2\n", "no column named"),
    "score.pdf": (b"%PDF", r"suffix.*\.musicxml"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files_get_one_message_and_no_output(tmp_path, name):
    content, cause = BROKEN[name]
    path = saved(tmp_path, name, content)
    with pytest.raises(ScoreAudioError, match=f"{name}.*{cause}"):
        read_score(path)
    result = CliRunner().invoke(main, ["notes", str(path), "-o", str(tmp_path / "out.csv")])
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert list(tmp_path.iterdir()) == [path]


def test_an_archive_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(markup, "MAX_BYTES", 10_000)
    with pytest.raises(ScoreError, match="10,000 bytes when unpacked"):
        read_score(saved(tmp_path, "a.mxl", zipped({"a.xml": MINUET + " " * 10_000})))


def mutated(content, rng):
    """Bytes of a MIDI file, or the words and signs of a text, are dropped, repeated or swapped for awkward ones."""
    pieces = [bytes([byte]) for byte in content] if content[:4] == b"MThd" else re.findall(rb"<[^>]*/>|\w+|\W", content)
    awkward = [b"0", b"-1", b"999999999", b"1e400", b"nan", b"", b"\xff", b"\0", b"*^", b"*v", b"q", b"0.0001"]
    for _ in range(rng.randint(1, 3)):
        values = [place for place, piece in enumerate(pieces) if piece.isdigit() or piece.endswith(b"/>")]
        place = rng.choice(values) if values and rng.random() < 0.7 else rng.randrange(len(pieces))
        pieces[place] = rng.choice([rng.choice(awkward), rng.choice(pieces), pieces[place] * 2])
    return b"".join(pieces)


def check_sound(score):
    for order in (score.route, score.bar_order("none"), score.route[::-1]):
        played = score.play(order)
        notes, bars = played.notes, played.bars
        assert (notes["end"] > notes["start"]).all() and (notes["start"] >= 0).all()
        assert (np.diff(notes["start"]) >= 0).all() and np.isfinite(notes["end"]).all()
        assert (bars["end"] >= bars["start"]).all() and (bars["start"][1:] == bars["end"][:-1]).all()
    assert all(a >= 0 and a + 1 < b <= len(score.route) for a, b in score.shortcuts)


@pytest.mark.parametrize("suffix", [".musicxml", ".krn", ".mei", ".mid"])
def test_damaged_files_are_read_soundly_or_refused(tmp_path, suffix):
    rng = random.Random(suffix)
    contents = [content for _, kind, content, _ in all_cases() if kind == suffix]
    outcomes = set()
    for _ in range(FUZZ_ROUNDS):
        try:
            check_sound(read_score(saved(tmp_path, f"a{suffix}", mutated(rng.choice(contents), rng))))
            outcomes.add("read")
        except ScoreError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_signs_in_any_order_give_a_sound_route(tmp_path):
    rng = random.Random(0)
    before = ["|:", "[1", "[2", "[1,2", "[3", "segno", "coda", "trio", *[""] * 8]
    after = [":|", ":|", ":|x3", "]", "||", "fine", "tocoda", "dc", "dc_al_fine", "dc_al_coda", *[""] * 10]
    for _ in range(FUZZ_ROUNDS):
        form = " ".join(f"{rng.choice(before)} {bar} {' '.join(rng.sample(after, 2))}" for bar in "ABCDEFG")
        try:
            check_sound(read_score(saved(tmp_path, "a.xml", form_as_musicxml(form))))
        except ScoreError as error:
            assert "in a repeated ending" in str(error)


@pytest.fixture
def parses(tmp_path, monkeypatch):
    """The paths that were really parsed, with an empty cache."""
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(tmp_path / "cache"))
    paths, parse = [], formats._Printed._parse
    monkeypatch.setattr(formats._Printed, "_parse", lambda *given: paths.append(Path(given[-1])) or parse(*given))
    return paths


def test_jobs_that_share_a_score_parse_it_once(tmp_path, parses):
    scores = []
    paths = [saved(tmp_path, f"{n}.xml", MINUET) for n in range(4)]
    jobs = [threading.Thread(target=lambda path=path: scores.append(read_score(path))) for path in paths]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert len(parses) == 1
    assert {score.name for score in scores} == set(map(str, paths))
    copies = [*scores, pickle.loads(pickle.dumps(scores[0]))]
    assert len({(score.repeats, score.play(score.bar_order()).notes.tobytes()) for score in copies}) == 1


def test_a_changed_score_or_reader_or_a_damaged_cache_is_parsed_again(tmp_path, parses, monkeypatch):
    path = saved(tmp_path, "a.xml", MINUET)
    read_score(path)
    saved(tmp_path, "a.xml", musicxml(["C4:4"]))
    assert len(scoreaudio.notes(path)) == 1
    for entry in (tmp_path / "cache").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:300])
    assert len(scoreaudio.notes(path)) == 1
    monkeypatch.setattr(formats, "READER_VERSION", 10**6)
    read_score(path)
    read_score(path)
    assert len(parses) == 4


def test_a_cache_that_cannot_be_written_is_passed_over(tmp_path, monkeypatch):
    path = saved(tmp_path, "a.xml", MINUET)
    monkeypatch.setenv("SCOREAUDIO_CACHE", str(path))
    assert len(scoreaudio.notes(path)) == 8


def test_the_command_writes_a_table_that_reads_back_as_a_score(tmp_path):
    bars = ["G3:1", "C4:2 D4:2", "r:1 E4:1 F4:2", "r:4", 'A4:0 G4:4 <barline><repeat direction="backward"/></barline>']
    path, out = saved(tmp_path, "a.xml", musicxml(bars, first=0)), tmp_path / "notes.csv"
    result = CliRunner().invoke(main, ["notes", str(path), "-o", str(out)])
    assert result.output == f"Wrote 14 notes (17.0 s) to {out}\n"
    assert out.read_text().startswith("start;end;pitch;")
    printed, table = (score.play(score.bar_order()) for score in map(read_score, (path, out)))
    assert table.notes.tobytes() == printed.notes.tobytes()
    assert table.bars[["start", "end", "measure"]].tolist() == printed.bars[["start", "end", "measure"]].tolist()
    assert read_score(out).written_bars["fill"][0] < 1


def test_a_table_without_measures_gets_made_up_bars(tmp_path):
    path = saved(tmp_path, "a.CSV", "Pitch,Start,End\n62,4.5,4.5\n60,1,5\n")
    score = read_score(path)
    assert (score.written_bars["measure"] == -1).all()
    assert score.play(score.route).bars["measure"].tolist() == [-1, -1, -1]
    assert scoreaudio.notes(path)[["start", "end", "pitch"]].tolist() == [(1, 5, 60), (4.5, 4.53, 62)]
    with pytest.raises(ScoreError, match="overwrite the score"):
        scoreaudio.notes(path, path)


def test_the_manual_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "minuet.musicxml", MINUET)
    exec("\n".join(python_blocks("scores.md")), {})
    assert (tmp_path / "notes.csv").exists()
    assert "(0, 1, 1, 2, 0, 1)" in capsys.readouterr().out


def test_small_notes_and_the_voice_octave_in_real_scores(real_data):
    songs = real_data / "datasets/swd/01_RawData"
    etude = real_data / "bench/cases/piano/Chopin_Etudes_op_25_1"
    for printed, twin in [
        (songs / "score_musicxml/Schubert_D911-12.xml", songs / "score_midi/Schubert_D911-12.mid"),
        (etude / "score.musicxml", etude / "score.mid"),
    ]:
        assert sorted(scoreaudio.notes(printed)["pitch"]) == sorted(scoreaudio.notes(twin)["pitch"])
