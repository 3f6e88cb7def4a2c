"""An image as the screens in which it is seen: one, unless it is a page that scrolls."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.images import ImageLike, Picture, Size, load_rgb
from zoo.density import Density
from zoo.errors import ZooError

Viewport = str | Sequence[int] | None  # `whole`, `WxH` or (width, height).
WHOLE = "whole"
TALLEST = 3  # Times the width. A taller image is taken to scroll.
MOST_SCREENS = 100


@dataclass(frozen=True)
class Rows:
    """A screen's rows of the page. The last one ends with the page, so it may repeat some."""

    top: int
    fresh: int  # The first that no earlier screen showed.
    bottom: int


@dataclass(frozen=True)
class Page:
    whole: Picture
    screens: tuple[Rows, ...]
    pictures: tuple[Picture, ...]  # One for each screen.

    @property
    def size(self) -> Size:
        return self.whole.size

    @classmethod
    def of(cls, image: ImageLike, viewport: Viewport = None) -> "Page":
        """The page is taken to fill the viewport's width."""
        whole = Picture.of(image)
        width, height = whole.size
        if viewport is None and height > TALLEST * width:
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else "The image"
            raise ZooError(
                f"{name} is {width}x{height}, too tall to be seen at once. If it scrolls, give the "
                "window's size, such as --viewport 1280x800, and each screen is predicted on its "
                "own. If it is seen at once, give --viewport whole. In Python it is viewport=."
            )
        window = parse_viewport(viewport)
        step = max(1, round(width * window[1] / window[0])) if window else height
        if step >= height:
            return cls(whole, (Rows(0, 0, height),), (whole,))
        if (count := math.ceil(height / step)) > MOST_SCREENS:
            raise ZooError(f"That viewport makes {count:,} screens. The limit is {MOST_SCREENS}.")
        photo, screens = load_rgb(whole.content), []
        for fresh in range(0, height, step):
            top = min(fresh, height - step)
            screens.append(Rows(top, fresh, top + step))
        crops = (photo.crop((0, rows.top, width, rows.bottom)) for rows in screens)
        return cls(whole, tuple(screens), tuple(map(Picture.of, crops)))


def parse_viewport(viewport: Viewport) -> Size | None:
    """None where the image is seen whole."""
    if viewport is None or viewport == WHOLE:
        return None
    text = "x".join(map(str, viewport)) if isinstance(viewport, tuple | list) else str(viewport)
    if not (match := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX×]\s*([1-9]\d{0,5})\s*", text)):
        raise ZooError(f"A viewport is WIDTHxHEIGHT, such as 1280x800, or {WHOLE}; not '{text}'.")
    return int(match[1]), int(match[2])


def joined(grids: Sequence[np.ndarray], screens: Sequence[Rows], size: Size) -> Density:
    """The page's density, in which every whole screen weighs the same."""
    if len(screens) == 1:
        return Density(grids[0], size)
    strips = []
    for grid, rows in zip(grids, screens, strict=True):
        height = rows.bottom - rows.top
        strip = Density(grid, (grid.shape[1], height)).pixels()
        strips.append(strip[rows.fresh - rows.top :])
    return Density(np.concatenate(strips), size)
