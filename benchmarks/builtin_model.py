"""The shipped model's F-measure at 0.5 and its speed, on cases with a truth, beside basic-pitch.

    python benchmarks/builtin_model.py FOLDER... [--basic-pitch PYTHON]

Cases are grouped by their folder. PYTHON is that of an environment with basic-pitch and onnxruntime. Where a case has a
score, the aligner's labels are judged too: they show how much of the truth a model could meet.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cases
import numpy as np

import scoreaudio
from scoreaudio.audio import open_recording
from scoreaudio.labels import fold_octaves, frame_labels
from scoreaudio.records import make_notes
from scoreaudio.timebase import frame_times_s
from scoreaudio.track import TARGETS
from scoreaudio.training.metrics import ActivationHistogram

BASIC_PITCH = """
import sys, time
import numpy as np, onnxruntime
from basic_pitch import ICASSP_2022_MODEL_PATH, inference, note_creation
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
model = inference.Model(ICASSP_2022_MODEL_PATH)
model.model = onnxruntime.InferenceSession(str(ICASSP_2022_MODEL_PATH), options)
inference.run_inference(sys.argv[2], model)
for number, audio in enumerate(sys.argv[2:]):
    started_s = time.process_time()
    notes = inference.run_inference(audio, model)["note"]
    cpu_s = time.process_time() - started_s
    np.savez(f"{sys.argv[1]}/{number}", notes, note_creation.model_frames_to_time(len(notes)), cpu_s)
"""


def basic_pitch(python, recordings):
    """For each recording: its note activations from MIDI 21, their times, and the CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": ""}
        subprocess.run(
            [python, "-c", BASIC_PITCH, folder, *recordings], check=True, capture_output=True, env=environment
        )
        return [list(np.load(f"{folder}/{number}.npz").values()) for number in range(len(recordings))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--basic-pitch", metavar="PYTHON")
    arguments = parser.parse_args()
    found = [(folder.name, case) for folder in arguments.folders for case in cases.find(folder)]
    recordings = [cases.audio_of(case) for _, case in found]
    peer = basic_pitch(arguments.basic_pitch, recordings) if arguments.basic_pitch else [None] * len(found)
    scoreaudio.predict("builtin", recordings[0])

    counts, cpu_s, audio_s = defaultdict(ActivationHistogram), defaultdict(float), 0.0
    for (group, case), audio, theirs in zip(found, recordings, peer, strict=True):
        started_s = time.process_time()
        pitch = scoreaudio.predict("builtin", audio, target="pitch")
        cpu_s["builtin"] += time.process_time() - started_s
        with open_recording(audio) as recording:
            audio_s += recording.duration_s
        rolls = {"builtin": (pitch, scoreaudio.predict("builtin", audio))}
        if theirs:
            roll = np.array([np.interp(frame_times_s(len(pitch)), theirs[1], row) for row in theirs[0].T[3:75]]).T
            rolls["basic-pitch"] = roll, fold_octaves(roll)
            rolls["  at its own 0.3"] = roll > 0.3, fold_octaves(roll > 0.3)
            cpu_s["basic-pitch"] += theirs[2]
        if score := min(case.glob("score.*"), default=None):
            rolls["aligned score"] = frame_labels(scoreaudio.align(score, audio).notes, len(pitch))
        truth = frame_labels(make_notes(*cases.read_columns(case / "truth.csv", "start", "end", "pitch").T), len(pitch))
        for name, pair in rolls.items():
            for target, roll, wanted in zip(TARGETS, pair, truth, strict=True):
                counts[group, name, target].add(roll, wanted)

    print(f"{'':32}{'pitch F':>10}{'pitch-class F':>15}")
    for group, name in dict.fromkeys(key[:2] for key in counts):
        pitch_f, class_f = (counts[group, name, target].metrics().f_measure for target in TARGETS)
        print(f"{group:16}{name:16}{pitch_f:10.3f}{class_f:15.3f}")
    for name, seconds in cpu_s.items():
        print(f"{name}: {1000 * seconds / audio_s:.1f} CPU ms for a second of audio")


if __name__ == "__main__":
    main()
