"""The columns of a kern file, and which of them sound where several give other readings of one passage."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

_STROPHE_LABEL = re.compile(r"\*>?S/(.+)")
_STROPHE_END = re.compile(r"\*S/fin|\*>?XS/.*")
_MAIN_LABEL = re.compile(r"sic|main|orig|urtext|default|regular", re.I)
_OTHER_LABEL = re.compile(r"alt|var|oder|facil", re.I)


@dataclass
class Spine:
    is_kern: bool
    staff: int  # shared by the spines that one splits into
    voice: int
    free_at: float = 0  # quarters into the bar at which its latest note or rest ends
    unpitched: bool = False
    alternating: bool = False  # between the two notes of a tremolo
    new_label: str = ""  # of its strophe, until the next notes
    passed_over: tuple[bool, ...] = (False,)  # in each strophic passage that it lies in, from the outermost

    @property
    def is_silent(self) -> bool:
        return any(self.passed_over)

    def join(self, other: "Spine") -> None:
        self.free_at = max(self.free_at, other.free_at)
        self.passed_over = min(self.passed_over, other.passed_over)

    def follow_strophes(self, field: str) -> bool:
        """Whether the field opens, labels or closes a strophe."""
        if field == "*strophe":
            self.passed_over += (False,)
        elif field in ("*S-", "*Xstrophe"):
            self.new_label, self.passed_over = "", self.passed_over[:-1] or (False,)
        elif _STROPHE_END.fullmatch(field):
            self.new_label, self.passed_over = "", (*self.passed_over[:-1], False)
        elif label := _STROPHE_LABEL.fullmatch(field):
            self.new_label = label[1].strip()
        else:
            return False
        return True


def choose_strophes(spines: list[Spine]) -> None:
    """Of the strophes that begin here, let only the main reading of each staff sound.

    It is the one that is called so, else the lowest number, else the first. An ossia never is.
    """
    labels = [spine.new_label for spine in spines]
    widths = Counter(spine.staff for spine in spines)
    rivals = defaultdict(list)
    for spine in spines:
        if spine.new_label:  # a spine that has not split can only be an alternative to others that have not
            rivals[spine.staff if widths[spine.staff] > 1 else None].append(spine)
    for strophes in rivals.values():
        main = min((spine.new_label for spine in strophes), key=lambda label: (*_rank(label), labels.index(label)))
        for spine in strophes:
            spine.passed_over = (*spine.passed_over[:-1], spine.new_label != main or _is_ossia(main))


def _rank(label: str) -> tuple[bool, bool, bool, int]:
    number = re.search(r"\d{1,9}", label)
    return (
        _is_ossia(label),
        bool(_OTHER_LABEL.match(label)),
        not _MAIN_LABEL.match(label),
        int(number[0]) if number else 0,
    )


def _is_ossia(label: str) -> bool:
    return "ossia" in label.lower()
