from collections import Counter
from pathlib import Path

import pytest

from scoreaudio.catalog.splits import assign_splits, split_works
from scoreaudio.track import Track


def track(name, score=None, audio=None, **more):
    return Track(id=name, score=Path(f"{score or name}.mid"), audio=(Path(f"{audio or name}.wav"),), **more)


def splits_of(tracks, sha256=None):
    return {track.id: track.split for track in assign_splits(tracks, sha256)}


@pytest.mark.parametrize("count", range(1, 12))
def test_training_comes_first_then_validation_then_test(count):
    for attempt in range(30):
        splits = Counter(split_works(f"{attempt}-{n}" for n in range(count)).values())
        assert set(splits) == set(["train", "validation", "test"][:count])
        assert splits["train"] >= count // 3


def test_a_tenth_is_held_out_twice():
    splits = Counter(split_works(map(str, range(2000))).values())
    assert 160 < splits["validation"] < 240
    assert 160 < splits["test"] < 240


def test_the_draw_is_the_same_in_every_release():
    held_out = {work: split for work, split in split_works("abcdefghijkl").items() if split != "train"}
    assert held_out == {"d": "validation", "i": "test", "j": "validation"}


def test_order_does_not_matter_and_further_works_move_few():
    tracks = [track(f"w{n}") for n in range(200)]
    assert splits_of(tracks) == splits_of(tracks[::-1])
    assert splits_of(tracks[:60]).items() <= splits_of(tracks).items()
    for count in range(1, 60):
        assert len(splits_of(tracks[:count]).items() - splits_of(tracks[: count + 1]).items()) <= 2


@pytest.mark.parametrize(
    ("first", "second", "sha256"),
    [
        (track("x", work="Étude, Op. 2"), track("y", work="etude op.2"), {}),
        (track("x"), track("y"), {Path("x.mid"): "same", Path("y.mid"): "same"}),
        (track("x"), track("y"), {Path("x.wav"): "same", Path("y.wav"): "same"}),
        (track("x", end_s=9), track("y", audio="x", start_s=9), {}),
        (track("x", work="one"), track("y", audio="x", work="two"), {}),
        (track("x"), Track(id="y", score=Path("x.musicxml")), {}),
    ],
)
def test_tracks_that_share_something_stay_together(first, second, sha256):
    assert set(splits_of([first, second], sha256).values()) == {"train"}  # two works would fill two splits


def test_named_works_from_one_concert_are_separate():
    tracks = [track("x", work="one", end_s=9), track("y", audio="x", work="two", start_s=9)]
    assert set(splits_of(tracks).values()) == {"train", "validation"}


def test_links_form_chains_and_lend_their_name():
    tracks = assign_splits([track("x", work="Trout"), track("y", score="x"), track("z", audio="y")])
    assert {(track.work, track.split) for track in tracks} == {("Trout", "train")}


def test_an_empty_split_follows_its_work_and_the_given_test_set_gets_no_more():
    others = [track(f"w{n}") for n in range(40)]
    splits = splits_of([track("x", split="test"), track("y", score="x"), track("z", audio="y"), *others])
    assert [name for name, split in splits.items() if split == "test"] == ["x", "y", "z"]
    assert {"train", "validation"} < set(splits.values())


def test_given_splits_are_kept_and_an_empty_one_never_trains_on_a_test_work():
    tracks = [track("x", split="train"), track("y", score="x", split="test"), track("z", score="x")]
    assert splits_of(tracks) == {"x": "train", "y": "test", "z": "test"}


def test_the_only_free_work_trains_unless_another_does():
    assert splits_of([track("x", split="test"), track("y")])["y"] == "train"
    assert splits_of([track("x", split="train"), track("y")])["y"] == "validation"


@pytest.mark.parametrize("unused", "abc")
def test_an_unused_work_does_not_take_the_place_of_training(unused):
    for other in set("abc") - {unused}:
        assert splits_of([track(unused, split="unused"), track(other)]) == {unused: "unused", other: "train"}


def splits_without(tracks, unbuilt):
    return {track.id: track.split for track in assign_splits(tracks, unbuilt=unbuilt)}


@pytest.mark.parametrize("count", [4, 5, 9, 40])
@pytest.mark.parametrize("split", ["validation", "test"])
def test_a_training_work_stands_in_for_a_held_out_split_that_failed(count, split):
    tracks = [track(f"w{n}{take}", score=f"w{n}") for n in range(count) for take in "ab"]
    before = splits_of(tracks)
    failed = [name for name in before if before[name] == split]
    moved = dict(splits_without(tracks, failed).items() - before.items())

    assert list(moved.values()) == [split, split]
    assert len({name[:-1] for name in moved}) == 1
    assert {before[name] for name in moved} == {"train"}
    assert splits_without(tracks, failed[1:]) == before


def test_no_work_stands_in_if_it_is_the_last_to_train_or_the_split_was_given():
    three = [track(name) for name in "abc"]
    before = splits_of(three)
    assert splits_without(three, [name for name in before if before[name] == "test"]) == before

    given = [track("x", split="test"), *(track(f"w{n}") for n in range(9))]
    assert splits_without(given, ["x"]) == splits_of(given)
