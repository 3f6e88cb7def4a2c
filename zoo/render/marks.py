"""The shapes drawn over a photograph, the same in a picture and in a vector figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Okabe and Ito's colours, which stay apart under colour blindness.
PATH_COLOURS = ("#F0E442", "#56B4E9", "#E69F00", "#00C592", "#CC79A7", "#FF7F40", "#FFFFFF")
RING = 1 / 55  # The radius for `RING_MS`, as a share of the picture's `span`.
RING_MS = 250


def span(size: tuple[int, int]) -> float:
    """The length by which marks are sized: the longer side, unless the picture is a long page."""
    return min(max(size), 2 * min(size))


@dataclass(frozen=True)
class Outline:
    """A region's label, and its boxes (x, y, width, height) or its mask [height, width]."""

    label: str
    boxes: Sequence[Sequence[float]] = ()
    mask: np.ndarray | None = None

    @property
    def corner(self) -> tuple[float, float]:
        """Where the label goes: at the first box, or the mask's first pixel."""
        if self.mask is None:
            return self.boxes[0][0], self.boxes[0][1]
        row, column = divmod(int(self.mask.argmax()), self.mask.shape[1])
        return column, row


@dataclass(frozen=True)
class Track:
    """A scanpath as open rings, so that what was looked at stays visible. Units are pixels."""

    colour: str
    centres: np.ndarray  # [n, 2]
    radii: np.ndarray  # [n] A ring's area is in proportion to the fixation's duration.
    saccades: np.ndarray  # [m, 2, 2] from ring to ring, where those do not touch
    numbers: np.ndarray  # [n, 2] where each fixation's number goes, outside its ring
    unit: float  # The radius for `RING_MS`.


def tracks(
    paths: Sequence[np.ndarray],
    durations: Sequence[np.ndarray | None] | None,
    size: tuple[int, int],
) -> list[Track]:
    timed = zip(paths, durations or [None] * len(paths), strict=True)
    return [
        _track(points, times, PATH_COLOURS[index % len(PATH_COLOURS)], size)
        for index, (points, times) in enumerate(timed)
    ]


def _track(
    points: np.ndarray, durations: np.ndarray | None, colour: str, size: tuple[int, int]
) -> Track:
    unit = RING * span(size)
    times = np.full(len(points), RING_MS) if durations is None else durations
    radii = unit * np.sqrt(np.nan_to_num(times / RING_MS, nan=1).clip(0.1, 9))
    steps = np.diff(points, axis=0)
    lengths = np.hypot(*steps.T)
    towards = steps / np.maximum(lengths, 1e-9)[:, None]
    ends = points[:-1] + towards * radii[:-1, None], points[1:] - towards * radii[1:, None]
    saccades = np.stack(ends, 1)[lengths > radii[:-1] + radii[1:]]
    return Track(colour, points, radii, saccades, _numbers(points, radii, unit, size), unit)


def _numbers(
    points: np.ndarray, radii: np.ndarray, unit: float, size: tuple[int, int]
) -> np.ndarray:
    """Each goes to the side of its ring that is clearest of the rings and the earlier numbers."""
    angles = np.arange(8) * math.pi / 4 - math.pi / 4
    around = np.stack([np.cos(angles), np.sin(angles)], 1)
    taken, reach = points, radii
    for point, radius in zip(points, radii, strict=True):
        places = (point + around * (radius + 0.7 * unit)).clip(
            unit / 2, np.subtract(size, unit / 2)
        )
        room = (np.linalg.norm(places[:, None] - taken, axis=2) - reach).min(1)
        taken = np.vstack([taken, places[room.round(3).argmax()]])
        reach = np.append(reach, 0.6 * unit)
    return taken[len(points) :]
