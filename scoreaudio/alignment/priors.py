"""What the aligner's evidence is worth. `models/fit_priors.py` fits these numbers, and writes them to `priors.toml`."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files


@dataclass
class Priors:
    """Gains and prices are in nats. Spreads are those of log durations."""

    # The coarse search: what is heard
    sound_gain: float  # for a step whose pitch classes are exactly the event's
    steady_share: float  # of that gain, while the sound does not change: a held chord is no new evidence
    onset_gain: float
    onset_floor: float  # the chance that the detector gives an onset which it misses
    silent_onset_price: float
    # ...how that compares with the score's chords in any order
    change_chance: float  # for each step, that the chord is another
    step_price: float
    event_price: float
    fresh_steps: float  # after this many, a step in the same event gains half as much
    outlier_price: float  # the most that one step can cost, so that an ornament does not break the path
    # ...and how long events last
    duration_spread: float
    tempo_drift: float  # the spread of the tempo's change from one event to the next
    hurry_price: float  # the most that cutting an event short can cost
    linger_price: float
    skip_price: float

    # Fine timing
    rough_spread: float
    fine_spread: float
    note_onset_floor: float  # the likelihood ratio of an onset that is not heard
    note_onset_gain: float
    clear_onset_odds: float  # the detector is believed up to these
    note_sound_gain: float
    chord_spread_frames: float  # most notes lie this near their event...
    straggler_share: float  # ...but a rolled chord or a late singer much further
    straggler_frames: float
    roll_odds: float  # that a note lies anywhere between the neighbouring events...
    rolled_odds: float  # ...and once another of its chord does


PRIORS = Priors(**tomllib.loads(files(__package__).joinpath("priors.toml").read_text(encoding="utf-8")))
