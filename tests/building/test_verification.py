from tiny_datasets import track, write_dataset

from scoreaudio import verify


def test_a_work_in_two_splits_is_named_however_it_is_spelled(tmp_path):
    tracks = [track("a", work="Étude no. 1"), track("t", "test", work="etude_no1"), track("u", "test", work="etude 11")]
    assert verify(write_dataset(tmp_path, tracks)).warnings == (
        f"{tmp_path}: 1 work in more than one split, such as etude_no1",
    )
