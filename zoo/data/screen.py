"""Where an image lay on the screen."""

import re
from dataclasses import dataclass

import numpy as np

from zoo.errors import ZooError, unknown

PLACEMENTS = ("fit", "center", "stretch")
# Where (0, 0) is, as shares of the frame from its top left, and which way y runs: 1 is down.
ORIGINS = {
    "top-left": ((0.0, 0.0), 1),
    "bottom-left": ((0.0, 1.0), -1),
    "centre": ((0.5, 0.5), -1),
    "centre-down": ((0.5, 0.5), 1),
}


def parse_size(text: str) -> tuple[int, int] | None:
    """A width and a height, as in `1920x1080`, `1920 x 1080` or with a tab between them."""
    match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[x×,;\s]\s*([1-9]\d{0,5})\s*", text.lower())
    return (int(match[1]), int(match[2])) if match else None


def screen_size(text: str) -> tuple[int, int]:
    if (size := parse_size(text)) is None:
        raise ZooError(f"--screen takes a width and a height, such as 1920x1080, not '{text}'.")
    return size


def placement_name(text: str) -> str:
    name = text.lower().replace("centre", "center")
    if name not in PLACEMENTS:
        raise unknown("placement", name, PLACEMENTS)
    return name


def origin_name(text: str) -> str:
    name = text.lower().replace("center", "centre")
    if name not in ORIGINS:
        raise unknown("origin", name, ORIGINS)
    return name


@dataclass(frozen=True)
class Screen:
    """Centred: as large as will `fit`, at its own size (`center`), or `stretch`ed to fill."""

    size: tuple[float, float]
    placement: str

    def boxes(self, sizes: np.ndarray) -> np.ndarray:
        """[N, 4] left, top, width and height of images of `sizes` [N, 2]."""
        fill = self.size / sizes
        scale = {"stretch": fill, "fit": fill.min(1, keepdims=True), "center": 1}[self.placement]
        shown = sizes * scale
        return np.hstack([(self.size - shown) / 2, shown])

    def to_image(self, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Screen pixels [N, 2] as pixels of images of `sizes` [N, 2]."""
        return into_boxes(points, self.boxes(sizes), sizes)


def into_boxes(points: np.ndarray, boxes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`points` [N, 2] as pixels of images of `sizes` [N, 2] that fill `boxes` [N, 4]."""
    return (points - boxes[:, :2]) * sizes / boxes[:, 2:]
