"""Where an image lay on the screen."""

import re
from dataclasses import dataclass

import numpy as np

from zoo.errors import ZooError, unknown

PLACEMENTS = ("fit", "center", "stretch")


@dataclass(frozen=True)
class Screen:
    """Centred: as large as will `fit`, at its own size (`center`), or `stretch`ed to fill."""

    size: tuple[int, int]
    placement: str

    @classmethod
    def parse(cls, size: str, placement: str) -> "Screen":
        match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[x×]\s*([1-9]\d{0,5})\s*", size.lower())
        if match is None:
            raise ZooError(f"--screen takes a width and a height, such as 1920x1080, not '{size}'.")
        placement = placement.lower().replace("centre", "center")
        if placement not in PLACEMENTS:
            raise unknown("placement", placement, PLACEMENTS)
        return cls((int(match[1]), int(match[2])), placement)

    def to_image(self, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Screen pixels [N, 2] as pixels of images of `sizes` [N, 2]."""
        fill = self.size / sizes
        scale = {"stretch": fill, "fit": fill.min(1, keepdims=True), "center": 1}[self.placement]
        return (points - np.divide(self.size, 2)) / scale + sizes / 2
