"""Time `scoreaudio report` on many tracks and on one long act, with the peak memory and the size of the pages.

    python benchmarks/report_speed.py DATA [--tracks 500] [--hours 2.6]

DATA holds `datasets/swd`. The tracks are copies of one of its songs, and the act is that song played over and over.
The defaults need about 7 GB of temporary space, and Linux for the memory figure.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from scoreaudio.audio import open_recording
from scoreaudio.building import build
from scoreaudio.files import sha256_of
from scoreaudio.hcqt import hcqt_blocks
from scoreaudio.manifest import row_of, shard_path, write_manifest
from scoreaudio.shard import Shard, read_shard, write_shard
from scoreaudio.timebase import RATE_HZ
from scoreaudio.track import Track


def aligned_song(data: Path, out: Path) -> Path:
    raw = data.resolve() / "datasets" / "swd" / "01_RawData"
    audio, score = raw / "audio_wav" / "Schubert_D911-19_HU33.wav", raw / "score_midi" / "Schubert_D911-19.mid"
    build([Track(id="song", audio=(audio,), score=score)], out=out, jobs=1)
    return shard_path(out, "song")


def many_tracks(song: Path, count: int, out: Path) -> None:
    out.mkdir()
    row = row_of(read_shard(song))
    rows = [replace(row, id=f"track-{number:04}") for number in range(count)]
    for row in rows:
        shutil.copy(song, shard_path(out, row.id))
    write_manifest(out, rows)


def long_act(song: Shard, hours: float, out: Path) -> None:
    out.mkdir()
    times = round(hours * 3600 / song.duration_s)
    audio = out / "act.wav"
    with open_recording(song.audio) as recording, soundfile.SoundFile(audio, "w", RATE_HZ, 1) as file:
        for _ in range(times):
            file.write(recording.read(0, recording.sample_count))

    def repeated(rows: np.ndarray) -> np.ndarray:
        copies = np.tile(rows, times)
        for field in ("start", "end"):
            copies[field] += np.arange(times).repeat(len(rows)) * song.duration_s
        return copies

    arrays = {name: repeated(getattr(song.alignment, name)) for name in ("notes", "bars", "masked")}
    arrays["bars"]["measure"] = np.arange(len(arrays["bars"])) + 1
    act = Shard(
        id="act",
        sample_count=times * song.sample_count,
        alignment=replace(song.alignment, **arrays),
        audio=(str(audio),),
        checksums={"audio": [sha256_of(audio)]},
    )
    with open_recording(audio) as recording:
        write_shard(shard_path(out, act.id), act, hcqt_blocks(recording, act.alignment.tuning_cents))
    write_manifest(out, [row_of(act)])


def time_report(name: str, out: Path) -> None:
    started_s = time.perf_counter()
    # The child reports its own peak: one taken from outside would include the memory of this process.
    code = "import sys, scoreaudio; assert not scoreaudio.report(sys.argv[1]).faults"
    code += "; print(open('/proc/self/status').read())"
    before = os.times()
    status = subprocess.run([sys.executable, "-c", code, out], check=True, capture_output=True, text=True).stdout
    wall_s, cpu_s = time.perf_counter() - started_s, sum(os.times()[2:4]) - sum(before[2:4])
    peak_mib = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    size_mb = sum(path.stat().st_size for path in (out / "report").rglob("*")) / 1e6
    print(f"{name:32}{wall_s:8.1f}{cpu_s:8.1f}{peak_mib:10.0f}{size_mb:10.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracks", type=int, default=500)
    parser.add_argument("--hours", type=float, default=2.6)
    parser.add_argument("--keep", type=Path, help="work in this new folder and leave the pages there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        song = aligned_song(arguments.data, folder / "song")
        print(f"{'':32}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}{'pages MB':>10}")
        many_tracks(song, arguments.tracks, folder / "many")
        time_report(f"{arguments.tracks} tracks of {read_shard(song).duration_s:.0f} s", folder / "many")
        time_report("  again, nothing changed", folder / "many")
        shard_path(folder / "many", "track-0000").touch()
        time_report("  again, one track changed", folder / "many")
        long_act(read_shard(song), arguments.hours, folder / "act")
        time_report(f"one act of {arguments.hours:g} h", folder / "act")


if __name__ == "__main__":
    main()
