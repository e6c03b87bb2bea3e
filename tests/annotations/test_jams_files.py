import csv

import jams
import mir_eval
import numpy as np
import pytest

from scoreaudio.alignment.result import Alignment
from scoreaudio.annotations.harte import harte_label, parse_chord
from scoreaudio.annotations.jams_files import quick_dumps, to_jams
from scoreaudio.annotations.note_files import read_notes, write_notes
from scoreaudio.errors import TableError
from scoreaudio.records import SPAN, make_notes

NOTES = make_notes(
    [9000.1234, 0, 0, 1],
    [9001, 3, 1, 1],
    [127, 72, 60, 60],
    instrument=["箏".encode(), b"Vl. I", b"Klavier", b""],
    confidence=[0.25, 1, 0, np.nan],
)


def test_one_valid_annotation_has_all_notes_with_their_instruments(tmp_path):
    write_notes(NOTES, tmp_path / "n.jams", duration_s=9100)
    document = jams.load(str(tmp_path / "n.jams"), validate=True, strict=True)
    [annotation] = document.search(namespace="note_midi")
    assert list(annotation) == [(0, 3, 72, 1), (0, 1, 60, 0), (1, 0, 60, None), (9000.1234, 0.8766, 127, 0.25)]
    assert annotation.sandbox.instrument == ["Vl. I", "Klavier", "", "箏"]
    assert annotation.sandbox.program == [40, 0, None, None]
    assert document.file_metadata.duration == 9100
    assert read_notes(tmp_path / "n.jams").tobytes() == NOTES[[1, 2, 3, 0]].tobytes()


def test_an_alignment_becomes_a_valid_document_with_its_masks():
    document = Alignment(NOTES, masked=np.array([(4, 9, "applause")], SPAN)).to_jams()
    assert document.validate() and document.file_metadata.duration == 9001
    assert [(one.namespace, len(one.data)) for one in document.annotations] == [("note_midi", 4), ("segment_open", 1)]


def test_the_quick_text_is_the_librarys_own():
    document = to_jams(NOTES, keys=np.array([(0, 9, "Eb:min")], SPAN), title="Rückblick")
    assert quick_dumps(document) == document.dumps()


def part(rows, namespace="note_midi", sandbox=None, **metadata):
    observations = [jams.Observation(*row, *[None] * (4 - len(row))) for row in rows]
    return jams.Annotation(namespace, observations, annotation_metadata=metadata, sandbox=sandbox)


def read(folder, *annotations):
    (folder / "n.jams").write_text(jams.JAMS(annotations).dumps())
    return read_notes(folder / "n.jams")


def test_the_parts_of_another_writer_sound_together(tmp_path):
    notes = read(
        tmp_path,
        part([(1, 1, 40.2, "sure")], data_source="0"),
        part([(0, 1, 44.8)], data_source="1"),
        part([(0, 1, 110.0)], "note_hz", annotation_tools="converted"),
        part([], data_source="2"),
        part([(2, 1, 445.0), (3, 1, 0)], "note_hz", {"instrument": "voice"}, annotator={"name": "B"}),
        part([(0, 9, "C:maj")], "chord"),
    )
    expected = [(0, 1, 45, b""), (1, 2, 40, b""), (2, 3, 69, b"voice")]
    assert notes[["start", "end", "pitch", "instrument"]].tolist() == expected


def test_an_excerpt_cut_by_jams_gets_no_wrong_instruments(tmp_path):
    [annotation] = to_jams(NOTES).annotations
    annotation.duration = 9001
    assert read(tmp_path, annotation.slice(8000, 9001))[["pitch", "instrument"]].tolist() == [(127, b"")]


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        ([part([(0, 1, 60)], annotator={"name": "A"}), part([(0, 1, 61)], annotator={"name": "B"})], "annotators"),
        ([part([(0, 1, "C:maj")], "chord")], "no notes .* chord"),
        ([part([])], "no notes"),
        ([part([(2, 1, 440)])], "note at 2 s has no pitch"),
        ([part([(2, 1, None)])], "note at 2 s has no pitch"),
        ([part([(2, 1, -440)], "note_hz")], "note at 2 s has no pitch"),
        ([part([(2, -1, 60)])], "negative"),
        ([part([(90078, 34304, 60)])], "seconds"),
        ([part([(2, 1, "C4")])], "C4"),
    ],
)
def test_notes_that_cannot_be_labels_are_refused(tmp_path, annotations, cause):
    with pytest.raises(TableError, match=rf"n\.jams: .*{cause}"):
        read(tmp_path, *annotations)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00", b'{"notes": 1}', b'{"annotations": [{"data": 3}]}'])
def test_other_content_is_refused(tmp_path, content):
    (tmp_path / "n.jams").write_bytes(content)
    with pytest.raises(TableError, match=r"n\.jams: is not valid JAMS"):
        read_notes(tmp_path / "n.jams")


@pytest.mark.parametrize(
    ("label", "namespace", "value"),
    [
        ("C:min/D#", "chord", "C:min/b3"),
        ("A#:maj/F", "chord", "A#:maj/5"),
        ("C:dim7/A", "chord", "C:dim7/bb7"),
        ("C:aug/Ab", "chord", "C:aug/#5"),
        ("B:(bb3, b5, bb7)/Db", "chord", "B:(bb3,b5,bb7)/bb3"),
        ("F:7/A#", "chord", "F:7/4"),
        ("F/A", "chord", "F:maj/3"),
        ("C:none", "chord", "C:1"),
        ("D:min/b3", "chord", "D:min/b3"),
        ("X", "chord", "X"),
        ("V65", "segment_open", "V65"),
    ],
)
def test_chords_are_spelt_as_jams_wants_them(label, namespace, value):
    [chords] = to_jams(chords=np.array([(0, 1, label)], SPAN)).annotations
    assert chords.validate()
    assert (chords.namespace, chords.data[0].value) == (namespace, value)


def test_mir_eval_finds_the_root_and_bass_of_each_real_chord(real_data):
    labels = set()
    for path in real_data.glob("datasets/*/*2_Annotations/ann_audio_chord/*.csv"):
        labels |= {row["shorthand"] for row in csv.DictReader(path.read_text().splitlines(), delimiter=";")}
    assert len(labels) > 300
    for label in labels - {"N", "X"}:
        root, _, bass = mir_eval.chord.encode(harte_label(label))
        note = label.partition("/")[2]
        assert (root + bass) % 12 == (mir_eval.chord.pitch_class_to_semitone(note) if note else root)
        assert parse_chord(harte_label(label)) == parse_chord(label)
