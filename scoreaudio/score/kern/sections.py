"""kern's named sections, which expansion lists put in order and which also serve as endings."""

from scoreaudio.score.limits import MAX_REPEATS, check_limit
from scoreaudio.score.signs import Mark, PlacedSign, Sign


def expansion_lists(
    lists: dict[int, list[str]], signs: list[PlacedSign], first_bar: int, end: tuple[int, float]
) -> dict[int, list[str]]:
    """A list may stand anywhere. Only if all its sections follow it does it leave the bars before it to another."""
    places = {sign.name: (bar, place) for bar, place, sign in reversed(signs) if sign.mark is Mark.SECTION}
    latest_bars = {sign.name: bar for bar, _, sign in signs if sign.mark is Mark.SECTION}
    expansions = {}
    for bar, listed in lists.items():
        names = [name for name in listed if places.get(name) != end] or listed  # a label after the last note is empty
        expansions[bar if all(latest_bars.get(name, -1) >= bar for name in names) else first_bar] = names
    return expansions


def named_endings(signs: list[PlacedSign]) -> list[PlacedSign]:
    """kern has no brackets: the endings of section A are the sections A1 and A2, with a repeat sign between them."""
    sections = {sign.name: (bar, place) for bar, place, sign in signs if sign.mark is Mark.SECTION}
    repeat_ends = [(bar, place) for bar, place, sign in signs if sign.mark is Mark.REPEAT_END]
    check_limit(len(repeat_ends), MAX_REPEATS, "repeats")
    endings = []
    for name in sections:
        first, second = sections.get(f"{name}1"), sections.get(f"{name}2")
        if first and second and any(first < end <= second for end in repeat_ends):
            endings += [(*first, Sign(Mark.ENDING_START, passes=(1,))), (*second, Sign(Mark.ENDING_START, passes=(2,)))]
    return endings
