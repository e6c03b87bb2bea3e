"""Random instruments: samples from a sound font, or synthetic strings, reeds, pipes and voices."""

import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pretty_midi
import soundfile
from rooms import coloured_noise, wander

from scoreaudio.kernels import kernel
from scoreaudio.timebase import RATE_HZ

SAMPLE_S = 6.0
_LEAD_SAMPLES = 256  # of each sample, before its note is heard to begin
# General MIDI programs, with the range of each.
PIANOS = {0: (21, 108), 1: (21, 108), 3: (21, 108)}
HARPSICHORDS = {6: (29, 89)}
PLUCKED = {25: (40, 84), 24: (40, 84), 45: (28, 88), 46: (24, 100), 8: (60, 104)}
STRINGS = {40: (55, 100), 41: (48, 88), 42: (36, 76), 43: (28, 60), 48: (28, 96), 49: (28, 96)}
SECTIONS = {48: (28, 96), 49: (28, 96), 44: (28, 96)}
ORGANS = {19: (24, 96), 20: (28, 96)}
WINDS = {73: (60, 96), 68: (58, 91), 71: (50, 91), 70: (34, 72), 60: (36, 77), 56: (54, 84), 57: (36, 72)}
WINDS |= {65: (49, 81), 66: (44, 76), 69: (52, 81), 58: (28, 58), 72: (74, 103), 74: (60, 96)}
CHOIRS = {52: (40, 84), 53: (40, 84)}
RANGES = PIANOS | HARPSICHORDS | PLUCKED | STRINGS | SECTIONS | ORGANS | WINDS | CHOIRS


@cache
def sample_bank(font: Path, program: int) -> tuple[np.ndarray, np.ndarray]:
    """Every second pitch of a program, soft and loud: the pitches, and samples (pitches, 2, length)."""
    pitches = np.arange(RANGES[program][0], RANGES[program][1] + 1, 2)
    slot_s = SAMPLE_S + 1
    part = pretty_midi.Instrument(program)
    for slot, (pitch, velocity) in enumerate((p, v) for p in pitches for v in (45, 100)):
        part.notes.append(pretty_midi.Note(velocity, int(pitch), slot * slot_s, slot * slot_s + SAMPLE_S + 0.2))
        part.control_changes.append(pretty_midi.ControlChange(120, 0, (slot + 1) * slot_s - 0.2))
    midi = pretty_midi.PrettyMIDI()
    midi.instruments.append(part)
    with tempfile.TemporaryDirectory() as folder:
        midi.write(f"{folder}/in.mid")
        options = ["-niq", "-R0", "-C0", f"-r{RATE_HZ}", "-Ofloat", "-o", "synth.dynamic-sample-loading=1"]
        subprocess.run(
            ["fluidsynth", *options, "-F", f"{folder}/out.wav", font, f"{folder}/in.mid"],
            check=True,
            capture_output=True,
        )
        audio = soundfile.read(f"{folder}/out.wav", dtype="float32")[0].mean(axis=1)
    samples = np.zeros((2 * len(pitches), int(SAMPLE_S * RATE_HZ)), np.float32)
    for slot, sample in enumerate(samples):
        sound = audio[int(slot * slot_s * RATE_HZ) :]
        head = np.abs(sound[: int(0.25 * RATE_HZ)])
        sound = np.pad(sound[: len(sample)], (_LEAD_SAMPLES, 0))[np.argmax(head > 0.12 * head.max()) :][: len(sample)]
        sample[: len(sound)] = sound / (sound[: RATE_HZ // 2].std() + 1e-9)
    sounding = samples.reshape(len(pitches), -1).std(axis=1) > 0.01
    return pitches[sounding], samples.reshape(len(pitches), 2, -1)[sounding]


@kernel(fastmath=True)
def _add_note(out, sample, first, held_s, ratio, gain, attack_s, release_s, decay_s, wobble, scoop, scoop_s):
    """Play `sample` at a speed that `wobble` (semitones and log gain, every 64 samples) and a scoop bend."""
    position, step, level = 0.0, ratio, 0.0
    for block in range(len(wobble)):
        time_s = (block + 1) * 64 / RATE_HZ
        step = ratio * 2 ** ((wobble[block, 0] + scoop * np.exp(-time_s / scoop_s)) / 12)
        fade = wobble[block, 1] - time_s / decay_s - max(0.0, time_s - held_s) / release_s
        slope = (gain * min(1.0, time_s / attack_s) * np.exp(fade) - level) / 64
        for at in range(first + 64 * block, first + 64 * block + 64):
            if position >= len(sample) - 1:
                position -= len(sample) // 4
            index = int(position)
            if 0 <= at < len(out):
                out[at] += level * (sample[index] + (position - index) * (sample[index + 1] - sample[index]))
            position += step
            level += slope


@dataclass
class Player:
    """One instrument. Without a font it is synthetic: a struck string, a reed-like tone, organ pipes or a voice."""

    kind: str  # struck, held, pipes or voice
    font: Path | None = None
    program: int = 0

    def play(self, rng, out, start_s, held_s, pitch, gain):
        """Add notes to `out`. Each is heard to begin at its `start_s`."""
        struck, voice, steady = self.kind == "struck", self.kind == "voice", self.kind in ("struck", "pipes")
        vibrato = rng.uniform(0.15, 1.0) if voice else 0 if steady else rng.choice([0, rng.uniform(0, 0.45)])
        vibrato_hz, pulsing = rng.uniform(4.5, 7), rng.choice([0, rng.uniform(0, 0.4)])
        tilt, hollow = rng.uniform(0.4, 1.8 if struck else 2.6), rng.choice([1, 1, rng.uniform(0.1, 1)])
        body = rng.normal(size=40) * rng.uniform(0.2, 0.9)
        softness_s, damper_s = rng.uniform(0.01, 0.12), rng.uniform(0.02, 0.12)
        stretch, decay_s = rng.uniform(0, 0.25) * struck, rng.choice([1e3, rng.uniform(0.8, 6)]) if struck else 1e3
        breath, sliding = coloured_noise(rng, 2**15, rng.uniform(0, 0.7)), 0.7 if voice else rng.uniform(0, 0.4)
        breathiness = 0 if struck else rng.choice([0, np.exp(rng.uniform(-4, -1.2))])
        for index in range(len(pitch)):
            sample, root, lead = self._sample(rng, pitch[index], gain[index], held_s[index], tilt, hollow, body)
            attack_s = 1e-3 if struck else softness_s * rng.uniform(0.3, 1.5)
            release_s = damper_s if struck else rng.uniform(0.012, 0.05)
            early_s = 0.3 * attack_s
            blocks = int((held_s[index] + early_s + lead / RATE_HZ + 5 * release_s) * RATE_HZ / 64) + 1
            wobble = np.zeros((blocks, 2))
            scoop = 0.0
            if not steady:
                time_s = np.arange(blocks) * 64 / RATE_HZ
                swing = np.sin(2 * np.pi * vibrato_hz * time_s + rng.uniform(0, 7)) * np.minimum(0.4 + 3 * time_s, 1)
                wobble[:, 0] = vibrato * swing + (0.12 if voice else 0.04) * wander(rng, blocks, 50)
                wobble[:, 1] = (rng.normal(0, 0.3) * vibrato + pulsing) * swing + 0.25 * wander(rng, blocks, 90)
                wobble[:, 1] += rng.normal(-0.3, 0.6) * min(held_s[index], 2) * np.linspace(0, 1, blocks)  # a hairpin
                if index and rng.random() < sliding:
                    scoop = rng.choice([np.clip(pitch[index - 1] - pitch[index], -4, 4) * 0.6, -rng.uniform(0, 1.5)])
                if self.font and rng.random() < 0.4:
                    sample, lead = sample[lead + int(rng.uniform(0.05, 0.4) * RATE_HZ) :], 0  # slurred
            detune = (
                rng.normal(0, 0.03 if steady else 0.2 if voice else 0.12) + stretch * ((pitch[index] - 64) / 40) ** 3
            )
            ratio, scoop_s = 2 ** ((pitch[index] + detune - root) / 12), rng.uniform(0.015, 0.06)
            early_s = max(early_s, lead / ratio / RATE_HZ)
            first = int((start_s[index] - early_s) * RATE_HZ)
            shape = attack_s, release_s, decay_s, wobble, scoop, scoop_s
            _add_note(out, sample, first, held_s[index] + early_s, ratio, gain[index], *shape)
            if breathiness:  # or the bow, most of all as the note speaks
                shape = 0.01, release_s, rng.choice([0.05, 1e3]), wobble, 0.0, scoop_s
                _add_note(out, np.roll(breath, first), first, held_s[index], 1.0, breathiness * gain[index], *shape)
            if voice and rng.random() < 0.5:  # a consonant before the vowel
                hiss = coloured_noise(rng, 2048)[: rng.integers(500, 2048)] * gain[index] * rng.uniform(0.03, 0.4)
                if len(hiss) <= first < len(out):
                    out[first - len(hiss) : first] += hiss * np.hanning(len(hiss))

    def _sample(self, rng, pitch, gain, held_s, tilt, hollow, body):
        """Samples, their pitch, and how many of them come before the onset."""
        if self.font:
            pitches, samples = sample_bank(self.font, self.program)
            nearest = np.argmin(np.abs(pitches - pitch + rng.uniform(-2, 2)))
            return samples[nearest, int(gain * rng.uniform(0.5, 2) > 1)], pitches[nearest], _LEAD_SAMPLES
        period = max(4, round(RATE_HZ / (440 * 2 ** ((pitch - 69) / 12))))
        number = np.arange(1, min(40, (period + 1) // 2))
        hz = number * RATE_HZ / period
        gains = (
            number**-tilt
            * np.where(number % 2, 1, hollow)
            * np.exp(np.interp(4 * np.log2(hz / 25), np.arange(40), body))
        )
        gains /= 1 + (rng.uniform(60, 300 if self.kind == "held" else 200) / hz) ** 2
        if self.kind == "pipes":  # stops at the octaves and fifths
            gains += np.isin(number, [2, 3, 4, 6, 8, 12, 16]) * gains.max() * body[number].clip(0)
        if self.kind == "voice":
            for formant_hz in (rng.uniform(280, 800), rng.uniform(800, 2200), rng.uniform(2300, 3200)):
                gains *= 1 + rng.uniform(2, 9) / (1 + ((hz - formant_hz) / (60 + 0.06 * formant_hz)) ** 2)
        gains *= np.sqrt(2) / np.linalg.norm(gains)
        root = 69 + 12 * np.log2(RATE_HZ / period / 440)
        if self.kind == "struck":
            return _struck_string(rng, hz[:20], gains[:20], pitch, held_s + 1), root, 0
        cycle = gains @ np.sin(
            2 * np.pi * np.outer(number, np.arange(period)) / period + rng.uniform(0, 7, (len(hz), 1))
        )
        return np.tile(cycle.astype(np.float32), 8), root, 0


def _struck_string(rng, hz, gains, pitch, length_s):
    """Stiff, beating strings and a hammer's knock."""
    hz = hz * np.sqrt(1 + rng.uniform(1e-4, 4e-4) * 2 ** (max(0, pitch - 48) / 10) * np.arange(len(hz)) ** 2)
    audible = hz < 0.48 * RATE_HZ
    hz, gains = np.tile(hz[audible], 2), np.r_[0.75 * gains[audible], 0.3 * gains[audible]]
    hz *= 1 + rng.normal(0, 6e-4, len(hz))
    damping = (0.5 + hz / 700) * np.repeat([rng.uniform(1.2, 3), rng.uniform(0.3, 0.7)], len(hz) // 2)
    pole = (2j * np.pi * hz - damping) / RATE_HZ
    # A damped sine is an outer product of a slow and a fast one.
    slow = gains * np.exp(np.outer(np.arange(0, length_s * RATE_HZ, 256), pole) + 1j * rng.uniform(0, 7, len(hz)))
    sound = (slow.astype(np.complex64) @ np.exp(np.outer(pole, np.arange(256))).astype(np.complex64)).real.ravel()
    sound[:1024] += coloured_noise(rng, 1024, 1.0) * np.exp(-np.arange(1024) / 250) * rng.uniform(0.05, 0.5)
    return np.ascontiguousarray(sound)
