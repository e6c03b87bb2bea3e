"""One picture of an alignment: the labels over the spectrogram, then the tempo curve and the confidence by bar."""

import math
from pathlib import Path

from PIL import Image

from scoreaudio.alignment.result import Alignment
from scoreaudio.audio import Recording
from scoreaudio.errors import check_suffix
from scoreaudio.files import written_whole
from scoreaudio.review import panels
from scoreaudio.review.canvas import BitmapCanvas
from scoreaudio.review.passages import Passage, clock, worst_passages
from scoreaudio.review.spectrogram import Spectrogram

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_WIDTH_PX = 1400
_MARGIN_PX = 16
_ROW_S = 30.0
_MOST_ROWS = 8
_LEGEND = ((285, "label", panels.LABEL), (208, "doubtful label", panels.DOUBTFUL_LABEL), (80, "masked", None))


def check_picture_path(path: Path | str) -> None:
    check_suffix(path, _FORMATS)


def write_picture(alignment: Alignment, recording: Recording, path: Path | str) -> None:
    """Up to four minutes are shown whole, in rows. Of a longer recording the rows show the worst passages."""
    check_picture_path(path)
    path, duration_s = Path(path), recording.duration_s
    row_count = math.ceil(duration_s / _ROW_S)
    if row_count <= _MOST_ROWS:
        heading, row_s = "Labels over the spectrogram", duration_s / row_count
        rows = [Passage(row * row_s, (row + 1) * row_s) for row in range(row_count)]
    else:
        rows = sorted(worst_passages(alignment, duration_s, _MOST_ROWS, _ROW_S), key=lambda row: row.start_s)
        kind = "worst " if any(row.confidence is not None for row in rows) else ""
        heading = f"Labels over the spectrogram: {len(rows)} {kind}passages of {clock(duration_s)}"

    spectrogram = Spectrogram.of_recording(recording, alignment.tuning_cents)
    parts = [_heading(heading), *(_roll(alignment, spectrogram, row) for row in rows)]
    for chart in (panels.tempo_chart, panels.confidence_chart):
        parts.append(chart(lambda height: BitmapCanvas(_WIDTH_PX, height), alignment, duration_s).image())

    picture = Image.new("RGB", (_WIDTH_PX + _MARGIN_PX, sum(part.height + 6 for part in parts) + _MARGIN_PX), "white")
    top = _MARGIN_PX // 2
    for part in parts:
        picture.paste(part, (0, top))
        top += part.height + 6
    with written_whole(path) as partial:
        picture.save(partial, _FORMATS[path.suffix.lower()], compress_level=2, quality=90, subsampling=0)


def _heading(text: str) -> Image.Image:
    canvas = BitmapCanvas(_WIDTH_PX, 20)
    canvas.text(panels.AXIS_PX, 10, text, panels.INK)
    for from_right, name, colour in _LEGEND:
        left = _WIDTH_PX - from_right
        canvas.boxes(left, 3, left + 28, 17, panels.NIGHT)
        if colour:
            canvas.boxes(left + 4, 7, left + 24, 13, colour, 0)
        else:
            canvas.boxes(left, 3, left + 28, 17, panels.GREY, 0.4)
        canvas.text(left + 33, 10, name, panels.INK)
    return canvas.image()


def _roll(alignment: Alignment, spectrogram: Spectrogram, row: Passage) -> Image.Image:
    roll = BitmapCanvas(_WIDTH_PX - panels.AXIS_PX, panels.ROLL_PX)
    px_per_s = roll.width / (row.end_s - row.start_s)
    left, right = ((seconds - row.start_s) * px_per_s for seconds in spectrogram.edges_s(row.start_s, row.end_s))
    image = spectrogram.image(row.start_s, row.end_s)
    roll.paste(image, left, panels.RULER_PX, right, panels.RULER_PX + panels.SPECTROGRAM_PX)
    panels.draw_roll(roll, alignment, row.start_s, px_per_s, (row.start_s, row.end_s))
    axis = BitmapCanvas(panels.AXIS_PX, panels.ROLL_PX)
    panels.draw_pitch_axis(axis)
    image = Image.new("RGB", (_WIDTH_PX, panels.ROLL_PX))
    image.paste(axis.image())
    image.paste(roll.image(), (panels.AXIS_PX, 0))
    return image
