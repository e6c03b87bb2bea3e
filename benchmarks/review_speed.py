"""How long the review's server takes for a song, for an act of three hours as MP3, and for many tracks.

    python benchmarks/review_speed.py DATA [--tracks 500] [--hours 3]

DATA holds `datasets/swd`. The act is one of its songs, played over and over. It needs ffmpeg.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests
from report_speed import aligned_song, many_tracks

from scoreaudio import build
from scoreaudio.score import read_score
from scoreaudio.score.model import Score
from scoreaudio.shard import read_shard
from scoreaudio.track import Track


def long_act(data: Path, song: Path, hours: float, out: Path) -> None:
    shard, audio = read_shard(song), out.with_suffix(".mp3")
    times = round(hours * 3600 / shard.duration_s)
    encode = ["-stream_loop", str(times - 1), "-i", shard.audio[0], "-q:a", "5", "-compression_level", "9", audio]
    subprocess.run(["ffmpeg", "-v", "error", *encode], check=True)
    one = read_score(data / "datasets" / "swd" / "01_RawData" / "score_midi" / "Schubert_D911-19.mid")
    score = Score("act", one.written_notes, one.written_bars, one.route * times)
    assert not build([Track(id="song", audio=(audio,), score=score, repeats="all")], out=out, jobs=1).failed


@contextmanager
def server(out: Path):
    command = [sys.executable, "-m", "scoreaudio", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def timed(name: str, method: str, address: str, **options) -> requests.Response:
    started_s = time.perf_counter()
    (response := requests.request(method, address, **options)).raise_for_status()
    print(f"  {name:44}{time.perf_counter() - started_s:6.2f} s", flush=True)
    return response


def time_track(out: Path) -> None:
    with server(out) as address:
        track = f"{address}tracks/song"
        state = json.loads(re.search(r'id="state">(.*?)</script>', timed("its page", "GET", f"{track}.html").text)[1])
        bars = state["bars"][-20:]
        timed("a picture near its end", "GET", f"{track}/tile.jpg?px_per_s=56&index={int(bars[0]['startS'] / 20)}")
        first = int(bars[0]["startS"]) * 88200
        second = {"Range": f"bytes={first}-{first + 88199}"}
        timed("sound from there", "GET", f"{track}/audio.wav", headers=second)
        time.sleep(4)  # as a person would, to listen
        for bar in bars[0], bars[10]:
            fields = {
                "action": "bar",
                "start": bar["startS"] + 0.2,
                "measure": bar["measure"],
                "repeat_pass": bar["pass"],
            }
            timed("moving a bar line", "POST", f"{track}/correct", data=state["basis"] | fields)
            timed("the page again", "GET", f"{track}.html")
            timed("sound with the new labels", "GET", f"{track}/audio.wav", headers=second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracks", type=int, default=500)
    parser.add_argument("--hours", type=float, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        song = aligned_song(arguments.data, folder / "song")
        print("A song")
        time_track(song.parent)
        long_act(arguments.data, song, arguments.hours, folder / "act")
        print(f"An act of {arguments.hours:g} h")
        time_track(folder / "act")
        many_tracks(song, arguments.tracks, folder / "many")
        print(f"{arguments.tracks} tracks")
        with server(folder / "many") as address:
            timed("the list and the queue", "GET", address)
            timed("the same again", "GET", address)


if __name__ == "__main__":
    main()
