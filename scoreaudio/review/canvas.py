"""Two surfaces with the same three strokes, so that pages (SVG) and pictures (bitmaps) share their drawing code.

Coordinates are pixels from the top left. Colours are `#rrggbb`.
"""

from functools import cache
from html import escape
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw, ImageFont

Anchor = Literal["start", "middle", "end"]
FONT_PX = 12


class Canvas(Protocol):
    width: int
    height: int

    def boxes(
        self, left: ArrayLike, top: ArrayLike, right: ArrayLike, bottom: ArrayLike, colour: str, opacity: float = 1.0
    ) -> None:
        """Filled rectangles or, with an opacity of 0, their outlines."""

    def curve(self, x: np.ndarray, y: np.ndarray, colour: str) -> None: ...

    def text(self, x: float, y: float, text: str, colour: str, anchor: Anchor = "start") -> None:
        """`y` is the middle of the line."""


class SvgCanvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._elements: list[str] = []

    def boxes(
        self, left: ArrayLike, top: ArrayLike, right: ArrayLike, bottom: ArrayLike, colour: str, opacity: float = 1.0
    ) -> None:
        corners = _corners(left, top, right, bottom)
        path = "".join(f"M{x0:.1f} {y0:.1f}H{x1:.1f}V{y1:.1f}H{x0:.1f}z" for x0, y0, x1, y1 in corners)
        paint = f'fill="{colour}" opacity="{opacity}"' if opacity else f'fill="none" stroke="{colour}"'
        if path:
            self._elements.append(f'<path {paint} d="{path}"/>')

    def curve(self, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True))
        self._elements.append(f'<polyline fill="none" stroke="{colour}" stroke-width="1.5" points="{points}"/>')

    def text(self, x: float, y: float, text: str, colour: str, anchor: Anchor = "start") -> None:
        self._elements.append(
            f'<text x="{x:.0f}" y="{y + FONT_PX / 3:.0f}" fill="{colour}" text-anchor="{anchor}">{escape(text)}</text>'
        )

    def __html__(self) -> str:
        size = f'width="{self.width}" height="{self.height}" viewBox="0 0 {self.width} {self.height}"'
        return f'<svg {size} font-size="{FONT_PX}">{"".join(self._elements)}</svg>'


class BitmapCanvas:
    SCALE = 2  # drawn larger and then reduced, which smooths the edges

    def __init__(self, width: int, height: int, background: str = "#ffffff") -> None:
        self.width, self.height = width, height
        self._image = Image.new("RGB", (width * self.SCALE, height * self.SCALE), background)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def boxes(
        self, left: ArrayLike, top: ArrayLike, right: ArrayLike, bottom: ArrayLike, colour: str, opacity: float = 1.0
    ) -> None:
        fill = (*ImageColor.getrgb(colour)[:3], round(255 * opacity))
        for corners in _corners(left, top, right, bottom):
            x0, y0, x1, y1 = (round(value * self.SCALE) for value in corners)
            if opacity:
                self._draw.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), fill)
            else:
                self._draw.rectangle((x0 - 1, y0 - 1, x1, y1), outline=colour, width=self.SCALE)

    def curve(self, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        self._draw.line((np.column_stack([x, y]).ravel() * self.SCALE).tolist(), colour, 3, joint="curve")

    def text(self, x: float, y: float, text: str, colour: str, anchor: Anchor = "start") -> None:
        side = {"start": "l", "middle": "m", "end": "r"}[anchor]
        self._draw.text((x * self.SCALE, y * self.SCALE), text, colour, _font(FONT_PX * self.SCALE), f"{side}m")

    def paste(self, image: Image.Image, left: float, top: float, right: float, bottom: float) -> None:
        x0, y0, x1, y1 = (round(value * self.SCALE) for value in (left, top, right, bottom))
        self._image.paste(image.resize((max(1, x1 - x0), y1 - y0), Image.Resampling.BILINEAR), (x0, y0))

    def image(self) -> Image.Image:
        return self._image.reduce(self.SCALE)


def _corners(*sides: ArrayLike) -> list[list[float]]:
    return np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, sides))).tolist()


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)
