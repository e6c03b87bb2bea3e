"""The drawings that pages and pictures share: labels over the spectrogram, the tempo curve, the confidence by bar."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from scoreaudio.alignment.result import Alignment
from scoreaudio.records import within
from scoreaudio.review.canvas import Canvas
from scoreaudio.review.passages import DOUBTFUL_BELOW, bar_labels, clock, rated_bars, tempo_curve
from scoreaudio.timebase import LOWEST_PITCH, PITCH_COUNT

INK, GRID, BLUE, RED, GREY = "#4a5568", "#e2e8f0", "#3b76c4", "#d9305c", "#8892a0"
NIGHT, LABEL, DOUBTFUL_LABEL = "#0a1020", "#ffd23f", "#ff4f8b"

AXIS_PX = 44  # left of every panel
RULER_PX = 20  # above the spectrogram for bar numbers, and below every panel for the time
SEMITONE_PX = 6
SPECTROGRAM_PX = PITCH_COUNT * SEMITONE_PX
ROLL_PX = SPECTROGRAM_PX + 2 * RULER_PX
_LETTER_PX = 7.5
_CHART_PX = 120
_CHART_TOP_PX = 28
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 18000)
_MOST_TEMPO_POINTS = 400

AnyCanvas = TypeVar("AnyCanvas", bound=Canvas)


def draw_pitch_axis(canvas: Canvas) -> None:
    for pitch in range(LOWEST_PITCH, LOWEST_PITCH + PITCH_COUNT, 12):
        canvas.text(AXIS_PX - 8, _pitch_top_px(pitch) + SEMITONE_PX / 2, f"C{pitch // 12 - 1}", INK, "end")


def draw_roll(
    canvas: Canvas, alignment: Alignment, start_s: float, px_per_s: float, shown_s: tuple[float, float]
) -> None:
    """Notes, bar lines, masks and rulers from `start_s` on, over a spectrogram that lies between the two rulers.

    `shown_s` is the time that this canvas and its neighbours cover. No number is cut off at its ends.
    """
    end_s = start_s + canvas.width / px_per_s
    text_start_s, text_end_s = max(start_s - 100 / px_per_s, shown_s[0]), min(end_s, shown_s[1] - 40 / px_per_s)
    top, bottom = RULER_PX, RULER_PX + SPECTROGRAM_PX

    def x(seconds: np.ndarray) -> np.ndarray:
        return np.clip((seconds - start_s) * px_per_s, -100, canvas.width + 100)

    bars = within(alignment.bars[alignment.bars["measure"] >= 0], text_start_s, end_s)
    canvas.boxes(x(bars["start"]) - 0.5, top, x(bars["start"]) + 0.5, bottom, "#ffffff", 0.22)
    numbered = bars[(bars["start"] >= text_start_s) & (bars["start"] < text_end_s)]
    for bar, label in zip(numbered, bar_labels(numbered, alignment), strict=True):
        forms = label, label.replace(", pass ", "/"), label.partition(",")[0]
        if text := next(
            (form for form in forms if len(form) * _LETTER_PX < (bar["end"] - bar["start"]) * px_per_s), ""
        ):
            canvas.text(float(x(bar["start"])) + 3, RULER_PX / 2, text, INK)

    notes = within(alignment.notes, start_s, end_s)
    notes = notes[(notes["pitch"] >= LOWEST_PITCH) & (notes["pitch"] < LOWEST_PITCH + PITCH_COUNT)]
    doubtful = notes["confidence"] < DOUBTFUL_BELOW
    for chosen, colour in ((notes[~doubtful], LABEL), (notes[doubtful], DOUBTFUL_LABEL)):
        note_top = _pitch_top_px(chosen["pitch"])
        canvas.boxes(x(chosen["start"]), note_top - 0.5, x(chosen["end"]), note_top + SEMITONE_PX + 0.5, colour, 0)

    masked = within(alignment.masked, start_s, end_s)
    canvas.boxes(x(masked["start"]), top, x(masked["end"]), bottom, GREY, 0.4)
    for span in masked[(masked["end"] - masked["start"]) * px_per_s >= 55]:
        canvas.text(float(x(span["start"])) + 6, top + 12, "masked", "#ffffff")

    for tick_s in _ticks_s(text_start_s, text_end_s, px_per_s):
        tick_x = (tick_s - start_s) * px_per_s
        canvas.boxes(tick_x, bottom, tick_x + 1, bottom + 14, GREY)
        canvas.text(tick_x + 4, bottom + RULER_PX / 2, clock(tick_s), INK)


def tempo_chart(new_canvas: Callable[[int], AnyCanvas], alignment: Alignment, duration_s: float) -> AnyCanvas:
    """`new_canvas` takes a height."""
    time_s, bars_per_minute = tempo_curve(alignment)
    if len(time_s) < 2:
        return _remark(new_canvas, "No tempo curve: these labels have no bars.")
    group = math.ceil(len(time_s) / _MOST_TEMPO_POINTS)
    time_s, bars_per_minute = (_medians(values, group) for values in (time_s, bars_per_minute))
    fastest = min(bars_per_minute.max(), np.percentile(bars_per_minute, 90) * 2)  # a collapsed bar runs off the top
    unit = 10 ** math.floor(math.log10(fastest / 2))
    limits = math.floor(0.95 * bars_per_minute.min() / unit) * unit, math.ceil(1.05 * fastest / unit) * unit
    title = "Tempo, bars a minute" + (f" (median of {group} bars)" if group > 1 else "")
    canvas = new_canvas(_CHART_PX)
    chart = _Chart(canvas, title, duration_s, limits)
    canvas.curve(chart.x(time_s), chart.y(bars_per_minute), BLUE)
    chart.columns(alignment.masked, np.array(limits[1]), GREY, 0.4)
    return canvas


def confidence_chart(new_canvas: Callable[[int], AnyCanvas], alignment: Alignment, duration_s: float) -> AnyCanvas:
    bars, masked = rated_bars(alignment), alignment.masked
    if not len(bars):
        return _remark(new_canvas, "No confidence: these labels were not checked against the audio.")
    canvas = new_canvas(_CHART_PX)
    chart = _Chart(canvas, "Confidence by bar" if bars["measure"].max() >= 0 else "Confidence", duration_s, (0, 1))
    bars = _lowest_per_column(bars, 2 / chart.px_per_s)
    doubtful = bars["confidence"] < DOUBTFUL_BELOW
    chart.columns(bars[~doubtful], bars["confidence"][~doubtful], BLUE, 0.75)
    chart.columns(bars[doubtful], np.ones(1), "#f9d3dd")  # a confidence of 0 has no height of its own
    chart.columns(bars[doubtful], bars["confidence"][doubtful], RED)
    chart.columns(masked, np.ones(1), GREY, 0.4)
    return canvas


def _remark(new_canvas: Callable[[int], AnyCanvas], text: str) -> AnyCanvas:
    canvas = new_canvas(24)
    canvas.text(AXIS_PX, 12, text, GREY)
    return canvas


class _Chart:
    """Draws the title, grid and rulers of a chart over the whole recording, and maps values to its pixels."""

    def __init__(self, canvas: Canvas, title: str, duration_s: float, limits: tuple[float, float]) -> None:
        self.canvas, self.duration_s, self.limits = canvas, duration_s, limits
        self.bottom = canvas.height - RULER_PX
        self.px_per_s = (canvas.width - AXIS_PX) / duration_s
        canvas.text(AXIS_PX, 12, title, INK)
        for value in np.linspace(*limits, 3):
            y = float(self.y(np.array(value)))
            canvas.boxes(AXIS_PX, y, canvas.width, y + 1, GRID)
            canvas.text(AXIS_PX - 8, y, f"{value:g}", INK, "end")
        for tick_s in _ticks_s(0, duration_s - 50 / self.px_per_s, self.px_per_s):
            x = AXIS_PX + tick_s * self.px_per_s
            canvas.boxes(x, self.bottom, x + 1, self.bottom + 14, GREY)
            canvas.text(x + 4, self.bottom + RULER_PX / 2, clock(tick_s), INK)

    def x(self, seconds: np.ndarray) -> np.ndarray:
        return AXIS_PX + np.clip(seconds, 0, self.duration_s) * self.px_per_s

    def y(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.limits, (self.bottom, _CHART_TOP_PX))

    def columns(self, rows: np.ndarray, values: np.ndarray, colour: str, opacity: float = 1.0) -> None:
        left, right = self.x(rows["start"]), self.x(rows["end"])
        right = np.where(right - left > 4, right - 1, np.maximum(right, left + 1))
        self.canvas.boxes(left, self.y(values), right, self.bottom, colour, opacity)


def _pitch_top_px(pitch: np.ndarray | int) -> np.ndarray:
    return RULER_PX + (LOWEST_PITCH + PITCH_COUNT - 1 - np.asarray(pitch)) * SEMITONE_PX


def _ticks_s(start_s: float, end_s: float, px_per_s: float) -> range:
    step_s = next((step_s for step_s in _TICK_STEPS_S if step_s * px_per_s >= 80), _TICK_STEPS_S[-1])
    return range(math.ceil(max(start_s, 0) / step_s) * step_s, math.ceil(end_s), step_s)


def _lowest_per_column(bars: np.ndarray, column_s: float) -> np.ndarray:
    """Bars that start in one column of a chart, joined, so that a weak one does not vanish behind its neighbours."""
    firsts = np.flatnonzero(np.diff(bars["start"] // column_s, prepend=np.inf))
    joined = bars[firsts]
    joined["end"] = np.maximum.reduceat(bars["end"], firsts)
    joined["confidence"] = np.minimum.reduceat(bars["confidence"], firsts)
    return joined


def _medians(values: np.ndarray, group: int) -> np.ndarray:
    return np.median(values[: len(values) // group * group].reshape(-1, group), axis=1)
