"""Made-up clips of tonal music with exact labels. No one's composition or recording goes into them."""

import numpy as np
from instruments import CHOIRS, PIANOS, PLUCKED, RANGES, STRINGS, WINDS, Player, coloured_noise, recorded, wander

from scoreaudio.records import make_notes
from scoreaudio.timebase import RATE_HZ

SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 11])


def random_clip(rng, fonts, duration_s):
    """Samples, the notes in them (each ending with its written length), and the same notes as written."""
    beat_s = np.exp(rng.uniform(np.log(0.33), np.log(1.3)))
    count = int(1.6 * duration_s / beat_s) + 12
    stretch = rng.normal(0, 0.08, count) + rng.uniform(0, 0.3) * wander(rng, count, 6)
    stretch += (rng.random(count) < rng.uniform(0, 0.06)) * rng.uniform(0.2, 1.2, count)  # fermatas
    beats_s = rng.uniform(0.05, 1.2) + np.r_[0, np.cumsum(beat_s * np.exp(stretch))]
    beats_per_chord = rng.choice([1, 2, 2, 4])
    scale = (np.array(SCALES[rng.integers(2)]) + rng.integers(12)) % 12
    chords = [(scale[(rng.integers(7) + 2 * np.arange(rng.choice([3, 3, 4]))) % 7]) for _ in beats_s]
    last_s = duration_s - rng.choice([0, 0, 0, rng.uniform(0, 4)])
    dry, labels, written = np.zeros(int(duration_s * RATE_HZ), np.float32), [], []
    roll_s = (rng.random(count + 1) < rng.choice([0, 0.03, 0.15])) * rng.uniform(0.002, 0.008, count + 1)
    pedal = rng.random() < 0.55
    swell = np.exp(rng.uniform(0.2, 0.9) * wander(rng, len(beats_s), rng.integers(2, 9)))
    for player, low, high, thickness, loudness in _band(rng, fonts):
        struck = player.kind == "struck"
        first, last, pitch = _part(rng, scale, chords, beats_per_chord, beat_s, low, high, thickness, player.kind)
        start_s, end_s = (np.interp(beat, np.arange(len(beats_s)), beats_s) for beat in (first, last))
        keep = start_s < last_s
        if not keep.any():
            continue
        first, last, start_s, end_s, pitch = first[keep], last[keep], start_s[keep], end_s[keep], pitch[keep]
        if struck:  # rolled chords
            start_s += (first % 1 == 0) * roll_s[first.astype(int)] * (pitch - 60)
        else:  # a soloist's own time
            start_s += rng.uniform(0, 0.06 if player.kind == "voice" else 0.02) * wander(rng, len(pitch), 3)
        start_s = start_s + rng.normal(0, rng.uniform(0.004, 0.02 if struck else 0.035), len(pitch))
        if not struck and thickness == 1:  # one player's note ends where the next begins
            end_s[:-1] = np.where(np.abs(end_s[:-1] - start_s[1:]) < 0.1, start_s[1:], end_s[:-1])
        end_s = np.maximum(end_s, start_s + 0.04)
        touch = rng.choice([1.0, 1.0, 1.0, rng.uniform(0.4, 0.95)])
        held_s = (end_s - start_s) * touch * (rng.uniform(0.75, 1.2, len(pitch)) if struck else 1)
        if struck and pedal:
            lifted = np.minimum((first // beats_per_chord + 1) * beats_per_chord, len(beats_s) - 1).astype(int)
            held_s = np.maximum(held_s, beats_s[lifted] + 0.04 - start_s)
        if not struck:  # a repeated note needs a breath or a new bow
            held_s[:-1] -= (pitch[1:] == pitch[:-1]) * rng.uniform(0.02, 0.09, len(pitch) - 1)
        gain = loudness * swell[first.astype(int)] * np.exp(rng.normal(0, 0.45 if struck else 0.25, len(pitch)))
        player.play(rng, dry, start_s, held_s.clip(0.03, 2.8 if struck else 10), pitch, gain)
        labels.append(make_notes(start_s, end_s, pitch))
        written.append(make_notes(first * beat_s, last * beat_s, pitch, instrument=f"part {len(written)}"))
    if rng.random() < 0.15:  # applause, a cough or a drum roll
        count = int(rng.uniform(0.1, 3) * RATE_HZ)
        rattle = np.repeat(rng.exponential(size=count // 200 + 1), 200)[:count] * np.hanning(count)
        burst = np.resize(coloured_noise(rng, 2**15, rng.uniform(0, 1)), count) * rattle
        dry[rng.integers(len(dry) - count) :][:count] += burst * dry.std() * rng.uniform(0.2, 2)
    return recorded(rng, dry, old=rng.random() < 0.25), np.concatenate(labels), np.concatenate(written)


def _band(rng, fonts):
    """Parts as (player, lowest pitch, highest pitch, notes at once, loudness)."""

    def player(kind, programs, synthetic):
        font = None if rng.random() < synthetic else fonts[rng.integers(len(fonts))]
        return Player(kind, font, int(rng.choice(list(programs))))

    def held(centre, programs, synthetic, thickness=1):
        fitting = [program for program in programs if RANGES[program][0] <= centre - 3 <= RANGES[program][1] - 9]
        chosen = player("held", fitting or [48], synthetic)
        return chosen, centre - 8, centre + 9, thickness, np.exp(rng.normal(0, 0.4))

    def singer():
        centre = rng.integers(48, 76)
        return player("voice", CHOIRS, 0.85), centre - 8, centre + 9, 1, np.exp(rng.normal(0.8, 0.6))

    keys = player("struck", [0, 0, 0, *PIANOS] if rng.random() < 0.85 else PLUCKED, 0.25)
    hands = [
        (keys, rng.integers(24, 44), rng.integers(48, 60), rng.choice([1, 1, 2]), 0.8),
        (keys, rng.integers(44, 58), rng.integers(64, 78), rng.choice([1, 2, 3]), np.exp(rng.normal(-0.6, 0.4))),
        (keys, (low := rng.integers(56, 82)), low + 22, rng.choice([1, 1, 2, 3]), 1.1),
    ]
    hands = [hand for hand in hands if rng.random() < 0.85] or hands
    texture = rng.choice(["keys", "chamber", "song", "sonata", "orchestra"], p=[0.38, 0.25, 0.17, 0.06, 0.14])
    if texture == "keys":
        return hands
    if texture == "song":
        return [*hands, singer()]
    if texture == "sonata":
        return [*hands, held(rng.integers(48, 84), STRINGS | WINDS, 0.3)]
    if texture == "chamber":
        centres = np.array([47, 58, 65, 72]) + rng.integers(-5, 8)
        parts = [held(centre, STRINGS | WINDS | CHOIRS, 0.35) for centre in centres]
        return [part for part in parts if rng.random() < 0.9] or parts
    parts = [held(centre, [48, 49], 0, rng.choice([1, 2])) for centre in (38, 50, 64, 78)]
    parts += [held(centre, WINDS, 0.2, rng.choice([1, 2])) for centre in rng.integers(44, 84, rng.integers(4))]
    return [*parts, singer()] if rng.random() < 0.4 else parts


def _part(rng, scale, chords, beats_per_chord, beat_s, low, high, thickness, kind):
    """First beats, last beats and pitches of one part."""
    fastest_s = {"struck": 0.06, "held": 0.11, "voice": 0.16}[kind] * (1 if thickness == 1 else 2)
    lengths = (
        [2, 1, 1, 1 / 2, 1 / 2, 1 / 3, 1 / 4, 1 / 4, 1 / 6, 1 / 8] if kind == "struck" else [2, 1, 1, 1, 0.5, 0.5, 0.25]
    )
    lengths = [length for length in lengths if length * beat_s >= fastest_s]
    usual, repeating, resting = rng.choice(lengths), rng.choice([0.05, 0.15, 0.6]), rng.choice([0.02, 0.1, 0.3])
    stepwise, octaves, compass = rng.random(), rng.random() < 0.4, np.arange(low, high + 1)
    rows, beat, top = [], 0, rng.integers(low, high)
    while beat < len(chords) - 3:
        length = usual if rng.random() < 0.7 else rng.choice(lengths)
        span, chord = max(1, int(length)), chords[beat // beats_per_chord]
        in_chord, in_scale = compass[np.isin(compass % 12, chord)], compass[np.isin(compass % 12, scale)]
        for step in range(round(span / length) if rng.random() > resting else 0):
            if rng.random() > repeating:
                choices = (
                    in_chord if step == 0 or rng.random() > stepwise else in_scale if rng.random() < 0.85 else compass
                )
                choices = choices[choices != top] if len(choices) > 1 else choices
                top = choices[np.argmin(np.abs(choices - top - rng.normal(0, 5 - 3 * stepwise)))]
            below = [top - 12] if octaves and thickness == 2 else in_chord[in_chord < top - 1][::-1][: thickness - 1]
            rows += [(beat + step * length, beat + (step + 1) * length, pitch) for pitch in (top, *below) if pitch > 20]
        beat += span
    first, last, pitch = np.array(rows).reshape(-1, 3).T
    return first, last, pitch.astype(int)
