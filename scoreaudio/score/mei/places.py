"""Where a control element, such as a tie or a direction, begins and ends."""

from xml.etree.ElementTree import Element

from scoreaudio.score.markup import first_number
from scoreaudio.score.timing import Metre

Place = tuple[int, float]  # the index of a bar, and quarters into it
SAME_BEAT_QUARTERS = 0.036  # beats are rounded, as to 2.7 for a triplet's last note


def beat_quarters(beat: str | None, metre: Metre) -> float:
    """Beats count from 1, in the metre's unit."""
    return max((first_number(beat) or 1) - 1, 0) * metre.beat_quarters


def later_beat(control: Element) -> tuple[int, str]:
    """The bars and the beat in a `tstamp2` such as "1m+2.5", which MEI 2 gives as `dur`."""
    stop = control.get("tstamp2") or (control.get("dur", "") if "m+" in control.get("dur", "") else "")
    bars, _, beat = stop.rpartition("m")
    return int(first_number(bars) or 0), beat


def applies_to(control: Element, attribute: str, name: str) -> bool:
    """Whether its `staff` or `layer` lists this one. With no list, it speaks of all."""
    return name in (control.get(attribute) or name).split()
