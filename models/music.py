"""Made-up clips of tonal music with exact labels. No one's composition or recording goes into them."""

from dataclasses import dataclass, replace

import numpy as np
from instruments import CHOIRS, HARPSICHORDS, ORGANS, PIANOS, PLUCKED, RANGES, SECTIONS, STRINGS, WINDS, Player
from rooms import applause, recorded, wander

from scoreaudio.records import make_notes
from scoreaudio.timebase import RATE_HZ

SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 11])
TEXTURES = {"keys": 30, "chamber": 18, "song": 12, "sonata": 5, "orchestra": 17, "solo": 11, "organ": 3, "choir": 4}


@dataclass(frozen=True)
class Part:
    player: Player
    low: int
    high: int
    thickness: int = 1  # notes at once
    loudness: float = 1.0
    desks: int = 1  # players in unison, each in their own time
    doubles: int | None = None  # plays the part before it, this many semitones higher


@dataclass(frozen=True)
class Plan:
    """What the parts share, for each beat."""

    scale: np.ndarray
    chords: list
    beat_s: float  # as written
    time_s: np.ndarray  # as played
    pause_s: np.ndarray  # the silence before the beat, which the score does not show
    held: np.ndarray  # no part moves on it
    roll_s: np.ndarray  # for each semitone of a chord
    swell: np.ndarray
    beats_per_chord: int


def random_clip(rng, fonts, duration_s, muted=()):
    """Samples, the notes in them (each ending with its written length), and the same notes as written.

    The parts are numbered in `instrument`. Those in `muted` have their notes, but no sound.
    """
    plan, pedal = _plan(rng, duration_s), rng.random() < 0.6
    last_s = duration_s - rng.choice([0, rng.uniform(0, duration_s**0.5 + 1)])
    dry, labels, written = np.zeros(int(duration_s * RATE_HZ), np.float32), [], []
    while not labels:
        for part in _band(rng, fonts):
            if part.doubles is None:
                line = _line(rng, plan, part)
            first, last, pitch = line[:, np.interp(line[0], np.arange(len(plan.time_s)), plan.time_s) < last_s]
            if len(pitch):
                pitch = pitch.astype(int) + (part.doubles or 0)
                out = dry.copy() if len(written) in muted else dry
                labels.append(_perform(rng, plan, part, first, last, pitch, pedal, out))
                written.append(make_notes(first * plan.beat_s, last * plan.beat_s, pitch, instrument=str(len(written))))
    if rng.random() < 0.15:
        count = int(rng.uniform(0.1, 3) * RATE_HZ)
        dry[rng.integers(len(dry) - count) :][:count] += applause(rng, count) * dry.std() * rng.uniform(0.2, 2)
    return recorded(rng, dry, old=rng.random() < 0.2), np.concatenate(labels), np.concatenate(written)


def _plan(rng, duration_s):
    beat_s = np.exp(rng.uniform(np.log(0.33), np.log(1.2 if rng.random() < 0.7 else 2.4)))
    count = int(2 * duration_s / beat_s) + 12
    stretch = rng.normal(0, rng.uniform(0.03, 0.14), count) + rng.uniform(0, 0.3) * wander(rng, count, 6)
    held = np.zeros(count + 1, bool)
    fermatas = np.flatnonzero(rng.random(count - 4) < rng.choice([0, 0.03, 0.1]) * beat_s)
    held[fermatas + 1] = True
    stretch[fermatas + 1] += rng.uniform(0, 1.3, len(fermatas))
    pause_s = np.roll(held, 1) * (rng.random(count + 1) < 0.4) * rng.exponential(0.9, count + 1)
    time_s = rng.uniform(0.05, 1.2) + np.r_[0, np.cumsum(beat_s * np.exp(stretch))] + np.cumsum(pause_s)
    scale = (np.array(SCALES[rng.integers(2)]) + rng.integers(12)) % 12
    chords = [(scale[(rng.integers(7) + 2 * np.arange(rng.choice([3, 3, 4]))) % 7]) for _ in time_s]
    roll_s = (rng.random(count + 1) < rng.choice([0, 0.03, 0.25])) * rng.uniform(0.002, 0.012, count + 1) * beat_s
    swell = np.exp(rng.uniform(0.2, 1.2) * wander(rng, count + 1, rng.integers(1, 9)))
    return Plan(scale, chords, beat_s, time_s, pause_s, held, roll_s, swell, rng.choice([1, 2, 2, 4]))


def _perform(rng, plan, part, first, last, pitch, pedal, dry):
    """Add a part to `dry`, and return its notes as played."""
    kind, beats, count = part.player.kind, np.arange(len(plan.time_s)), len(pitch)
    struck, unpaused_s, paused_s = kind == "struck", plan.time_s - np.cumsum(plan.pause_s), np.cumsum(plan.pause_s)
    start_s = np.interp(first, beats, unpaused_s) + paused_s[(first + 1e-6).astype(int)]
    end_s = np.interp(last, beats, unpaused_s) + paused_s[(last - 1e-6).astype(int)]
    if struck or (part.thickness > 2 and part.desks == 1):  # rolled chords
        start_s += (first % 1 == 0) * plan.roll_s[first.astype(int)] * (pitch - 60)
    else:  # a soloist's own time
        start_s += rng.uniform(0, 0.06 if kind == "voice" else 0.02) * wander(rng, count, 3)
    start_s = start_s + rng.normal(0, rng.uniform(0.004, 0.02 if struck else 0.035), count)
    if not struck and part.thickness == 1:  # one player's note ends where the next begins
        end_s[:-1] = np.where(np.abs(end_s[:-1] - start_s[1:]) < 0.1, start_s[1:], end_s[:-1])
    end_s = np.maximum(end_s, start_s + 0.04)
    touch = rng.choice([1.0, 1.0, 1.0, rng.uniform(0.4, 0.95)])
    held_s = end_s - start_s
    held_s = (held_s - np.minimum(held_s, 0.8) * (1 - touch * rng.uniform(0.75, 1.2, count) ** struck)).clip(0.03)
    if struck and pedal:
        lifted = np.minimum((first // plan.beats_per_chord + 1) * plan.beats_per_chord, beats[-1]).astype(int)
        held_s = np.maximum(held_s, plan.time_s[lifted] - plan.pause_s[lifted] + 0.04 - start_s)
    if not struck:  # a repeated note needs a breath or a new bow
        held_s[:-1] -= (pitch[1:] == pitch[:-1]) * rng.uniform(0.02, 0.09, count - 1)
    gain = part.loudness * np.exp(rng.normal(0, {"struck": 0.45, "pipes": 0.1}.get(kind, 0.25), count))
    gain *= (1 if kind == "pipes" else plan.swell[first.astype(int)]) / np.sqrt(part.desks)
    for _ in range(part.desks):
        own_s = rng.normal(0, 0.025, count) * (part.desks > 1)
        part.player.play(rng, dry, start_s + own_s, held_s.clip(0.03, 5 if struck else 10), pitch, gain)
    return make_notes(start_s, end_s, pitch)


def _band(rng, fonts):
    def player(kind, programs, synthetic):
        font = None if rng.random() < synthetic else fonts[rng.integers(len(fonts))]
        return Player(kind, font, int(rng.choice(list(programs))))

    def held(centre, programs, synthetic, thickness=1, desks=1):
        fitting = [program for program in programs if RANGES[program][0] <= centre - 3 <= RANGES[program][1] - 9]
        chosen = player("held", fitting or [48], synthetic)
        desks = 1 if chosen.font and chosen.program in SECTIONS else desks
        return Part(chosen, centre - 8, centre + 9, thickness, np.exp(rng.normal(0, 0.4)), desks)

    def singer(centre, loudness=2.2, desks=1):
        loudness *= np.exp(rng.normal(0, 0.6 / desks))
        return Part(player("voice", CHOIRS, 0.8), centre - 8, centre + 9, 1, loudness, desks)

    texture = rng.choice(list(TEXTURES), p=np.array(list(TEXTURES.values())) / 100)
    quartet = np.array([47, 58, 65, 72]) + rng.integers(-5, 8)
    keys = player("struck", [[0, 0, 0, *PIANOS], HARPSICHORDS, PLUCKED][rng.choice(3, p=[0.82, 0.07, 0.11])], 0.25)
    if texture == "organ":
        keys = player("pipes", ORGANS, 0.5)
    hands = [
        Part(keys, rng.integers(24, 44), rng.integers(48, 60), rng.choice([1, 1, 2]), 0.8),
        Part(keys, rng.integers(44, 58), rng.integers(64, 78), rng.choice([1, 2, 3]), np.exp(rng.normal(-0.6, 0.4))),
        Part(keys, (low := rng.integers(56, 82)), low + 22, rng.choice([1, 1, 2, 3]), 1.1),
    ]
    hands = [hand for hand in hands if rng.random() < 0.85] or hands
    if texture in ("keys", "organ"):
        return hands
    if texture == "song":
        return [*hands, singer(rng.integers(48, 76))]
    if texture == "sonata":
        return [*hands, held(rng.integers(48, 84), STRINGS | WINDS, 0.3)]
    if texture == "solo":
        solo = held(rng.integers(48, 88), [40, 40, 42, 73, 73, *WINDS], 0.35)
        stops = replace(solo, low=solo.low - 8, thickness=rng.choice([2, 3]))
        return [stops if solo.player.program in STRINGS and rng.random() < 0.5 else solo]
    if texture == "choir":
        desks = rng.choice([1, 3])
        return [singer(centre, 1, desks) for centre in quartet]
    if texture == "chamber":
        parts = [held(centre, STRINGS | WINDS, 0.35) for centre in quartet]
        return [part for part in parts if rng.random() < 0.9] or parts
    parts = []
    for centre in (46, 56, 66, 76):
        parts.append(held(centre, [48, 48, *SECTIONS, *STRINGS], 0.2, rng.choice([1, 1, 2]), 3))
        if rng.random() < 0.5:
            octave = -12 if centre < 50 else rng.choice([0, 12])
            parts.append(replace(held(centre + octave, STRINGS if centre < 50 else WINDS, 0.2), doubles=octave))
    parts += [held(centre, WINDS, 0.2, rng.choice([1, 2])) for centre in rng.integers(44, 84, rng.integers(3))]
    return [*parts, singer(rng.integers(48, 76))] if rng.random() < 0.3 else parts


def _line(rng, plan, part):
    """First beats, last beats and pitches of one part, (3, notes)."""
    kind, thickness, beat_s = part.player.kind, part.thickness, plan.beat_s
    fastest_s = {"struck": 0.06, "voice": 0.16}.get(kind, 0.08) * (1 if thickness == 1 else 2)
    lengths = [4, 2, 2, 1, 1, 1, 1, 1 / 2, 1 / 2, 1 / 2, 1 / 3, 1 / 4, 1 / 4]
    lengths += [1 / 2, 1 / 3, 1 / 4, 1 / 6, 1 / 8, 1 / 12] if kind == "struck" else [1, 1 / 8]
    lengths = [length for length in lengths if fastest_s <= length * beat_s < 5]
    usual, repeating, resting = rng.choice(lengths), rng.choice([0.05, 0.15, 0.6]), rng.choice([0.02, 0.1, 0.3])
    stepwise, octaves, compass = rng.random(), rng.random() < 0.4, np.arange(part.low, part.high + 1)
    rows, beat, top = [], 0, rng.integers(part.low, part.high)
    while beat < len(plan.chords) - 6:
        length = usual if rng.random() < 0.7 else rng.choice(lengths)
        chord, fermata = plan.chords[beat // plan.beats_per_chord], np.flatnonzero(plan.held[beat + 1 : beat + 5])
        if len(fermata) and fermata[0] < max(length, 1):
            length = fermata[0] or 2
        span, trill = max(1, int(length)), length * beat_s < 0.13 and rng.random() < 0.2
        in_chord, in_scale = compass[np.isin(compass % 12, chord)], compass[np.isin(compass % 12, plan.scale)]
        for step in range(round(span / length) if rng.random() > resting else 0):
            if trill and step:
                top += 2 * (-1) ** step
            elif rng.random() > repeating:
                choices = (
                    in_chord if step == 0 or rng.random() > stepwise else in_scale if rng.random() < 0.85 else compass
                )
                choices = choices[choices != top] if len(choices) > 1 else choices
                top = choices[np.argmin(np.abs(choices - top - rng.normal(0, 5 - 3 * stepwise)))]
            below = [top - 12] if octaves and thickness == 2 else in_chord[in_chord < top - 1][::-1][: thickness - 1]
            rows += [(beat + step * length, beat + (step + 1) * length, pitch) for pitch in (top, *below) if pitch > 20]
        beat += span
    return np.array(rows).reshape(-1, 3).T
