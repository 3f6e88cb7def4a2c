"""A photograph with what is drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zoo.render import drawing
from zoo.render.marks import Outline


@dataclass(frozen=True)
class Panel:
    """Positions are in pixels of `photo`."""

    title: str
    photo: Image.Image
    density: np.ndarray | None = None  # Of any size and scale.
    paths: Sequence[np.ndarray] = ()
    durations: Sequence[np.ndarray | None] | None = None
    outlines: Sequence[Outline] = ()
    screens: int = 1  # As `tracks`.

    def picture(self) -> Image.Image:
        """At the photograph's own size, with no title."""
        picture = self.photo
        if self.density is not None:
            picture = drawing.heat_overlay(picture, self.density)
        if self.paths:
            picture = drawing.scanpath_overlay(
                picture, self.paths, None, self.durations, self.screens
            )
        return drawing.outline_overlay(picture, self.outlines) if self.outlines else picture
