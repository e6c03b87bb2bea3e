"""Random rooms, microphones, noise and worn discs, for training and for rendering test cases."""

import numpy as np
from scipy.signal import oaconvolve

from scoreaudio.timebase import RATE_HZ


def wander(rng, count, scale):
    """Smooth noise of unit size that changes over `scale` steps."""
    return np.interp(np.arange(count) / scale, np.arange(count // scale + 2), rng.normal(size=count // scale + 2))


def _random_response(rng, count, ripple):
    hz = np.fft.rfftfreq(count, 1 / RATE_HZ) + 20
    return hz, np.exp(ripple * np.interp(np.log2(hz / 20), np.arange(11), rng.normal(size=11)))


def coloured_noise(rng, count, slope=0.0):
    hz, response = _random_response(rng, count, 0.7)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * response * hz**-slope, count)
    return noise / noise.std()


def applause(rng, count):
    """Or a cough, or a drum roll."""
    rattle = np.repeat(rng.exponential(size=count // 200 + 1), 200)[:count] * np.hanning(count) ** 0.5
    return np.resize(coloured_noise(rng, 2**15, rng.uniform(0, 1)), count) * rattle


def _room(rng):
    """The response of anything from a studio to a church. High notes die sooner, and near walls colour the sound."""
    decay_s = np.exp(rng.uniform(np.log(0.3), np.log(4)))
    time_s = np.arange(2**16) / RATE_HZ
    dull, bright = coloured_noise(rng, len(time_s), 0.5), coloured_noise(rng, len(time_s))
    room = dull * 10 ** (-3 * time_s / decay_s) + bright * 10 ** (-3 * time_s / (decay_s * rng.uniform(0.4, 1)))
    room[: int(rng.uniform(0.004, 0.03) * RATE_HZ)] = 0
    room *= np.exp(rng.uniform(-2.3, 0.8)) / np.linalg.norm(room)
    room[rng.integers(20, 600, 8)] += rng.normal(0, rng.uniform(0, 0.25), 8)
    room[0] = 1
    return room


def recorded(rng, dry, old=False):
    """`dry` through a random room and microphone, with noise. `old` makes it a worn shellac disc."""
    hz, response = _random_response(rng, 1024, rng.uniform(0.1, 0.6))
    low_hz, high_hz = (rng.uniform(80, 250), rng.uniform(2200, 5000)) if old else (rng.uniform(20, 70), 11000)
    microphone = np.roll(np.fft.irfft(response / (1 + (low_hz / hz) ** 3) / (1 + (hz / high_hz) ** 8)), 512)
    wet = oaconvolve(dry, oaconvolve(_room(rng), microphone * np.hanning(1024)).astype(np.float32))[512:][: len(dry)]
    wet /= wet.std() + 1e-9
    if old:
        drive = rng.uniform(0.05, 0.35)
        wet = np.tanh(drive * wet + 0.1) / drive
        clicks = rng.integers(len(wet) // 2000)
        wet[rng.integers(0, len(wet), clicks)] += rng.normal(0, 1, clicks) ** 3
    noise = coloured_noise(rng, 2**17, rng.uniform(0, 0.8)) * 10 ** (-rng.uniform(*(10, 32) if old else (22, 75)) / 20)
    if rng.random() < 0.2:  # traffic, ventilation and the mains
        hum = np.sin(2 * np.pi * rng.choice([50, 60, 100, 120]) / RATE_HZ * np.arange(2**17)) * rng.uniform(0, 0.3)
        noise += (coloured_noise(rng, 2**17, rng.uniform(1.3, 2.5)) + hum) * 10 ** (-rng.uniform(-3, 30) / 20)
    wet = wet - wet.mean() + np.resize(noise, len(wet))
    return (0.7 * wet / np.abs(wet).max()).astype(np.float32)
