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
    return min(max(size), 1.5 * min(size))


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
    numbers: dict[int, np.ndarray]  # Where fixations' numbers go, outside their rings.
    line: float  # The width of its lines.
    letters: float  # The height of its numbers.


def tracks(
    paths: Sequence[np.ndarray],
    durations: Sequence[np.ndarray | None] | None,
    size: tuple[int, int],
    screens: int = 1,
) -> list[Track]:
    """In the order of drawing. `paths` has as many for each of a page's `screens`, in turn.

    Several viewers of one face would bury it, so only the first path of each screen has numbers,
    and the others have fine lines.
    """
    unit, viewers, result = RING * span(size), len(paths) // screens, []
    for index, points in enumerate(paths):
        times = durations[index] if durations else None
        times = np.full(len(points), RING_MS) if times is None else times
        radii = unit * np.sqrt(np.nan_to_num(times / RING_MS, nan=1).clip(0.1, 9))
        leads = index % viewers == 0
        numbers = dict(enumerate(_numbers(points, radii, unit, size))) if leads else {}
        colour = PATH_COLOURS[index % viewers % len(PATH_COLOURS)]
        line = unit / (8 if leads else 20)
        result.append(Track(colour, points, radii, _saccades(points, radii), numbers, line, unit))
    return sorted(result, key=lambda track: track.line)


def _saccades(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    steps = np.diff(points, axis=0)
    lengths = np.hypot(*steps.T)
    towards = steps / np.maximum(lengths, 1e-9)[:, None]
    ends = points[:-1] + towards * radii[:-1, None], points[1:] - towards * radii[1:, None]
    return np.stack(ends, 1)[lengths > radii[:-1] + radii[1:]]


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
