"""Tables for the terminal."""

from collections.abc import Sequence


def lined_up(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns under their `names`: text to the left, numbers to the right."""
    cells = [[f"{c:.3f}" if isinstance(c, float) else "-" if c is None else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    sides = ["<" if isinstance(cell, str) else ">" for cell in rows[0]]
    lines = (zip(row, sides, widths, strict=True) for row in [names, *cells])
    return "\n".join("  ".join(f"{cell:{side}{width}}" for cell, side, width in line).rstrip() for line in lines)
