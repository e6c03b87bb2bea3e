"""The review as a person uses it, in each browser."""

from threading import Event, Thread

import browsers
import pytest
from browsers import ENTER, ESCAPE, RIGHT
from corrected_corpus import ODD_ID
from small_corpus import wait_for
from werkzeug.serving import make_server

from scoreaudio.review.live_dataset import LiveDataset
from scoreaudio.review.live_track import LiveTrack
from scoreaudio.review.serving import create_app


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request):
    with browsers.opened(request.param) as browser:
        yield browser


@pytest.fixture
def address(reviewed):
    server = make_server("127.0.0.1", 0, create_app(LiveDataset(reviewed.out, None)), threaded=True)
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/"
    server.shutdown()


@pytest.fixture
def index(browser, address):
    with browser.tab(address):
        yield browser


@pytest.fixture
def page(browser, address):
    with browser.tab(address + "tracks/plain.html#t=0"):
        browser.wait("lines.size && tiles.querySelector('img').naturalWidth")
        yield browser


@pytest.fixture
def saving(monkeypatch):
    """The server saves nothing until this is set."""
    allowed, add = Event(), LiveTrack.add
    monkeypatch.setattr(LiveTrack, "add", lambda *arguments: allowed.wait(60) and add(*arguments))
    yield allowed
    allowed.set()


def place_of(page, seconds):
    return page.value(
        f"(box => [box.x + {seconds} * pxPerS, box.y + 200])(player.getWrapper().getBoundingClientRect())"
    )


def saved(page, reviewed, count, track_id="plain"):
    """The cells of the last row, once there are so many and the page has caught up."""
    wait_for(lambda: len(reviewed.saved(track_id)) == count, 30)
    page.wait("!turnsLeft && byId('status').textContent.match(/^(Saved|Undone)/)")
    return reviewed.saved(track_id)[-1].split(";") if count else None


def plays_on_from(page, seconds):
    return page.wait(f"!media.paused && media.currentTime > {seconds + 0.1} && media.currentTime") < seconds + 3


def test_any_bar_plays_from_a_typed_number_or_a_click(page, reviewed):
    page.press("g", "18", ENTER)
    assert plays_on_from(page, reviewed.bar_s(18))
    start_s, end_s = page.value("viewer.shownS()")
    assert start_s < reviewed.bar_s(18) < end_s
    page.press(" ", "g", "2/2", ENTER)
    assert plays_on_from(page, reviewed.bar_s(2, 2))
    page.press(" ", "g", "77", ENTER)
    assert page.texts("#status") == ["This track has no bar 77."] and page.value("media.paused")
    page.press(ESCAPE)
    page.drag(*place_of(page, between_lines_s := reviewed.bar_s(7) + 1), 0)
    assert plays_on_from(page, between_lines_s)


def test_a_dragged_bar_line_is_saved_drawn_heard_and_undone(page, reviewed):
    was_s, drawn, heard = reviewed.bar_s(2, 2), page.value("tiles.innerHTML"), page.value("media.src")
    page.drag(*place_of(page, was_s), 28)
    action, start_s, _, *bar = saved(page, reviewed, 1)
    assert (action, bar) == ("bar", ["2", "2"]) and float(start_s) == pytest.approx(was_s + 0.5, abs=0.04)
    wait_for(lambda: page.value("tiles.innerHTML") != drawn, 30)
    assert page.value("media.src") != heard and page.texts("#review") == ["corrected"]
    page.press("u")
    saved(page, reviewed, 0)
    assert page.value("media.src") == heard


def test_bars_are_tapped_and_nudged_by_keyboard(page, reviewed):
    page.press("g", "7", ENTER)
    plays_on_from(page, reviewed.bar_s(7))
    page.value(f"media.currentTime = {reviewed.bar_s(7) - 0.4}")
    page.wait("!media.seeking")
    page.press("t")
    page.wait(f"media.currentTime > {reviewed.bar_s(8) - 0.4}")
    page.press("t", " ")
    saved(page, reviewed, 2)
    assert [row.split(";")[3] for row in reviewed.saved()] == ["7", "8"] and page.texts("#chosen") == ["9"]
    page.press(".", ".", ".", ".")
    page.press_with_shift(RIGHT, RIGHT)
    wait_for(lambda: abs(float(reviewed.saved()[-1].split(";")[1]) - reviewed.bar_s(13) - 0.04) < 0.002, 30)


def test_quick_decisions_are_all_saved_in_order_before_the_page_is_left(page, reviewed, saving):
    page.press(".")
    page.press_with_shift(RIGHT)
    page.press(".")
    page.press_with_shift(RIGHT, "A")
    page.follow("All tracks")
    saving.set()
    page.find("#tracks .badge.accepted")
    assert [row.split(";")[3] for row in reviewed.saved()] == ["2", "3", ""]


def test_a_line_can_be_dragged_while_another_is_being_saved(page, reviewed, saving):
    page.drag(*place_of(page, reviewed.bar_s(2)), 10)
    x, y = map(round, place_of(page, was_s := reviewed.bar_s(2, 2)))
    holding = page.actions()
    holding.w3c_actions.pointer_action.move_to_location(x, y).pointer_down().move_to_location(x + 14, y)
    holding.perform()
    saving.set()
    saved(page, reviewed, 1)
    page.actions().move_by_offset(14, 0).release().perform()
    assert float(saved(page, reviewed, 2)[1]) == pytest.approx(was_s + 0.5, abs=0.04)


def test_a_refusal_is_seen_in_a_low_window(page):
    page.resize(700, 300)
    page.press("x")
    assert page.wait("innerHeight < 400 && byId('status').getBoundingClientRect().top < innerHeight - 20")
    assert page.texts("#status")[0].startswith("Select a stretch first")


def test_a_stretch_loops_and_is_excluded(page, reviewed):
    page.drag(*place_of(page, start_s := reviewed.bar_s(3) + 0.5), 28)
    page.press("l")
    page.wait(f"media.currentTime > {start_s + 0.3}")
    page.wait(f"media.currentTime < {start_s} && !media.paused")
    page.press("x")
    action, *times_s, _, _ = saved(page, reviewed, 1)
    assert action == "exclude" and list(map(float, times_s)) == pytest.approx([start_s, start_s + 0.5], abs=0.1)


def test_zoom_and_balance(page):
    start_s, end_s = page.value("viewer.shownS()")
    page.press("+", " ", *"rrrrr")
    assert page.value("viewer.shownS()")[1] == pytest.approx((end_s - start_s) / 2, abs=0.2)
    assert page.value("gains.map(({ gain }) => gain.value)") == [1, 0]
    page.wait("tiles.querySelector('img').src.includes('px_per_s=112')")


def test_the_queue_by_keyboard_in_a_narrow_window(index, reviewed):
    index.resize(360, 740)
    names = index.texts("#queue th")
    assert sorted(names) == [ODD_ID, "other"] and index.value("document.documentElement.scrollWidth") <= 360

    def is_at(name, progress):
        index.wait(f"document.title.startsWith({name!r}) && byId('doubt').innerText.includes('{progress}')")
        index.wait("lines.size && stretch.end")
        return index.texts("h1") == [name] and index.value("document.documentElement.scrollWidth") <= 360

    index.press(ENTER)
    assert is_at(names[0], "0 of 2")
    index.press("s")
    assert is_at(names[1], "0 of 2")
    assert plays_on_from(index, index.value("stretch.start") - 1)
    index.press("x")
    assert is_at(names[0], "1 of 2") and saved(index, reviewed, 1, names[1])[0] == "exclude"
    index.press("u")
    assert is_at(names[1], "0 of 2") and reviewed.saved(names[1]) == []
    index.press("a")
    assert is_at(names[0], "1 of 2") and any(row.startswith("exclude") for row in reviewed.saved(names[1]))
    assert "stays masked where it has no labels" in index.texts("#status")[0]
    assert index.value("document.querySelectorAll('img:not(.tile img), i:not([style])').length") == 0
    index.press_with_shift("X")
    index.wait("byId('queue').innerText.includes('2 of 2 done')")
    assert sorted(index.texts("#tracks .badge")) == ["corrected", "rejected"]


def test_back_keeps_the_lists_filter_and_place(index):
    index.resize(700, 400)
    index.find("#filter").send_keys("plai")
    index.follow("plain")  # which scrolls down to it
    index.wait("lines.size")
    index.press_with_shift("A")
    index.find("#review")
    index.find("#passages a").click()
    index.driver.back()
    index.wait("document.querySelector('#tracks .badge').innerText")
    assert index.texts("#tracks tbody th") == ["plain"]
    assert index.value("scrollY") > 200 and 0 < index.value("tableTop()") < 400
