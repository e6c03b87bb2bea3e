"""The pages as Chromium shows them, from disk and offline. Skipped where Chromium is not installed."""

import shutil

import numpy as np
import pytest
from reviewed_corpus import add_track, arpeggios

from scoreaudio import report
from scoreaudio.manifest import ManifestRow, write_manifest
from scoreaudio.records import SPAN

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
ODD_ID = "Dvořák #1 & 100% 'live'"
QUIET_FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    out = tmp_path_factory.mktemp("a dataset #1")
    odd = arpeggios(70, 66, 0.3, masked=np.array([(4, 9, MARKUP.encode())], SPAN), repairs=(MARKUP,))
    rows = [
        add_track(out, "sound", arpeggios(3, 0, 0.95), features=False, split="test"),
        add_track(out, "unchecked", arpeggios(3, 0, None), features=False),
        add_track(out, ODD_ID, odd, out / "odd.wav", work=MARKUP, version=MARKUP),
        ManifestRow(id="refused", status="failed", message=MARKUP),
        ManifestRow(id="absent", status="skipped", message="no audio"),
    ]
    write_manifest(out, rows)
    return report(out).index


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET_FLAGS.split())]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser, index):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto(index.as_uri())
    yield page
    page.close()
    assert faults == []


def playhead_s(page):
    """Its time, once it is in view."""
    head, roll = (page.locator(name).bounding_box() for name in ("#playhead", "#roll"))
    assert roll["x"] - 2 <= head["x"] <= roll["x"] + roll["width"]
    return page.evaluate("playhead.offsetLeft / pxPerS")


def test_the_index_lists_the_worst_first_and_users_text_stays_text(page):
    assert page.locator("#tracks tbody th").all_inner_texts() == [ODD_ID, "sound", "unchecked"]
    assert page.locator("#failed tr").inner_text().split("\t") == ["refused", MARKUP]
    assert page.locator("#skipped tr").inner_text().split("\t") == ["absent", "no audio"]
    assert page.locator(".figure b").all_inner_texts()[:3] == ["3", "2:32", "304"]
    assert page.locator("img").count() == 0
    page.fill("#filter", "TEST")
    assert page.locator("#tracks tbody th:visible").all_inner_texts() == ["sound"]


def test_the_link_to_the_worst_bar_opens_the_spectrogram_there(page):
    page.click("text=66 at 2:10")
    page.wait_for_function("document.querySelectorAll('.tile img')[2]?.naturalWidth > 0")
    assert page.locator("h1").inner_text() == ODD_ID
    assert playhead_s(page) == pytest.approx(130, abs=0.1)
    assert page.locator("#masked td, #repairs li").all_inner_texts() == [MARKUP, MARKUP]
    assert page.locator("img:not(.tile img)").count() == 0

    page.click("#masked a")
    assert playhead_s(page) == pytest.approx(4, abs=0.1)
    box = page.locator("#charts").bounding_box()
    page.click("#charts", position={"x": box["width"] * (44 + 1116 / 2) / 1160, "y": 50})
    assert playhead_s(page) == pytest.approx(70, abs=0.5)
    page.click("text=All tracks")
    assert page.locator("#tracks").is_visible()


def test_a_clip_plays_and_the_playhead_follows_it(page):
    page.click("#tracks tbody th a")
    page.click("#masked a")
    page.locator("#passages tr", has_text="Bar 66").locator("audio").evaluate("audio => audio.play()")
    page.wait_for_function("playhead.offsetLeft / pxPerS > 128.2")
    assert page.evaluate("document.querySelector('audio').duration") == 8
    assert playhead_s(page) < 136.1
