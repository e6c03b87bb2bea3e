"""The note detector's shape, shared by the code that runs it and the script that trains it."""

WIDTH = 16  # channels
PITCHES = 80  # rows that the detector answers for, from LOWEST_PITCH

# Each layer reads the one before at these (frame, semitone) offsets. From `FIRST_SHORTCUT` on, it also adds its input.
TAPS = (
    (*((frame, row) for frame in (-1, 0, 1) for row in (-1, 0, 1)), (-2, 0), (2, 0)),
    tuple((0, row) for row in (-12, 0, 12, 19, 24, 28, 31)),
    ((-2, 0), (0, 0), (2, 0)),
    tuple((0, row) for row in (-19, -12, -1, 0, 1)),
    ((-5, 0), (0, 0), (5, 0)),
    ((-1, 0), (0, 0), (1, 0)),
)
FIRST_SHORTCUT = 2
REACH_FRAMES = sum(max(frame for frame, _ in taps) for taps in TAPS)
