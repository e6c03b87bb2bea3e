"""Downloads from a server on loopback that cuts connections and sends wrong bytes."""

import hashlib
import io
import random
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version

import pytest
from click.testing import CliRunner
from filelock import FileLock
from zips import zipped

import scoreaudio
from scoreaudio.catalog import archives, releases, transfer
from scoreaudio.catalog.downloads import WORK_FOLDER
from scoreaudio.catalog.releases import Download, read_release
from scoreaudio.cli import main
from scoreaudio.errors import DatasetError

FILES = {"01_RawData/audio_wav/a.wav": random.Random(0).randbytes(300_000), "02_Annotations/a.csv": b"start;measure"}


class Handler(BaseHTTPRequestHandler):
    """Misbehaves once for each of `server.faults`, in their order."""

    def do_GET(self):
        server = self.server
        fault = server.faults.pop(0) if server.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start)
        server.agent = self.headers["User-Agent"]
        body = server.files.get(self.path[1:])
        if body is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        start *= server.has_ranges
        body = {"wrong": body[:-1] + b"?", "page": b"<html>Log in</html>", "long": body * 2}.get(fault, body)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:25_000] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_PAUSES_S", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.starts, server.has_ranges = {}, [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def tarred(files=FILES):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as file:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, data, b""
            entry.size = len(data)
            file.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def served(server, files=None):
    """A release whose only addresses are the test server's."""
    server.files = files or {"data.zip": zipped(FILES)}
    downloads = [
        Download(f"{server.url}/{name}", len(data), hashlib.md5(data).hexdigest())
        for name, data in server.files.items()
    ]
    return replace(read_release("swd"), downloads=downloads)


def tree(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and WORK_FOLDER not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize(("name", "pack"), [("data.zip", zipped), ("data.tar.gz", tarred)])
def test_fetches_and_unpacks_once(server, tmp_path, name, pack):
    release = served(server, {name: pack(FILES), "metadata.csv": b"id\n1\n"})
    assert scoreaudio.download(release, tmp_path / "new") == [name, "metadata.csv"]
    assert tree(tmp_path / "new") == {**FILES, "metadata.csv": b"id\n1\n"}
    assert sum(path.stat().st_size for path in (tmp_path / "new" / WORK_FOLDER).iterdir()) < 1000
    assert scoreaudio.download(release, tmp_path / "new") == []
    assert len(server.starts) == 2


def test_says_who_is_asking(server, tmp_path):
    scoreaudio.download(served(server), tmp_path)
    assert server.agent == f"scoreaudio/{version('scoreaudio')}"


def test_goes_on_after_any_number_of_cuts(server, tmp_path):
    server.faults = ["cut"] * 5 + [503, 429]
    scoreaudio.download(served(server), tmp_path)
    assert server.starts == [0, 25_000, 50_000, 75_000, 100_000, 125_000, 125_000, 125_000]
    assert tree(tmp_path) == FILES


def test_starts_anew_if_the_server_has_no_ranges(server, tmp_path):
    server.faults, server.has_ranges = ["cut"], False
    scoreaudio.download(served(server), tmp_path)
    assert (server.starts, tree(tmp_path)) == ([0, 25_000], FILES)


def test_gives_up_and_goes_on_in_the_next_run(server, tmp_path):
    release = served(server)
    server.faults = ["cut", 500, 500, 500]
    with pytest.raises(DatasetError, match=r"data\.zip: gave up at 25,000 of .*500"):
        scoreaudio.download(release, tmp_path)
    assert tree(tmp_path) == {}
    scoreaudio.download(release, tmp_path)
    assert (server.starts[-1], tree(tmp_path)) == (25_000, FILES)


@pytest.mark.parametrize("fault", ["wrong", "page", "long"])
def test_wrong_bytes_are_never_unpacked_or_kept(server, tmp_path, fault):
    release = served(server)
    server.faults = [fault] * 3
    with pytest.raises(DatasetError, match=r"data\.zip: wrong checksum"):
        scoreaudio.download(release, tmp_path)
    assert tree(tmp_path) == {}
    scoreaudio.download(release, tmp_path)
    assert (server.starts, tree(tmp_path)) == ([0] * 4, FILES)


def test_a_missing_file_is_not_tried_again(server, tmp_path):
    server.faults = [404]
    with pytest.raises(DatasetError, match="answers 404"):
        scoreaudio.download(served(server), tmp_path)
    assert server.starts == [0]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("data.zip", zipped({**FILES, "../../../escaped": b"x"}), "outside the folder"),
        ("data.zip", zipped({**FILES, "..\\escaped": b"x"}), "outside the folder"),
        ("data.tar.gz", tarred({**FILES, "../../../escaped": b"x"}), "outside the folder"),
        ("data.tar.gz", tarred({**FILES, "link": ".."}), "is a link"),
        ("data.zip", zipped(FILES)[:-9], "damaged"),
        ("data.zip", zipped(FILES)[9:], "damaged"),
        ("data.zip", zipped(FILES)[:500] + b"???" + zipped(FILES)[503:], "damaged"),
        ("data.tar.gz", tarred()[:100_000], "damaged"),
        ("data.zip", zipped({"zeros": bytes(2 << 20)}), "more than the limit"),
        ("data.tar.gz", tarred({"zeros": bytes(2 << 20)}), "more than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_leaves_nothing(server, tmp_path, monkeypatch, name, data, cause):
    monkeypatch.setattr(archives, "_SPARE_BYTES", 1 << 20)
    with pytest.raises(DatasetError, match=f"{name}.*{cause}"):
        scoreaudio.download(served(server, {name: data}), tmp_path / "new")
    assert tree(tmp_path) == {}
    assert not (tmp_path / "new" / WORK_FOLDER / "unpacking").exists()


def test_an_interrupted_unpacking_leaves_no_tree_and_needs_no_second_fetch(server, tmp_path, monkeypatch):
    release, copy, copied = served(server), shutil.copyfileobj, []

    def stop_at_the_second_file(*arguments):
        if copied:
            raise KeyboardInterrupt
        copied.append(copy(*arguments))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfileobj", stop_at_the_second_file)
        scoreaudio.download(release, tmp_path)
    assert (len(copied), tree(tmp_path)) == (1, {})
    scoreaudio.download(release, tmp_path)
    assert (server.starts, tree(tmp_path)) == ([0], FILES)


def test_a_users_files_are_never_overwritten(server, tmp_path):
    release = served(server, {"data.zip": zipped({**FILES, "README.txt": b"theirs"})})
    (tmp_path / "README.txt").write_bytes(b"mine")
    with pytest.raises(DatasetError, match=r"README\.txt: is in the way"):
        scoreaudio.download(release, tmp_path)
    assert tree(tmp_path) == {"README.txt": b"mine"}

    (tmp_path / "02_Annotations").mkdir()
    with pytest.raises(DatasetError, match="choose an empty folder"):
        scoreaudio.download(release, tmp_path)
    assert server.starts == [0]


def test_an_archive_in_the_folder_is_checked_used_and_kept(server, tmp_path):
    release = served(server)
    (tmp_path / "data.zip").write_bytes(b"something else")
    with pytest.raises(DatasetError, match="wrong checksum"):
        scoreaudio.download(release, tmp_path)
    (tmp_path / "data.zip").write_bytes(server.files["data.zip"])
    scoreaudio.download(release, tmp_path)
    assert (server.starts, tree(tmp_path)) == ([], {**FILES, **server.files})


def test_a_deleted_part_comes_back_and_an_edited_one_stays(server, tmp_path):
    release = served(server)
    scoreaudio.download(release, tmp_path, keep_archives=True)
    shutil.rmtree(tmp_path / "01_RawData")
    (tmp_path / "02_Annotations/a.csv").write_bytes(b"corrected")
    scoreaudio.download(release, tmp_path)
    assert tree(tmp_path) == {**FILES, **server.files, "02_Annotations/a.csv": b"corrected"}
    assert server.starts == [0]


def test_refuses_before_fetching_if_the_disk_is_too_small_or_the_folder_in_use(server, tmp_path):
    release = served(server)
    huge = replace(release, downloads=[replace(release.downloads[0], size_bytes=10**18)])
    with pytest.raises(DatasetError, match="GB are free"):
        scoreaudio.download(huge, tmp_path)
    with FileLock(tmp_path / WORK_FOLDER / "lock"), pytest.raises(DatasetError, match="another download"):
        scoreaudio.download(release, tmp_path)
    assert server.starts == []


def test_the_command_shows_size_and_licence_first_and_uses_a_mirror(server, tmp_path, monkeypatch):
    release = served(server)
    server.files = {"mirror/data.zip": server.files["data.zip"]}
    monkeypatch.setattr(releases, "read_release", lambda name: release)
    failed = CliRunner().invoke(main, ["download", "swd", str(tmp_path)])
    assert failed.exit_code == 1
    assert "GB" in failed.stdout and "CC BY 3.0" in failed.stdout
    assert "404" in failed.stderr

    done = CliRunner().invoke(main, ["download", "swd", str(tmp_path), "--mirror", f"{server.url}/mirror/"])
    assert (done.exit_code, tree(tmp_path)) == (0, FILES)


def test_a_mirror_that_is_no_address_is_refused_without_retries(server, tmp_path):
    with pytest.raises(DatasetError, match=r"^my/folder/data\.zip: is not an http or https address"):
        scoreaudio.download(served(server), tmp_path, mirror="my/folder")
