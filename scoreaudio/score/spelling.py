"""From letters, keys and accidentals to MIDI pitch."""

_LETTERS = "CDEFGAB"
_SEMITONES = dict(zip(_LETTERS, (0, 2, 4, 5, 7, 9, 11), strict=True))
_ORDER_OF_SHARPS = "FCGDAEB"


def midi_pitch(letter: str, octave: int, alter: int = 0) -> int:
    """`letter` is a capital, and middle C is in octave 4."""
    if letter not in _SEMITONES:
        raise ValueError(f"{letter!r} is not a note name")
    return 12 * (octave + 1) + _SEMITONES[letter] + alter


class Accidentals:
    """The key signature of one staff, and what has been altered so far in the bar."""

    def __init__(self, fifths: int) -> None:
        self.set_key(fifths)
        self.in_bar: dict[tuple[str, int], int] = {}

    def set_key(self, fifths: int) -> None:
        sharps = _ORDER_OF_SHARPS[: max(fifths, 0)]
        flats = _ORDER_OF_SHARPS[::-1][: max(-fifths, 0)]
        self.key = dict.fromkeys(sharps, 1) | dict.fromkeys(flats, -1)

    def alter(self, letter: str, octave: int) -> int:
        return self.in_bar.get((letter, octave), self.key.get(letter, 0))

    def trill_semitones(self, letter: str, octave: int, alter: int, upper_alter: int | None) -> int:
        """The step up to the next letter, which has `upper_alter` if the trill is printed with an accidental."""
        upper = _LETTERS[(_LETTERS.index(letter) + 1) % 7], octave + (letter == "B")
        upper_pitch = midi_pitch(*upper, self.alter(*upper) if upper_alter is None else upper_alter)
        return min(max(upper_pitch - midi_pitch(letter, octave, alter), 1), 2 if upper_alter is None else 3)
