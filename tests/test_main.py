import subprocess
import sys

import pytest

# A command that is interrupted in the ways in which libraries meet Ctrl-C, while it writes a file.
PROGRAM = """
import ctypes, pathlib, signal, time
import scoreaudio
from scoreaudio.__main__ import main
from scoreaudio.errors import DatasetError
from scoreaudio.files import written_whole

def plain():
    signal.raise_signal(signal.SIGINT)

def swallowed():
    try:
        plain()
    except BaseException:
        pass

def in_a_callback():
    ctypes.CFUNCTYPE(None)(plain)()

def turned_into(kind):
    try:
        plain()
    except KeyboardInterrupt as error:
        raise kind("something else") from error

def pressed_again():
    try:
        plain()
    finally:
        plain()
        time.sleep(0.3)
        print("cleaned up")

def verify(out):
    with written_whole(pathlib.Path("result")) as partial:
        partial.write_text("half")
        {interruption}
        for _ in range(3000):
            time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
scoreaudio.verify = verify
main()
"""


@pytest.mark.parametrize(
    ("interruption", "printed"),
    [
        ("plain()", ""),
        ("swallowed()", ""),
        ("in_a_callback()", ""),
        ("turned_into(ImportError)", ""),
        ("turned_into(DatasetError)", ""),
        ("pressed_again()", "cleaned up\n"),
    ],
)
def test_ctrl_c_ends_with_one_line_and_no_partial_file(tmp_path, interruption, printed):
    command = [sys.executable, "-c", PROGRAM.format(interruption=interruption), "verify", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, printed, "Interrupted.\n")
    assert not list(tmp_path.iterdir())
