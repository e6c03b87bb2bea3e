import io
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
import requests
import soundfile
from corrected_corpus import ODD_ID
from reviewed_corpus import loudest_pitch
from small_corpus import run

from scoreaudio import report
from scoreaudio.review import live_dataset
from scoreaudio.review.live_dataset import LiveDataset, Queue
from scoreaudio.review.serving import create_app


@pytest.fixture
def client(reviewed):
    return create_app(LiveDataset(reviewed.out, None)).test_client()


def state(client, track_id="plain"):
    page = client.get(f"/tracks/{quote(track_id)}.html").text
    return json.loads(re.search(r'id="state">(.*?)</script>', page)[1])


def correct(client, track_id="plain", seen=None, **fields):
    seen = seen or state(client, track_id)
    return client.post(f"/tracks/{quote(track_id)}/correct", data=seen["basis"] | fields)


def test_the_command_prints_its_address_first_and_ends_on_ctrl_c(reviewed):
    reviewed.write("accept;;;;")
    command = [sys.executable, "-m", "scoreaudio", "review", reviewed.out, "--no-browser"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as server:
        try:
            address = server.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
            assert "0 of 2 done" in requests.get(address).text
        finally:
            server.send_signal(signal.SIGINT)
        out, errors = server.communicate(timeout=30)
    assert (server.returncode, errors) == (130, "Interrupted.\n")
    assert "again, to apply the corrections of 1 track." in out


def test_a_busy_port_and_a_wrong_folder_are_named(reviewed):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = run("review", reviewed.out, "--no-browser", "--port", port := busy.getsockname()[1])
    assert result.exit_code == 1 and f"port {port}: Address already in use; choose another" in result.output
    assert "not a built dataset" in run("review", reviewed.folder).output


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Referer": "http://localhost.example.invalid/"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_sites_are_refused(reviewed, client, headers):
    fields = state(client)["basis"] | {"action": "reject"}
    for address in "/", "/tracks/plain/audio.wav", "/wavesurfer/regions.min.js":
        assert client.get(address, headers=headers).status_code in (400, 403)
    assert client.post("/tracks/plain/correct", data=fields, headers=headers).status_code in (400, 403)
    assert reviewed.saved() == []


@pytest.mark.parametrize(
    "address",
    ["/manifest.csv", "/plain.h5", "/tracks/..%2Fplain.html", "/tracks/odd/audio.wav", "/wavesurfer/../serving.py"],
)
def test_only_the_datasets_pages_are_served(client, address):
    assert client.get(address).status_code == 404


def test_any_range_of_the_audio_is_that_of_the_whole(reviewed, client):
    whole = client.get("/tracks/plain/audio.wav").data
    samples, rate_hz = soundfile.read(io.BytesIO(whole))
    assert np.abs(samples[:, 0] - soundfile.read(reviewed.folder / "plain.wav")[0]).max() < 1e-4
    notes = reviewed.labels().notes
    assert loudest_pitch(samples[round(notes["start"][0] * rate_hz) :][:4000, 1]) in notes["pitch"][:2]
    for first, last in (0, 1), (30, 100), (1_763_001, 2_200_002), (len(whole) - 3, len(whole) - 1):
        part = client.get("/tracks/plain/audio.wav", headers={"Range": f"bytes={first}-{last}"})
        assert (part.status_code, part.headers["Content-Range"]) == (206, f"bytes {first}-{last}/{len(whole)}")
        difference = np.frombuffer(part.data, np.uint8) != np.frombuffer(whole[first : last + 1], np.uint8)
        assert difference.mean() < 0.01  # a tone's last bit depends on where its block begins
    assert client.get("/tracks/plain/audio.wav", headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_the_page_shows_what_the_build_will_make(reviewed, client):
    heard = client.get("/tracks/plain/audio.wav").data
    assert correct(client, action="bar", start=reviewed.bar_s(2, 2) + 0.3, measure=2, repeat_pass=2).status_code == 200
    assert correct(client, action="accept").status_code == 200
    shown = [bar["startS"] for bar in state(client)["bars"]]
    assert client.get("/tracks/plain/audio.wav").data != heard
    assert "apply the corrections of 1 track." in client.get("/").text
    assert reviewed.row().review == "accepted"
    assert reviewed.labels().bars["start"] == pytest.approx(shown, abs=0.001)
    assert "apply the corrections" not in client.get("/").text

    for row in reviewed.saved():  # also after the build has taken them in
        assert client.post("/tracks/plain/undo", data={"row": row}).status_code == 204
    assert client.get("/tracks/plain/audio.wav").data == heard


def test_tabs_add_to_each_others_work(reviewed, client):
    seen = state(client)
    with ThreadPoolExecutor(4) as pool:
        tabs = [client.application.test_client() for _ in range(12)]
        list(pool.map(lambda at: correct(tabs[at], seen=seen, action="exclude", start=at, end=at + 0.5), range(12)))
    assert sorted(float(row.split(";")[1]) for row in reviewed.saved()) == list(range(12))
    for fields in {"action": "accept"}, {"action": "keep", "start": 0, "end": 5}:
        late = correct(client, seen=seen, **fields)
        assert late.status_code == 409 and "has changed since this page showed it" in late.text
    assert len(reviewed.saved()) == 12


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "bar", "start": 5, "measure": 99},
        {"action": "bar", "start": "nan", "measure": 3},
        {"action": "exclude", "start": 5, "end": "x"},
        {"action": "delete"},
    ],
)
def test_a_correction_that_cannot_apply_is_not_saved(reviewed, client, fields):
    assert correct(client, **fields).status_code == 409
    assert not reviewed.file().exists()


def test_a_typed_fault_is_shown_and_a_failed_track_can_be_freed_of_it(reviewed, client):
    reviewed.write("bar;5;;99;")
    assert "plain.csv:2: the track has no bar 99" in client.get("/tracks/plain.html").text
    assert reviewed.row().status == "failed"
    assert 'value="bar;5.0;;99;">Undo' in client.get("/").text
    assert client.post("/tracks/plain/undo", data={"row": "bar;5.0;;99;", "to_list": ""}).status_code == 303
    assert reviewed.row().status == "ok"


def test_moved_audio_is_named_and_the_rest_still_works(reviewed):
    (reviewed.folder / "plain.wav").unlink()
    client = create_app(LiveDataset(reviewed.out, None)).test_client()
    assert "plain.wav: no longer there" in client.get("/tracks/plain.html").text
    assert correct(client, action="exclude", start=1, end=2).status_code == 200
    assert "only with the recording at hand" in correct(client, action="bar", start=5, measure=3).text


def test_both_forms_of_the_page_list_dropped_bars_and_name_passes(reviewed, client):
    pages = report(reviewed.out).index.parent / "tracks"
    for page in client.get(f"/tracks/{quote(ODD_ID)}.html").text, (pages / f"{ODD_ID}.html").read_text():
        assert re.search(r"Dropped bars.*Bars (9|10) to 1[12]<", page, re.DOTALL)
        assert "not in the score" not in page and "<img src=x" not in page
    for page in client.get("/tracks/plain/tile?px_per_s=56&index=0").text, (pages / "plain.html").read_text():
        assert all(f">{text}<" in page for text in ("3, pass 1", "3, pass 2", "5"))


def test_accepting_a_passage_leaves_its_unlabelled_sound_masked(reviewed, client):
    (doubt,) = (one for one in Queue.of(LiveDataset(reviewed.out, None).standings()).open if one.track_id == ODD_ID)
    rows = correct(client, ODD_ID, action="keep", start=doubt.start_s, end=doubt.end_s, passage="").json
    assert rows == reviewed.saved(ODD_ID) and "1 of 2 done" in client.get("/").text
    reviewed.build()
    bars = reviewed.labels(ODD_ID).bars
    before = np.argmax(bars["start"][1:] - bars["end"][:-1])
    gap = reviewed.valid(bars["end"][before] + 0.5, bars["start"][before + 1] - 0.5, ODD_ID)
    assert len(gap) > 100 and not gap.any()
    assert reviewed.valid(0, bars["end"][before] - 0.4, ODD_ID).all()
    client.post(f"/tracks/{quote(ODD_ID)}/undo", data={"row": rows})
    assert reviewed.saved(ODD_ID) == []


def test_undoing_a_second_acceptance_brings_back_the_first(reviewed, client):
    assert correct(client, action="accept").json == ["accept;;;;"]
    assert correct(client, action="accept").json == []
    rows = correct(client, action="exclude", start=1, end=2).json + correct(client, action="accept").json
    assert reviewed.row().review == "accepted"
    client.post("/tracks/plain/undo", data={"row": rows})
    assert reviewed.saved() == ["accept;;;;"] and reviewed.row().review == "accepted"


def test_the_queue_reads_again_only_the_tracks_that_have_changed(reviewed, client, monkeypatch):
    reviewed.write("accept;;;;")
    assert "0 of 2 done" in client.get("/").text
    read, read_shard = [], live_dataset.read_shard
    monkeypatch.setattr(live_dataset, "read_shard", lambda path: read.append(path.stem) or read_shard(path))
    reviewed.write("accept;;;;", track_id="other")
    assert "1 of 2 done" in client.get("/").text
    assert read == ["other"]


def test_a_damaged_shard_is_named_and_the_rest_is_listed(reviewed, client):
    (reviewed.out / "other.h5").write_bytes(b"")
    page = client.get("/").text
    assert "other.h5: damaged" in page and "0 of 1 done" in page


def test_a_file_that_cannot_be_written_is_named(reviewed, client):
    (lock := reviewed.out / ".scoreaudio" / "corrections.lock").mkdir()
    refused = correct(client, action="reject")
    assert refused.status_code == 409 and refused.text.startswith(f"{lock}: ")
