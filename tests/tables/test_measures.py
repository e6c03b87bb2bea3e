import numpy as np
import pytest

from scoreaudio.errors import TableError
from scoreaudio.records import BAR
from scoreaudio.tables.measures import read_measures, write_measures

TIMES = [round(0.5 + 2.1 * bar + 0.2 * np.sin(bar), 3) for bar in range(24)]
ROWS = list(zip(TIMES, range(1, 25), strict=True))


@pytest.fixture
def read(tmp_path):
    def read(rows, form="{0};{1}", header="start;measure\n", duration_s=52.0, mark="."):
        text = header + "".join(form.format(*row).replace(".", mark) + "\n" for row in rows)
        (tmp_path / "bars.csv").write_text(text, "utf-8")
        return read_measures(tmp_path / "bars.csv", duration_s)

    return read


def rows_of(measures):
    return list(zip(measures.time_s.tolist(), measures.number.tolist(), strict=True))


@pytest.mark.parametrize(
    ("header", "form", "mark"),
    [
        ("time;measure\n", "{0:07.3f};{1:07.3f}", "."),
        ("\ufeffTakte, Aufnahme 1933;\n\nBar;Time (s)\n", "{1};{0}", ","),
        ("", "{0:.9f},{1}", "."),
        ("", '{0},"bar {1}"', "."),
        ("", "{0} {1} ", ","),
        ("", "{1},{0}", "."),
        ("Bars of song 19\n", "{0};{1};", ","),
        ("", "{0:.6f}\t{0:.6f}\t{1}", ","),
        ("", "{0}\t{0}\tm. {1}\n\\\t100.0\t200.0", "."),
        ("", "{0},{1}.1\n{0}1,{1}.2", "."),
    ],
)
def test_files_from_spreadsheets_and_audio_editors(read, header, form, mark):
    measures = read(ROWS, form, header, mark=mark)
    assert (rows_of(measures), measures.repairs, measures.numbered) == (ROWS, (), True)


@pytest.mark.parametrize("form", ["{0}", "{0},New Point", "{0}\t{0}\t", "{0}\t{0}5\t"])
def test_rows_without_numbers_are_counted(read, form):
    measures = read(ROWS, form, "")
    assert (rows_of(measures), measures.numbered) == (ROWS, False)
    assert "counted from 1" in measures.repairs[0]


@pytest.mark.parametrize(
    "numbers",
    [
        [0.833, *range(1, 23), 22.999],
        [*range(1, 9), *range(1, 8), *range(9, 18)],
        [*range(1, 5), *range(1, 5), *range(5, 9), *range(5, 9), *range(1, 9)],
        [*range(1, 13), *range(12, 24)],
        [*range(1, 13), *range(40, 52)],
        [*range(1, 97, 4)],
        [0.75, *range(1, 9), 0.75, *range(1, 9), *range(9, 15)],
    ],
)
def test_pickups_closing_rows_repeats_and_cuts_are_kept(read, numbers):
    rows = list(zip(TIMES, numbers, strict=True))
    measures = read(rows)
    assert (rows_of(measures), measures.repairs) == (rows, ())


@pytest.mark.parametrize(
    ("row", "typed"),
    [
        (9, (194.8, 10)),
        (9, (1.9, 10)),
        (9, (TIMES[10] + 0.5, 10)),
        (9, (TIMES[8] - 0.5, 10)),
        (9, (TIMES[8], 10)),
        (9, ("19.4.8", 10)),
        (9, ("", 10)),
        (0, (50, 1)),
        (0, (-3, 1)),
        (23, (486, 24)),
        (23, (TIMES[22] - 2, 23.999)),
        (23, (TIMES[22] - 0.1, 23.999)),
        *((9, (TIMES[9], number)) for number in [1, 9, 11, 12, 100, "1O", ""]),
        (0, (TIMES[0], 11)),
        (1, (TIMES[1], 22)),
        (22, (TIMES[22], 3)),
        (23, (TIMES[23], 240)),
    ],
)
def test_one_mistyped_row_is_dropped_and_named(read, row, typed):
    measures = read([*ROWS[:row], typed, *ROWS[row + 1 :]])
    assert rows_of(measures) == ROWS[:row] + ROWS[row + 1 :]
    assert [repair.split(": ")[0] for repair in measures.repairs] == [f"bars.csv:{row + 2}"]


def test_the_last_row_may_lie_a_little_past_the_end(read):
    assert rows_of(read(ROWS, duration_s=TIMES[-1] - 1)) == ROWS


SHUFFLED = np.random.default_rng(0).permutation(24)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[::-1], "disorder"),
        ([ROWS[index] for index in SHUFFLED], "disorder"),
        (list(zip(TIMES, SHUFFLED + 1, strict=True)), "disorder"),
        ([(time, 1) for time in TIMES], "disorder"),
        ([(time * 1000, number) for time, number in ROWS], "are they seconds"),
        ([(TIMES[0], "")], "a time and a bar number, or two times"),
    ],
)
def test_unusable_files_are_refused(read, rows, message):
    with pytest.raises(TableError, match=f"bars.csv.*{message}"):
        read(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [(30.5, 14)],
        [(30.5, 14), (40, 5), (42, 6)],
        [(40, 5), (9.5, 4), (30.5, 14)],
        [ROWS[row] for row in (20, 0, 1, 4, 9, 11, 15, 22, 16)],
    ],
)
def test_rows_for_bars_here_and_there_are_all_kept_in_any_order(read, rows):
    measures = read(rows)
    assert (rows_of(measures), measures.repairs) == (sorted(rows), ())


SAVED_AGAIN = {
    "as a measure file": "{start},{end},{number},{label}",
    "by Audacity": "{start:.6f}\t{start:.6f}\t{label}",
    "as Sonic Visualiser's regions": "{start:.9f},{number},2.000000000,{label}",
    "as Sonic Visualiser's instants": '{start:.9f},"{label}"',
}


@pytest.mark.parametrize("saved", [".csv", ".txt", *SAVED_AGAIN])
def test_written_bars_are_read_back(tmp_path, saved):
    # A pickup, a bar that is played three times, and a bar that a repeat sign splits after a first ending.
    numbers = [0, 1, 2, 3, 3, 3, 4, 5, 6, 7, 4, 5, 6, 8, 8, *range(9, 18)]
    bars = np.zeros(24, BAR)
    bars["start"], bars["end"], bars["measure"] = TIMES, [*TIMES[1:], 51], numbers
    bars["repeat_pass"] = [numbers[: row + 1].count(number) for row, number in enumerate(numbers)]
    path = tmp_path / f"bars{saved if saved[0] == '.' else '.csv'}"
    write_measures(bars, path)
    assert "bar 4 pass 2\n" in path.read_text()
    if saved in SAVED_AGAIN:
        rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
        lines = (SAVED_AGAIN[saved].format(start=float(a), end=b, number=c, label=d) for a, b, c, d in rows)
        path.write_text("\n".join(lines))

    measures = read_measures(path)
    assert (rows_of(measures), measures.repairs) == (list(zip(TIMES, numbers, strict=True)), ())


def test_published_files_need_no_repair(real_data):
    paths = sorted(real_data.glob("datasets/*/*/ann_audio_measure/*.csv"))
    assert len(paths) > 200
    assert [repair for path in paths for repair in read_measures(path).repairs] == []
