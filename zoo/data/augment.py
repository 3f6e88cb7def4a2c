"""One flip and rotation, applied alike to an image, its map and its fixations."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zoo.data.records import Stimulus

MAP_STRIDE = 4


@dataclass(frozen=True)
class View:
    """A stimulus at the model's input `size`, mirrored and then turned anticlockwise."""

    stimulus: Stimulus
    size: tuple[int, int]
    flip: bool = False
    angle: float = 0.0

    def moved(self, picture: Image.Image) -> Image.Image:
        if self.flip:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return picture.rotate(self.angle, Image.Resampling.BILINEAR) if self.angle else picture

    @property
    def map_size(self) -> tuple[int, int]:
        return self.size[0] // MAP_STRIDE, self.size[1] // MAP_STRIDE

    def map(self, values: np.ndarray) -> np.ndarray:
        """A float32 map of `map_size`, moved."""
        return np.asarray(self.moved(Image.fromarray(values)))

    def fractions(self, points: np.ndarray) -> np.ndarray:
        """Pixels [n, 2] of the stimulus as fractions of the view, held inside its frame."""
        fractions = points / self.stimulus.size
        if self.flip:
            fractions[:, 0] = 1 - fractions[:, 0]
        if self.angle:
            cos = math.cos(math.radians(self.angle))
            sin = math.sin(math.radians(self.angle))
            turned = ((fractions - 0.5) * self.size) @ np.array([[cos, -sin], [sin, cos]])
            fractions = (turned / self.size + 0.5).clip(0, 1)
        return fractions
