"""Which rows pairing finds, and which it must not."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from made_up import later, noise, perform, silence, write_score
from shelves import Shelves

import scoreaudio
from scoreaudio.alignment.listening import STEP_S
from scoreaudio.annotations.note_files import write_notes
from scoreaudio.audio import Recording
from scoreaudio.audio.synthesis import synthesize
from scoreaudio.pairing.choosing import Chooser
from scoreaudio.pairing.fit import Fit
from scoreaudio.pairing.sketch import Excerpt
from scoreaudio.pairing.tracing import Performance
from scoreaudio.records import make_notes
from scoreaudio.timebase import RATE_HZ


@pytest.fixture
def shelves(tmp_path):
    return Shelves(tmp_path)


def written(score):
    return score.play(score.bar_order()).notes


def slower(notes, times):
    notes["start"] *= times
    notes["end"] *= times
    return notes


def test_pieces_are_found_in_any_key_and_tempo_and_build_takes_the_table(shelves, tmp_path):
    scores = [shelves.score(f"{seed}.krn", seed) for seed in range(20)]
    shelves.record("a.wav", noise(3), perform(scores[7]), silence(1), noise(5))
    shelves.record("b.flac", slower(perform(scores[3], shift=-4), 4))
    shelves.record("c.ogg", slower(perform(scores[11], shift=5), 0.7))
    summary = shelves.pair(jobs=2)
    assert shelves.table.read_text().splitlines() == [
        "id,score,audio,start,end,work",
        "a,scores/7.krn,audio/a.wav,,,7",
        "b,scores/3.krn,audio/b.flac,,,3",
        "c,scores/11.krn,audio/c.ogg,,,11",
    ]
    assert (len(summary.without_recording), summary.without_score, summary.copies) == (17, {}, [])
    assert scoreaudio.build(shelves.table, out=tmp_path / "out", jobs=1, features=False).built == ("b", "a", "c")


def test_a_disc_gets_a_row_for_each_piece_in_its_own_key_and_tuning(shelves, tmp_path):
    one, two, three = (shelves.score(f"{seed}.krn", seed) for seed in (1, 2, 3))
    unknown = write_score(tmp_path / "unknown.krn", seed=4, bars=14)
    pieces = [
        synthesize(perform(one), tuning_cents=-20),
        synthesize(perform(two, shift=2), tuning_cents=30),
        synthesize(perform(unknown)),
        synthesize(perform(three)),
        synthesize(perform(three, seed=2)),
    ]
    gaps = [silence(0.5), noise(4), silence(0), silence(1), noise(3)]
    edges_s = shelves.record("disc.flac", *(part for both in zip(pieces, gaps, strict=True) for part in both))
    summary = shelves.pair()
    tracks = shelves.tracks()
    assert [(track.id, track.work) for track in tracks] == [
        ("disc-1", "1"),
        ("disc-2", "2"),
        ("disc-3", "3"),
        ("disc-3-2", "3"),
    ]
    music_s = edges_s[:-1].reshape(-1, 2) + np.array([0.5, -0.5])
    bounds_s = np.r_[-1, music_s.ravel(), edges_s[-1]]
    for track, place in zip(tracks, (0, 1, 3, 4), strict=True):
        before_s, first_s, last_s, after_s = bounds_s[2 * place : 2 * place + 4]
        assert before_s < (track.start_s or 0) < first_s
        assert last_s < track.end_s < after_s
    assert summary.without_score == {shelves.audio / "disc.flac": "no score matches it from 0:48 to 1:20"}
    rows = scoreaudio.build(shelves.table, out=tmp_path / "out", jobs=1, features=False).rows
    assert [(row.transposition, row.trust > 0.9) for row in rows] == [(0, True), (2, True), (0, True), (0, True)]


def test_a_last_chord_that_the_next_piece_begins_with_stays_with_its_own(shelves, tmp_path):
    unknown, notes = perform(write_score(tmp_path / "unknown.krn", seed=2)), perform(shelves.score("piece.krn", 1))
    opening = notes["start"] == notes["start"][0]
    faint = synthesize(notes[opening], notes["end"].max() + 1) / 100 + synthesize(
        notes[~opening], notes["end"].max() + 1
    )
    edges_s = shelves.record("disc.wav", unknown, notes[opening], silence(4), faint)
    shelves.pair()
    assert [edges_s[2] < track.start_s < edges_s[3] + 1.2 for track in shelves.tracks()] == [True]


def test_a_row_has_nothing_of_unknown_neighbours_that_no_pause_sets_off(shelves, tmp_path):
    unknown, piece = write_score(tmp_path / "unknown.krn", seed=2, bars=16), shelves.score("piece.krn", 1, bars=40)
    long, short = perform(unknown, range(12)), perform(unknown, range(12, 14))
    inner = later(perform(piece), short["end"].max() - 0.5)
    attacca = np.r_[short, inner, later(short, inner["end"].max() - 0.5)]
    edges_s = shelves.record("disc.wav", long, silence(1), attacca, silence(1), long)
    shelves.pair()
    (track,) = shelves.tracks()
    music_s = edges_s[2] + inner["start"].min(), edges_s[2] + inner["end"].max()
    assert (track.start_s, track.end_s) == pytest.approx(music_s, abs=1)


@pytest.mark.parametrize(("start_s", "end_s"), [(30, 112), (30, 170), (5, 112)])
def test_a_variation_that_the_search_took_for_a_repeat_of_its_theme_is_a_piece_of_its_own(start_s, end_s):
    def traced(score, gain, first_s, last_s):
        first, last = round(first_s / STEP_S), round(last_s / STEP_S)
        return Performance(score, 0, gain, first, last, last - 1, 0, 99, 0, 0, True)

    def fit_of(score, span):
        """The theme sounds for 75 s, and the variation from 76 s."""
        turn = max(round((75.5 - (span.start_s or 0)) / STEP_S), 0)
        steps = round((span.end_s - (span.start_s or 0)) / STEP_S)
        masked = [0, turn] if score == "variation" else [turn, max(steps, turn)]
        return Fit(0.99, (masked[1] - masked[0]) / steps, 0, 0, [masked], [turn], [turn] * (score != "variation"))

    time_s = np.arange(round(200 / STEP_S)) * STEP_S
    silent = (np.abs(time_s - 75.5) < 0.5) | (np.abs(time_s - end_s - 0.5) < 0.5)
    sound = np.outer(~silent, np.ones(12))
    heard = SimpleNamespace(steps=len(time_s), silent=silent, musical=~silent, sound=sound, onset=sound, power=~silent)
    performances = [
        traced(*one, end_s) for one in (("theme", 800, 0), ("edition", 790, 0), ("variation", 550, start_s))
    ]
    theme, variation = Chooser(performances, heard, fit_of).findings().pieces
    assert (theme.score, theme.editions, variation.score) == ("theme", ("edition",), "variation")
    assert Chooser(performances, heard, lambda *_: None).findings().near_misses == []  # `build` would refuse those
    assert [*theme.span, *variation.span] == pytest.approx([0, 75.5, 75.5, end_s + 0.5], abs=1)


def test_a_repeat_that_the_score_lacks_does_not_divide_a_piece(shelves):
    score = shelves.score("piece.krn", 1, bars=16)
    shelves.record("take.wav", perform(score, range(8)), perform(score, seed=2))
    shelves.pair()
    assert [(track.start_s, track.end_s) for track in shelves.tracks()] == [(None, None)]


def test_movements_and_excerpts_in_several_files_share_a_work(shelves, tmp_path):
    movements = [write_score(tmp_path / f"{seed}.krn", seed=seed) for seed in (1, 2)]
    write_notes(np.r_[written(movements[0]), later(written(movements[1]), 25)], shelves.scores / "sonata.mid")
    shelves.score("second.krn", 2)
    shelves.record("1.wav", perform(movements[0]))
    shelves.record("2.wav", perform(movements[1]))
    shelves.pair()
    assert shelves.pairs()[0] == ("sonata.mid", "1.wav")
    assert [track.work for track in shelves.tracks()] == ["sonata", "sonata"]


def test_each_recording_takes_the_edition_that_fits_best_and_all_share_a_work(shelves):
    plain, repeated = shelves.score("plain.krn", 1, bars=16), shelves.score("r.krn", 1, bars=16, barlines={9: ":|!"})
    high, faulty = written(repeated), written(plain)
    high["pitch"] += 3
    faulty["pitch"][5::14] += 1
    write_notes(high, shelves.scores / "high.mid")
    write_notes(faulty, shelves.scores / "faulty.mid")
    shelves.record("a.wav", perform(repeated))
    shelves.record("b.wav", perform(repeated, shift=3, seed=2))
    summary = shelves.pair()
    assert shelves.pairs() == [("r.krn", "a.wav"), ("high.mid", "b.wav")]
    assert len({track.work for track in shelves.tracks()}) == 1
    assert ({path.name for path in summary.other_editions}, summary.without_recording) == (
        {"plain.krn", "faulty.mid"},
        {},
    )


def test_another_setting_of_the_tune_gets_no_row_though_build_would_take_it(shelves, tmp_path):
    score = shelves.score("setting.krn", 1, bars=20)
    notes = perform(score)
    notes["pitch"][np.flatnonzero(notes["pitch"] < 60)[::3]] -= 3
    shelves.record("other.wav", notes)
    assert scoreaudio.align(score, shelves.audio / "other.wav").trust > 0.5
    summary = shelves.pair()
    assert summary.rows == 0
    assert "resembles" in summary.without_score[shelves.audio / "other.wav"]


def test_a_quotation_gets_no_row(shelves, tmp_path):
    theme, other = shelves.score("theme.krn", 1, bars=30), write_score(tmp_path / "other.krn", seed=2, bars=20)
    shelves.record("fantasy.wav", perform(other, range(10)), perform(theme, range(6)), perform(other, range(10, 20)))
    assert shelves.pair().rows == 0


def test_practised_scales_get_no_row_for_a_score_that_has_one(shelves, truth):
    up = np.array([48 + 12 * (step // 7) + (0, 2, 4, 5, 7, 9, 11)[step % 7] for step in range(22)])
    start_s = 0.15 * np.arange(42)
    scale = make_notes(start_s, start_s + 0.15, np.r_[up, up[-2:0:-1]])
    write_notes(np.r_[truth, later(scale, truth["end"].max())], shelves.scores / "sonata.mid")
    shelves.record("practice.wav", scale, scale, scale)
    assert shelves.pair().rows == 0


def test_copies_of_a_recording_are_named_and_other_performances_are_not(shelves):
    score = shelves.score("piece.krn", 1)
    for name, seed in ("a.wav", 1), ("b.wav", 1), ("c.mp3", 1), ("d.wav", 2):
        shelves.record(name, perform(score, seed=seed))
    summary = shelves.pair()
    assert [(first.name, second.name) for first, second in summary.copies] == [("a.wav", "b.wav"), ("a.wav", "c.mp3")]
    assert [track.work for track in shelves.tracks()] == ["piece"] * 4


def test_inputs_too_short_to_match_are_leftovers(shelves, truth):
    write_notes(truth[:1], shelves.scores / "one-note.mid")
    for count in 1, 400, 5000, 50_000:
        shelves.record(f"{count}.wav", synthesize(truth)[RATE_HZ:][:count])
    summary = shelves.pair()
    assert (summary.rows, len(summary.without_recording), len(summary.without_score)) == (0, 1, 3)
    assert list(summary.unreadable.values()) == ["is silent"]


def test_an_excerpt_reads_as_a_recording_of_its_own():
    samples = np.arange(1, 101, dtype=np.float32)
    excerpt, copy = (
        Excerpt(Recording.from_samples(samples, RATE_HZ), 20, 50),
        Recording.from_samples(samples[20:50], RATE_HZ),
    )
    for start, stop in (-40, -10), (-5, 10), (5, 20), (25, 60), (35, 45), (-30, 99):
        assert excerpt.read(start, stop).tolist() == copy.read(start, stop).tolist()


def test_real_songs_on_one_disc(real_data, shelves):
    raw = real_data / "datasets/swd/01_RawData"
    songs = [soundfile.read(path, dtype="float32")[0] for path in sorted(raw.glob("audio_wav/*_HU33.wav"))]
    edges_s = shelves.record("disc.flac", *songs)
    scoreaudio.pair(raw / "score_midi", shelves.audio, shelves.table, jobs=1)
    tracks = shelves.tracks()
    assert [track.score.name[-6:] for track in tracks] == ["18.mid", "19.mid", "22.mid"]
    assert np.abs([[track.start_s or 0, track.end_s] for track in tracks] - np.c_[edges_s[:-1], edges_s[1:]]).max() < 5
