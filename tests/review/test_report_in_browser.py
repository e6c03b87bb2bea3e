"""The report as browsers show it, from disk."""

import browsers
import numpy as np
import pytest
from reviewed_corpus import add_track, arpeggios

from scoreaudio import report
from scoreaudio.manifest import ManifestRow, write_manifest
from scoreaudio.records import SPAN

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
ODD_ID = "Dvořák #1 & 100% 'live'"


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


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request):
    with browsers.opened(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser, index):
    with browser.tab(index.as_uri()):
        yield browser


def playhead_s(page):
    """Its time, once it is in view."""
    head, roll = (page.find(name).rect for name in ("#playhead", "#roll"))
    assert roll["x"] - 2 <= head["x"] <= roll["x"] + roll["width"]
    return page.value("playhead.offsetLeft / pxPerS")


def test_the_index_lists_the_worst_first_and_users_text_stays_text(page):
    assert page.texts("#tracks tbody th") == [ODD_ID, "sound", "unchecked"]
    assert page.texts("#failed tr > *") == ["refused", MARKUP]
    assert page.texts("#skipped tr > *") == ["absent", "no audio"]
    assert page.texts(".figure b")[:3] == ["3", "2:32", "304"]
    assert page.value("document.images.length") == 0
    page.find("#filter").send_keys("TEST")
    assert page.texts("#tracks tbody th") == ["sound"]
    page.follow("sound")
    page.follow("All tracks")
    assert page.texts("#tracks tbody th") == ["sound"]


def test_the_link_to_the_worst_bar_opens_the_spectrogram_there(page):
    page.follow("66 at 2:10")
    page.wait("document.querySelectorAll('.tile img')[2].naturalWidth > 0")
    assert page.texts("h1") == [ODD_ID]
    assert playhead_s(page) == pytest.approx(130, abs=0.1)
    assert page.texts("#masked td, #repairs li") == [MARKUP, MARKUP]
    assert page.value("document.querySelectorAll('img:not(.tile img)').length") == 0

    page.find("#masked a").click()
    assert playhead_s(page) == pytest.approx(4, abs=0.1)
    charts = page.find("#charts")
    page.actions().move_to_element_with_offset(charts, round(charts.rect["width"] * 22 / 1160), 0).click().perform()
    assert playhead_s(page) == pytest.approx(70, abs=0.5)


def test_a_clip_plays_and_the_playhead_follows_it(page):
    page.find("#tracks tbody th a").click()
    page.find("#masked a").click()
    page.value("document.querySelector('audio[data-start-s^=\"128\"]').play()")
    page.wait("playhead.offsetLeft / pxPerS > 128.2")
    assert page.value("document.querySelector('audio').duration") == 8
    assert playhead_s(page) < 136.1
